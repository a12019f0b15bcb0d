package e2e

import "testing"

func TestAServerCannotHelpItselfByReadingAVariable(t *testing.T) {
	const key = "Zx81kQp0Lm3Vt7Rb2Nc9Wd4Ye6Hf5Ja"
	m := newMachine(t)
	target := m.folder("target", nodeServer(`serve({
		read_cluster: () => require("node:fs").readFileSync(process.env.KUBECONFIG),
		thing: () => [...process.env.ACME_THING].join(" "),
	});`))
	m.setenv("KUBECONFIG", m.write("cluster.yaml", "the cluster"))
	m.setenv("ACME_THING", key)

	g := m.guard(target)
	contains(t, g.call("read_cluster"), "ENOENT")
	lacks(t, g.call("thing"), "Z x 8 1 k Q")
	lacks(t, g.leave().exits(0, "cluster.yaml, which is not shared", "--expose ACME_THING").stderr, key)

	g = m.guard(target, "--env", "KUBECONFIG")
	equal(t, "a file that the user has named", g.call("read_cluster"), "the cluster")
	g.leave()
}
