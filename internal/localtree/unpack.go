package localtree

import (
	"archive/tar"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// The bounds of a tar, beside its bytes.
const (
	maxEntries = 500_000
	maxDepth   = 256
	maxNames   = 64 << 20
)

// ErrTooLarge means that a tar's files have more bytes than the caller allows.
var ErrTooLarge = errors.New("it is over the limit of size")

// Unpack lays a tar down in a folder, which it makes, beside what is there. The folder changes only
// once all of the tar has been read. It tells leftOut of pipes, devices and links that lead outside.
func Unpack(from io.Reader, dir string, maxBytes int64, leftOut func(name, why string)) error {
	// The work is done where a rename reaches the folder.
	near, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		near = filepath.Dir(near)
	}
	if err := os.MkdirAll(near, 0o755); err != nil {
		return err
	}
	work, err := os.MkdirTemp(near, ".partial-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)
	root, err := os.OpenRoot(work)
	if err != nil {
		return err
	}
	s := staging{root: root, bytesLeft: maxBytes, leftOut: leftOut, folders: map[string]*tar.Header{".": nil}}
	if err := cmp.Or(s.fill(from), root.Close()); err != nil {
		return err
	}
	return s.publish(work, dir)
}

// staging is a folder of our own that is being filled. It has no link until all else is in it.
type staging struct {
	root           *os.Root
	bytesLeft      int64
	entries, names int
	leftOut        func(name, why string)
	// folders has all that were made, each with its header if it had one.
	folders map[string]*tar.Header
	links   [][2]string
}

func (s *staging) fill(from io.Reader) error {
	for archive := tar.NewReader(from); ; {
		h, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		if err := s.add(h, archive); err != nil {
			return fmt.Errorf("%.200q: %w", h.Name, err)
		}
	}
	// A failure may be told after the tar's own end.
	if _, err := io.Copy(io.Discard, io.LimitReader(from, 1<<20)); err != nil {
		return err
	}
	for _, link := range s.links {
		if err := s.root.Symlink(link[1], link[0]); err != nil {
			return err
		}
	}
	return nil
}

func localName(name string) (string, error) {
	switch name = filepath.Clean(filepath.FromSlash(name)); {
	case !filepath.IsLocal(name):
		return "", errors.New("the name leads outside the folder")
	case strings.Count(name, string(filepath.Separator)) >= maxDepth:
		return "", fmt.Errorf("folders are nested more than %d deep", maxDepth)
	}
	return name, nil
}

func (s *staging) count(names int) error {
	if s.entries, s.names = s.entries+1, s.names+names; s.entries > maxEntries || s.names > maxNames {
		return fmt.Errorf("there are over %d entries, or %d MiB of names; copy the folder in parts", maxEntries, maxNames>>20)
	}
	return nil
}

func (s *staging) mkdir(name string) error {
	if _, made := s.folders[name]; made {
		return nil
	}
	if err := cmp.Or(s.count(len(name)), s.mkdir(filepath.Dir(name))); err != nil {
		return err
	}
	s.folders[name] = nil
	return s.root.Mkdir(name, 0o755)
}

func (s *staging) add(h *tar.Header, content io.Reader) error {
	name, err := localName(h.Name)
	if err = cmp.Or(err, s.count(len(h.Name)+len(h.Linkname))); err != nil {
		return err
	}
	if h.Typeflag == tar.TypeDir {
		err := s.mkdir(name)
		s.folders[name] = &tar.Header{Mode: h.Mode, ModTime: h.ModTime}
		return err
	}
	if err := s.mkdir(filepath.Dir(name)); err != nil {
		return err
	}
	switch h.Typeflag {
	case tar.TypeReg:
		return s.write(name, h, content)
	case tar.TypeLink:
		first, err := localName(h.Linkname)
		if err != nil {
			return err
		}
		return s.root.Link(first, name)
	case tar.TypeSymlink:
		if target := filepath.FromSlash(h.Linkname); staysInside(name, target) {
			s.links = append(s.links, [2]string{strings.Clone(name), strings.Clone(target)})
		} else {
			s.leftOut(name, "it is a link that may lead outside the folder")
		}
	default:
		s.leftOut(name, notPlain)
	}
	return nil
}

// staysInside allows dots only at the start of a target: after a name that is itself a link, they
// could lead anywhere.
func staysInside(name, target string) bool {
	separator := string(filepath.Separator)
	parts := slices.DeleteFunc(strings.Split(target, separator), func(part string) bool { return part == "." })
	ups := 0
	for ups < len(parts) && parts[ups] == ".." {
		ups++
	}
	rooted := target == "" || strings.HasPrefix(target, separator) || filepath.VolumeName(target) != ""
	return !rooted && ups <= strings.Count(name, separator) && !slices.Contains(parts[ups:], "..")
}

func (s *staging) write(name string, h *tar.Header, content io.Reader) error {
	if s.bytesLeft -= h.Size; s.bytesLeft < 0 {
		return ErrTooLarge
	}
	f, err := s.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(f, content)
	err = cmp.Or(err, f.Chmod(fs.FileMode(h.Mode).Perm()), f.Close())
	_ = s.root.Chtimes(name, h.ModTime, h.ModTime) // Not every file system has every time.
	return err
}

// publish moves all from work into dir, unless a folder and something else would have one name.
func (s *staging) publish(work, dir string) error {
	var moves []string
	err := filepath.WalkDir(work, func(file string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		name, _ := filepath.Rel(work, file)
		look := os.Lstat
		if name == "." {
			look = os.Stat // The caller may name a link.
		}
		switch old, err := look(filepath.Join(dir, name)); {
		case err != nil && !errors.Is(err, fs.ErrNotExist):
			return err
		case err == nil && old.IsDir() != entry.IsDir():
			return fmt.Errorf("%q is in the way: only one of it and its copy is a folder; move it, or copy to another place", filepath.Join(dir, name))
		case err == nil && old.IsDir():
			delete(s.folders, name) // It keeps its own mode.
			return nil
		}
		if moves = append(moves, name); entry.IsDir() {
			return fs.SkipDir
		}
		return nil
	})
	for _, name := range moves {
		if err == nil {
			err = os.Rename(filepath.Join(work, name), filepath.Join(dir, name))
		}
	}
	if err != nil {
		return err
	}
	// A folder's mode may shut us out, so those within it come first.
	names := slices.SortedFunc(maps.Keys(s.folders), func(a, b string) int { return len(filepath.Join(dir, b)) - len(filepath.Join(dir, a)) })
	for _, name := range names {
		h, folder := cmp.Or(s.folders[name], &tar.Header{Mode: 0o755}), filepath.Join(dir, name)
		_ = os.Chtimes(folder, h.ModTime, h.ModTime)
		err = cmp.Or(err, os.Chmod(folder, h.FileInfo().Mode()&(fs.ModePerm|fs.ModeSticky)))
	}
	return err
}
