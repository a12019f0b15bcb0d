package cli

import (
	"os"
	"syscall"
)

// foreignOwner is the user who owns path if we are root, and otherwise 0.
func foreignOwner(path string) int {
	info, err := os.Stat(path)
	if err != nil || os.Geteuid() != 0 {
		return 0
	}
	return int(info.Sys().(*syscall.Stat_t).Uid)
}
