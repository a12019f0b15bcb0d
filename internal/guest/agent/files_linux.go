package agent

import (
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"belljar/internal/guest"
	"belljar/internal/sandbox"
)

func writeFiles(files []guest.File) error {
	for _, f := range files {
		if err := writeFile(f); err != nil {
			return err
		}
	}
	return nil
}

func writeFile(f guest.File) error {
	if info, err := os.Lstat(f.Path); err == nil && info.IsDir() && f.Mode.IsDir() {
		return os.Chmod(f.Path, f.Mode.Perm())
	}
	if err := os.RemoveAll(f.Path); err != nil || f.Remove {
		return err
	}
	if f.Mode.IsDir() {
		return os.MkdirAll(f.Path, f.Mode.Perm())
	}
	if err := os.MkdirAll(filepath.Dir(f.Path), 0o755); err != nil {
		return err
	}
	if f.Mode&os.ModeSymlink != 0 {
		return os.Symlink(string(f.Data), f.Path)
	}
	return os.WriteFile(f.Path, f.Data, f.Mode.Perm())
}

func mountOverlay(path string) error {
	upper, work := sandbox.UpperPath+path, sandbox.WorkPath+path
	for _, dir := range []string{upper, work} {
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return err
		}
	}
	options := "lowerdir=" + sandbox.LayersPath + path + ",upperdir=" + upper + ",workdir=" + work
	if err := unix.Mount("overlay", path, "overlay", unix.MS_NOSUID|unix.MS_NODEV, options); err != nil {
		return fmt.Errorf("mounting %s: %w", path, err)
	}
	return nil
}
