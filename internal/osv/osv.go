// Package osv looks up known vulnerabilities, in OSV's API or in an offline export of it.
package osv

import (
	"context"
	"errors"

	"belljar/report"
)

// OSV's names for the ecosystems that we know.
const (
	NPM    = "npm"
	PyPI   = "PyPI"
	Go     = "Go"
	Crates = "crates.io"
)

// Package is one exact version.
type Package struct{ Ecosystem, Name, Version string }

// Advisory is one flaw in one package.
type Advisory struct {
	Package
	ID      string
	Aliases []string
	Summary string
	// Fixed is the first later version that has the fix, or "" if none is known.
	Fixed string
	// Severity is medium where the database gives none.
	Severity report.Severity
}

// Client reads one source of advisories.
type Client struct{ source string }

// New returns a Client for source, which is the value of $BELLJAR_OSV.
func New(source string) *Client { return &Client{source} }

// Query returns the advisories that apply. An error means that they were not checked.
func (c *Client) Query(ctx context.Context, packages []Package) ([]Advisory, error) {
	return nil, errors.New("no source of advisories is set")
}
