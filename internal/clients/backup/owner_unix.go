//go:build unix

package backup

import (
	"io/fs"
	"os"
	"syscall"
)

func copyOwner(f *os.File, like fs.FileInfo) error {
	owner := like.Sys().(*syscall.Stat_t)
	return f.Chown(int(owner.Uid), int(owner.Gid))
}
