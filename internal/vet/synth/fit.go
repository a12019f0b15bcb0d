package synth

import (
	"encoding/json"
	"math/big"
	"slices"
	"unicode/utf8"
)

// maxHops bounds a chain of references that never gets to a smaller value.
const maxHops = 64

// fits validates a value. Nothing fits once the budget has run out.
func (g *generator) fits(schemas []*schema, v any) bool {
	return !slices.ContainsFunc(schemas, func(s *schema) bool { return !g.check(s, v, 0) })
}

func (g *generator) check(s *schema, v any, hops int) bool {
	if !g.spend(1) || hops > maxHops {
		return false
	}
	if s == nil {
		return true
	}
	if s.never || s.types != 0 && s.types&typeOf(v) == 0 || !g.checkByType(s, v) {
		return false
	}
	if s.enum != nil && !(g.spend(len(s.enum)*weigh(v)/64) && includes(s.enum, v)) {
		return false
	}
	for _, part := range s.all {
		if !g.check(part, v, hops+1) {
			return false
		}
	}
	for _, c := range s.choices {
		matches := 0
		for _, branch := range c.branches {
			if g.check(branch, v, hops+1) {
				if matches++; !c.exclusive {
					break
				}
			}
		}
		if matches != 1 {
			return false
		}
	}
	return s.not == nil || !g.check(s.not, v, hops+1)
}

func (g *generator) checkByType(s *schema, v any) bool {
	switch v := v.(type) {
	case string:
		return g.spend(len(v)/64) && s.length.holds(utf8.RuneCountInString(v)) && fitsFormat(s.format, v) && g.matches(s.pattern, v)
	case json.Number:
		return g.spend(2) && checkNumber(s, rational(v))
	case []any:
		return g.checkArray(s, v)
	case map[string]any:
		return g.checkObject(s, v)
	}
	return true
}

func checkNumber(s *schema, n *big.Rat) bool {
	if n == nil {
		return false
	}
	outside := func(side int) func(bound) bool {
		return func(b bound) bool { return n.Cmp(b.at) == side || b.exclusive && n.Cmp(b.at) == 0 }
	}
	if slices.ContainsFunc(s.low, outside(-1)) || slices.ContainsFunc(s.high, outside(+1)) {
		return false
	}
	return s.multipleOf == nil || new(big.Rat).Quo(n, s.multipleOf).IsInt()
}

func (g *generator) checkArray(s *schema, v []any) bool {
	if !s.elements.holds(len(v)) {
		return false
	}
	for i, element := range v {
		if !g.check(s.element(i), element, 0) || s.unique && (!g.spend(i*weigh(element)/64) || includes(v[:i], element)) {
			return false
		}
	}
	return s.contains == nil || slices.ContainsFunc(v, func(element any) bool { return g.check(s.contains, element, 0) })
}

func (g *generator) checkObject(s *schema, v map[string]any) bool {
	missing := func(name string) bool { _, ok := v[name]; return !g.spend(1) || !ok }
	if !g.spend(len(v)) || !s.members.holds(len(v)) || slices.ContainsFunc(s.required, missing) {
		return false
	}
	// In order, so that the budget runs out at the same point every time.
	for _, name := range sortedKeys(v) {
		if slices.ContainsFunc(s.dependent[name], missing) || !g.check(s.keys, name, 0) || !g.fits(g.member(s, name), v[name]) {
			return false
		}
	}
	return true
}

func (s *schema) element(i int) *schema {
	if i < len(s.prefix) {
		return s.prefix[i]
	}
	return s.items
}

// member returns the schemas that s gives to the member of that name.
func (g *generator) member(s *schema, name string) []*schema {
	var out []*schema
	if declared, ok := s.properties[name]; ok {
		out = append(out, declared)
	}
	for _, p := range s.patternProperties {
		if g.matches(p.pattern, name) {
			out = append(out, p.schema)
		}
	}
	if out == nil {
		return []*schema{s.additional}
	}
	return out
}
