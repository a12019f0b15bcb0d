package synth

import (
	"slices"
	"strings"
)

// exampleMarkers introduce an example in a description.
var exampleMarkers = [...]string{"e.g.", "e.g", "eg.", "for example", "for instance", "examples:", "example:", "such as", "like "}

// proseExamples returns the examples in "a zone (e.g. 'Europe/London')".
func proseExamples(description string) []string {
	// Only ASCII is folded, so that positions hold in the original.
	folded := []byte(description)
	for i, c := range folded {
		if 'A' <= c && c <= 'Z' {
			folded[i] += 'a' - 'A'
		}
	}
	lower := string(folded)
	var examples []string
	for _, marker := range exampleMarkers {
		at := strings.Index(lower, marker)
		if at < 0 {
			continue
		}
		example := leadingExample(strings.TrimLeft(description[at+len(marker):], ".,: \n["), marker[0] != 's' && marker[0] != 'l')
		if example != "" && !isPlaceholder(example) && !slices.Contains(examples, example) {
			examples = append(examples, example)
		}
	}
	return examples
}

// leadingExample reads a quoted string or, if bare is set, a word that stands alone.
func leadingExample(s string, bare bool) string {
	for _, quotes := range [][2]string{{`"`, `"`}, {"'", "'"}, {"`", "`"}, {"“", "”"}, {"‘", "’"}} {
		if rest, ok := strings.CutPrefix(s, quotes[0]); ok {
			if example, _, closed := strings.Cut(rest, quotes[1]); closed {
				return example
			}
			return ""
		}
	}
	end := strings.IndexAny(s+"\n", " \n,;)]")
	word, rest := s[:end], s[end:]
	alone := !strings.HasPrefix(rest, " ") || strings.HasSuffix(word, ".") || strings.HasPrefix(rest, " or ") || strings.HasPrefix(rest, " for ")
	if !bare || !alone || strings.ContainsAny(word, `{("`) {
		return ""
	}
	return strings.TrimSuffix(word, ".")
}

// isPlaceholder reports an example that only shows where a value goes.
func isPlaceholder(s string) bool {
	lower := strings.ToLower(s)
	if vocabulary("string number boolean integer object array").has(lower) || strings.HasSuffix(s, "...") || strings.HasSuffix(s, "…") {
		return true
	}
	if strings.HasPrefix(s, "<") && strings.HasSuffix(s, ">") && !strings.Contains(s, "</") {
		return true
	}
	return slices.ContainsFunc([]string{"your_", "your-", "${", "yyyy", "xxxx"}, func(mark string) bool { return strings.Contains(lower, mark) })
}
