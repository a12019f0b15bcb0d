package guard

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"belljar/internal/guard/pins"
	"belljar/internal/policy"
	"belljar/internal/vet/source"
)

// Pending is what waits for the user's word on one policy.
type Pending struct {
	// Proposed is a policy whose server did not pass, or nil.
	Proposed *policy.Policy
	// Changes has a heading and a diff for each definition that was held back.
	Changes []string

	path string
	held []pins.Definition
}

// Pending finds what Accept would let through.
func (g *Guard) Pending(path string) (Pending, error) {
	pending := Pending{path: path}
	var err error
	if pending.Proposed, err = policy.Load(path + proposedEnding); !errors.Is(err, fs.ErrNotExist) {
		return pending, err
	}
	p, err := policy.Load(path)
	if err != nil {
		return pending, err
	}
	held, err := g.pins().Held(path)
	for _, d := range held {
		if old := pinned(p, d); old != d.Digest() {
			how := "has changed"
			if old == "" {
				how = "is new"
			}
			pending.held = append(pending.held, d)
			pending.Changes = append(pending.Changes, fmt.Sprintf("%s %s:\n%s", describe(d), how, g.pins().Diff(old, d)))
		}
	}
	return pending, err
}

// Accept lets through exactly what the user was shown, whatever the server has sent since.
func (g *Guard) Accept(pending Pending) error {
	if pending.Proposed != nil {
		if err := adopt(pending.path, pending.Proposed); err != nil {
			return err
		}
		return os.Remove(pending.path + proposedEnding)
	}
	if err := policy.Edit(pending.path, func(p *policy.Policy) error { pin(p, pending.held); return nil }); err != nil {
		return err
	}
	return g.pins().Release(pending.path, pending.held)
}

// adopt saves a draft. Of a policy that is there, it replaces only which files run: new hosts, and
// definitions that changed, still wait for the user.
func adopt(path string, draft *policy.Policy) error {
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return policy.Save(path, draft)
	}
	return policy.Edit(path, func(p *policy.Policy) error {
		p.Release, p.Digest, p.Lock, p.Command, p.Verdict = draft.Release, draft.Digest, draft.Lock, draft.Command, draft.Verdict
		for _, file := range draft.Keep {
			if !slices.Contains(p.Keep, file) {
				p.Keep = append(p.Keep, file)
			}
		}
		return nil
	})
}

// Update vets a policy's target again, at version or else the newest, and pins that if it passes.
func (g *Guard) Update(ctx context.Context, path, version string, lookup func(string) (string, bool)) (Draft, error) {
	p, err := policy.Load(path)
	if err != nil {
		return Draft{}, err
	}
	s := Server{Args: p.Arguments, Program: p.Program, Variables: p.Variables, Lookup: lookup}
	if s.Target, err = source.ParseTarget(p.Target); err == nil && version != "" {
		if p.Release == "" {
			return Draft{}, fmt.Errorf("%s has no versions to choose from; leave the version out", p.Target)
		}
		s.Target, err = source.ParseTarget(p.Target + "@" + version)
	}
	if err != nil {
		return Draft{}, fmt.Errorf("%s: %w", path, err)
	}
	for _, c := range p.Credentials {
		s.Variables = append(s.Variables, c.Name)
	}
	d, err := g.Draft(ctx, s)
	if err == nil {
		err = g.passes(d, path)
	}
	if err == nil {
		err = adopt(path, d.Policy)
	}
	return d, err
}
