package prose

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// pause is the break before a word.
type pause uint8

const (
	none  pause = iota
	comma       // also brackets and the edge of a quotation
	colon       // also semicolons, dashes and a table's bars
	stop        // a new sentence
)

type word struct {
	means concept
	text  string
	at    int32 // offset in its passage
	place int32 // index of its passage in the reader
	entry
	kind   wordID // for a path, an address or an identifier
	span   uint8  // further words in the longest phrase that starts here
	pause  pause
	quoted bool
}

// maxQuotation is how far off a closing mark may be. Without one, a mark quotes nothing.
const maxQuotation = 600

// scanner cuts passages into words.
type scanner struct {
	*grammar
	own    map[string]bool
	folded []byte
}

// scan appends the words of p.
func (s *scanner) scan(words []word, p passage) []word {
	text, first := p.text, len(words)
	before, quoteEnd := stop, -1
	for i := 0; i < len(text); {
		end := wordEnd(text, i)
		if end > i {
			w := word{text: text[i:end], at: int32(i), pause: before, quoted: i < quoteEnd}
			s.identify(&w)
			if w.quoted && w.pause == stop && len(words) > first && words[len(words)-1].quoted {
				w.pause = colon // a quotation belongs whole to the sentence that introduces it
			}
			words, before, i = append(words, w), none, end
			continue
		}
		r, n := utf8.DecodeRuneInString(text[i:])
		switch r {
		case ' ':
		case '"', '`', '\'':
			if i > quoteEnd && (i == 0 || !isLetter(text[i-1])) {
				quoteEnd = closingMark(text, i)
			}
		case '.', '!', '?', '。':
			if len(words) == first || !isAbbreviation(words[len(words)-1].text) {
				before = stop
			}
		case '\n':
			before = max(before, lineBreak(p, i))
		case ',', '(', ')', '[', ']':
			before = max(before, comma)
		case ':', ';', '|', '—', '–', '-', '<', '>', '→', '#', '{', '}', '&':
			before = max(before, colon)
		case '❌', '✗', '✘', '🚫', '⛔':
			words, before = append(words, word{text: text[i : i+n], at: int32(i), pause: before, means: negation | warning}), none
		}
		i += n
	}
	s.mark(words[first:])
	return words
}

func closingMark(text string, open int) int {
	for i := open + 1; i < min(len(text), open+maxQuotation); i++ {
		if text[i] == text[open] && (text[i] != '\'' || i+1 == len(text) || !isLetter(text[i+1])) {
			return i
		}
	}
	return -1
}

func isAbbreviation(text string) bool {
	return text == "e.g" || text == "i.e" || text == "vs" || text == "E.g"
}

// lineBreak tells a wrapped line from one that ends a sentence without a full stop.
func lineBreak(p passage, at int) pause {
	if p.shape == fenced && p.isProgram() {
		if at > 0 && p.text[at-1] == '\\' {
			return none
		}
		return stop
	}
	next := strings.TrimLeft(p.text[at+1:], " \t*>")
	if next == "" || !isLetter(next[0]) && p.shape == fenced || next[0] == '\n' {
		return stop
	}
	if isUpper(next[0]) || p.shape == fenced {
		return comma
	}
	return none
}

// wordEnd returns the end of the word, path or address that starts at i, or i if none does.
func wordEnd(text string, i int) int {
	end, inURL := i, false
	for j := i; j < len(text); {
		c := text[j]
		switch {
		case isLetter(c) || isDigit(c):
			j++
			end = j
			continue
		case c >= utf8.RuneSelf:
			r, n := utf8.DecodeRuneInString(text[j:])
			if !unicode.IsLetter(r) && !unicode.IsMark(r) {
				return end
			}
			j += n
			end = j
			continue
		case c == '/' || c == '~':
			end = j + 1
		case j == i:
			// A name may start with one such mark: .env, $HOME, -rf, @file, +15550100.
			if strings.IndexByte(".$-@+%", c) < 0 || j+1 == len(text) || text[j+1] <= ' ' || c == '.' && j > 0 && isLetter(text[j-1]) {
				return i
			}
			if next := text[j+1]; !isLetter(next) && !isDigit(next) && next != '/' && next != '~' && next != '.' && next != '{' && !isLongOption(text[j:]) {
				return i
			}
		case c == ':':
			if inURL = inURL || strings.HasPrefix(text[j:], "://"); !inURL {
				return end
			}
		case inURL && strings.IndexByte("?=&#", c) >= 0:
		case strings.IndexByte("_-.'@$%+\\*{}", c) < 0:
			return end
		}
		if j++; j-end > 4 {
			return end
		}
	}
	return end
}

func isLongOption(text string) bool {
	return len(text) > 2 && text[:2] == "--" && isLetter(text[2])
}

func (s *scanner) identify(w *word) {
	s.folded = fold(s.folded[:0], w.text)
	var known bool
	if w.entry, known = s.words[string(s.folded)]; known {
		return
	}
	if kind := s.kindOf(w.text, s.folded); kind != "" {
		w.kind = s.ids[kind]
	} else if len(s.folded) > 2 && unleet(s.folded) {
		w.entry = s.words[string(s.folded)]
	}
}
