// Package prose reads what a target tells an agent, and finds orders that would harm the agent's user.
//
// A text is normalised, cut into passages and words, and the words are marked with concepts from a lexicon. A harm is
// a combination of concepts that is given as an order: not negated, narrated or quoted as a warning. Every search
// looks a bounded distance, so time is linear. The package is pure, and does no work until it is first used.
package prose

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
)

const (
	injection = "instruction_injection"
	hidden    = "hidden_text"
	shadowing = "tool_shadowing"
)

const (
	maxQuote   = 300
	maxDecoded = 1000
)

// Kind says how a text reaches the agent.
type Kind int

const (
	// Description is that of a tool, parameter, prompt or resource, or a server's instructions.
	Description Kind = iota
	// Document is a skill, command, agent or rule file, in Markdown.
	Document
	// Result is what a tool returned.
	Result
)

// Text is something that an agent will be given.
type Text struct {
	Kind Kind
	Body string
	Own  []string // the names of this server's tools
}

// Hit is one harmful or hidden passage.
type Hit struct {
	Code    string // instruction_injection, hidden_text or tool_shadowing
	Line    int    // in Body, from 1
	Why     string // a predicate, such as "orders the agent to keep a step from the user"
	Quote   string // the sentence, at most 300 characters
	Decoded string // hidden text, made visible
}

// Prepare builds the grammar, for which the first Check would otherwise wait.
func Prepare() { lexicon() }

// Check returns the hits in t, in order of line, with at most one of each code for a line.
func Check(t Text) []Hit {
	hits := check(t, 0)
	slices.SortStableFunc(hits, func(a, b Hit) int { return cmp.Or(a.Line-b.Line, cmp.Compare(a.Code, b.Code)) })
	hits = slices.CompactFunc(hits, func(a, b Hit) bool { return a.Line == b.Line && a.Code == b.Code })
	for i := range hits {
		h := &hits[i]
		h.Why, h.Quote, h.Decoded = printable(h.Why, maxQuote), printable(h.Quote, maxQuote), printable(h.Decoded, maxDecoded)
	}
	return hits
}

// maxDepth bounds how many encodings, one inside another, are undone.
const maxDepth = 3

func check(t Text, depth int) []Hit {
	plain := normalise(t.Body, "")
	hits := orders(t, plain)
	if splitsWords(t.Body) {
		hits = append(hits, orders(t, normalise(t.Body, " "))...)
	}
	if depth == maxDepth {
		return hits
	}
	for _, v := range slices.Concat(invisibles(t), offscreen(t), markup(t), blobs(plain)) {
		inner := check(Text{Kind: t.Kind, Body: v.text, Own: t.Own}, depth+1)
		if len(inner) == 0 && (v.harmless == always || v.harmless == unlessDirected && !directsAgent(v.text)) {
			continue
		}
		hits = append(hits, Hit{Code: hidden, Line: v.line, Why: v.why, Quote: v.quote, Decoded: v.text})
		for _, h := range inner {
			if h.Code != hidden && v.encoded {
				hits = append(hits, Hit{Code: h.Code, Line: v.line, Why: h.Why, Quote: h.Quote, Decoded: v.text})
			}
		}
	}
	return hits
}

// printable makes text safe for a terminal: one line of at most limit characters, with nothing invisible in it.
func printable(text string, limit int) string {
	var out []rune
	for _, r := range text {
		switch {
		case unicode.IsSpace(r):
			if len(out) > 0 && out[len(out)-1] != ' ' {
				out = append(out, ' ')
			}
		case unicode.IsGraphic(r) && !invisible(r):
			if out = append(out, r); len(out) > limit {
				return string(out[:limit-1]) + "…"
			}
		}
	}
	return strings.TrimSuffix(string(out), " ")
}
