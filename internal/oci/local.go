package oci

import (
	"archive/tar"
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

const (
	layoutMarker   = "oci-layout"
	dockerManifest = "manifest.json"
	// maxMembers bounds an archive's own entries, which are a few for each layer.
	maxMembers = 10_000
)

var errNoImage = errors.New("it is neither an OCI layout nor a `docker save` archive; make one with `docker save -o FILE IMAGE`")

// saved is the manifest of a `docker save` archive.
type saved []struct {
	Config string
	Layers []string
}

func parseSaved(data []byte) saved {
	var s saved
	if json.Unmarshal(data, &s) != nil || len(s) == 0 || s[0].Config == "" {
		return nil
	}
	return s
}

func compressed(head []byte) bool { return isGzip(head) || isZstd(head) }
func isGzip(head []byte) bool     { return bytes.HasPrefix(head, []byte("\x1f\x8b")) }

// isZstd knows the skippable frame too, with which parallel compressors start.
func isZstd(head []byte) bool {
	return bytes.HasPrefix(head, []byte("\x28\xb5\x2f\xfd")) || len(head) > 0 && head[0]&0xf0 == 0x50 && bytes.HasPrefix(head[1:], []byte("\x2a\x4d\x18"))
}

// decompress tells the format by content, since media types lie.
func decompress(r io.Reader) (io.ReadCloser, error) {
	buffered := bufio.NewReaderSize(r, 128<<10)
	switch head, _ := buffered.Peek(4); {
	case isGzip(head):
		return gzip.NewReader(buffered)
	case isZstd(head):
		d, err := zstd.NewReader(buffered, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(256<<20))
		if err != nil {
			return nil, err
		}
		return d.IOReadCloser(), nil
	}
	return io.NopCloser(buffered), nil
}

// Is says whether a file or folder holds an image and nothing else. A package cannot pass for one,
// and so escape its audit, by shipping an image beside its own files.
func Is(file string) bool {
	foreign := func(name string) bool {
		top, _, _ := strings.Cut(strings.TrimPrefix(path.Clean("/"+name), "/"), "/")
		switch top {
		case "", layoutMarker, dockerManifest, "index.json", "blobs", "repositories", "ingest", ".DS_Store":
			return false
		}
		id, _, _ := strings.Cut(strings.TrimPrefix(top, "sha256:"), ".")
		return !strings.HasPrefix(top, "._") && (len(id) != 64 || strings.Trim(id, "0123456789abcdef") != "")
	}
	found := false
	info, err := os.Stat(file)
	if err != nil || !info.Mode().IsRegular() {
		entries, _ := os.ReadDir(file)
		for _, entry := range entries {
			if foreign(entry.Name()) {
				return false
			}
			found = found || entry.Name() == layoutMarker
		}
		return found
	}
	_ = Blob{File: file, Size: info.Size()}.read(func(r io.Reader) error {
		plain, err := decompress(r)
		if err != nil {
			return err
		}
		defer plain.Close()
		archive := tar.NewReader(io.LimitReader(plain, maxBytes))
		for range maxMembers {
			header, err := archive.Next()
			if err != nil {
				return err
			}
			switch name := path.Clean(header.Name); {
			case foreign(name):
				found = false
				return nil
			case name == layoutMarker:
				found = true
			case name == dockerManifest:
				data, _ := readDocument(archive)
				found = found || parseSaved(data) != nil
			}
		}
		return nil
	})
	return found
}

// A store finds a member of an archive or a folder.
type store func(name string) (Blob, error)

func (find store) document(name string) (data []byte, err error) {
	blob, err := find(name)
	if err == nil {
		err = blob.read(func(r io.Reader) error { data, err = readDocument(r); return err })
	}
	return data, err
}

func missing(name string) error { return fmt.Errorf("it lacks %.100q; save the image again", name) }

// Open reads an OCI layout or a `docker save` archive, as a folder or a tar. A compressed tar is
// first expanded into scratch.
func Open(file, scratch string) (Image, error) {
	find, err := openStore(file, scratch)
	if err != nil {
		return Image{}, err
	}
	blobName := func(digest string) string { return "blobs/" + strings.Replace(digest, ":", "/", 1) }
	if index, err := find.document("index.json"); err == nil {
		img, err := resolve(index, func(digest string, _ bool) ([]byte, error) { return find.document(blobName(digest)) })
		for i := 0; i < len(img.Layers) && err == nil; i++ {
			img.Layers[i].Blob, err = find(blobName(img.Layers[i].Digest))
		}
		return img, err
	}
	data, _ := find.document(dockerManifest)
	images := parseSaved(data)
	if len(images) == 0 {
		return Image{}, errNoImage
	} else if len(images) > 1 {
		return Image{}, errSeveral
	}
	config, err := find.document(images[0].Config)
	if err != nil {
		return Image{}, err
	}
	img, err := configure(config, len(images[0].Layers))
	for i := 0; i < len(img.Layers) && err == nil; i++ {
		img.Layers[i].Blob, err = find(images[0].Layers[i])
	}
	return img, err
}

func openStore(file, scratch string) (store, error) {
	info, err := os.Stat(file)
	switch {
	case err != nil:
		return nil, err
	case info.IsDir():
		return func(name string) (Blob, error) {
			root, err := os.OpenRoot(file)
			if err != nil {
				return Blob{}, err
			}
			defer root.Close()
			info, err := root.Stat(name)
			if err != nil || !info.Mode().IsRegular() {
				return Blob{}, missing(name)
			}
			// Not cleaned: after a link, .. must mean what it meant to Stat.
			return Blob{File: file + string(filepath.Separator) + name, Size: info.Size()}, nil
		}, nil
	case !info.Mode().IsRegular():
		return nil, errNoImage
	}
	f, err := os.Open(file)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	head := make([]byte, 4)
	if _, _ = f.ReadAt(head, 0); !compressed(head) {
		return indexTar(f)
	}
	plain, err := decompress(f)
	if err != nil {
		return nil, damaged("archive", err)
	}
	defer plain.Close()
	expanded, err := os.CreateTemp(scratch, "image-")
	if err != nil {
		return nil, err
	}
	defer expanded.Close()
	if n, err := io.Copy(expanded, io.LimitReader(plain, maxBytes)); err != nil {
		return nil, damaged("archive", err)
	} else if n == maxBytes {
		return nil, errTooLarge
	}
	if _, err := expanded.Seek(0, io.SeekStart); err != nil {
		return nil, err
	}
	return indexTar(expanded)
}

// indexTar notes where each member lies, so that none has to be copied.
func indexTar(f *os.File) (store, error) {
	blobs, links := map[string]Blob{}, map[string]string{}
	archive := tar.NewReader(f)
	for i := range maxMembers {
		header, err := archive.Next()
		if err == io.EOF {
			break
		} else if err != nil && i == 0 {
			return nil, errNoImage
		} else if err != nil {
			return nil, damaged("archive", err)
		}
		switch name := path.Clean(header.Name); header.Typeflag {
		case tar.TypeReg:
			offset, err := f.Seek(0, io.SeekCurrent)
			if err != nil {
				return nil, err
			}
			blobs[name] = Blob{f.Name(), offset, header.Size}
		case tar.TypeSymlink: // Docker saves a repeated layer so.
			links[name] = path.Join(path.Dir(name), header.Linkname)
		case tar.TypeLink:
			links[name] = path.Clean(header.Linkname)
		}
	}
	return func(name string) (Blob, error) {
		for _, member := range []string{path.Clean(name), links[path.Clean(name)]} {
			if blob, ok := blobs[member]; ok {
				return blob, nil
			}
		}
		return Blob{}, missing(name)
	}, nil
}
