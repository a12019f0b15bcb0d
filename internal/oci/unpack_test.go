package oci

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"pgregory.net/rapid"

	"belljar/internal/image"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// tarOf takes entries written "dir/", "file=text", "link->target", "hard=>target" or "device!".
func tarOf(entries ...string) []byte {
	var b bytes.Buffer
	w := tar.NewWriter(&b)
	for _, entry := range entries {
		h, data := tar.Header{Name: entry, Typeflag: tar.TypeDir}, ""
		if name, text, ok := strings.Cut(entry, "="); ok && !strings.HasPrefix(text, ">") {
			h, data = tar.Header{Name: name, Mode: 0o6555, Size: int64(len(text))}, text
		} else if ok {
			h = tar.Header{Name: name, Typeflag: tar.TypeLink, Linkname: text[1:]}
		} else if name, target, ok := strings.Cut(entry, "->"); ok {
			h = tar.Header{Name: name, Typeflag: tar.TypeSymlink, Linkname: target}
		} else if name, ok := strings.CutSuffix(entry, "!"); ok {
			h = tar.Header{Name: name, Typeflag: tar.TypeChar}
		}
		if w.WriteHeader(&h) == nil {
			_, _ = w.Write([]byte(data))
		}
	}
	_ = w.Close()
	return b.Bytes()
}

func gzipped(data []byte) []byte {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, _ = w.Write(data)
	_ = w.Close()
	return b.Bytes()
}

func stored(t *testing.T, data []byte) string {
	file := filepath.Join(t.TempDir(), "blob")
	must(0, os.WriteFile(file, data, 0o600))
	return file
}

func imageOf(t *testing.T, layers ...[]byte) (img Image) {
	for _, data := range layers {
		packed := gzipped(data)
		img.Layers = append(img.Layers, Layer{digest(packed), digest(data), Blob{File: stored(t, packed), Size: int64(len(packed))}})
	}
	img.Container.Dir = filepath.Join(t.TempDir(), "root")
	return img
}

// listing leaves out folders and empty files, and so the mount points.
func listing(t *testing.T, dir string) (list []string) {
	must(0, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch info := must(entry.Info()); {
		case info.Mode().Type() == fs.ModeSymlink:
			list = append(list, name+"->"+must(os.Readlink(filepath.Join(dir, name))))
		case info.Mode()&^(fs.ModeDir|0o755) != 0 || info.Mode()&0o600 != 0o600:
			t.Errorf("%s has mode %s", name, info.Mode())
		case !info.IsDir() && info.Size() > 0:
			list = append(list, name+"="+string(must(os.ReadFile(filepath.Join(dir, name)))))
		}
		return err
	}))
	return list
}

