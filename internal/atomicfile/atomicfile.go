// Package atomicfile replaces files in one step, so that no reader, and no crash, meets half of one.
package atomicfile

import (
	"cmp"
	"os"
	"path/filepath"
)

// Write replaces a file with one that only its owner can read, and makes its folder. The content is
// on the disk before it takes the name.
func Write(path string, data []byte) error {
	return Replace(path, func(f *os.File) error {
		_, err := f.Write(data)
		return cmp.Or(err, f.Sync())
	})
}

// Cache is Write for what can be made again, and so need not wait for the disk.
func Cache(path string, data []byte) error {
	return Replace(path, func(f *os.File) error {
		_, err := f.Write(data)
		return err
	})
}

// Replace puts at path the file that fill has written, unless fill fails.
func Replace(path string, fill func(*os.File) error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	f, err := os.CreateTemp(filepath.Dir(path), ".partial-")
	if err != nil {
		return err
	}
	if err = cmp.Or(fill(f), f.Close()); err == nil {
		err = os.Rename(f.Name(), path)
	}
	if err != nil {
		_ = os.Remove(f.Name())
	}
	return err
}
