package synth

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

const maxString = 4096

// strings yields what the string's role calls for, then examples, formats,
// values that suit its name, and values made from its pattern.
func (g *generator) strings(sh shape, at slot, yield func(any) bool) bool {
	if !g.spend(20 + len(at.about)) {
		return false
	}
	length := sh.span(func(s *schema) span { return s.length })
	hints := slices.Concat(hintsOf[string](at), proseExamples(at.description))
	samples := func() []string { return g.patternSamples(sh, length, at.variant) }

	var preferred []string
	switch g.roleOf(sh, at) {
	case roleURL:
		preferred = g.urls(length, at.variant, samples())
	case roleHost:
		preferred = []string{exampleHost, "www." + exampleHost}
	case rolePath:
		preferred = g.paths(at)
	case roleFileURL:
		preferred = []string{"file://" + g.paths(at)[0]}
	case roleRemotePath:
		hints = append(hints, remotePath(at))
	case roleOldText:
		preferred = []string{seedPhrase}
	}
	usual := g.usualStrings(sh.format(), at)
	if !each(preferred, yield) || !each(hints, yield) || !each(usual, yield) || !each(samples(), yield) {
		return false
	}
	for n := range at.variant + 3 {
		for _, base := range []string{usual[0], "sample"} {
			if !yield(resize(vary(base, n), length)) {
				return false
			}
		}
	}
	return true
}

// vary makes a string distinct while keeping it the kind of string that it is:
// it changes the last digit, or else adds to the first word.
func vary(s string, n int) string {
	if n == 0 {
		return s
	}
	if i := strings.LastIndexAny(s, "0123456789"); i >= 0 && n < 10 {
		return s[:i] + strconv.Itoa((int(s[i]-'0')+n)%10) + s[i+1:]
	}
	return string(rune('a'+n%26)) + strings.Repeat("a", n/26) + s
}

func resize(s string, length span) string {
	if short := min(length.min, maxString) - utf8.RuneCountInString(s); short > 0 {
		return s + strings.Repeat("a", short)
	}
	if runes := []rune(s); length.capped && len(runes) > length.max {
		return string(runes[:length.max])
	}
	return s
}
