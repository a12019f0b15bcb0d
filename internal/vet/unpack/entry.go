package unpack

import (
	"io"
	"io/fs"
)

// An entry is one member of an archive or a folder. It is valid only during its visit.
type entry struct {
	name string      // as the source spells it: not to be trusted before cleanName
	mode fs.FileMode // a hard link is given ModeSymlink
	size int64       // open never yields more than this
	open func() (io.ReadCloser, error)
}

// A walker visits entries in order, until visit fails.
type walker func(visit func(entry) error) error

func (e entry) isLink() bool     { return e.mode&fs.ModeSymlink != 0 }
func (e entry) executable() bool { return e.mode&0o111 != 0 }

// irregular says why an entry is never laid down, or "" for a file or a folder.
func (e entry) irregular() string {
	switch {
	case e.isLink():
		return "link"
	case e.mode.IsDir(), e.mode.IsRegular():
		return ""
	}
	return "device, pipe or socket"
}
