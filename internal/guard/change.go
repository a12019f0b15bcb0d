package guard

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"belljar/internal/atomicfile"
	"belljar/internal/guard/pins"
	"belljar/internal/policy"
	"belljar/internal/vet/source"
)

// Pending is what waits for the user's word on one policy.
type Pending struct {
	// Proposed is a policy whose server did not pass, or nil.
	Proposed *policy.Policy
	// Text is the proposed policy as it was written, with the hosts that it only lists.
	Text string
	// Changes has a heading and a diff for each definition that was held back.
	Changes []string

	path string
	held []pins.Definition
}

// Pending finds what Accept would let through. A proposal beside a policy that is in force has to be
// named, so that accepting a definition never accepts a release that did not pass.
func (g *Guard) Pending(path string) (Pending, error) {
	path, named := strings.CutSuffix(path, proposedEnding)
	pending := Pending{path: path}
	_, absent := os.Stat(path)
	if data, err := os.ReadFile(path + proposedEnding); err == nil && (named || absent != nil) {
		if pending.Proposed, err = policy.Parse(data); err != nil {
			return pending, fmt.Errorf("%s:%w", path+proposedEnding, err)
		}
		pending.Text = string(data)
		return pending, nil
	} else if named {
		return pending, fmt.Errorf("cannot read the proposed policy: %w; it may have been accepted already", err)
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
		_, err := os.Stat(pending.path)
		if errors.Is(err, fs.ErrNotExist) {
			err = atomicfile.Write(pending.path, []byte(pending.Text))
		} else {
			err = repin(pending.path, pending.Proposed)
		}
		if err != nil {
			return err
		}
		return os.Remove(pending.path + proposedEnding)
	}
	if err := policy.Edit(pending.path, func(p *policy.Policy) error { pin(p, pending.held); return nil }); err != nil {
		return err
	}
	return g.pins().Release(pending.path, pending.held)
}

// repin takes from a draft only which files run. New hosts, and definitions that changed, still wait for the user.
func repin(path string, draft *policy.Policy) error {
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
		s.Variables, s.credentials = append(s.Variables, c.Name), append(s.credentials, c.Name)
	}
	d, err := g.Draft(ctx, s)
	if err == nil {
		err = g.passes(d, path)
	}
	if err == nil {
		err = repin(path, d.Policy)
	}
	return d, err
}
