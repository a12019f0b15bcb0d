package registry

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http/httptest"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"testing"
)

var (
	graphs    = flag.Int("graphs", 150, "how many random graphs are laid out by npm and by us")
	graphSeed = flag.Uint64("graph-seed", 1, "the seed of those graphs")
)

// askArborist has the library behind `npm install --package-lock-only` write a lock in each folder.
const askArborist = `const [npm, registry, ...folders] = process.argv.slice(1);
const load = require("module").createRequire(npm + "/"), fs = require("fs");
const Arborist = load("@npmcli/arborist"), npmVersion = load("./package.json").version;
(async () => {
  for (const path of folders) {
    const options = { path, registry, npmVersion, cache: path + "/../cache", force: true, packageLockOnly: true, save: true, audit: false, lockfileVersion: 3 };
    await new Arborist(options).reify(options).catch((e) => fs.writeFileSync(path + "/package-lock.json", JSON.stringify({ error: e.message })));
  }
})()`

// hostEngines finds the Node.js and the npm on PATH.
func hostEngines(t *testing.T) (opts Options, npmFolder string) {
	t.Helper()
	version := func(argv ...string) string {
		out, err := exec.CommandContext(t.Context(), argv[0], argv[1:]...).Output()
		if err != nil {
			t.Fatalf("%s: %v; install Node.js with npm", argv, err)
		}
		return strings.Trim(string(out), "v\r\n")
	}
	npmFolder = environment{vars: os.Environ()}.npmFolder()
	if npmFolder == "" {
		npmFolder = filepath.Join(version("npm", "root", "--global"), "npm")
	}
	return Options{Node: version("node", "--version"), NPM: version("node", "-p", "require(process.argv[1]).version", npmFolder+"/package.json")}, npmFolder
}

// installed lists what a lock leads to from its root.
func installed(t *testing.T, data []byte) map[string]string {
	t.Helper()
	var lock struct {
		Error    string
		Packages map[string]*struct {
			Name, Version                                        string
			Optional, Extraneous                                 bool
			Dependencies, OptionalDependencies, PeerDependencies map[string]any
		}
	}
	if err := json.Unmarshal(data, &lock); err != nil || lock.Error != "" {
		return map[string]string{"error": fmt.Sprint(err, lock.Error)}
	}
	found := map[string]string{}
	for next := []string{""}; len(next) > 0; next = next[1:] {
		p := lock.Packages[next[0]]
		for _, needs := range []map[string]any{p.Dependencies, p.OptionalDependencies, p.PeerDependencies} {
			for name := range needs {
				from := next[0]
				for from != "." && lock.Packages[path.Join(from, "node_modules", name)] == nil {
					from = path.Dir(from)
				}
				folder := path.Join(from, "node_modules", name)
				if dep := lock.Packages[folder]; dep != nil && found[folder] == "" {
					found[folder], next = fmt.Sprintf("%s@%s optional=%t", cmp.Or(dep.Name, name), dep.Version, dep.Optional || dep.Extraneous), append(next, folder)
				}
			}
		}
	}
	return found
}

// compareWithNPM returns how many of the manifests we answered for, and how many of those have nested packages.
func compareWithNPM(t *testing.T, opts Options, npmFolder string, manifests []string) (answered, nested int) {
	t.Helper()
	c := New(opts)
	defer c.Close()
	proxy := httptest.NewServer(c.Proxy())
	defer proxy.Close()
	dir, args, ours := t.TempDir(), []string{"-e", askArborist, npmFolder, proxy.URL + "/npm/"}, map[int][]byte{}
	for i, manifest := range manifests {
		if lock, ok := c.Proxy().Lock(t.Context(), []byte(manifest)); ok {
			folder := filepath.Join(dir, fmt.Sprint(i))
			if err := cmp.Or(os.Mkdir(folder, 0o700), os.WriteFile(folder+"/package.json", []byte(manifest), 0o600)); err != nil {
				t.Fatal(err)
			}
			ours[i], args = lock, append(args, folder)
		} else {
			t.Logf("left to npm: %.100s", manifest)
		}
	}
	if out, err := exec.CommandContext(t.Context(), "node", args...).CombinedOutput(); err != nil {
		t.Fatalf("npm: %v\n%s", err, out)
	}
	for i, lock := range ours {
		theirs, err := os.ReadFile(filepath.Join(dir, fmt.Sprint(i), "package-lock.json"))
		if err != nil {
			t.Fatal(err)
		}
		want := installed(t, theirs)
		equal(t, fmt.Sprintf("the tree of %.300s", manifests[i]), installed(t, lock), want)
		for folder := range want {
			if strings.Count(folder, "node_modules") > 1 {
				nested++
				break
			}
		}
	}
	return len(ours), nested
}

