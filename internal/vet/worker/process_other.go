//go:build !linux

package worker

import (
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime/metrics"
	"syscall"
	"time"

	"belljar/internal/scratch"
)

// command names the role in an argument, since Windows has no argv[0] apart from the program's path.
func command(dir *scratch.Dir) *exec.Cmd {
	scratch.Sweep(filepath.Dir(dir.Path)) // On Linux, each sandbox's keeper does this.
	self, err := os.Executable()
	return &exec.Cmd{Path: self, Args: []string{self, roleName, dir.Path}, Env: []string{}, Err: err}
}

// roleArgs takes only a folder of ours, so that no typed command line can have another removed.
func roleArgs() []string {
	if len(os.Args) != 3 || !scratch.Owns(os.Args[2]) {
		return nil
	}
	return os.Args[1:]
}

// confine watches our own memory, for as long as the process lasts: these systems have no limit
// that holds a Go heap.
func confine() error {
	// The console sends these to us too, and we must stay to clean up.
	signal.Ignore(os.Interrupt, syscall.SIGHUP, syscall.SIGPIPE)
	go func() {
		heap := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}}
		for range time.Tick(50 * time.Millisecond) {
			if metrics.Read(heap); heap[0].Value.Uint64()+heap[1].Value.Uint64() > maxMemory {
				fmt.Fprintln(os.Stderr, "out of memory")
				os.Exit(1)
			}
		}
	}()
	return nil
}

// cleanUp may lose a race with a job that is still writing. A later sweep takes what is left.
func cleanUp(dir string) error { return os.RemoveAll(dir) }
