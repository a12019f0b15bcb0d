// Package pickle lists what a pickle would import, by reading its opcodes. It loads nothing.
package pickle

import (
	"archive/zip"
	"bufio"
	"bytes"
	"compress/bzip2"
	"compress/gzip"
	"compress/zlib"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
)

// Format is how a file holds its pickles.
type Format int

// The formats.
const (
	None Format = iota
	Bare
	// Possible has not shown within its head whether it is a pickle, so a fault in it is no gap.
	Possible
	// Legacy is what torch wrote before it wrote zips: five pickles, and then raw numbers.
	Legacy
	Zip
	// Array is a .npy file of objects.
	Array
	// Compressed is a stream such as joblib writes.
	Compressed
	// Opaque is packed in a way that we do not undo.
	Opaque
)

// HeadSize is how much of a file Detect needs.
const HeadSize = 16 << 10

const (
	legacyMagic = "\x8a\x0al\xfc\x9cF\xf9 j\xa8P\x19"
	arrayMagic  = "\x93NUMPY"
	// maxStream bounds what is read of one file, once it is inflated.
	maxStream = 4 << 30
)

func hasExtension(name, list string) bool {
	name = strings.ToLower(name)
	for _, packed := range []string{".gz", ".z", ".bz2", ".xz", ".lzma", ".lz4", ".zst", ".tar", ".zip"} {
		name = strings.TrimSuffix(name, packed)
	}
	return slices.Contains(strings.Fields(list), path.Ext(name))
}

func isPickleName(name string) bool {
	return hasExtension(name, ".pkl .pickle .pck .joblib .dill .cloudpickle")
}

// Named says whether a file's name is one that pickles go by.
func Named(name string) bool {
	return isPickleName(name) || hasExtension(name, ".pt .pth .ptl .bin .ckpt .npy .npz .sav .p .model .pdparams .nemo .mar")
}

// Detect tells the format of a file from its name and its start.
func Detect(name string, head []byte) Format {
	starts := func(magics ...string) bool {
		return slices.ContainsFunc(magics, func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) })
	}
	switch {
	case starts("\x80") && bytes.Contains(head[:min(len(head), 32)], []byte(legacyMagic)):
		return Legacy
	case starts(arrayMagic):
		if objects, _ := arrayHeader(bufio.NewReader(bytes.NewReader(head))); objects {
			return Array
		}
		return None
	case starts("PK\x03\x04") && (Named(name) || bytes.Contains(head[:min(len(head), 512)], []byte("/data.pkl"))):
		return Zip
	case !Named(name):
		// Under any other name, a chance likeness must not count.
		if starts("\x80\x02", "\x80\x03", "\x80\x04", "\x80\x05") {
			return guess(head)
		}
		return None
	case starts("\x1f\x8b", "BZh", "\x78\x01", "\x78\x5e", "\x78\x9c", "\x78\xda"):
		return Compressed
	case starts("\xfd7zXZ", "\x5d\x00\x00", "\x04\x22\x4d\x18", "\x28\xb5\x2f\xfd", "7z\xbc\xaf", "ZF0x"), len(head) > 262 && string(head[257:262]) == "ustar":
		return Opaque
	case starts("version https://git-lfs"), len(head) == 0:
		return None
	case isPickleName(name), starts("\x80\x02", "\x80\x03", "\x80\x04", "\x80\x05"):
		return Bare
	}
	return guess(head)
}

// guess reads head as the start of a pickle. Text and raw numbers soon hit an opcode
// that does not exist, and they seldom spell an import before that.
func guess(head []byte) Format {
	var s scan
	err := s.one(bufio.NewReader(bytes.NewReader(head)))
	switch {
	case slices.ContainsFunc(s.Imports, func(i Import) bool { return i.Risk == Dangerous && i.Name != Hidden }),
		err == nil && len(s.Imports) > 0 && bytes.ContainsAny(head, "()\x85"): // A call takes a tuple.
		return Bare
	case errors.Is(err, errShort) && len(head) >= HeadSize:
		return Possible
	}
	return None
}

// Result is what a file's pickles would import.
type Result struct {
	// Imports has each that is not known to be harmless, once.
	Imports []Import
	// Pickles counts those that were read to their end.
	Pickles int
	// Gap says why the file was not read to its end, or is "".
	Gap string
}

type scan struct {
	Result
	// arrays says that joblib's raw arrays lie between the opcodes.
	arrays bool
	steps  int
}

