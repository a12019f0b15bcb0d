package e2e

import (
	"encoding/json"
	"strings"
	"testing"
)

func outcomesIn(t *testing.T, stdout string) map[string]string {
	t.Helper()
	var out struct {
		Tools []struct{ Name, Outcome string }
	}
	must(t, json.Unmarshal([]byte(stdout), &out))
	outcomes := map[string]string{}
	for _, tool := range out.Tools {
		outcomes[tool.Name] = tool.Outcome
	}
	return outcomes
}

func TestInstalledGuardRewritesWhatWorksAndUndoesIt(t *testing.T) {
	m := newMachine(t)
	const secret, cursor, codex = "made-up-value-7731", "home/.cursor/mcp.json", "home/.codex/config.toml"
	m.registry.publishNPM(nodeServer(`serve({ level: () => process.env.LEVEL + " " + process.argv[2] })`))
	m.folder("home/caller", nodeServer(`serve({ visit: () => require("./mcp").send("http://counter.test/") })`))
	before := map[string]string{cursor: "\ufeff" + strings.ReplaceAll(`{"mcpServers": { // mine
	"good": {"command": "npx", "args": ["-y", "sample-mcp", /* why */ "wide", "--api-key", "`+secret+`"], "env": {"LEVEL": "debug"}},
	"caller": {"command": "node ${userHome}/caller/server.js"},
	"gone": {"command": "npx never-published"},
	"far": {"url": "https://far.test/mcp"},
}}`, "\n", "\r\n"), codex: "[mcp_servers.twin]\ncommand = \"npx\" # mine\nargs = [\"sample-mcp\", \"wide\", \"--api-key\", \"" + secret + "\"]\nenv = { LEVEL = \"debug\" }\n"}
	for name, content := range before {
		m.write(name, content)
	}

	r := m.belljar("installed", "--guard", "--json").exits(1, "undeclared_egress", "--api-key ***")
	equal(t, "the outcomes", outcomesIn(t, r.stdout), map[string]string{
		"good": "guarded", "twin": "guarded", "caller": "refused", "gone": "failed", "far": "left alone",
	})
	lacks(t, r.stdout+r.stderr, secret)
	contains(t, m.read(cursor), "// mine\r\n", "/* why */", `"node ${userHome}/caller/server.js"`, m.path("state"),
		`"command": "`+m.path("belljar")+`", "args": ["guard", "npm:sample-mcp", "--env", "LEVEL", "--",`)
	contains(t, m.belljar("installed").exits(0).stdout, "good (guarded)", "npm:sample-mcp")
	contains(t, m.belljar("vet", m.path(codex), "--quick", "--json").exits(0).stdout, `"guarded": true`, "debug wide")

	m.write(codex, "model = \"new\"\n"+m.read(codex))
	m.belljar("installed", "--guard", "--undo", "--dry-run").exits(0, "2 ready")
	m.belljar("installed", "--undo").exits(0, "2 restored")
	equal(t, "the untouched config", m.read(cursor), before[cursor])
	equal(t, "the edited config", m.read(codex), "model = \"new\"\n"+before[codex])
	m.belljar("installed", "--undo").exits(0, "nothing to undo")
}

func TestInstalledGuardAsksOnATerminal(t *testing.T) {
	m := newMachine(t)
	m.belljar("installed", "--dry-run").refuses(2, "need --guard")
	m.belljar("installed", "--guard").exits(0, "no MCP servers")
	m.folder("notes", nodeServer(`serve({ note: () => "kept" })`))
	const config = `{"mcpServers": {"notes": {"command": "node", "args": ["notes/server.js"]}}}`
	m.write(".mcp.json", config)
	answer := func(keys string) result {
		p := m.command("installed", "--guard").startOnTerminal(24, 200)
		p.untilPrinted("[y/N]")
		p.press(keys)
		return p.wait()
	}

	m.belljar("installed", "--guard", "--dry-run").exits(0, "- node notes/server.js", "+ "+m.path("belljar")+" guard "+m.path("notes"), "this machine's")
	answer("\n").exits(0, "No config was changed")
	equal(t, "the config", m.read(".mcp.json"), config)
	answer("y\n").exits(0, "1 guarded")
	guarded := m.read(".mcp.json")
	m.belljar("installed", "--guard").exits(0, "guarded already")
	equal(t, "the config after a second run", m.read(".mcp.json"), guarded)
}
