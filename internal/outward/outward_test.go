package outward

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"pgregory.net/rapid"
)

// Nothing is dialled here.
func TestCheckURL(t *testing.T) {
	for _, c := range []struct {
		url, admit string
		allowed    bool
	}{
		{"https://example.test/hook", "", true},
		{"http://93.184.216.34/", "", true},
		{"http://127.0.0.1/", "", false},
		{"http://LOCALHOST.:80/", "", false},
		{"http://a.localhost/", "", false},
		{"http://0.0.0.0/", "", false},
		{"http://[::ffff:10.0.0.1]/", "", false},
		{"http://[64:ff9b::a00:1]/", "", false},
		{"http://[fe80::1%25eth0]/", "", false},
		{"http://100.64.0.1/", "", false},
		{"http://10.1.2.3/", "10.1.0.0/16", true},
		{"http://10.2.2.3/", "10.1.0.0/16", false},
		{"http://10.1.2.3:81/", "10.1.2.3", true},
		{"http://10.1.2.3/", "10.1.2.3:80", true},
		{"https://10.1.2.3/", "10.1.2.3:80", false},
		{"http://[::1]:81/", "[::1]:81", true},
		{"http://localhost:81/", "LocalHost", true},
		{"http://127.0.0.1:81/", "localhost", false},
		{"http://169.254.169.254/", "0.0.0.0/0", false},
		{"file:///etc/passwd", "0.0.0.0/0", false},
		{"http://example.test:99999/", "", false},
	} {
		if err := (Guard{Admit: strings.Fields(c.admit)}).CheckURL(c.url); (err == nil) != c.allowed {
			t.Errorf("%s, admitting %q: %v", c.url, c.admit, err)
		}
	}
}

func TestWhatANameMayResolveTo(t *testing.T) {
	own := []net.Addr{&net.IPNet{IP: net.IPv4(93, 184, 216, 34), Mask: net.CIDRMask(24, 32)}}
	for _, c := range []struct {
		host, addr string
		allowed    bool
	}{
		{"other.test", "93.184.216.35", true},
		{"other.test", "93.184.216.34", false},
		{"other.test", "10.0.0.1", false},
		{"git.test", "10.0.0.1", true},
		{"git.test", "169.254.169.254", false},
	} {
		got := Guard{Admit: []string{"git.test"}}.allowed(c.host, "443", []netip.Addr{netip.MustParseAddr(c.addr)}, own)
		if (len(got) == 1) != c.allowed {
			t.Errorf("%s at %s: %v", c.host, c.addr, got)
		}
	}
}

func TestValidate(t *testing.T) {
	for entry, good := range map[string]bool{
		"git.test": true, "git.test:8443": true, "::1": true, "fd00::/8": true,
		"": false, "https://git.test": false, "*.test": false, "git.test:0": false, "10.0.0.0/33": false,
	} {
		if err := (Guard{Admit: []string{entry}}).Validate(); (err == nil) != good {
			t.Errorf("%q: %v", entry, err)
		}
	}
}

func counted(t *testing.T, handler http.Handler) (*httptest.Server, *atomic.Int32) {
	server, connections := httptest.NewUnstartedServer(handler), new(atomic.Int32)
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			connections.Add(1)
		}
	}
	server.Start()
	t.Cleanup(server.Close)
	return server, connections
}

func TestRedirectsAreJudged(t *testing.T) {
	inner, connections := counted(t, http.NotFoundHandler())
	outer, _ := counted(t, http.RedirectHandler(inner.URL, http.StatusFound))
	get := func(client *http.Client) error {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, outer.URL, nil)
		response, err := client.Do(request)
		if err == nil {
			err = response.Body.Close()
		}
		return err
	}
	for _, client := range []*http.Client{
		Guard{Admit: []string{outer.Listener.Addr().String()}}.Client(),
		{Transport: new(Guard).Around(new(http.Transport), outer.URL)},
	} {
		if err := get(client); !errors.Is(err, ErrRefused) || connections.Load() != 0 {
			t.Fatalf("%v, after %d connections", err, connections.Load())
		}
	}
	if err := get(Guard{Admit: []string{"127.0.0.0/8"}}.Client()); err != nil || connections.Load() != 1 {
		t.Errorf("admitted: %v, after %d connections", err, connections.Load())
	}
}

