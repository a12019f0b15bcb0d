package registry

import (
	"cmp"
	"context"
	"errors"
	"io"
	"iter"
	"net/http"
	"slices"
	"strings"
	"sync"
)

// project merges what the indexes list. Of two files with one name, the earlier index's counts.
func (c *Client) project(ctx context.Context, name string) (*project, error) {
	if !validPyPIName(name) {
		return nil, invalidName(PyPI, name)
	}
	name = normalizePyPI(name)
	return c.projects.do(ctx, name, func(ctx context.Context) (*project, int, error) {
		cfg, err := c.config(ctx, PyPI)
		if err != nil {
			return nil, 0, err
		}
		merged, weight := &project{Name: name}, 0
		seen := map[string]bool{}
		var missing error
		for ix, page := range c.indexPages(ctx, cfg, name) {
			// Indexes kept in object storage answer 403 for what they lack. Any other
			// fault is fatal: going on could pick a namesake of a private package.
			if errors.Is(page.err, ErrNotFound) || errors.Is(page.err, errForbidden) {
				if !errors.Is(missing, errForbidden) {
					missing = page.err
				}
				continue
			}
			if page.err != nil {
				return nil, 0, page.err
			}
			c.learnHosts(PyPI, page.Hosts)
			weight += page.size
			if len(merged.Files) == 0 && merged.Status != quarantined {
				merged.Status, merged.Reason = page.Status, page.Reason
			}
			for _, f := range page.Files {
				if f.index = ix.url; !seen[f.Filename] {
					seen[f.Filename] = true
					merged.Files = append(merged.Files, f)
				}
			}
			if ix.exclusive && len(page.Files) > 0 {
				break
			}
		}
		if len(merged.Files) == 0 && missing != nil && merged.Status != quarantined {
			return nil, 0, missing
		}
		return merged, weight, nil
	})
}

// quarantined is the status of a project whose index has withdrawn all its files, most often as malware.
const quarantined = "quarantined"

func (p *project) deprecation() string {
	if p.Status != "deprecated" {
		return ""
	}
	return cmp.Or(p.Reason, p.Status)
}

type indexPage struct {
	*project
	size int
	err  error
}

// indexPages yields each index's page in order. It asks exclusive indexes one
// by one, so that later ones do not hear of private names, and the rest at once.
func (c *Client) indexPages(ctx context.Context, cfg *config, name string) iter.Seq2[index, indexPage] {
	return func(yield func(index, indexPage) bool) {
		rest := cfg.indexes
		for ; len(rest) > 0 && rest[0].exclusive; rest = rest[1:] {
			if !yield(rest[0], c.indexPage(ctx, cfg, rest[0], name)) {
				return
			}
		}
		pages := make([]indexPage, len(rest))
		var wg sync.WaitGroup
		for i, ix := range rest {
			wg.Go(func() { pages[i] = c.indexPage(ctx, cfg, ix, name) })
		}
		wg.Wait()
		for i, ix := range rest {
			if !yield(ix, pages[i]) {
				return
			}
		}
	}
}

func (c *Client) indexPage(ctx context.Context, cfg *config, ix index, name string) (page indexPage) {
	r := request{
		location: location{ix.url + name + "/", ix.url},
		what:     "pypi:" + name,
		accept:   simpleJSON + ", application/vnd.pypi.simple.v1+html; q=0.1, text/html; q=0.01",
	}
	page.project, page.size, page.err = getMetadata(ctx, c, cfg, r, func(resp *http.Response, body io.Reader) (*project, error) {
		if strings.Contains(resp.Header.Get("Content-Type"), "json") {
			return parseSimpleJSON(body, name, resp.Request.URL)
		}
		return parseSimpleHTML(body, name, resp.Request.URL)
	})
	return page
}

func (c *Client) resolvePyPI(ctx context.Context, name, spec string, py Python) (Release, error) {
	p, err := c.project(ctx, name)
	if err != nil {
		return Release{}, err
	}
	if p.Status == quarantined {
		return Release{}, fail(ErrNotFound, "pypi:%s is quarantined by its index, which takes it for unsafe. Do not install it", p.Name)
	}
	f, err := p.pick(spec, py)
	if err != nil {
		return Release{}, err
	}
	return p.release(f), nil
}

func (c *Client) pypiFile(ctx context.Context, name, filename string) (*project, pypiFile, error) {
	p, err := c.project(ctx, name)
	if err != nil {
		return nil, pypiFile{}, err
	}
	i := slices.IndexFunc(p.Files, func(f pypiFile) bool { return f.Filename == filename })
	if i < 0 {
		return nil, pypiFile{}, fail(ErrNotFound, "pypi:%s has no file %.250q. It may have been deleted; resolve the package again", p.Name, filename)
	}
	return p, p.Files[i], nil
}

func (p *project) release(f pypiFile) Release {
	return Release{
		Ecosystem:  PyPI,
		Name:       p.Name,
		Version:    f.Version,
		Filename:   f.Filename,
		Integrity:  f.Integrity,
		Deprecated: cmp.Or(f.Yanked, p.deprecation()),
		Published:  f.Uploaded,
		from:       location{f.URL, f.index},
	}
}
