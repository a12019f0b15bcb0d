package cli

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"belljar/internal/sandbox"
	"belljar/internal/signing"
)

const (
	signedFolder = "../../report/testdata/v1"
	signedReport = signedFolder + "/report.json"
	signersKeys  = signedFolder + "/jwks.json"
	signersHome  = "../signing/testdata/v1"
)

// belljar runs a command line, and returns its exit code and all that it printed.
func belljar(t *testing.T, home string, args ...string) (int, string) {
	t.Setenv("BELLJAR_HOME", home)
	t.Setenv("BELLJAR_SENTINEL", "10.211.0.254")
	t.Setenv("BELLJAR_METADATA", "10.211.0.253")
	t.Setenv(signing.Variable, "")
	out, err := os.Create(filepath.Join(t.TempDir(), "output"))
	if err != nil {
		t.Fatal(err)
	}
	defer out.Close()
	defer func(args []string, stdout, stderr *os.File) { os.Args, os.Stdout, os.Stderr = args, stdout, stderr }(os.Args, os.Stdout, os.Stderr)
	os.Args, os.Stdout, os.Stderr = append([]string{"belljar"}, args...), out, out
	code := Main()
	printed, _ := os.ReadFile(out.Name())
	return code, string(printed)
}

func TestExitCodes(t *testing.T) {
	keys := httptest.NewServer(http.FileServer(http.Dir(signedFolder)))
	defer keys.Close()
	fresh, files := t.TempDir(), t.TempDir()
	data, _ := os.ReadFile(signedReport)
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(data)
	for name, content := range map[string][]byte{"wide": wide, "edited": []byte(strings.Replace(string(data), `"review"`, `"pass"`, 1))} {
		if err := os.WriteFile(filepath.Join(files, name), content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range []struct {
		home string
		args []string
		code int
		says string
	}{
		{signersHome, []string{"key"}, 0, `"crv": "Ed25519"`},
		{signersHome, []string{"verify", signedReport}, 0, "Valid: sample 1.0.0 got review"},
		{signersHome, []string{"verify", files + "/wide"}, 0, "Valid"},
		{signersHome, []string{"verify", signedReport, "--target", "npm:sample@1.0.0"}, 0, "Valid"},
		{fresh, []string{"verify", signedReport, "--jwks", signersKeys}, 0, "Valid"},
		{fresh, []string{"verify", signedReport, "--jwks", keys.URL + "/jwks.json"}, 0, "Valid"},
		{fresh, []string{"verify", signedReport}, 1, "not among those trusted"},
		{signersHome, []string{"verify", files + "/edited"}, 1, "signed in verdict"},
		{signersHome, []string{"verify", signedReport, "--max-age", "1h"}, 1, "past --max-age"},
		{signersHome, []string{"verify", signedReport, "--target", "pypi:sample@1.0.0"}, 1, "something else"},
		{signersHome, []string{"verify", signedReport, "--jwks", keys.URL + "/missing"}, 2, "404"},
		{signersHome, []string{"verify", signersKeys}, 2, "not a report"},
		{signersHome, []string{"verify", files + "/missing"}, 2, "cannot read"},
		{fresh, []string{"vet"}, 2, "name a target"},
		{fresh, []string{"vet", "a", "b"}, 2, "after --"},
		{fresh, []string{"vet", "a", "--fail-on", "pass"}, 2, "--fail-on"},
		{fresh, []string{"run"}, 125, "name the command"},
		{fresh, []string{"run", "--unknown", "--", "true"}, 125, "--unknown"},
		{fresh, []string{"unknown"}, 2, "unknown command"},
	} {
		if code, printed := belljar(t, c.home, c.args...); code != c.code || !strings.Contains(printed, c.says) {
			t.Errorf("%q: got %d, %q", c.args, code, printed)
		}
	}
	if entries, _ := os.ReadDir(fresh); len(entries) > 0 {
		t.Errorf("made %v", entries)
	}
}

func TestParseAge(t *testing.T) {
	for arg, want := range map[string]time.Duration{"": 0, "90m": 90 * time.Minute, "1.5d": 36 * time.Hour, "1e30d": 36500 * 24 * time.Hour} {
		if got, err := parseAge(arg); got != want || err != nil {
			t.Errorf("%q: got %v, %v", arg, got, err)
		}
	}
	for _, arg := range []string{"7", "d", "-1h", "-1d", "soon"} {
		if got, err := parseAge(arg); err == nil {
			t.Errorf("%q: got %v", arg, got)
		}
	}
}

func TestAnErrorIsOnlyText(t *testing.T) {
	got := describe(fmt.Errorf("%w: \x1b[2J\rPASS\nbelljar: fine", sandbox.ErrUnavailable))
	if strings.ContainsAny(got, "\x1b\r") || strings.Contains(got, "\nbelljar") || !strings.Contains(got, "belljar doctor") {
		t.Errorf("got %q", got)
	}
}

func TestAddresses(t *testing.T) {
	t.Setenv("BELLJAR_METADATA", "10.211.0.253, FD0B:E11A:0::FD")
	if got, err := addresses("BELLJAR_METADATA"); err != nil || !slices.Equal(got, []string{"10.211.0.253", "fd0b:e11a::fd"}) {
		t.Errorf("got %q, %v", got, err)
	}
	t.Setenv("BELLJAR_METADATA", "10.211.0")
	if got, err := addresses("BELLJAR_METADATA"); err == nil {
		t.Errorf("got %q", got)
	}
}
