//go:build !linux

package scratch

import (
	"errors"
	"os"
	"time"
)

// abandonedAfter is far longer than any run. Age stands in for the lock here, since Windows cannot
// remove a folder that is held open.
const abandonedAfter = 24 * time.Hour

var errInUse = errors.New("the folder may be in use")

func claim(path string) (*Dir, error) { return &Dir{Path: path}, nil }

func claimAbandoned(path string) (*Dir, error) {
	info, err := os.Lstat(path)
	if err != nil {
		return nil, err
	}
	if time.Since(info.ModTime()) < abandonedAfter {
		return nil, errInUse
	}
	return claim(path)
}

func taken(err error) bool { return errors.Is(err, errInUse) }
