package agent

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"belljar/internal/guest"
)

var errNotRegular = errors.New("not a regular file")

func entryOf(path string, info fs.FileInfo) guest.Entry {
	e := guest.Entry{Path: path, Mode: info.Mode(), Size: info.Size(), Modified: info.ModTime(), User: int(info.Sys().(*syscall.Stat_t).Uid)}
	if info.Mode()&fs.ModeSymlink != 0 {
		e.Target, _ = os.Readlink(path)
	}
	return e
}

// openRegular does not wait on a pipe.
func openRegular(path string) (*os.File, fs.FileInfo, error) {
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return nil, nil, err
	}
	info, err := f.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = &fs.PathError{Op: "read", Path: path, Err: errNotRegular}
	}
	if err != nil {
		_ = f.Close()
	}
	return f, info, err
}

func get(stream io.Writer, g guest.Get) (guest.Reply, func(), error) {
	f, info, err := openRegular(g.Path)
	if err != nil {
		return guest.Reply{}, nil, err
	}
	return guest.Reply{Entry: entryOf(g.Path, info)}, func() {
		defer f.Close()
		_ = guest.WriteBody(stream, func(w io.Writer) error {
			_, err := io.CopyBuffer(w, io.NewSectionReader(f, g.Offset, cmp.Or(g.Length, 1<<62)), make([]byte, 64<<10))
			return err
		})
	}, nil
}

// receive hands the Body on a stream to take, reads whatever that leaves, and then says how it went.
func receive(stream io.ReadWriter, take func(io.Reader) error) {
	body := guest.ReadBody(stream)
	err := take(body)
	_, _ = io.Copy(io.Discard, body)
	_ = guest.Send(stream, guest.Failed(err))
}

func put(stream io.ReadWriter, p guest.Put) (func(), error) {
	r, err := newReplacement(p.Path, p.Mode)
	if err != nil {
		return nil, err
	}
	return func() { receive(stream, r.fill) }, nil
}

// replacement is a file that takes another's place once it is whole.
type replacement struct {
	*os.File
	path string
}

// newReplacement follows a link, and keeps the old file's owner and, unless one is given, its mode.
func newReplacement(path string, mode fs.FileMode) (replacement, error) {
	if real, err := filepath.EvalSymlinks(path); err == nil {
		path = real
	}
	old, err := os.Lstat(path)
	exists := err == nil && old.Mode().IsRegular()
	if err == nil && !exists && old.Mode()&fs.ModeSymlink == 0 {
		return replacement{}, &fs.PathError{Op: "write", Path: path, Err: errNotRegular}
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return replacement{}, err
	}
	f, err := os.CreateTemp(filepath.Dir(path), ".partial-")
	if err != nil {
		return replacement{}, &fs.PathError{Op: "write", Path: path, Err: errors.Unwrap(err)}
	}
	if exists {
		mode = cmp.Or(mode, old.Mode())
		stat := old.Sys().(*syscall.Stat_t)
		_ = f.Chown(int(stat.Uid), int(stat.Gid)) // A shared folder may not let us.
	}
	_ = f.Chmod(cmp.Or(mode, 0o644).Perm())
	return replacement{f, path}, nil
}

func (r replacement) fill(content io.Reader) error {
	_, err := io.CopyBuffer(struct{ io.Writer }{r.File}, content, make([]byte, 64<<10))
	if err = cmp.Or(err, r.Close()); err == nil {
		err = os.Rename(r.Name(), r.path)
	}
	if err != nil {
		_ = os.Remove(r.Name())
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		failure.Path = r.path
	}
	return err
}
