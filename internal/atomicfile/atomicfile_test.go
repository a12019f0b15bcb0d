package atomicfile

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestAFailedWriteLeavesTheOldFileAndNothingElse(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "file")
	if err := Write(path, []byte("old")); err != nil {
		t.Fatal(err)
	}
	full := errors.New("the disk is full")
	err := Replace(path, func(f *os.File) error {
		_, _ = f.WriteString("half")
		return full
	})
	data, _ := os.ReadFile(path)
	entries, _ := os.ReadDir(filepath.Dir(path))
	if !errors.Is(err, full) || string(data) != "old" || len(entries) != 1 {
		t.Errorf("got %v, and left %q among %v", err, data, entries)
	}
}
