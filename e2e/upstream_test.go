package e2e

import (
	"bytes"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/netip"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/vishvananda/netlink"
	"golang.org/x/net/dns/dnsmessage"
	"golang.org/x/sys/unix"

	"belljar/internal/gateway"
)

// These addresses exist only in a test's two namespaces, which have no route to anything else.
const (
	ownAddress     = "11.22.33.1" // the machine's
	publicAddress  = "11.22.33.2"
	publicAddress6 = "2a0b:e11a::2"
	// spareAddress is one more of the upstream's that looks public.
	spareAddress   = "11.22.33.3"
	privateAddress = "10.77.0.2"
)

// upstream is a machine with an internet of its own: a second network namespace at the far end of
// a veth pair, which has every address above but the machine's, and the sentinel's and metadata's.
//
//	u := newUpstream(t)
//	if u == nil {
//		return
//	}
//	u.pages.HandleFunc("api.test/hello", ...)
//	u.sh("curl https://api.test/hello", "--allow-host", "api.test")
//
// Every name resolves to publicAddress unless u.name says otherwise. HTTP is served on 80 and 8080,
// and HTTPS, with HTTP/2, on 443 and 8443; a page that is not in u.pages says "hello from HOST".
// belljar trusts its certificates, but for names that start with "untrusted.". u.lookups,
// u.connections and u.requests tell what arrived. u.registry stays on the machine's loopback.
// Start belljar from the test's own goroutine.
type upstream struct {
	*machine
	pages *http.ServeMux
	// authority signs the servers' certificates.
	authority *gateway.Authority
	jobs      chan func()

	mu       sync.Mutex
	names    map[string][]string
	asked    []string
	accepted []string
	served   []served
}

// served is a request as it arrived. from is the client's address, and target the path with its query.
type served struct {
	from, method, host, target, protocol string
	header                               http.Header
	tls                                  bool
}

// outerMounts names the mount namespace of the test that started this one.
const outerMounts = "BELLJAR_E2E_OUTER_MOUNTS"

// newUpstream runs the test again in new namespaces, as the same user, and returns nil once it has
// passed there. In there, it returns the upstream. It takes the place of newMachine.
func newUpstream(t *testing.T) *upstream {
	mounts := built(os.Readlink("/proc/self/ns/mnt"))
	if outer := os.Getenv(outerMounts); outer == "" || outer == mounts {
		t.Parallel()
		runWithOwnMounts(t, mounts)
		return nil
	}
	for _, link := range built(netlink.LinkList()) {
		if link.Attrs().Flags&net.FlagUp != 0 {
			t.Fatalf("%s is up, so this is no new namespace; unset $%s", link.Attrs().Name, outerMounts)
		}
	}
	must(t, bringUp("lo"))
	u := &upstream{machine: newMachine(t), pages: http.NewServeMux(), authority: built(gateway.NewAuthority()), names: map[string][]string{}}
	u.connect()
	must(t, unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""))
	must(t, unix.Mount(u.write("resolv.conf", "nameserver "+publicAddress+"\n"), "/etc/resolv.conf", "", unix.MS_BIND, ""))
	t.Cleanup(func() { _ = unix.Unmount("/etc/resolv.conf", unix.MNT_DETACH) })
	u.setenv("SSL_CERT_FILE", u.write("upstream.pem", string(u.authority.PEM())))
	u.serveDNS()
	u.serveWeb()

	// belljar must not inherit what let us set up the namespaces. That is a property of a thread.
	runtime.LockOSThread()
	must(t, unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0))
	return u
}

func runWithOwnMounts(t *testing.T, mounts string) {
	attributes := &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWNET | unix.CLONE_NEWNS}
	if uid, gid := os.Geteuid(), os.Getegid(); uid != 0 {
		attributes.Cloneflags |= unix.CLONE_NEWUSER
		attributes.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}}
		attributes.GidMappings = []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}}
		attributes.AmbientCaps = []uintptr{unix.CAP_NET_ADMIN, unix.CAP_NET_BIND_SERVICE, unix.CAP_SYS_ADMIN}
	}
	again := exec.CommandContext(t.Context(), "/proc/self/exe", "-test.v", "-test.run=^"+t.Name()+"$")
	again.Env, again.SysProcAttr = append(os.Environ(), outerMounts+"="+mounts, "BELLJAR_E2E_BINARY="+suite.binary), attributes
	if out, err := again.CombinedOutput(); err != nil || !bytes.Contains(out, []byte("--- PASS: "+t.Name())) {
		t.Fatalf("with an upstream: %v\n%s", err, out)
	}
}

