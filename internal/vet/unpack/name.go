package unpack

import (
	"fmt"
	"iter"
	"path"
	"strings"
)

const (
	maxPathBytes = 1024
	maxNameBytes = 255
	maxDepth     = 64
)

// cleanName returns an entry's name as a relative slash path, "." for the top.
// It refuses what would escape on any system, so an archive gets the same answer everywhere.
func cleanName(name string) (string, error) {
	if len(name) > maxPathBytes {
		return "", fmt.Errorf("entry %.80q… has a path longer than %d bytes; shorten it", name, maxPathBytes)
	}
	if strings.ContainsRune(name, 0) {
		return "", fmt.Errorf("entry %q has a NUL byte in its name; do not trust this archive", name)
	}
	slashed := strings.ReplaceAll(name, `\`, "/")
	if strings.HasPrefix(slashed, "/") || hasDrive(slashed) {
		return "", escapes(name, "by an absolute path")
	}
	for part := range strings.SplitSeq(slashed, "/") {
		if part == ".." {
			return "", escapes(name, `by ".."`)
		}
		if len(part) > maxNameBytes {
			return "", fmt.Errorf("entry %.80q… has a name longer than %d bytes; shorten it", name, maxNameBytes)
		}
	}
	clean := path.Clean(name)
	if strings.Count(clean, "/") >= maxDepth {
		return "", fmt.Errorf("entry %.80q… lies more than %d folders deep; flatten it", name, maxDepth)
	}
	return clean, nil
}

func hasDrive(name string) bool {
	return len(name) > 2 && name[1:3] == ":/" && 'a' <= name[0]|0x20 && name[0]|0x20 <= 'z'
}

func escapes(name, how string) error {
	return fmt.Errorf("entry %q escapes its folder %s; do not unpack this archive with other tools", name, how)
}

// parents yields the folders above a clean name, outermost first.
func parents(name string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for i := range len(name) {
			if name[i] == '/' && !yield(name[:i]) {
				return
			}
		}
	}
}
