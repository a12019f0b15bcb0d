package localtree

import (
	"archive/tar"
	"bytes"
	"errors"
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// TestMain fixes the seed of the property tests. The flag -rapid.seed overrides it.
func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	m.Run()
}

func tarOf(headers ...tar.Header) []byte {
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for _, h := range headers {
		if w.WriteHeader(&h) == nil {
			_, _ = w.Write(make([]byte, h.Size))
		}
	}
	_ = w.Close()
	return archive.Bytes()
}

func ignore(string, string) {}

// checkConfined unpacks beside a file that must stay as it is.
func checkConfined(t rapid.TB, dir string, archive []byte) {
	out, kept := filepath.Join(dir, "out"), filepath.Join(dir, "a")
	_ = os.WriteFile(kept, []byte("kept"), 0o600)
	failure := Unpack(bytes.NewReader(archive), out, 1<<20, ignore)
	_ = filepath.Walk(dir, func(name string, info fs.FileInfo, _ error) error {
		if name == dir || name == kept || info == nil {
			return nil
		}
		leads, err := filepath.EvalSymlinks(name)
		if failure != nil || err == nil && !strings.HasPrefix(leads+"/", out+"/") || info.Mode()&(fs.ModeSetuid|fs.ModeSetgid|fs.ModeDevice|fs.ModeNamedPipe) != 0 {
			t.Errorf("%s is there, as %v, and leads to %q, after %v", name, info.Mode(), leads, failure)
		}
		if info.IsDir() {
			_ = os.Chmod(name, 0o700)
		}
		return nil
	})
	if data, _ := os.ReadFile(kept); string(data) != "kept" {
		t.Errorf("the file outside now holds %q", data)
	}
}

func TestNothingLandsOrLeadsOutside(t *testing.T) {
	top := t.TempDir()
	names := rapid.SampledFrom([]string{"a", "b", "c", "a/b", "b/a", "c/c/c", ".", "..", "../a", "a/..", "a/../a", "../..", "/"})
	header := rapid.Custom(func(t *rapid.T) tar.Header {
		kind := rapid.SampledFrom([]byte{tar.TypeReg, tar.TypeDir, tar.TypeSymlink, tar.TypeSymlink, tar.TypeLink, tar.TypeChar, tar.TypeFifo}).Draw(t, "kind")
		return tar.Header{Typeflag: kind, Name: names.Draw(t, "name"), Linkname: names.Draw(t, "target"), Mode: 0o6755}
	})
	rapid.Check(t, func(t *rapid.T) {
		dir, _ := os.MkdirTemp(top, "")
		checkConfined(t, dir, tarOf(rapid.SliceOfN(header, 1, 3).Draw(t, "headers")...))
	})
	checkConfined(t, t.TempDir(), tarOf(tar.Header{Typeflag: tar.TypeSymlink, Name: "here", Linkname: "."}, tar.Header{Typeflag: tar.TypeSymlink, Name: "up", Linkname: "here/.."}))
}

func FuzzUnpack(f *testing.F) {
	f.Add(tarOf(tar.Header{Typeflag: tar.TypeSymlink, Name: "b/c", Linkname: ".."}, tar.Header{Name: "a", Size: 3}))
	f.Fuzz(func(t *testing.T, archive []byte) { checkConfined(t, t.TempDir(), archive) })
}

func TestFailureChangesNothing(t *testing.T) {
	first := tar.Header{Name: "a", Size: 600}
	for name, archive := range map[string][]byte{
		"cut short":               tarOf(first, tar.Header{Name: "b", Size: 600})[:2500],
		"too large":               tarOf(first, tar.Header{Name: "b", Size: 2000}),
		"too deep":                tarOf(first, tar.Header{Name: strings.Repeat("d/", maxDepth) + "b"}),
		"through an earlier link": tarOf(first, tar.Header{Name: "link/b"}),
	} {
		dir, elsewhere := t.TempDir(), t.TempDir()
		if err := errors.Join(os.WriteFile(dir+"/a", []byte("old"), 0o600), os.Symlink(elsewhere, dir+"/link")); err != nil {
			t.Fatal(err)
		}
		err := Unpack(bytes.NewReader(archive), dir, 2000, ignore)
		data, _ := os.ReadFile(dir + "/a")
		here, _ := os.ReadDir(dir)
		if there, _ := os.ReadDir(elsewhere); err == nil || string(data) != "old" || len(here) != 2 || len(there) != 0 {
			t.Errorf("%s: got %v, %q, %v and %v", name, err, data, here, there)
		}
	}
}
