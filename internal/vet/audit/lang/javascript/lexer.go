package javascript

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

type tokenKind uint8

const (
	end tokenKind = iota
	word
	number
	quoted
	punctuation
	invalid
)

type place struct{ line, column int32 }

// lexer holds one token. It is a value, so a copy of it can look ahead or go back.
//
// What only the grammar can tell is left to the parser, which reads on from pos: regular
// expressions, templates, JSX text, and the operators that start with ">".
type lexer struct {
	src        string
	start, pos int // of the token, and of what follows it

	kind    tokenKind
	text    string // a string keeps its quotes, so that it never equals a keyword
	at      place
	newline bool // whether a line ends before the token

	line               int32
	lineStart, counted int
	htmlComment        int32 // the line of the last <!--
	afterArrow         int   // the start of the token after the last arrow function
}

func (l *lexer) next() {
	l.skipSpace()
	l.start, l.at = l.pos, l.locate(l.pos)
	c := l.byteAt(l.pos)
	switch {
	case l.pos == len(l.src):
		l.kind = end
	case isDigit(c) || c == '.' && isDigit(l.byteAt(l.pos+1)):
		l.scanNumber()
	case isWordByte(c) || c == '#' || c == '\\' || c >= utf8.RuneSelf:
		l.scanWord()
		return
	case c == '"' || c == '\'':
		l.scanString(c)
	default:
		l.kind = punctuation
		l.pos += l.punctuationLength(c)
	}
	l.text = l.src[l.start:l.pos]
}

func (l lexer) peek() lexer {
	l.next()
	return l
}

func (l *lexer) byteAt(i int) byte {
	if i < len(l.src) {
		return l.src[i]
	}
	return 0
}

// locate must be given offsets that do not decrease. Only \n counts, as in the report's excerpts.
func (l *lexer) locate(offset int) place {
	for ; l.counted < offset; l.counted++ {
		if l.src[l.counted] == '\n' && l.counted+1 < len(l.src) {
			l.line++
			l.lineStart = l.counted + 1
		}
	}
	return place{l.line, int32(offset - l.lineStart)}
}

const lineEnds = "\n\r\u2028\u2029"

func endsLine(r rune) bool { return r == '\n' || r == '\r' || r == '\u2028' || r == '\u2029' }

func (l *lexer) skipSpace() {
	l.newline = l.pos == 0
	for l.pos < len(l.src) {
		rest := l.src[l.pos:]
		switch c := rest[0]; {
		case c == ' ' || c == '\t' || c == '\v' || c == '\f':
			l.pos++
		case c == '\n' || c == '\r':
			l.newline = true
			l.pos++
		case strings.HasPrefix(rest, "//"), l.newline && strings.HasPrefix(rest, "-->"):
			l.skipLine()
		case strings.HasPrefix(rest, "<!--"):
			l.htmlComment = l.locate(l.pos).line
			l.skipLine()
		case strings.HasPrefix(rest, "/*"):
			comment, after, _ := strings.Cut(rest[2:], "*/")
			l.newline = l.newline || strings.ContainsAny(comment, lineEnds)
			l.pos = len(l.src) - len(after)
		case c >= utf8.RuneSelf:
			r, size := utf8.DecodeRuneInString(rest)
			if !isWideSpace(r) {
				return
			}
			l.newline = l.newline || endsLine(r)
			l.pos += size
		default:
			return
		}
	}
}

func (l *lexer) skipLine() {
	if i := strings.IndexFunc(l.src[l.pos:], endsLine); i >= 0 {
		l.pos += i
	} else {
		l.pos = len(l.src)
	}
}

func isWideSpace(r rune) bool { return r == '\ufeff' || unicode.IsSpace(r) }
func isDigit(c byte) bool     { return '0' <= c && c <= '9' }
func isWordByte(c byte) bool {
	return 'a' <= c|0x20 && c|0x20 <= 'z' || isDigit(c) || c == '_' || c == '$'
}

