package backup

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

var errBusy = errors.New("its config keeps changing; close the client, and run this again")

// replace gives a file new content at one stroke, unless it no longer has the old. A link stays a
// link, and the file keeps its mode and its owner.
func replace(path string, old, content []byte) error {
	if bytes.Equal(old, content) {
		return nil
	}
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	err = write(path, content, info, func() error {
		if now, err := os.ReadFile(path); err != nil || !bytes.Equal(now, old) {
			return errBusy
		}
		return nil
	})
	if err != nil && !errors.Is(err, errBusy) {
		return fmt.Errorf("cannot write its config (%w); check who may write to %s", err, filepath.Dir(path))
	}
	return err
}

// write makes a file with another's mode and owner, or else for its owner alone. check has the last word.
func write(path string, content []byte, like fs.FileInfo, check func() error) error {
	f, err := os.CreateTemp(filepath.Dir(path), ".belljar-")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	_, err = f.Write(content)
	if like != nil {
		err = errors.Join(err, copyOwner(f, like), f.Chmod(like.Mode()))
	}
	if err = errors.Join(err, f.Sync(), f.Close()); err == nil && check != nil {
		err = check()
	}
	if err != nil {
		return err
	}
	return os.Rename(f.Name(), path)
}
