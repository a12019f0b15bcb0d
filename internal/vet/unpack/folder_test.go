package unpack

import (
	"cmp"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var sampleKey = "-----BEGIN RSA " + "PRIVATE KEY-----\n" + strings.Repeat("A", 64) + "\n"

func folderOf(t *testing.T, items ...item) string {
	dir := t.TempDir()
	for _, it := range items {
		file := filepath.Join(dir, it.name)
		must(t, os.MkdirAll(filepath.Dir(file), 0o755))
		must(t, os.WriteFile(file, []byte(it.text), fs.FileMode(cmp.Or(it.mode, 0o600))))
	}
	return dir
}

func TestFolderLeavesOut(t *testing.T) {
	kept := strings.Fields(".env.example .env.local.sample .gitignore build/b dist/node_modules/x.js env/a.py id_rsa.pub mcp.json w/package.json")
	left := strings.Fields(".ENV .aws/config .cursor/mcp.json .env.local .git/HEAD .mcp.json any/pyvenv.cfg node_modules/a prod.env w/.npmrc w/__pycache__/a w/node_modules/a")
	src := folderOf(t, append(named(append(left, kept...)...),
		item{name: "x.pem", text: "cert\n" + sampleKey}, item{name: "x.json", text: `{"k": "` + strings.ReplaceAll(sampleKey, "\n", `\n`)},
		item{name: "y.js", text: sampleKey}, item{name: "y.txt", text: "It starts with " + sampleKey[:32] + "..."})...)
	must(t, os.Symlink(folderOf(t, item{name: "secret"}), filepath.Join(src, "z")))

	dst := filepath.Join(src, "copy")
	got, err := Folder(src, dst, Limits{})
	must(t, err)
	equal(t, append(kept, "y.js", "y.txt"), slices.Sorted(maps.Keys(contents(t, dst))))
	var listed []string
	for _, o := range got.LeftOut {
		listed = append(listed, o.Path)
	}
	equal(t, ".ENV .aws .cursor/mcp.json .env.local .git .mcp.json any copy node_modules prod.env w/.npmrc w/__pycache__ w/node_modules x.json x.pem z", strings.Join(listed, " "))
}

func TestFolderDigest(t *testing.T) {
	digest := func(items ...item) string {
		got, err := Folder(folderOf(t, items...), t.TempDir(), Limits{})
		must(t, err)
		return got.Digest
	}
	a, b := item{name: "a", text: "1"}, item{name: "d/b"}
	equal(t, digest(a, b), digest(b, item{name: "a", text: "1", mode: 0o444}, item{name: ".env"}))
	for _, other := range []item{{name: "c", text: "1"}, {name: "a", text: "2"}, {name: "a", text: "1", mode: 0o700}} {
		if digest(a, b) == digest(other, b) {
			t.Errorf("%+v does not change the digest", other)
		}
	}
}

func TestFolderLimits(t *testing.T) {
	src, dst := folderOf(t, item{name: "a", text: "123"}, item{name: "b/c", text: "456"}), t.TempDir()
	_, err := Folder(src, dst, Limits{Bytes: 5})
	wantError(t, err, `limit of 5 bytes at "b/c"`)
	_, err = Folder(src, dst, Limits{Files: 1})
	wantError(t, err, "more than 1 files")
	equal(t, nil, contents(t, dst))
}
