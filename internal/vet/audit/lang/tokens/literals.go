package tokens

import (
	"strings"
	"unicode/utf8"
)

// scanLiteral reads a string of any form, or a pattern, if one starts here.
func (l *lexer) scanLiteral(nesting int) bool {
	if l.scanRaw(nesting) || l.scanHeredoc() || l.patterns && (l.scanQuoteOperator(nesting) || l.scanPattern()) {
		return true
	}
	switch c := l.ahead(0); {
	case l.tripleQuotes && l.has(`"""`):
		q := l.double(`"""`)
		if q.multiline = true; l.language == kotlin || l.language == csharp {
			q.escape = 0
		}
		for l.language == csharp && l.ahead(len(q.close)) == '"' {
			q.close = l.rest()[:len(q.close)+1]
		}
		l.scanString(len(q.close), q, nesting)
		for l.language == kotlin && l.ahead(0) == '"' {
			l.pos++
		}
	case c == '"':
		l.scanString(1, l.double(`"`), nesting)
	case c == '\'' && (!l.characters || l.isCharacter()):
		l.scanString(1, l.single("'"), nesting)
	case c == '\'' && l.language == rust:
		l.pos += 1 + wordSize(l.rest()[1:]) // A lifetime.
	case c == '`' && l.backticks:
		q := l.double("`")
		q.command = true
		l.scanString(1, q, nesting)
	case c == '?' && l.language == ruby && !l.afterOperand() && strings.IndexByte("\"'`#/", l.ahead(1)) >= 0:
		at := l.here()
		l.emit(text, at, l.advance(2)[1:])
	default:
		return false
	}
	return true
}

func (l *lexer) isCharacter() bool {
	_, size := utf8.DecodeRuneInString(l.rest()[1:])
	return l.ahead(1) == '\\' || l.ahead(1+size) == '\''
}

// maxFence bounds the marks around a raw string. Rust allows 255.
const maxFence = 256

func runOf(s string, c byte) int {
	n := 0
	for n < min(len(s), maxFence) && s[n] == c {
		n++
	}
	return n
}

// longBracket returns the closer of Lua's [==[, if s starts with one.
func longBracket(s string) string {
	if !strings.HasPrefix(s, "[") {
		return ""
	}
	if n := runOf(s[1:], '='); strings.HasPrefix(s[1+n:], "[") {
		return "]" + s[1:1+n] + "]"
	}
	return ""
}

// scanRaw reads the strings that only one language has.
func (l *lexer) scanRaw(nesting int) bool {
	s := l.rest()
	var skip int
	var q quoting
	switch l.language {
	case rust:
		if s[0] == 'b' || s[0] == 'c' {
			skip++
		}
		if skip > 0 && l.ahead(skip) == '"' {
			skip, q = skip+1, l.double(`"`)
		} else if l.ahead(skip) == 'r' {
			if n := runOf(s[skip+1:], '#'); l.ahead(skip+1+n) == '"' {
				skip, q = skip+n+2, quoting{close: `"` + strings.Repeat("#", n), multiline: true}
			}
		}
	case swift:
		if n := runOf(s, '#'); n > 0 && l.ahead(n) == '"' {
			skip, q = n+1, quoting{close: `"` + s[:n], multiline: true}
		}
	case clang, cpp:
		if n := wordSize(s[:min(len(s), 4)]); n > 0 && n < 4 && s[n-1] == 'R' && l.ahead(n) == '"' {
			if fence, _, ok := strings.Cut(s[n+1:min(len(s), n+18)], "("); ok {
				skip, q = n+len(fence)+2, quoting{close: ")" + fence + `"`, multiline: true}
			}
		}
	case csharp:
		if prefix, _, ok := strings.Cut(s[:min(len(s), 3)], `"`); ok && prefix != "" && strings.Trim(prefix, "@$") == "" {
			if skip, q = len(prefix)+1, l.double(`"`); strings.Contains(prefix, "@") {
				q = quoting{close: `"`, doubled: true, multiline: true}
			} else if strings.HasPrefix(s[skip:], `""`) {
				return false
			}
			if strings.Contains(prefix, "$") {
				q.field = "{"
			}
		}
	case lua:
		q = quoting{close: longBracket(s), multiline: true}
		skip = len(q.close)
	case powershell:
		if l.has(`@"`) {
			skip, q = 2, l.double("\n\"@")
		} else if l.has("@'") {
			skip, q = 2, l.single("\n'@")
		}
	}
	if q.close != "" {
		l.scanString(skip, q, nesting)
	}
	return q.close != ""
}

// afterOperand reports whether an operator is due, so that / divides and % is a remainder.
func (l *lexer) afterOperand() bool {
	if len(l.tokens) == 0 || l.first && l.lineEnds {
		return false
	}
	switch last := l.tokens[len(l.tokens)-1]; last.kind {
	case word:
		// In `split /,/` the space before and the lack of one after show an argument.
		return !isPrefixWord(last.text) && last.text != "if" && last.text != "unless" && last.text != "when" && (!l.spaced || l.ahead(1) == ' ' || l.ahead(1) == '=')
	case operator, opener:
		return false
	}
	return true
}

