package guard

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"belljar/internal/atomicfile"
	"belljar/internal/policy"
	"belljar/internal/show"
	"belljar/internal/text"
	"belljar/internal/vet/source"
)

// Found is the policy that a server runs under.
type Found struct {
	*policy.Policy
	Path string
	// administered says that it is not the user's to change.
	administered bool
}

// proposedEnding marks a policy that waits for the user's word.
const proposedEnding = ".proposed"

// Find returns the administrator's policy for a server, else the one at path, else the user's own.
// That is made at first use, if the server passes.
func (g *Guard) Find(ctx context.Context, s Server, path string) (Found, error) {
	name, err := identify(s.Target)
	if err != nil {
		return Found{}, err
	}
	if found, err := g.administered(name); err != nil || found.Policy != nil {
		if err == nil && path != "" {
			g.Warn("the administrator's policy " + found.Path + " overrides " + path)
		}
		return found, err
	}
	own := path == ""
	if own {
		v := s.given()
		path = filepath.Join(g.Home, "policies", fileName(name, s.Program, v.args, slices.Sorted(slices.Values(s.Variables)))+".yaml")
	} else if path, err = filepath.Abs(path); err != nil {
		return Found{}, err
	}
	p, err := policy.Load(path)
	if own && errors.Is(err, fs.ErrNotExist) {
		p, err = g.firstUse(ctx, s, path)
	}
	// What lies on disk is known by its digest, so its policy may move with it.
	if err == nil && !isFor(p, name) && (!filepath.IsAbs(p.Target) || !filepath.IsAbs(name)) {
		err = fmt.Errorf("%s is a policy for %q, not for %s; make one with `belljar policy`", path, text.Cut(p.Target, 200), name)
	}
	if err == nil && s.Program != "" && s.Program != p.Program {
		err = fmt.Errorf("%s is not a policy for the program %s; make one with `belljar policy --bin`", path, s.Program)
	}
	return Found{Policy: p, Path: path}, err
}

// isFor allows for the ways in which a person may spell a target.
func isFor(p *policy.Policy, name string) bool {
	target, err := source.ParseTarget(p.Target)
	if err != nil {
		return false
	}
	own, _ := identify(target)
	return own == name
}

// administered fails on a file that it cannot read, which may be the very one that applies.
func (g *Guard) administered(name string) (Found, error) {
	for _, dir := range g.Administered {
		entries, err := os.ReadDir(dir)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return Found{}, fmt.Errorf("cannot read the administrator's policies: %w; ask them to mend it", err)
		}
		for _, entry := range entries {
			if ending := filepath.Ext(entry.Name()); ending != ".yaml" && ending != ".yml" {
				continue
			}
			path := filepath.Join(dir, entry.Name())
			p, err := policy.Load(path)
			if err != nil {
				return Found{}, fmt.Errorf("cannot read one of the administrator's policies: %w", err)
			}
			if isFor(p, name) {
				return Found{p, path, true}, nil
			}
		}
	}
	return Found{}, nil
}

func (g *Guard) firstUse(ctx context.Context, s Server, path string) (*policy.Policy, error) {
	// Some clients start a server twice at once.
	turn, err := takeTurn(ctx, filepath.Join(g.Home, "guard", "locks"), filepath.Base(path))
	if err != nil {
		return nil, err
	}
	defer turn.Close()
	if p, err := policy.Load(path); !errors.Is(err, fs.ErrNotExist) {
		return p, err
	}
	g.Warn("this server has no policy yet, so it is vetted first")
	d, err := g.Draft(ctx, s)
	if err != nil {
		return nil, err
	}
	if err := g.passes(d, path); err != nil {
		return nil, err
	}
	g.Warn("it passed; its policy is " + path)
	return d.Policy, policy.Save(path, d.Policy)
}

// passes keeps a draft's report. If the draft needs a person's eye, it is left beside path for Accept.
func (g *Guard) passes(d Draft, path string) error {
	reportPath := filepath.Join(g.Home, "guard", "reports", strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))+".json")
	data, err := show.JSON(d.Report)
	if err == nil {
		err = atomicfile.Cache(reportPath, data)
	}
	if err != nil {
		return err
	}
	concerns := d.Concerns()
	if concerns == "" {
		_ = os.Remove(path + proposedEnding) // There is seldom one.
		return nil
	}
	if err := policy.Save(path+proposedEnding, d.Policy); err != nil {
		return err
	}
	return refuse("%s\nReview it with %s, and the policy in %s.\nTo run it under that policy all the same: %s",
		concerns, shellLine("belljar", "show", reportPath), path+proposedEnding, shellLine("belljar", "policy", "accept", path+proposedEnding))
}
