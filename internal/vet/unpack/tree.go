package unpack

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"sync"
	"syscall"
)

const bufferSize = 64 << 10

// buffers spares hundreds of small packages an allocation each.
var buffers = sync.Pool{New: func() any { return bufio.NewReaderSize(nil, bufferSize) }}

func buffered(r io.Reader) (b *bufio.Reader, release func()) {
	b = buffers.Get().(*bufio.Reader)
	b.Reset(r)
	return b, func() {
		b.Reset(nil)
		buffers.Put(b)
	}
}

// A tree writes files below one folder. Several trees may write below the same folder at once.
type tree struct {
	Result
	limits  Limits
	root    *os.Root
	folders map[string]bool // known to exist, and not to be links

	// Entries come grouped by folder, so keeping the last one open makes a file cost one openat.
	last     *os.Root
	lastName string
}

func openTree(dst string, lim Limits) (*tree, error) {
	if err := makeDestination(filepath.Clean(dst)); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(dst)
	if err != nil {
		return nil, err
	}
	return &tree{limits: lim, root: root, folders: map[string]bool{".": true}}, nil
}

func (t *tree) close() {
	if t.last != nil {
		_ = t.last.Close()
	}
	_ = t.root.Close()
}

// mkdir makes a folder and those above it.
func (t *tree) mkdir(name string) error {
	if t.folders[name] {
		return nil
	}
	if err := t.mkdir(path.Dir(name)); err != nil {
		return err
	}
	// One entry can imply dozens of folders, which the census does not see.
	if len(t.folders) > t.limits.Files {
		return tooMany(t.limits)
	}
	err := t.root.Mkdir(name, 0o755)
	switch {
	case err == nil:
		err = t.root.Chmod(name, 0o755) // whatever the umask: the guest may be another user
	case errors.Is(err, fs.ErrExist):
		var info fs.FileInfo
		if info, err = t.root.Lstat(name); err == nil && !info.IsDir() {
			return clash(name)
		}
	}
	t.folders[name] = err == nil
	return err
}

func clash(name string) error {
	return fmt.Errorf("%q is needed both as a folder and as something else; pack it again", name)
}

func (t *tree) enter(name string) (*os.Root, error) {
	if t.last != nil && t.lastName == name {
		return t.last, nil
	}
	if err := t.mkdir(name); err != nil {
		return nil, err
	}
	folder, err := t.root.OpenRoot(name)
	if err != nil {
		return nil, err
	}
	if t.last != nil {
		_ = t.last.Close()
	}
	t.last, t.lastName = folder, name
	return folder, nil
}

// create replaces a file instead of truncating it: that follows no link,
// and two writers of one name cannot mix their contents.
func (t *tree) create(name string, perm fs.FileMode) (*os.File, error) {
	folder, err := t.enter(path.Dir(name))
	if err != nil {
		return nil, err
	}
	base := path.Base(name)
	for {
		// O_NONBLOCK means nothing to a regular file, but saves package os four fcntl calls.
		f, err := folder.OpenFile(base, os.O_WRONLY|os.O_CREATE|os.O_EXCL|syscall.O_NONBLOCK, perm)
		if !errors.Is(err, fs.ErrExist) {
			return f, err
		}
		if info, err := folder.Lstat(base); err == nil && info.IsDir() {
			return nil, clash(name)
		}
		if err := folder.Remove(base); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
}

// write stores content under a clean name. The last writer of a name wins, as with tar.
func (t *tree) write(name string, executable bool, content io.Reader) error {
	perm := fs.FileMode(0o644)
	if executable {
		perm = 0o755
	}
	f, err := t.create(name, perm)
	if err != nil {
		return err
	}
	buffer, release := buffered(content)
	defer release()
	// Hiding the file's ReadFrom keeps the copy in our buffer, with no allocation for each file.
	n, err := buffer.WriteTo(struct{ io.Writer }{f})
	t.Files++
	t.Bytes += n
	return errors.Join(err, f.Chmod(perm), f.Close())
}

// copy stores a regular entry.
func (t *tree) copy(name string, e entry) error {
	content, err := e.open()
	if err != nil {
		return err
	}
	defer content.Close()
	return t.write(name, e.executable(), content)
}
