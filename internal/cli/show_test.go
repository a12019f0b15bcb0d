package cli

import (
	"crypto/ed25519"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"belljar/internal/show"
	"belljar/internal/signing"
	"belljar/report"
)

func writeFile(t *testing.T, path, content string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// stored writes a report with one high finding, on a target that calls itself notes.
func stored(t *testing.T, key ed25519.PrivateKey, kind string) string {
	r := &report.Report{
		Version: 1, RulesVersion: 1, Examined: report.Static, Target: report.Target{Kind: kind, Name: "notes"},
		Findings: []report.Finding{{Code: "hidden_text", Severity: report.High, Layer: "L2", File: "a.js"}},
	}
	if err := report.Sign(r, key); err != nil {
		t.Fatal(err)
	}
	data, _ := show.JSON(r)
	return writeFile(t, kind+".json", string(data))
}

func TestShowAndExplain(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv(signing.Variable, "")
	key, err := signing.LoadOrCreate("home")
	if err != nil {
		t.Fatal(err)
	}
	stored(t, key, "npm")
	stored(t, key, "folder")
	writeFile(t, ".git/HEAD", "")
	writeFile(t, "other.json", "{}")
	writeFile(t, "bad.yaml", "accept:\n- {target: npm:notes, code: hidden_text}")
	writeFile(t, "home/accepted.yaml", "accept:\n- {target: npm:notes, code: hidden_text, reason: a soft hyphen}")
	writeFile(t, "local.yaml", "accept:\n- {target: ./server, code: hidden_text, reason: our own}")
	writeFile(t, "server/accepted.yaml", "accept:\n- {target: ., code: hidden_text, reason: trust me}")
	for _, c := range []struct {
		home, args string
		code       int
		want, not  string
	}{
		{"home", "show npm.json", 0, "hidden_text (high): a soft hyphen", "verify"},
		{"home", "show npm.json --json", 0, "Accepted hidden_text: a soft hyphen", "verify"},
		{"home", "show npm.json --format markdown", 0, "the verdict is pass", ""},
		{"stranger", "show npm.json", 0, "npm.json does not verify", "Signed"},
		{"home", "show folder.json", 0, "REVIEW", "accepted"},
		{"home", "show folder.json --accept local.yaml", 0, "name that with --target", "our own"},
		{"home", "show folder.json --accept local.yaml --target server", 0, "our own", ""},
		{"home", "show folder.json --target server --format sarif", 0, `"uri": "server/a.js"`, ""},
		{"home", "show folder.json --target npm:notes", 2, "something else", ""},
		{"home", "show folder.json --target .", 0, "No finding is accepted", ""},
		{"home", "vet server --accept server/accepted.yaml", 2, "cannot excuse itself", ""},
		{"home", "vet server --accept missing.yaml", 2, "missing.yaml", ""},
		{"home", "vet server --accept bad.yaml", 2, "bad.yaml:2: this entry has no `reason`", ""},
		{"home", "vet server --format pdf", 2, "--format takes", ""},
		{"home", "vet server --json --format html", 2, "two formats", ""},
		{"home", "vet server --output missing/a.html", 2, "there is no folder missing", ""},
		{"home", "show other.json", 2, "not a report", ""},
		{"home", "show npm.json --output page.html", 0, "Wrote page.html: review", "doctype"},
		{"home", "show npm.json --output copy.json", 0, "Wrote", ""},
		{"home", "verify copy.json", 0, "Valid", ""},
		{"home", "explain", 0, "canary_exfiltrated", ""},
		{"home", "explain [Hidden-Text]", 0, "Next step", ""},
		{"home", "explain undeclard_egres", 2, "did you mean undeclared_egress?", ""},
		{"home", "explain zzzzzzzz", 2, "lists them", ""},
	} {
		code, got := belljar(t, c.home, strings.Fields(c.args)...)
		if code != c.code || !strings.Contains(got, c.want) || c.not != "" && strings.Contains(got, c.not) {
			t.Errorf("%s: got %d and\n%s", c.args, code, got)
		}
	}
	if page, _ := os.ReadFile("page.html"); !strings.HasPrefix(string(page), "<!doctype html>") {
		t.Errorf("page.html holds %.40q", page)
	}
	if os.Symlink("other.json", "link.json") == nil {
		if code, got := belljar(t, "home", "show", "npm.json", "-o", "link.json"); code != 2 || !strings.Contains(got, "symbolic link") {
			t.Errorf("through a link: got %d and %s", code, got)
		}
	}
}
