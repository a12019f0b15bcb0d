package egress

import (
	"bufio"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/net/dns/dnsmessage"
	"gvisor.dev/gvisor/pkg/buffer"
	"gvisor.dev/gvisor/pkg/tcpip"
	"gvisor.dev/gvisor/pkg/tcpip/header"
	"gvisor.dev/gvisor/pkg/tcpip/stack"
	"gvisor.dev/gvisor/pkg/tcpip/transport/tcp"

	"belljar/internal/gateway"
)

func echo(conn net.Conn) { io.Copy(conn, conn) }

func sayHost(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Method, " ", r.Proto) }

func TestLookupsStayInside(t *testing.T) {
	w := newWorld(t)
	w.set(allow("api.test", "*.wild.test"))
	for name, exists := range map[string]bool{
		"api.test": true, "API.Test": true, "a.b.wild.test": true, "wild.test": false, "xwild.test": false, "a.api.test": false, "a b.wild.test": false,
	} {
		reply := w.ask(name, dnsmessage.TypeA)
		same(t, name, len(reply.Answers) == 1, exists)
		same(t, name, reply.RCode == dnsmessage.RCodeNameError, !exists)
	}
	for _, kind := range []dnsmessage.Type{dnsmessage.TypeAAAA, dnsmessage.TypeTXT} {
		reply := w.ask("api.test", kind)
		same(t, kind.String(), reply.RCode == dnsmessage.RCodeSuccess && len(reply.Answers) == 0, true)
	}
	same(t, "the rule that would lift it", w.refused("dns", "wild.test", "no rule").Rule, "wild.test")
	_, err := w.dial("a.wild.test:22")
	same(t, "another port is refused", err != nil, true)
	same(t, "the rule that would lift it", w.refused("tcp", "a.wild.test", "no rule").Rule, "a.wild.test:22")
	same(t, "real lookups", len(w.lookups), 0)

	restored := newWorld(t, func(_ *world, c *Config) { c.Names = w.Names() })
	restored.set(allow("*"))
	restored.ask("first.test", dnsmessage.TypeA)
	same(t, "a restored address", restored.ask("a.wild.test", dnsmessage.TypeA).Answers[0].GoString(), w.ask("a.wild.test", dnsmessage.TypeA).Answers[0].GoString())
}

func TestOnlyCheckedAddressesAreDialled(t *testing.T) {
	w := newWorld(t)
	port := w.serveTCP(echo)
	p := allow("*" + port)
	w.set(p)
	for host, reason := range map[string]string{"inner.test": "loopback", "forbidden.test": "forbidden", "10.211.0.254": "own link"} {
		_, err := w.dial(host + port)
		same(t, host+" is refused", err != nil, true)
		same(t, host+" could be private", w.refused("tcp", host, reason).Private, host == "inner.test")
	}
	same(t, "mixed answers", must(w.say("mixed.test"+port, "\x00hello")), "\x00hello")
	for _, host := range []string{"gone.test", HostLoopback} {
		_, err := w.dial(host + port)
		same(t, host+" fails", err != nil, true)
	}

	p = Policy{Rules: []Rule{must(ParseRule("localhost" + port)), must(ParseRule("forbidden.test" + port))}}
	w.set(p)
	_, err := w.dial(HostLoopback + port)
	same(t, "the host's loopback needs a private rule", err != nil && w.refused("tcp", HostLoopback, "loopback").Private, true)
	p.Rules[0].Private, p.Rules[1].Private = true, true
	w.set(p)
	same(t, "a private rule", must(w.say(HostLoopback+port, "hello")), "hello")
	_, err = w.dial("forbidden.test" + port)
	same(t, "a private rule does not reach a forbidden address", err != nil, true)
}

func TestAnyProtocolPasses(t *testing.T) {
	w := newWorld(t)
	greeter, echoer := w.serveTCP(func(conn net.Conn) {
		io.WriteString(conn, "220 ready\r\n")
		fmt.Fprint(conn, len(must(io.ReadAll(conn))))
	}), w.serveTCP(echo)
	w.set(allow("a.test"+greeter, "a.test"+echoer))
	conn := must(w.dial("a.test" + greeter))
	r := bufio.NewReader(conn)
	same(t, "the greeting", must(r.ReadString('\n')), "220 ready\r\n")
	conn.Write(make([]byte, 3<<20))
	closeWrite(conn)
	same(t, "the answer after a half close", string(must(io.ReadAll(r))), "3145728")
	for _, first := range []string{"PING", "GET key\r\n", "SSH-2.0-x\r\n", "hello world", "\x16\x00"} {
		conn, back := must(w.dial("a.test"+echoer)), make([]byte, len(first))
		io.WriteString(conn, first)
		must(io.ReadFull(conn, back))
		same(t, "the echo", string(back), first)
	}
}

