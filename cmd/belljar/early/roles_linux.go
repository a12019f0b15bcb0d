//go:build !go1.28

package early

import (
	"slices"

	"belljar/internal/sandbox/gvisor/spawn"
)

// agentPath is sandbox.AgentPath. Importing that package would hold this one back.
const agentPath = "/.belljar/agent"

// role is a part of the binary that uses few of its packages.
type role struct {
	// imports are all that it uses from outside the standard library. One that ends in a slash
	// stands for that package and all below it.
	imports []string
	// takesOver is the package in whose initialisation it runs, if it does.
	takesOver string
}

// roleOf goes by a process's first argument.
func roleOf(name string, pid int) (role, bool) {
	agent := []string{
		"belljar/internal/bell", "belljar/internal/guest", "belljar/internal/guest/agent", "belljar/internal/sandbox",
		"github.com/creack/pty", "github.com/hashicorp/yamux", "golang.org/x/sys/unix",
	}
	switch name {
	case agentPath:
		return role{agent, "belljar/internal/guest/agent"}, pid == 1
	case spawn.Name, "runsc-gofer", "runsc-sandbox":
		return role{imports: append(agent,
			"belljar/internal/headroom", "belljar/internal/sandbox/fence", "belljar/internal/sandbox/gvisor/", "belljar/internal/sandbox/idle",
			"belljar/internal/sandbox/tree", "belljar/internal/scratch", "belljar/internal/text",
			"github.com/cenkalti/backoff", "github.com/coreos/", "github.com/godbus/", "github.com/gofrs/flock", "github.com/google/btree",
			"github.com/google/subcommands", "github.com/moby/sys/", "github.com/mohae/deepcopy", "github.com/opencontainers/runtime-spec/",
			"github.com/vishvananda/", "golang.org/x/exp/", "golang.org/x/mod/", "golang.org/x/sync/", "golang.org/x/sys/", "golang.org/x/text/",
			"golang.org/x/time/", "google.golang.org/protobuf/", "gvisor.dev/",
		)}, true
	}
	return role{}, false
}

func (r role) needs(path string) bool {
	path += "/"
	return slices.ContainsFunc(r.imports, func(i string) bool {
		if i[len(i)-1] != '/' {
			return path[:len(path)-1] == i
		}
		return len(path) >= len(i) && path[:len(i)] == i
	})
}
