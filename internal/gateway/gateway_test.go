package gateway

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/binary"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"strings"
	"testing"

	"github.com/coder/websocket"
	"golang.org/x/net/dns/dnsmessage"
	"gvisor.dev/gvisor/pkg/tcpip"
	"gvisor.dev/gvisor/pkg/tcpip/adapters/gonet"
	"gvisor.dev/gvisor/pkg/tcpip/header"
	"pgregory.net/rapid"

	"belljar/internal/sandbox"
)

const sentinel = "10.211.0.254"

func TestDNS(t *testing.T) {
	g := newGuest(t, Sealed{})
	one := g.lookUp("One.Test")
	if !one.IsGlobalUnicast() || one.IsPrivate() || one != g.lookUp("one.test") || one == g.lookUp("two.test") {
		t.Errorf("%s is not public-looking and one.test's own", one)
	}
	g.await(DNS, "one.test", "One")
	if addr := g.lookUp("app.localhost"); !addr.IsLoopback() {
		t.Errorf("localhost is %s", addr)
	}

	conn, query := g.dial("tcp", sandbox.GatewayIPv4+":53"), question("one.test", dnsmessage.TypeA)
	must(conn.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(query))), query...)))
	reply := make([]byte, 1500)
	if addr := answered(reply[2:must(conn.Read(reply))]); addr != one {
		t.Errorf("over TCP it is %s", addr)
	}

	// Asking our own resolver reaches no host.
	g.end()
	for _, r := range g.records {
		if r.Kind != DNS || !strings.HasSuffix(r.Host, ".test") {
			t.Errorf("recorded %s to %s", r.Kind, r.Host)
		}
	}
}

func TestAnotherResolverIsAHost(t *testing.T) {
	g := newGuest(t, Sealed{})
	must(g.dial("udp", sentinel+":53").Write(question("one.test", dnsmessage.TypeTXT)))
	g.await(DNS, "one.test", "")
	g.await(UDP, sentinel, "one")
}

func TestNamesAreBounded(t *testing.T) {
	var n names
	for i := range maxNames {
		name := fmt.Sprint(i, ".test")
		if addr, ok := n.address(name); !ok || n.host(netip.AddrFrom4(addr)) != name {
			t.Fatalf("%s got %v", name, addr)
		}
	}
	if _, ok := n.address("more.test"); ok || n.host(netip.MustParseAddr(sentinel)) != sentinel {
		t.Error("a name was given an address past the limit, or an address a name")
	}
}

func checkResolve(t rapid.TB, query []byte) {
	recorded := 0
	g := &Gateway{Sealed: Sealed{Record: func(Record) { recorded++ }}}
	answer := g.resolve(query)
	if answer == nil {
		return
	}
	var m dnsmessage.Message
	if err := m.Unpack(answer); err != nil || !m.Response || !bytes.Equal(answer[:2], query[:2]) {
		t.Errorf("%x got %x: %v", query, answer, err)
	}
	if recorded == 0 && !strings.HasSuffix(canonical(m.Questions[0].Name.String()), "localhost") {
		t.Errorf("%x was answered, and not recorded", query)
	}
}

func TestDamagedQueries(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		query := question(rapid.StringMatching(`[a-zA-Z0-9_-]{1,63}(\.[a-z]{1,9}){0,3}`).Draw(t, "name"), dnsmessage.TypeA)
		checkResolve(t, query)
		query[rapid.IntRange(0, len(query)-1).Draw(t, "at")] = rapid.Byte().Draw(t, "byte")
		checkResolve(t, query)
	})
}

func FuzzResolve(f *testing.F) {
	f.Add(question("one.test", dnsmessage.TypeA))
	f.Add(question("localhost", dnsmessage.TypeAAAA))
	f.Add([]byte("\x00\x07\x00\x00\x00\x01\x00\x00\x00\x00\x00\x00\xc0\x0c\x00\x01\x00\x01"))
	f.Fuzz(func(t *testing.T, query []byte) { checkResolve(t, query) })
}

func TestRequests(t *testing.T) {
	for _, c := range []struct {
		url, host   string
		port, major int
	}{
		{"http://one.test/a?b=c", "one.test", 80, 1},
		{"https://one.test/a?b=c", "one.test", 443, 1},
		{"https://one.test:80/a?b=c", "one.test", 80, 1},
		{"http://one.test:50051/a?b=c", "one.test", 50051, 2},
		{"https://one.test/a?b=c", "one.test", 443, 2},
		{"https://" + sentinel + "/a?b=c", sentinel, 443, 1},
		{"http://[fd0b:e11a::fe]/a?b=c", "fd0b:e11a::fe", 80, 1},
	} {
		t.Run(fmt.Sprint(c.url, c.major), func(t *testing.T) {
			g := newGuest(t, Sealed{})
			request := must(http.NewRequest("POST", c.url, strings.NewReader("the load")))
			request.Header.Set("X-Note", "a header")
			if body := g.fetch(request, c.major == 2); body != "{}" {
				t.Errorf("got %q", body)
			}
			r := g.await(HTTP, c.host, "the load")
			if r.Port != c.port || r.Request.ProtoMajor != c.major || r.Request.RequestURI != "/a?b=c" || r.Request.Header.Get("X-Note") != "a header" {
				t.Errorf("got %+v, %+v", r, r.Request)
			}
			g.end()
			if _, lost := g.find(Lost, c.host, ""); lost || g.await(TCP, c.host, "").Conn != r.Conn || g.await(Wire, c.host, "the load").Conn != r.Conn {
				t.Errorf("got %+v", g.records)
			}
		})
	}
}

func TestAnswers(t *testing.T) {
	g := newGuest(t, Sealed{
		NotFound: func(host string, _ *http.Request) bool { return host == "files.test" },
		Registry: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "the registry") }),
	})
	for url, want := range map[string]string{
		"http://one.test/":           "<html>",
		"http://one.test/robots.txt": "404",
		"http://files.test/a.tgz":    "404",
		RegistryURL + "/npm/pad":     "the registry",
		RegistryURL + ":81/npm/pad":  "{}",
		"http://one.test/npm/pad":    "{}",
	} {
		if got := g.fetch(must(http.NewRequest("GET", url, nil)), false); !strings.Contains(got, want) {
			t.Errorf("%s: got %q", url, got)
		}
	}
}

func TestTLSNameAndDialledHostAreBothKept(t *testing.T) {
	g := newGuest(t, Sealed{})
	conn := tls.Client(g.dial("tcp", "dialled.test:5432"), &tls.Config{RootCAs: g.roots, ServerName: "Named.Test", NextProtos: []string{"postgresql"}})
	must(conn.Write([]byte("\x00\x01 inside")))
	g.await(TLS, "named.test", "postgresql")
	g.await(Stream, "dialled.test", "inside")
}

func TestARefusedCertificateIsLostEvidence(t *testing.T) {
	g := newGuest(t, Sealed{})
	if tls.Client(g.dial("tcp", "pinned.test:443"), &tls.Config{RootCAs: x509.NewCertPool(), ServerName: "pinned.test"}).Handshake() == nil {
		t.Fatal("the handshake succeeded")
	}
	g.await(Lost, "pinned.test", "handshake")
}

func TestWebSocket(t *testing.T) {
	g := newGuest(t, Sealed{})
	socket := g.webSocket("wss://one.test/live")
	must(0, socket.Write(t.Context(), websocket.MessageText, []byte("a message")))
	g.await(WebSocket, "one.test", "a message")
	_ = socket.Close(websocket.StatusNormalClosure, "last words")
	g.await(WebSocket, "one.test", "last words")
}

func TestRawStreams(t *testing.T) {
	for name, sent := range map[string]string{
		"another protocol":     "EHLO the load\r\n",
		"broken HTTP":          "GET / HTTP/9\r\nthe load\r\n\r\n",
		"across a boundary":    strings.Repeat("\x00", flushSize-3) + "the load",
		"after many megabytes": strings.Repeat("\x00", 3<<20) + "the load",
	} {
		t.Run(name, func(t *testing.T) {
			g := newGuest(t, Sealed{})
			must(io.WriteString(g.dial("tcp", "one.test:25"), sent))
			g.await(Stream, "one.test", "the load")
		})
	}
}