func TestDatagramsAreRefused(t *testing.T) {
	w := newWorld(t)
	to := netip.MustParseAddr("10.211.0.254")
	w.dialUDP(to, 443).Write([]byte("quic"))
	ping := make([]byte, header.IPv4MinimumSize+header.ICMPv4MinimumSize)
	header.IPv4(ping).Encode(&header.IPv4Fields{
		TotalLength: uint16(len(ping)), Protocol: 1, SrcAddr: tcpip.AddrFrom4([4]byte{10, 211, 0, 2}), DstAddr: tcpip.AddrFrom4(to.As4()),
	})
	ping[header.IPv4MinimumSize] = byte(header.ICMPv4Echo)
	var packets stack.PacketBufferList
	packets.PushBack(stack.NewPacketBuffer(stack.PacketBufferOptions{Payload: buffer.MakeWithData(ping)}))
	w.nic.link.WritePackets(packets)
	w.ask("a.test", dnsmessage.TypeA) // Packets are answered in turn.
	told := w.stack.Stats().ICMP.V4.PacketsReceived
	same(t, "errors that the guest is sent", told.DstUnreachable.Value(), 2)
	same(t, "echoes", told.EchoReply.Value(), 0)
	w.refused("icmp", "10.211.0.254", "only TCP")
	w.refused("udp", "10.211.0.254", "only TCP")
}

// splitRecords sends each byte of the first TLS record in a record of its own.
type splitRecords struct {
	net.Conn
	done bool
}

func (s *splitRecords) Write(p []byte) (int, error) {
	if s.done {
		return s.Conn.Write(p)
	}
	s.done = true
	for _, b := range p[5:] {
		s.Conn.Write([]byte{p[0], p[1], p[2], 0, 1, b})
	}
	return len(p), nil
}

func TestTLSNames(t *testing.T) {
	w := newWorld(t)
	secure := certifiedBy(w.real, "a.test")
	port := w.serveWeb(secure, sayHost)
	w.set(allow("*.test" + port))
	for _, split := range []bool{false, true} {
		for name, passes := range map[string]bool{"a.test": true, "A.TEST": true, "": true, "b.test": false} {
			conn := tls.Client(&splitRecords{must(w.dial("a.test" + port)), !split}, &tls.Config{ServerName: name, InsecureSkipVerify: true})
			same(t, "the name "+name, conn.Handshake() == nil, passes)
			if passes {
				same(t, "TLS is left unopened", string(conn.ConnectionState().PeerCertificates[0].Raw), string(secure.Certificates[0].Certificate[0]))
			}
		}
	}
	w.refused("tls", "b.test", "connection to a.test")
	w.say("a.test"+port, "\x16\x03\x01\x00\x04junk")
	w.refused("tls", "a.test", "cannot be read")
}

func TestEveryRequestsHost(t *testing.T) {
	w := newWorld(t)
	var strays atomic.Int32
	handler := func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasPrefix(r.Host, "a.test") || r.Header.Get("Upgrade") != "" {
			strays.Add(1)
		}
		sayHost(w, r)
	}
	plain, secure := w.serveWeb(nil, handler), w.serveWeb(certifiedBy(w.real, "a.test"), handler)
	w.set(allow("a.test"+plain, "GET a.test"+secure))
	for _, url := range []string{"http://a.test" + plain, "https://a.test" + secure} {
		for http2, proto := range map[bool]string{false: "HTTP/1.1", true: "HTTP/2.0"} {
			client := w.client(http2)
			same(t, url, w.fetch(client, "GET", url).text, "GET "+proto)
			same(t, "another host", w.fetch(client, "GET", url, "Host", "b.test").StatusCode, 403)
			same(t, url, w.fetch(client, "GET", url).text, "GET "+proto)
		}
	}
	w.refused("http", "b.test", "connection to a.test")
	const good = "GET / HTTP/1.1\r\nHost: a.test\r\n\r\n"
	for request, oks := range map[string]int{
		good + "GET / HTTP/1.1\r\nHost: b.test\r\n\r\n" + good:                          2,
		"GET / HTTP/1.0\r\n\r\n":                                                        1,
		"GET / HTTP/1.1\r\nHost: a.test\r\nConnection: Upgrade\r\nUpgrade: h2c\r\n\r\n": 1,
		"GET http://b.test/ HTTP/1.1\r\nHost: a.test\r\n\r\n":                           0,
		"CONNECT a.test:22 HTTP/1.1\r\nHost: a.test\r\n\r\n":                            0,
		"GET / HTTP/1.1\r\nHost: a.test\r\nHost: b.test\r\n\r\n":                        0,
		"get / HTTP/1.1\r\nHost: b.test\r\n\r\n":                                        0,
		"\r\nGET / HTTP/1.1\r\nHost: b.test\r\n\r\n":                                    0,
	} {
		whole, _ := w.say("a.test"+plain, request)
		same(t, request, strings.Count(whole, " 200 OK"), oks)
		piecemeal, _ := w.say("a.test"+plain, strings.Split(request, "")...)
		same(t, "in pieces, no more pass: "+request, strings.Count(piecemeal, " 200 OK") <= oks, true)
	}
	same(t, "requests that should not have arrived", strays.Load(), 0)
}

func TestMethods(t *testing.T) {
	w := newWorld(t)
	port, raw := w.serveWeb(certifiedBy(w.real, "a.test"), sayHost), w.serveTCP(echo)
	w.set(allow("GET a.test"+port, "GET a.test"+raw))
	client, url := w.client(false), "https://a.test"+port
	same(t, "POST", w.fetch(client, "POST", url).StatusCode, 403)
	lift := w.refused("http", "a.test", "method").Rule
	same(t, "an override", w.fetch(client, "GET", url, "X-HTTP-Method-Override", "DELETE").StatusCode, 403)
	back, _ := w.say("a.test"+raw, "\x00raw")
	same(t, "another protocol", back, "")
	w.refused("tcp", "a.test", "only HTTP")
	w.set(allow(lift))
	same(t, "the suggested rule", w.fetch(client, "POST", url).StatusCode, 200)
	same(t, "the old rule", w.fetch(client, "GET", url).StatusCode, 403)
}

func TestANewPolicyCutsWhatItForbids(t *testing.T) {
	w := newWorld(t)
	port := w.serveTCP(echo)
	w.set(allow("*.test" + port))
	alive := func(conn net.Conn) bool {
		conn.Write([]byte{0})
		_, err := conn.Read(make([]byte, 1))
		return err == nil
	}
	conns := map[string]net.Conn{}
	for _, host := range []string{"kept.test", "dropped.test", "narrowed.test"} {
		conns[host] = must(w.dial(host + port))
		same(t, host, alive(conns[host]), true)
	}
	same(t, "a faulty policy fails", w.SetPolicy(Policy{Proxy: "ftp://x"}) != nil, true)
	same(t, "and changes nothing", alive(conns["dropped.test"]), true)
	p := allow("kept.test"+port, "GET narrowed.test"+port)
	w.set(p)
	for host, conn := range conns {
		same(t, host, alive(conn), host == "kept.test")
	}
	p.Admit = nil
	w.set(p)
	same(t, "a range that is no longer admitted", alive(conns["kept.test"]), false)
	w.refused("tcp", "kept.test", "policy changed")
}