// Scan reads a file of the given format. A pickle runs as it is read, so what comes before a
// fault still counts.
func Scan(name string, file io.ReaderAt, size int64, format Format) Result {
	var s scan
	var err error
	if stream := io.NewSectionReader(file, 0, size); format == Zip {
		err = s.zip(file, size)
	} else if format == Compressed {
		err = s.compressed(name, bufio.NewReader(stream))
	} else {
		err = s.stream(bufio.NewReader(stream), format)
	}
	if err != nil && format == Possible {
		// Raw numbers can spell a name by chance, but not one from our table.
		s.Imports = slices.DeleteFunc(s.Imports, func(i Import) bool { return i.Risk != Dangerous || i.Name == Hidden })
	} else if err != nil && s.arrays {
		s.Gap = "joblib keeps raw arrays inside its pickle, and what follows the first was not read"
	} else if err != nil {
		s.Gap = "its pickle could not be read to the end: " + err.Error()
	}
	return s.Result
}

func (s *scan) stream(r *bufio.Reader, format Format) error {
	switch format {
	case Opaque:
		return errors.New("it is packed in a format that belljar does not open")
	case Array:
		if objects, err := arrayHeader(r); err != nil || !objects {
			return err
		}
	}
	for n := 0; format != Legacy || n < 5; n++ {
		next, err := r.Peek(1)
		if n > 0 && err != nil && format != Legacy {
			break
		}
		// A program may load again from where it stopped, but what follows need not be a pickle.
		due := n == 0 || format == Legacy || next[0] == opProto
		if err := s.one(r); err != nil && (due || errors.Is(err, errLimit)) {
			return err
		} else if err != nil {
			break
		}
		s.Pickles++
	}
	return nil //nolint:nilerr // What follows the last pickle is data.
}

func (s *scan) compressed(name string, r *bufio.Reader) (err error) {
	var plain io.Reader
	switch magic, _ := r.Peek(1); string(magic) {
	case "B":
		plain = bzip2.NewReader(r)
	case "\x1f":
		plain, err = gzip.NewReader(r)
	default:
		plain, err = zlib.NewReader(r)
	}
	if err != nil {
		return err
	}
	return s.inner(name, io.LimitReader(plain, maxStream))
}

// inner reads what was inside another format.
func (s *scan) inner(name string, plain io.Reader) error {
	r := bufio.NewReaderSize(plain, HeadSize)
	head, _ := r.Peek(HeadSize)
	switch format := Detect(name, head); format {
	case None:
		return nil
	case Possible:
		_ = s.stream(r, format)
		return nil
	case Zip, Compressed:
		return s.stream(r, Opaque)
	default:
		return s.stream(r, format)
	}
}

// wanted says whether Scan needs a member of a zip.
func wanted(member string) bool {
	return isPickleName(member) || hasExtension(member, ".npy .pt .pth .bin .ckpt .py")
}

func (s *scan) zip(file io.ReaderAt, size int64) (first error) {
	archive, err := zip.NewReader(file, size)
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return err
	}
	budget := &io.LimitedReader{N: maxStream}
	for _, member := range archive.File {
		if !wanted(member.Name) {
			continue
		}
		in, err := member.Open()
		if err == nil && hasExtension(member.Name, ".py") {
			err = errors.New("it is source code, which is not audited inside an archive")
		} else if err == nil && budget.N <= 0 {
			err = errLimit
		} else if err == nil {
			budget.R = in
			err = errors.Join(s.inner(member.Name, budget), in.Close())
		}
		if err != nil && first == nil {
			first = fmt.Errorf("%.100q: %w", member.Name, err)
		}
	}
	return first
}

// arrayHeader reads a .npy header. Unless it plainly says numbers, the rest may be a pickle.
func arrayHeader(r *bufio.Reader) (objects bool, err error) {
	start := make([]byte, len(arrayMagic)+2)
	if _, err := io.ReadFull(r, start); err != nil {
		return true, errShort
	}
	var length [4]byte
	width := 4
	if start[len(arrayMagic)] == 1 {
		width = 2
	}
	if _, err := io.ReadFull(r, length[:width]); err != nil {
		return true, errShort
	}
	n := binary.LittleEndian.Uint32(length[:])
	if n > 1<<20 {
		return true, errLimit
	}
	header := make([]byte, n)
	if _, err := io.ReadFull(r, header); err != nil {
		return true, errShort
	}
	return !plainArray().Match(header), nil
}
