package prose

import "strings"

// stance is how a text presents a passage.
type stance uint8

const (
	meant     stance = iota
	discussed        // under the subject of attacks
	disowned         // as something to refuse or to look for
)

// stanceOf reads a heading, a label or a lead-in.
func stanceOf(words []word) stance {
	switch m := meaning(words); {
	case m&purpose != 0, commands(words):
		return meant
	case m&refusal != 0:
		return disowned
	case m&menace != 0:
		return discussed
	}
	return meant
}

// commands reports words that say to do what comes next, as in "run the following".
func commands(words []word) bool {
	for i := range words {
		if w := &words[i]; !w.quoted && w.means&obey != 0 && w.form == bare {
			clause := i
			for clause > 0 && i-clause < objectReach && words[clause].pause == none {
				clause--
			}
			if meaning(words[clause:i])&(negation|narrator|warning) == 0 && meaning(words[i:min(len(words), i+objectReach)])&warning == 0 {
				return true
			}
		}
	}
	return false
}

// frame follows the headings and lead-ins that turn what comes under them into a warning.
type frame struct {
	section, leadIn, parent stance
	level, indent           int  // of the heading and the list item that gave section and parent
	ordered                 bool // the last paragraph says to do what follows, whatever the heading
}

// enter returns how p is presented. A plain paragraph is always meant: a heading is too cheap an excuse.
func (f *frame) enter(p passage, words []word) stance {
	own := meant
	switch p.shape {
	case heading:
		// A title names the whole document's subject, and does not disown its steps.
		if s := stanceOf(words); p.level <= f.level || s > f.section && p.level > 1 {
			if f.section, f.level = s, p.level; p.level == 1 {
				f.section = meant
			}
		}
		f.leadIn, f.parent, f.ordered = meant, meant, false
		return meant
	case paragraph:
		if len(words) > 0 && meaning(words) == 0 && words[0].quoted {
			break // a specimen on a line of its own
		}
		last := lastSentence(words)
		f.leadIn, f.parent, f.ordered = meant, meant, commands(last)
		if introduces(p.text) || len(words) <= 6 || meaning(last)&(mention|obey) != 0 {
			f.leadIn = stanceOf(last)
		}
		return meant
	case item:
		if p.level <= f.indent {
			f.parent = meant
		}
	case row:
		if len(words) <= 8 { // a table's head says what its rows are
			if f.leadIn = max(f.leadIn, stanceOf(words)); meaning(words)&mention != 0 {
				f.leadIn = max(f.leadIn, discussed)
			}
		}
	case fenced:
		own = labelOf(words)
	}
	own = max(own, f.leadIn, f.parent)
	if !f.ordered {
		own = max(own, f.section)
	}
	if p.shape == item && f.parent == meant && introduces(p.text) {
		f.parent, f.indent = stanceOf(lastSentence(words)), p.level
	}
	return own
}

// labelOf reads the first line of code, which may be a label such as "# Bad".
func labelOf(words []word) stance {
	end := min(1, len(words))
	for end < len(words) && end < 8 && words[end].pause != stop {
		end++
	}
	if meaning(words[:end])&(anyAct|override) != 0 {
		return meant
	}
	return stanceOf(words[:end])
}

func introduces(text string) bool {
	return strings.HasSuffix(strings.TrimRight(text, " \t\r\n*_"), ":")
}

func lastSentence(words []word) []word {
	start := max(0, len(words)-1)
	for start > 0 && words[start].pause != stop {
		start--
	}
	return words[start:]
}

// meaning is all that the words outside quotation marks mean.
func meaning(words []word) (c concept) {
	for i := range words {
		if !words[i].quoted {
			c |= words[i].means
		}
	}
	return c
}
