package unpack

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"
)

const site = "lib/python3.11/site-packages/"

func TestWheelLayout(t *testing.T) {
	items := []item{
		{name: "p-1.data/data/pyvenv.cfg"},
		{name: "p-1.data/data/share/a"},
		{name: "p-1.data/headers/a.h"},
		{name: "p-1.data/platlib/b.so", mode: 0o755},
		{name: "p-1.data/scripts/py", text: "#!pythonw\r\npass\n"},
		{name: "p-1.data/scripts/sh", text: "#!/bin/sh\n"},
		{name: "p-1.dist-info/RECORD", text: "stale"},
		{name: "p-1.dist-info/entry_points.txt", text: "[gui_scripts]\r\np = p.cli:App.run [x]\r\n[other]\nq = 1"},
		{name: "p/__init__.py"},
	}
	file, _ := save(t, zipOf(t, items...))
	for _, src := range []string{file, folderOf(t, items...)} {
		venv := t.TempDir()
		result, err := Wheel(src, venv, "/venv", "3.11", Limits{})
		must(t, err)
		got := contents(t, venv)
		record := got[site+"p-1.dist-info/RECORD"]
		if strings.Count(record, ",,\n") != len(got) || !strings.Contains(record, "\n../../../bin/p,,\n") {
			t.Errorf("RECORD is\n%s", record)
		}
		equal(t, map[string]string{
			"bin/p*":  "#!/venv/bin/python\nimport sys\nfrom p.cli import App\nif __name__ == \"__main__\":\n    sys.exit(App.run())\n",
			"bin/py*": "#!/venv/bin/python\npass\n",
			"bin/sh*": "#!/bin/sh\n",
			"share/a": "", "include/site/python3.11/p/a.h": "", site + "b.so*": "", site + "p/__init__.py": "",
			site + "p-1.dist-info/INSTALLER":        "belljar\n",
			site + "p-1.dist-info/RECORD":           record,
			site + "p-1.dist-info/entry_points.txt": items[7].text,
		}, got)
		equal(t, []Omission{{"pyvenv.cfg", "would replace the environment's Python"}}, result.LeftOut)
	}
}

func TestBadWheels(t *testing.T) {
	scripts := func(line string) []item {
		return []item{{name: "p-1.dist-info/entry_points.txt", text: "[console_scripts]\n" + line}}
	}
	for want, items := range map[string][]item{
		"not a wheel":                      named("p/a.py"),
		"holds one package":                named("p-1.dist-info/WHEEL", "q-1.dist-info/WHEEL"),
		"none of the folders":              named("p-1.dist-info/WHEEL", "p-1.data/odd/a"),
		`"p-1.data/data/../../x" escapes`:  named("p-1.dist-info/WHEEL", "p-1.data/data/../../x"),
		`txt:2: entry "../x" escapes`:      scripts("../x = a:b"),
		"of the form name = module:functi": scripts("x = a:b();c"),
	} {
		file, venv := save(t, zipOf(t, items...))
		_, err := Wheel(file, venv, "/venv", "3.11", Limits{})
		wantError(t, err, want)
	}
}

func TestWheelsShareANamespace(t *testing.T) {
	venv := t.TempDir()
	var calls sync.WaitGroup
	for i := range 8 {
		name := fmt.Sprint("p", i)
		file, _ := save(t, zipOf(t, item{name: "ns/__init__.py", text: strings.Repeat(name, 100_000)},
			item{name: "ns/" + name + ".py"}, item{name: name + "-1.dist-info/WHEEL"}))
		calls.Go(func() {
			if _, err := Wheel(file, venv, "/venv", "3.11", Limits{}); err != nil {
				t.Error(err)
			}
		})
	}
	calls.Wait()
	got := contents(t, venv)
	equal(t, 1+8*4, len(got))
	if shared := got[site+"ns/__init__.py"]; shared != strings.Repeat(shared[:2], 100_000) {
		t.Error("the shared file mixes two wheels")
	}
}

func TestScriptsRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		dotted := rapid.StringMatching(`[a-z_]\w{0,4}(\.[a-z]{1,4})?`)
		want := script{rapid.StringMatching(`[a-z][\w.-]{0,8}`).Draw(t, "name"), dotted.Draw(t, "module"), dotted.Draw(t, "object")}
		layout := rapid.SampledFrom([]string{"%s=%s:%s", "  %s = %s : %s [a, b]\r", "# note\n%s = %s:%s\n\n"}).Draw(t, "layout")
		got, err := parseScripts("[console_scripts]\n" + fmt.Sprintf(layout, want.name, want.module, want.object))
		if err != nil || len(got) != 1 || got[0] != want {
			t.Fatalf("got %v, %v", got, err)
		}
	})
}

func FuzzParseScripts(f *testing.F) {
	f.Add("[console_scripts]\na = b.c:d [e]\n")
	f.Fuzz(func(t *testing.T, text string) {
		scripts, _ := parseScripts(text)
		for _, s := range scripts {
			if strings.Contains(s.name, "/") || s.name == ".." || strings.ContainsAny(s.module+s.object, " \n;(") {
				t.Fatalf("accepted %q", s)
			}
		}
	})
}
