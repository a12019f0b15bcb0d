package registry

import (
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
)

func lockProxy(t *testing.T, registry string) *Proxy {
	c := New(Options{Node: "20.0.0", NPM: "10.0.0", Env: []string{"HOME=" + t.TempDir(), "npm_config_registry=" + registry}})
	t.Cleanup(func() { c.Close() })
	return c.Proxy()
}

// members writes a JSON object whose members are form, filled with each number below n.
func members(n int, form string) string {
	list := make([]string, n)
	for i := range list {
		list[i] = fmt.Sprintf(form, i)
	}
	return "{" + strings.Join(list, ",") + "}"
}

func TestLockLeavesToNPMWhatItReadsOtherwise(t *testing.T) {
	f := newFake(t)
	f.publish("plain")
	f.publish("Plain")
	f.publish("plain.tgz")
	f.publish("truthy", `"peerDependencies":{"plain":"1"}`, `"peerDependenciesMeta":{"plain":{"optional":"true"}}`)
	f.publish("null", `"dependencies":{"plain":null}`)
	f.publish("engine", `"engines":{"node":">=1<99"}`)
	f.serve("/early", "application/json", `{"dist-tags":{"latest":"1.0.0-a.tgz"},"versions":{"1.0.0-a.tgz":{"deprecated":"old"}}}`)
	f.serve("/keyed", "application/json", `{"versions":{"1":{},"1.0.0":{}}}`)
	f.publish("usual", `"engines":{"node":">=16 || 14 >=14.17"}`)
	proxy := lockProxy(t, f.URL)
	if _, ok := proxy.Lock(t.Context(), []byte(`{"dependencies":{"usual":"latest","plain":" >= 1 < 2 "}}`)); !ok {
		t.Error("usual spellings were left to npm")
	}
	for _, needs := range []string{
		`"plain":"1.x.1"`, `"plain":">=1<2"`, `"plain":">=1.0.0 <1"`, `"plain":"1` + strings.Repeat("||1", maxRange) + `"`,
		`"plain":"1","Plain":"1"`, `"node_modules":"npm:plain@1"`, `"alias":"npm:plain.tgz"`,
		`"truthy":"1"`, `"null":"1"`, `"engine":"1"`, `"early":"*"`, `"early":"1.0.0-a.tgz"`, `"keyed":"1"`,
	} {
		if _, ok := proxy.Lock(t.Context(), []byte(`{"dependencies":{`+needs+`}}`)); ok {
			t.Errorf("%.60s was not left to npm", needs)
		}
	}
}

func TestLockBoundsItsWork(t *testing.T) {
	f := newFake(t)
	f.publish("plain")
	f.publish("heavy", `"os":["`+strings.Repeat("x", lockBytes/200)+`"]`)
	f.serve("/long", "application/json", `{"versions":`+members(2000, `"1.0.%d":{}`)+`}`)
	f.serve("/wide", "application/json", `{"versions":`+members(200, `"1.0.%d":{"dependencies":`+members(lockNeeds/200, `"n%d":"*"`)+`}`)+`}`)
	proxy := lockProxy(t, f.URL)
	supplied := strings.TrimSuffix(members(lockNeeds/200, `"n%d":"npm:plain"`), "}") + ","
	for name, needs := range map[string]func(n int) string{
		"bytes":    func(n int) string { return members(n, `"a%d":"npm:heavy"`) },
		"versions": func(n int) string { return members(n*lockVersions/2000/199, `"a%[1]d":"npm:long@1.0.%[1]d"`) },
		"needs":    func(n int) string { return supplied + members(n, `"a%[1]d":"npm:wide@1.0.%[1]d"`)[1:] },
	} {
		for n, want := range map[int]bool{2: true, 200: false} {
			if _, ok := proxy.Lock(t.Context(), []byte(`{"dependencies":`+needs(n)+`}`)); ok != want {
				t.Errorf("%s, at %d: answered is %t", name, n, ok)
			}
		}
	}
}

// FuzzLock has a registry answer with one document for every name.
func FuzzLock(f *testing.F) {
	f.Add(`{"dependencies":{"a":"^1.0.0","@s/b":"npm:a@2"}}`, `{"versions":{"1.0.0":{"dependencies":{"a":"2"}},"2.0.0":{"os":"!linux"}}}`)
	f.Add(`{"optionalDependencies":{"a":"latest"},"peerDependencies":{"b":">=1 <3"}}`,
		`{"dist-tags":{"latest":"1.0.0"},"versions":{"1.0.0":{"peerDependencies":{"c":"*"},"peerDependenciesMeta":{"c":{"optional":true}}}}}`)
	f.Add(`{"dependencies":{"a":"1"}}`, `{"versions":{"1.0.0":{"dependencies":{"../b":"npm:a@1","@s/..":"1"}}}}`)
	var document atomic.Value
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		io.WriteString(w, document.Load().(string))
	}))
	defer registry.Close()
	f.Fuzz(func(t *testing.T, root, doc string) {
		document.Store(doc)
		proxy := lockProxy(t, registry.URL)
		proxy.client.limits.backoff = 0
		data, ok := proxy.Lock(t.Context(), []byte(root))
		if !ok {
			return
		}
		var lock struct{ Packages map[string]json.RawMessage }
		if err := json.Unmarshal(data, &lock); err != nil || lock.Packages[""] == nil {
			t.Fatalf("%s: %v", data, err)
		}
		for folder := range lock.Packages {
			if folder != "" && !isModuleFolder(folder) {
				t.Errorf("a package lies in %q", folder)
			}
		}
	})
}

// isModuleFolder says whether folder is node_modules/NAME, once or several times over.
func isModuleFolder(folder string) bool {
	for parts := strings.Split(folder, "/"); len(parts) > 0; {
		n := 2
		if len(parts) > 2 && strings.HasPrefix(parts[1], "@") {
			n = 3
		}
		if len(parts) < n || parts[0] != "node_modules" || !validNPMName(strings.Join(parts[1:n], "/")) {
			return false
		}
		parts = parts[n:]
	}
	return fs.ValidPath(folder)
}