func bringUp(name string, addresses ...string) error {
	link, err := netlink.LinkByName(name)
	if err != nil {
		return err
	}
	for _, address := range addresses {
		addr := built(netlink.ParseAddr(address))
		addr.Flags = unix.IFA_F_NODAD
		if err := netlink.AddrAdd(link, addr); err != nil {
			return fmt.Errorf("giving %s the address %s: %w", name, address, err)
		}
	}
	return netlink.LinkSetUp(link)
}

// connect makes the upstream's namespace, with one thread in it that ends with the test.
func (u *upstream) connect() {
	u.jobs = make(chan func())
	ended := make(chan struct{})
	u.Cleanup(func() { close(ended) })
	go func() {
		runtime.LockOSThread()
		for {
			select {
			case job := <-u.jobs:
				job()
			case <-ended:
				return
			}
		}
	}()
	var thread int
	must(u.T, u.inside(func() error { thread = unix.Gettid(); return unix.Unshare(unix.CLONE_NEWNET) }))
	must(u.T, netlink.LinkAdd(&netlink.Veth{LinkAttrs: netlink.LinkAttrs{Name: "near"}, PeerName: "far"}))
	must(u.T, netlink.LinkSetNsPid(built(netlink.LinkByName("far")), thread))
	must(u.T, bringUp("near", ownAddress+"/24", "10.77.0.1/24", "10.211.0.252/24", "2a0b:e11a::1/64"))
	must(u.T, u.inside(func() error { return bringUp("lo") }))
	must(u.T, u.inside(func() error {
		return bringUp("far", publicAddress+"/24", spareAddress+"/24", privateAddress+"/24", sentinel+"/24", metadata+"/24", publicAddress6+"/64")
	}))
	u.await("the link to come up", func() bool { return built(netlink.LinkByName("near")).Attrs().OperState == netlink.OperUp })
}

// inside runs a job in the upstream's namespace. The sockets that it opens stay there.
func (u *upstream) inside(job func() error) error {
	done := make(chan error)
	select {
	case u.jobs <- func() { done <- job() }:
		return <-done
	case <-u.Context().Done():
		return net.ErrClosed
	}
}

// listen opens a port on all of the upstream's addresses.
func (u *upstream) listen(port int) net.Listener {
	var listener net.Listener
	must(u.T, u.inside(func() (err error) { listener, err = net.Listen("tcp", fmt.Sprint(":", port)); return err }))
	u.Cleanup(func() { _ = listener.Close() })
	return recorder{listener, u}
}

type recorder struct {
	net.Listener
	u *upstream
}

func (r recorder) Accept() (net.Conn, error) {
	conn, err := r.Listener.Accept()
	if err == nil {
		record(r.u, &r.u.accepted, conn.LocalAddr().String())
	}
	return conn, err
}

func record[T any](u *upstream, list *[]T, item T) {
	u.mu.Lock()
	defer u.mu.Unlock()
	*list = append(*list, item)
}

func recorded[T any](u *upstream, list *[]T) []T {
	u.mu.Lock()
	defer u.mu.Unlock()
	return slices.Clone(*list)
}

// lookups lists the names that DNS was asked for, each once, sorted.
func (u *upstream) lookups() []string { return slices.Compact(sorted(recorded(u, &u.asked))) }

// connections lists the addresses, with their ports, that were connected to, each once, sorted.
func (u *upstream) connections() []string { return slices.Compact(sorted(recorded(u, &u.accepted))) }

// requests lists what the web server was asked, in order.
func (u *upstream) requests() []served { return recorded(u, &u.served) }

// serveTCP hands each connection to a port to serve, and then closes it.
func (u *upstream) serveTCP(port int, serve func(net.Conn)) {
	listener := u.listen(port)
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				defer conn.Close()
				serve(conn)
			}()
		}
	}()
}

