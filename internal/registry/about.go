package registry

import (
	"context"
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

// About describes a release.
func (c *Client) About(ctx context.Context, r Release) (About, error) { return About{}, nil }

// Likely returns the releases that installing deps would most likely get.
func (c *Client) Likely(ctx context.Context, eco Ecosystem, deps map[string]string, py Python) []Release {
	return nil
}
