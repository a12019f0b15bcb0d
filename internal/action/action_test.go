package action

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"belljar/internal/show"
	"belljar/report"
)

// TestMain fixes the seed of the property tests. The flag -rapid.seed overrides it.
func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	m.Run()
}

func resultOf(verdict report.Verdict, state string, examined report.Examined, findings ...report.Finding) Result {
	r := &report.Report{Verdict: verdict, Grade: "B", Score: 80, Examined: examined, Findings: findings, Sandbox: report.Sandbox{State: state}}
	return Result{Name: "npm:notes", Category: "npm/notes", View: &show.View{Report: r, Remaining: verdict}}
}

func TestTheGates(t *testing.T) {
	found := func(layer string, severity report.Severity) Result {
		return resultOf(report.Review, report.Completed, report.Full, report.Finding{Code: "some_rule", Layer: layer, Severity: severity})
	}
	accepted := found(report.BehaviourLayer, report.Critical)
	accepted.View.Accepted, accepted.View.Remaining = map[int]show.Acceptance{0: {Reason: "ours"}}, report.Pass
	gates := []Inputs{{}, {FailOn: report.Block}, {FailOn: report.Review}, {FailOnBehavioral: true}, {RequireRun: true}}
	for name, c := range map[string]struct {
		Result
		codes, behavioral string
		green             bool
	}{
		"clean":          {resultOf(report.Pass, report.Completed, report.Full), "00000", "clear", true},
		"high in a run":  {found(report.BehaviourLayer, report.High), "00110", "caught", false},
		"medium":         {found(report.BehaviourLayer, report.Medium), "00100", "clear", false},
		"high when read": {found("L2", report.High), "00100", "clear", false},
		"accepted":       {accepted, "00000", "clear", true},
		"blocked":        {resultOf(report.Block, report.Completed, report.Full), "01100", "clear", false},
		"partial":        {resultOf(report.Pass, report.Completed, report.Partial), "00001", "incomplete", false},
		"nothing to run": {resultOf(report.Pass, report.NotRun, report.Static), "00001", "not_run", false},
		"no sandbox":     {resultOf(report.Pass, report.Unavailable, report.Static), "00021", "not_run", false},
		"still queued":   {resultOf(report.Pass, "queued", report.Static), "00021", "not_run", false},
		"not vetted":     {Result{Failure: "gone"}, "22222", "not_run", false},
	} {
		codes := ""
		for _, in := range gates {
			code, _ := in.judge(c.Result)
			codes += fmt.Sprint(code)
		}
		green := strings.Contains(Inputs{}.heading([]Result{c.Result}), "✅")
		if codes != c.codes || c.behavioral != c.Result.behavioral() || green != c.green {
			t.Errorf("%s: got the codes %s, %s and green %v", name, codes, c.Result.behavioral(), green)
		}
	}
}

func TestManyLongResultsFitAComment(t *testing.T) {
	var findings []report.Finding
	for i := range 60 {
		long := strings.Repeat("𝒜` <b> word ", 100)
		findings = append(findings, report.Finding{Code: fmt.Sprint("rule_", i), Severity: report.High, Message: long, File: long, Evidence: []string{long, long}})
	}
	for _, n := range []int{1, 3, maxTargets, 400} {
		results := slices.Repeat([]Result{resultOf(report.Review, report.Completed, report.Full, findings...)}, n)
		page := Inputs{}.markdown(results, maxComment)
		lines, reports := strings.Count(page, "\nSandbox: "), strings.Count(page, "<summary>Report")
		if len(page) > maxComment || strings.Count(page, "<details>") != strings.Count(page, "</details>") {
			t.Errorf("%d results gave %d bytes, or a report that was cut", n, len(page))
		}
		if n <= maxTargets && (lines != n || reports == 0) || reports < n && !strings.Contains(page, "the job's log has") {
			t.Errorf("%d results gave %d lines and %d reports", n, lines, reports)
		}
	}
}

func TestSARIFKeepsToCodeScanningsRules(t *testing.T) {
	var log strings.Builder
	dir, outputs := t.TempDir(), map[string]string{}
	runner := Runner{Getenv: func(string) string { return dir }, Log: &log}
	results := slices.Repeat([]Result{resultOf(report.Pass, report.Completed, report.Full)}, maxTargets+1)
	if err := runner.writeFiles("", results, outputs); err != nil {
		t.Fatal(err)
	}
	var file struct {
		Runs []struct {
			AutomationDetails struct{ ID string }
			Results           []any
		}
	}
	data, _ := os.ReadFile(outputs["sarif"])
	if err := json.Unmarshal(data, &file); err != nil {
		t.Fatal(err)
	}
	categories := map[string]bool{}
	for _, run := range file.Runs {
		categories[run.AutomationDetails.ID] = true
		if run.Results == nil {
			t.Error("a run has no list of results, so its old alerts would stay")
		}
	}
	signed, _ := filepath.Glob(filepath.Join(outputs["reports"], "*.json"))
	if len(file.Runs) != maxTargets || len(categories) != maxTargets || len(signed) != len(results) || !strings.Contains(log.String(), "leaves out the last 1") {
		t.Errorf("got %d runs in %v, %d reports and the log %q", len(file.Runs), categories, len(signed), &log)
	}
}

// onlyOurCommands holds the log to the runner's two forms of command.
func onlyOurCommands(t interface{ Fatalf(string, ...any) }, hostile string) {
	var log strings.Builder
	runner := Runner{Log: &log}
	runner.Quote("Title", hostile)
	_, remark := runner.log(Inputs{}, Result{Name: hostile, Failure: hostile})
	runner.annotate("error", []string{remark})
	var commands []string
	for line := range strings.FieldsFuncSeq(log.String(), func(r rune) bool { return r == '\n' || r == '\r' }) {
		if rest, ok := strings.CutPrefix(strings.TrimSpace(line), "::"); ok {
			name, message, _ := strings.Cut(rest, "::")
			if commands = append(commands, name); strings.Count(message, "%") != strings.Count(message, "%25") {
				t.Fatalf("the runner would unescape %q", message)
			}
		}
	}
	if got := strings.TrimPrefix(strings.Join(commands, ","), "group,endgroup,"); got != "error title=Belljar" || strings.Contains(log.String(), "##[") {
		t.Fatalf("%q gave the log\n%s", hostile, &log)
	}
}

func TestNoTextCommandsTheRunner(t *testing.T) {
	piece := rapid.SampledFrom([]string{"::", "notice", "endgroup", "#", "##[", "]", "\n", "\r", "%0A", " ", "\u0085", "\u2028", "\xff"})
	rapid.Check(t, func(t *rapid.T) { onlyOurCommands(t, strings.Join(rapid.SliceOf(piece).Draw(t, "text"), "")) })
}

func FuzzLog(f *testing.F) {
	f.Add("a\n::notice::b ###[notice]c %0A")
	f.Fuzz(func(t *testing.T, hostile string) { onlyOurCommands(t, hostile) })
}

func TestAnnotationsFitGitHubsLimit(t *testing.T) {
	var results []Result
	for i := range 15 {
		results = append(results, resultOf(report.Review, report.Completed, report.Full), Result{Name: fmt.Sprint("npm:lost", i), Failure: "gone"})
	}
	var log strings.Builder
	env := map[string]string{"RUNNER_TEMP": t.TempDir(), "GITHUB_EVENT_PATH": filepath.Join(t.TempDir(), "none")}
	Runner{Getenv: func(name string) string { return env[name] }, Log: &log}.Publish(t.Context(), Inputs{Comment: true}, results)
	got := log.String()
	if strings.Count(got, "\n::error") > 10 || strings.Count(got, "\n::warning") > 10 || strings.Count(got, "::… and 9 more") != 2 ||
		!strings.Contains(got, "::The comment was not written") || !strings.Contains(got, "error: npm:lost14") {
		t.Error(got)
	}
}
