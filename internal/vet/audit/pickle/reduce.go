package pickle

import (
	"archive/zip"
	"bytes"
	"errors"
	"io"
)

// Reduce copies a zip without the members that Scan has no use for, and so never reads a tensor.
func Reduce(to io.Writer, file io.ReaderAt, size int64) error {
	archive, err := zip.NewReader(file, size)
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return err
	}
	out := zip.NewWriter(to)
	for _, member := range archive.File {
		if !wanted(member.Name) || hasExtension(member.Name, ".npy") && isNumbers(member) {
			continue
		}
		if err := out.Copy(member); err != nil {
			return err
		}
	}
	// A zip with no member would not start like one.
	if _, err := out.Create("reduced"); err != nil {
		return err
	}
	return out.Close()
}

func isNumbers(member *zip.File) bool {
	in, err := member.Open()
	if err != nil {
		return false
	}
	defer in.Close()
	head, err := io.ReadAll(io.LimitReader(in, HeadSize))
	return err == nil && bytes.HasPrefix(head, []byte(arrayMagic)) && Detect(member.Name, head) == None
}
