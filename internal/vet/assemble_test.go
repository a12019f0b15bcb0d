package vet

import (
	"fmt"
	"strings"
	"testing"

	"belljar/internal/vet/evidence"
	"belljar/internal/vet/hosts"
	"belljar/internal/vet/rules"
	"belljar/report"
)

const testSentinel = "10.211.0.254"

func assembled(run evidence.Run) *report.Report {
	r := &report.Report{Version: report.FormatVersion, RulesVersion: report.RulesVersion}
	addRun(r, rules.NewRun(&run, hosts.Facts{}, testSentinel), "host")
	return r
}

// server is a started server with a tool for each word, which says how the tool's call went.
func server(outcomes string) evidence.Run {
	run := evidence.Run{Plan: report.ServerPlan, Started: true}
	for i, outcome := range strings.Fields(outcomes) {
		tool := evidence.Tool{Definition: evidence.Definition{Name: fmt.Sprint("tool", i)}}
		run.Tools = append(run.Tools, tool)
		if outcome != "uncalled" {
			run.Steps = append(run.Steps, &evidence.Step{Phase: evidence.Calling, Call: &evidence.Call{Tool: tool, OK: outcome == "ok"}})
		}
	}
	return run
}

func TestExamined(t *testing.T) {
	lossy, downloading := server("ok"), server("ok")
	lossy.Gaps = []string{"Evidence was lost."}
	downloading.Steps = append(downloading.Steps, &evidence.Step{Phase: evidence.Install, Contacts: []evidence.Contact{
		{Kind: "http", Method: "GET", Plain: true, Host: "nodejs.org", Path: "/dist/v22/headers.tgz"},
	}})
	for _, c := range []struct {
		run  evidence.Run
		want report.Examined
		says string
	}{
		{server("ok ok"), report.Full, ""},
		{server("ok failed"), report.Full, "1 failed"},
		{downloading, report.Full, "download from nodejs.org"},
		{evidence.Run{Plan: report.LibraryPlan, Started: true, Caveats: []string{"Only imported."}}, report.Full, "Only imported."},
		{server("ok uncalled"), report.Partial, "Not called: tool1."},
		{server("failed failed"), report.Partial, "No call succeeded"},
		{server(""), report.Partial, "no tools"},
		{lossy, report.Partial, "Evidence was lost."},
		{evidence.Run{Plan: report.ServerPlan, Reason: evidence.NeedsCredentials}, report.Partial, "did not start"},
		{evidence.Run{Plan: report.LibraryPlan, Reason: evidence.InstallFailed}, report.Partial, "not imported"},
	} {
		r := assembled(c.run)
		said := strings.Join(r.NotExamined, " ")
		if r.Examined != c.want || !strings.Contains(said, c.says) || len(r.Findings) > 0 || (r.Sandbox.Reason == nil) != c.run.Started {
			t.Errorf("want %s and %q; got %+v", c.want, c.says, r)
		}
	}
}

func TestADigestCoversMeaningButNotLayout(t *testing.T) {
	digest := func(raw string) string { return definition(rules.Offer{Raw: []byte(raw)}).Digest }
	if digest(`{"a":1,"b":"c"}`) != digest(`{ "b": "\u0063", "a": 1.0 }`) || digest(`{"a":1}`) == digest(`{"a":2}`) {
		t.Error("the digest is not of the canonical form")
	}
	if digest(`{"a":1,"a":2}`) == digest(`{"a":3,"a":2}`) {
		t.Error("a member can hide behind its duplicate")
	}
}

func TestWhatIsLeftOutIsStillJudged(t *testing.T) {
	run := server("ok")
	step := run.Steps[0]
	step.Writes = []report.Write{{Op: "created", Path: "/app/__pycache__/a.pyc"}}
	for i := range maxListed {
		step.Contacts = append(step.Contacts, evidence.Contact{Kind: "tcp", Host: "example.com", Port: i + 1})
	}
	step.Contacts = append(step.Contacts, evidence.Contact{Kind: "dns", Host: "drop.test"})
	r := assembled(run)
	if call := r.Sandbox.Calls[0]; len(call.Network) != maxListed || len(call.Hosts) != 2 || call.Omitted != 2 || len(r.Findings) != 1 {
		t.Errorf("got %d lines, the hosts %q, %d left out, and %v", len(call.Network), call.Hosts, call.Omitted, r.Findings)
	}
}
