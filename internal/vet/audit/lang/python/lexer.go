package python

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

type tokenKind uint8

const (
	end tokenKind = iota // of a logical line
	word
	number
	operator
	text          // a string, or a piece of an f-string, with its escapes undone
	templateStart // text and bracketed fields follow, up to a templateEnd
	templateEnd
	bad // its text says why
)

type place struct{ line, column int32 }

type token struct {
	kind tokenKind
	// escaped marks text whose plain letters were written as escapes.
	escaped bool
	place
	text string
}

func (t *token) is(s string) bool { return t.text == s && (t.kind == word || t.kind == operator) }

// lexer holds one logical line at a time.
type lexer struct {
	src       string
	pos       int
	line      int32
	lineStart int
	// tokens ends with an end token. indent is -1 once the file is done.
	tokens []token
	indent int
	// unclosed is how far the last bracket that was never closed reached. Before there,
	// indentation ends a statement even inside brackets, so nothing is scanned more than twice.
	unclosed int
}

func (l *lexer) byteAt(i int) byte {
	if i < len(l.src) {
		return l.src[i]
	}
	return 0
}

func (l *lexer) place() place { return place{l.line, int32(l.pos - l.lineStart)} }

func (l *lexer) emit(kind tokenKind, at place, text string) {
	if kind == bad && len(l.tokens) > 0 && l.tokens[len(l.tokens)-1].kind == bad {
		return // The first ends the statement, and a file of junk would have one for each byte.
	}
	if len(l.tokens) == cap(l.tokens) { // append's smaller steps would leave four times as much garbage.
		l.tokens = slices.Grow(l.tokens, len(l.tokens))
	}
	l.tokens = append(l.tokens, token{kind: kind, place: at, text: text})
}

func isBreak(c byte) bool { return c == '\n' || c == '\r' }
func isDigit(c byte) bool { return '0' <= c && c <= '9' }
func isWord(c byte) bool  { return 'a' <= c|0x20 && c|0x20 <= 'z' || c == '_' || isDigit(c) }

// lineBreak passes one. A lone CR ends a line for Python, but is not counted as one in reports.
func (l *lexer) lineBreak() {
	if l.src[l.pos] == '\r' && l.byteAt(l.pos+1) == '\n' {
		l.pos++
	}
	if l.pos++; l.src[l.pos-1] == '\n' {
		l.line++
		l.lineStart = l.pos
	}
}

func (l *lexer) skipComment() {
	for l.pos < len(l.src) && !isBreak(l.src[l.pos]) {
		l.pos++
	}
}

// margin passes blank lines and comments, and measures the indentation of what follows.
func (l *lexer) margin() int {
	width, continued := 0, 0
	for l.pos < len(l.src) {
		switch c := l.src[l.pos]; {
		case c == ' ':
			width++
			l.pos++
		case c == '\t':
			width += 8 - width%8
			l.pos++
		case c == '\f':
			width = 0
			l.pos++
		case c == '#':
			l.skipComment()
		case isBreak(c):
			width, continued = 0, 0
			l.lineBreak()
		case c == '\\' && isBreak(l.byteAt(l.pos+1)):
			if continued == 0 {
				continued = width
			}
			l.pos++
			l.lineBreak()
		case continued > 0:
			return continued
		default:
			return width
		}
	}
	return -1
}

func (l *lexer) scanLine() {
	l.tokens = l.tokens[:0]
	l.indent = l.margin()
	start := *l
	if !l.scanTokens() && start.pos >= l.unclosed {
		start.unclosed = l.pos
		*l = start
		l.scanTokens()
	}
	at := l.place()
	if len(l.tokens) > 0 {
		at = l.tokens[len(l.tokens)-1].place
	}
	l.emit(end, at, "")
}

// scanTokens reads a logical line, and reports whether its brackets were closed.
func (l *lexer) scanTokens() bool {
	depth := 0
	for l.pos < len(l.src) {
		if !isBreak(l.src[l.pos]) {
			depth = max(0, depth+l.scanToken(0))
			continue
		}
		if depth == 0 {
			break
		}
		before := *l
		width := l.margin()
		if l.startsStatement() || before.pos < l.unclosed && width <= l.indent && !strings.ContainsRune(")]}", rune(l.byteAt(l.pos))) {
			*l = before
			break
		}
	}
	return depth == 0
}

