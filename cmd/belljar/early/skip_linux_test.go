//go:build !go1.28

package early

import (
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"testing"

	_ "belljar/internal/guest/agent" // Its initialisation is looked for in the schedule.
	"belljar/internal/sandbox"
	"belljar/internal/sandbox/gvisor/spawn"
)

const agentPackage = "belljar/internal/guest/agent"

func TestEachRoleKeepsAllThatItImports(t *testing.T) {
	out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "-f", "{{if not .Standard}}{{.ImportPath}} {{join .Imports \" \"}}{{end}}", "..").Output()
	if err != nil {
		t.Fatal(err)
	}
	imports := map[string][]string{}
	for line := range strings.Lines(string(out)) {
		fields := strings.Fields(line)
		imports[fields[0]] = fields[1:]
	}
	const gvisor = "belljar/internal/sandbox/gvisor"
	for name, own := range map[string]string{sandbox.AgentPath: agentPackage, spawn.Name: gvisor, "runsc-gofer": gvisor, "runsc-sandbox": gvisor} {
		r, ok := roleOf(name, 1)
		if !ok || imports[own] == nil || !r.needs(own) || r.needs("belljar/internal/server") {
			t.Fatalf("%s is not a role that keeps %s and little else", name, own)
		}
		for path, imported := range imports {
			for _, other := range imported {
				if _, ours := imports[other]; ours && r.needs(path) && !r.needs(other) {
					t.Errorf("%s must list %s, or it would run %s with a package that is not initialised", name, other, path)
				}
			}
		}
	}
}

func TestTheScheduleIsLaidOutAsWeReadIt(t *testing.T) {
	var paths []string
	for _, task := range module.schedule {
		path, _ := packageOf(runtime.FuncForPC(task.first).Name())
		if task.state != done || task.functions == 0 {
			t.Fatalf("after %q comes %+v", paths, *task)
		}
		paths = append(paths, path)
	}
	if net := slices.Index(paths, "net"); net < 0 || slices.Index(paths, agentPackage) < net {
		t.Errorf("the agent does not follow net in %q", paths)
	}
}

func TestPackageOf(t *testing.T) {
	for _, c := range []struct {
		function, path string
		standard       bool
	}{
		{"os.init.0", "os", true},
		{"net/netip.init", "net/netip", true},
		{"vendor/golang.org/x/sys/cpu.init.0", "vendor/golang.org/x/sys/cpu", true},
		{"golang.org/x/sys/unix.map.init.1", "golang.org/x/sys/unix", false},
		{"belljar/internal/guest.init", "belljar/internal/guest", false},
		{"", "", true},
	} {
		if path, standard := packageOf(c.function); path != c.path || standard != c.standard {
			t.Errorf("%q is of %q, %t", c.function, path, standard)
		}
	}
}
