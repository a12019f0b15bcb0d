package install

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"belljar/internal/gateway"
	"belljar/internal/registry"
)

// TestMain fixes the seed of the property tests. The flag -rapid.seed overrides it.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

func isFailure(err error) bool {
	_, ok := errors.AsType[*Failure](err)
	return ok
}

const sampleLock = `{"lockfileVersion": 3, "packages": {
	"": {"dependencies": {"a": "1", "alias": "npm:real@1", "local": "file:lib"}, "devDependencies": {"dev": "1"},
		"optionalDependencies": {"mac": "1", "musl": "1", "here": "1", "absent": "1"}},
	"node_modules/a": {"dependencies": {"@s/b": "2"}, "peerDependencies": {"peer": "1"}},
	"node_modules/a/node_modules/@s/b": {"dependencies": {"a": "1"}},
	"node_modules/@s/b": {},
	"node_modules/peer": {},
	"node_modules/alias": {"name": "real"},
	"node_modules/local": {"link": true, "resolved": "lib"},
	"lib": {"name": "lib"},
	"node_modules/dev": {"dev": true},
	"node_modules/mac": {"optional": true, "os": "darwin", "dependencies": {"dev": "1"}},
	"node_modules/musl": {"optional": true, "os": ["linux"], "libc": ["musl"]},
	"node_modules/here": {"optional": true, "os": ["!win32"], "cpu": ["x64", "arm64"]}
}}`

func TestReadLock(t *testing.T) {
	modules, err := readLock([]byte(sampleLock))
	var got []string
	for _, m := range modules {
		got = append(got, m.Name+" in "+m.Path)
	}
	want := []string{
		"@s/b in node_modules/a/node_modules/@s/b", "peer in node_modules/peer", "a in node_modules/a",
		"real in node_modules/alias", "lib in lib", "local in node_modules/local", "here in node_modules/here",
	}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestBadLocks(t *testing.T) {
	link := func(to string) string {
		return `{"packages":{"":{"dependencies":{"a":"1"}},"node_modules/a":{"link":true,"resolved":"` + to + `"},"../up":{},"/etc":{}}}`
	}
	var many strings.Builder
	for i := range maxPackages {
		fmt.Fprintf(&many, `,"node_modules/p%d":{}`, i)
	}
	for _, lock := range []string{
		``, `null`, `{"packages":{"":null}}`, `{"packages":{"":{}` + many.String() + `}}`,
		`{"packages":{"":{"dependencies":{"../../up":"1"}},"../up":{}}}`,
		link("../up"), link("/etc"), link("missing"), link(""),
	} {
		if _, err := readLock([]byte(lock)); !isFailure(err) {
			t.Errorf("%.100s: got %v", lock, err)
		}
	}
}

func checkLock(t rapid.TB, data []byte) {
	modules, err := readLock(data)
	if err != nil {
		if !isFailure(err) {
			t.Errorf("got %v", err)
		}
		return
	}
	seen := map[string]bool{}
	for _, m := range modules {
		if seen[m.Path] || !fs.ValidPath(m.Path) || m.Link && !fs.ValidPath(m.Resolved) {
			t.Errorf("%s gave %+v", data, m)
		}
		seen[m.Path] = true
	}
}

func TestNoLockLeavesThePackage(t *testing.T) {
	place := rapid.StringMatching(`(\.\./|/)?(node_modules/)?[ab](/node_modules/[ab]|/\.\.)?`)
	entry := rapid.Custom(func(t *rapid.T) map[string]any {
		return map[string]any{
			"link": rapid.Bool().Draw(t, "link"), "resolved": place.Draw(t, "resolved"),
			"dependencies": rapid.MapOf(rapid.StringMatching(`(\.\./){0,2}[ab]`), rapid.Just("1")).Draw(t, "needs"),
		}
	})
	rapid.Check(t, func(t *rapid.T) {
		packages := rapid.MapOf(place, entry).Draw(t, "packages")
		packages[""] = map[string]any{"dependencies": entry.Draw(t, "root")["dependencies"]}
		data, _ := json.Marshal(map[string]any{"packages": packages})
		checkLock(t, data)
	})
}

func FuzzReadLock(f *testing.F) {
	f.Add([]byte(sampleLock))
	f.Fuzz(func(t *testing.T, data []byte) { checkLock(t, data) })
}

func TestALockMustMeanTheRegistrysFile(t *testing.T) {
	release := registry.Release{Integrity: "sha512-AAAA", Filename: "a-1.0.0.tgz"}
	for _, c := range []struct {
		locked, resolved string
		want             bool
	}{
		{"sha1-BBBB sha512-AAAA", "https://mirror.test/a.tgz", true},
		{"sha512-BBBB", gateway.RegistryURL + "/npm/a/-/a-1.0.0.tgz", false},
		{"sha1-BBBB", "https://mirror.test/a/-/a-1.0.0.tgz", true},
		{"", gateway.RegistryURL + "/npm/a", true},
		{"", gateway.RegistryURL + "0/a.tgz", false},
		{"", "git+ssh://git.test/a.git#/-/a-1.0.0.tgz", false},
	} {
		if got := (&module{Resolved: c.resolved}).agrees(c.locked, release); got != c.want {
			t.Errorf("%v: got %t", c, got)
		}
	}
}

const samplePipReport = `{"version": "1", "install": [
	{"metadata": {"name": "Pad"}, "download_info": {"url": "http://10.211.0.1/pypi/files/pad/pad-1.0%2Bcpu-py3-none-any.whl#sha256=00"}},
	{"metadata": {"name": "old"}, "download_info": {"url": "file:///wheels/old-2-py3-none-any.whl"}}
]}`

func TestReadPipReport(t *testing.T) {
	pins, err := readPipReport([]byte(samplePipReport), map[string]pin{"old-2-py3-none-any.whl": {name: "old", built: "built0"}})
	if err != nil || len(pins) != 2 || pins[0].name != "Pad" || pins[0].file != "pad-1.0+cpu-py3-none-any.whl" || pins[1].built != "built0" {
		t.Errorf("got %+v, %v", pins, err)
	}
	for _, bad := range []string{``, `{"install":1}`, `{"install":[{"download_info":{"url":"%"}}]}`, `{"install":[` + strings.Repeat("{},", maxPackages) + `{}]}`} {
		if _, err := readPipReport([]byte(bad), nil); !isFailure(err) {
			t.Errorf("%.60s: got %v", bad, err)
		}
	}
}

// checkPipReport holds that a report can name a file of the registry's, but no path of ours.
func checkPipReport(t rapid.TB, data []byte) {
	pins, err := readPipReport(data, nil)
	if err != nil && !isFailure(err) {
		t.Errorf("got %v", err)
	}
	for _, p := range pins {
		if p.built != "" || p.file != "/" && strings.Contains(p.file, "/") {
			t.Errorf("%s gave %+v", data, p)
		}
	}
}

func TestNoPipReportNamesAPath(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		address := rapid.StringMatching(`(file:|http:)?(/|%2F|\.\.|a\.whl|[#?%]){0,8}`).Draw(t, "url")
		checkPipReport(t, fmt.Appendf(nil, `{"install":[{"download_info":{"url":%q}}]}`, address))
	})
}

func FuzzReadPipReport(f *testing.F) {
	f.Add([]byte(samplePipReport))
	f.Fuzz(func(t *testing.T, data []byte) { checkPipReport(t, data) })
}
