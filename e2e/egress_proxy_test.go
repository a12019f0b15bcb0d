package e2e

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
)

const proxyPassword = "made-up-password"

// A handshake reads a proxy's client up to the port that it asks for, and returns the words that
// grant it. It gives no port to a client without the password.
type handshake func(in *bufio.Reader, out io.Writer) (port, granted string)

func connectHandshake(in *bufio.Reader, out io.Writer) (port, granted string) {
	r, err := http.ReadRequest(in)
	if err != nil || r.Method != http.MethodConnect || r.Header.Get("Proxy-Authorization") != basicAuth("me", proxyPassword) {
		fmt.Fprint(out, "HTTP/1.1 407 Proxy Authentication Required\r\n\r\n")
		return "", ""
	}
	return r.URL.Port(), "HTTP/1.1 200 OK\r\n\r\n"
}

func socksHandshake(in *bufio.Reader, out io.Writer) (port, granted string) {
	take := func(n byte) []byte {
		data := make([]byte, n)
		_, _ = io.ReadFull(in, data) // Zeros lead to a refusal.
		return data
	}
	take(take(2)[1])
	fmt.Fprint(out, "\x05\x02")
	if user, password := take(take(2)[1]), take(take(1)[0]); string(user) != "me" || string(password) != proxyPassword {
		fmt.Fprint(out, "\x01\x01")
		return "", ""
	}
	fmt.Fprint(out, "\x01\x00")
	switch take(4)[3] {
	case 1:
		take(net.IPv4len)
	case 4:
		take(net.IPv6len)
	default:
		take(take(1)[0])
	}
	return fmt.Sprint(binary.BigEndian.Uint16(take(2))), "\x05\x00\x00\x01\x00\x00\x00\x00\x00\x00"
}

// serveProxy joins its clients to the upstream's own servers, whatever host they ask for.
func (u *upstream) serveProxy(port int, greet handshake, broken *atomic.Bool) {
	u.serveTCP(port, func(client net.Conn) {
		in := bufio.NewReader(client)
		port, granted := greet(in, client)
		var server net.Conn
		if broken.Load() || port == "" || u.inside(func() (err error) { server, err = net.Dial("tcp", publicAddress+":"+port); return err }) != nil {
			return
		}
		fmt.Fprint(client, granted)
		go func() {
			_, _ = io.Copy(server, in)
			_ = server.Close()
		}()
		_, _ = io.Copy(client, server)
	})
}

func TestEgressThroughAProxyHasNoFallback(t *testing.T) {
	u := newUpstream(t)
	if u == nil {
		return
	}
	u.setenv("KEY", realKey)
	u.name("proxy.test", privateAddress)
	u.name("inside.b.test", privateAddress)
	var broken atomic.Bool
	u.serveProxy(3128, connectHandshake, &broken)
	u.serveProxy(1080, socksHandshake, &broken)
	open := func(proxy string) *guestShell {
		return u.openShell("--proxy", proxy, "--allow-host", "a.test", "--allow-host", "*.b.test", "--secret", "KEY=api.test,fresh.test", "--network-log", "log")
	}
	told := ""
	for _, proxy := range []string{"http://me:" + proxyPassword + "@proxy.test:3128", "socks5://me:" + proxyPassword + "@proxy.test"} {
		broken.Store(false)
		s := open(proxy)
		s.prints("get http://a.test", "hello from a.test")
		s.prints("get https://a.test", "hello from a.test")
		s.prints(`get -H "X-Key: $KEY" https://api.test`, "hello from api.test")
		equal(t, "the key", u.last().header.Get("X-Key"), realKey)
		s.fails("https://other.test")
		s.fails("https://inside.b.test")
		broken.Store(true)
		for _, url := range []string{"http://fresh.b.test", "https://fresh.b.test", "https://fresh.test"} {
			s.fails(url)
		}
		told += s.end().stderr
	}
	broken.Store(false)
	for _, proxy := range []string{"http://me:wrong@proxy.test:3128", "socks5://proxy.test:9"} {
		s := open(proxy)
		s.fails("https://a.test")
		contains(t, s.end().stderr, "proxy")
	}

	var from []string
	for _, r := range u.requests() {
		from = append(from, r.from)
	}
	equal(t, "where requests came from", from, strings.Fields(strings.Repeat(publicAddress+" ", 6)))
	lacks(t, told+u.read("log"), proxyPassword)
}
