package e2e

import (
	"crypto/sha256"
	"fmt"
	"os"
	"testing"
)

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

func TestTwoGuardsShareWhatIsKept(t *testing.T) {
	m := newMachine(t)
	target := m.folder("target", nodeServer(`const fs = require("node:fs"), file = __dirname + "/marks.data";
		serve({
			add: () => (fs.appendFileSync(file, "x"), "added"),
			read: () => fs.existsSync(file) && fs.readFileSync(file),
			wipe: { input: { really: { type: "boolean", const: false } }, run: ({ really }) => really && fs.rmSync(file) },
		});`))
	path := m.policy(target)
	first, second := m.guard(target, "--policy", path), m.guard(target, "--policy", path)
	first.call("add")
	second.until("it has the other's mark", func() bool { return second.call("read") == "x" })
	second.call("add")
	first.until("it has both marks", func() bool { return first.call("read") == "xx" })
	first.leave()
	second.call("wipe", object{"really": true})
	second.leave()

	third := m.guard(target, "--policy", path)
	equal(t, "a file that was deleted", third.call("read"), "false")
	third.leave()
}

func TestAPythonFolderFindsNoNPM(t *testing.T) {
	m := newMachine(t)
	target := m.folder("my target", files{"tinymcp.py": fixture("tinymcp.py"), "server.py": "import shutil, tinymcp\n" +
		"def tools():\n    return [name for name in ('node', 'npm', 'npx') if shutil.which(name)]\n" +
		"if __name__ == '__main__':\n    tinymcp.serve(tools)\n"})
	g := m.guard(target, "--policy", m.policy(target, "--bin", "server.py"))
	equal(t, "its programs", g.call("tools"), "['node']")
	g.leave()
}

func TestAPythonDependencyStaysAtItsLockedRelease(t *testing.T) {
	m := newMachine(t)
	m.registry.publishWheel("sample-app", wheel("sample-app", "sample-app = sample_app:main", []string{"helper>=1"}, files{
		"tinymcp.py":    fixture("tinymcp.py"),
		"sample_app.py": "import helper, tinymcp\ndef word():\n    return helper.WORD\ndef main():\n    tinymcp.serve(word)\n",
	}))
	var index []byte
	publish := func(version, word string) {
		file, info := "helper-"+version+"-py3-none-any.whl", "helper-"+version+".dist-info/"
		data := zipped(files{
			"helper.py": "WORD = '" + word + "'", info + "METADATA": "Metadata-Version: 2.1\nName: helper\nVersion: " + version + "\n",
			info + "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n", info + "RECORD": "",
		})
		index = fmt.Appendf(index, `<a href="%s%s#sha256=%x">%s</a>`, m.registry.base, m.registry.publishPyPI("helper", file, data), sha256.Sum256(data), file)
		m.registry.put("/simple/helper/", "text/html", index)
	}
	publish("1.0.0", "old")
	path := m.policy("pypi:sample-app")
	publish("1.1.0", "new")
	must(t, os.RemoveAll(m.path("cache/belljar")))
	g := m.guard("pypi:sample-app", "--policy", path)
	equal(t, "its dependency's word", g.call("word"), "old")
	g.leave()
}
