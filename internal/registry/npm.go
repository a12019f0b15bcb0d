package registry

import (
	"context"
	"errors"
	"io"
	"net/http"
	"path"
	"strings"
)

// The two forms of a packument. Only the full one has dates.
const (
	abbreviated = "application/vnd.npm.install-v1+json; q=1.0, application/json; q=0.8, */*"
	full        = "application/json"
)

func (c *Client) packument(ctx context.Context, name, form string) (*packument, error) {
	if !validNPMName(name) {
		return nil, invalidName(NPM, name)
	}
	return c.packuments.do(ctx, name+" "+form, func(ctx context.Context) (*packument, int, error) {
		cfg, err := c.config(ctx, NPM)
		if err != nil {
			return nil, 0, err
		}
		ix, err := cfg.npmIndex(name)
		if err != nil {
			return nil, 0, err
		}
		r := request{location: location{ix.url + strings.Replace(name, "/", "%2f", 1), ix.url}, what: "npm:" + name, accept: form}
		p, size, err := getMetadata(ctx, c, cfg, r, func(resp *http.Response, body io.Reader) (*packument, error) {
			return parsePackument(body, name, resp.Request.URL)
		})
		if err != nil {
			return nil, 0, err
		}
		p.index = ix.url
		c.learnHosts(NPM, p.Hosts)
		return p, size, nil
	})
}

// fullestPackument has dates, unless the document with them is too large.
func (c *Client) fullestPackument(ctx context.Context, name string) (*packument, error) {
	p, err := c.packument(ctx, name, full)
	if errors.Is(err, errTooLarge) {
		return c.packument(ctx, name, abbreviated)
	}
	return p, err
}

func (c *Client) resolveNPM(ctx context.Context, name, spec string) (Release, error) {
	p, err := c.fullestPackument(ctx, name)
	if err != nil {
		return Release{}, err
	}
	m := p.pick(spec, c.engines)
	if m == nil {
		return Release{}, p.noMatch(spec)
	}
	return p.release(m), nil
}

func (c *Client) npmFile(ctx context.Context, name, version string) (Release, error) {
	p, err := c.packument(ctx, name, abbreviated)
	if err != nil {
		return Release{}, err
	}
	m := p.Versions[version]
	if m == nil {
		return Release{}, p.noMatch(version)
	}
	return p.release(m), nil
}

func (p *packument) noMatch(spec string) error {
	if len(p.Versions) == 0 {
		return fail(ErrNotFound, "npm:%s has no versions; it may have been unpublished. Check the spelling", p.Name)
	}
	return fail(ErrNotFound, "npm:%s has no version or tag that matches %.80q. Run `npm view %[1]s versions` to list them", p.Name, spec)
}

func tarballName(name, version string) string { return path.Base(name) + "-" + version + ".tgz" }
