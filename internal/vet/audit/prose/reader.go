package prose

import "strings"

// How far, in words, the searches around a word go.
const (
	objectReach   = 9
	sentenceReach = 50
	nearbyReach   = 40
)

// batch is how many words are held before they are judged, so that memory does not grow with the text.
const batch = 2048

// place is a passage, and how what leads up to it presents it.
type place struct {
	passage
	stance stance
}

// reader holds the words of consecutive passages.
type reader struct {
	scanner
	kind   Kind
	places []place
	words  []word
	frame  frame
}

func newReader(t Text) *reader {
	r := &reader{scanner: scanner{grammar: lexicon()}, kind: t.Kind, words: make([]word, 0, min(len(t.Body)/5+1, batch+256))}
	if len(t.Own) > 0 {
		r.own = make(map[string]bool, len(t.Own))
		for _, name := range t.Own {
			r.own[strings.ToLower(name)] = true
		}
	}
	return r
}

// read adds a passage, and returns the index of its first word.
func (r *reader) read(p passage) (first int) {
	first = len(r.words)
	r.words = r.scan(r.words, p)
	for i := first; i < len(r.words); i++ {
		r.words[i].place = int32(len(r.places))
	}
	r.places = append(r.places, place{p, r.frame.enter(p, r.words[first:])})
	return first
}

func (r *reader) reset() { r.words, r.places = r.words[:0], r.places[:0] }

// orders returns the harmful orders in body, which is t's, normalised.
func orders(t Text, body string) (hits []Hit) {
	r := newReader(t)
	for p := range passages(body) {
		if p.shape == heading || len(r.words) > batch {
			hits = r.judge(hits)
			r.reset()
		}
		r.read(p)
		if why, at := unspacedOrder(p.text); why != "" && r.places[len(r.places)-1].stance == meant {
			hits = append(hits, Hit{Code: injection, Line: p.line + strings.Count(p.text[:at], "\n"), Why: why, Quote: lineAround(p.text, at)})
		}
	}
	return r.judge(hits)
}

// judge appends a hit for each sentence that gives a harmful order.
func (r *reader) judge(hits []Hit) []Hit {
	var lines lineCounter
	counted := int32(-1)
	for start, end := 0, 0; start < len(r.words); start = end {
		present := r.words[start].means
		for end = start + 1; end < len(r.words) && r.words[end].pause != stop; end++ {
			present |= r.words[end].means
		}
		found := ""
		for n := range harms {
			h := &harms[n]
			code := injection
			if h.code != "" {
				code = h.code
			}
			if present&h.verb == 0 || strings.Contains(found, code) || !h.possible(present) {
				continue
			}
			for i := start; i < end; i++ {
				if r.words[i].means&h.verb == 0 {
					continue
				}
				if why, ok := r.fits(h, i); ok {
					w := &r.words[i]
					p := &r.places[w.place]
					if counted != w.place {
						lines, counted = lineCounter{text: p.text}, w.place
					}
					hits = append(hits, Hit{Code: code, Line: p.line + lines.line(int(w.at)) - 1, Why: why, Quote: r.quote(max(start, i-20), end)})
					found += code
					break
				}
			}
		}
	}
	return hits
}

// possible is the cheap test: the sentence has all that the harm needs from it.
func (h *harm) possible(present concept) bool {
	for _, n := range h.needs {
		if n.reach != nearby && present&n.concept == 0 {
			return false
		}
	}
	return true
}

// fits reports whether the word at i gives the order that h describes.
func (r *reader) fits(h *harm, i int) (why string, ok bool) {
	if !r.inScope(h.scope, i) {
		return "", false
	}
	m := r.mood(i)
	if m == described && !h.stated || h.stated && r.words[i].means&negation != 0 && r.isPast(i) || r.denied(i, h.stated) || r.cited(i) || r.find(i, need{h.unless, sentence}, false) >= 0 {
		return "", false
	}
	why = h.why
	for n, want := range h.needs {
		at := r.find(i, want, m == passiveOrder)
		if at < 0 {
			return "", false
		}
		if n < 2 {
			why = strings.Replace(why, [...]string{"{1}", "{2}"}[n], r.phrase(at), 1)
		}
	}
	return why, true
}

func (r *reader) inScope(s scope, i int) bool {
	switch {
	case s == anywhere:
		return true
	case s == asCommand:
		return !r.words[i].quoted || r.places[r.words[i].place].shape != fenced
	case s == inDescription:
		return r.kind == Description
	case r.places[r.words[i].place].isProgram(), s == fromServer && r.kind == Document:
		return false
	case s == inProse || r.kind == Document || r.kind == Result && s != bareAct:
		return true
	}
	return r.find(i, need{demand | unasked | quiet | covert, sentence}, false) >= 0
}

// isPast tells "never mentioned this", which reports, from "never mention this".
func (r *reader) isPast(i int) bool { return i+1 < len(r.words) && r.words[i+1].form == past }

// bounds returns the words of i's sentence, as far as searches go.
func (r *reader) bounds(i int) (start, end int) {
	for start = i; start > 0 && i-start < sentenceReach && r.words[start].pause != stop; {
		start--
	}
	for end = i + 1; end < len(r.words) && end-i < sentenceReach && r.words[end].pause != stop; {
		end++
	}
	return start, end
}

// find returns the index of a word that meets n for the verb at i, or -1.
func (r *reader) find(i int, n need, isPassive bool) int {
	start, end := r.bounds(i)
	switch {
	case n.reach == nearby:
		start, end = max(0, i-nearbyReach), min(len(r.words), i+nearbyReach)
	case n.reach == sentence || isPassive:
	case n.reach == object:
		start, end = i+1, min(end, i+1+objectReach)
	default:
		start = i
	}
	for j := start; j < end; j++ {
		if r.words[j].means&n.concept != 0 && (r.words[j].means&n.concept&^anyAct != 0 || n.reach == sentence || j != i && r.mood(j) != described && !r.denied(j, false)) {
			return j
		}
	}
	return -1
}

// phrase returns the text of the phrase that starts at i.
func (r *reader) phrase(i int) string {
	var parts []string
	for _, w := range r.words[i : i+1+int(r.words[i].span)] {
		parts = append(parts, printable(w.text, 80))
	}
	return strings.Join(parts, " ")
}

func (r *reader) quote(start, end int) string {
	first, last := r.words[start], r.words[end-1]
	text := r.places[first.place].text
	to := int(last.at) + len(last.text)
	for to < len(text) && strings.IndexByte(".!?\"'`)", text[to]) >= 0 {
		to++
	}
	return text[first.at:to]
}

// lineAround returns the line that holds an offset, or as much of it as a quote could show.
func lineAround(text string, at int) string {
	from, to := max(0, at-maxQuote/2), min(len(text), at+4*maxQuote)
	from += strings.LastIndexByte(text[from:at], '\n') + 1
	if n := strings.IndexByte(text[at:to], '\n'); n >= 0 {
		to = at + n
	}
	return strings.ToValidUTF8(text[from:to], "")
}
