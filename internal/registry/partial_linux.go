package registry

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"
)

// createPartial makes a file that has no name until name is called, so that a download which is
// killed leaves nothing behind.
func createPartial(dir string) (f *os.File, name func() (string, error), err error) {
	if f, err = os.OpenFile(dir, os.O_WRONLY|unix.O_TMPFILE, 0o600); err != nil {
		return createNamedPartial(dir) // Not every file system can.
	}
	return f, func() (string, error) {
		path := filepath.Join(dir, ".partial-"+rand.Text())
		return path, unix.Linkat(unix.AT_FDCWD, "/proc/self/fd/"+strconv.Itoa(int(f.Fd())), unix.AT_FDCWD, path, unix.AT_SYMLINK_FOLLOW)
	}, nil
}
