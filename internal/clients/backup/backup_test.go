package backup

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"belljar/internal/clients"
)

const original = "{'n': 1, 'servers': {'\\u0061': {'command': 'n\\u0070x', 'args': ['a']}}} // mine"

type trial struct {
	*testing.T
	store  Store
	config string
}

func newTrial(t *testing.T) trial {
	dir := t.TempDir()
	x := trial{t, Store(filepath.Join(dir, "backups")), filepath.Join(dir, "mcp.json")}
	x.write(original)
	return x
}

func (x trial) must(err error) {
	x.Helper()
	if err != nil {
		x.Fatal(err)
	}
}

func (x trial) write(s string) {
	x.must(os.WriteFile(x.config, []byte(strings.ReplaceAll(s, "'", `"`)), 0o600))
}

func (x trial) read() string {
	data, err := os.ReadFile(x.config)
	x.must(err)
	return strings.ReplaceAll(string(data), `"`, "'")
}

func (x trial) guard() (backup string) {
	var rewrites []clients.Rewrite
	for _, tool := range (clients.Machine{Self: "/opt/belljar", Getenv: os.Getenv}).Read(x.config).Tools {
		if p, reason := tool.Guard("", os.Getenv); reason == "" {
			rewrites = append(rewrites, p.Rewrite)
		}
	}
	backup, faults := x.store.Rewrite(x.config, rewrites)
	x.must(errors.Join(faults...))
	return backup
}

func (x trial) undo() []Undone {
	undone, err := x.store.Undo(false)
	x.must(err)
	return undone
}

func (x trial) want(content string) {
	x.Helper()
	if got := x.read(); got != content {
		x.Errorf("got %s, want %s", got, content)
	}
}

// respelt is the original as the editor writes it, with no copy to restore.
var respelt = strings.Replace(original, `n\u0070x`, "npx", 1)

func TestUndoRestoresTheVeryBytesThroughALink(t *testing.T) {
	x := newTrial(t)
	real := x.config + ".real"
	x.must(errors.Join(os.Rename(x.config, real), os.Symlink(real, x.config), os.Chmod(real, 0o640)))
	backup := x.guard()
	for path, want := range map[string]fs.FileMode{real: 0o640, backup: 0o600, filepath.Join(x.store.folder(1), indexName): 0o600} {
		if info, err := os.Lstat(path); err != nil || info.Mode() != want {
			t.Errorf("%s: %v, %v", path, info, err)
		}
	}
	if target, _ := os.Readlink(x.config); target != real || !strings.Contains(x.read(), "guard") || x.guard() != "" {
		t.Errorf("it leads to %q, with %s", target, x.read())
	}
	x.undo()
	x.want(original)
	if again := x.undo(); len(again) > 0 {
		t.Errorf("a second undo: %v", again)
	}
}

func TestUndoTakesBackEveryRunAndKeepsEdits(t *testing.T) {
	x := newTrial(t)
	add := strings.NewReplacer("'servers': {", "'servers': {'b': {'command': 'uvx b'}, ")
	x.guard()
	x.write(add.Replace(x.read()))
	x.guard()
	x.write(x.read() + " too")
	x.undo()
	x.want(add.Replace(respelt) + " too")
}

func TestTheIndexAloneIsEnough(t *testing.T) {
	x := newTrial(t)
	x.must(os.WriteFile(x.guard(), []byte("damaged"), 0o600))
	x.undo()
	x.want(respelt)
}

func TestWhatCannotBeUndoneStaysOnRecord(t *testing.T) {
	x := newTrial(t)
	x.guard()
	guarded := x.read()
	x.must(os.Remove(x.config))
	if u := x.undo()[0]; u.Restored || !strings.Contains(u.Note, "gone") {
		t.Errorf("with no config: %v", u)
	}
	for _, content := range []string{guarded[:20], strings.Replace(guarded, "npm:a", "npm:b", 1)} {
		if x.write(content); x.undo()[0].Err == nil {
			t.Errorf("no error for %s", content)
		}
		x.want(content)
	}
	x.write(guarded)
	x.undo()
	x.want(original)
}

func TestABadIndexIsNamed(t *testing.T) {
	x := newTrial(t)
	x.guard()
	for content, want := range map[string]string{`{"version": 2}`: "newer", `{"vers`: "damaged"} {
		x.must(os.WriteFile(filepath.Join(x.store.folder(1), indexName), []byte(content), 0o600))
		if err := x.undo()[0].Err; err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", content, err)
		}
	}
}

func TestNothingIsWrittenOverAChangeOrWithoutABackup(t *testing.T) {
	x := newTrial(t)
	if err := replace(x.config, []byte("what was read"), []byte("new")); !errors.Is(err, errBusy) {
		t.Errorf("got %v", err)
	}
	w := clients.Rewrite{Changes: []clients.Change{{Key: []string{"n"}, Before: "1", After: "2"}}}
	if _, faults := Store(x.config).Rewrite(x.config, []clients.Rewrite{w}); faults[0] == nil || !strings.Contains(faults[0].Error(), "backup") {
		t.Errorf("got %v", faults)
	}
	x.want(original)
}
