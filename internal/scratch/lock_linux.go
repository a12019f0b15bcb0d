package scratch

import (
	"errors"
	"os"
	"syscall"
)

func lock(f *os.File) error { return syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) }

func taken(err error) bool { return errors.Is(err, syscall.EWOULDBLOCK) }
