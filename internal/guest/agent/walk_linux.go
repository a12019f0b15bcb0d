package agent

import (
	"context"
	"errors"
	"io/fs"
	"path"

	"golang.org/x/sys/unix"

	"belljar/internal/guest"
)

// maxDepth bounds the descriptors that one walk holds.
const maxDepth = 512

var errTooDeep = &guest.Refusal{Cause: guest.TooLarge, Text: "folders are nested more than 512 deep"}

// found is a file that a walk has come to.
type found struct {
	place
	// below is its path from where the walk began.
	below string
	depth int
	info  unix.Stat_t
	// denied, if it is set, hears of what a shared folder does not let us read, and the walk goes on.
	denied func(found) error
}

// vanished says whether a name has gone, or become something else, since it was listed.
func vanished(err error) bool {
	return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP)
}

// walk visits all that is in a folder, in order, and follows no link. visit may return fs.SkipDir.
func walk(ctx context.Context, f found, visit func(found) error) error {
	if f.depth == maxDepth {
		return errTooDeep
	}
	inside, err := f.enter()
	if err != nil {
		return f.unlessVanished(err)
	}
	defer inside.close()
	names, err := inside.names()
	if err != nil {
		return f.unlessVanished(err)
	}
	for _, name := range names {
		next := found{place: place{inside, name}, below: path.Join(f.below, name), depth: f.depth + 1, denied: f.denied}
		if private(next.path()) {
			continue
		}
		if next.info, err = next.stat(); err != nil {
			err = next.unlessVanished(err)
		} else if err = visit(next); err == nil && isFolder(next.info) && !isKernels(next.path()) {
			err = walk(ctx, next, visit)
		}
		if err != nil && !errors.Is(err, fs.SkipDir) {
			return err
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
	}
	return nil
}

func isKernels(real string) bool { return real == "/proc" || real == "/sys" }

func (f found) unlessVanished(err error) error {
	if f.depth > 0 && vanished(err) {
		return nil
	}
	if f.depth > 0 && f.denied != nil && errors.Is(err, fs.ErrPermission) {
		return f.denied(f)
	}
	return about(f.path(), err)
}

// start finds where a walk begins, following links.
func start(name string) (found, error) {
	p, err := findPlace(name)
	if err == nil {
		p, err = p.follow()
	}
	if err != nil {
		return found{}, err
	}
	info, err := p.stat()
	if err != nil {
		p.close()
	}
	return found{place: p, info: info}, err
}

// removeAll stays on its mount: a mount point refuses to go before it is entered.
func (p place) removeAll(depth int) error {
	err := p.remove()
	if !errors.Is(err, unix.ENOTEMPTY) {
		return err
	}
	if depth == maxDepth {
		return errTooDeep
	}
	inside, err := p.enter()
	if err != nil {
		return err
	}
	defer inside.close()
	names, err := inside.names()
	if err != nil {
		return err
	}
	for _, name := range names {
		next := place{inside, name}
		if err := next.removeAll(depth + 1); err != nil && !errors.Is(err, unix.ENOENT) {
			return about(next.path(), err)
		}
	}
	return p.remove()
}

func (p place) remove() error {
	err := unix.Unlinkat(p.fd, p.name, 0)
	if errors.Is(err, unix.EISDIR) {
		return unix.Unlinkat(p.fd, p.name, unix.AT_REMOVEDIR)
	}
	return err
}
