package gitrepo

import (
	"archive/tar"
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
)

const (
	// maxListing bounds a tree that names itself over and over.
	maxListing = 32 << 20
	lfsPointer = "version https://git-lfs.github.com/spec/"
)

// Absent lists what a tree only points to.
type Absent struct{ Submodules, LargeFiles []string }

type entry struct {
	mode, id, path string
	size           int64
}

// WriteTar writes a folder of the commit, or all of it for "", under one top folder. Unlike
// `git archive`, it heeds no attribute, by which a repository could keep files from our sight.
func (r *Repository) WriteTar(ctx context.Context, w io.Writer, folder string) (absent Absent, err error) {
	ctx, cancel := context.WithTimeout(ctx, timeLimit)
	defer cancel()
	entries, err := r.list(ctx, folder)
	if err != nil {
		return absent, err
	}
	var ids strings.Builder
	var files []entry
	var total int64
	for _, e := range entries {
		if e.mode == "160000" {
			absent.Submodules = append(absent.Submodules, e.path)
			continue
		}
		if total += e.size; total > r.maxBytes {
			return absent, fmt.Errorf("its files come to more than %d MiB; name the folder that matters", r.maxBytes>>20)
		}
		files = append(files, e)
		ids.WriteString(e.id + "\n")
	}
	archive := tar.NewWriter(w)
	// With this, the archive's digest covers the commit too.
	if err := archive.WriteHeader(&tar.Header{Typeflag: tar.TypeXGlobalHeader, PAXRecords: map[string]string{"comment": r.Commit}}); err != nil {
		return absent, err
	}
	err = r.read(ctx, ids.String(), func(blobs *bufio.Reader) error {
		for _, e := range files {
			if line, err := blobs.ReadString('\n'); err != nil || line != fmt.Sprintf("%s blob %d\n", e.id, e.size) {
				return fmt.Errorf("git cannot read %q; fetch it again", e.path)
			}
			if start, _ := blobs.Peek(int(min(e.size, int64(len(lfsPointer))))); string(start) == lfsPointer {
				absent.LargeFiles = append(absent.LargeFiles, e.path)
			}
			if err := e.copy(archive, blobs); err != nil {
				return err
			}
		}
		return archive.Close()
	}, "cat-file", "--batch")
	return absent, err
}

func (e entry) copy(archive *tar.Writer, blobs *bufio.Reader) error {
	header, to := &tar.Header{Name: "tree/" + e.path, Mode: 0o644, Size: e.size}, io.Writer(archive)
	switch e.mode {
	case "100755":
		header.Mode = 0o755
	case "120000": // The unpacker lists a link as left out.
		header.Typeflag, header.Linkname, header.Size, to = tar.TypeSymlink, "-", 0, io.Discard
	}
	if err := archive.WriteHeader(header); err != nil {
		return err
	}
	if _, err := io.CopyN(to, blobs, e.size); err != nil {
		return err
	}
	_, err := blobs.Discard(1)
	return err
}

// File returns the start of a file of the commit, or nil.
func (r *Repository) File(ctx context.Context, path string, limit int64) (data []byte) {
	_ = r.read(ctx, "", func(out *bufio.Reader) (err error) { // Any failure means that there is none.
		data, err = io.ReadAll(io.LimitReader(out, limit))
		return errors.Join(err, io.EOF)
	}, "cat-file", "blob", r.Commit+":"+path)
	if len(data) == 0 {
		return nil
	}
	return data
}

func (r *Repository) list(ctx context.Context, folder string) ([]entry, error) {
	tree := r.Commit + ":" + folder
	if kind, err := r.git(ctx, "cat-file", "-t", tree); err != nil || string(kind) != "tree\n" {
		return nil, fmt.Errorf("commit %.12s has no folder %s; check the path and the ref", r.Commit, folder)
	}
	var entries []entry
	err := r.read(ctx, "", func(out *bufio.Reader) error {
		listing, err := io.ReadAll(io.LimitReader(out, maxListing))
		if len(listing) == maxListing {
			return errors.New("it has too many files; name the folder that matters")
		} else if err == nil {
			entries, err = parseListing(listing)
		}
		return err
	}, "ls-tree", "-r", "-l", "-z", tree)
	return entries, err
}

func parseListing(listing []byte) (entries []entry, err error) {
	for line := range bytes.FieldsFuncSeq(listing, func(r rune) bool { return r == 0 }) {
		about, path, _ := strings.Cut(string(line), "\t")
		fields := strings.Fields(about)
		if len(fields) != 4 {
			return nil, errors.New("git listed its files in a form that belljar does not know")
		}
		size, _ := strconv.ParseUint(fields[3], 10, 48) // A submodule has none.
		entries = append(entries, entry{mode: fields[0], id: fields[2], path: path, size: int64(size)})
	}
	return entries, nil
}

// read hands git's output to use, and ends git if that fails.
func (r *Repository) read(ctx context.Context, input string, use func(*bufio.Reader) error, args ...string) error {
	cmd := r.command(ctx, args...)
	cmd.Stdin = strings.NewReader(input)
	out, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	if err := use(bufio.NewReader(out)); err != nil {
		_, _ = cmd.Process.Kill(), cmd.Wait()
		return err
	}
	if err := cmd.Wait(); err != nil {
		return fmt.Errorf("git %s failed (%w); the repository may be damaged", args[0], err)
	}
	return nil
}
