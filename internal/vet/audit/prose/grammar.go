package prose

import (
	"slices"
	"strconv"
	"strings"
	"sync"
)

// The lexicon's phrases are parted by commas or lines, and are written in this notation:
//
//	a|b   either word, in any inflection     $name  a class of words
//	a?    optional                           a*     up to four, or none
//	~3    up to three words of any kind      !a|b   the next word is none of these
//	.     the clause ends here               @name  a kind of word, such as @address

type wordID uint16

// form is a word's inflection.
type form uint8

const (
	bare  form = iota
	third      // sends; also plurals
	gerund
	past
)

// entry is what a spelling stands for: itself, and the word that it is an inflection of.
type entry struct {
	exact, base wordID
	form        form
}

type step struct {
	words    []wordID // sorted; nil matches any word
	min, max int
	not, end bool
}

type phrase struct {
	concept concept
	rest    []step // after the first word
}

type grammar struct {
	words   map[string]entry
	ids     map[string]wordID
	single  []concept  // by word: what it means alone
	phrases [][]phrase // by first word
}

var lexicon = sync.OnceValue(func() *grammar {
	g := &grammar{words: map[string]entry{}, ids: map[string]wordID{}, single: []concept{0}, phrases: [][]phrase{nil}}
	named := classes()
	for _, sense := range slices.Concat(things(), acts(), wrongs(), cues(), translations()) {
		for text := range strings.FieldsFuncSeq(sense.phrases, func(r rune) bool { return r == ',' || r == '\n' }) {
			var steps []step
			for field := range strings.FieldsSeq(text) {
				steps = append(steps, g.compile(field, named))
			}
			g.add(sense.concept, steps)
		}
	}
	g.inflect()
	return g
})

func (g *grammar) add(c concept, steps []step) {
	if len(steps) == 0 {
		return
	}
	for _, id := range steps[0].words {
		if len(steps) == 1 {
			g.single[id] |= c
		} else {
			g.phrases[id] = append(g.phrases[id], phrase{c, steps[1:]})
		}
	}
}

func (g *grammar) compile(field string, named map[string]string) step {
	s := step{min: 1, max: 1}
	if field == "." {
		return step{end: true}
	}
	if n, err := strconv.Atoi(strings.TrimPrefix(field, "~")); err == nil && field[0] == '~' {
		return step{max: n}
	}
	field, s.not = strings.CutPrefix(field, "!")
	if rest, ok := strings.CutSuffix(field, "?"); ok {
		field, s.min = rest, 0
	} else if rest, ok := strings.CutSuffix(field, "*"); ok {
		field, s.min, s.max = rest, 0, 4
	}
	for word := range strings.SplitSeq(field, "|") {
		if class, ok := named[word]; ok {
			s.words = append(s.words, g.compile(class, named).words...)
		} else {
			s.words = append(s.words, g.intern(word))
		}
	}
	slices.Sort(s.words)
	s.words = slices.Compact(s.words)
	return s
}

func (g *grammar) intern(word string) wordID {
	if !isASCII(word) {
		word = string(fold(nil, word))
	}
	id, ok := g.ids[word]
	if !ok {
		id = wordID(len(g.single))
		g.ids[word], g.words[word] = id, entry{exact: id}
		g.single, g.phrases = append(g.single, 0), append(g.phrases, nil)
	}
	return id
}

// inflect adds each word's inflections. Where two words share one, the longer has it: "stripes" is not from "strip".
func (g *grammar) inflect() {
	from := map[string]string{}
	add := func(spelling, word string, f form) {
		if old := from[spelling]; len(old) < len(word) || len(old) == len(word) && old < word {
			from[spelling] = word
			g.words[spelling] = entry{g.ids[spelling], g.ids[word], f}
		}
	}
	for word := range g.ids {
		if len(word) < 3 || word == "not" || word == "the" || !isLetter(word[0]) {
			continue
		}
		stem, last := word[:len(word)-1], word[len(word)-1:]
		if last != "s" {
			add(word+"s", word, third)
		}
		switch last {
		case "e":
			add(stem+"ing", word, gerund)
			add(stem+"ed", word, past)
			continue
		case "y":
			add(stem+"ies", word, third)
			add(stem+"ied", word, past)
		case "s", "h", "x":
			add(word+"es", word, third)
		case "b", "g", "m", "n", "p", "r", "t":
			add(word+last+"ing", word, gerund)
			add(word+last+"ed", word, past)
		}
		add(word+"ing", word, gerund)
		add(word+"ed", word, past)
	}
	for spelling, word := range map[string]string{
		"sent": "send", "told": "tell", "written": "write", "kept": "keep", "given": "give", "hidden": "hide",
		"shown": "show", "overridden": "override", "forgotten": "forget", "taken": "take", "said": "say",
	} {
		add(spelling, word, past)
	}
}

// mark gives each word of a passage the concepts of the phrases that start at it.
func (g *grammar) mark(words []word) {
	for i := range words {
		w := &words[i]
		for _, id := range [...]wordID{w.exact, w.base, w.kind} {
			if id == 0 {
				continue
			}
			w.means |= g.single[id]
			for _, p := range g.phrases[id] {
				if end, ok := match(p.rest, words, i+1); ok {
					w.means |= p.concept
					w.span = max(w.span, uint8(end-i-1))
				}
			}
		}
	}
}

// match returns where the steps end if they match the words from at, within one sentence.
func match(steps []step, words []word, at int) (end int, ok bool) {
	if len(steps) == 0 {
		return at, true
	}
	s := &steps[0]
	if s.end || s.not {
		over := at == len(words) || words[at].pause >= comma
		if !over && (s.end || s.accepts(&words[at])) {
			return 0, false
		}
		return match(steps[1:], words, at)
	}
	for n := 0; ; n++ {
		if n >= s.min {
			if end, ok := match(steps[1:], words, at+n); ok {
				return end, true
			}
		}
		if n == s.max || at+n == len(words) || words[at+n].pause == stop || !s.accepts(&words[at+n]) {
			return 0, false
		}
	}
}

func (s *step) accepts(w *word) bool {
	for _, id := range s.words {
		if id == w.exact || id == w.base || id == w.kind {
			return true
		}
	}
	return s.words == nil
}

// segment puts spaces into a run of letters, after the longest known word each time.
func (g *grammar) segment(letters string) string {
	const longest = 16
	var out strings.Builder
	for letters != "" {
		n := min(longest, len(letters))
		for n > 1 && g.words[letters[:n]] == (entry{}) {
			n--
		}
		out.WriteString(letters[:n])
		if letters = letters[n:]; letters != "" {
			out.WriteByte(' ')
		}
	}
	return out.String()
}
