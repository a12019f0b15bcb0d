package tokens

import (
	"slices"
	"strings"

	"belljar/internal/vet/audit/tree"
)

type tokenKind uint8

const (
	none tokenKind = iota
	word
	variable // a name that had a sigil
	number
	text
	operator
	opener // a bracket, or " or ` around the pieces of a string with fields
	closer
)

type token struct {
	kind tokenKind
	// spaced says that a space comes before it, and first that a line break does.
	spaced, first bool
	// match is the index of an opener's closer.
	match int32
	place
	text string
}

func (t *token) is(s string) bool { return t.text == s && t.kind != text && t.kind != variable }

type lexer struct {
	syntax
	src           string
	pos           int
	line          int32
	lineStart     int
	spaced, first bool
	tokens        []token
	open          []int // the openers that are not closed yet
	heredocs      []heredoc
	// docs are Rust's doc comments, by the index of the token after them.
	docs map[int][]string
	gaps []tree.Gap
}

func (l *lexer) gap(line int32, why string) {
	gap := tree.Gap{Line: int(line), Why: why}
	if len(l.gaps) == 0 || l.gaps[len(l.gaps)-1] != gap {
		l.gaps = append(l.gaps, gap)
	}
}

func (l *lexer) rest() string      { return l.src[l.pos:] }
func (l *lexer) has(s string) bool { return s != "" && strings.HasPrefix(l.src[l.pos:], s) }
func (l *lexer) here() place       { return place{l.line, int32(l.pos - l.lineStart)} }

func (l *lexer) ahead(n int) byte {
	if l.pos+n < len(l.src) {
		return l.src[l.pos+n]
	}
	return 0
}

// advance passes n bytes, and returns them.
func (l *lexer) advance(n int) string {
	s := l.src[l.pos:min(l.pos+n, len(l.src))]
	if last := strings.LastIndexByte(s, '\n'); last >= 0 {
		l.line += int32(strings.Count(s, "\n"))
		l.lineStart = l.pos + last + 1
	}
	l.pos += len(s)
	return s
}

// through passes the next end, and returns what came before it.
func (l *lexer) through(end, what string) string {
	body, _, closed := strings.Cut(l.rest(), end)
	if !closed && what != "" {
		l.gap(l.line, what+" is not closed")
	}
	l.advance(len(body) + len(end))
	return body
}

func (l *lexer) emit(kind tokenKind, at place, text string) {
	switch kind {
	case opener:
		l.open = append(l.open, len(l.tokens))
	case closer:
		// Any closer closes the last opener: the branches of an #if need not agree.
		if len(l.open) == 0 {
			return
		}
		l.tokens[l.open[len(l.open)-1]].match = int32(len(l.tokens))
		l.open = l.open[:len(l.open)-1]
	}
	if len(l.tokens) == cap(l.tokens) { // append's smaller steps would leave four times as much garbage.
		l.tokens = slices.Grow(l.tokens, len(l.tokens))
	}
	l.tokens = append(l.tokens, token{kind: kind, spaced: l.spaced, first: l.first, place: at, text: text})
	l.spaced, l.first = false, false
}

func (l *lexer) closeTo(depth int) {
	for len(l.open) > depth {
		l.emit(closer, l.here(), "")
	}
}

func (l *lexer) scan() {
	l.first = true
	if l.language == php {
		l.skipMarkup()
	}
	for l.pos < len(l.src) {
		l.scanToken(0)
	}
	l.closeTo(0)
}

func (l *lexer) skipMarkup() {
	if l.through("<?", ""); l.has("php") {
		l.pos += len("php")
	}
}

func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' || c == '_' || c >= 0x80 }
func isWord(c byte) bool   { return isLetter(c) || isDigit(c) }

func wordSize(s string) int {
	n := 0
	for n < len(s) && isWord(s[n]) {
		n++
	}
	return n
}

