package source

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"pgregory.net/rapid"
)

func TestDescribeNPM(t *testing.T) {
	equal(t, Package{
		Ecosystem: "npm", Name: "@acme/notes", Version: "1.2.3", Description: "Keeps notes.",
		Homepages: []string{"https://acme.test/notes", "https://git.acme.test/acme/notes"},
		Readme:    "# Notes\n", Server: true,
		Entries: []Entry{
			{Name: "notes", File: "dist/cli.js", Declared: true},
			{Name: "z-mcp", File: "dist/cli.js", Declared: true},
			{Name: "admin", File: "dist/lib.js", Declared: true},
		},
		Imports: []string{"@acme/notes"}, Variables: []string{"ACME_KEY"}, Egress: []string{"acme.test"},
		NPM: &NPM{
			Manifest: json.RawMessage(`{"bundleDependencies":["a"],"dependencies":{"@modelcontextprotocol/sdk":">=1","a":"2"},"name":"@acme/notes","overrides":{"z":"^3","b":"$a"},"version":"1.2.3"}`),
			Lock:     "npm-shrinkwrap.json",
		},
	}, files{
		"package.json": `{"name": "@acme/notes", "version": "1.2.3", "description": "Keeps notes.", "Name": "decoy",
			"homepage": "acme.test/notes", "repository": {"url": "git+ssh://git@git.acme.test:acme/notes.git"},
			"bin": {"admin": "dist/lib.js", "gone": "gone.js", "z-mcp": "dist/cli.js", "notes": "./dist/cli.js"},
			"exports": {".": {"types": "./x.d.ts", "import": {"default": "./dist/lib.js"}}},
			"dependencies": {"@modelcontextprotocol/sdk": ">=1", "a": 2, "odd": null}, "devDependencies": {"z": "^3"},
			"bundledDependencies": ["a"], "overrides": {"z": "$z", "b": "$a"}, "scripts": {"prepare": "x"}, "workspaces": ["w"]}`,
		"dist/cli.js": "process.env.ACME_KEY", "dist/lib.js": "",
		"test/a.js": "process.env.IN_TEST", "dist/a.spec.js": "process.env.IN_TEST",
		"Readme.md": "# Notes\r\n", "belljar.yml": "egress: acme.test",
		"npm-shrinkwrap.json": "", "package-lock.json": "",
	}.describe(t))
}

func TestGuessedEntries(t *testing.T) {
	for manifest, want := range map[string][]Entry{
		`{"scripts": {"start": "tsc && A=1 node -r dotenv/config --inspect lib/app --stdio"}}`: {fileEntry("lib/app.js"), fileEntry("server.js")},
		`{"main": "lib/app", "bin": "unbuilt.js", "name": "x"}`:                                {fileEntry("lib/app.js"), fileEntry("server.js")},
		`{"main": ["odd"], "scripts": "odd", "bin": 7, "keywords": "one"}`:                     {fileEntry("server.js")},
	} {
		equal(t, want, files{"package.json": manifest, "lib/app.js": "", "server.js": ""}.describe(t).Entries)
	}
	equal(t, "npm", files{"server.js": ""}.describe(t).Ecosystem)
	equal(t, Package{}, files{"notes.txt": ""}.describe(t))
}

func TestServerOrLibrary(t *testing.T) {
	for _, c := range []struct {
		want  bool
		files files
	}{
		{true, files{"package.json": `{"name": "a-mcp"}`}},
		{true, files{"package.json": `{"keywords": ["Model Context Protocol"]}`}},
		{true, files{"package.json": `{"mcpName": "test.acme/a"}`}},
		{true, files{"package.json": `{}`, "server.json": `{"packages": []}`}},
		{true, files{"package.json": `{}`, "dist/x.js": `case"tools/list":case"tools/call":`}},
		{false, files{"package.json": `{"name": "memcpy", "description": "Drives an MCP3008."}`, "server.json": `{"port": 1}`}},
		{false, files{"package.json": `{"devDependencies": {"@modelcontextprotocol/sdk": "1"}}`, "examples/x.js": "StdioServerTransport"}},
	} {
		if got := c.files.describe(t).Server; got != c.want {
			t.Errorf("Server = %v for %v", got, c.files)
		}
	}
}

