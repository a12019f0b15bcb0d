// This file knows how Go 1.27 lays out two private types. With a later Go, sandboxes start more slowly.

//go:build !go1.28

package early

import (
	"os"
	"runtime"
	"slices"
	_ "unsafe" // For go:linkname.
)

// initTask is the runtime's record of one package's initialisation.
type initTask struct {
	state, functions uint32
	first            uintptr
}

// The states of an initTask.
const (
	pending = 0
	done    = 2
)

// module is the runtime's record of this binary.
//
//go:linkname module runtime.lastmoduledatap
var module *struct {
	_ [56]uintptr
	// schedule is in the order in which it runs.
	schedule []*initTask
}

// Go initialises hundreds of libraries before any role begins, which takes 10 ms on the host and 25
// in a guest. Those whose code a role never runs are marked as done.
func init() {
	r, ok := roleOf(os.Args[0], os.Getpid())
	if !ok {
		return
	}
	for _, task := range module.schedule {
		path, standard := packageOf(runtime.FuncForPC(task.first).Name())
		if path == r.takesOver {
			return
		}
		if task.state == pending && !standard && !r.needs(path) {
			task.state = done
		}
	}
}

// packageOf reads the name of an init function. Package strings would hold this one back, too.
func packageOf(function string) (path string, standard bool) {
	name := []byte(function)
	last := len(name)
	for last > 0 && name[last-1] != '/' {
		last--
	}
	name = name[:last+max(slices.Index(name[last:], '.'), 0)]
	root := name
	if slash := slices.Index(name, '/'); slash >= 0 {
		root = name[:slash]
	}
	return string(name), string(root) != "belljar" && !slices.Contains(root, '.')
}
