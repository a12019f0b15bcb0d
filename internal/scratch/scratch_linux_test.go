package scratch

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
)

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func newDir(t *testing.T, parent string) *Dir {
	t.Helper()
	dir, err := New(parent)
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestSweepTakesOnlyWhatNobodyHolds(t *testing.T) {
	parent := filepath.Join(t.TempDir(), "a [folder]")
	held, abandoned, other := newDir(t, parent), newDir(t, parent), filepath.Join(parent, "other")
	if err := os.Mkdir(other, 0o700); err != nil {
		t.Fatal(err)
	}
	_ = abandoned.Lock.Close()
	Sweep(parent)
	if !exists(held.Path) || exists(abandoned.Path) || !exists(other) {
		t.Errorf("held %t, abandoned %t, other %t", exists(held.Path), exists(abandoned.Path), exists(other))
	}
	if info, _ := os.Stat(held.Path); info.Mode().Perm() != 0o700 {
		t.Errorf("the mode is %v", info.Mode())
	}
	if err := held.Remove(); err != nil || exists(held.Path) {
		t.Errorf("Remove: %v", err)
	}
}

// Anyone can put things in the temporary folder, and opening a named pipe waits for ever.
func TestSweepPassesOverWhatIsNoFolder(t *testing.T) {
	parent := t.TempDir()
	pipe := filepath.Join(parent, prefix+"pipe")
	if err := syscall.Mkfifo(pipe, 0o600); err != nil {
		t.Fatal(err)
	}
	if Sweep(parent); !exists(pipe) {
		t.Error("it was removed")
	}
}

func TestNewFallsBackToTheTemporaryFolder(t *testing.T) {
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	for _, parent := range []string{"", filepath.Join(os.DevNull, "below")} {
		dir := newDir(t, parent)
		if filepath.Dir(dir.Path) != temporary {
			t.Errorf("%q: got %s", parent, dir.Path)
		}
		_ = dir.Remove()
	}
	t.Setenv("TMPDIR", filepath.Join(temporary, "missing"))
	if _, err := New(""); err == nil {
		t.Error("no error without any folder")
	}
}

func TestNewOutrunsASweep(t *testing.T) {
	parent := t.TempDir()
	var group sync.WaitGroup
	defer group.Wait()
	group.Go(func() {
		for range 1000 {
			Sweep(parent)
		}
	})
	for range 200 {
		dir := newDir(t, parent)
		if err := os.WriteFile(filepath.Join(dir.Path, "file"), nil, 0o600); err != nil {
			t.Error(err)
		}
		_ = dir.Remove()
	}
}

func TestRemoveLargeTakesAllAndFollowsNoLink(t *testing.T) {
	dir, outside := newDir(t, t.TempDir()), t.TempDir()
	errs := []error{os.Mkdir(outside+"/kept", 0o700), os.Symlink(outside, dir.Path+"/link")}
	for i := range 200 {
		branch := fmt.Sprintf("%s/a/b/%d", dir.Path, i)
		errs = append(errs, os.MkdirAll(branch+"/c", 0o700), os.Symlink(outside, branch+"/link"))
	}
	if err := errors.Join(append(errs, dir.RemoveLarge())...); err != nil {
		t.Fatal(err)
	}
	if exists(dir.Path) || !exists(outside+"/kept") {
		t.Errorf("the folder is there: %t; what lay outside is: %t", exists(dir.Path), exists(outside+"/kept"))
	}
}
