package scratch

import (
	"errors"
	"os"
	"syscall"
)

func claim(path string) (*Dir, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if err = lock(f); err == nil {
		_, err = os.Lstat(path)
	}
	if err != nil {
		_ = f.Close()
		return nil, err
	}
	return &Dir{Path: path, Lock: f}, nil
}

func claimAbandoned(path string) (*Dir, error) { return claim(path) }

func lock(f *os.File) error { return syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) }

func taken(err error) bool { return errors.Is(err, syscall.EWOULDBLOCK) }
