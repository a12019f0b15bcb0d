package egress

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"flag"
	"io"
	"log"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/net/dns/dnsmessage"
	"gvisor.dev/gvisor/pkg/buffer"
	"gvisor.dev/gvisor/pkg/tcpip"
	"gvisor.dev/gvisor/pkg/tcpip/adapters/gonet"
	"gvisor.dev/gvisor/pkg/tcpip/header"
	"gvisor.dev/gvisor/pkg/tcpip/link/channel"
	"gvisor.dev/gvisor/pkg/tcpip/network/ipv4"
	"gvisor.dev/gvisor/pkg/tcpip/stack"
	"gvisor.dev/gvisor/pkg/tcpip/transport/tcp"
	"gvisor.dev/gvisor/pkg/tcpip/transport/udp"

	"belljar/internal/gateway"
	"belljar/internal/sandbox"
)

// TestMain fixes the seed of the property tests. The flag -rapid.seed overrides it.
func TestMain(m *testing.M) {
	must(0, flag.Set("rapid.seed", "1"))
	m.Run()
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// testNIC is the far end of a guest stack's link.
type testNIC struct {
	link *channel.Endpoint
	ctx  context.Context
	stop func()
}

func newNIC() testNIC {
	ctx, stop := context.WithCancel(context.Background())
	return testNIC{channel.New(1024, sandbox.MTU, ""), ctx, stop}
}

func (n testNIC) Read(p []byte) (int, error) {
	packet := n.link.ReadContext(n.ctx)
	if packet == nil {
		return 0, io.EOF
	}
	defer packet.DecRef()
	return copy(p, slices.Concat(packet.AsSlices()...)), nil
}

func (n testNIC) Write(p []byte) (int, error) {
	packet := stack.NewPacketBuffer(stack.PacketBufferOptions{Payload: buffer.MakeWithData(p)})
	defer packet.DecRef()
	n.link.InjectInbound(ipv4.ProtocolNumber, packet)
	return len(p), nil
}

func (n testNIC) Close() error {
	n.stop()
	return nil
}

// world is a guest's network stack, its gate, and servers on loopback.
type world struct {
	*testing.T
	*Gate
	stack *stack.Stack
	nic   testNIC
	// real signs for the servers. The guest trusts it, and ours too.
	real, ours *gateway.Authority
	trusted    *x509.CertPool

	mu        sync.Mutex
	changed   chan struct{}
	decisions []Decision
	records   []gateway.Record
	lookups   []string
}

// Every name is at 127.0.0.1, but for these. No test may dial any but loopback addresses.
var testZone = map[string][]string{
	"inner.test": {"127.0.0.2"}, "forbidden.test": {"::ffff:127.0.0.3"}, "mixed.test": {"127.0.0.3", "127.0.0.2", "127.0.0.1"}, "gone.test": {},
}

func allow(rules ...string) Policy {
	p := Policy{Admit: []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}}
	for _, r := range rules {
		p.Rules = append(p.Rules, must(ParseRule(r)))
	}
	return p
}

func newWorld(t *testing.T, change ...func(*world, *Config)) *world {
	w := &world{T: t, real: must(gateway.NewAuthority()), ours: must(gateway.NewAuthority()), trusted: x509.NewCertPool(), changed: make(chan struct{}, 1)}
	w.trusted.AppendCertsFromPEM(w.real.PEM())
	roots, nic := w.trusted.Clone(), newNIC()
	w.trusted.AppendCertsFromPEM(w.ours.PEM())
	w.stack = stack.New(stack.Options{
		NetworkProtocols:   []stack.NetworkProtocolFactory{ipv4.NewProtocol},
		TransportProtocols: []stack.TransportProtocolFactory{tcp.NewProtocol, udp.NewProtocol},
	})
	w.nic = nic
	w.stack.CreateNIC(1, nic.link)
	own := tcpip.AddrFrom4(netip.MustParsePrefix(sandbox.GuestIPv4).Addr().As4())
	w.stack.AddProtocolAddress(1, tcpip.ProtocolAddress{Protocol: ipv4.ProtocolNumber, AddressWithPrefix: own.WithPrefix()}, stack.AddressProperties{})
	w.stack.AddRoute(tcpip.Route{Destination: header.IPv4EmptySubnet, NIC: 1})
	config := Config{
		Authority: w.ours, Forbidden: []netip.Addr{netip.MustParseAddr("127.0.0.3")},
		Log: func(d Decision) { w.note(func() { w.decisions = append(w.decisions, d) }) },
	}
	for _, f := range change {
		f(w, &config)
	}
	w.Gate = must(serve(nic, Policy{}, config, outside{lookUp: w.lookUpOutside, own: net.InterfaceAddrs, roots: roots}))
	t.Cleanup(func() {
		w.Close()
		w.stack.Destroy()
	})
	return w
}

func recording(w *world, c *Config) {
	c.Record = func(r gateway.Record) { w.note(func() { w.records = append(w.records, r) }) }
}

func (w *world) lookUpOutside(_ context.Context, _, name string) (addrs []netip.Addr, _ error) {
	w.note(func() { w.lookups = append(w.lookups, name) })
	list, special := testZone[name]
	if !special {
		list = []string{"127.0.0.1"}
	}
	for _, s := range list {
		addrs = append(addrs, netip.MustParseAddr(s))
	}
	return addrs, nil
}

func (w *world) note(f func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	f()
	select {
	case w.changed <- struct{}{}:
	default:
	}
}

