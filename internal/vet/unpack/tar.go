package unpack

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"io/fs"
	"strconv"
	"sync"

	"github.com/klauspost/compress/gzip"
)

const (
	tarBlock = 512

	// Headers and padding are no file's content, so they have an allowance of their own.
	headerSlack         = 16 << 20
	headerBytesPerEntry = 4 << 10
)

var (
	inflaters = sync.Pool{New: func() any { return new(gzip.Reader) }}

	errPadded = errors.New("its headers or padding go on far longer than any packer writes")
)

// isTarHeader goes by the checksum, since the oldest tar format has no magic.
func isTarHeader(block []byte) bool {
	const from, to = 148, 156
	if len(block) < tarBlock {
		return false
	}
	sum := int64(' ' * (to - from))
	for i, b := range block[:tarBlock] {
		if i < from || i >= to {
			sum += int64(b)
		}
	}
	stated, err := strconv.ParseInt(string(bytes.Trim(block[from:to], " \x00")), 8, 64)
	return err == nil && stated == sum
}

func tarWalker(file io.ReaderAt, size int64) walker {
	return func(visit func(entry) error) error {
		raw, release := buffered(io.NewSectionReader(file, 0, size))
		defer release()
		stream := &tarStream{Reader: raw, allowance: headerSlack}
		if err := stream.walk(visit); err != nil {
			return err
		}
		// A plain tar has no checksum: only its end marker shows that it is whole.
		if stream.ended {
			return broken(io.ErrUnexpectedEOF)
		}
		return nil
	}
}

func gzipWalker(file io.ReaderAt, size int64) walker {
	return func(visit func(entry) error) error {
		raw, release := buffered(io.NewSectionReader(file, 0, size))
		defer release()
		inflater := inflaters.Get().(*gzip.Reader)
		defer inflaters.Put(inflater)
		if err := inflater.Reset(raw); err != nil {
			return broken(err)
		}
		stream := &tarStream{Reader: inflater, allowance: headerSlack}
		if err := stream.walk(visit); err != nil {
			return err
		}
		// Reading on checks the gzip checksum. Bytes after the last member are ignored, as gzip does.
		if _, err := io.Copy(io.Discard, stream); err != nil && !errors.Is(err, gzip.ErrHeader) {
			return broken(err)
		}
		return nil
	}
}

// A tarStream meters what is read outside the contents of files.
type tarStream struct {
	io.Reader
	allowance int64
	inContent bool
	ended     bool // a read found nothing more
}

func (s *tarStream) Read(p []byte) (int, error) {
	if s.allowance < 0 {
		return 0, errPadded
	}
	n, err := s.Reader.Read(p)
	if !s.inContent {
		s.allowance -= int64(n)
	}
	s.ended = err == io.EOF
	return n, err
}

func (s *tarStream) walk(visit func(entry) error) error {
	r := tar.NewReader(s)
	content := member{io.NopCloser(r)}
	open := func() (io.ReadCloser, error) { return content, nil }
	for {
		s.inContent = false
		header, err := r.Next()
		if err == io.EOF {
			return nil
		}
		if err != nil && !errors.Is(err, tar.ErrInsecurePath) { // cleanName says it better
			return broken(err)
		}
		if header.Typeflag == tar.TypeXGlobalHeader {
			continue
		}
		s.allowance += headerBytesPerEntry
		s.inContent = true
		// Size is a sparse file's full size, holes included.
		if err := visit(entry{name: header.Name, mode: tarMode(header), size: header.Size, open: open}); err != nil {
			return err
		}
		if _, err := io.Copy(io.Discard, content); err != nil {
			return err
		}
	}
}

// tarMode takes the type from the type flag alone, as tar and npm do.
func tarMode(header *tar.Header) fs.FileMode {
	switch header.Typeflag {
	case tar.TypeReg, tar.TypeCont, tar.TypeGNUSparse:
		return fs.FileMode(header.Mode & 0o777)
	case tar.TypeDir:
		return fs.ModeDir
	case tar.TypeSymlink, tar.TypeLink:
		return fs.ModeSymlink
	}
	return fs.ModeIrregular
}