// resolving gives each lookup the next answer, and then none.
func resolving(via *url.URL, answers ...string) surroundings {
	return surroundings{
		lookUp: func(context.Context, string, string) ([]netip.Addr, error) {
			if len(answers) == 0 {
				return nil, errors.New("no such host")
			}
			addr := netip.MustParseAddr(answers[0])
			answers = answers[1:]
			return []netip.Addr{addr}, nil
		},
		own:   func() ([]net.Addr, error) { return nil, nil },
		proxy: http.ProxyURL(via),
	}
}

func TestANameCannotRebind(t *testing.T) {
	server, _ := counted(t, http.NotFoundHandler())
	_, port, _ := net.SplitHostPort(server.Listener.Addr().String())
	guard, s := Guard{Admit: []string{"127.0.0.1"}}, resolving(nil, "127.0.0.1", "::1")
	conn, err := guard.dial(t.Context(), s, "moving.test:"+port)
	if err != nil {
		t.Fatal(err)
	}
	_ = conn.Close()
	_, private := guard.dial(t.Context(), s, "moving.test:"+port)
	_, missing := guard.dial(t.Context(), s, "moving.test:"+port)
	if !errors.Is(private, ErrRefused) || missing == nil || private.Error() != missing.Error() {
		t.Errorf("a private name gave %v, and a missing one %v", private, missing)
	}
}

func TestAProxyGetsJudgedAddresses(t *testing.T) {
	asked := make(chan string, 8)
	proxy, _ := counted(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked <- r.Method + " " + r.Host
		w.WriteHeader(http.StatusBadGateway)
		_, _ = io.WriteString(w, "it connects to nothing")
	}))
	via, _ := url.Parse(proxy.URL)
	via.User = url.UserPassword("operator", "sesame")
	guard := Guard{Admit: []string{"127.0.0.2", "git.test"}}
	for _, c := range [][3]string{
		{"a.test", "127.0.0.3", ""}, {"a.test", "127.0.0.2", "CONNECT 127.0.0.2:443"}, {"git.test", "127.0.0.3", "CONNECT git.test:443"},
	} {
		_, err := guard.dial(t.Context(), resolving(via, c[1]), c[0]+":443")
		got := ""
		if len(asked) > 0 {
			got = <-asked
		}
		if got != c[2] || err == nil || strings.Contains(err.Error(), "sesame") || strings.Contains(err.Error(), via.Host) {
			t.Errorf("%v: the proxy was asked %q, and the error is %v", c, got, err)
		}
	}
}

func FuzzAdmission(f *testing.F) {
	for _, entry := range []string{"git.test:443", "10.0.0.0/8", "[::1]:80", "0.0.0.0/0", "::/0"} {
		f.Add(entry)
	}
	f.Fuzz(func(t *testing.T, entry string) {
		guard := Guard{Admit: []string{entry}}
		if guard.Validate() != nil && guard.CheckURL("http://127.0.0.1/") == nil {
			t.Errorf("%q is not valid, but admits loopback", entry)
		}
	})
}

func TestAnAdmissionOpensOnlyItsHostAndPort(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		name, port := rapid.StringMatching(`[a-z]{1,8}\.test`).Draw(t, "name"), rapid.IntRange(1, 65534).Draw(t, "port")
		spelled := rapid.SampledFrom([]string{name, strings.ToUpper(name), " " + name + "."}).Draw(t, "spelled")
		guard := Guard{Admit: []string{fmt.Sprintf("%s:%0*d", spelled, rapid.IntRange(0, 6).Draw(t, "width"), port)}}
		opens := func(host string, port int) bool {
			ranges, named := guard.admitted(host, fmt.Sprint(port))
			return named || len(ranges) > 0
		}
		if guard.Validate() != nil || !opens(name, port) || opens(name, port+1) || opens("a."+name, port) || opens(name[1:], port) {
			t.Fatalf("%q is misread", guard.Admit)
		}
	})
}
