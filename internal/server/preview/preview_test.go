package preview

import (
	"bytes"
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestOnlyTheSignedLabelPasses(t *testing.T) {
	key := Key("a key")
	rapid.Check(t, func(t *rapid.T) {
		g := grant{rapid.StringMatching(`[a-z0-9-]{1,24}`).Draw(t, "id"), rapid.IntRange(1, 65535).Draw(t, "port"), rapid.Uint32().Draw(t, "expires")}
		label := key.label(g)
		if got, ok := key.verify(label); !ok || got != g || len(label) > maxLabel {
			t.Fatalf("%s gave %+v, %v", label, got, ok)
		}
		at := rapid.IntRange(0, len(label)-1).Draw(t, "at")
		other := label[:at] + rapid.StringMatching(`[a-z0-9+-]{0,2}`).Draw(t, "with") + label[at+1:]
		if _, ok := key.verify(other); ok && other != label {
			t.Fatalf("%s passes for %s", other, label)
		}
		if _, ok := Key("another").verify(label); ok {
			t.Fatal("another key takes it")
		}
	})
}

func FuzzHostileWords(f *testing.F) {
	f.Add("80-box-" + strings.Repeat("a", 32))
	f.Add("a=b; dOmain =localhost;Path=/")
	f.Fuzz(func(t *testing.T, word string) {
		if _, ok := Key("a key").verify(word); ok {
			t.Errorf("%q is forged", word)
		}
		if cookie, err := http.ParseSetCookie(hostOnly(word)); err == nil && cookie.Domain != "" {
			t.Errorf("%q keeps its domain", word)
		}
	})
}

func TestTheKeyIsKeptAndNeverReplaced(t *testing.T) {
	path := filepath.Join(t.TempDir(), "key")
	first, _ := LoadKey(path)
	if again, err := LoadKey(path); err != nil || len(first) != keySize || !bytes.Equal(first, again) {
		t.Fatalf("got another key, or %v", err)
	}
	os.WriteFile(path, []byte(`{"version":2}`), 0o600)
	if _, err := LoadKey(path); err == nil || !strings.Contains(err.Error(), "newer") {
		t.Errorf("a newer file: %v", err)
	}
}

// visit sends a request through a preview of port 3000, and returns it as the app got it, and the answer.
// In its headers, SELF stands for the preview's origin.
func visit(t *testing.T, sent, answered http.Header) (got *http.Request, answer http.Header, origin string) {
	app := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		got = r
		for name, values := range answered {
			w.Header()[name] = values
		}
		w.WriteHeader(http.StatusEarlyHints)
		w.WriteHeader(http.StatusOK)
	}))
	defer app.Close()
	p := &Previews{
		Key: Key("a key"), Site: func() url.URL { return url.URL{Scheme: "https", Host: "preview.test"} },
		Ours: func(word string) bool { return word == "ours" },
		Use: func(ctx context.Context, _ string) (Sandbox, error) {
			return Sandbox{ctx, func(context.Context, int) (net.Conn, error) { return net.Dial("tcp", app.Listener.Addr().String()) }, func() {}}, nil
		},
	}
	signed, _ := p.Sign("box", 3000, 0)
	origin = strings.TrimSuffix(signed.URL, "/")
	request, recorder := httptest.NewRequest("GET", signed.URL+"a%2Fb//c?x=1;y=%", nil), httptest.NewRecorder()
	for name, values := range sent {
		for _, value := range values {
			request.Header.Add(name, strings.ReplaceAll(value, "SELF", origin))
		}
	}
	if p.ServeHTTP(recorder, request); recorder.Code != http.StatusOK || len(p.open) != 0 {
		t.Fatalf("got %d, with %v open", recorder.Code, p.open)
	}
	return got, recorder.Header(), origin
}

func TestTheAppGetsItsOwnHeadersAndNoneOfOurs(t *testing.T) {
	for _, c := range [][3]string{
		{"Authorization", "Bearer ours", ""},
		{"Authorization", "bearer  ours", ""},
		{"Authorization", "Basic bWU6b3Vycw==", ""}, // me:ours
		{"Authorization", "Basic bWU6YXBw", "Basic bWU6YXBw"},
		{"Authorization", "Bearer app", "Bearer app"},
		{"Cookie", `belljar_session=1; a={"b": 1}; t=ours; __Host-Belljar_x=2; c=d`, `a={"b": 1}; c=d`},
		{"Sec-WebSocket-Protocol", "bearer.ours, vite-hmr", "vite-hmr"},
		{"Proxy-Authorization", "Basic a", ""},
		{"Keep-Alive", "5", ""},
		{"X-Forwarded-Host", "other.test", ""},
		{"Origin", "SELF", "http://localhost:3000"},
		{"Origin", "https://other.test", "https://other.test"},
		{"Referer", "SELF/page?a", "http://localhost:3000/page?a"},
	} {
		got, _, _ := visit(t, http.Header{c[0]: {c[1]}}, nil)
		if got.Header.Get(c[0]) != c[2] || got.Host != "localhost:3000" || got.RequestURI != "/a%2Fb//c?x=1;y=%" {
			t.Errorf("%s: %s came as %q, for %s%s", c[0], c[1], got.Header.Get(c[0]), got.Host, got.RequestURI)
		}
	}
}

func TestAnAnswerStaysInItsOrigin(t *testing.T) {
	_, got, origin := visit(t, nil, http.Header{
		"Set-Cookie":      {"a=1; Domain=preview.test; Path=/; dOMAIN = .test; HttpOnly", "domain=2", "belljar_session=3"},
		"Referrer-Policy": {"no-referrer", "unsafe-url"}, "Clear-Site-Data": {`"cookies"`},
		"Location": {"http://127.0.0.1:3000/next?a=b"}, "Keep-Alive": {"5"},
	})
	for name, want := range map[string][]string{
		"Set-Cookie": {"a=1; Path=/; HttpOnly", "domain=2"}, "Referrer-Policy": {"same-origin"},
		"Clear-Site-Data": nil, "Keep-Alive": nil, "Location": {origin + "/next?a=b"},
	} {
		if !slices.Equal(got[name], want) {
			t.Errorf("%s is %q, want %q", name, got[name], want)
		}
	}
}
