package manifest

import (
	"bytes"
	"io"
	"io/fs"
	"path"
	"strings"

	"golang.org/x/text/encoding/unicode"
)

const (
	maxManifestBytes = 1 << 20
	maxLockBytes     = 16 << 20
)

// A folder reads regular files below one root, so no link leads out and no pipe makes it wait.
type folder struct {
	fs fs.FS
	// release is set for a package as a registry serves it.
	release bool
}

func (f folder) has(name string) bool {
	info, err := fs.Lstat(f.fs, name)
	return err == nil && info.Mode().IsRegular()
}

// list returns a folder's entries by name, and nothing for anything else.
func (f folder) list(name string) []fs.DirEntry {
	if info, err := fs.Lstat(f.fs, name); err != nil || !info.IsDir() {
		return nil
	}
	entries, _ := fs.ReadDir(f.fs, name)
	return entries
}

// head returns the start of a file, as UTF-8 whose lines end in "\n"; "" if it cannot be read.
func (f folder) head(name string, limit int64) string {
	if !f.has(name) {
		return ""
	}
	file, err := f.fs.Open(name)
	if err != nil {
		return ""
	}
	defer file.Close()
	data, _ := io.ReadAll(io.LimitReader(file, limit))
	if bytes.HasPrefix(data, []byte{0xff, 0xfe}) || bytes.HasPrefix(data, []byte{0xfe, 0xff}) {
		data, _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewDecoder().Bytes(data)
	}
	return strings.ReplaceAll(strings.TrimPrefix(strings.ToValidUTF8(string(data), "\uFFFD"), "\uFEFF"), "\r\n", "\n")
}

// whole returns "" for a file that is over the limit, as the last line of its start could be half a version.
func (f folder) whole(name string, limit int64) string {
	if info, err := fs.Lstat(f.fs, name); err != nil || info.Size() > limit {
		return ""
	}
	return f.head(name, limit)
}

func (f folder) manifest(name string) string { return f.whole(name, maxManifestBytes) }

// lock returns a lock that counts only in a project's own folder.
func (f folder) lock(name string) string {
	if f.release {
		return ""
	}
	return f.whole(name, maxLockBytes)
}

// inside turns a path from a manifest into one below the root.
func inside(name string) string { return path.Clean("/" + strings.ReplaceAll(name, `\`, "/"))[1:] }
