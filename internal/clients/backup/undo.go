package backup

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"belljar/internal/clients"
)

// Undone is what became of one rewritten entry, or with no Name, of a backup that cannot be read.
type Undone struct {
	Config, Name string
	// Restored is false with no Err if there was nothing to put back, and then Note says why.
	Restored bool
	Note     string
	Err      error
}

// Undo takes back every rewrite, the newest first. What it cannot take back stays on record.
func (s Store) Undo(dryRun bool) (all []Undone, err error) {
	numbers, err := s.numbers()
	if err != nil {
		return nil, fmt.Errorf("cannot read the backups: %w", err)
	}
	for _, n := range slices.Backward(numbers) {
		dir := s.folder(n)
		record, err := load(dir)
		if errors.Is(err, fs.ErrNotExist) {
			continue // It is only a copy.
		} else if err != nil {
			all = append(all, Undone{Config: filepath.Join(dir, indexName), Err: err})
			continue
		}
		var results []Undone
		for range tries {
			if results, err = record.undo(dir, dryRun); !errors.Is(err, errBusy) {
				break
			}
		}
		if err != nil {
			results = record.each(Undone{Err: err})
		}
		all = append(all, results...)
	}
	return all, nil
}

func load(dir string) (record index, err error) {
	data, err := os.ReadFile(filepath.Join(dir, indexName))
	if err != nil {
		return record, err
	}
	err = json.Unmarshal(data, &record)
	keyless := func(w clients.Rewrite) bool {
		return slices.ContainsFunc(w.Changes, func(c clients.Change) bool { return len(c.Key) == 0 })
	}
	switch {
	case record.Version > version:
		return record, errors.New("a newer belljar wrote this index; update belljar")
	case err != nil || record.Version != version || !filepath.IsAbs(record.Config) || slices.ContainsFunc(record.Rewrites, keyless):
		return record, fmt.Errorf("this index is damaged; the config as it was is %s, so copy from that and remove the index", filepath.Join(dir, copyName))
	}
	return record, nil
}

func (record index) each(result Undone) (results []Undone) {
	for _, w := range record.Rewrites {
		result.Config, result.Name = record.Config, w.Name
		results = append(results, result)
	}
	return results
}

func (record index) undo(dir string, dryRun bool) ([]Undone, error) {
	path := filepath.Join(dir, copyName)
	now, err := os.ReadFile(record.Config)
	if errors.Is(err, fs.ErrNotExist) {
		return record.each(Undone{Note: "Its config is gone, and is not made again. Its backup stays in " + dir + "."}), nil
	} else if err != nil {
		return nil, fmt.Errorf("cannot read its config: %w", err)
	}
	results, left := record.each(Undone{Restored: true}), []clients.Rewrite(nil)
	restored, _ := os.ReadFile(path)
	if digest(now) != record.After || digest(restored) != record.Before {
		restored = now
		for i, w := range record.Rewrites {
			switch reverted, err := w.Revert(record.Config, restored); {
			case err != nil:
				results[i].Restored, results[i].Err, left = false, fmt.Errorf("%w (its backup is in %s)", err, dir), append(left, w)
			case bytes.Equal(reverted, restored):
				results[i].Restored, results[i].Note = false, "Its entry is gone, or is no longer guarded. Its backup stays in "+dir+"."
			default:
				restored = reverted
			}
		}
	}
	if dryRun {
		return results, nil
	}
	if err := replace(record.Config, now, restored); err != nil {
		return nil, err
	}
	// Should any of these fail, the next undo finds nothing left to put back.
	switch {
	case len(left) > 0:
		record.Rewrites = left
		_ = record.save(dir)
	case slices.ContainsFunc(results, func(u Undone) bool { return !u.Restored }):
		_ = os.Rename(filepath.Join(dir, indexName), filepath.Join(dir, "undone.json"))
	default:
		_ = os.RemoveAll(dir)
	}
	return results, nil
}