// scanWord undoes escapes, since \u0065val is eval.
func (l *lexer) scanWord() {
	escaped := false
	if l.src[l.pos] == '#' {
		l.pos++
	}
	for l.pos < len(l.src) {
		if c := l.src[l.pos]; isWordByte(c) {
			l.pos++
		} else if c == '\\' {
			_, size := escape(l.src[l.pos+1:])
			l.pos += 1 + size
			escaped = true
		} else if r, size := utf8.DecodeRuneInString(l.src[l.pos:]); c >= utf8.RuneSelf && !isWideSpace(r) {
			l.pos += size
		} else {
			break
		}
	}
	l.kind, l.text = word, l.src[l.start:l.pos]
	if escaped {
		l.text = unescape(l.text)
		if l.text == "" || l.text[0] < utf8.RuneSelf && l.text[0] != '#' && !isWordByte(l.text[0]) {
			l.kind, l.text = invalid, `\`
		}
	}
}

func (l *lexer) scanNumber() {
	l.kind = number
	digits := func() {
		for isDigit(l.byteAt(l.pos)) || l.byteAt(l.pos) == '_' {
			l.pos++
		}
	}
	digits()
	whole := l.src[l.start:l.pos]
	octal := len(whole) > 1 && whole[0] == '0' && !strings.ContainsAny(whole, "89")
	if l.byteAt(l.pos) == '.' && !octal {
		l.pos++
		digits()
	}
	if sign := l.byteAt(l.pos + 1); l.byteAt(l.pos)|0x20 == 'e' && (sign == '+' || sign == '-') {
		l.pos += 2
	}
	for isWordByte(l.byteAt(l.pos)) {
		l.pos++
	}
}

func (l *lexer) scanString(quote byte) {
	l.kind = invalid
	for l.pos++; l.pos < len(l.src); l.pos++ {
		switch l.src[l.pos] {
		case quote:
			l.kind = quoted
			l.pos++
			return
		case '\n', '\r':
			return
		case '\\':
			if strings.HasPrefix(l.src[l.pos+1:], "\r\n") {
				l.pos++
			}
			l.pos++
		}
	}
	l.pos = len(l.src)
}

func (l *lexer) punctuationLength(c byte) int {
	second, third := l.byteAt(l.pos+1), l.byteAt(l.pos+2)
	n := 1
	switch c {
	case '.':
		if second == '.' && third == '.' {
			return 3
		}
		return 1
	case '=', '!':
		if c == '=' && second == '>' {
			return 2
		}
		if second == '=' {
			n = 2
		}
	case '+', '-':
		if second == c {
			return 2
		}
	case '?':
		if second == '.' && !isDigit(third) {
			return 2
		}
		if second != '?' {
			return 1
		}
		n = 2
	case '&', '|', '*', '<':
		if second == c {
			n = 2
		}
	case '/', '%', '^':
	default:
		return 1
	}
	if l.byteAt(l.pos+n) == '=' {
		n++
	}
	return n
}

// widen extends a ">" to the operator that it starts. Among types, each ">" stands alone.
func (l *lexer) widen() {
	if l.text != ">" {
		return
	}
	for l.pos-l.start < 3 && l.byteAt(l.pos) == '>' {
		l.pos++
	}
	if l.byteAt(l.pos) == '=' {
		l.pos++
	}
	l.text = l.src[l.start:l.pos]
}

// scanRegexp reads the token again as a regular expression, and returns its pattern.
func (l *lexer) scanRegexp() (pattern string, ok bool) {
	inClass := false
	for l.pos = l.start + 1; l.pos < len(l.src); l.pos++ {
		switch c := l.src[l.pos]; {
		case c == '\n' || c == '\r':
			return "", false
		case c == '\\':
			l.pos++
		case c == '[' || c == ']':
			inClass = c == '['
		case c == '/' && !inClass:
			pattern = l.src[l.start+1 : l.pos]
			for l.pos++; isWordByte(l.byteAt(l.pos)); l.pos++ {
			}
			return pattern, true
		}
	}
	l.pos = len(l.src)
	return "", false
}

// scanTemplate reads a template's text. It returns what ended it: '`', '$', or 0 for the file's end.
func (l *lexer) scanTemplate() (raw string, stop byte) {
	from := l.pos
	for i := from; i < len(l.src); i++ {
		switch c := l.src[i]; {
		case c == '\\':
			i++
		case c == '`':
			l.pos = i + 1
			return l.src[from:i], c
		case c == '$' && l.byteAt(i+1) == '{':
			l.pos = i + 2
			return l.src[from:i], c
		}
	}
	l.pos = len(l.src)
	return l.src[from:], 0
}
