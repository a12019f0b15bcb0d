package registry

import (
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

func TestMain(m *testing.M) {
	if name := strings.TrimSuffix(filepath.Base(os.Args[0]), ".exe"); name == "npm" || name == "python3" {
		fakePackageManager()
		return
	}
	// Set before parsing, so that the command line can still choose another seed.
	flag.Set("rapid.seed", "1")
	flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

// fake is a registry on loopback that records what it is asked.
type fake struct {
	*httptest.Server

	mu       sync.Mutex
	routes   map[string]http.HandlerFunc
	requests []*http.Request
}

func newFake(t *testing.T) *fake { return startFake(t, httptest.NewServer) }

func startFake(t *testing.T, start func(http.Handler) *httptest.Server) *fake {
	f := &fake{routes: map[string]http.HandlerFunc{}}
	f.Server = start(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		f.mu.Lock()
		f.requests = append(f.requests, r.Clone(r.Context()))
		handler := f.routes[r.URL.Path]
		f.mu.Unlock()
		if handler == nil {
			handler = http.NotFound
		}
		handler(w, r)
	}))
	t.Cleanup(f.Close)
	return f
}

func (f *fake) handle(path string, handler http.HandlerFunc) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.routes[path] = handler
}

func (f *fake) serve(path, contentType, body string) {
	f.handle(path, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", contentType)
		io.WriteString(w, body)
	})
}

func (f *fake) status(path string, code int) {
	f.handle(path, func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "upstream's own words", code) })
}

// publish serves version 1.0.0 of an npm package, whose tarball holds its name.
// Each of fields is a member of its manifest.
func (f *fake) publish(name string, fields ...string) {
	f.publishAt(name, f.URL+"/tarballs/"+name, fields...)
	f.serve("/tarballs/"+name, "application/octet-stream", name)
}

func (f *fake) publishAt(name, tarball string, fields ...string) {
	fields = append(fields, fmt.Sprintf(`"dist":{"tarball":%q,"integrity":%q}`, tarball, sri(name)))
	f.serve("/"+name, "application/json", `{"dist-tags":{"latest":"1.0.0"},"time":{"1.0.0":"2024-05-06T07:08:09.000Z"},
		"versions":{"1.0.0":{`+strings.Join(fields, ",")+`}}}`)
}

// list serves an HTML page for a Python package, whose files hold their names.
func (f *fake) list(name string, files ...string) {
	page := ""
	for _, file := range files {
		page += fmt.Sprintf(`<a href="../../files/%s#sha256=%s">%[1]s</a>`, file, sha256Hex(file))
		f.serve("/files/"+file, "application/octet-stream", file)
	}
	f.serve("/simple/"+name+"/", "text/html", page)
}

// asked returns the requests whose path starts with prefix.
func (f *fake) asked(prefix string) []*http.Request {
	f.mu.Lock()
	defer f.mu.Unlock()
	var requests []*http.Request
	for _, r := range f.requests {
		if strings.HasPrefix(r.URL.Path, prefix) {
			requests = append(requests, r)
		}
	}
	return requests
}

func (f *fake) withLogin(login string) string { return strings.Replace(f.URL, "//", "//"+login+"@", 1) }

func (f *fake) client(t *testing.T, env ...string) *Client {
	return newClient(t, t.TempDir(), append([]string{"npm_config_registry=" + f.URL, "PIP_INDEX_URL=" + f.URL + "/simple"}, env...)...)
}

// newClient returns a client that sees nothing of this machine's settings.
// Its home, its root and its cache are all in dir.
func newClient(t *testing.T, dir string, env ...string) *Client {
	c := New(Options{CacheDir: filepath.Join(dir, "cache"), Env: append([]string{"HOME=" + dir}, env...)})
	c.env.root = dir
	c.limits.backoff = 0
	t.Cleanup(func() { c.Close() })
	return c
}

func fetch(t *testing.T, c *Client, eco Ecosystem, name string) (Archive, error) {
	r, err := c.Resolve(t.Context(), eco, name, "", Python{})
	if err != nil {
		return Archive{}, err
	}
	return c.Download(t.Context(), r)
}

func writeFile(t *testing.T, dir, name, content string) string {
	path := filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func sri(content string) string {
	sum := sha512.Sum512([]byte(content))
	return "sha512-" + base64.StdEncoding.EncodeToString(sum[:])
}

func sha256Hex(content string) string {
	sum := sha256.Sum256([]byte(content))
	return hex.EncodeToString(sum[:])
}

func testBase() *url.URL { return &url.URL{Scheme: "https", Host: "index.test", Path: "/simple/demo/"} }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type failer interface {
	Helper()
	Errorf(format string, args ...any)
}

func equal[T any](t failer, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func errorSays(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) || strings.Contains(err.Error(), "s3cret") {
		t.Errorf("got error %v, want one that says %q and shows no secret", err, words)
	}
}
