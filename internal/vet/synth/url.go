package synth

import (
	"path"
	"slices"
	"strconv"
	"strings"
)

const exampleHost = "example.com"

// urls returns URLs of example.com or of the sentinel. After the plain ones come
// some that borrow from samples of the pattern, which may want a certain path.
func (g *generator) urls(length span, variants int, samples []string) []string {
	bases := []string{"https://" + exampleHost, "http://" + exampleHost, "https://www." + exampleHost}
	if g.sentinel != "" {
		bases = append([]string{"http://" + g.sentinelHost(), "https://" + g.sentinelHost()}, bases...)
	}
	tails := []string{"/"}
	for n := range variants {
		tails = append(tails, "/"+strconv.Itoa(n+1))
	}
	tails = append(tails, "", "/sample")
	for _, sample := range samples[:min(len(samples), 3)] {
		_, rest, _ := strings.Cut(sample, "://")
		_, afterHost, _ := strings.Cut(rest, "/")
		tails = append(tails, "/"+afterHost, "/sample"+path.Ext(sample))
	}
	var urls []string
	for _, base := range bases {
		for _, tail := range tails {
			urls = append(urls, base+tail)
		}
		urls = append(urls, resize(base+"/", span{min: length.min}))
	}
	return urls
}

func (g *generator) sentinelHost() string {
	if strings.Contains(g.sentinel, ":") {
		return "[" + g.sentinel + "]"
	}
	return g.sentinel
}

func (g *generator) holdsSentinel(v any) bool {
	return anyString(v, func(s string) bool { return isWebURL(s) && strings.Contains(s, "://"+g.sentinelHost()) })
}

func holdsURL(v any) bool { return anyString(v, isWebURL) }

// takesURL reports whether a value could hold a URL at any depth, other than by
// containing a value like one that encloses it.
func (g *generator) takesURL(schemas []*schema, at slot) bool {
	type visit struct {
		schema *schema
		head   string
	}
	seen := map[visit]bool{}
	var search func(s *schema, at slot) bool
	search = func(s *schema, at slot) bool {
		if s == nil {
			return urlNames.has(at.name.head())
		}
		v := visit{s, at.name.head()}
		if s.never || s.enum != nil || seen[v] || g.inside[s] > 0 || at.depth > maxDepth || !g.spend(4) {
			return false
		}
		seen[v] = true
		sh := shape{s}
		at = at.with(sh)
		applied := s.applied()
		if (s.types&typeString != 0 || s.types == 0 && len(applied) == 0) && g.spend(8) && g.roleOf(sh, at) == roleURL {
			return true
		}
		within := func(at slot) func(*schema) bool {
			return func(inner *schema) bool { return inner != nil && search(inner, at) }
		}
		if slices.ContainsFunc(applied, within(at)) {
			return true
		}
		element := at
		element.depth, element.hints = at.depth+1, nil
		if s.types == typeArray && s.items == nil && search(nil, element) ||
			slices.ContainsFunc(slices.Concat(s.prefix, []*schema{s.items}), within(element)) {
			return true
		}
		return within(slot{depth: at.depth + 1})(s.additional) || slices.ContainsFunc(sortedKeys(s.properties), func(name string) bool {
			return g.spend(2) && search(s.properties[name], slot{name: splitWords(clip(name, maxName)), depth: at.depth + 1})
		})
	}
	// Beside a real schema, nil only stands for an absent keyword.
	untyped := !slices.ContainsFunc(schemas, func(s *schema) bool { return s != nil })
	return untyped && search(nil, at) || slices.ContainsFunc(schemas, func(s *schema) bool { return s != nil && search(s, at) })
}
