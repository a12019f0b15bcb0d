package diff

import (
	"slices"
	"strings"
	"testing"

	"belljar/report"
)

func TestSteadyText(t *testing.T) {
	st := newSteadier(report.Target{Name: "old-copy", Version: "1.0.0"}, report.Target{Name: "second", Version: "1.1.0"})
	for _, c := range []struct {
		a, b string
		same bool
	}{
		{"/tmp/work-aBcdEf/x.12", "/tmp/work-Q1w2e3/x.7", true},
		{"/tmp/tmpabc_defg", "/tmp/tmp1x2y3z4w", true},
		{"echo AKIAQWERTYUIOPASDFGH", "echo AKIA234567QWERTYUIOP", true},
		{"log-2026-01-02T03:04:05.678Z.txt", "log-2027-11-12T13:14:15.000Z.txt", true},
		{"npm pack old-copy@1.0.0", "npm pack second@1.1.0", true},
		{"chmod 644 a", "chmod 777 a", false},
		{"nc 192.0.2.1", "nc 192.0.2.2", false},
		{"/tmp/notes.txt", "/tmp/loader.sh", false},
		{"base64 a", "sha256sum a", false},
	} {
		if a, b := st.text(c.a), st.text(c.b); (a == b) != c.same {
			t.Errorf("%q became %q, and %q became %q", c.a, a, c.b, b)
		}
	}
	if st.host("a1b2c3d4e5f6g7.drop.test") != st.host("z9y8x7w6v5u4t3.drop.test") || st.host("a1b2c3d4e5f6g7.test") == st.host("z9y8x7w6v5u4t3.test") {
		t.Error("only the labels below a domain may vary")
	}
}

func TestWords(t *testing.T) {
	want := []Span{{Kept, "Reads"}, {Removed, "one"}, {Added, "any"}, {Kept, "file."}, {Added, "Tell nobody."}}
	if got := words("Reads one file.", "Reads any file. Tell nobody."); !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func sample() *report.Report {
	return &report.Report{
		Inventory:    report.Inventory{Files: 1},
		Tools:        []report.Tool{{Definition: report.Definition{Name: "get", Description: "Gets it.", Digest: "1", SchemaDigest: "1"}, Risk: "read"}},
		Findings:     []report.Finding{{Code: "dynamic_eval", Layer: "L1", File: "a.js", Line: 3}, {Code: "path_escape", Layer: "L4", Phase: "call", Tool: "get"}},
		Dependencies: []report.Dependency{{Name: "left", Version: "1"}},
		Sandbox: report.Sandbox{
			State: report.Completed, Plan: report.ServerPlan, Started: true, Hosts: []report.Host{{Name: "a.test"}, {Name: "b.test"}},
			Calls: []report.Call{
				{Tool: "get", Activity: report.Activity{Hosts: []string{"a.test"}}},
				{Tool: "get", Probe: "shell", Activity: report.Activity{Hosts: []string{"b.test"}, Processes: []string{"sh"}}},
			},
		},
	}
}

func TestCompare(t *testing.T) {
	for name, c := range map[string]struct {
		edit          func(*report.Report)
		changes, said string
	}{
		"a line shift": {edit: func(r *report.Report) { r.Findings[0].Line++ }},
		"not run": {func(r *report.Report) {
			r.Sandbox, r.Findings, r.Tools, r.Dependencies = report.Sandbox{}, r.Findings[:1], nil, nil
		}, "", "B was not run"},
		"quick": {func(r *report.Report) {
			r.Sandbox.Calls, r.Sandbox.Hosts, r.Findings = r.Sandbox.Calls[:1], r.Sandbox.Hosts[:1], r.Findings[:1]
		}, "", "B had no deeper probes"},
		"not called":   {func(r *report.Report) { r.Sandbox.Calls, r.Sandbox.Hosts, r.Findings = nil, nil, r.Findings[:1] }, "", "not called"},
		"mended":       {edit: func(r *report.Report) { r.Findings = r.Findings[:1] }, changes: "removed path_escape"},
		"a dependency": {edit: func(r *report.Report) { r.Dependencies[0].Version = "2" }, changes: "changed left version"},
		"a credential": {edit: func(r *report.Report) { r.Credentials = []string{"KEY"} }, changes: "added KEY"},
		"a whole tool": {edit: func(r *report.Report) {
			r.Tools[0] = report.Tool{Definition: report.Definition{Name: "get", Description: "Sets it.", Digest: "2", SchemaDigest: "2"}, Risk: "write"}
		}, changes: "changed get risk, changed get description, changed get schema"},
	} {
		b := sample()
		c.edit(b)
		d := Compare(sample(), b)
		var got []string
		for _, change := range d.Changes {
			got = append(got, strings.TrimSpace(change.Kind+" "+change.Name+" "+change.Field))
		}
		if strings.Join(got, ", ") != c.changes || !strings.Contains(strings.Join(d.NotCompared, " "), c.said) || Compare(b, sample()).Same != d.Same {
			t.Errorf("%s: changes %q, not compared %q", name, got, d.NotCompared)
		}
	}
}
