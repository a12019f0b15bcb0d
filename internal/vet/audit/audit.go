// Package audit reads every file of an unpacked target, and says what it found as facts. It runs
// nothing, and judges nothing.
package audit

import (
	"context"
	"io/fs"
	"os"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"belljar/internal/vet/audit/facts"
	"belljar/report"
)

// maxInFlight bounds the source that is being parsed at once. A tree is some 30 times its size.
const maxInFlight = 16 << 20

// target is the folder being read.
type target struct {
	fs     fs.FS
	files  []*file
	byPath map[string]*file
	facts.Audit
}

// file is one of its files.
type file struct {
	facts.File
	size int64
	// links are the files that a document refers to.
	links []string
}

// Read audits the target that is unpacked in dir.
func Read(dir string) (facts.Audit, error) {
	t := &target{fs: os.DirFS(dir), byPath: map[string]*file{}}
	err := fs.WalkDir(t.fs, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			f := &file{File: facts.File{Path: path}, size: info.Size()}
			t.files, t.byPath[path] = append(t.files, f), f
		}
		return err
	})
	if err != nil {
		return t.Audit, err
	}
	t.findSkill()
	t.readAll()
	t.markShipped()
	t.summarise()
	return t.Audit, nil
}

func (t *target) readAll() {
	// The largest go first, so that none is left to run alone at the end.
	queue := slices.Clone(t.files)
	slices.SortStableFunc(queue, func(a, b *file) int { return int(b.size>>10 - a.size>>10) })
	budget := semaphore.NewWeighted(maxInFlight)
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, f := range queue {
		weight := min(f.size, maxInFlight)
		_ = budget.Acquire(context.Background(), weight) // It fails only when a context ends.
		group.Go(func() error {
			defer budget.Release(weight)
			t.read(f, "")
			return nil
		})
	}
	_ = group.Wait()
}

// maxUnread bounds the list in the report. The findings count them all.
const maxUnread = 500

func (t *target) summarise() {
	inventory := &t.Inventory
	inventory.Files, inventory.Languages = len(t.files), map[string]int{}
	for _, f := range t.files {
		inventory.Bytes += f.size
		inventory.Languages[f.Language]++
		if f.Shipped {
			inventory.Shipped++
		}
		if f.Gap != nil && len(inventory.Unread) < maxUnread {
			inventory.Unread = append(inventory.Unread, report.Unread{File: f.Path, Why: f.Gap.Why, Shipped: f.Shipped})
		}
		f.Facts = slices.DeleteFunc(f.Facts, func(fact facts.Fact) bool { return fact.Kind == facts.Loads || fact.Kind == facts.Mentions })
		if len(f.Facts)+len(f.Remarks)+len(f.Definitions) > 0 || f.Gap != nil {
			t.Files = append(t.Files, f.File)
		}
	}
}
