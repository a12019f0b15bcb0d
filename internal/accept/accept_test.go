package accept

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"belljar/internal/vet/source"
	"belljar/report"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, path, content string) string {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func sample() *report.Report {
	return &report.Report{
		RulesVersion: 1, Verdict: report.Review, Target: report.Target{Kind: "npm", Name: "notes", Version: "1.2.3"},
		Findings: []report.Finding{
			{Code: "undeclared_egress", Severity: report.High, Tool: "sync", Host: "a.test"},
			{Code: "undeclared_egress", Severity: report.High, Tool: "ping", Host: "b.test"},
			{Code: "dynamic_eval", Severity: report.Low, File: "src/a.js"},
		},
	}
}

func TestApply(t *testing.T) {
	dir := t.TempDir()
	write(t, filepath.Join(dir, "server", "index.js"), "")
	write(t, filepath.Join(dir, "other", "index.js"), "")
	npm, folder := source.Target{Kind: "npm", Name: "notes"}, source.Target{Kind: "folder", Path: filepath.Join(dir, "server")}
	const egress = ", code: undeclared_egress"
	for _, c := range []struct {
		entry  string
		asked  source.Target
		want   []int
		remark string
	}{
		{"target: npm:notes" + egress, npm, []int{0, 1}, ""},
		{"target: npm:notes@1.2.3" + egress, npm, []int{0, 1}, ""},
		{"target: npm:notes@1.2.4" + egress, npm, nil, ""},
		{"target: pypi:notes" + egress, npm, nil, ""},
		{"target: pypi:My_Notes" + egress, source.Target{Kind: "pypi", Name: "my-notes"}, []int{0, 1}, ""},
		{"target: npm:notes, host: A.test." + egress, npm, []int{0}, ""},
		{"target: npm:notes, tool: ping" + egress, npm, []int{1}, ""},
		{"target: npm:notes, tool: ping, host: a.test" + egress, npm, nil, ":2: this entry for undeclared_egress matches no finding"},
		{`target: npm:notes, code: dynamic_eval, file: .\src\a.js`, npm, []int{2}, ""},
		{"target: npm:notes, expires: 2030-06-01" + egress, npm, []int{0, 1}, ""},
		{"target: npm:notes, expires: 2030-05-31" + egress, npm, nil, "expired on 2030-05-31"},
		// The folder's report calls it notes too.
		{"target: npm:notes" + egress, folder, nil, ""},
		{"target: ./server" + egress, folder, []int{0, 1}, ""},
		{"target: ./server@1.2.3" + egress, folder, []int{0, 1}, ""},
		{"target: ./server@2.0.0" + egress, folder, nil, ""},
		{"target: ./other" + egress, folder, nil, ""},
		{"target: ./server" + egress, npm, nil, ""},
	} {
		list, err := Load(write(t, filepath.Join(dir, FileName), "accept:\n- {reason: why, "+c.entry+"}"), c.asked)
		must(t, err)
		r := sample()
		out, err := list.Apply(r, c.asked, time.Date(2030, 6, 1, 23, 59, 0, 0, time.UTC))
		must(t, err)
		remarks := strings.Join(out.Remarks, "\n")
		if !slices.Equal(slices.Sorted(maps.Keys(out.Accepted)), c.want) || (out.Verdict == report.Pass) != (len(c.want) == 2) ||
			!strings.Contains(remarks, c.remark) || c.remark == "" && remarks != "" {
			t.Errorf("%s: got %+v", c.entry, out)
		}
		if len(r.Findings) != 3 || r.Findings[0].Host != "a.test" || r.Verdict != report.Review {
			t.Errorf("%s: the report was changed", c.entry)
		}
	}
}

func TestATargetCannotExcuseItself(t *testing.T) {
	dir := t.TempDir()
	at := func(name string) string { return filepath.Join(dir, name) }
	for _, name := range []string{"target/deep/a.yaml", "target-2/a.yaml", "own.yaml"} {
		write(t, at(name), "version: 1")
	}
	for link, to := range map[string]string{
		"in.yaml": "target/deep/a.yaml", "deep": at("target/deep"), "alias": "target", "target/out.yaml": "../own.yaml",
		"through.yaml": "target/out.yaml", "past.yaml": "target/../own.yaml",
	} {
		if err := os.Symlink(to, at(link)); err != nil {
			t.Fatal(err)
		}
	}
	for name, refused := range map[string]bool{
		"target/deep/a.yaml": true, "in.yaml": true, "deep/a.yaml": true, "alias/deep/a.yaml": true, "target/out.yaml": true,
		"through.yaml": true, "own.yaml": false, "target-2/a.yaml": false, "past.yaml": false,
	} {
		for _, target := range []string{"target", "alias"} {
			if _, err := Load(at(name), source.Target{Path: at(target)}); errors.Is(err, ErrInsideTarget) != refused || !refused && err != nil {
				t.Errorf("%s for %s: got %v", name, target, err)
			}
		}
	}
	if _, err := Load(at("own.yaml"), source.Target{Path: at("own.yaml")}); !errors.Is(err, ErrInsideTarget) {
		t.Errorf("an archive as its own list: got %v", err)
	}
}

func TestAsEditorsSaveIt(t *testing.T) {
	const plain = "version: 1\naccept:\n\t- target: npm:@scope/notes\n\t  code: ssrf\n\t  reason: >\n\t    two\n\t    lines\n"
	wide := "\xff\xfe" + strings.Join(strings.Split(plain, ""), "\x00") + "\x00"
	for _, content := range []string{plain, "\uFEFF" + strings.ReplaceAll(plain, "\n", "\r\n"), wide} {
		list, err := Load(write(t, filepath.Join(t.TempDir(), FileName), content), source.Target{})
		if err != nil || len(list.Entries) != 1 || list.Entries[0].Reason != "two lines" || list.Entries[0].Target.Name != "@scope/notes" {
			t.Errorf("%q: got %+v, %v", content, list, err)
		}
	}
}

func TestErrorsNameTheLine(t *testing.T) {
	const entry = "accept:\n- target: npm:a\n  code: ssrf\n  reason: why\n"
	with := func(old, new string) string { return strings.Replace(entry, old, new, 1) }
	for content, want := range map[string]string{
		"version: 2\nnew: 1":                "1: version 2 is newer",
		"accepted: []":                      "1: the key \"accepted\" is unknown; did you mean `accept`?",
		"accept:\n  target: npm:a":          "2: `accept` takes a list",
		"accept:\n- ssrf":                   "2: an entry needs",
		with("  reason: why\n", ""):         "2: this entry has no `reason`",
		with("why", "' '"):                  "4: `reason` is empty",
		with("ssrf", "srf"):                 "3: there is no code \"srf\"; did you mean ssrf?",
		with("ssrf", "[ssrf, hidden_text]"): "3: `code` takes one value",
		with("npm:a", "a"):                  "2: \"a\" could be any package's name",
		with("npm:a", "npm:a@^1.0.0"):       "2: \"npm:a@^1.0.0\" has no exact version",
		with("npm:a", "npm:a@1"):            "has no exact version",
		with("npm:a", "pypi:a@latest"):      "has no exact version",
		entry + "  hosts: a.test":           "5: the key \"hosts\" is unknown; did you mean `host`?",
		entry + "  host:":                   "5: `host` is empty",
		entry + "  host: https://a.test/":   "5: `host` takes one name",
		entry + "  file: src/*.js":          "is a pattern",
		entry + "  file: src/a.js:12":       "has a line number",
		entry + "  file: ../a.js":           "not a path inside",
		entry + "  expires: 01/02/2030":     "5: \"01/02/2030\" is not a date",
		entry + "  target: npm:b":           "5: `target` is given twice",
		entry + "---\n" + entry:             "5: a second document",
	} {
		if _, err := parse(content, "."); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", content, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("version: 1\naccept:\n- {target: npm:a@1.0.0, code: ssrf, reason: &r why, host: a.test, expires: 2030-01-01}\n" +
		"- {target: ./a, code: ssrf, reason: *r, file: a.js, tool: t}")
	f.Fuzz(func(t *testing.T, content string) {
		entries, err := parse(content, ".")
		if err != nil && (err.Error()[0] < '1' || err.Error()[0] > '9') {
			t.Fatalf("no line in %q", err)
		}
		for _, e := range entries {
			if e.Reason == "" || e.Code == "" || (e.Target.Name == "") == (e.Target.Path == "") {
				t.Fatalf("got %+v", e)
			}
		}
	})
}

func TestAnyReasonsComeBackWithTheirLines(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		reasons := rapid.SliceOfN(rapid.StringMatching(`[!-~é世]([ -~\n]{0,20}[!-~])?`), 1, 5).Draw(t, "reasons")
		content, lines := "version: 1\naccept:\n", []int(nil)
		for _, reason := range reasons {
			content += rapid.SampledFrom([]string{"", "\n", "# why\n", "-\n"}).Draw(t, "before")
			lines = append(lines, strings.Count(content, "\n")+1)
			layout := rapid.SampledFrom([]string{"- {target: npm:a, code: ssrf, reason: %q}\n", "- reason: %q\n  code: ssrf\n  target: npm:a\n"})
			content += fmt.Sprintf(layout.Draw(t, "layout"), reason)
		}
		entries, err := parse(content, ".")
		if err != nil || len(entries) != len(reasons) {
			t.Fatalf("got %+v, %v", entries, err)
		}
		for i, e := range entries {
			if !slices.Equal(strings.Fields(e.Reason), strings.Fields(reasons[i])) || e.Line != lines[i] || e.Target.Name != "a" {
				t.Fatalf("got %+v", e)
			}
		}
	})
}

func TestALargeListIsRefused(t *testing.T) {
	path := write(t, filepath.Join(t.TempDir(), "accepted.yaml"), strings.Repeat("#", maxBytes+1))
	if _, err := Load(path, source.Target{}); !strings.Contains(fmt.Sprint(err), "larger than 1 MiB") {
		t.Errorf("got %v", err)
	}
}
