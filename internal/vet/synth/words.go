package synth

import (
	"slices"
	"strings"
	"unicode"
)

// Only the start of a name or a description is read.
const (
	maxName  = 100
	maxProse = 600
)

func clip(s string, n int) string {
	if len(s) <= n {
		return s
	}
	return strings.ToValidUTF8(s[:n], "")
}

// words is a name or a sentence, in lower case.
type words []string

// splitWords splits prose, snake_case, kebab-case and camelCase alike.
func splitWords(s string) words {
	var out words
	for _, field := range strings.FieldsFunc(s, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		runes, start := []rune(field), 0
		for i := 1; i < len(runes); i++ {
			// "URLPath" breaks before the P, and "URLs" not at all.
			endsAcronym := i+2 < len(runes) && unicode.IsLower(runes[i+1])
			if unicode.IsUpper(runes[i]) && (!unicode.IsUpper(runes[i-1]) || endsAcronym) {
				out = append(out, strings.ToLower(string(runes[start:i])))
				start = i
			}
		}
		out = append(out, strings.ToLower(string(runes[start:])))
	}
	return out
}

// vocabulary is a list of words with spaces between them. Plurals match too.
type vocabulary string

func (v vocabulary) has(word string) bool {
	for entry := range strings.SplitSeq(string(v), " ") {
		if rest, ok := strings.CutPrefix(word, entry); ok && (rest == "" || rest == "s" && len(entry) > 1) {
			return true
		}
	}
	return false
}

func (w words) any(v vocabulary) bool { return slices.ContainsFunc(w, v.has) }

// before reports whether a word of a comes ahead of every word of b.
func (w words) before(a, b vocabulary) bool {
	i, j := slices.IndexFunc(w, a.has), slices.IndexFunc(w, b.has)
	return i >= 0 && (j < 0 || i < j)
}

func (w words) first(n int) words { return w[:min(n, len(w))] }

const (
	prepositions vocabulary = "to of for or in"
	fillers      vocabulary = "list array string str value"
)

// head returns the word that says what a name stands for: "url" for imageUrl,
// url_list and url_to_fetch, but not for urlPattern.
func (w words) head() string {
	for i := 1; i < len(w)-1; i++ {
		if prepositions.has(w[i]) {
			w = w[:i]
		}
	}
	for len(w) > 1 && (fillers.has(w[len(w)-1]) || strings.Trim(w[len(w)-1], "0123456789") == "") {
		w = w[:len(w)-1]
	}
	if len(w) == 0 {
		return ""
	}
	return strings.TrimRight(w[len(w)-1], "0123456789")
}
