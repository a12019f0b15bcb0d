//go:build unix

package policy

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"
)

// locked holds a lock on the folder, since the file itself is replaced.
func locked(dir string, do func() error) error {
	f, err := os.Open(dir)
	if err != nil {
		return fmt.Errorf("cannot lock the policy's folder: %w", err)
	}
	defer f.Close()
	for {
		switch err := syscall.Flock(int(f.Fd()), syscall.LOCK_EX); {
		case err == nil:
			return do()
		case !errors.Is(err, syscall.EINTR):
			return fmt.Errorf("cannot lock %s: %w; keep the policy on a local disk", dir, err)
		}
	}
}

// keepOwner stops an edit by root from taking a file away from its user. Nobody else may give one away.
func keepOwner(f *os.File, old fs.FileInfo) {
	if old == nil {
		return
	}
	if stat, ok := old.Sys().(*syscall.Stat_t); ok {
		_ = f.Chown(int(stat.Uid), int(stat.Gid))
	}
}