// scanPattern reads /…/ within a line. It is kept as a string, so that its quotes start nothing.
func (l *lexer) scanPattern() bool {
	if l.ahead(0) != '/' || l.afterOperand() {
		return false
	}
	if l.has("//") && l.language == perl && l.spaced {
		return false
	}
	const longest = 400
	for i := 1; i < longest && l.ahead(i) != '\n' && l.ahead(i) != 0; i++ {
		if l.ahead(i) == '\\' {
			i++
		} else if l.ahead(i) == '/' {
			at := l.here()
			l.emit(text, at, l.advance(i + 1)[1:i])
			l.pos += wordSize(l.rest())
			return true
		}
	}
	return false
}

// scanQuoteOperator reads Ruby's %w(…) and Perl's qw(…), s/…/…/ and their like.
func (l *lexer) scanQuoteOperator(nesting int) bool {
	size := wordSize(l.rest()[:min(len(l.rest()), 3)])
	name := l.rest()[:size]
	if l.language == ruby {
		if l.ahead(0) != '%' || l.afterOperand() {
			return false
		}
		size = 1 + wordSize(l.rest()[1:min(len(l.rest()), 3)])
		name = l.rest()[1:size]
		if !strings.Contains(" q Q w W i I r x s  ", " "+name+" ") {
			return false
		}
	} else if size == 0 || !strings.Contains(" q qq qw qx qr m s tr y ", " "+name+" ") || l.pos > 0 && strings.IndexByte("%&>-:*#", l.src[l.pos-1]) >= 0 && !strings.HasSuffix(l.src[:l.pos], "=>") {
		return false
	}
	for l.language == perl && len(name) == 2 && size < 8 && l.ahead(size) == ' ' {
		size++
	}
	if strings.IndexByte("([{</|!#'\"~^@%:+`", l.ahead(size)) < 0 || l.ahead(size) == ':' && l.ahead(size+1) == ':' {
		return false
	}
	q := l.delimited(l.ahead(size), name)
	if l.scanString(size+1, q, nesting); l.language == ruby || name != "s" && name != "tr" && name != "y" {
		l.pos += wordSize(l.rest())
		return true
	}
	if q.open == "" {
		l.scanString(0, q, nesting)
	} else if l.advance(len(l.rest()) - len(strings.TrimLeft(l.rest(), " \t\r\n"))); l.pos < len(l.src) {
		l.scanString(1, l.delimited(l.ahead(0), name), nesting)
	}
	l.pos += wordSize(l.rest())
	return true
}

func (l *lexer) delimited(mark byte, name string) quoting {
	q := l.single(string([]byte{mark}))
	if name == "" || name == "Q" || name == "qq" || name == "x" || name == "qx" {
		q = l.double(q.close)
	}
	if i := strings.IndexByte("([{<", mark); i >= 0 {
		q.open, q.close = q.close, ")]}>"[i:i+1]
	}
	q.command = strings.HasSuffix(name, "x")
	return q
}

// heredoc is a string whose text starts on the next line.
type heredoc struct {
	token int
	end   string
}

func (l *lexer) scanHeredoc() bool {
	if !l.has(l.heredoc) {
		return false
	}
	size := len(l.heredoc)
	marked := l.language == php || l.ahead(size) == '~' || l.ahead(size) == '-'
	if strings.IndexByte("~-", l.ahead(size)) >= 0 || l.language != ruby && l.ahead(size) == ' ' {
		size++
	}
	quote := 0
	if l.ahead(size) == '\'' || l.ahead(size) == '"' {
		quote = 1
	}
	end := l.rest()[size+quote:]
	end = end[:wordSize(end)]
	if end == "" || !isLetter(end[0]) || quote > 0 && l.ahead(size+1+len(end)) != l.ahead(size) ||
		!marked && quote == 0 && (end != strings.ToUpper(end) || l.ahead(size-1) == ' ') {
		return false
	}
	l.heredocs = append(l.heredocs, heredoc{len(l.tokens), end})
	l.emit(text, l.here(), "")
	l.pos += size + len(end) + 2*quote
	return true
}

func (l *lexer) scanHeredocs() {
	for _, h := range l.heredocs {
		start := l.pos
		for {
			line, _, _ := strings.Cut(l.rest(), "\n")
			after, found := strings.CutPrefix(strings.TrimLeft(line, " \t"), h.end)
			found = found && (strings.TrimSpace(after) == "" || l.language == php && !isWord(after[0]))
			if found || l.pos == len(l.src) {
				l.tokens[h.token].text = l.src[start:l.pos]
				if !found {
					l.gap(l.tokens[h.token].line, "a string is not closed")
				} else if l.pos += len(line) - len(after); l.language != php {
					l.through("\n", "")
				}
				break
			}
			l.advance(len(line) + 1)
		}
	}
	l.heredocs = l.heredocs[:0]
}
