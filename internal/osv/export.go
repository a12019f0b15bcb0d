package osv

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"belljar/internal/bounded"
)

// export is a copy of the database on disk: a zip, or a folder of records and zips.
type export struct{ path, cacheDir string }

func (e export) lookup(ctx context.Context, packages []Package) (map[Package][]*record, error) {
	s := newSearch(packages)
	// Messages go into a report that may be published, so they do not give the path.
	if err := e.read(ctx, s); err != nil {
		return nil, fmt.Errorf("the OSV export that BELLJAR_OSV names cannot be read: %w", err)
	}
	if missing := s.unseen(); len(missing) > 0 {
		return s.found, fmt.Errorf("the OSV export that BELLJAR_OSV names has no records for %s", strings.Join(missing, " or "))
	}
	return s.found, nil
}

func (e export) read(ctx context.Context, s *search) error {
	info, err := os.Stat(e.path)
	switch {
	case err != nil:
		return withoutPath(err)
	case !info.IsDir() && filepath.Ext(e.path) == ".json":
		return readRecords(ctx, []entry{fileEntry(e.path)}, s.use)
	case !info.IsDir():
		return e.readZip(ctx, s, e.path)
	}
	var loose []entry
	err = fs.WalkDir(os.DirFS(e.path), ".", func(name string, d fs.DirEntry, err error) error {
		switch file := filepath.Join(e.path, filepath.FromSlash(name)); {
		case err != nil:
			return withoutPath(err)
		case d.IsDir() && name != "." && (d.Name()[0] == '.' || s.passesOver(d.Name())):
			return fs.SkipDir
		case d.IsDir():
		case path.Ext(name) == ".json":
			loose = append(loose, fileEntry(file))
		case path.Ext(name) == ".zip" && !s.passesOver(strings.TrimSuffix(d.Name(), ".zip")):
			return e.readZip(ctx, s, file)
		}
		return ctx.Err()
	})
	if err != nil {
		return err
	}
	return readRecords(ctx, loose, s.use)
}

// An entry is one JSON file, on disk or in a zip.
type entry struct {
	name string
	open func() (io.ReadCloser, error)
}

func fileEntry(file string) entry {
	return entry{filepath.Base(file), func() (io.ReadCloser, error) { return os.Open(file) }}
}

// readRecords shares the entries among the processors: npm's export has some 200,000.
func readRecords(ctx context.Context, entries []entry, use func(i int, data []byte) error) error {
	var next atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	for range runtime.GOMAXPROCS(0) {
		group.Go(func() error {
			var buffer bytes.Buffer
			for i := next.Add(1) - 1; i < int64(len(entries)) && ctx.Err() == nil; i = next.Add(1) - 1 {
				err := entries[i].readInto(&buffer)
				if err == nil {
					err = use(int(i), buffer.Bytes())
				}
				if err != nil {
					return fmt.Errorf("%s: %w", entries[i].name, withoutPath(err))
				}
			}
			return ctx.Err()
		})
	}
	return group.Wait()
}

func (e entry) readInto(buffer *bytes.Buffer) error {
	r, err := e.open()
	if err != nil {
		return err
	}
	defer r.Close()
	buffer.Reset()
	if _, err = buffer.ReadFrom(io.LimitReader(r, maxRecordBytes+1)); buffer.Len() > maxRecordBytes || bounded.Heavy(buffer.Bytes()) {
		return errors.New("it is too large for a record")
	}
	return err
}

func withoutPath(err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return e.Err
	}
	return err
}
