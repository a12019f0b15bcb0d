package share

import (
	"os"
	"syscall"

	"belljar/internal/sandbox"
)

// Owner is the user that a guest must be to use these mounts. Without capabilities, root can use
// another user's files only by being that user. For anyone but root it is 0.
func Owner(mounts []sandbox.Mount) int {
	for _, m := range mounts {
		if info, err := os.Stat(m.Source); err == nil && os.Geteuid() == 0 && info.Sys().(*syscall.Stat_t).Uid != 0 {
			return int(info.Sys().(*syscall.Stat_t).Uid)
		}
	}
	return 0
}
