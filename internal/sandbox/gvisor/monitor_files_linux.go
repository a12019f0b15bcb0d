package gvisor

import (
	"hash/maphash"
	"slices"
	"strings"

	"gvisor.dev/gvisor/pkg/abi/linux"
	"gvisor.dev/gvisor/pkg/context"
	"gvisor.dev/gvisor/pkg/fspath"
	"gvisor.dev/gvisor/pkg/sentry/kernel"
	"gvisor.dev/gvisor/pkg/sentry/kernel/auth"
	"gvisor.dev/gvisor/pkg/sentry/vfs"
	"gvisor.dev/gvisor/pkg/usermem"

	"belljar/internal/sandbox"
)

// Bounds on one look at the guest's files.
const (
	maxEntries   = 100_000
	maxPathBytes = 4096
	maxHashed    = 2 << 30
)

// fileWatch finds changes by comparing contents. Events and times would miss writes through
// mmap, and a guest can set times back. The hash's key is unknown to the guest.
type fileWatch struct {
	k    *kernel.Kernel
	seed maphash.Seed
	buf  []byte
	last tree
	// layers remembers what was looked up under the overlays, which never changes.
	layers tree
	opens  openWatch
}

func newFileWatch(k *kernel.Kernel) *fileWatch {
	return &fileWatch{k: k, seed: maphash.MakeSeed(), last: tree{}, layers: tree{}}
}

// look is one pass over the files.
type look struct {
	*fileWatch
	ctx        context.Context
	creds      *auth.Credentials
	root       vfs.VirtualDentry
	found      tree
	hashed     int64
	incomplete string
	// spared holds the watched files that this look met, and did not open.
	spared map[string]bool
}

func (w *fileWatch) look(do func(*look)) {
	if w.buf == nil {
		w.buf = make([]byte, 128<<10)
	}
	ctx := w.k.SupervisorContext()
	root := w.k.GlobalInitMountNamespace().Root(ctx)
	defer root.DecRef(ctx)
	do(&look{fileWatch: w, ctx: ctx, creds: auth.NewRootCredentials(w.k.RootUserNamespace()), root: root, found: tree{}, spared: map[string]bool{}})
}

func (l *look) changes() sandbox.Changes {
	w, root, opened := l.fileWatch, l.root, l.opened()
	for _, path := range sandbox.WritablePaths() {
		l.walk(root, path, path, nil)
	}
	l.walk(root, sandbox.UpperPath, sandbox.UpperPath, nil)

	// An overlay's writes are told by the path that the guest knows, against the layer beneath.
	now := tree{}
	for path, e := range l.found {
		if shown, ok := strings.CutPrefix(path, sandbox.UpperPath); ok {
			if _, known := w.layers[shown]; !known {
				w.layers[shown] = l.entry(root, sandbox.LayersPath+shown)
			}
			path = shown
		}
		now[path] = e
	}
	changes := compare(w.layers, w.last, now)
	if l.incomplete != "" {
		changes.Incomplete = l.incomplete
	}
	w.last = now
	// What was opened meanwhile, we opened, unless it is a file that we spare.
	changes.Opened = append(opened, slices.DeleteFunc(l.opened(), func(path string) bool { return !l.spared[path] })...)
	return changes
}

func (l *look) at(dir vfs.VirtualDentry, name string) *vfs.PathOperation {
	return &vfs.PathOperation{Root: l.root, Start: dir, Path: fspath.Parse(name)}
}

// walk records all below the folder name, without leaving its mount.
func (l *look) walk(parent vfs.VirtualDentry, name, path string, mount *vfs.Mount) {
	dir, err := l.k.VFS().OpenAt(l.ctx, l.creds, l.at(parent, name),
		&vfs.OpenOptions{Flags: linux.O_DIRECTORY | linux.O_NOFOLLOW | linux.O_NOATIME})
	if err != nil {
		return // It has just been removed, or the sandbox has no overlays.
	}
	defer dir.DecRef(l.ctx)
	if mount != nil && dir.Mount() != mount {
		return
	}
	var names []string
	_ = dir.IterDirents(l.ctx, vfs.IterDirentsCallbackFunc(func(d vfs.Dirent) error {
		if d.Name != "." && d.Name != ".." && len(names) <= maxEntries {
			names = append(names, d.Name)
		}
		return nil
	}))
	for _, name := range names {
		child := path + "/" + name
		switch {
		case child == sandbox.WorkPath:
		case strings.HasSuffix(path, "/__pycache__") && strings.HasSuffix(name, ".pyc"):
			// Python makes these by the thousand, and no rule counts them.
		case len(l.found) >= maxEntries:
			l.incomplete = "the guest made more files than can be compared"
			return
		case len(child) > maxPathBytes:
			l.incomplete = "the guest made paths too long to be compared"
		default:
			e := l.entry(dir.VirtualDentry(), name)
			if l.found[child] = e; e.watched {
				l.spared[child] = true
			}
			if e.isDir() {
				l.walk(dir.VirtualDentry(), name, child, dir.Mount())
			}
		}
	}
}

// entry describes one file. It is the zero entry for none, and for an overlay's mark of deletion.
func (l *look) entry(dir vfs.VirtualDentry, name string) entry {
	at := l.at(dir, name)
	stat, err := l.k.VFS().StatAt(l.ctx, l.creds, at, &vfs.StatOptions{Mask: linux.STATX_BASIC_STATS})
	if err != nil || stat.Mode&linux.S_IFMT == linux.S_IFCHR {
		return entry{}
	}
	e := entry{mode: stat.Mode, inode: stat.Ino}
	switch stat.Mode & linux.S_IFMT {
	case linux.S_IFLNK:
		target, _ := l.k.VFS().ReadlinkAt(l.ctx, l.creds, at)
		e.size, e.sum = stat.Size, maphash.String(l.seed, target)
	case linux.S_IFREG:
		if e.size, e.watched = stat.Size, l.opens.files[fileID{stat.DevMajor, stat.DevMinor, stat.Ino}]; e.watched {
			e.sum = uint64(stat.Mtime.ToNsec()) // Whoever changes it has opened it, which is seen in any case.
		} else {
			e.sum = l.hash(at, stat.Size)
		}
	}
	return e
}

func (l *look) hash(at *vfs.PathOperation, size uint64) uint64 {
	if size > uint64(maxHashed-l.hashed) {
		l.incomplete = "the guest's files were too large to be compared"
		return 0
	}
	f, err := l.k.VFS().OpenAt(l.ctx, l.creds, at, &vfs.OpenOptions{Flags: linux.O_NOFOLLOW | linux.O_NONBLOCK | linux.O_NOATIME})
	if err != nil {
		return 0
	}
	defer f.DecRef(l.ctx)
	var h maphash.Hash
	h.SetSeed(l.seed)
	for left := int64(size); left > 0; {
		n, _ := f.Read(l.ctx, usermem.BytesIOSequence(l.buf[:min(left, int64(len(l.buf)))]), vfs.ReadOptions{})
		if n == 0 {
			break
		}
		_, _ = h.Write(l.buf[:n])
		left -= n
		l.hashed += n
	}
	return h.Sum64()
}
