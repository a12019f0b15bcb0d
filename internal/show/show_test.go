package show

import (
	"crypto/ed25519"
	"encoding/json"
	"flag"
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"

	"belljar/report"
)

// TestMain fixes the seed of the property tests. The flag -rapid.seed overrides it.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

// fill puts words into every string below v, and two items into every list.
func fill(v reflect.Value, words string) {
	switch {
	case !v.CanSet():
	case v.Type() == reflect.TypeFor[json.RawMessage]():
		raw, _ := json.Marshal(map[string]string{"a": words})
		v.SetBytes(raw)
	case v.Kind() == reflect.String:
		v.SetString(words)
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 2, 2))
		fill(v.Index(0), words)
		fill(v.Index(1), words+"2")
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			fill(v.Field(i), words)
		}
	}
}

// hostile draws a report with the target's text in every field, of any shape that the screen knows.
func hostile(t *rapid.T) *report.Report {
	piece := rapid.SampledFrom([]string{"\x1b[2J", "\x1b[0m", "\x1b]8;;x\a", "\r", "\nPASS", "\x9b", "\u009b", "\u202e", "\x7f", "\U000e0041", "a word ", "日本"})
	words := strings.Join(rapid.SliceOfN(piece, 1, 60).Draw(t, "words"), "")
	r := new(report.Report)
	fill(reflect.ValueOf(r).Elem(), words)
	r.Sandbox.State = rapid.SampledFrom([]string{report.Completed, words}).Draw(t, "state")
	r.Sandbox.Plan = rapid.SampledFrom([]string{report.ServerPlan, words}).Draw(t, "plan")
	r.Sandbox.Reason = rapid.SampledFrom([]*string{nil, &words}).Draw(t, "reason")
	r.Sandbox.Calls[0].OK, r.Findings[1].Code = true, words
	return r
}

func onlyPrints(s string) bool {
	return utf8.ValidString(s) && !strings.ContainsFunc(s, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) })
}

func TestTerminalLetsNoControlCharacterThrough(t *testing.T) {
	ourColours := regexp.MustCompile("\x1b\\[(?:1|2|1;3[123])m([^\x1b\n]*)\x1b\\[0m")
	rapid.Check(t, func(t *rapid.T) {
		r, width := hostile(t), rapid.IntRange(0, 200).Draw(t, "width")
		plain := (View{Report: r}).Terminal(Screen{Width: width})
		if !onlyPrints(plain) || strings.Contains(plain, "\nPASS") {
			t.Fatalf("got %q", plain)
		}
		if coloured := (View{Report: r}).Terminal(Screen{Width: width, Colour: true}); ourColours.ReplaceAllString(coloured, "$1") != plain {
			t.Fatalf("colour changes more than colour: %q", coloured)
		}
	})
}

func TestJSONIsSafeAndStillVerifies(t *testing.T) {
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	jwks, _ := report.JWKS(key.Public().(ed25519.PublicKey))
	rapid.Check(t, func(t *rapid.T) {
		r := hostile(t)
		r.Version, r.RulesVersion, r.Findings[0].Severity, r.Findings[1].Severity = 1, 1, report.Low, report.High
		if err := report.Sign(r, key); err != nil {
			t.Fatal(err)
		}
		data, err := JSON(r)
		if err != nil || !onlyPrints(string(data)) {
			t.Fatalf("got %q, %v", data, err)
		}
		if _, err := report.Verify(data, jwks); err != nil {
			t.Fatal(err)
		}
	})
}

func TestJSONListsAreNeverNull(t *testing.T) {
	data, err := JSON(report.Report{Findings: make([]report.Finding, 1), Sandbox: report.Sandbox{Phases: make([]report.Phase, 1)}})
	if err != nil || !strings.Contains(string(data), `"reason": null`) {
		t.Errorf("got %s, %v", data, err)
	}
	for list := range strings.FieldsSeq("findings evidence not_examined tools prompts resources credentials dependencies command hosts phases calls writes network processes") {
		if !strings.Contains(string(data), `"`+list+`": [`) || strings.Contains(string(data), `"`+list+`": null`) {
			t.Errorf("%s is not a list", list)
		}
	}
}

func TestOnlyAFullRunLooksClean(t *testing.T) {
	for _, examined := range []report.Examined{report.Full, report.Partial, report.Static} {
		got := (View{Report: &report.Report{Verdict: report.Pass, Examined: examined}}).Terminal(Screen{Colour: true})
		full := examined == report.Full
		if strings.Contains(got, string(green)) != full || strings.Contains(got, "not a clean result") == full || !strings.Contains(got, "examined: "+string(examined)) {
			t.Errorf("%s: got\n%s", examined, got)
		}
	}
}

func TestALargeRunFitsOneScreen(t *testing.T) {
	r := &report.Report{Verdict: report.Review, Examined: report.Partial, Sandbox: report.Sandbox{State: report.Completed, Plan: report.ServerPlan}}
	for i := range 200 {
		tool, host, class := fmt.Sprint("tool", i), fmt.Sprintf("host%d.test", i), "vendor"
		if i >= 150 {
			class = "undeclared"
			r.Findings = append(r.Findings, report.Finding{Code: "undeclared_egress", Severity: report.High, Tool: tool, Host: host})
		}
		r.Tools = append(r.Tools, report.Tool{})
		r.NotExamined = append(r.NotExamined, tool+" did not answer.")
		r.Sandbox.Hosts = append(r.Sandbox.Hosts, report.Host{Name: host, Class: class})
		r.Sandbox.Calls = append(r.Sandbox.Calls, report.Call{Tool: tool, OK: i%2 == 0, Activity: report.Activity{
			Hosts: []string{host}, Writes: []report.Write{{Op: "created", Path: "/home/user/a"}}, Processes: []string{"/usr/bin/git status"},
		}})
	}
	got := (View{Report: r}).Terminal(Screen{Width: 80})
	for _, want := range []string{"REVIEW", "1 high", "200 of 200 tools", "100 failed", "host150.test (undeclared) ← tool150", "created ~/a", "tool0: git", "Not examined"} {
		if !strings.Contains(got, want) {
			t.Errorf("%q is missing from\n%s", want, got)
		}
	}
	for i, line := range strings.Split(got, "\n") {
		if i > 40 || utf8.RuneCountInString(line) > 80 {
			t.Fatalf("line %d is off the screen:\n%s", i, got)
		}
	}
}
