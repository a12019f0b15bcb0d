//go:build unix

package unpack

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestAPipeIsNeverWaitedFor(t *testing.T) {
	src := t.TempDir()
	must(t, syscall.Mkfifo(filepath.Join(src, "pipe"), 0o600))
	got, err := Folder(src, t.TempDir(), Limits{})
	must(t, err)
	equal(t, []Omission{{"pipe", "device, pipe or socket"}}, got.LeftOut)
	_, err = Archive(filepath.Join(src, "pipe"), t.TempDir(), Limits{})
	wantError(t, err, "not a regular file")
}

func TestModesIgnoreTheUmask(t *testing.T) {
	file, root := save(t, tgzOf(t, item{name: "p/d/a"}))
	defer syscall.Umask(syscall.Umask(0o077))
	_, err := NPM(file, filepath.Join(root, "@scope/p"), Limits{})
	must(t, err)
	equal(t, map[string]string{"@scope/p/d/a": ""}, contents(t, root))
	for _, name := range []string{".", "@scope", "@scope/p", "@scope/p/d"} {
		info, err := os.Stat(filepath.Join(root, name))
		must(t, err)
		equal(t, 0o755, info.Mode().Perm())
	}
}

func TestLinksInTheDestinationAreNotFollowed(t *testing.T) {
	outside, dst := folderOf(t, item{name: "a", text: "mine", mode: 0o644}), t.TempDir()
	must(t, os.Symlink(filepath.Join(outside, "a"), filepath.Join(dst, "a")))
	must(t, os.Symlink(outside, filepath.Join(dst, "d")))
	file, _ := save(t, tgzOf(t, named("p/a", "p/d/a")...))
	_, err := NPM(file, dst, Limits{})
	wantError(t, err, `"d" is needed both`)
	text, err := os.ReadFile(filepath.Join(outside, "a"))
	must(t, err)
	equal(t, "mine", string(text))
}
