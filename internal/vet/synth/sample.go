package synth

import (
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// favourites are the characters to take from a class, in order. The first few
// are one of each kind, which is what password rules ask for.
const favourites = "a1A!bcdefghijklmnopqrstuvwxyz234567890BCDEFGHIJKLMNOPQRSTUVWXYZ@#$%&*_-.+/:=~ "

// patternSamples returns strings made from a shape's patterns, as near to the
// allowed length as they can be.
func (g *generator) patternSamples(sh shape, length span, variants int) []string {
	var samples []string
	for _, s := range sh {
		p := g.pattern(s.pattern)
		if p == nil {
			continue
		}
		least := min(max(length.min, 1), maxString)
		for variant := range variants + 6 {
			// Later variants are longer too, for the sake of lookaheads that count.
			for _, want := range []int{least, least + 2*variant} {
				w := sampler{g: g, variant: variant}
				if shortest := w.sample(p.tree, 0); utf8.RuneCountInString(shortest) < want {
					samples = append(samples, w.sample(p.tree, want-utf8.RuneCountInString(shortest)))
				} else {
					samples = append(samples, shortest)
				}
			}
		}
		var conditions strings.Builder
		for _, condition := range p.wanted {
			conditions.WriteString((&sampler{g: g}).sample(condition.tree, 0))
		}
		// An unanchored pattern can be padded on one side or the other.
		first := samples[len(samples)-2*(variants+6)]
		padding := strings.Repeat("a", max(least-utf8.RuneCountInString(first), 0))
		for n := range variants + 1 {
			samples = append(samples, first+vary(padding, n), vary(padding, n)+first)
		}
		if conditions.Len() > 0 {
			samples = append(samples, conditions.String(), conditions.String()+first, first+conditions.String())
		}
	}
	return slices.Compact(samples)
}

// sampler writes one string that a regular expression matches.
type sampler struct {
	g       *generator
	variant int // picks branches and characters; 0 is the plainest
	out     []rune
	extra   int // characters still to add by repeating more than is needed
}

func (w *sampler) sample(re *syntax.Regexp, extra int) string {
	w.out, w.extra = w.out[:0], extra
	w.write(re)
	return string(w.out)
}

func (w *sampler) write(re *syntax.Regexp) {
	if len(w.out) > maxString || !w.g.spend(1) {
		return
	}
	switch re.Op {
	case syntax.OpLiteral:
		w.out = append(w.out, re.Rune...)
	case syntax.OpCharClass:
		w.writeClass(re.Rune)
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		w.writeClass([]rune{' ', '~'})
	case syntax.OpConcat, syntax.OpCapture:
		for _, sub := range re.Sub {
			w.write(sub)
		}
	case syntax.OpAlternate:
		w.write(re.Sub[w.variant%len(re.Sub)])
	case syntax.OpStar:
		w.repeat(re.Sub[0], 0, -1)
	case syntax.OpPlus:
		w.repeat(re.Sub[0], 1, -1)
	case syntax.OpQuest:
		w.repeat(re.Sub[0], 0, 1)
	case syntax.OpRepeat:
		w.repeat(re.Sub[0], re.Min, re.Max)
	}
}

func (w *sampler) repeat(re *syntax.Regexp, least, most int) {
	for range least {
		w.write(re)
	}
	for n := least; w.extra > 0 && n != most; n++ {
		before, extra := len(w.out), w.extra
		w.extra-- // for the character that this round adds at least
		w.write(re)
		if len(w.out) == before {
			w.extra = extra
			return
		}
		w.extra = extra - (len(w.out) - before)
	}
}

func (w *sampler) writeClass(ranges []rune) {
	var allowed []rune
	for _, r := range favourites {
		// Ranges are sorted pairs, so r is in one if it falls on a bound or after a lower one.
		if i, found := slices.BinarySearch(ranges, r); found || i%2 == 1 {
			allowed = append(allowed, r)
		}
	}
	for i := 0; i < len(ranges) && len(allowed) == 0; i += 2 {
		for r := ranges[i]; r <= min(ranges[i+1], ranges[i]+64); r++ {
			if unicode.IsGraphic(r) {
				allowed = append(allowed, r)
			}
		}
		w.g.spend(1)
	}
	if len(allowed) == 0 {
		allowed = ranges
	}
	if len(allowed) == 0 {
		return
	}
	pick := w.variant / 2
	if w.variant%2 == 1 {
		pick += len(w.out) % 4 // goes through the kinds of character
	}
	w.out = append(w.out, allowed[pick%len(allowed)])
}