func TestLayers(t *testing.T) {
	for name, c := range map[string]struct{ layers, want string }{
		"whiteout":                   {"a/b=1 a/c=2 d/e=3 | a/.wh.b= .wh.d= .wh.none=", "a/c=2"},
		"opaque, wherever it is":     {"a/old=1 a/sub/old=1 b=2 | a/sub/new=3 a/.wh..wh..opq= a/late=4", "a/late=4 a/sub/new=3 b=2"},
		"whiteout of its own file":   {"a=1 | a=2 .wh.a=", "a=2"},
		"whiteout of a link":         {"d/f=1 l->d | .wh.l=", "d/f=1"},
		"changes of type":            {"a/b=1 c=2 | a=3 c/ c/d=4", "a=3 c/d=4"},
		"whiteouts below a new file": {"a/b=1 a/c/d=2 | a=3 a/.wh.b= a/c/.wh.d= a/.wh..wh..opq=", "a=3"},
		"through a link":             {"usr/lib/ lib->/usr/lib | lib/a=1", "lib->/usr/lib usr/lib/a=1"},
		"a link that changes":        {"l->a l/f=1 l->b l/f=2", "a/f=1 b/f=2 l->b"},
		"a file over a link":         {"a=1 l->a | l=2", "a=1 l=2"},
		"hard links":                 {"a=1 b=>a c=>/none | a=2", "a=2 b=1"},
		"parents":                    {"../../a=1 /b=2 up->../.. up/c=3", "a=1 b=2 c=3 up->../.."},
		"devices":                    {"a=1 | a! b! c=>b", ""},
		"links at mount points":      {"kept=1 etc/hosts->/kept etc/ssl->/ tmp->/kept", "kept=1"},
	} {
		t.Run(name, func(t *testing.T) {
			var layers [][]byte
			for layer := range strings.SplitSeq(c.layers, "|") {
				layers = append(layers, tarOf(strings.Fields(layer)...))
			}
			img := imageOf(t, layers...)
			must(0, Unpack(img, img.Container.Dir))
			if got := strings.Join(listing(t, img.Container.Dir), " "); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestBadLayersAreRefused(t *testing.T) {
	for want, layer := range map[string][]byte{
		"loop":        tarOf("a->b", "b->a", "a/f=1"),
		"of no file":  tarOf("a/.wh...="),
		"too deep":    tarOf(strings.Repeat("d/", 200) + "f=1"),
		"more than":   tarOf("big=" + strings.Repeat("x", 20_000)),
		"two million": tarOf(strings.Repeat("d/", 20)+"f=1", "g=1"),
		"is damaged":  []byte(strings.Repeat("no tar", 200)),
	} {
		img := imageOf(t, layer)
		if err := unpack(img, img.Container.Dir, 10_000, 10); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	for _, spoil := range []func(*Layer){func(l *Layer) { l.Digest = digest(nil) }, func(l *Layer) { l.DiffID = digest(nil) }} {
		img := imageOf(t, tarOf("a=1"))
		spoil(&img.Layers[0])
		if _, ok := errors.AsType[*Mismatch](Unpack(img, img.Container.Dir)); !ok {
			t.Error("a wrong digest passed")
		}
	}
}

// FuzzLayer has OUT stand for a folder of the test's, beside the root.
func FuzzLayer(f *testing.F) {
	for _, seed := range []string{
		"l->OUT l/new=1 l/kept=2", "l->../out l/.wh.kept= l/.wh..wh..opq=", "h=>OUT/kept g=>../out/kept", "l->OUT/kept h=>l l=1 h=2",
		"etc->OUT var->OUT home->../out", "l->OUT l/", "etc/hosts->OUT/kept",
	} {
		f.Add(seed)
	}
	f.Fuzz(wantNothingOutside)
}

func wantNothingOutside(t *testing.T, entries string) {
	dir := t.TempDir()
	out := filepath.Join(dir, "out")
	must(0, os.Mkdir(out, 0o700))
	must(0, os.WriteFile(filepath.Join(out, "kept"), []byte("outside"), 0o600))
	img := imageOf(t, tarOf(strings.Fields(strings.ReplaceAll(entries, "OUT", out))...))
	_ = Unpack(img, filepath.Join(dir, "root"))
	if got := listing(t, out); !slices.Equal(got, []string{"kept=outside"}) || len(must(os.ReadDir(out)))+len(must(os.ReadDir(dir))) != 3 {
		t.Errorf("%s wrote outside: %q", entries, got)
	}
}

func TestApplication(t *testing.T) {
	const elf = "=\x7fELF"
	img := imageOf(t, tarOf(
		"bin->usr/bin", "usr/bin/sh"+elf, "usr/local/bin/node"+elf, "usr/local/bin/python3.12"+elf, "server"+elf,
		"app/package.json={}", "app/dist/a.js=1", "app/.env=1", "app/node_modules/dep/i.js=1", "app/out->/etc", "data/notes=1",
		"usr/local/bin/tool->../lib/node_modules/tool/cli.js", "usr/local/lib/node_modules/tool/cli.js=1", "usr/local/lib/node_modules/tool/package.json={}",
		"usr/local/bin/py=#!/usr/bin/python\nfrom mod.cli import main", "usr/local/lib/python3.12/site-packages/mod/cli.py=1",
	))
	must(0, Unpack(img, img.Container.Dir))
	for _, c := range []struct{ dir, command, want string }{
		{"/app", "node dist/a.js", "/app: .env dist/a.js package.json"},
		{"/", "/bin/sh -c 'node /app/dist/a.js'", "/app: .env dist/a.js package.json"},
		{"/data", "tool", "/usr/local/lib/node_modules/tool: _image/data/notes cli.js package.json"},
		{"/", "py", "/usr/local/lib/python3.12/site-packages/mod: _image/usr/local/bin/py cli.py"},
		{"/", "python3.12 -m mod.cli", "/usr/local/lib/python3.12/site-packages/mod: cli.py"},
		{"/usr", "/server", ": _image/server"},
		{"/", "sh", ":"},
	} {
		dir := filepath.Join(t.TempDir(), "copy")
		app := must(CopyApplication(image.Container{Dir: img.Container.Dir, WorkDir: c.dir, Cmd: strings.Fields(c.command)}, nil, dir))
		got := app.Main + ":"
		for _, entry := range listing(t, dir) {
			name, _, _ := strings.Cut(entry, "=")
			got += " " + name
		}
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Error(fmt.Sprint(c.command, ": ", diff))
		}
	}
}

func TestNoLayersWriteOutside(t *testing.T) {
	name := rapid.StringMatching(`(\.\./out/|OUT/)?[lh](/(kept|new|l|\.wh\.kept|\.wh\.\.wh\.\.opq))?`)
	rest := rapid.StringMatching(`=1|/|(->|=>)(OUT|OUT/kept|\.\./out|\.\./out/kept|l|h|l/kept)`)
	entry := rapid.Custom(func(t *rapid.T) string { return name.Draw(t, "name") + rest.Draw(t, "rest") })
	rapid.Check(t, func(r *rapid.T) {
		wantNothingOutside(t, strings.Join(rapid.SliceOfN(entry, 1, 5).Draw(r, "entries"), " "))
	})
}