func TestProxies(t *testing.T) {
	w := newWorld(t)
	var direct atomic.Int32
	port := w.serveTCP(func(net.Conn) { direct.Add(1) })
	// These proxies dial nothing: they say what they were asked, and then echo.
	web := func(conn net.Conn) {
		if r, err := http.ReadRequest(bufio.NewReader(conn)); err == nil {
			if r.Header.Get("Proxy-Authorization") != "Basic "+base64.StdEncoding.EncodeToString([]byte("me:hunter2")) {
				io.WriteString(conn, "HTTP/1.1 407 no\r\n\r\n")
				return
			}
			io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\n"+r.Host)
			echo(conn)
		}
	}
	socks := func(conn net.Conn) {
		read := func(n int) []byte { return must(io.ReadAll(io.LimitReader(conn, int64(n)))) }
		read(4)
		conn.Write([]byte{5, 2})
		same(t, "the SOCKS login", string(read(12)), "\x01\x02me\x07hunter2")
		conn.Write([]byte{1, 0})
		to := read(10)
		fmt.Fprintf(conn, "\x05\x00\x00\x01\x00\x00\x00\x00\x00\x00%s:%d", net.IP(to[4:8]), int(to[8])<<8|int(to[9]))
		echo(conn)
	}
	secure, plain := certifiedBy(w.real, "127.0.0.1"), w.serveTCP(web)
	p := allow("*" + port)
	for scheme, at := range map[string]string{
		"http": plain, "socks5": w.serveTCP(socks), "https": w.serveTCP(func(conn net.Conn) { web(tls.Server(conn, secure)) }),
	} {
		p.Proxy = scheme + "://me:hunter2@127.0.0.1" + at
		w.set(p)
		back, _ := w.say("a.test"+port, "\x00")
		same(t, scheme, back, "127.0.0.1"+port+"\x00")
		_, err := w.dial("inner.test" + port)
		same(t, "addresses are still checked", err != nil, true)
	}
	for _, p.Proxy = range []string{"http://you:hunter2@127.0.0.1" + plain, "socks5://me:hunter2@127.0.0.1" + w.serveTCP(func(net.Conn) {})} {
		w.set(p)
		_, err := w.dial("a.test" + port)
		same(t, "a failing proxy fails the connection", err != nil, true)
	}
	w.Close()
	same(t, "direct connections", direct.Load(), 0)
	same(t, "the password is logged", strings.Contains(fmt.Sprint(w.decisions), "hunter2"), false)
}

func TestConnectionsAreBounded(t *testing.T) {
	w := newWorld(t)
	port := w.serveTCP(echo)
	w.set(allow("a.test" + port))
	for range 512 {
		must(w.dial("a.test" + port))
	}
	_, err := w.dial("a.test" + port)
	same(t, "one too many fails", err != nil, true)
	w.refused("tcp", "a.test", "512 connections")
}

// used is the memory that the process holds.
func used() int64 {
	var m runtime.MemStats
	runtime.GC()
	runtime.GC()
	runtime.ReadMemStats(&m)
	return int64(m.HeapAlloc + m.StackInuse)
}

func TestDownloadsThatAreNotReadTakeLittleMemory(t *testing.T) {
	const crowd = 256
	w, zeros := newWorld(t), make([]byte, 64<<10)
	w.stack.SetTransportProtocolOption(tcp.ProtocolNumber, &tcpip.TCPReceiveBufferSizeRangeOption{Min: 4096, Default: 4096, Max: 4096})
	port := w.serveTCP(func(conn net.Conn) {
		conn.(*net.TCPConn).SetWriteBuffer(len(zeros))
		for _, err := conn.Write(zeros); err == nil; {
			_, err = conn.Write(zeros)
		}
	})
	w.set(allow("a.test" + port))
	before := used()
	for range crowd {
		must(io.ReadFull(must(w.dial("a.test"+port)), make([]byte, 16<<10)))
	}
	took := (used() - before) >> 20
	if t.Logf("it took %d MiB", took); took > 64 {
		t.Error("that is over 64")
	}
}

func TestAnIdleGateIsSmall(t *testing.T) {
	// The stack starts a goroutine for each processor.
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	const gates = 100
	config, before := Config{Authority: must(gateway.NewAuthority())}, used()
	for range gates {
		defer must(Serve(newNIC(), allow("a.test"), config)).Close()
	}
	each := (used() - before) / gates
	if t.Logf("%d bytes for each gate", each); each > 200<<10 {
		t.Error("that is over 200 KB")
	}
}

func (w *world) recorded(kind gateway.Kind, host, text string) (found gateway.Record) {
	w.Helper()
	w.await(fmt.Sprintf("%s record of %q", kind, text), func() bool {
		return slices.ContainsFunc(w.records, func(r gateway.Record) bool {
			found = r
			return r.Kind == kind && r.Host == host && strings.Contains(string(r.Data), text)
		})
	})
	return found
}
