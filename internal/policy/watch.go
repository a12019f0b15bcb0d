package policy

import (
	"context"
	"io/fs"
	"os"
	"slices"
	"time"
)

const pollEvery = 100 * time.Millisecond

// Watch calls changed with the policy at path, or with why it cannot be read, whenever it or a
// credential's File has changed and then stayed the same for a moment. It returns when ctx ends.
//
// A credential's File may have changed just before Watch began, so a policy that has one is handed
// over once at the start. A path that is no plain file, such as a pipe, is never read again.
func Watch(ctx context.Context, path string, current *Policy, changed func(*Policy, error)) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		<-ctx.Done()
		return
	}
	ticker := time.NewTicker(pollEvery)
	defer ticker.Stop()
	var previous, told stamps
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		now := stampsOf(path, current)
		settled := now.equal(previous)
		if previous = now; !settled || now.equal(told) {
			continue
		}
		p, err := Load(path)
		if !now.equal(stampsOf(path, current)) {
			continue // It is still being written.
		}
		known := told == nil && len(now) == 1 && err == nil && same(p, current)
		if told = now; err == nil {
			// The new policy's files are stamped before they are read, so that no change is missed.
			current, told = p, append(now[:1:1], stampsOf(path, p)[1:]...)
		}
		if !known {
			changed(p, err)
		}
	}
}

// stamps describe a policy's file, then its credentials' files. One that is missing is nil.
type stamps []fs.FileInfo

func stampsOf(path string, p *Policy) stamps {
	info, _ := os.Stat(path)
	all := stamps{info}
	for _, c := range p.Credentials {
		if file, err := Expand(c.File); err == nil && file != "" {
			info, _ := os.Stat(file)
			all = append(all, info)
		}
	}
	return all
}

func (s stamps) equal(other stamps) bool {
	return slices.EqualFunc(s, other, func(a, b fs.FileInfo) bool {
		if a == nil || b == nil {
			return a == b
		}
		return os.SameFile(a, b) && a.Size() == b.Size() && a.Mode() == b.Mode() && a.ModTime().Equal(b.ModTime())
	})
}
