package registry

import (
	"context"
	"net/http"
	"time"

	"belljar/internal/outward"
)

// View returns a client for one job of a long-lived server. It shares c's settings and files, but
// none of what c remembers of packages, so it sees a release that was published a moment ago.
// Beyond the configured registries, it reaches only what the guard allows. It needs no closing.
func (c *Client) View(guard outward.Guard) *Client {
	view := New(Options{Node: c.engines.node, NPM: c.engines.npm, Env: c.env.vars})
	view.cache, view.limits, view.configs, view.answers = c.cache, c.limits, c.configs, c.answers
	view.guard = &guard
	view.maxAge.Store(0)
	return view
}

// resolved lets a view use metadata from disk once it has found its release, if that is no older
// than the release: dependencies are often published together with it.
func (c *Client) resolved(release Release) {
	if c.guard != nil && !release.Published.IsZero() {
		c.maxAge.CompareAndSwap(0, int64(min(metadataTTL, time.Since(release.Published))))
	}
}

// transport trusts the index and the package manager's own hosts. A file's address may be a publisher's choice.
func (c *Client) transport(ctx context.Context, cfg *config, from location) http.RoundTripper {
	home := []string{from.index}
	if c.guard != nil && hostname(from.url) != hostname(from.index) {
		defaults, _ := c.builtin(ctx, cfg.eco) // Without them, the guard decides.
		home = append(home, defaults...)
	}
	return c.guard.Around(cfg.transport, home...)
}
