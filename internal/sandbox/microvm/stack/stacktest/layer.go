package stacktest

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"belljar/internal/image"
)

// SlimLayer is the slim image's one layer, as a tar archive.
func SlimLayer(ctx context.Context) ([]byte, error) {
	c, err := gather(ctx)
	if err != nil {
		return nil, err
	}
	var b bytes.Buffer
	w := tar.NewWriter(&b)
	add := func(header tar.Header, data []byte) {
		header.Name, header.Size = header.Name[1:], int64(len(data))
		err = cmp.Or(err, w.WriteHeader(&header))
		_, failure := w.Write(data)
		err = cmp.Or(err, failure)
	}
	for _, f := range image.Bare("").Root.Files {
		if f.Mode.IsRegular() {
			add(tar.Header{Name: f.Path, Mode: 0o644}, []byte(f.Data))
		}
	}
	for _, path := range slices.Sorted(maps.Keys(c.links)) {
		add(tar.Header{Name: path, Typeflag: tar.TypeSymlink, Linkname: c.links[path]}, nil)
	}
	for _, path := range slices.Sorted(maps.Keys(c.files)) {
		source, _ := filepath.EvalSymlinks(c.files[path])
		_ = filepath.WalkDir(source, func(file string, _ fs.DirEntry, _ error) error {
			if info, failure := os.Stat(file); failure == nil && info.Mode().IsRegular() {
				data, failure := os.ReadFile(file)
				err = cmp.Or(err, failure)
				// Python's compiled files hold their sources' mtimes cut to seconds, and tar would round.
				add(tar.Header{Name: path + file[len(source):], Mode: int64(info.Mode().Perm()), ModTime: info.ModTime().Truncate(time.Second)}, data)
			}
			return nil
		})
	}
	err = cmp.Or(err, w.Close())
	return b.Bytes(), err
}
