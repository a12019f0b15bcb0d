// Package registry talks to the npm and PyPI registries from the host: it picks
// releases, downloads and checks them, and serves them to a sandbox by proxy.
//
// Addresses and credentials come from the user's and the system's package
// manager settings, never from the current folder. No lock is held while
// another is taken.
package registry

import (
	"context"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"belljar/internal/outward"
)

// Ecosystem is a family of registries that speak one protocol.
type Ecosystem string

const (
	NPM  Ecosystem = "npm"
	PyPI Ecosystem = "pypi"
)

// Options configures a Client. The zero value is usable.
type Options struct {
	// CacheDir is a cache that processes may share. With "", nothing outlives Close.
	CacheDir string
	// Node and NPM are the versions that will run and install the packages, such as "20.19.0".
	// Like npm, we prefer releases whose engines accept them. One that is "" is not asked about.
	Node, NPM string
	// Env holds KEY=value pairs, and gives HOME and PATH too. Default: os.Environ().
	Env []string
}

// Release is one downloadable file of one version of a package.
type Release struct {
	Ecosystem Ecosystem
	Name      string // for PyPI, normalised
	Version   string
	Filename  string
	// Integrity is the registry's digest in SRI form, or "" if it publishes none.
	Integrity string
	// Deprecated is the publisher's own text on why it is deprecated or yanked.
	Deprecated string
	// Published is zero if the registry does not say.
	Published time.Time

	from location
}

func (r Release) String() string { return fmt.Sprintf("%s:%s@%s", r.Ecosystem, r.Name, r.Version) }

// Python describes the interpreter, on Linux, that a PyPI release is picked for.
type Python struct {
	Version    string // such as "3.11.7"; "" if unknown
	Arch       string // as GOARCH; default: ours
	SourceOnly bool   // pick the source distribution
}

// Client reads registries. It is safe for concurrent use.
type Client struct {
	engines engines
	env     environment
	cache   *cache
	limits  limits

	// guard is nil but in a view. maxAge is how old, in nanoseconds, metadata from disk may be.
	guard  *outward.Guard
	maxAge atomic.Int64

	configs    *memo[*config]
	answers    *memo[[]string]
	packuments memo[*packument]
	projects   memo[*project]
	downloads  memo[Archive]

	// Separate, so that large files cannot hold up a resolver.
	metadataSlots, downloadSlots slots

	mu        sync.Mutex
	fileHosts map[Ecosystem][]string
}

// New returns a Client. It reads no settings until they are needed.
func New(opts Options) *Client {
	if opts.Env == nil {
		opts.Env = os.Environ()
	}
	c := &Client{
		engines:       engines{opts.Node, opts.NPM},
		env:           environment{vars: opts.Env},
		cache:         &cache{dir: opts.CacheDir},
		limits:        defaultLimits(),
		configs:       &memo[*config]{capacity: unbounded},
		answers:       &memo[[]string]{capacity: unbounded},
		packuments:    memo[*packument]{capacity: memoBytes},
		projects:      memo[*project]{capacity: memoBytes},
		metadataSlots: make(slots, metadataRequests),
		downloadSlots: make(slots, downloadRequests),
		fileHosts:     map[Ecosystem][]string{},
	}
	c.maxAge.Store(int64(metadataTTL))
	return c
}

// Close drops idle connections and, without a CacheDir, deletes what was downloaded.
func (c *Client) Close() error {
	for _, cfg := range c.configs.values() {
		cfg.transport.CloseIdleConnections()
	}
	return c.cache.close()
}

// Resolve picks the release that the package manager would. For npm, version is
// "", a tag, a version or a range; for PyPI it is "", a version or a specifier.
func (c *Client) Resolve(ctx context.Context, eco Ecosystem, name, version string, py Python) (release Release, err error) {
	defer func() { c.resolved(release) }()
	switch eco {
	case NPM:
		return c.resolveNPM(ctx, name, version)
	case PyPI:
		return c.resolvePyPI(ctx, name, version, py)
	}
	return Release{}, unknownEcosystem(eco)
}

// File returns the release for an exact npm version, or for a PyPI file name.
func (c *Client) File(ctx context.Context, eco Ecosystem, name, versionOrFilename string) (Release, error) {
	switch eco {
	case NPM:
		return c.npmFile(ctx, name, versionOrFilename)
	case PyPI:
		p, f, err := c.pypiFile(ctx, name, versionOrFilename)
		if err != nil {
			return Release{}, err
		}
		return p.release(f), nil
	}
	return Release{}, unknownEcosystem(eco)
}
