package registry

import (
	"cmp"
	"context"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
)

const (
	maxLikelyProjects = 1000
	maxMetadataHeader = 1 << 20
)

// Likely returns, sorted, the releases that installing deps would most likely get. It runs no package
// manager and downloads no package, and it leaves out what it cannot find. deps maps names to ranges.
//
// For npm it follows every dependency. For PyPI it goes past the direct ones only where the index
// serves a file's metadata apart, and only to requirements that hold on every platform.
func (c *Client) Likely(ctx context.Context, eco Ecosystem, deps map[string]string, py Python) (releases []Release) {
	switch eco {
	case NPM:
		var mu sync.Mutex
		c.walk(ctx, deps, func(_ context.Context, r Release) {
			mu.Lock()
			defer mu.Unlock()
			releases = append(releases, r)
		})
	case PyPI:
		releases = c.likelyPyPI(ctx, deps, py)
	}
	slices.SortFunc(releases, func(a, b Release) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Version, b.Version)) })
	return releases
}

// likelyPyPI goes level by level, and never goes back: the nearest requirements decide a project's version.
func (c *Client) likelyPyPI(ctx context.Context, deps map[string]string, py Python) (releases []Release) {
	decided := map[string]bool{}
	for wanted := []map[string]string{deps}; len(wanted) > 0; {
		specs := map[string]string{}
		for _, needs := range wanted {
			for name, spec := range needs {
				if name = normalizePyPI(name); !decided[name] {
					specs[name] += "," + spec
				}
			}
		}
		names := slices.Sorted(maps.Keys(specs))
		names = names[:min(len(names), maxLikelyProjects-len(decided))]
		picked := make([]Release, len(names))
		wanted = make([]map[string]string, len(names))
		var wg sync.WaitGroup
		for i, name := range names {
			decided[name] = true
			wg.Go(func() { picked[i], wanted[i] = c.pickWithNeeds(ctx, name, specs[name], py) })
		}
		wg.Wait()
		releases = append(releases, slices.DeleteFunc(picked, func(r Release) bool { return r.Name == "" })...)
	}
	return releases
}

// pickWithNeeds returns the zero Release if none fits.
func (c *Client) pickWithNeeds(ctx context.Context, name, spec string, py Python) (Release, map[string]string) {
	p, err := c.project(ctx, name)
	if err != nil {
		return Release{}, nil
	}
	f, err := p.pick(spec, py)
	if err != nil {
		return Release{}, nil
	}
	if !f.HasMetadata {
		return p.release(f), nil
	}
	return p.release(f), parseRequiresDist(c.readMetadata(ctx, p.release(f.metadataFile())))
}

func (c *Client) readMetadata(ctx context.Context, r Release) string {
	archive, err := c.Download(ctx, r)
	if err != nil {
		return ""
	}
	file, err := os.Open(archive.Path)
	if err != nil {
		return ""
	}
	defer file.Close()
	data, _ := io.ReadAll(io.LimitReader(file, maxMetadataHeader))
	return string(data)
}

// parseRequiresDist maps names to specifiers, for the requirements that have neither a marker nor a URL.
func parseRequiresDist(metadata string) map[string]string {
	needs := map[string]string{}
	for line := range strings.Lines(metadata) {
		if strings.TrimRight(line, "\r\n") == "" {
			break
		}
		requirement, ok := strings.CutPrefix(line, "Requires-Dist:")
		if !ok || strings.ContainsAny(requirement, ";@") {
			continue
		}
		name, spec := strings.Join(strings.Fields(requirement), ""), ""
		if i := strings.IndexAny(name, "[(<>=!~"); i >= 0 {
			name, spec = name[:i], name[i:]
		}
		if validPyPIName(name) {
			needs[name] = strings.Trim(spec[strings.IndexByte(spec, ']')+1:], "()")
		}
	}
	return needs
}
