package unpack

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestArchivesRoundTrip(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		files := rapid.MapOfN(rapid.StringMatching(`([a-c]/){0,3}[x-zé ]{1,120}`), rapid.String(), 1, 8).Draw(r, "files")
		want, size := map[string]string{}, 0
		var items []item
		for _, name := range slices.Sorted(maps.Keys(files)) {
			mode := rapid.SampledFrom([]int64{0o400, 0o666, 0o700, 0o4777}).Draw(r, "mode")
			items = append(items, item{name: "top/" + name, text: files[name], mode: mode})
			want[name+strings.Repeat("*", int(mode>>6&1))] = files[name]
			size += len(files[name])
		}
		data := packers[rapid.SampledFrom([]string{"tar", "tgz", "zip"}).Draw(r, "format")](r, items...)
		for _, unpack := range []func(string, string, Limits) (Result, error){Archive, NPM} {
			file, dst := save(t, data)
			got, err := unpack(file, dst, Limits{})
			must(r, err)
			equal(r, want, contents(r, dst))
			equal(r, Result{Files: len(files), Bytes: int64(size), Digest: fmt.Sprintf("sha256:%x", sha256.Sum256(data))}, got)
		}
	})
}

func TestTopFolder(t *testing.T) {
	for names, want := range map[string]string{
		"./ ./p/ ./p/a ./p/p/b":              "a p/b",
		"p/a __MACOSX/p/._a .DS_Store":       ".DS_Store a",
		"p/a b":                              "b p/a",
		"a":                                  "a",
		"p/a.py p-1.dist-info/WHEEL":         "p-1.dist-info/WHEEL p/a.py",
		"p-1.dist-info/WHEEL":                "p-1.dist-info/WHEEL",
		`p\a p\b\c`:                          "a b/c",
		"p/a p/a p/.env p/node_modules/x.js": ".env a node_modules/x.js",
	} {
		file, dst := save(t, zipOf(t, named(strings.Fields(names)...)...))
		_, err := Archive(file, dst, Limits{})
		must(t, err)
		equal(t, strings.Fields(want), slices.Sorted(maps.Keys(contents(t, dst))))
	}
}

func TestWhatAnArchiveLeavesOut(t *testing.T) {
	items := append(named("p/a", "p/.env", "p/.git/a", "p/.git/b"),
		item{name: "p/deploy", text: sampleKey}, item{name: "p/soft", kind: tar.TypeSymlink},
		item{name: "p/hard", kind: tar.TypeLink}, item{name: "p/pipe", kind: tar.TypeFifo})
	for range maxOmissions {
		items = append(items, item{name: "p/null", kind: tar.TypeChar})
	}
	file, dst := save(t, tgzOf(t, items...))
	got, err := Archive(file, dst, Limits{LeaveOutCredentials: true})
	must(t, err)
	equal(t, map[string]string{"a": ""}, contents(t, dst))
	equal(t, []Omission{
		{".env", "environment file"}, {".git", "version control"}, {"deploy", "private key"},
		{"soft", "link"}, {"hard", "link"}, {"pipe", "device, pipe or socket"},
	}, got.LeftOut[:6])
	equal(t, 6, got.MoreLeftOut)
}

// refused checks that an archive gives an error, and leaves nothing behind.
func refused(t *testing.T, data []byte, lim Limits, want string) {
	t.Helper()
	file, dst := save(t, data)
	_, err := Archive(file, dst, lim)
	wantError(t, err, want)
	left, err := os.ReadDir(filepath.Dir(file))
	must(t, err)
	equal(t, 1, len(left))
	_, err = NPM(file, dst, lim)
	wantError(t, err, want)
}

func TestEscapes(t *testing.T) {
	for _, pack := range packers {
		for _, name := range []string{"../x", "p/../../x", "/x", `p\..\..\x`, `\x`, `C:\x`, "p/link/x", "./p//link/d/x"} {
			data := pack(t, item{name: "p/link", kind: tar.TypeSymlink}, item{name: name})
			refused(t, data, Limits{}, `x" escapes its folder`)
		}
	}
}

func TestLimits(t *testing.T) {
	for _, pack := range packers {
		half := strings.Repeat("x", 600)
		refused(t, pack(t, item{name: "p/a", text: half}, item{name: "p/b", text: half}), Limits{Bytes: 1024}, `limit of 1 KiB at "p/b"`)
		refused(t, pack(t, named("p/a", "p/b", "p/c")...), Limits{Files: 2}, "more than 2 files")
		refused(t, pack(t, named("p/a/b/c/d")...), Limits{Files: 2}, "more than 2 files")
		refused(t, pack(t, named(strings.Repeat("a/", 70)+"x")...), Limits{}, "folders deep")
		refused(t, pack(t, named(strings.Repeat("a", 300))...), Limits{}, "name longer")
		refused(t, pack(t, named(strings.Repeat("a", 2000))...), Limits{}, "path longer")
		refused(t, pack(t, named("p/a", "p/a/b")...), Limits{}, "both as a folder")
		refused(t, pack(t, named("p/a/b", "p/a")...), Limits{}, "both as a folder")
	}
}