// randomGraph publishes a few packages whose versions need each other in every way, and returns a root.
func randomGraph(r *rand.Rand, f *fake, id int) string {
	var names []string
	for _, form := range []string{"g%d", "g%d-a", "g%d_a", "g%d.b", "@s/g%d", "g%da", "g%d0", "@s-t/g%d"} {
		names = append(names, fmt.Sprintf(strings.Replace(form, "%d", "%dx", 1), id))
	}
	r.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
	specs := []string{"^1.0.0", "^1.0.0", "^1.0.0", "^2.0.0", "^2.0.0", "1.0.0", "~1.0.0", "1 || 2", "*", ">=1.1", "<2.1", "latest", "^3.0.0-rc.0"}
	peers := r.IntN(4)
	needs := func(after, count int) map[string]any {
		m := map[string]any{}
		put := func(field, name string, value any) {
			if m[field] == nil {
				m[field] = map[string]any{}
			}
			m[field].(map[string]any)[name] = value
		}
		for range count {
			at := after + 1 + r.IntN(4)
			if r.IntN(25) == 0 {
				at = r.IntN(len(names)) // This may close a circle.
			}
			if at >= len(names) {
				continue
			}
			name, spec := names[at], specs[r.IntN(len(specs))]
			switch kind := r.IntN(12); {
			case kind < peers:
				name = []string{name, names[len(names)-1]}[r.IntN(2)] // Most real peers are leaves.
				put("peerDependencies", name, []string{spec, "*", "1 || 2", "<2.1"}[r.IntN(4)])
				put("peerDependenciesMeta", name, map[string]bool{"optional": r.IntN(3) == 0})
			case kind == 4:
				put("optionalDependencies", name, spec)
			case kind == 5 && r.IntN(2) == 0:
				put("dependencies", "alias-"+path.Base(name), "npm:"+name+"@"+spec)
			default:
				put("dependencies", name, spec)
			}
		}
		return m
	}
	for i, name := range names {
		versions := map[string]any{}
		for _, version := range []string{"1.0.0", "1.1.0", "2.0.0", "2.1.0", "3.0.0-rc.1"} {
			m := needs(i, r.IntN(4))
			m["dist"] = map[string]string{"tarball": f.URL + "/none", "integrity": sri(name + version)}
			switch r.IntN(20) {
			case 0:
				m["deprecated"] = "no longer kept"
			case 1:
				m["engines"] = map[string]string{[]string{"node", "npm"}[r.IntN(2)]: "<2"}
			}
			versions[version] = m
		}
		doc, _ := json.Marshal(map[string]any{"dist-tags": map[string]string{"latest": []string{"2.1.0", "2.1.0", "2.0.0"}[r.IntN(3)]}, "versions": versions})
		f.serve("/"+name, "application/json", string(doc))
	}
	root, _ := json.Marshal(needs(-1, 4))
	return string(root)
}

func TestLockIsWhatNPMWouldWrite(t *testing.T) {
	opts, npmFolder := hostEngines(t)
	f, r := newFake(t), rand.New(rand.NewPCG(*graphSeed, 0))
	opts.Env = []string{"HOME=" + t.TempDir(), "npm_config_registry=" + f.URL}
	var manifests []string
	for id := range *graphs {
		manifests = append(manifests, randomGraph(r, f, id))
	}
	answered, nested := compareWithNPM(t, opts, npmFolder, manifests)
	t.Logf("answered for %d of %d, %d with nested packages", answered, *graphs, nested)
	if answered < *graphs/2 || nested < *graphs/8 {
		t.Error("too few were answered for this to show much")
	}
}

