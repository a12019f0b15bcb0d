package accept

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"belljar/internal/text"
	"belljar/internal/vet/source"
)

const (
	maxBytes = 1 << 20
	// maxLinks is more than any system follows.
	maxLinks = 255
)

// ErrInsideTarget means that the target could have written the list, or chosen which one is read.
var ErrInsideTarget = errors.New("a target cannot excuse itself")

// Load reads the list at path, for use on the target that was asked for.
func Load(path string, asked source.Target) (List, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return List{}, err
	}
	if _, err := os.Lstat(absolute); err != nil {
		return List{}, fmt.Errorf("cannot read the accepted findings: %w", err)
	}
	if asked.Path != "" {
		target, err := os.Stat(asked.Path)
		if err != nil {
			return List{}, fmt.Errorf("cannot read the target: %w", err)
		}
		if LeadsInto(absolute, target) {
			return List{}, fmt.Errorf("%s lies inside %s, and %w; keep the file outside what is vetted", path, asked.Path, ErrInsideTarget)
		}
	}
	data, err := read(absolute)
	if err != nil {
		return List{}, fmt.Errorf("cannot read the accepted findings: %w", err)
	}
	entries, err := parse(text.Decode(data), filepath.Dir(absolute))
	if err != nil {
		return List{}, fmt.Errorf("%s:%w", path, err)
	}
	return List{path, entries}, nil
}

func read(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxBytes+1))
	if len(data) > maxBytes {
		return nil, fmt.Errorf("%s is larger than %d MiB", path, maxBytes>>20)
	}
	return data, err
}

// LeadsInto follows a path a name at a time, and says whether it is the target or takes any name
// from inside it. Where it ends is not enough: a link in the target can point anywhere.
func LeadsInto(path string, target os.FileInfo) bool {
	isTarget := func(path string) bool {
		info, err := os.Stat(path)
		return err == nil && os.SameFile(info, target)
	}
	at, names := split(path)
	for links := 0; len(names) > 0; {
		name := names[0]
		if name != "." && name != ".." && isTarget(at) {
			return true
		}
		next := filepath.Join(at, name)
		link, err := os.Readlink(next)
		if err != nil {
			at, names = next, names[1:]
			continue
		}
		if links++; links > maxLinks {
			return false // It cannot be opened either.
		}
		root, more := split(link)
		if names = slices.Concat(more, names[1:]); filepath.IsAbs(link) {
			at = root
		}
	}
	return isTarget(at)
}

func split(path string) (root string, names []string) {
	volume := filepath.VolumeName(path)
	return volume + string(filepath.Separator), strings.FieldsFunc(filepath.ToSlash(path[len(volume):]), func(r rune) bool { return r == '/' })
}
