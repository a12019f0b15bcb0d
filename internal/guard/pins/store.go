package pins

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"belljar/internal/text"

	"belljar/internal/atomicfile"
)

// MaxSize is the size of the largest definition that is kept.
const MaxSize = 1 << 20

const (
	version = 1

	maxHeld, maxHeldBytes   = 1000, 32 << 20 // for each policy
	maxKnown, maxKnownBytes = 20000, 128 << 20
)

// Store keeps definitions in a folder. Each is a file of its own that is
// replaced whole, so several processes may share a store without a lock.
type Store struct{ Dir string }

// record is a definition on disk. Raw is in base64, since it need not be valid Unicode.
type record struct {
	Version int    `json:"version"`
	Kind    string `json:"kind"`
	Name    string `json:"name"`
	Raw     []byte `json:"raw"`
}

func fileName(key string) string { return fmt.Sprintf("%x.json", sha256.Sum256([]byte(key))) }

func (s Store) knownDir() string { return filepath.Join(s.Dir, "known") }

func (s Store) knownFile(digest string) string { return filepath.Join(s.knownDir(), fileName(digest)) }

// heldDir is the same however the policy's path is spelled, and whether or not it exists yet.
func (s Store) heldDir(policyPath string) string {
	if abs, err := filepath.Abs(policyPath); err == nil {
		policyPath = abs
	}
	if file, err := filepath.EvalSymlinks(policyPath); err == nil {
		policyPath = file
	} else if dir, err := filepath.EvalSymlinks(filepath.Dir(policyPath)); err == nil {
		policyPath = filepath.Join(dir, filepath.Base(policyPath))
	}
	return filepath.Join(s.Dir, "held", fmt.Sprintf("%x", sha256.Sum256([]byte(policyPath))))
}

func (d Definition) heldName() string { return fileName(d.Kind + " " + d.Name) }

// Remember keeps definitions by digest, so that a later Diff has the old text.
// It passes over any larger than MaxSize, and forgets the oldest when the store is full.
func (s Store) Remember(defs ...Definition) error {
	for _, d := range defs {
		if len(d.Raw) <= MaxSize {
			if err := write(s.knownFile(d.Digest()), d); err != nil {
				return err
			}
		}
	}
	files, size := survey(s.knownDir())
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	for ; len(files) > maxKnown || size > maxKnownBytes; files = files[1:] {
		size -= files[0].Size()
		_ = os.Remove(filepath.Join(s.knownDir(), files[0].Name())) // Another process may have been faster.
	}
	return nil
}

// Hold keeps d for review, in place of any held before of its kind and name.
func (s Store) Hold(policyPath string, d Definition) error {
	what := fmt.Sprintf("the %s %q", d.Kind, text.Cut(d.Name, 60))
	if len(d.Raw)+len(d.Name) > MaxSize {
		return fmt.Errorf("%s is larger than %d MiB, so it was not kept for review", what, MaxSize>>20)
	}
	dir := s.heldDir(policyPath)
	files, size := survey(dir)
	if i := slices.IndexFunc(files, func(f fs.FileInfo) bool { return f.Name() == d.heldName() }); i >= 0 {
		size -= files[i].Size()
		files = slices.Delete(files, i, i+1)
	}
	if len(files) >= maxHeld || size+int64(len(d.Raw)) > maxHeldBytes {
		return fmt.Errorf("%s was not kept for review, as too many wait already: review those, or delete %s", what, dir)
	}
	return write(filepath.Join(dir, d.heldName()), d)
}

// Held returns what waits for review under a policy, by kind and name.
func (s Store) Held(policyPath string) ([]Definition, error) {
	dir := s.heldDir(policyPath)
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot read the held definitions: %w", err)
	}
	var defs []Definition
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), ".json") {
			continue
		}
		if d, err := read(filepath.Join(dir, entry.Name())); err == nil {
			defs = append(defs, d)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	slices.SortFunc(defs, func(a, b Definition) int { return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name)) })
	return defs, nil
}

// Release remembers definitions, and holds them no longer. One that has changed again since stays held.
func (s Store) Release(policyPath string, defs []Definition) error {
	if err := s.Remember(defs...); err != nil {
		return err
	}
	dir := s.heldDir(policyPath)
	for _, d := range defs {
		file := filepath.Join(dir, d.heldName())
		if now, err := read(file); err == nil && now.Digest() != d.Digest() {
			continue
		}
		if err := os.Remove(file); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("cannot release a definition: %w", err)
		}
	}
	return nil
}

// survey lists a folder as far as it can. What is wrong with it shows in the write that follows.
func survey(dir string) (files []fs.FileInfo, size int64) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			files, size = append(files, info), size+info.Size()
		}
	}
	return files, size
}

func read(file string) (Definition, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return Definition{}, fmt.Errorf("cannot read a kept definition: %w", err)
	}
	var r record
	if json.Unmarshal(data, &r) != nil || r.Version != version {
		return Definition{}, fmt.Errorf("%s is damaged, or from another version of belljar: delete it, and start the server again", file)
	}
	return Definition{Kind: r.Kind, Name: r.Name, Raw: r.Raw}, nil
}

func write(file string, d Definition) (err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("cannot keep a definition: %w", err)
		}
	}()
	return atomicfile.Replace(file, func(f *os.File) error { return json.NewEncoder(f).Encode(record{version, d.Kind, d.Name, d.Raw}) })
}
