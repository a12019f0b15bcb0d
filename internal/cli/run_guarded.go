package cli

import (
	"os"

	"belljar/internal/guard/share"
	"belljar/internal/sandbox"
)

// guardMount gives a mount the protections of the mode :guarded.
func guardMount(mount sandbox.Mount) (sandbox.Mount, error) {
	// A place that cannot be named holds nothing to hide.
	state, _ := homeDir()
	self, _ := os.Executable()
	return share.Guard(mount, []string{state, cacheDir(), self})
}
