package unpack

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
	"os"
	"syscall"
)

// An archive is open, and can be walked any number of times.
type archive struct {
	io.Closer
	walk   walker
	digest string
}

// foreignFormats are recognised only to be refused by name.
var foreignFormats = [...]struct{ magic, name string }{
	{"BZh", "a bzip2 file"},
	{"\xfd7zXZ", "an xz file"},
	{"\x28\xb5\x2f\xfd", "a Zstandard file"},
	{"7z\xbc\xaf", "a 7-Zip archive"},
	{"Rar!", "a RAR archive"},
	{"<!DOCTYPE", "a web page"},
	{"<!doctype", "a web page"},
	{"<html", "a web page"},
	{"version https://git-lfs", "a Git LFS pointer"},
}

func openArchive(file string, lim Limits) (*archive, error) {
	// Without O_NONBLOCK, opening a FIFO would wait for ever.
	f, err := os.OpenFile(file, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	a := &archive{Closer: f}
	if err := a.identify(f, lim); err != nil {
		_ = f.Close()
		return nil, err
	}
	return a, nil
}

func (a *archive) identify(f *os.File, lim Limits) error {
	info, err := f.Stat()
	if err != nil {
		return err
	}
	size := info.Size()
	switch {
	case !info.Mode().IsRegular():
		return errors.New("it is not a regular file; give a tar.gz, tar, zip or wheel file")
	case size == 0:
		return broken(errors.New("the file is empty"))
	case size-headerSlack-int64(lim.Files)*headerBytesPerEntry > lim.Bytes:
		return fmt.Errorf("it is larger than the limit of %s; %s", byteSize(lim.Bytes), shrinkAdvice)
	}

	content, release := buffered(io.NewSectionReader(f, 0, size))
	defer release()
	head, _ := content.Peek(tarBlock) // a read error comes again below
	if a.walk, err = walkerFor(head, f, size, lim); err != nil {
		return err
	}
	sum := sha256.New()
	if _, err := content.WriteTo(sum); err != nil {
		return err
	}
	a.digest = digestOf(sum)
	return nil
}

// walkerFor tells the format by content, since names lie and downloads have none.
func walkerFor(head []byte, file io.ReaderAt, size int64, lim Limits) (walker, error) {
	switch {
	case bytes.HasPrefix(head, []byte("\x1f\x8b")):
		return gzipWalker(file, size), nil
	case bytes.HasPrefix(head, []byte("PK\x03\x04")), bytes.HasPrefix(head, []byte("PK\x05\x06")):
		return zipWalker(file, size, lim)
	case isTarHeader(head):
		return tarWalker(file, size), nil
	}
	for _, format := range foreignFormats {
		if bytes.HasPrefix(head, []byte(format.magic)) {
			return nil, fmt.Errorf("it is %s, not a tar.gz, tar, zip or wheel; give one of those, or the unpacked folder", format.name)
		}
	}
	return nil, errors.New("it is not a tar.gz, tar, zip or wheel archive; give one of those, or the package's folder")
}

func digestOf(sum hash.Hash) string { return fmt.Sprintf("sha256:%x", sum.Sum(nil)) }

func broken(cause error) error {
	if errors.Is(cause, io.ErrUnexpectedEOF) {
		return errors.New("the archive is cut short; download or pack it again")
	}
	return fmt.Errorf("the archive is damaged (%w); download or pack it again", cause)
}

// member tells a damaged archive from a full disk: it explains errors on the reading side only.
type member struct{ io.ReadCloser }

func (m member) Read(p []byte) (int, error) {
	n, err := m.ReadCloser.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = broken(err)
	}
	return n, err
}