func TestWhatFollowsTheLastRequestIsKept(t *testing.T) {
	g := newGuest(t, Sealed{})
	must(io.WriteString(g.dial("tcp", "one.test:80"), "GET / HTTP/1.0\r\n\r\n"+strings.Repeat(" ", 20_000)+"the load"))
	g.await(Wire, "one.test", "the load")
}

func TestDatagrams(t *testing.T) {
	g := newGuest(t, Sealed{})
	for _, to := range []string{"one.test:8125", sentinel + ":8125", sandbox.GatewayIPv4 + ":53"} {
		conn, host := g.dial("udp", to), to[:strings.Index(to, ":")]
		must(io.WriteString(conn, "first"))
		must(io.WriteString(conn, "second"))
		g.await(UDP, host, "first")
		g.await(UDP, host, "second")
	}
}

func TestPingAmongBrokenPackets(t *testing.T) {
	g := newGuest(t, Sealed{})
	packet := append(make([]byte, header.IPv4MinimumSize), "\x08\x00\x00\x00\x00\x00\x00\x00the load"...)
	header.IPv4(packet).Encode(&header.IPv4Fields{
		TotalLength: uint16(len(packet)), TTL: 1, Protocol: uint8(header.ICMPv4ProtocolNumber),
		SrcAddr: tcpip.AddrFrom4([4]byte{10, 211, 0, 2}), DstAddr: tcpip.AddrFrom4([4]byte{10, 211, 0, 254}),
	})
	for n := range len(packet) + 1 {
		must(g.nic.Write(append([]byte{0x60}, packet[:n]...)))
		must(g.nic.Write(packet[:n]))
	}
	g.await(ICMP, sentinel, "the load")
}

func TestAnOversizeBodyIsLostEvidence(t *testing.T) {
	g := newGuest(t, Sealed{})
	body := io.MultiReader(strings.NewReader("the start"), bytes.NewReader(make([]byte, maxBody)))
	if response, err := g.client(false).Post("http://one.test/", "", body); err == nil {
		_ = response.Body.Close()
	}
	g.await(Lost, "one.test", "too large")
	g.await(HTTP, "one.test", "the start")
}

func TestTooManyConnectionsAreLostEvidence(t *testing.T) {
	g := newGuest(t, Sealed{})
	to, protocol := endpoint(netip.MustParseAddr(sentinel), 80)
	for range maxConnections + 1 {
		// An unfinished request holds its place. The one too many is reset.
		if conn, err := gonet.DialContextTCP(t.Context(), g.stack, to, protocol); err == nil {
			_, _ = io.WriteString(conn, "GET / HTTP/1.1\r\n")
		}
	}
	g.await(Lost, "", "more connections")
}

// A guest may die right after its last write, with every connection open.
func TestCloseHandsOverAllThatArrived(t *testing.T) {
	for range 5 {
		g := newGuest(t, Sealed{})
		socket := g.webSocket("ws://" + sentinel)
		g.fetch(must(http.NewRequest("GET", "https://"+sentinel, nil)), true)
		g.dial("tcp", sentinel+":1")
		must(io.WriteString(g.dial("tcp", sentinel+":443"), "\x16\x03\x01"))
		must(0, socket.Write(t.Context(), websocket.MessageText, []byte("last words")))
		must(io.WriteString(g.dial("tcp", sentinel+":80"), "POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 99\r\n\r\nlast words"))
		must(io.WriteString(g.dial("udp", sentinel+":9"), "last words"))
		must(io.WriteString(g.dial("tcp", sentinel+":9"), "last words"))
		g.end()
		_ = socket.CloseNow()
		for _, kind := range []Kind{WebSocket, HTTP, UDP, Stream} {
			if _, ok := g.find(kind, sentinel, "last words"); !ok {
				t.Fatalf("the last %s was not recorded", kind)
			}
		}
	}
}
