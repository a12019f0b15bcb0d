// Package localtree carries folders between this machine and tars. A tar that it unpacks is hostile.
package localtree

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Pack writes a folder's contents as a tar, and follows no link in it. It tells leftOut of each
// socket, pipe and device.
func Pack(w io.Writer, dir string, leftOut func(name, why string)) error {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return err
	}
	archive := tar.NewWriter(w)
	err = filepath.Walk(dir, func(file string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		name, err := filepath.Rel(dir, file)
		h := &tar.Header{Format: tar.FormatPAX, Name: filepath.ToSlash(name), Mode: int64(info.Mode().Perm()), ModTime: info.ModTime()}
		switch {
		case err != nil:
		case info.Mode().IsRegular():
			h.Typeflag, h.Size = tar.TypeReg, info.Size()
			return packFile(archive, h, file)
		case info.IsDir():
			h.Typeflag, h.Name = tar.TypeDir, h.Name+"/"
		case info.Mode()&fs.ModeSymlink != 0:
			h.Typeflag = tar.TypeSymlink
			h.Linkname, err = os.Readlink(file)
			h.Linkname = filepath.ToSlash(h.Linkname)
		default:
			leftOut(name, notPlain)
			return nil
		}
		if err != nil {
			return err
		}
		return archive.WriteHeader(h)
	})
	if err != nil {
		return err
	}
	return archive.Close()
}

const notPlain = "it is not a file, a folder or a link"

func packFile(archive *tar.Writer, h *tar.Header, file string) error {
	f, err := os.Open(file)
	if err != nil {
		return err
	}
	defer f.Close()
	if err := archive.WriteHeader(h); err != nil {
		return err
	}
	if _, err = io.CopyN(archive, f, h.Size); errors.Is(err, io.EOF) {
		return fmt.Errorf("%s shrank while it was being read; copy it again", file)
	}
	return err
}
