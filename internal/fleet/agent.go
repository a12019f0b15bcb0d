package fleet

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"belljar/internal/atomicfile"
)

// pinAgent keeps a copy of our binary under its digest. A guest maps that file, so a snapshot needs
// it even after belljar is upgraded. Without room for a copy, the binary itself must do.
func (f *Fleet) pinAgent() string {
	self, _ := os.Executable()
	pinned, err := f.copyAgent()
	if err != nil {
		f.config.Log.Warn("cannot keep a copy of the agent, so an upgrade will cost snapshots their memory", "error", err)
		return self
	}
	return pinned
}

func (f *Fleet) copyAgent() (string, error) {
	self, err := os.Open("/proc/self/exe")
	if err != nil {
		return "", err
	}
	defer self.Close()
	digest := sha256.New()
	if _, err := io.Copy(digest, self); err != nil {
		return "", err
	}
	path := f.path(agentsDir, fmt.Sprintf("%x", digest.Sum(nil)))
	if _, err := os.Stat(path); err == nil {
		return filepath.EvalSymlinks(path)
	}
	if _, err := self.Seek(0, io.SeekStart); err != nil {
		return "", err
	}
	// It is synced with the first snapshot that needs it. Until then, the next server removes it.
	err = atomicfile.Replace(path, func(to *os.File) error {
		_, err := io.Copy(to, self)
		return cmp.Or(err, to.Chmod(0o555))
	})
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}
