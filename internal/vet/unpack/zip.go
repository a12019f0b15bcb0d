package unpack

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"strings"

	"github.com/klauspost/compress/flate"
)

const (
	zipEncrypted = 1 // a bit of the header's flags

	// The whole index is held in memory, so it is bounded while it is read.
	zipIndexSlack         = 1 << 20
	zipIndexBytesPerEntry = 256
)

func zipWalker(file io.ReaderAt, size int64, lim Limits) (walker, error) {
	metered := &meteredAt{ReaderAt: file, allowance: zipIndexSlack + int64(lim.Files)*zipIndexBytesPerEntry}
	index, err := zip.NewReader(metered, size)
	switch {
	case metered.allowance < 0:
		return nil, tooMany(lim)
	case errors.Is(err, zip.ErrFormat):
		return nil, broken(errors.New("its index is missing, so it may be cut short"))
	case err != nil && !errors.Is(err, zip.ErrInsecurePath): // cleanName says it better
		return nil, broken(err)
	}
	metered.allowance = math.MaxInt64
	if err := checkZip(index.File, uint64(size)); err != nil {
		return nil, err
	}

	inflater := flate.NewReader(nil) // members are read one at a time
	index.RegisterDecompressor(zip.Deflate, func(r io.Reader) io.ReadCloser {
		_ = inflater.(flate.Resetter).Reset(r, nil) // it reads nothing, so it cannot fail
		return inflater
	})
	return func(visit func(entry) error) error {
		for _, f := range index.File {
			if err := visit(zipEntry(f)); err != nil {
				return err
			}
		}
		return nil
	}, nil
}

func checkZip(files []*zip.File, room uint64) error {
	for _, f := range files {
		switch {
		case f.Flags&zipEncrypted != 0:
			return fmt.Errorf("entry %.200q is encrypted; unpack the archive with its password, and give the folder", f.Name)
		case f.Method != zip.Store && f.Method != zip.Deflate:
			return fmt.Errorf("entry %.200q uses compression method %d; pack it again with Deflate, or give the folder", f.Name, f.Method)
		case f.CompressedSize64 > room:
			// Members that share their data could make us read one large file once for each.
			return broken(errors.New("its entries overlap"))
		}
		room -= f.CompressedSize64
	}
	return nil
}

// zipEntry may trust the stated size: package zip fails a member that outgrows it.
func zipEntry(f *zip.File) entry {
	e := entry{
		name: strings.ReplaceAll(f.Name, `\`, "/"), // as some Windows tools write them
		mode: f.Mode(),
		size: int64(min(f.UncompressedSize64, math.MaxInt64)),
		open: func() (io.ReadCloser, error) {
			content, err := f.Open()
			if err != nil {
				return nil, broken(err)
			}
			return member{content}, nil
		},
	}
	if strings.HasSuffix(e.name, "/") {
		e.mode |= fs.ModeDir
	}
	return e
}

type meteredAt struct {
	io.ReaderAt
	allowance int64
}

func (m *meteredAt) ReadAt(p []byte, offset int64) (int, error) {
	if m.allowance -= int64(len(p)); m.allowance < 0 {
		return 0, errPadded
	}
	return m.ReaderAt.ReadAt(p, offset)
}
