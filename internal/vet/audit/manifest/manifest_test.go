package manifest

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"belljar/internal/osv"
)

func TestMain(m *testing.M) {
	// Set before parsing, so that the command line can still choose another seed.
	flag.Set("rapid.seed", "1")
	flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

type files = map[string]string

func inMemory(content files, release bool) Facts {
	fsys := fstest.MapFS{}
	for name, text := range content {
		fsys[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return folder{fsys, release}.read()
}

// summary is like "a@1.0.0 | b ^2 package.json:3".
func summary(f Facts) string {
	var parts []string
	for _, p := range f.Locked {
		parts = append(parts, p.Name+"@"+p.Version)
	}
	for _, r := range f.Unpinned {
		parts = append(parts, fmt.Sprintf("| %s %s %s:%d", r.Name, r.Spec, r.File, r.Line))
	}
	return strings.Join(parts, " ")
}

const (
	packageJSON = `{"dependencies": {"@s/a": "^1", "alias": "npm:real@^3"}, "devDependencies": {"tool": "^9"}}`
	npmLocked   = "@s/a@1.1.0 b@2.0.0 real@3.0.0"
	packageLock = `{"packages": {"": {"version": "7.0.0"}, "node_modules/@s/a": {"version": "1.1.0"}, "node_modules/@s/a/node_modules/b": {"version": "2.0.0"},
		"node_modules/alias": {"name": "real", "version": "3.0.0"}, "node_modules/tool": {"version": "9.0.0", "dev": true},
		"node_modules/own": {"link": true}, "node_modules/forked": {"version": "1.0.0", "resolved": "git+ssh://h.test/a"}}}`
	pyproject = "[project]\nname = 'app'\ndependencies = [\n 'A_b[x]>=1',\n]\n"
	mitText   = "MIT\n\nPermission is hereby granted, free of\ncharge, … shall be included in all copies"
)

var dependencyCases = []struct {
	name    string
	content files
	want    string
}{
	{"npm without a lock", files{"package.json": "\ufeff" + `{"peerDependencies": {"a": "*"},
		"dependencies": {
		"a": "^1", "exact": "=v2.0.0", "own": "workspace:*", "fixed": "o/r#` + strings.Repeat("a", 40) + `",
		"moving": "git+https://u:swordfish@h.test/r"}}`},
		"exact@2.0.0 | a ^1 package.json:3 | moving git+https://u:swor…@h.test/r package.json:4"},
	{"package-lock", files{"package.json": packageJSON, "package-lock.json": packageLock}, npmLocked},
	{"package-lock 1", files{"package.json": packageJSON, "package-lock.json": `{"dependencies": {"alias": {"version": "npm:real@3.0.0"},
		"@s/a": {"version": "1.1.0", "dependencies": {"b": {"version": "2.0.0"}}}, "tool": {"version": "9.0.0", "dev": true}}}`}, npmLocked},
	{"a stale lock", files{"package.json": `{"dependencies": {"new": "^1"}}`, "package-lock.json": packageLock}, npmLocked + " | new ^1 package.json:1"},
	{"yarn 1", files{"package.json": packageJSON, "yarn.lock": `# yarn lockfile v1
"@s/a@^1", "@s/a@^1.1":
  version "1.1.0"
  dependencies:
    b ">= 2"
"b@>= 2":
  version "2.0.0"
"alias@npm:real@^3":
  version "3.0.0"
tool@^9:
  version "9.0.0"
`}, npmLocked},
	{"later yarn, with a workspace", files{"package.json": `{"workspaces": ["packages/*"]}`, "packages/a/package.json": packageJSON, "yarn.lock": `__metadata:
  version: 8
"@s/a@npm:^1, @s/a@npm:^1.1":
  version: 1.1.0
  dependencies:
    b: "npm:>= 2"
  peerDependencies:
    tool: ^9
"b@npm:>= 2":
  version: 2.0.0
"alias@npm:real@^3":
  version: 3.0.0
"tool@npm:^9":
  version: 9.0.0
`}, npmLocked},
	{"pnpm 9", files{"package.json": packageJSON, "pnpm-lock.yaml": `importers:
  .:
    dependencies: {'@s/a': {specifier: ^1, version: 1.1.0(b@2.0.0)}, alias: {version: real@3.0.0}}
    devDependencies: {tool: {version: 9.0.0}}
snapshots:
  '@s/a@1.1.0(b@2.0.0)': {dependencies: {b: 2.0.0}}
  b@2.0.0: {}
  real@3.0.0: {}
  tool@9.0.0: {}
`}, npmLocked},
	{"pnpm 5", files{"package.json": packageJSON, "pnpm-lock.yaml": `dependencies: {'@s/a': 1.1.0_b@2.0.0, alias: /real/3.0.0}
packages:
  /@s/a/1.1.0_b@2.0.0: {dependencies: {b: 2.0.0}}
  /b/2.0.0: {}
  /real/3.0.0: {}
  /tool/9.0.0: {}
`}, npmLocked},

	{"a wheel", files{"package.json": packageJSON, "a-1.dist-info/METADATA": "Name: a\nRequires-Dist: B.c (==1.0)\nRequires-Dist: d>=1; os_name=='nt'\n" +
		"Requires-Dist: e; extra == 'x'\n\nRequires-Dist: f"}, "b-c@1.0 | d >=1 a-1.dist-info/METADATA:3"},
	{"requirements", files{"requirements.txt": "-i https://h.test\r\na==1.0 \\\r\n  --hash=sha256:00\r\n-r more/r.txt\r\n-e .\r\nx.whl\r\n",
		"more/r.txt": "b==1.* # why\n-r ../requirements.txt\n-r ../../outside"}, "a@1.0 | b ==1.* more/r.txt:1"},
	{"pyproject", files{"pyproject.toml": pyproject}, "| A_b >=1 pyproject.toml:4"},
	{"pins beside a pyproject", files{"pyproject.toml": pyproject, "requirements.txt": "a-b==1.5\nloose"}, "a-b@1.5"},
	{"setup.py", files{"setup.py": "setup(\n install_requires=[ # 'no'\n 'a[x]>1', \"b==2\"])"}, "b@2 | a >1 setup.py:3"},
	{"setup.cfg", files{"setup.cfg": "[metadata]\n[options]\ninstall_requires =\n  a>1\nzip_safe = no"}, "| a >1 setup.cfg:4"},
	{"uv", files{"pyproject.toml": pyproject, "uv.lock": `package = [
		{name = "app", version = "1", source = {editable = "."}, dependencies = [{name = "a-b", extra = ["x"]}], dev-dependencies = {dev = [{name = "tool"}]}},
		{name = "a-b", version = "1.5", source = {registry = "r"}, optional-dependencies = {x = [{name = "c", version = "2"}], y = [{name = "tool"}]}},
		{name = "c", version = "2", source = {registry = "r"}}, {name = "c", version = "3", source = {registry = "r"}},
		{name = "tool", version = "9", source = {registry = "r"}}]`}, "a-b@1.5 c@2"},
	{"poetry", files{"pyproject.toml": "[tool.poetry.dependencies]\npython = '^3'\na = '^1'\nnew = {version = '^0.2.3'}\nexact = '4.0'", "poetry.lock": `package = [
		{name = "a", version = "1.5", dependencies = {C = "*", tool = {optional = true}}}, {name = "c", version = "2"},
		{name = "tool", version = "9", groups = ["dev"]}, {name = "other", version = "9"}]`}, "a@1.5 c@2 exact@4.0 | new >=0.2.3,<0.3 pyproject.toml:4"},

	{"go", files{"go.mod": "module m.test/m\nrequire (\n a.test/a v1.0.0\n b.test/b v1.0.0\n c.test/c v1.0.0\n)\nreplace b.test/b => d.test/d v1.2.0\nreplace c.test/c => ../c\n"},
		"a.test/a@1.0.0 d.test/d@1.2.0"},
	{"cargo without a lock", files{"Cargo.toml": "[package]\n[dependencies]\na = '1.0.0'\nb = '=2.0.0'\nc = {path = 'c'}"}, "b@2.0.0 | a 1.0.0 Cargo.toml:3"},
	{"cargo", files{"Cargo.toml": "[package]\nname = 'app'\n[dependencies]\na = '1'\n[dev-dependencies]\ntool = '9'", "Cargo.lock": `package = [
		{name = "app", version = "1.0.0", dependencies = ["a", "tool"]}, {name = "a", version = "1.1.0", source = "registry+r", dependencies = ["b 2.0.0"]},
		{name = "b", version = "2.0.0", source = "registry+r"}, {name = "b", version = "3.0.0", source = "registry+r"},
		{name = "tool", version = "9.0.0", source = "registry+r"}]`}, "a@1.1.0 b@2.0.0"},

	{"broken files", files{"package.json": "{", "pyproject.toml": "[", "go.mod": "(", "Cargo.toml": "=", "requirements.txt": "a==1"}, "a@1"},
}

func TestDependencies(t *testing.T) {
	for _, c := range dependencyCases {
		if got := summary(inMemory(c.content, false)); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", c.name, got, c.want)
		}
	}
}

func TestAReleaseIsPinnedOnlyByAShrinkwrap(t *testing.T) {
	loose := inMemory(files{"package.json": packageJSON, "package-lock.json": packageLock}, true)
	if diff := cmp.Diff(map[string]string{"@s/a": "^1", "alias": "npm:real@^3"}, loose.Ranges); diff != "" || loose.Locked != nil {
		t.Errorf("locked %v, and ranges differ:\n%s", loose.Locked, diff)
	}
	if got := summary(inMemory(files{"package.json": packageJSON, "npm-shrinkwrap.json": packageLock}, true)); got != npmLocked {
		t.Errorf("got %s", got)
	}
}

func TestLicence(t *testing.T) {
	for _, c := range []struct {
		content files
		want    string
	}{
		{files{"package.json": `{"license": "ISC"}`, "LICENSE": mitText}, "ISC"},
		{files{"package.json": `{"licenses": [{"type": "MIT"}, {"type": "ISC"}]}`}, "MIT OR ISC"},
		{files{"package.json": `{"license": "SEE LICENSE IN LICENSE.md"}`, "LICENSE.md": mitText}, "MIT"},
		{files{"package.json": `{"license": "UNLICENSED"}`, "license.js": mitText, "COPYING": " "}, ""},
		{files{"SKILL.md": "---\ndescription: a: b\nlicense: 'MIT'\n---\n"}, "MIT"},
		{files{"SKILL.md": "---\nlicense: Complete terms in LICENSE.txt\n---\n", "LICENSE.txt": "Ours."}, "see LICENSE.txt"},
		{files{"SKILL.md": "---\nname: a\n---\nlicense: MIT"}, ""},
		{files{"PKG-INFO": "License: UNKNOWN\nClassifier: License :: OSI Approved :: BSD License\n"}, "BSD License"},
		{files{"a-1.dist-info/METADATA": "Name: a", "a-1.dist-info/licenses/LICENSE": mitText}, "MIT"},
		{files{"LICENSE-MIT": mitText, "LICENSE-APACHE": "Apache License\n Version 2.0, January"}, "Apache-2.0, MIT"},
		{files{"LICENSE": "Commons Clause\n" + mitText}, "see LICENSE"},
		{files{"skills/a/LICENSE.txt": mitText}, "MIT"},
		{files{"README.md": "# A\n## 📄 License\nMIT"}, "see README.md"},
	} {
		if got := inMemory(c.content, false).Licence; got != c.want {
			t.Errorf("%v: got %q, want %q", c.content, got, c.want)
		}
	}
}

func TestRepositoryURL(t *testing.T) {
	for given, want := range map[string]string{
		"o/r":                               "https://github.com/o/r",
		"gitlab:o/r#main":                   "https://gitlab.com/o/r",
		"git@h.test:o/r.git":                "https://h.test/o/r",
		"git+ssh://git@h.test:22/o/r.git":   "https://h.test/o/r",
		"git+https://u:pw@h.test/o/r.git?x": "https://h.test/o/r",
		"javascript:alert(1)":               "",
		"other:o/r":                         "",
	} {
		if got := repositoryURL(given); got != want {
			t.Errorf("%s: got %q, want %q", given, got, want)
		}
	}
}

func TestNothingOutsideIsRead(t *testing.T) {
	dir, outside := t.TempDir(), filepath.Join(t.TempDir(), "LICENSE")
	relative, _ := filepath.Rel(dir, outside)
	for name, text := range (files{outside: mitText, filepath.Join(dir, "pyproject.toml"): "[project]\nlicense = {file = '" + relative + "'}"}) {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Symlink(outside, filepath.Join(dir, "LICENSE")); err != nil {
		t.Fatal(err)
	}
	if got := Read(dir); got.Manifest != "pyproject.toml" || got.Licence != "" {
		t.Errorf("got %+v", got)
	}
	if got := ReadRelease(filepath.Join(dir, "missing")); got.Manifest != "" {
		t.Errorf("got %+v", got)
	}
}

func TestDeepNestingIsSkipped(t *testing.T) {
	deep := strings.Repeat("[", maxLockBytes-10)
	got := inMemory(files{"package.json": "{}", "package-lock.json": deep, "pnpm-lock.yaml": "a: " + deep, "uv.lock": "a = " + deep}, false)
	if got.Locked != nil {
		t.Errorf("got %+v", got)
	}
}

func TestEachDirectDependencyIsLockedOrARange(t *testing.T) {
	specs := rapid.SampledFrom([]string{"1.2.3", "=1.2.3-rc.1", "^1.2.3", "1.2", "*", "", "latest", ">=1 <2"})
	rapid.Check(t, func(t *rapid.T) {
		deps := rapid.MapOf(rapid.StringMatching(`(@[a-z]+/)?[a-z][a-z.-]{0,8}`), specs).Draw(t, "dependencies")
		text, _ := json.MarshalIndent(map[string]any{"dependencies": deps}, "", " ")
		got, lines := inMemory(files{"package.json": string(text)}, false), strings.Split(string(text), "\n")
		if len(got.Locked)+len(got.Ranges) != len(deps) || len(got.Unpinned) != len(got.Ranges) {
			t.Errorf("got %+v", got)
		}
		for _, r := range got.Unpinned {
			if !strings.Contains(lines[r.Line-1], `"`+r.Name+`"`) || deps[r.Name] != r.Spec {
				t.Errorf("got %+v", r)
			}
		}
	})
}

// FuzzRead reaches every parser: it replaces one file of one of the cases.
func FuzzRead(f *testing.F) {
	for i, c := range dependencyCases {
		for name, text := range c.content {
			f.Add(uint8(i), name, text)
		}
	}
	f.Add(uint8(0), "SKILL.md", "---\nlicense: MIT\n---")
	f.Add(uint8(0), "LICENSE", mitText)
	f.Fuzz(func(t *testing.T, i uint8, name, text string) {
		content := maps.Clone(dependencyCases[int(i)%len(dependencyCases)].content)
		content[name] = text
		got := inMemory(content, false)
		if !slices.IsSortedFunc(got.Locked, osv.Package.Compare) || len(got.Repository) > maxField {
			t.Errorf("got %+v", got)
		}
	})
}

func TestLongManifestsAreCutOrSkipped(t *testing.T) {
	list := func(n int, layout string) string {
		items := make([]string, n)
		for i := range items {
			items[i] = fmt.Sprintf(layout, i)
		}
		return strings.Join(items, ",")
	}
	direct := `{"dependencies":{` + list(maxDirect+1, `"a%d":"^1"`) + `}}`
	lock := `{"lockfileVersion":3,"packages":{` + list(maxLocked+1, `"node_modules/a%d":{"version":"1.0.0"}`) + `}}`
	got := []int{
		len(inMemory(files{"package.json": direct}, false).Ranges),
		len(inMemory(files{"package.json": direct + strings.Repeat(" ", maxManifestBytes)}, false).Ranges),
		len(inMemory(files{"package.json": "{}", "package-lock.json": lock}, false).Locked),
		len(inMemory(files{"package.json": "{}", "package-lock.json": lock + strings.Repeat(" ", maxLockBytes)}, false).Locked),
	}
	if !slices.Equal(got, []int{maxDirect, 0, maxLocked, 0}) {
		t.Errorf("got %d", got)
	}
}