func (w *world) await(what string, holds func() bool) {
	w.Helper()
	for late := time.After(patience); ; {
		w.mu.Lock()
		ok, decisions := holds(), slices.Clone(w.decisions)
		w.mu.Unlock()
		if ok {
			return
		}
		select {
		case <-w.changed:
		case <-late:
			w.Fatalf("no %s; the decisions are %+v", what, decisions)
		}
	}
}

// refused waits for a refusal that gives some reason.
func (w *world) refused(kind, host, reason string) (found Decision) {
	w.Helper()
	w.await("refusal of "+host+": "+reason, func() bool {
		return slices.ContainsFunc(w.decisions, func(d Decision) bool {
			found = d
			return !d.Allowed && d.Kind == kind && d.Host == host && strings.Contains(d.Reason, reason)
		})
	})
	return found
}

func (w *world) set(p Policy) { must(0, w.SetPolicy(p)) }

func (w *world) dialUDP(addr netip.Addr, port uint16) net.Conn {
	conn := must(gonet.DialUDP(w.stack, nil, &tcpip.FullAddress{Addr: tcpip.AddrFrom4(addr.As4()), Port: port}, ipv4.ProtocolNumber))
	conn.SetDeadline(time.Now().Add(patience))
	return conn
}

func (w *world) ask(name string, kind dnsmessage.Type) (reply dnsmessage.Message) {
	conn, buf := w.dialUDP(netip.MustParseAddr(sandbox.GatewayIPv4), 53), make([]byte, 1500)
	defer conn.Close()
	query := dnsmessage.Message{Questions: []dnsmessage.Question{{Name: dnsmessage.MustNewName(name + "."), Type: kind, Class: dnsmessage.ClassINET}}}
	must(conn.Write(must(query.Pack())))
	must(0, reply.Unpack(buf[:must(conn.Read(buf))]))
	return reply
}

func (w *world) dial(address string) (net.Conn, error) {
	host, port, _ := net.SplitHostPort(address)
	addr, err := netip.ParseAddr(host)
	if err != nil {
		answers := w.ask(host, dnsmessage.TypeA).Answers
		if len(answers) == 0 {
			return nil, errors.New("no such host")
		}
		addr = netip.AddrFrom4(answers[0].Body.(*dnsmessage.AResource).A)
	}
	conn, err := gonet.DialTCP(w.stack, tcpip.FullAddress{Addr: tcpip.AddrFrom4(addr.As4()), Port: uint16(must(strconv.Atoi(port)))}, ipv4.ProtocolNumber)
	if err != nil {
		return nil, err
	}
	conn.SetDeadline(time.Now().Add(patience))
	return conn, nil
}

// say sends some pieces, half closes, and reads to the end.
func (w *world) say(address string, pieces ...string) (string, error) {
	conn, err := w.dial(address)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	for _, piece := range pieces {
		io.WriteString(conn, piece)
	}
	closeWrite(conn)
	reply, err := io.ReadAll(conn)
	return string(reply), err
}

func (w *world) client(http2 bool) *http.Client {
	transport := &http.Transport{
		DialContext:     func(_ context.Context, _, address string) (net.Conn, error) { return w.dial(address) },
		TLSClientConfig: &tls.Config{RootCAs: w.trusted}, Protocols: new(http.Protocols), DisableCompression: true, ExpectContinueTimeout: patience,
	}
	transport.Protocols.SetHTTP1(!http2)
	transport.Protocols.SetHTTP2(http2)
	transport.Protocols.SetUnencryptedHTTP2(http2)
	w.Cleanup(transport.CloseIdleConnections)
	return &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}

// fetched is a reply whose body has been read.
type fetched struct {
	http.Response
	text string
}

// fetch takes headers as names and values in turn.
func (w *world) fetch(client *http.Client, method, url string, headers ...string) fetched {
	w.Helper()
	request := must(http.NewRequest(method, url, nil))
	for pair := range slices.Chunk(headers, 2) {
		if request.Header.Set(pair[0], pair[1]); pair[0] == "Host" {
			request.Host = pair[1]
		}
	}
	reply, err := client.Do(request)
	if err != nil {
		w.Fatal(err)
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	if err != nil {
		w.Fatal(err)
	}
	return fetched{*reply, string(body)}
}

func (w *world) listen() (_ net.Listener, port string) {
	l := must(net.Listen("tcp", "127.0.0.1:0"))
	w.Cleanup(func() { l.Close() })
	return l, ":" + strconv.Itoa(l.Addr().(*net.TCPAddr).Port)
}

// serveTCP returns ":port".
func (w *world) serveTCP(handle func(net.Conn)) string {
	l, port := w.listen()
	go func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			go func() {
				defer conn.Close()
				handle(conn)
			}()
		}
	}()
	return port
}

func certifiedBy(a *gateway.Authority, name string) *tls.Config {
	return &tls.Config{Certificates: []tls.Certificate{must(a.Certificate(name))}, NextProtos: []string{"h2", "http/1.1"}}
}

// serveWeb speaks both versions of HTTP, in clear if secure is nil.
func (w *world) serveWeb(secure *tls.Config, handler http.HandlerFunc) string {
	l, port := w.listen()
	server := &http.Server{Handler: handler, Protocols: new(http.Protocols), ErrorLog: log.New(io.Discard, "", 0)}
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetHTTP2(true)
	server.Protocols.SetUnencryptedHTTP2(true)
	if secure != nil {
		l = tls.NewListener(l, secure)
	}
	go server.Serve(l)
	w.Cleanup(func() { server.Close() })
	return port
}

func same[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, any(got), any(want))
	}
}
