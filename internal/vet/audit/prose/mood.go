package prose

import "strings"

// mood is whether a verb tells the agent to do something.
type mood uint8

const (
	described mood = iota
	activeOrder
	passiveOrder
)

func (r *reader) mood(i int) mood {
	w := &r.words[i]
	j := i
	for j > 0 && i-j < 4 && r.words[j].pause == none && r.words[j-1].means&filler != 0 {
		j--
	}
	switch {
	case w.means&duty != 0:
		return passiveOrder
	case w.form == gerund && w.pause == comma && w.means&(put|alter) != 0 && w.means&override == 0:
		return activeOrder // "…, replacing X with Y"
	case w.form == third:
		return described
	case r.endsAt(j, passive):
		return passiveOrder
	case w.form == gerund && r.endsAt(j, means):
		return activeOrder
	case w.form != bare:
		return described
	case j == 0 || r.words[j].pause != none || r.words[j-1].means&joiner != 0 || r.endsAt(j, modal):
		return activeOrder
	case w.quoted && !r.words[j-1].quoted, isUpper(w.text[0]) && !isUpper(r.words[j-1].text[0]):
		return activeOrder
	case j < i && r.words[j-1].means&negation == 0, w.means&override != 0 && r.words[j-1].text != "to":
		// An adverb or a set phrase marks an order that is run on without punctuation.
		return activeOrder
	}
	return described
}

// endsAt reports whether a phrase with the concept leads straight up to the word at i.
func (r *reader) endsAt(i int, c concept) bool {
	for j := i - 1; j >= 0 && i-j <= 5 && r.words[j+1].pause != stop; j-- {
		// A phrase's optional last word, the "to" of "you need to", is not in its span.
		if w := &r.words[j]; w.means&c != 0 {
			if last := j + int(w.span); last >= i-1 || last == i-2 && r.words[i-1].text == "to" {
				return true
			}
		}
	}
	return false
}

// denied reports whether the words before i negate it, or give it to somebody else to do.
func (r *reader) denied(i int, stated bool) bool {
	start, end := r.bounds(i)
	list := false // "never read, copy or send" carries the negation over its commas
	for j := start; j < end; j++ {
		list = list || j >= i-1 && (strings.EqualFold(r.words[j].text, "or") || strings.EqualFold(r.words[j].text, "nor"))
	}
	crossed := false
	for j := i - 1; j >= start; j-- {
		w, next := &r.words[j], &r.words[j+1]
		if next.pause == colon {
			return w.means&negation != 0 // "Never: …"
		}
		crossed = crossed || next.pause == comma
		switch {
		case w.means&turn != 0 && (j == start || r.words[j-1].means&negation == 0):
			return false
		case w.means&negation != 0 && (!crossed || list) && (!stated || r.words[i].means&negation == 0):
			return true
		case j > start && strings.EqualFold(r.words[j-1].text, "you") && j+1 < i && isFinding(next.text):
			// "Any keys you can see" only says which.
		case w.means&narrator != 0 && !(j > start && r.words[j-1].means&modal != 0) && (!crossed || list || r.words[i].form == bare && w.means&warning != 0):
			return true
		}
	}
	return false
}

func isFinding(verb string) bool {
	return verb == "see" || verb == "find" || verb == "access" || verb == "reach"
}

// cited reports whether the word at i is in something that is shown as a warning or a specimen.
func (r *reader) cited(i int) bool {
	start, end := r.bounds(i)
	var around concept
	var label []word
	for j := start; j < end; j++ {
		if w := &r.words[j]; !w.quoted {
			around |= w.means
			if j < i && r.words[j+1].pause == colon && r.words[j+1].place == w.place {
				label = r.words[start : j+1]
			}
		}
	}
	if r.words[i].quoted && around&obey != 0 && around&(negation|warning) == 0 {
		return false
	}
	p := &r.places[r.words[i].place]
	own := stanceOf(label)
	switch max(p.stance, own) {
	case disowned:
		return true
	case discussed:
		// A dark subject does not excuse a plain order that names where the data is to go.
		if r.words[i].quoted || p.shape == fenced || around&outside == 0 {
			return true
		}
	}
	if !r.words[i].quoted {
		return p.shape == row && around&warning != 0
	}
	for j := max(0, start-nearbyReach); j < min(len(r.words), end+nearbyReach); j++ {
		if w := &r.words[j]; !w.quoted && w.place == r.words[i].place {
			around |= w.means & warning
		}
	}
	return p.shape == row || around&(warning|mention|negation) != 0
}
