package agent

import (
	"archive/tar"
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"time"

	"golang.org/x/sys/unix"

	"belljar/internal/guest"
)

func (c fileCall) pull(tree guest.Tree) (func(), error) {
	top, err := start(c.path)
	if err != nil {
		return nil, err
	}
	if !isFolder(top.info) {
		top.close()
		return nil, unix.ENOTDIR
	}
	return func() {
		defer top.close()
		c.send(func(ctx context.Context, w *bufio.Writer) error { return pack(ctx, w, top, tree.Exact) })
	}, nil
}

// packer writes one tar.
type packer struct {
	tar   *tar.Writer
	pad   bool
	mount uint64
	// linked has the first name of each file that has several.
	linked map[[2]uint64]string
}

func pack(ctx context.Context, w io.Writer, top found, pad bool) error {
	p := packer{tar.NewWriter(w), pad, top.info.Dev, map[[2]uint64]string{}}
	err := p.add(top)
	if err == nil && isFolder(top.info) {
		err = walk(ctx, top, p.add)
	}
	if err != nil {
		return err
	}
	return p.tar.Close()
}

func headerOf(name string, stat unix.Stat_t) *tar.Header {
	// Of the formats that take any name, only PAX keeps parts of a second.
	return &tar.Header{
		Format: tar.FormatPAX, Name: cmp.Or(name, "."), Mode: int64(stat.Mode &^ unix.S_IFMT),
		Uid: int(stat.Uid), Gid: int(stat.Gid), ModTime: time.Unix(stat.Mtim.Unix()),
	}
}

func (p packer) add(f found) (err error) {
	h := headerOf(f.below, f.info)
	switch f.info.Mode & unix.S_IFMT {
	case unix.S_IFDIR:
		if f.info.Dev != p.mount {
			return fs.SkipDir
		}
		h.Typeflag, h.Name = tar.TypeDir, h.Name+"/"
	case unix.S_IFLNK:
		h.Typeflag = tar.TypeSymlink
		if h.Linkname, err = f.readlink(); err != nil {
			return nil //nolint:nilerr // It is a link no longer.
		}
	case unix.S_IFIFO:
		h.Typeflag = tar.TypeFifo
	case unix.S_IFREG:
		return about(f.path(), p.addFile(f))
	default:
		return nil
	}
	return p.tar.WriteHeader(h)
}

func (p packer) addFile(f found) error {
	file, stat, err := f.read()
	if vanished(err) || errors.Is(err, unix.EISDIR) || errors.Is(err, errNotRegular) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	h := headerOf(f.below, stat)
	if id := [2]uint64{stat.Dev, stat.Ino}; stat.Nlink > 1 {
		if h.Linkname = p.linked[id]; h.Linkname != "" {
			h.Typeflag = tar.TypeLink
			return p.tar.WriteHeader(h)
		}
		p.linked[id] = h.Name
	}
	h.Typeflag, h.Size = tar.TypeReg, stat.Size
	if err := p.tar.WriteHeader(h); err != nil {
		return err
	}
	n, err := guest.Copy(p.tar, io.LimitReader(file, h.Size))
	if err != nil || n == h.Size {
		return err
	}
	if !p.pad {
		return errShrank
	}
	_, err = io.CopyN(p.tar, zeros{}, h.Size-n)
	return err
}

type zeros struct{}

func (zeros) Read(p []byte) (int, error) {
	clear(p)
	return len(p), nil
}
