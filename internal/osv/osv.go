// Package osv looks up known vulnerabilities, in OSV's API or in an offline export of it.
package osv

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"belljar/report"
)

// OSV's names for the ecosystems that we know.
const (
	NPM    = "npm"
	PyPI   = "PyPI"
	Go     = "Go"
	Crates = "crates.io"
)

const publicAPI = "https://api.osv.dev"

// Package is one exact version.
type Package struct{ Ecosystem, Name, Version string }

// Compare orders packages by ecosystem, by name, and by the text of their versions.
func (p Package) Compare(q Package) int {
	return cmp.Or(cmp.Compare(p.Ecosystem, q.Ecosystem), cmp.Compare(p.Name, q.Name), cmp.Compare(p.Version, q.Version))
}

// Normal returns p as OSV spells it: a Python name by PEP 503, and a Go version without its v.
func (p Package) Normal() Package {
	switch p.Ecosystem {
	case PyPI:
		words := strings.FieldsFunc(p.Name, func(r rune) bool { return r == '-' || r == '_' || r == '.' })
		p.Name = strings.ToLower(strings.Join(words, "-"))
	case Go:
		p.Version = strings.TrimPrefix(p.Version, "v")
	}
	return p
}

// Advisory is one flaw in one package, under the id of the database that says most about it.
type Advisory struct {
	Package // in its Normal form
	ID      string
	Aliases []string
	Summary string
	// Fixed is the first later version that has the fix, or "" if none is known.
	Fixed string
	// Severity is medium where no database gives one.
	Severity report.Severity
}

// Client reads one source of advisories. It is safe for concurrent use.
type Client struct {
	// CacheDir, if set before the first Query, is a cache in which to keep an index of each zip.
	// Without one, every Query unpacks the whole export.
	CacheDir string

	// lookup returns the records that apply to each package. It is nil if lookups are off.
	lookup func(context.Context, []Package) (map[Package][]*record, error)
}

// New returns a Client for source, which is the value of $BELLJAR_OSV: "" for OSV's public API, "off",
// the base URL of a service like it, or the path of an export. An export is a zip, or a folder of JSON
// files or of zips such as npm/all.zip. New itself touches neither the disk nor the network.
func New(source string) *Client {
	switch source = cmp.Or(source, publicAPI); {
	case source == "off":
		return &Client{}
	case strings.HasPrefix(source, "http://"), strings.HasPrefix(source, "https://"):
		return &Client{lookup: newAPI(source).lookup}
	}
	c := &Client{}
	c.lookup = func(ctx context.Context, packages []Package) (map[Package][]*record, error) {
		return export{source, c.CacheDir}.lookup(ctx, packages)
	}
	return c
}

// Query returns the advisories that apply to packages, worst first. An error means that they were not
// checked, or not all of them; its text can follow "Known vulnerabilities were not checked: ".
// If an export only lacks some of the ecosystems, what it has on the others comes with the error.
func (c *Client) Query(ctx context.Context, packages []Package) ([]Advisory, error) {
	if c.lookup == nil {
		return nil, errors.New("BELLJAR_OSV is off")
	}
	var asked []Package
	for _, p := range packages {
		// Without a version, OSV would answer for every version.
		if p = p.Normal(); p.Ecosystem != "" && p.Name != "" && p.Version != "" {
			asked = append(asked, p)
		}
	}
	slices.SortFunc(asked, Package.Compare)
	if asked = slices.Compact(asked); len(asked) == 0 {
		return nil, nil
	}
	found, err := c.lookup(ctx, asked)
	if err != nil && ctx.Err() != nil {
		return nil, ctx.Err()
	}
	var advisories []Advisory
	for p, records := range found {
		advisories = append(advisories, merge(p, records)...)
	}
	slices.SortFunc(advisories, func(a, b Advisory) int {
		return cmp.Or(cmp.Compare(b.Severity.Rank(), a.Severity.Rank()), a.Compare(b.Package), cmp.Compare(a.ID, b.ID))
	})
	return advisories, err
}
