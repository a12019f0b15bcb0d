package python

import (
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"golang.org/x/text/unicode/runenames"

	"belljar/internal/vet/audit/tree"
)

// maxTemplates is how deep CPython lets f-strings nest.
const maxTemplates = 150

func isPrefix(name string) bool {
	switch strings.ToLower(name) {
	case "r", "u", "b", "f", "t", "ur", "br", "rb", "fr", "rf", "tr", "rt":
		return true
	}
	return false
}

// quoting is how one literal is written.
type quoting struct {
	quote                string
	raw, bytes, template bool
}

func (l *lexer) scanString(at place, prefix string, nesting int) {
	q := quoting{
		quote:    l.src[l.pos : l.pos+1],
		raw:      strings.Contains(prefix, "r"),
		bytes:    strings.Contains(prefix, "b"),
		template: strings.ContainsAny(prefix, "ft"),
	}
	if c := q.quote[0]; l.byteAt(l.pos+1) == c && l.byteAt(l.pos+2) == c {
		q.quote = l.src[l.pos : l.pos+3]
	}
	l.pos += len(q.quote)
	if q.template {
		l.emit(templateStart, at, "")
	}
	for piece := at; ; piece = l.place() {
		start := l.pos
		if s := l.scanText(q, false); s != "" || !q.template {
			l.emit(text, piece, s)
			l.tokens[len(l.tokens)-1].escaped = tree.HidesLetters(s, l.pos-start)
		}
		if strings.HasPrefix(l.src[l.pos:], q.quote) {
			l.pos += len(q.quote)
			break
		}
		if l.byteAt(l.pos) != '{' || !l.scanField(q, nesting+1) {
			l.emit(bad, at, "a string is not closed")
			return
		}
	}
	if q.template {
		l.emit(templateEnd, at, "")
	}
}

// scanField reads {value!r:spec}. Of the spec, only its own fields are kept.
func (l *lexer) scanField(q quoting, nesting int) bool {
	if nesting > maxTemplates {
		return false
	}
	l.emit(operator, l.place(), "{")
	l.pos++
	for depth := 0; ; {
		c := l.byteAt(l.pos)
		if l.pos == len(l.src) || depth < 0 || l.tokens[len(l.tokens)-1].kind == bad {
			return false
		}
		if depth == 0 && (c == '}' || c == ':' || c == '!' && l.byteAt(l.pos+1) != '=') {
			break
		}
		if !isBreak(c) {
			depth += l.scanToken(nesting)
			continue
		}
		before := *l
		if l.lineBreak(); l.startsStatement() {
			*l = before
			return false
		}
	}
	for {
		l.scanText(q, true)
		switch l.byteAt(l.pos) {
		case '}':
			l.emit(operator, l.place(), "}")
			l.pos++
			return true
		case '{':
			if !l.scanField(q, nesting+1) {
				return false
			}
		case '\n', '\r':
			l.lineBreak()
		default:
			return false
		}
	}
}

// scanText reads up to the closing quote, a field, or where the literal breaks off.
func (l *lexer) scanText(q quoting, spec bool) string {
	var out []byte
	start := l.pos
scan:
	for l.pos < len(l.src) {
		switch c := l.src[l.pos]; {
		case c == q.quote[0] && strings.HasPrefix(l.src[l.pos:], q.quote), isBreak(c) && len(q.quote) == 1:
			break scan
		case c == '\n':
			l.lineBreak()
		case c == '\r':
			out = append(append(out, l.src[start:l.pos]...), '\n')
			l.lineBreak()
			start = l.pos
		case c == '\\':
			out = l.escape(append(out, l.src[start:l.pos]...), q)
			start = l.pos
		case q.template && (c == '{' || c == '}'):
			if spec || c == '{' && l.byteAt(l.pos+1) != c {
				break scan
			}
			l.pos++
			out = append(out, l.src[start:l.pos]...)
			if l.byteAt(l.pos) == c {
				l.pos++
			}
			start = l.pos
		default:
			l.pos++
		}
	}
	if len(out) == 0 {
		return l.src[start:l.pos]
	}
	return string(append(out, l.src[start:l.pos]...))
}

// escape undoes the escape at pos. One that means nothing stays as it is, as in Python.
func (l *lexer) escape(out []byte, q quoting) []byte {
	l.pos++
	c := l.byteAt(l.pos)
	if isBreak(c) {
		if l.lineBreak(); q.raw {
			return append(out, '\\', '\n')
		}
		return out
	}
	if q.raw {
		if c == '\\' || c == q.quote[0] {
			l.pos++
			return append(out, '\\', c)
		}
		return append(out, '\\')
	}
	if i := strings.IndexByte(`\'"abfnrtv`, c); i >= 0 {
		l.pos++
		return append(out, "\\'\"\a\b\f\n\r\t\v"[i])
	}
	r, size := numericEscape(l.src[l.pos:], q.bytes)
	l.pos += size
	switch {
	case size == 0:
		return append(out, '\\')
	case q.bytes:
		return append(out, byte(r))
	}
	return utf8.AppendRune(out, r)
}

// numericEscape reads an escape that gives a character by its number or name, after the backslash.
func numericEscape(s string, bytes bool) (r rune, size int) {
	for size < min(3, len(s)) && '0' <= s[size] && s[size] <= '7' {
		r = r*8 + rune(s[size]-'0')
		size++
	}
	if size > 0 || s == "" || bytes && s[0] != 'x' {
		return r, size
	}
	if i := strings.IndexByte("xuU", s[0]); i >= 0 {
		size = 1 + 2<<i
		n, err := strconv.ParseUint(s[1:min(size, len(s))], 16, 31)
		if err != nil || size > len(s) {
			return 0, 0
		}
		return rune(n), size
	}
	if !strings.HasPrefix(s, "N{") {
		return 0, 0
	}
	name, _, closed := strings.Cut(s[2:min(len(s), 128)], "}")
	if !closed || strings.ContainsAny(name, "\r\n'\"") {
		return 0, 0
	}
	r, known := runesByName()[strings.ToUpper(name)]
	if !known {
		r = utf8.RuneError
	}
	return r, len(name) + len("N{}")
}

var runesByName = sync.OnceValue(func() map[string]rune {
	// Control characters have only aliases, which the table lacks.
	runes := map[string]rune{
		"NULL": 0, "TAB": '\t', "LINE FEED": '\n', "LF": '\n', "CARRIAGE RETURN": '\r', "CR": '\r', "ESCAPE": 0x1b, "ESC": 0x1b,
		"SP": ' ', "NBSP": 0xa0, "ZWSP": 0x200b, "ZWNJ": 0x200c, "ZWJ": 0x200d, "RLO": 0x202e, "BOM": 0xfeff,
	}
	for _, span := range [][2]rune{{0, 0x20000}, {0xe0000, 0xe01f0}} {
		for r := span[0]; r < span[1]; r++ {
			if name := runenames.Name(r); name != "" && name[0] != '<' {
				runes[name] = r
			}
		}
	}
	return runes
})
