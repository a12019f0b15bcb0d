package osv

import (
	"archive/zip"
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
)

// readZip reads every record of a zip, or only those that its index points to.
func (e export) readZip(ctx context.Context, s *search, file string) error {
	f, err := os.Open(file)
	if err != nil {
		return withoutPath(err)
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return withoutPath(err)
	}
	ix := newIndex(e.cacheDir, file, info, s)
	if entries, ok := ix.load(f, s); ok {
		return readRecords(ctx, entries, s.use)
	}

	archive, err := zip.NewReader(f, info.Size())
	if err != nil {
		return fmt.Errorf("%s: %w", filepath.Base(file), withoutPath(err))
	}
	var members []*zip.File
	var entries []entry
	for _, member := range archive.File {
		if folder := path.Base(path.Dir(member.Name)); path.Ext(member.Name) == ".json" && !s.passesOver(folder) {
			members, entries = append(members, member), append(entries, entry{path.Base(member.Name), member.Open})
		}
	}
	err = readRecords(ctx, entries, func(i int, data []byte) error {
		subjects := s.subjects(data)
		if err := ix.add(members[i], subjects); err != nil {
			return err
		}
		return s.consider(subjects, data)
	})
	if err == nil {
		ix.save()
	}
	return err
}
