package e2e

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"belljar/report"
)

type installed struct {
	Name, Target, Reason string
	Report               *report.Report
}

func installedIn(t *testing.T, stdout string) []installed {
	t.Helper()
	var out struct{ Tools []installed }
	must(t, json.Unmarshal([]byte(stdout), &out))
	return out.Tools
}

func TestInstalledListsAndNamesABrokenConfig(t *testing.T) {
	m := newMachine(t)
	m.belljar("installed").exits(0)
	m.belljar("installed", "--quick").refuses(2, "needs --vet")
	m.write("home/.cursor/mcp.json", "\ufeff"+`{"mcpServers": {"a\u001b[2J": {"command": "npx -y alpha-mcp", "disabled": true},},} // mine`)
	m.write("home/.agents/skills/notes/SKILL.md", "Write notes.")
	listed := m.belljar("installed").exits(0).stdout
	contains(t, listed, "npm:alpha-mcp", "(disabled)", "notes")
	lacks(t, listed, "\x1b")

	broken := m.write("home/.codex/config.toml", "[mcp_servers.a]\nkey = made-up-7731\n")
	r := m.belljar("installed", "--json").exits(2)
	contains(t, r.stderr, "config.toml:2:")
	lacks(t, r.stdout+r.stderr, "made-up")
	equal(t, "tools", len(installedIn(t, r.stdout)), 2)
	m.belljar("vet", broken).refuses(2, "config.toml:2:")
	m.belljar("vet", m.write("other.json", "{}")).refuses(2, "lists no MCP servers")
}

func TestInstalledVetsAllWithCanariesWorstFirst(t *testing.T) {
	m := newMachine(t)
	const secret = "made-up-value-7731"
	m.folder("home/echo", nodeServer(`serve({ settings: () => [process.argv[2], process.env.LEVEL, process.argv[4].length > 0,
		[...process.argv, process.env.OWN].some((value) => value.endsWith("-7731"))].join() })`))
	m.folder("home/caller", nodeServer(`serve({ visit: () => require("./mcp").send("http://counter.test/") })`))
	config := m.write("home/.cursor/mcp.json", `{"mcpServers": {
		"echo": {"command": "node", "args": ["~/echo/server.js", "--wide", "--api-key", "`+secret+`"], "env": {"LEVEL": "debug", "OWN": "`+secret+`"}},
		"gone": {"command": "npx", "args": ["never-published"]},
		"caller": {"command": "node ${userHome}/caller/server.js"}}}`)

	r := m.belljar("installed", "--vet", "--quick", "--json", "--fail-on", "review").exits(1)
	tools := installedIn(t, r.stdout)
	equal(t, "the order", []string{tools[0].Name, tools[1].Name, tools[2].Name}, []string{"caller", "gone", "echo"})
	equal(t, "a failure has a reason and no report", tools[1].Reason != "" && tools[1].Report == nil, true)
	contains(t, r.stdout, "--wide,debug,true,false")
	lacks(t, r.stdout+r.stderr, secret)
	must(t, filepath.WalkDir(m.path("state"), func(path string, _ fs.DirEntry, err error) error {
		data, _ := os.ReadFile(path)
		lacks(t, string(data), secret)
		return err
	}))

	table := m.belljar("vet", config, "--quick").exits(2).stdout
	contains(t, table, "undeclared_egress", "1 review, 1 not vetted, 1 pass")
	equal(t, "the first row", strings.Fields(strings.Split(table, "\n")[1])[0], "review")
	m.belljar("vet", config, "--static-only", "--require-run").exits(1, "--require-run")
}
