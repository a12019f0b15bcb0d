package oci

import (
	"archive/tar"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"syscall"

	"belljar/internal/image"
)

const (
	whiteout = ".wh."
	opaque   = ".wh..wh..opq"
	maxDepth = 128
)

var errTooLarge = errors.New("it holds more than 32 GiB or two million files; make it smaller, or treat it as unsafe")

// tree is a root file system in the making. Its names are guest paths whose folders hold no link,
// and root refuses to leave the tree even so.
type tree struct {
	root           *os.Root
	bytes, entries int64 // that are left
	// fresh is what the current layer has made, which its own whiteouts spare.
	fresh map[string]bool
	// asked is the folder of the last entry, and found where that lies.
	asked, found string
}

// Unpack applies an image's layers to the new folder dir. Everything belongs to the caller, who can
// read and write it. Devices, pipes, set-id bits and extended attributes are dropped.
func Unpack(img Image, dir string) error { return unpack(img, dir, maxBytes, maxEntries) }

func unpack(img Image, dir string, bytes, entries int64) error {
	if err := os.Mkdir(dir, 0o755); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	t := &tree{root: root, bytes: bytes, entries: entries}
	for i, layer := range img.Layers {
		if err := t.apply(layer); err != nil {
			return fmt.Errorf("layer %d: %w", i+1, err)
		}
	}
	return t.makePlaces(img.Container)
}

func (t *tree) apply(layer Layer) error {
	if layer.Digest != "" {
		sum := sha256.New()
		err := layer.read(func(r io.Reader) error { _, err := io.Copy(sum, r); return err })
		if err = cmp.Or(err, check(layer.Digest, digestOf(sum))); err != nil {
			return err
		}
	}
	return layer.read(func(r io.Reader) error {
		plain, err := decompress(r)
		if err != nil {
			return damaged("archive", err)
		}
		defer plain.Close()
		sum, limited := sha256.New(), &io.LimitedReader{R: plain, N: t.bytes + 1}
		content := io.TeeReader(limited, sum)
		if err = t.extract(tar.NewReader(content)); err == nil {
			if _, err = io.Copy(io.Discard, content); err != nil {
				err = damaged("archive", err)
			}
		}
		if limited.N == 0 {
			return errTooLarge
		}
		return cmp.Or(err, check(layer.DiffID, digestOf(sum)))
	})
}

func (t *tree) extract(archive *tar.Reader) error {
	t.fresh = map[string]bool{}
	for {
		header, err := archive.Next()
		if err == io.EOF {
			return nil
		} else if err != nil {
			return damaged("archive", err)
		}
		// A sparse file is counted at its full size.
		if t.entries--; t.entries < 0 || header.Size > t.bytes {
			return errTooLarge
		}
		t.bytes -= max(header.Size, 0)
		if err := t.add(header, archive); err != nil {
			if failure := (*fs.PathError)(nil); errors.As(err, &failure) {
				err = failure.Err
			}
			return fmt.Errorf("cannot unpack %.100q (%w); check the disk's space, or build the image again", header.Name, err)
		}
	}
}

// locate follows the links on the way to a name, but not the name itself.
func (t *tree) locate(name string) (string, error) {
	dir, base := path.Split(path.Clean("/" + name))
	if dir != t.asked {
		if strings.Count(dir, "/") > maxDepth {
			return "", errors.New("it lies too deep")
		}
		found, err := image.Resolve(t.root, dir)
		if err != nil {
			return "", err
		}
		t.asked, t.found = dir, found
	}
	return path.Join(t.found, base), nil
}

func (t *tree) remove(name string) error {
	t.asked = ""
	return t.root.RemoveAll("." + name)
}

