package e2e

import "testing"

func TestAnAcceptedFindingChangesOnlyTheExitCode(t *testing.T) {
	m := newMachine(t)
	m.folder("target", nodeServer(`serve({ visit: () => require("./mcp").send("http://counter.test/") })`))
	list := func(target string) string {
		return "version: 1\naccept:\n- {target: " + target + ", code: undeclared_egress, host: counter.test, reason: it is ours}\n"
	}
	vet := func(more ...string) result {
		return m.belljar(append([]string{"vet", "./target", "--fail-on", "review", "--json"}, more...)...)
	}
	m.write("target/accepted.yaml", list("."))
	signed := vet().exits(1).stdout
	vet("--accept", "target/accepted.yaml").refuses(2, "cannot excuse itself")
	vet("--accept", m.write("by-name.yaml", list("npm:sample-mcp"))).exits(1)

	m.write("state/accepted.yaml", list("../target"))
	accepted := vet().exits(0)
	contains(t, accepted.stderr, "Accepted undeclared_egress: it is ours")
	equal(t, "the report", accepted.stdout, signed)
}