// paxRecords returns a PAX header, which applies to the entry after it.
func paxRecords(t failer, records ...string) []byte {
	text := ""
	for _, record := range records {
		size := len(record) + 2
		size += len(fmt.Sprint(size + len(fmt.Sprint(size))))
		text += fmt.Sprintf("%d %s\n", size, record)
	}
	data := tarOf(t, item{name: "pax", text: text})
	data[156] = tar.TypeXHeader // the writer refuses to write one on request
	sum := 0
	copy(data[148:], "        ")
	for _, b := range data[:tarBlock] {
		sum += int(b)
	}
	copy(data[148:], fmt.Sprintf("%06o\x00", sum))
	return data[:len(data)-2*tarBlock]
}

func TestTarBombs(t *testing.T) {
	one := tarOf(t, item{name: "p/a"})
	sparse := paxRecords(t, "GNU.sparse.major=0", "GNU.sparse.minor=1", "GNU.sparse.size=1099511627776", "GNU.sparse.numblocks=1", "GNU.sparse.map=0,0")
	refused(t, append(sparse, one...), Limits{}, "limit of 2 GiB")
	padding := bytes.Repeat(gzipped(t, make([]byte, 1<<20)), 4096)
	refused(t, append(gzipped(t, one), padding...), Limits{}, "padding")
	headers := bytes.Repeat(gzipped(t, paxRecords(t, "comment="+strings.Repeat("x", 1<<19))), 4096)
	refused(t, append(headers, gzipped(t, one)...), Limits{}, "headers")
}

func TestZipHeadersThatLie(t *testing.T) {
	for want, header := range map[string]zip.FileHeader{
		"damaged":        {CompressedSize64: 100, UncompressedSize64: 1},
		"checksum":       {CompressedSize64: 100, UncompressedSize64: 100, CRC32: 1},
		"limit of 2 GiB": {CompressedSize64: 100, UncompressedSize64: 1 << 63},
		"overlap":        {CompressedSize64: 1 << 20},
		"is encrypted":   {Flags: zipEncrypted},
		"method 12":      {Method: 12},
	} {
		var data bytes.Buffer
		w := zip.NewWriter(&data)
		header.Name = "p/a"
		file, err := w.CreateRaw(&header)
		must(t, err)
		_, err = file.Write(make([]byte, 100))
		must(t, err)
		must(t, w.Close())
		refused(t, data.Bytes(), Limits{}, want)
	}
}

func TestBrokenArchives(t *testing.T) {
	refused(t, nil, Limits{}, "the file is empty")
	refused(t, []byte("<!DOCTYPE html>"), Limits{}, "a web page")
	refused(t, []byte("text"), Limits{}, "not a tar.gz")
	for _, pack := range packers {
		data := pack(t, item{name: "p/a", text: "one"}, item{name: "p/b", text: "two"})
		for _, keep := range []int{len(data) / 3, len(data) / 2, len(data) - 1} {
			refused(t, data[:keep], Limits{}, "cut short")
		}
	}
	data := tgzOf(t, item{name: "p/a"})
	data[len(data)-6]++
	refused(t, data, Limits{}, "checksum")
}

func TestADestinationWithFilesIsKept(t *testing.T) {
	file, _ := save(t, tgzOf(t, item{name: "a"}))
	_, err := Archive(file, filepath.Dir(file), Limits{})
	wantError(t, err, "not empty")
	_, err = os.Stat(file)
	must(t, err)
}

func FuzzArchive(f *testing.F) {
	for _, pack := range packers {
		f.Add(pack(f, item{name: "p/a", text: "x"}, item{name: "p/l", kind: tar.TypeSymlink}, item{name: "p-1.dist-info/WHEEL"}))
	}
	wheel := func(file, dst string, lim Limits) (Result, error) { return Wheel(file, dst, "/venv", "3.11", lim) }
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, unpack := range []func(string, string, Limits) (Result, error){Archive, NPM, wheel} {
			file, dst := save(t, data)
			_, _ = unpack(file, dst, Limits{Bytes: 1 << 20, Files: 50})
			must(t, os.Remove(file))
			for name := range contents(t, filepath.Dir(dst)) {
				if !strings.HasPrefix(name, "dst/") {
					t.Fatalf("wrote %q", name)
				}
			}
		}
	})
}
