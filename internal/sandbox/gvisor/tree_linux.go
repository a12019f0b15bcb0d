package gvisor

import (
	"cmp"
	"maps"
	"slices"

	"golang.org/x/sys/unix"

	"belljar/internal/sandbox"
)

// entry is what is known of a file. The zero entry means that there is none.
type entry struct {
	mode             uint16
	inode, size, sum uint64
	watched          bool
}

func (e entry) exists() bool { return e.mode != 0 }
func (e entry) isDir() bool  { return e.mode&unix.S_IFMT == unix.S_IFDIR }

// identity is what a file keeps when it is renamed. The inode will not do for all: an overlay
// copies the file that it renames.
func (e entry) identity() entry {
	if e.size > 0 {
		e.inode = 0
	}
	return e
}

// tree maps paths to entries.
type tree map[string]entry

// maxChangeBytes keeps an answer within one frame, however its paths are escaped.
const maxChangeBytes = 600 << 10

// compare lists how now differs from before. Where either is silent about a path, base speaks.
func compare(base, before, now tree) sandbox.Changes {
	get := func(t tree, path string) entry {
		if e, ok := t[path]; ok {
			return e
		}
		return base[path]
	}
	paths := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(now))
	slices.Sort(paths)
	paths = slices.Compact(paths)

	var all []sandbox.Change
	vanished := map[entry][]string{}
	for _, path := range paths {
		if old := get(before, path); old.exists() && !now[path].exists() {
			vanished[old.identity()] = append(vanished[old.identity()], path)
		}
	}
	for _, path := range paths {
		old, cur := get(before, path), now[path]
		change := sandbox.Change{Path: path, Dir: cur.isDir()}
		switch from := vanished[cur.identity()]; {
		case !cur.exists() || old.mode == cur.mode && old.size == cur.size && old.sum == cur.sum:
			continue
		case len(from) > 0:
			change.Op, change.From = sandbox.Renamed, from[0]
			vanished[cur.identity()] = from[1:]
		case old.exists():
			change.Op = sandbox.Changed
		default:
			change.Op = sandbox.Created
		}
		all = append(all, change)
	}
	for old, paths := range vanished {
		for _, path := range paths {
			all = append(all, sandbox.Change{Op: sandbox.Deleted, Path: path, Dir: old.isDir()})
		}
	}
	slices.SortFunc(all, func(a, b sandbox.Change) int { return cmp.Compare(a.Path, b.Path) })

	size := 0
	for i, change := range all {
		if size += len(change.Path) + len(change.From) + 10; size > maxChangeBytes {
			return sandbox.Changes{Files: all[:i], Incomplete: "the guest changed more files at once than can be listed"}
		}
	}
	return sandbox.Changes{Files: all}
}
