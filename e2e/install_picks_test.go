package e2e

import (
	"os"
	"path/filepath"
	"testing"
)

func TestPicksAreReusedUntilADependencyIsReleased(t *testing.T) {
	m := newMachine(t)
	release := func(version string) {
		m.registry.publishNPM(files{"package.json": manifest("shared", object{"version": version}), "index.js": `module.exports = "` + version + `"`})
	}
	release("1.0.0")
	m.registry.publishNPM(nodeServer(`serve({ show: () => require("shared") })`, askingNPM(), object{"dependencies": object{"shared": "^1.0.0"}}))
	// Picks are stored anew each time that npm is asked.
	vet := func(want string) os.FileInfo {
		t.Helper()
		must(t, os.RemoveAll(m.path("cache/belljar/registry/metadata")))
		v := m.vet("npm:sample-mcp", "--quick", "--fresh")
		equal(t, "answer", v.answer("show"), want)
		equal(t, "dependencies", v.dependencies(), []string{"shared " + want})
		picks := built(filepath.Glob(m.path("state/results/*.picks")))
		if len(picks) != 1 {
			t.Fatalf("the picks are %q, want one file", picks)
		}
		return built(os.Stat(picks[0]))
	}
	first := vet("1.0.0")
	equal(t, "whether the picks were reused", vet("1.0.0").ModTime().Equal(first.ModTime()), true)
	release("1.1.0")
	vet("1.1.0")
}
