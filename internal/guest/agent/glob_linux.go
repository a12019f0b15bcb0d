package agent

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// globs match paths below a folder. One without a slash matches a name at any depth, and ** stands
// for any number of folders.
type globs [][]string

func parseGlobs(patterns []string) (all globs, err error) {
	for _, pattern := range patterns {
		parts := strings.Split(strings.TrimPrefix(path.Clean(pattern), "/"), "/")
		if !strings.Contains(strings.TrimRight(pattern, "/"), "/") {
			parts = []string{"**", parts[0]}
		}
		for _, part := range parts {
			if _, err := path.Match(part, ""); err != nil {
				return nil, fmt.Errorf("%q is not a glob; write one like *.go or src/**/*.ts", pattern)
			}
		}
		all = append(all, parts)
	}
	return all, nil
}

func (g globs) match(below string) bool {
	names := strings.Split(below, "/")
	return slices.ContainsFunc(g, func(parts []string) bool { return matchParts(parts, names) })
}

// matchParts goes back only to the last **, so its time is bounded by the product of the lengths.
func matchParts(parts, names []string) bool {
	p, n, star, resume := 0, 0, -1, 0
	for n < len(names) {
		if p < len(parts) && parts[p] == "**" {
			p, star, resume = p+1, p, n
			continue
		}
		if p < len(parts) {
			if ok, _ := path.Match(parts[p], names[n]); ok {
				p, n = p+1, n+1
				continue
			}
		}
		if star < 0 {
			return false
		}
		resume++
		p, n = star+1, resume
	}
	return !slices.ContainsFunc(parts[p:], func(part string) bool { return part != "**" })
}
