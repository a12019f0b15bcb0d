package source

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestDescribeWheel(t *testing.T) {
	equal(t, Package{
		Ecosystem: "pypi", Name: "Acme.Notes", Version: "1.0", Description: "Keeps notes.",
		Homepages: []string{"https://acme.test"}, Readme: "# Notes\n", Server: true,
		Entries: []Entry{
			{Name: "acme-notes", Script: "acme-notes", Declared: true},
			{Name: "aardvark", Script: "aardvark", Declared: true},
			{Name: "tool", Script: "tool", Declared: true},
			{Name: "acme_notes", Module: "acme_notes"},
		},
		Imports: []string{"acme_notes", "_fast", "space.inner", "moved"},
		Python:  &Python{Form: "wheel", Requires: []string{"mcp>=1", `pytest; extra == "test"`}},
	}, files{
		"n-1.0.dist-info/WHEEL": "",
		"n-1.0.dist-info/METADATA": "Name: Acme.Notes\r\nVersion: 1.0\nSummary: Keeps\n notes.\nLicense: a\n        \n        Name: b\n" +
			"Project-URL: Home, https://acme.test\nRequires-Dist: mcp>=1\nRequires-Dist: --pre\nRequires-Dist: pytest; extra == \"test\"\n\n# Notes\n",
		"n-1.0.dist-info/entry_points.txt": "[console_scripts]\naardvark = a:b\nacme-notes=acme_notes:main [x]\n[other]\nno = a:b\n",
		"n-1.0.data/scripts/tool":          "",
		"n-1.0.data/purelib/moved.py":      "",
		"acme_notes/__init__.py":           "", "acme_notes/__main__.py": "",
		"_fast.abi3.so": "", "space/inner/__init__.py": "", "tests/__init__.py": "", "data/x.txt": "",
	}.describe(t))
}

func TestDescribePython(t *testing.T) {
	legacy := &Python{Form: "project", BuildRequires: []string{"setuptools>=40.8.0"}, BuildBackend: "setuptools.build_meta:__legacy__"}
	script := []Entry{{Name: "pad", Script: "pad", Declared: true}}
	for name, c := range map[string]struct {
		files files
		want  Package
	}{
		"flat layout": {
			files{"pyproject.toml": "[project]\nname = 'pad-text'", "pad_text/__init__.py": "", "helper.py": "", "package.json": "{}"},
			Package{Name: "pad-text", Imports: []string{"pad_text"}, Python: legacy},
		},
		"src layout": {
			files{"src/other/__init__.py": "", "docs/conf.py": "", "pyproject.toml": "project = {name = 'p', dependencies = ['a>1'], scripts = {pad = 'other:main'}}\n" +
				"build-system = {requires = ['b', '-e .'], build-backend = 'own', backend-path = ['../tools']}"},
			Package{Name: "p", Entries: script, Imports: []string{"other"}, Python: &Python{
				Form: "project", Requires: []string{"a>1"}, BuildRequires: []string{"b"}, BuildBackend: "own", BackendPath: []string{"tools"},
			}},
		},
		"setup.py": {
			files{"setup.py": `setup(name="p", version='2', entry_points={"console_scripts": ["pad = p:main"]})`, "p.py": ""},
			Package{Name: "p", Version: "2", Entries: script, Imports: []string{"p"}, Python: legacy},
		},
		"setup.cfg": {
			files{"setup.py": "setup()", "setup.cfg": "[metadata]\nname = p\nversion = attr: p.v\n[options.entry_points]\nconsole_scripts =\n  pad = p:main"},
			Package{Name: "p", Entries: script, Python: legacy},
		},
		"loose": {
			files{
				"pyproject.toml": "[tool.ruff]", "weather.py": "# /// script\n# dependencies = ['inline']\n# ///\nFastMCP()",
				"requirements.txt": "a==1 \\\n --hash=sha256:0\n-r more/b.txt\n-e .\n--index-url https://x.test\nc @ https://x.test/c\n./d\ne.whl\ngit+https://x.test/f\n",
				"more/b.txt":       "b[x]; os_name == 'posix' # why\n-r ../requirements.txt",
			},
			Package{Server: true, Entries: []Entry{fileEntry("weather.py")}, Imports: []string{"weather"}, Python: &Python{
				Form: "loose", Requires: []string{"a==1", "b[x]; os_name == 'posix'", "inline"},
			}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			c.want.Ecosystem = "pypi"
			equal(t, c.want, c.files.describe(t))
		})
	}
}

func TestRequirementsSurviveCommentsAndOptions(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.SliceOf(rapid.StringMatching(`[a-z]{1,6}(\[x\])?((==|>=)\d\.\d)?`)).Draw(t, "requirements")
		gap := rapid.SampledFrom([]string{"\n", "  # note\n", "\n\n--pre\n", " \\\n  --hash=sha256:0\n"}).Draw(t, "gap")
		plain, _ := parseRequirements(strings.Join(want, gap))
		equal(t, want, plain)
		equal(t, want, parseMetadata("Requires-Dist: "+strings.Join(want, "\nRequires-Dist: ")).Python.Requires)
	})
}

func FuzzPythonFormats(f *testing.F) {
	f.Add("Requires-Dist: a\nDescription: x\n        y\n\nbody")
	f.Add("a==1\n-r b\n[console_scripts]\na = b:c\n# /// script\n# dependencies = []\n# ///")
	f.Fuzz(func(t *testing.T, text string) {
		plain, _ := parseRequirements(text)
		for _, line := range append(plain, parseMetadata(text).Python.Requires...) {
			if line[0] == '-' || strings.Contains(line, "\n") {
				t.Fatalf("%q could pass for an option", line)
			}
		}
		scriptNames(iniSections(text)["console_scripts"])
		inlineRequirements(text)
	})
}
