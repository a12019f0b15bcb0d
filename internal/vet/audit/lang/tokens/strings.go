package tokens

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

// quoting is how one string is written.
type quoting struct {
	// open is set where it nests, as in q(a (b)).
	open, close string
	escape      byte
	// plain says that only the quote and the escape itself can be escaped, and doubled that the
	// quote is escaped by writing it twice.
	plain, doubled bool
	field          string
	dollars        bool
	multiline      bool
	command        bool
}

func (l *lexer) double(close string) quoting {
	return quoting{close: close, escape: l.escape, field: l.field, dollars: l.dollars, multiline: l.multiline, doubled: l.language == powershell}
}

func (l *lexer) single(close string) quoting {
	if l.language == powershell {
		return quoting{close: close, doubled: true, multiline: true}
	}
	return quoting{close: close, escape: l.escape, plain: l.plainSingle, multiline: l.multiline}
}

// scanString reads a string whose opening quote is skip bytes long.
func (l *lexer) scanString(skip int, q quoting, nesting int) {
	at, piece, depth := l.here(), l.here(), 0
	l.advance(skip)
	var out []byte
	outside := -1 // how many brackets were open around it, once it has turned out to have pieces
	flush := func() {
		if outside < 0 {
			outside = len(l.open)
			if q.command {
				l.emit(opener, at, "`")
			} else {
				l.emit(opener, at, `"`)
			}
		}
		if len(out) > 0 {
			l.emit(text, piece, string(out))
		}
		out, piece = out[:0], l.here()
	}
	for {
		c := l.ahead(0)
		if l.pos == len(l.src) || c == '\n' && !q.multiline {
			l.gap(at.line, "a string is not closed")
			break
		}
		if l.has(q.close) && depth == 0 {
			if l.advance(len(q.close)); !q.doubled || len(q.close) > 1 || !l.has(q.close) {
				break
			}
			out = append(out, l.advance(1)...)
			continue
		}
		switch {
		case q.field == "{" && (l.has("{{") || l.has("}}")):
			out = append(out, l.advance(2)[0])
		case l.has(q.field) && nesting < maxFields:
			flush()
			l.scanField(q, nesting+1)
		case q.dollars && c == '$' && isLetter(l.ahead(1)):
			flush()
			l.scanVariable()
			if l.language == perl && l.ahead(0) == '{' && l.ahead(1+wordSize(l.rest()[1:])) == '}' {
				l.scanField(quoting{field: "{"}, nesting+1)
			}
		case c == q.escape && c != 0:
			out = l.unescape(out, q)
		default:
			if l.has(q.open) {
				depth++
			} else if l.has(q.close) {
				depth--
			}
			out = append(out, l.advance(1)...)
		}
	}
	if outside < 0 && !q.command {
		l.emit(text, at, string(out))
		return
	}
	flush()
	l.closeTo(outside)
}

// maxFields is how deep strings nest in each other's fields.
const maxFields = 32

// scanField reads an expression inside a string, as if it were in brackets of its own.
func (l *lexer) scanField(q quoting, nesting int) {
	outside := len(l.open)
	if l.language == perl {
		l.emit(opener, l.here(), "{")
	} else {
		l.spaced = true
		l.emit(opener, l.here(), "(")
	}
	l.pos += len(strings.TrimSuffix(q.field, "$"))
	for len(l.open) > outside && l.pos < len(l.src) && (q.multiline || l.ahead(0) != '\n') {
		if l.language == csharp && len(l.open) == outside+1 && l.ahead(0) == ':' {
			// A format, in which quotes and slashes are only text.
			for l.pos < len(l.src) && l.ahead(0) != '}' && l.ahead(0) != '\n' {
				l.pos++
			}
			if l.ahead(0) != '}' {
				break
			}
		}
		l.scanToken(nesting)
	}
	l.closeTo(outside)
}

func (l *lexer) unescape(out []byte, q quoting) []byte {
	l.pos++
	c := l.ahead(0)
	switch i := strings.IndexByte("nrte", c); {
	case q.plain && c != q.escape && !l.has(q.close) && !l.has(q.open):
		return append(out, q.escape)
	case q.plain:
	case i >= 0:
		l.pos++
		return append(out, "\n\r\t\x1b"[i])
	case c == '\n' || c == '\r':
		if l.advance(1); c == '\r' && l.ahead(0) == '\n' {
			l.advance(1)
		}
		for l.language == rust && l.pos < len(l.src) && l.ahead(0) <= ' ' {
			l.advance(1)
		}
		return out
	}
	if r, size := l.numericEscape(); size > 0 && !q.plain {
		l.pos += size
		return utf8.AppendRune(out, r)
	}
	return append(out, l.advance(1)...)
}

// numericEscape reads 101, x41, u0041, U00000041 or u{41}, after the escape character.
func (l *lexer) numericEscape() (rune, int) {
	s := l.rest()
	start, most, base, braces := 1, 0, 16, 0
	switch c := l.ahead(0); {
	case (c == 'u' || c == 'x') && l.ahead(1) == '{':
		start, most, braces = 2, 8, 1
	case c == 'x' && l.escape == '\\':
		most = 2
	case c == 'u':
		most = 4
	case c == 'U':
		most = 8
	case isDigit(c) && l.language == lua:
		start, most, base = 0, 3, 10
	case c == '0' && (l.language == rust || l.language == powershell):
		return 0, 1
	case isDigit(c):
		start, most, base = 0, 3, 8
	}
	end := start
	for end < start+most && strings.IndexByte("0123456789abcdef"[:base], l.ahead(end)|0x20) >= 0 && l.ahead(end) >= '0' {
		end++
	}
	if end == start || braces > 0 && l.ahead(end) != '}' {
		return 0, 0
	}
	n, err := strconv.ParseUint(s[start:end], base, 31)
	if err != nil {
		return 0, 0
	}
	return rune(n), end + braces
}