func TestBrokenManifests(t *testing.T) {
	for want, fs := range map[string]files{
		"package.json:3: this is not valid JSON":   {"package.json": "{\r\n\"a\": 1,\r\n}"},
		"package.json:1: the file is empty":        {"package.json": ""},
		"package.json:1: this is not a JSON":       {"package.json": "[]"},
		"package.json:1: this is not valid":        {"package.json": strings.Repeat("[", 1<<20)},
		"package.json is larger":                   {"package.json": strings.Repeat(" ", maxManifestBytes+1)},
		"pyproject.toml:2: this is not valid TOML": {"pyproject.toml": "[project]\nname = x\n"},
		"pyproject.toml:3: ":                       {"pyproject.toml": "[project]\nname = 'x'\nname = 'y'\n"},
		"pyproject.toml:1: ":                       {"pyproject.toml": "a = " + strings.Repeat("[", 200_000)},
		"names no package":                         {"a-1.dist-info/WHEEL": ""},
		"belljar.yaml:2: ":                         {"belljar.yaml": "\negress: com"},
		"both belljar.yaml and belljar.yml":        {"belljar.yaml": "", "belljar.yml": ""},
	} {
		_, err := Describe(fs.write(t))
		wantError(t, err, want)
	}
}

func TestLinksAreNotRead(t *testing.T) {
	outside := files{"README.md": "private", "lib/a.js": "process.env.PRIVATE"}.write(t)
	dir := files{"package.json": `{"name": "a", "main": "lib/a.js"}`}.write(t)
	for _, name := range []string{"README.md", "lib"} {
		must(t, os.Symlink(filepath.Join(outside, name), filepath.Join(dir, name)))
	}
	p, err := Describe(dir)
	must(t, err)
	if p.Readme != "" || p.Variables != nil || p.Entries != nil {
		t.Fatalf("read through a link: %+v", p)
	}
}

func TestReadModule(t *testing.T) {
	for manifest, want := range map[string]Module{
		`{"name": "@a/b", "bin": "./cli.js", "gypfile": false}`: {Name: "@a/b", Bins: map[string]string{"b": "cli.js"}},
		`{"bin": {"../../x": "../../../etc/y", "..": "z", "n": 1}, "scripts": {"postinstall": "c"}}`: {
			Bins: map[string]string{"x": "etc/y"}, Hooks: []Hook{{"install", "node-gyp rebuild"}, {"postinstall", "c"}},
		},
		`{"directories": {"bin": "./tools"}, "scripts": {"postinstall": "c", "preinstall": "a", "prepare": "no"}}`: {
			Bins: map[string]string{"run": "tools/deep/run"}, Hooks: []Hook{{"preinstall", "a"}, {"postinstall", "c"}},
		},
		`{"bin": ["tools/x"], "scripts": {"install": "b"}}`: {Bins: map[string]string{"x": "tools/x"}, Hooks: []Hook{{"install", "b"}}},
	} {
		got, err := ReadModule(files{"package.json": manifest, "binding.gyp": "", "tools/deep/run": "", "tools/.hidden": ""}.write(t))
		must(t, err)
		equal(t, want, got)
	}
}

func TestWebAddress(t *testing.T) {
	for address, want := range map[string]string{
		"acme/notes":                      "https://github.com/acme/notes",
		"gitlab:acme/notes":               "https://gitlab.com/acme/notes",
		"git://user:token@git.test/a.git": "https://git.test/a",
		"UNKNOWN":                         "",
		"someone@acme.test":               "",
	} {
		equal(t, want, webAddress(address))
	}
}

func TestDecodeUndoesEditors(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`\{[a-zé世😀\n]{1,20}`).Draw(t, "text")
		saved := rapid.SampledFrom([]string{"", "\uFEFF"}).Draw(t, "mark") +
			strings.ReplaceAll(text, "\n", rapid.SampledFrom([]string{"\n", "\r\n", "\r"}).Draw(t, "newline"))
		var little, big []byte
		for _, unit := range utf16.Encode([]rune(saved)) {
			little, big = append(little, byte(unit), byte(unit>>8)), append(big, byte(unit>>8), byte(unit))
		}
		equal(t, []string{text, text, text}, []string{decode([]byte(saved)), decode(little), decode(big)})
	})
}

func FuzzManifests(f *testing.F) {
	f.Add("package.json", `{"name": "a", "bin": {"b": "../c"}, "exports": [{"node": "./x"}], "overrides": {"a": "$b"}}`)
	f.Add("pyproject.toml", "[project]\nname = 'a'\nreadme = '../x'\n[project.scripts]\na = 'a:b'")
	f.Add("setup.py", `setup(name="a", entry_points={"console_scripts": ["a=a:b"]})`)
	f.Add("server.json", `{"packages": [{"packageArguments": [{"type": "named", "name": "a", "isRequired": true}]}]}`)
	f.Fuzz(func(t *testing.T, name, text string) {
		if !scriptName().MatchString(name) {
			name = "package.json"
		}
		p, err := Describe(files{"server.py": "", name: text}.write(t))
		if err != nil {
			return
		}
		_, err = json.Marshal(p)
		must(t, err)
		for _, e := range p.Entries {
			if e.File != "" && !filepath.IsLocal(e.File) {
				t.Fatalf("%q is outside the package", e.File)
			}
		}
	})
}
