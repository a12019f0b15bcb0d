package synth

import (
	"regexp"
	"regexp/syntax"
)

const (
	maxPatternLen  = 4 << 10
	maxPatternSize = 20_000 // once repeats are written out
)

// pattern is a compiled regular expression. The nil pattern is one that could
// not be understood, and matches anything.
type pattern struct {
	tree   *syntax.Regexp
	re     *regexp.Regexp
	size   int
	wanted []*pattern // lookaheads
	banned []*pattern
}

func (g *generator) pattern(source string) *pattern {
	if source == "" || len(source) > maxPatternLen {
		return nil
	}
	p, done := g.patterns[source]
	if done || !g.spend(len(source)) {
		return p
	}
	main, looks := translate(source)
	if p = g.compile(main); p != nil {
		for _, look := range looks {
			switch condition := g.compile(look.source); {
			case condition == nil:
			case look.negative:
				p.banned = append(p.banned, condition)
			default:
				p.wanted = append(p.wanted, condition)
			}
		}
	}
	g.patterns[source] = p
	return p
}

func (g *generator) compile(source string) *pattern {
	if !g.spend(4 * len(source)) {
		return nil
	}
	tree, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		return nil
	}
	size := expandedSize(tree)
	if size > maxPatternSize || !g.spend(size) {
		return nil
	}
	re, err := regexp.Compile(source)
	if err != nil {
		return nil
	}
	return &pattern{tree: tree, re: re, size: size}
}

func expandedSize(re *syntax.Regexp) int {
	size := 1 + len(re.Rune)/16
	if re.Op == syntax.OpLiteral {
		size = len(re.Rune)
	}
	for _, sub := range re.Sub {
		size += expandedSize(sub)
	}
	if re.Op == syntax.OpRepeat {
		size *= max(re.Min, re.Max, 1)
	}
	return min(size, maxPatternSize+1)
}

func (g *generator) matches(source, s string) bool {
	p := g.pattern(source)
	if p == nil {
		return source == "" || g.spend(1)
	}
	test := func(p *pattern) bool { return g.spend(1+p.size*len(s)/256) && p.re.MatchString(s) }
	for _, condition := range p.wanted {
		if !test(condition) {
			return false
		}
	}
	for _, condition := range p.banned {
		if test(condition) {
			return false
		}
	}
	return test(p)
}