// startsStatement reports a keyword that cannot stand inside brackets.
func (l *lexer) startsStatement() bool {
	i := l.pos
	for isWord(l.byteAt(i)) || l.byteAt(i) >= utf8.RuneSelf {
		i++
	}
	switch l.src[l.pos:i] {
	case "def", "class", "import", "return", "try", "while", "raise":
		return true
	}
	return false
}

// scanToken reads a token or passes a space, and returns the change in the depth of brackets.
func (l *lexer) scanToken(nesting int) int {
	at, start := l.place(), l.pos
	switch c := l.src[l.pos]; {
	case c == ' ' || c == '\t' || c == '\f':
		l.pos++
	case c == '#':
		l.skipComment()
	case c == '\\' && isBreak(l.byteAt(l.pos+1)):
		l.pos++
		l.lineBreak()
	case c == '"' || c == '\'':
		l.scanString(at, "", nesting)
	case isDigit(c) || c == '.' && isDigit(l.byteAt(l.pos+1)):
		l.scanNumber()
		l.emit(number, at, l.src[start:l.pos])
	case l.scanWord():
		name := l.src[start:l.pos]
		if next := l.byteAt(l.pos); (next == '"' || next == '\'') && isPrefix(name) {
			l.scanString(at, strings.ToLower(name), nesting)
		} else {
			l.emit(word, at, name)
		}
	default:
		size := operatorSize(l.src[l.pos:])
		if size == 0 {
			l.pos++
			l.emit(bad, at, "a character that Python does not allow")
			break
		}
		l.pos += size
		l.emit(operator, at, l.src[start:l.pos])
		return bracket(c)
	}
	return 0
}

func bracket(c byte) int {
	switch c {
	case '(', '[', '{':
		return 1
	case ')', ']', '}':
		return -1
	}
	return 0
}

func (l *lexer) scanWord() bool {
	start := l.pos
	for l.pos < len(l.src) {
		if isWord(l.src[l.pos]) {
			l.pos++
			continue
		}
		// Any other script is let in, since each Python has its own version of Unicode.
		r, size := utf8.DecodeRuneInString(l.src[l.pos:])
		if size == 1 || unicode.IsSpace(r) {
			break
		}
		l.pos += size
	}
	return l.pos > start
}

// scanNumber takes only what belongs to the number, since `1if x else 2` is valid.
func (l *lexer) scanNumber() {
	run := func(set string) {
		for strings.IndexByte(set, l.byteAt(l.pos)) >= 0 {
			l.pos++
		}
	}
	const digits = "0123456789_"
	switch base := l.byteAt(l.pos+1) | 0x20; {
	case l.src[l.pos] == '0' && base == 'x':
		l.pos += 2
		run(digits + "abcdefABCDEF")
	case l.src[l.pos] == '0' && (base == 'b' || base == 'o') && l.byteAt(l.pos+2) != 'r':
		l.pos += 2
		run(digits)
	default:
		run(digits)
		if l.byteAt(l.pos) == '.' {
			l.pos++
			run(digits)
		}
		if next := l.byteAt(l.pos + 1); l.byteAt(l.pos)|0x20 == 'e' && (isDigit(next) || next == '+' || next == '-') {
			l.pos += 2
			run(digits)
		}
	}
	run("jJlL")
}

func operatorSize(s string) int {
	switch s[:min(3, len(s))] {
	case "**=", "//=", ">>=", "<<=", "...":
		return 3
	}
	switch s[:min(2, len(s))] {
	case "**", "//", ">>", "<<", "<=", ">=", "==", "!=", "<>", "->", ":=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "@=":
		return 2
	}
	if strings.IndexByte("()[]{}+-*/%@&|^~<>=.,:;`", s[0]) >= 0 {
		return 1
	}
	return 0
}