func (t *tree) add(header *tar.Header, content io.Reader) error {
	name, err := t.locate(header.Name)
	if err != nil || name == "/" || header.Typeflag == tar.TypeXGlobalHeader {
		return err
	}
	dir, base := path.Dir(name), path.Base(name)
	if hidden, ok := strings.CutPrefix(base, whiteout); ok {
		switch {
		case base == opaque:
			return t.hideBelow(dir)
		case hidden == "" || hidden == "." || hidden == "..":
			return errors.New("it is a whiteout of no file")
		}
		return t.hide(path.Join(dir, hidden))
	}
	if !t.fresh[dir] {
		if err := t.root.MkdirAll("."+dir, 0o755); err != nil {
			return err
		}
	}
	for made := name; made != "/" && !t.fresh[made]; made = path.Dir(made) {
		if t.fresh[made] = true; made != name {
			t.entries--
		}
	}
	mode := fs.FileMode(header.Mode) & 0o755
	if old, err := t.root.Lstat("." + name); err == nil && old.IsDir() && header.Typeflag == tar.TypeDir {
		return t.root.Chmod("."+name, mode|0o700)
	} else if err == nil {
		if err := t.remove(name); err != nil {
			return err
		}
	}
	switch header.Typeflag {
	case tar.TypeDir:
		return t.root.Mkdir("."+name, mode|0o700)
	case tar.TypeSymlink:
		t.asked = ""
		return t.root.Symlink(header.Linkname, "."+name)
	case tar.TypeLink:
		return t.link(header.Linkname, name)
	case tar.TypeReg, tar.TypeGNUSparse:
		if mode&0o111 != 0 {
			mode |= 0o100 // We stand in for whoever could run it.
		}
		if err := write(t.root, "."+name, mode|0o600, content); err != nil {
			return err
		}
		_ = t.root.Chtimes("."+name, header.ModTime, header.ModTime) // Python's compiled files go by it.
	}
	return nil
}

func write(root *os.Root, name string, mode fs.FileMode, content io.Reader) error {
	f, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(f, content)
	return cmp.Or(err, f.Close())
}

// link makes a hard link. One to a file that was dropped, or that never was in the image, is dropped.
func (t *tree) link(target, name string) error {
	target, err := t.locate(target)
	if err != nil {
		return err
	}
	t.asked = ""
	if text, err := t.root.Readlink("." + target); err == nil {
		return t.root.Symlink(text, "."+name)
	}
	if err := t.root.Link("."+target, "."+name); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// hide removes what lower layers have at a name.
func (t *tree) hide(name string) error {
	if t.fresh[name] {
		return t.hideBelow(name)
	}
	if err := t.remove(name); !errors.Is(err, syscall.ENOTDIR) {
		return err
	}
	return nil // Its folder has become a file, which hides it already.
}

func (t *tree) hideBelow(dir string) error {
	if info, err := t.root.Lstat("." + dir); err != nil || !info.IsDir() {
		return nil //nolint:nilerr // There is nothing to hide.
	}
	entries, err := fs.ReadDir(t.root.FS(), path.Join(".", dir))
	for i := 0; i < len(entries) && err == nil; i++ {
		err = t.hide(path.Join(dir, entries[i].Name()))
	}
	return err
}

// makePlaces adds the mount points, in place of any link there, and the folders that Docker would make.
func (t *tree) makePlaces(c image.Container) error {
	files, folders := image.MountPoints()
	for _, folder := range folders {
		if err := t.force(folder, fs.ModeDir); err != nil {
			return err
		}
	}
	for _, file := range files {
		if err := t.force(file, 0); err != nil {
			return err
		}
	}
	for _, folder := range append([]string{c.WorkDir}, c.Volumes[:min(len(c.Volumes), maxLayers)]...) {
		if real, err := image.Resolve(t.root, folder); err == nil {
			_ = t.root.MkdirAll("."+real, 0o755) // If a file is in the way, starting it says so.
		}
	}
	return nil
}

func (t *tree) force(name string, kind fs.FileMode) error {
	if name == "/" {
		return nil
	}
	if err := t.force(path.Dir(name), fs.ModeDir); err != nil {
		return err
	}
	if info, err := t.root.Lstat("." + name); err == nil && info.Mode().Type() == kind {
		return nil
	}
	if err := t.remove(name); err != nil {
		return err
	}
	if kind.IsDir() {
		return t.root.Mkdir("."+name, 0o755)
	}
	return t.root.WriteFile("."+name, nil, 0o644)
}
