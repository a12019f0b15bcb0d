package unpack

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// makeDestination is os.MkdirAll, but for the umask.
func makeDestination(dir string) error {
	err := os.Mkdir(dir, 0o755)
	if parent := filepath.Dir(dir); errors.Is(err, fs.ErrNotExist) && parent != dir {
		if err = makeDestination(parent); err == nil {
			err = os.Mkdir(dir, 0o755)
		}
	}
	switch {
	case err == nil:
		return os.Chmod(dir, 0o755)
	case errors.Is(err, fs.ErrExist):
		return nil
	}
	return err
}

// fill runs lay on a tree at dst, which must be new or empty, and leaves it so on failure.
func fill(dst string, lim Limits, lay func(*tree) error) (Result, error) {
	present, err := os.ReadDir(dst)
	isNew := errors.Is(err, fs.ErrNotExist)
	if len(present) > 0 {
		return Result{}, fmt.Errorf("the destination %s is not empty", dst)
	}
	t, err := openTree(dst, lim)
	if err != nil {
		return Result{}, err
	}
	if err = lay(t); err == nil {
		t.close()
		return t.Result, nil
	}
	written, _ := fs.ReadDir(t.root.FS(), ".")
	for _, child := range written {
		err = errors.Join(err, t.root.RemoveAll(child.Name()))
	}
	t.close()
	if isNew {
		err = errors.Join(err, os.Remove(dst))
	}
	return Result{}, err
}
