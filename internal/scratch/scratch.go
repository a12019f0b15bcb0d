// Package scratch makes working folders that do not outlast their users. A folder is locked while
// in use, so one that a killed process left is known, and removed by the next.
package scratch

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sync/errgroup"
)

const prefix = "belljar-run-"

// Dir is a private working folder.
type Dir struct {
	Path string
	// Lock keeps Sweep away for as long as any process holds it open. It is nil except on Linux.
	Lock *os.File
}

// New makes a folder in parent, or in the system's temporary folder where parent cannot be used.
func New(parent string) (*Dir, error) {
	if parent == "" || os.MkdirAll(parent, 0o700) != nil {
		parent = os.TempDir()
	}
	for {
		path, err := os.MkdirTemp(parent, prefix)
		if err != nil && parent != os.TempDir() {
			parent = os.TempDir()
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("cannot make a working folder: %w; set TMPDIR to a writable folder", err)
		}
		dir, err := claim(path)
		if err == nil {
			return dir, nil
		}
		// Another process's sweep can take the folder before we lock it.
		if !taken(err) && !os.IsNotExist(err) {
			_ = os.Remove(path)
			return nil, fmt.Errorf("cannot lock the working folder %s: %w", path, err)
		}
	}
}

// Remove deletes the folder and all in it.
func (d *Dir) Remove() error {
	defer d.Lock.Close()
	return os.RemoveAll(d.Path)
}

// RemoveLarge is Remove for thousands of files. Some disks make each removal wait, so it goes down
// until the tree has spread, and takes its branches side by side.
func (d *Dir) RemoveLarge() error {
	const spread, sideBySide = 64, 8
	branches := []string{d.Path}
	for looked := 0; 0 < len(branches) && len(branches) < spread && looked < 4*spread; looked++ {
		entries, _ := os.ReadDir(branches[0])
		for _, entry := range entries {
			if entry.IsDir() {
				branches = append(branches, filepath.Join(branches[0], entry.Name()))
			}
		}
		branches = branches[1:]
	}
	var group errgroup.Group
	group.SetLimit(sideBySide)
	for _, branch := range branches {
		group.Go(func() error { return os.RemoveAll(branch) })
	}
	_ = group.Wait() // Remove meets the same error.
	return d.Remove()
}

// Sweep removes the folders in parent that nobody holds.
func Sweep(parent string) {
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		if !entry.IsDir() || !Owns(entry.Name()) {
			continue
		}
		if dir, err := claimAbandoned(filepath.Join(parent, entry.Name())); err == nil {
			_ = dir.Remove() // Best effort: the next sweep tries again.
		}
	}
}

// Owns says whether path is named as New names its folders.
func Owns(path string) bool { return strings.HasPrefix(filepath.Base(path), prefix) }