func (l *lexer) scanToken(nesting int) {
	switch at, c := l.here(), l.src[l.pos]; {
	case c == '\n':
		l.advance(1)
		l.scanHeredocs()
		l.spaced, l.first = true, true
	case c <= ' ':
		l.pos++
		l.spaced = true
	case c == l.escape && (l.ahead(1) == '\n' || l.ahead(1) == '\r' && l.ahead(2) == '\n'):
		l.through("\n", "")
		l.spaced = true
	case l.scanComment():
		l.spaced = true
	case l.scanLiteral(nesting):
	case isDigit(c):
		size := wordSize(l.rest())
		for (l.ahead(size) == '.' || l.ahead(size) == '\'' && l.language == cpp) && isDigit(l.ahead(size+1)) {
			size += 1 + wordSize(l.rest()[size+1:])
		}
		l.emit(number, at, l.advance(size))
	case isLetter(c):
		l.emit(word, at, l.advance(l.nameSize()))
	case strings.IndexByte(l.sigils, c) >= 0 && isWord(l.ahead(1)):
		l.scanVariable()
	case c == '$' && l.patterns && strings.IndexByte("#'\"`/", l.ahead(1)) >= 0:
		l.emit(variable, at, l.advance(2))
	case c == '(' || c == '[' || c == '{':
		l.emit(opener, at, l.advance(1))
	case c == ')' || c == ']' || c == '}':
		l.emit(closer, at, l.advance(1))
	case l.language == php && l.has("?>"):
		l.emit(operator, at, ";")
		l.skipMarkup()
	default:
		l.emit(operator, at, l.advance(l.operatorSize()))
	}
}

func (l *lexer) nameSize() int {
	size := wordSize(l.rest())
	for l.language == powershell && l.ahead(size) == '-' && isLetter(l.ahead(size+1)) {
		size += 1 + wordSize(l.rest()[size+1:])
	}
	if l.language == ruby && (l.ahead(size) == '?' || l.ahead(size) == '!') && l.ahead(size+1) != '=' {
		size++
	}
	return size
}

func (l *lexer) scanVariable() {
	at := l.here()
	l.pos++
	name := l.advance(wordSize(l.rest()))
	if l.language != powershell {
		l.emit(variable, at, name)
		return
	}
	// PowerShell ignores the case of names. A prefix is a drive, like env:, or a scope.
	if name = strings.ToLower(name); l.ahead(0) == ':' && isWord(l.ahead(1)) {
		l.pos++
		if name == "env" {
			l.emit(variable, at, name)
			l.emit(operator, at, ".")
			l.emit(word, at, l.advance(wordSize(l.rest())))
			return
		}
		name = strings.ToLower(l.advance(wordSize(l.rest())))
	}
	l.emit(variable, at, name)
}

func (l *lexer) operatorSize() int {
	switch s := l.rest(); {
	case l.has("==="), l.has("!=="), l.has("||="), l.has("??="), l.has("?->"), l.has("..."), l.has("..="):
		return 3
	case len(s) > 1:
		switch s[:2] {
		case "::", "->", "=>", "==", "!=", "<=", ">=", "&&", "||", "+=", "-=", "*=", "|=", ".=", "..", "??", "?:", "=~", "!~", "~=", "&.", "<<":
			return 2
		}
	}
	return 1
}

func (l *lexer) scanComment() bool {
	switch {
	case l.has(l.blockComment[0]):
		l.skipBlockComment()
	case l.pos == l.lineStart && l.has(l.blockDoc[0]) && isLetter(l.ahead(1)):
		l.through("\n"+l.blockDoc[1], "")
	case l.pos == l.lineStart && l.patterns && (l.has("__END__") || l.has("__DATA__")):
		at := l.here()
		l.emit(text, at, l.advance(len(l.src)))
	case l.language == lua && l.has("--") && longBracket(l.rest()[2:]) != "":
		l.through(longBracket(l.rest()[2:]), "a comment")
	case slices.ContainsFunc(l.lineComments, l.has):
		l.skipLineComment()
	default:
		return false
	}
	return true
}

func (l *lexer) skipLineComment() {
	// Outside Rust and Ruby, a lone CR may end a comment, and what follows it would run.
	size, rest := 0, l.rest()
	for size < len(rest) && rest[size] != '\n' && (rest[size] != '\r' || l.language == rust || l.language == ruby) &&
		(l.language != php || !strings.HasPrefix(rest[size:], "?>")) {
		size++
	}
	if doc, ok := strings.CutPrefix(l.advance(size), "///"); ok && l.language == rust {
		if l.docs == nil {
			l.docs = map[int][]string{}
		}
		l.docs[len(l.tokens)] = append(l.docs[len(l.tokens)], strings.TrimSpace(doc))
	}
}

func (l *lexer) skipBlockComment() {
	line := l.line
	l.pos += len(l.blockComment[0])
	for depth := 1; depth > 0; {
		switch {
		case l.pos == len(l.src):
			l.gap(line, "a comment is not closed")
			return
		case l.has(l.blockComment[1]):
			depth--
			l.pos += len(l.blockComment[1])
		case l.nestedComments && l.has(l.blockComment[0]):
			depth++
			l.pos += len(l.blockComment[0])
		default:
			l.advance(1)
		}
	}
}
