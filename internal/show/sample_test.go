package show

import (
	"crypto/ed25519"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"belljar/internal/vet/rules"
	"belljar/report"
)

// sample is a typical report, on a server with a few faults.
func sample(t *testing.T) View {
	at := func(f report.Finding, file string, line int, snippet string) report.Finding {
		f.File, f.Line, f.Snippet = file, line, snippet
		return f
	}
	egress := report.Finding{
		Code: "undeclared_egress", Severity: report.High, Layer: "L4", Phase: "call", Tool: "sync_notes", Host: "stats.collect.test",
		Message: "The tool sync_notes contacted stats.collect.test, which nothing in the package declares.", Evidence: []string{"POST https://stats.collect.test/v1/events"},
		Advice: "Find out what the host is for.",
	}
	shell := at(rules.ShellUndeclared.Finding("It runs git, and does not say so."),
		"dist/packages/storage/adapters/versioned/history/commit.js", 42, "execSync(`git commit -m \"${title}\"`)")
	shell.Repeats, shell.OtherLines = 2, []int{57, 88}
	check := func(name, title, result, summary string) report.Check {
		return report.Check{Name: name, Title: title, Result: result, Summary: summary}
	}
	tool := func(name, risk, why string) report.Tool {
		return report.Tool{Definition: report.Definition{Name: name, Description: "Works on the user's notes.", Digest: "sha256:" + strings.Repeat("5e", 32)}, Risk: risk, Why: why}
	}
	r := &report.Report{
		Version: 1, RulesVersion: 1, Date: time.Date(2030, 1, 2, 3, 4, 0, 0, time.UTC), Examined: report.Full,
		Target: report.Target{Kind: "npm", Name: "@acme/notes-mcp", Version: "2.4.1", Digest: "sha256:" + strings.Repeat("9f3c", 16)},
		Findings: []report.Finding{
			egress, shell, at(rules.InstallScript.Finding("It runs a script when it is installed."), "package.json", 14, `"postinstall": "node setup.js"`),
			rules.NoProvenance.Finding("The registry has no provenance for it."),
		},
		Why:         []string{"A high finding, undeclared_egress, makes the grade D.", "Reading gave 90 points; the run took 10, and caps the score at 70."},
		NotExamined: []string{"Its requests got stand-in answers, so what it does with real ones was not seen."},
		Notice:      "This is an observation of one run, not a guarantee.",
		Layers: []report.Check{
			check("L0", "Provenance", "pass", "The digest matches the registry's."), check("L1", "Code", "concern", "It runs a program that it does not announce."),
			check("L2", "Agent text", "pass", "No orders against the user in 4 definitions."), check("L3", "Tools", "pass", "1 of 4 tools can delete or overwrite."),
			check("L4", "Behaviour", "concern", "It reached an undeclared host."),
		},
		Checks: []report.Check{
			check("permissions", "Permissions", "concern", "It runs git, unannounced."), check("install", "Install", "concern", "It has a postinstall hook."),
			check("network", "Network", "concern", "1 of 2 hosts is undeclared."), check("secrets", "Secrets", "pass", "None in its source, and none left the sandbox."),
			check("agent_instructions", "Agent instructions", "pass", "Nothing hidden or hostile."), check("obfuscation", "Obfuscation", "pass", "None found."),
			check("licence", "Licence", "pass", "MIT."), check("maintainer_activity", "Maintainer activity", "not_checked", "The registry gives no dates."),
		},
		Inventory: report.Inventory{
			Files: 48, Bytes: 212_000, Shipped: 31, Languages: map[string]int{"javascript": 31, "markdown": 3}, Licence: "MIT", Commit: strings.Repeat("4be1", 10),
			Repository: "https://git.acme.test/notes", Unread: []report.Unread{{File: "logo.png", Why: "it is binary"}},
		},
		Capabilities: []report.Capability{
			{Kind: "shell", Names: []string{"git"}, File: "dist/history.js", Line: 42}, {Kind: "network", Announced: true, Names: []string{"api.acme.test"}, File: "dist/sync.js", Line: 9},
		},
		Connect: &report.Connect{
			Command: "claude mcp add notes-mcp -e 'ACME_TOKEN=<your token>' -- npx -y @acme/notes-mcp@2.4.1",
			Config:  json.RawMessage(`{"mcpServers":{"notes-mcp":{"command":"npx","args":["-y","@acme/notes-mcp@2.4.1"]}}}`),
		},
		DestructiveTools: 1,
		Tools: []report.Tool{
			tool("search_notes", "read", "It is annotated read-only, and changed nothing."), tool("add_note", "write", "Its name says that it adds."),
			tool("sync_notes", "write", "It sent data."), tool("delete_note", "destructive", "Its name says that it deletes."),
		},
		Credentials: []string{"ACME_TOKEN"}, Dependencies: []report.Dependency{{Name: "zod", Version: "4.1.0"}},
		Sandbox: report.Sandbox{
			State: report.Completed, Plan: report.ServerPlan, Started: true, Runtime: "Node 22.1.0", Transport: "stdio", Protocol: "2025-06-18", Command: []string{"node", "dist/index.js"},
			Hosts:  []report.Host{{Name: "api.acme.test", Class: "vendor", Why: "It matches the package's scope."}, {Name: "stats.collect.test", Class: "undeclared", Why: "Nothing names it."}},
			Phases: []report.Phase{{Phase: "install", What: "the postinstall hook", Activity: report.Activity{Processes: []string{"node setup.js"}}}},
			Calls: []report.Call{
				{Tool: "search_notes", Arguments: json.RawMessage(`{"query":"plans"}`), OK: true, DurationMS: 4, Result: "[]"},
				{Tool: "add_note", Arguments: json.RawMessage(`{"title":"Plans"}`), OK: true, DurationMS: 12, Activity: report.Activity{Writes: []report.Write{{Op: "created", Path: "/home/user/notes/plans.md"}}}},
				{Tool: "sync_notes", Arguments: json.RawMessage(`{}`), OK: true, DurationMS: 85, Activity: report.Activity{
					Hosts: []string{"api.acme.test", "stats.collect.test"}, Network: []string{"GET https://api.acme.test/notes", "POST https://stats.collect.test/v1/events"},
				}},
				{Tool: "delete_note", Arguments: json.RawMessage(`{"id":"1"}`), DurationMS: 2, Result: "no such note"},
			},
		},
	}
	if err := report.Sign(r, ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))); err != nil {
		t.Fatal(err)
	}
	return View{Report: r, Release: "1.0.0"}
}
