package e2e

import (
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
)

// registry is an npm registry under /npm/, and a Python index under /simple/, on loopback.
type registry struct {
	*httptest.Server

	mu sync.Mutex
	// base is the address by which its listings name their files.
	base     string
	pages    map[string]http.HandlerFunc
	versions map[string]object
	asked    []string
	// token, if set, must come with every request, as a bearer's or as a password.
	token string
}

func newRegistry(t *testing.T) *registry {
	r := &registry{pages: map[string]http.HandlerFunc{}, versions: map[string]object{}}
	r.Server = httptest.NewServer(r)
	r.base = r.URL
	t.Cleanup(r.Close)
	return r
}

func (r *registry) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	r.mu.Lock()
	r.asked = append(r.asked, request.URL.Path)
	page, token := r.pages[request.URL.Path], r.token
	r.mu.Unlock()
	_, password, _ := request.BasicAuth()
	switch {
	case token != "" && password != token && request.Header.Get("Authorization") != "Bearer "+token:
		w.WriteHeader(http.StatusUnauthorized)
	case page == nil:
		http.NotFound(w, request)
	default:
		page(w, request)
	}
}

func (r *registry) handle(path string, page http.HandlerFunc) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.pages[path] = page
}

func (r *registry) put(path, kind string, data []byte) {
	r.handle(path, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", kind)
		_, _ = w.Write(data)
	})
}

func (r *registry) require(token string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.token = token
}

// wasAsked says whether the path of any request so far has word in it.
func (r *registry) wasAsked(word string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.ContainsFunc(r.asked, func(path string) bool { return strings.Contains(path, word) })
}

// publishNPM makes a package the latest of its name, and returns the path of its tarball.
func (r *registry) publishNPM(content files) string {
	var fields object
	built(0, json.Unmarshal([]byte(content["package.json"]), &fields))
	name, version := fields["name"].(string), fields["version"].(string)
	path := fmt.Sprintf("/npm/%s/-/%s-%s.tgz", name, name[strings.Index(name, "/")+1:], version)
	data := tarball("package", content)
	digest := sha512.Sum512(data)
	fields["dist"] = object{"tarball": r.base + path, "integrity": "sha512-" + base64.StdEncoding.EncodeToString(digest[:])}
	if r.versions[name] == nil {
		r.versions[name] = object{}
	}
	r.versions[name][version] = fields
	r.put(path, "application/octet-stream", data)
	r.put("/npm/"+name, "application/json", built(json.Marshal(object{
		"name": name, "dist-tags": object{"latest": version}, "versions": r.versions[name],
	})))
	return path
}

func (r *registry) publishWheel(name string, data []byte) string {
	return r.publishPyPI(name, moduleName(name)+"-1.0.0-py3-none-any.whl", data)
}

func (r *registry) publishSource(name string, content files) string {
	stem := moduleName(name) + "-1.0.0"
	return r.publishPyPI(name, stem+".tar.gz", tarball(stem, content))
}

// publishPyPI makes a file the only one of its project, and returns its path.
func (r *registry) publishPyPI(name, file string, data []byte) string {
	path := "/files/" + file
	r.put(path, "application/octet-stream", data)
	r.put("/simple/"+name+"/", "text/html", fmt.Appendf(nil, `<a href="%s%s#sha256=%x">%s</a>`, r.base, path, sha256.Sum256(data), file))
	return path
}

// nameRegistry gives the registry a name, which belljar reaches by taking the registry for a proxy.
func (m *machine) nameRegistry(host string) {
	m.registry.base = "http://" + host
	m.setenv("npm_config_registry", m.registry.base+"/npm/")
	m.setenv("npm_config_proxy", m.registry.URL)
}

// hangUp is a page that closes the connection without a word.
func hangUp(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }
