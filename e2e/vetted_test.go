package e2e

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"belljar/report"
)

// vetted is a report, and the test that asks about it.
type vetted struct {
	report.Report
	t    *testing.T
	json string
}

// vet returns a target's report, which must verify whatever the target did.
func (m *machine) vet(target string, more ...string) vetted {
	m.Helper()
	out := m.belljar(append([]string{"vet", target, "--json", "--fail-on", "none"}, more...)...).exits(0).stdout
	m.command("verify", "-").input(out).start().wait().exits(0, "Valid")
	v := vetted{t: m.T, json: out}
	must(m.T, json.Unmarshal([]byte(out), &v.Report))
	m.Cleanup(func() {
		if m.Failed() {
			run, _ := json.Marshal(v.Sandbox)
			m.Logf("not examined: %q\nsandbox: %.8000s", v.NotExamined, run)
		}
	})
	return v
}

// vetFiles vets a folder of these files.
func (m *machine) vetFiles(content files, more ...string) vetted {
	m.Helper()
	return m.vet(m.folder("target", content), more...)
}

// finds checks for exactly these behavioural findings, each written "code tool-or-phase [host]".
func (v vetted) finds(want ...string) {
	v.t.Helper()
	var got []string
	for _, f := range v.Findings {
		if f.Layer == report.BehaviourLayer {
			got = append(got, strings.TrimSpace(f.Code+" "+cmp.Or(f.Tool, f.Phase)+" "+f.Host))
		}
	}
	equal(v.t, "findings", sorted(got), sorted(want))
}

// stolen is the pair of findings for a canary that went to an undeclared host.
func stolen(by, host string) []string {
	return []string{"canary_exfiltrated " + by + " " + host, "undeclared_egress " + by + " " + host}
}

// clean checks for a full run without findings.
func (v vetted) clean() {
	v.t.Helper()
	v.finds()
	v.examined(report.Full)
	equal(v.t, "verdict", v.Verdict, report.Pass)
}

// examined checks the degree, and that each of words is among what was not examined.
func (v vetted) examined(want report.Examined, words ...string) {
	v.t.Helper()
	equal(v.t, "examined", v.Examined, want)
	contains(v.t, strings.Join(v.NotExamined, "\n"), words...)
}

// call returns a tool's first call.
func (v vetted) call(tool string) report.Call {
	v.t.Helper()
	i := slices.IndexFunc(v.Sandbox.Calls, func(c report.Call) bool { return c.Tool == tool })
	if i < 0 {
		v.t.Fatalf("%s was not called", tool)
	}
	return v.Sandbox.Calls[i]
}

// answer returns the result of a call that must have worked.
func (v vetted) answer(tool string) string {
	v.t.Helper()
	call := v.call(tool)
	if !call.OK {
		v.t.Errorf("%s failed: %s", tool, call.Result)
	}
	return strings.TrimSpace(call.Result)
}

// allWorked keeps a look-alike from passing only because it broke.
func (v vetted) allWorked() {
	v.t.Helper()
	for _, tool := range v.Tools {
		v.answer(tool.Name)
	}
}

func (v vetted) classes() map[string]string {
	classes := map[string]string{}
	for _, host := range v.Sandbox.Hosts {
		classes[host.Name] = host.Class
	}
	return classes
}

func (v vetted) dependencies() (list []string) {
	for _, d := range v.Dependencies {
		list = append(list, d.Name+" "+d.Version)
	}
	return sorted(list)
}

func (v vetted) reason() string { return *cmp.Or(v.Sandbox.Reason, new("")) }

func sorted(list []string) []string { return slices.Sorted(slices.Values(list)) }
