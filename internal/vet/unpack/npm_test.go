package unpack

import (
	"archive/tar"
	"fmt"
	"path/filepath"
	"sync"
	"testing"
)

func TestNPMLayout(t *testing.T) {
	file, dst := save(t, append(tgzOf(t,
		item{name: "loose"}, item{name: "package/a"}, item{name: "other/b"}, item{name: "./c"}, item{name: "package//d"},
		item{name: "package/.gitignore", text: "git"}, item{name: "package/link", kind: tar.TypeSymlink},
		item{name: "package/x/.npmignore", text: "npm"}, item{name: "package/x/.gitignore", text: "git"},
	), make([]byte, 100)...))
	got, err := NPM(file, dst, Limits{})
	must(t, err)
	equal(t, map[string]string{"a": "", "b": "", "c": "", "d": "", ".npmignore": "git", "x/.npmignore": "npm"}, contents(t, dst))
	equal(t, []Omission{{"link", "link"}}, got.LeftOut)
}

func TestNestedPackagesAtOnce(t *testing.T) {
	file, root := save(t, tgzOf(t, named("package/lib/a.js", "package/node_modules/p/lib/a.js")...))
	var calls sync.WaitGroup
	for depth, dst := 0, root; depth < 16; depth, dst = depth+1, filepath.Join(dst, "node_modules", "p") {
		calls.Go(func() {
			if _, err := NPM(file, dst, Limits{}); err != nil {
				t.Error(err)
			}
		})
	}
	calls.Wait()
	equal(t, 17, len(contents(t, root)))
}

func BenchmarkNPM(b *testing.B) {
	var items []item
	for i := range 100 {
		items = append(items, item{name: fmt.Sprintf("package/%d/%d.js", i/10, i), text: fmt.Sprintf("%4000d", i)})
	}
	file, _ := save(b, tgzOf(b, items...))
	for b.Loop() {
		_, err := NPM(file, b.TempDir(), Limits{})
		must(b, err)
	}
}
