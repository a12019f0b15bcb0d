// Package transfer copies files and folders into, out of and between sandboxes, as `belljar sandbox cp` does.
package transfer

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"belljar/client"
	"belljar/internal/api"
	"belljar/internal/atomicfile"
	"belljar/internal/localtree"
)

// End is a path in the sandbox ID or, without one, on this machine.
type End struct{ ID, Path string }

// Ends reads ID:PATH or a local path from each argument. A local file's name wins, where that leaves a sandbox.
func Ends(source, destination string) (from, to End) {
	from, to = endOf(source), endOf(destination)
	if _, err := os.Lstat(source); err == nil && to.ID != "" {
		from = End{Path: source}
	} else if from.ID != "" && to.ID != "" {
		if _, err := os.Lstat(destination); err == nil {
			to = End{Path: destination}
		}
	}
	return from, to
}

func endOf(arg string) End {
	// One letter is a drive's.
	if id, name, ok := strings.Cut(arg, ":"); ok && len(id) > 1 && !strings.ContainsAny(id, `/\. `) {
		return End{id, name}
	}
	return End{Path: arg}
}

func (e End) standard() bool { return e == End{Path: "-"} }

func (e End) slashed() string {
	if e.ID == "" {
		return filepath.ToSlash(e.Path)
	}
	return e.Path
}

// Copier needs every field but User.
type Copier struct {
	*client.Client
	// User owns the copies in a sandbox. Default: its root.
	User string
	// MaxBytes bounds what is written to this machine's files.
	MaxBytes int64
	// Stdin and Print stand for the end "-". With tar, the content is a folder's.
	Stdin func() io.Reader
	Print func(content io.Reader, tar bool) error
	// LeftOut is told of each thing in a folder that is not copied.
	LeftOut func(name, why string)
}

// mode returns the type and permissions of what is at an end, following links.
func (c Copier) mode(ctx context.Context, e End) (fs.FileMode, error) {
	if e.ID == "" {
		info, err := os.Stat(e.Path)
		if err != nil {
			return 0, err
		}
		return info.Mode(), nil
	}
	info, err := c.Sandbox(e.ID).StatFile(ctx, e.Path, true)
	bits, _ := strconv.ParseUint(info.Mode, 8, 12)
	mode := fs.FileMode(bits).Perm()
	if info.Type == api.TypeFolder {
		mode |= fs.ModeDir
	}
	return mode, err
}

// Copy puts from into to if that is a folder, and otherwise in its place.
func (c Copier) Copy(ctx context.Context, from, to End) error {
	var intoFolder bool
	if !to.standard() {
		// Whatever is wrong with it, the write will say.
		mode, _ := c.mode(ctx, to)
		intoFolder = mode.IsDir()
	}
	if from.standard() {
		return c.send(ctx, c.Stdin(), to, intoFolder || strings.HasSuffix(to.Path, "/"), "")
	}
	mode, err := c.mode(ctx, from)
	if err != nil {
		return err
	}
	// The copy's name is the one that was typed: a sandbox has no say in it.
	intoFolder = intoFolder || !mode.IsDir() && strings.HasSuffix(to.slashed(), "/")
	if name := path.Base(from.slashed()); intoFolder && name != ".." && name != "/" {
		to.Path = cmp.Or(to.Path, ".") + "/" + name
	}
	content, err := c.open(ctx, from, mode.IsDir())
	if err != nil {
		return err
	}
	defer content.Close()
	switch {
	case to.ID != "" && mode&fs.ModeType != 0:
		return c.send(ctx, content, to, mode.IsDir(), "")
	case to.ID != "":
		return c.send(ctx, content, to, false, fmt.Sprintf("%03o", uint32(mode.Perm())))
	case to.standard():
		return c.Print(content, mode.IsDir())
	case mode.IsDir():
		return localtree.Unpack(content, to.Path, c.MaxBytes, c.LeftOut)
	}
	return c.save(content, to.Path, mode)
}

func (c Copier) send(ctx context.Context, content io.Reader, to End, tree bool, mode string) error {
	if tree {
		return c.Sandbox(to.ID).PushTree(ctx, to.Path, content, c.User)
	}
	_, err := c.Sandbox(to.ID).WriteFile(ctx, to.Path, content, client.Writing{Mode: mode, User: c.User})
	return err
}

// open returns a file's bytes, or a folder's tar.
func (c Copier) open(ctx context.Context, from End, folder bool) (io.ReadCloser, error) {
	switch {
	case from.ID != "" && folder:
		return c.Sandbox(from.ID).PullTree(ctx, from.Path)
	case from.ID != "":
		return c.Sandbox(from.ID).ReadFile(ctx, from.Path, 0, 0)
	case !folder:
		return os.Open(from.Path)
	}
	return localtree.Packing(from.Path, c.LeftOut), nil
}

// save replaces a local file once all of the new one has come.
func (c Copier) save(content io.Reader, name string, mode fs.FileMode) error {
	fill := func(f *os.File) error {
		n, err := io.Copy(f, io.LimitReader(content, c.MaxBytes+1))
		if n > c.MaxBytes {
			return localtree.ErrTooLarge
		}
		return err
	}
	// A pipe or a device, such as /dev/null, is to be written to, not replaced.
	if old, err := os.Stat(name); err == nil && !old.Mode().IsRegular() {
		f, err := os.OpenFile(name, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		return cmp.Or(fill(f), f.Close())
	}
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	return atomicfile.Replace(name, func(f *os.File) error { return cmp.Or(fill(f), f.Chmod(mode)) })
}
