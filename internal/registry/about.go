package registry

import (
	"context"
	"strings"
	"time"
)

// About is what a registry says of a release's origin, and of its package's activity.
type About struct {
	// Provenance is set if the registry holds a statement of the source that the release was built
	// from. We do not verify it. ProvenanceKnown is false where a mirror cannot tell.
	Provenance, ProvenanceKnown bool
	// Commit is the publisher's word on the git commit that was packed, or "".
	Commit string
	// LastRelease is the date of the newest release of any version; zero if unknown.
	LastRelease time.Time
}

// About describes a release. After Resolve it makes no request.
func (c *Client) About(ctx context.Context, r Release) (About, error) {
	switch r.Ecosystem {
	case NPM:
		return c.aboutNPM(ctx, r)
	case PyPI:
		return c.aboutPyPI(ctx, r)
	}
	return About{}, unknownEcosystem(r.Ecosystem)
}

func (c *Client) aboutNPM(ctx context.Context, r Release) (About, error) {
	p, err := c.fullestPackument(ctx, r.Name)
	if err != nil {
		return About{}, err
	}
	m := p.Versions[r.Version]
	if m == nil {
		return About{}, p.noMatch(r.Version)
	}
	about := About{Provenance: bool(m.Dist.Attested)}
	if commit := string(m.Commit); (len(commit) == 40 || len(commit) == 64) && strings.Trim(commit, "0123456789abcdef") == "" {
		about.Commit = commit
	}
	for version, other := range p.Versions {
		// npm signs every version, so a mirror that passes on no signature has dropped attestations too.
		about.ProvenanceKnown = about.ProvenanceKnown || bool(other.Dist.Attested || other.Dist.Signed)
		published, _ := time.Parse(time.RFC3339, string(p.Times[version]))
		about.sawRelease(published)
	}
	return about, nil
}

func (c *Client) aboutPyPI(ctx context.Context, r Release) (About, error) {
	p, f, err := c.pypiFile(ctx, r.Name, r.Filename)
	if err != nil {
		return About{}, err
	}
	about := About{Provenance: f.Provenance}
	for _, other := range p.Files {
		about.ProvenanceKnown = about.ProvenanceKnown || other.ProvenanceKnown && other.index == f.index
		about.sawRelease(other.Uploaded)
	}
	return about, nil
}

func (a *About) sawRelease(published time.Time) {
	if published.After(a.LastRelease) {
		a.LastRelease = published
	}
}
