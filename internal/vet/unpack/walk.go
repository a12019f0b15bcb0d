package unpack

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"syscall"
)

// folderWalker visits what lies below root, each folder sorted by name, following no link.
// A visit may return fs.SkipDir for a folder.
func folderWalker(root *os.Root, lim Limits) walker {
	return func(visit func(entry) error) error { return walkFolder(root, ".", lim, visit) }
}

func walkFolder(folder *os.Root, at string, lim Limits, visit func(entry) error) error {
	names, err := sortedNames(folder, lim)
	if err != nil {
		return err
	}
	for _, name := range names {
		info, err := folder.Lstat(name)
		if err != nil {
			return unreadable(path.Join(at, name), err)
		}
		e := entry{name: path.Join(at, name), mode: info.Mode()}
		if e.mode.IsRegular() {
			e.size = info.Size()
			e.open = func() (io.ReadCloser, error) { return openUnchanged(folder, e.name, info) }
		}
		err = visit(e)
		if err == nil && e.mode.IsDir() {
			err = descend(folder, e.name, info, lim, visit)
		}
		if err != nil && !errors.Is(err, fs.SkipDir) {
			return err
		}
	}
	return nil
}

func descend(parent *os.Root, name string, seen fs.FileInfo, lim Limits, visit func(entry) error) error {
	folder, err := parent.OpenRoot(seen.Name())
	if err != nil {
		return unreadable(name, err)
	}
	defer folder.Close()
	if now, err := folder.Stat("."); err != nil || !os.SameFile(seen, now) {
		return unreadable(name, cmp.Or(err, errChanged))
	}
	return walkFolder(folder, name, lim, visit)
}

func sortedNames(folder *os.Root, lim Limits) ([]string, error) {
	f, err := folder.Open(".")
	if err != nil {
		return nil, err
	}
	defer f.Close()
	names, err := f.Readdirnames(lim.Files + 1)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if len(names) > lim.Files {
		return nil, tooMany(lim)
	}
	slices.Sort(names)
	return names, nil
}

var errChanged = errors.New("it changed while it was being copied")

// openUnchanged opens the very file that was seen, not a link or a pipe that took its place since.
func openUnchanged(folder *os.Root, name string, seen fs.FileInfo) (io.ReadCloser, error) {
	f, err := folder.OpenFile(seen.Name(), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, unreadable(name, err)
	}
	if now, err := f.Stat(); err != nil || !os.SameFile(seen, now) {
		_ = f.Close()
		return nil, unreadable(name, cmp.Or(err, errChanged))
	}
	return struct {
		io.Reader
		io.Closer
	}{io.LimitReader(f, seen.Size()), f}, nil
}

func unreadable(name string, cause error) error {
	if inner, ok := errors.AsType[*fs.PathError](cause); ok {
		cause = inner.Err
	}
	return fmt.Errorf("cannot read %q (%w); make it readable or move it away, and try again", name, cause)
}