// In these, a peer has npm go back on a choice. Random graphs seldom have their shapes.
func TestLockFollowsNPMBackOrGivesUp(t *testing.T) {
	opts, npmFolder := hostEngines(t)
	f := newFake(t)
	opts.Env = []string{"HOME=" + t.TempDir(), "npm_config_registry=" + f.URL}
	f.serve("/leaf", "application/json", `{"versions":{"1.0.0":{},"2.0.0":{},"2.1.0":{}}}`)
	f.serve("/middle", "application/json", `{"versions":{"1.0.0":{"dependencies":{"leaf":">=1.1"}},"2.0.0":{}}}`)
	f.publish("a", `"dependencies":{"leaf":"<2.1"}`)
	f.publish("b", `"dependencies":{"leaf":"~1.0.0","middle":"1"}`)
	f.publish("c", `"dependencies":{"exact-peer":"1"}`)
	f.publish("d", `"dependencies":{"capped-peer":"1","leaf":"^2.0.0"}`)
	f.publish("exact-peer", `"peerDependencies":{"leaf":"1.0.0"}`)
	f.publish("capped-peer", `"peerDependencies":{"leaf":"<2.1"}`)
	answered, _ := compareWithNPM(t, opts, npmFolder, []string{
		`{"dependencies":{"a":"1","c":"1"}}`,
		`{"dependencies":{"a":"1","b":"1","c":"1","middle":"2"}}`,
		`{"dependencies":{"d":"1","leaf":"1.0.0"}}`,
	})
	equal(t, "how many were answered", answered, 1)
}

func TestLockLeavesTheRestToNPM(t *testing.T) {
	f := newFake(t)
	f.publish("plain")
	f.publish("bundles", `"dependencies":{"plain":"1"}`, `"bundleDependencies":["plain"]`)
	f.publish("wrapped", `"_hasShrinkwrap":true`)
	f.publish("from-git", `"dependencies":{"plain":"github:someone/plain"}`)
	f.publish("listed", `"dependencies":["plain"]`)
	f.publish("other-peer", `"peerDependencies":{"plain":"2"}`)
	f.publish("climbs", `"dependencies":{"../out":"npm:plain@1"}`)
	c := New(Options{Node: "20.0.0", NPM: "10.0.0", Env: []string{"HOME=" + t.TempDir(), "npm_config_registry=" + f.URL}})
	defer c.Close()
	if _, ok := c.Proxy().Lock(t.Context(), []byte(`{"dependencies":{"plain":"1"}}`)); !ok {
		t.Fatal("the plainest graph was left to npm")
	}
	manifests := []string{`{"dependencies":{"plain":"1"},"overrides":{"plain":"1"}}`, `{"dependencies":{"plain":"2"}}`, `{"dependencies":{"plain":"file:x"}}`}
	for _, name := range []string{"bundles", "wrapped", "from-git", "listed", "other-peer", "climbs", "absent"} {
		manifests = append(manifests, `{"dependencies":{"`+name+`":"1"}}`)
	}
	for _, manifest := range manifests {
		if lock, ok := c.Proxy().Lock(t.Context(), []byte(manifest)); ok {
			t.Errorf("%s was not left to npm: %s", manifest, lock)
		}
	}
}

// Each version needs the next, so the tree would nest for ever.
func TestLockEndsOnEndlessNesting(t *testing.T) {
	f := newFake(t)
	var versions []string
	for i := range 100 {
		versions = append(versions, fmt.Sprintf(`"1.0.%d":{"dependencies":{"deep":"1.0.%d"}}`, i, (i+1)%100))
	}
	f.serve("/deep", "application/json", `{"versions":{`+strings.Join(versions, ",")+`}}`)
	c := New(Options{Node: "20.0.0", NPM: "10.0.0", Env: []string{"HOME=" + t.TempDir(), "npm_config_registry=" + f.URL}})
	defer c.Close()
	if _, ok := c.Proxy().Lock(t.Context(), []byte(`{"dependencies":{"deep":"1.0.0"}}`)); ok {
		t.Error("it was answered")
	}
}