func (u *upstream) serveWeb() {
	stranger := built(gateway.NewAuthority())
	server := &http.Server{
		ErrorLog: log.New(io.Discard, "", 0),
		TLSConfig: &tls.Config{NextProtos: []string{"h2", "http/1.1"}, GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
			authority, name := u.authority, hello.ServerName
			if name == "" {
				name, _, _ = net.SplitHostPort(hello.Conn.LocalAddr().String())
			} else if strings.HasPrefix(name, "untrusted.") {
				authority = stranger
			}
			certificate, err := authority.Certificate(name)
			return &certificate, err
		}},
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			from, _, _ := net.SplitHostPort(r.RemoteAddr)
			record(u, &u.served, served{from, r.Method, r.Host, r.URL.RequestURI(), r.Proto, r.Header.Clone(), r.TLS != nil})
			if _, pattern := u.pages.Handler(r); pattern != "" {
				u.pages.ServeHTTP(w, r)
			} else {
				fmt.Fprint(w, "hello from ", r.Host)
			}
		}),
	}
	u.Cleanup(func() { _ = server.Close() })
	for _, listener := range []net.Listener{u.listen(80), u.listen(8080), tls.NewListener(u.listen(443), server.TLSConfig), tls.NewListener(u.listen(8443), server.TLSConfig)} {
		go func() { _ = server.Serve(listener) }()
	}
}

// name sets the addresses of a name. With none, it does not exist.
func (u *upstream) name(host string, addresses ...string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.names[host] = addresses
}

func (u *upstream) serveDNS() {
	var conn net.PacketConn
	must(u.T, u.inside(func() (err error) { conn, err = net.ListenPacket("udp", publicAddress+":53"); return err }))
	u.Cleanup(func() { _ = conn.Close() })
	go func() {
		for packet := make([]byte, 4096); ; {
			n, from, err := conn.ReadFrom(packet)
			if err != nil {
				return
			}
			var query dnsmessage.Message
			if query.Unpack(packet[:n]) == nil && len(query.Questions) == 1 {
				_, _ = conn.WriteTo(built(u.answer(query.ID, query.Questions[0]).Pack()), from)
			}
		}
	}()
}

func (u *upstream) answer(id uint16, question dnsmessage.Question) *dnsmessage.Message {
	u.mu.Lock()
	defer u.mu.Unlock()
	name := strings.ToLower(strings.TrimSuffix(question.Name.String(), "."))
	u.asked = append(u.asked, name)
	reply := &dnsmessage.Message{Header: dnsmessage.Header{ID: id, Response: true, RecursionAvailable: true}, Questions: []dnsmessage.Question{question}}
	addresses, named := u.names[name]
	if !named {
		addresses = []string{publicAddress}
	} else if len(addresses) == 0 {
		reply.RCode = dnsmessage.RCodeNameError
	}
	for _, address := range addresses {
		answer := dnsmessage.Resource{Header: dnsmessage.ResourceHeader{Name: question.Name, Class: dnsmessage.ClassINET}}
		switch addr := netip.MustParseAddr(address); {
		case addr.Is4() && question.Type == dnsmessage.TypeA:
			answer.Body = &dnsmessage.AResource{A: addr.As4()}
		case addr.Is6() && question.Type == dnsmessage.TypeAAAA:
			answer.Body = &dnsmessage.AAAAResource{AAAA: addr.As16()}
		default:
			continue
		}
		reply.Answers = append(reply.Answers, answer)
	}
	return reply
}

// Tests of what must not arrive mean something only if it could.
func TestTheUpstreamIsWithinTheMachinesReach(t *testing.T) {
	u := newUpstream(t)
	if u == nil {
		return
	}
	var want []string
	for i, address := range []string{publicAddress, publicAddress6, spareAddress, privateAddress, sentinel, metadata} {
		name := fmt.Sprintf("host%d.test", i)
		u.name(name, address)
		curl := exec.CommandContext(t.Context(), "curl", "-q", "-sS", "--cacert", u.path("upstream.pem"), "--http2", "https://"+name)
		curl.Env = u.env
		out, _ := curl.CombinedOutput()
		equal(t, "the answer from "+address, string(out), "hello from "+name)
		equal(t, "the protocol", u.requests()[i].protocol, "HTTP/2.0")
		contains(t, strings.Join(u.lookups(), " "), name)
		want = append(want, net.JoinHostPort(address, "443"))
	}
	equal(t, "connections", u.connections(), sorted(want))
	u.sh("echo in").exits(0, "in")
}
