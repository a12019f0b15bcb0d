// Package umount stands in for gVisor's C helper, which takes /proc from a sentry or a gofer that
// has given up the right to unmount it.
//
// It does its work during initialisation and imports next to nothing, so that it is done before
// the rest of the binary has spent 8 ms on tables that it has no use for.
package umount

import (
	"os"
	"syscall"
)

// Name is what gVisor calls the helper.
const Name = "gvisor-proc-umounter"

func init() {
	if os.Args[0] != Name {
		return
	}
	if n, _ := os.NewFile(3, "go ahead").Read(make([]byte, 1)); n != 1 || syscall.Unmount("/proc", syscall.MNT_DETACH) != nil {
		os.Exit(1)
	}
	os.Exit(0)
}
