package unpack

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"cmp"
	"compress/gzip"
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// TestMain fixes the seed of the property tests. The flag -rapid.seed overrides it.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

type failer interface {
	Helper()
	Fatalf(string, ...any)
}

func must(t failer, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func equal[T any](t failer, want, got T) {
	t.Helper()
	if diff := gocmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("-want +got:\n%s", diff)
	}
}

func wantError(t failer, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Fatalf("got error %v, want one with %q", err, part)
	}
}

// An item is a member of a test's archive: a file, unless kind is a tar type flag.
type item struct {
	name, text string
	kind       byte
	mode       int64
}

func named(names ...string) []item {
	var items []item
	for _, name := range names {
		items = append(items, item{name: name})
	}
	return items
}

func tarOf(t failer, items ...item) []byte {
	var data bytes.Buffer
	w := tar.NewWriter(&data)
	for _, it := range items {
		header := &tar.Header{Name: it.name, Typeflag: it.kind, Mode: cmp.Or(it.mode, 0o600), Size: int64(len(it.text))}
		must(t, w.WriteHeader(header))
		_, err := w.Write([]byte(it.text))
		must(t, err)
	}
	must(t, w.Close())
	return data.Bytes()
}

func gzipped(t failer, plain []byte) []byte {
	var data bytes.Buffer
	w := gzip.NewWriter(&data)
	_, err := w.Write(plain)
	must(t, cmp.Or(err, w.Close()))
	return data.Bytes()
}

func tgzOf(t failer, items ...item) []byte { return gzipped(t, tarOf(t, items...)) }

func zipOf(t failer, items ...item) []byte {
	var data bytes.Buffer
	w := zip.NewWriter(&data)
	for _, it := range items {
		header := &zip.FileHeader{Name: it.name, Method: zip.Deflate}
		mode := fs.FileMode(it.mode)
		if it.kind == tar.TypeSymlink {
			mode |= fs.ModeSymlink
		}
		header.SetMode(mode)
		file, err := w.CreateHeader(header)
		must(t, err)
		_, err = file.Write([]byte(it.text))
		must(t, err)
	}
	must(t, w.Close())
	return data.Bytes()
}

var packers = map[string]func(failer, ...item) []byte{"tar": tarOf, "tgz": tgzOf, "zip": zipOf}

// save writes an archive, and returns it with a destination beside it that does not exist yet.
func save(t testing.TB, data []byte) (file, dst string) {
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "archive"), data, 0o644))
	return filepath.Join(dir, "archive"), filepath.Join(dir, "dst")
}

// contents maps each file below dir to its text, with "*" after an executable's name. It fails on any other mode.
func contents(t failer, dir string) map[string]string {
	t.Helper()
	found := map[string]string{}
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, e fs.DirEntry, err error) error {
		if err != nil || e.IsDir() {
			return err
		}
		info, err := e.Info()
		must(t, err)
		text, err := os.ReadFile(filepath.Join(dir, name))
		if info.Mode() == 0o755 {
			name += "*"
		} else if info.Mode() != 0o644 {
			t.Fatalf("%s has mode %v", name, info.Mode())
		}
		found[name] = string(text)
		return err
	}))
	return found
}
