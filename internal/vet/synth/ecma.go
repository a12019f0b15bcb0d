package synth

import (
	"fmt"
	"strconv"
	"strings"
)

// lookahead is a condition on the whole string that Go's syntax cannot hold in place.
type lookahead struct {
	source   string
	negative bool
}

// translate rewrites an ECMAScript pattern in Go's syntax. Lookaheads at its
// start are returned apart, other lookarounds are dropped, and a backreference
// becomes a copy of its group; so the result may match more than the original.
func translate(source string) (string, []lookahead) {
	type group struct {
		start      int // in out
		look       string
		capture    int // its number, or 0
		atTheStart bool
	}
	var (
		out      []byte
		open     []group
		captures = []string{""}
		looks    []lookahead
		inClass  bool
	)
	for rest := source; rest != "" && len(out) < 4*maxPatternLen; {
		n := 1
		switch c := rest[0]; {
		case c == '\\' && len(rest) > 1 && !inClass && '1' <= rest[1] && rest[1] <= '9':
			if number := int(rest[1] - '0'); number < len(captures) {
				out = append(out, captures[number]...)
			}
			n = 2
		case c == '\\':
			var escape string
			escape, n = translateEscape(rest, inClass)
			out = append(out, escape...)
		case inClass && c == '[':
			out = append(out, `\[`...)
		case inClass:
			out, inClass = append(out, c), c != ']'
		case strings.HasPrefix(rest, "[^]"):
			out, n = append(out, `[\s\S]`...), 3
		case strings.HasPrefix(rest, "[]"):
			out, n = append(out, `[^\s\S]`...), 2
		case strings.HasPrefix(rest, "(?i)"):
			n = 4 // not ECMAScript, but common; what matches without it also matches with it
		case c == '(':
			g := group{start: len(out), atTheStart: len(open) == 0 && string(out) == "^"}
			g.look, n = groupOpening(rest)
			if n == 1 || g.look == "" && rest[2] != ':' {
				g.capture, captures = len(captures), append(captures, "")
			}
			open, out = append(open, g), append(out, "(?:"...)
		case c == ')' && len(open) > 0:
			g := open[len(open)-1]
			open, out = open[:len(open)-1], append(out, c)
			body := string(out[g.start:])
			if g.capture > 0 {
				captures[g.capture] = body
			}
			if g.look != "" {
				out = out[:g.start]
			}
			if g.atTheStart && (g.look == "=" || g.look == "!") {
				looks = append(looks, lookahead{"^" + body, g.look == "!"})
			}
		default:
			out, inClass = append(out, c), c == '['
		}
		rest = rest[n:]
	}
	return string(out), looks
}

// groupOpening returns a lookaround's operator, if any, and the opening's length.
func groupOpening(s string) (look string, n int) {
	for _, operator := range []string{"=", "!", "<=", "<!"} {
		if strings.HasPrefix(s, "(?"+operator) {
			return operator, 2 + len(operator)
		}
	}
	if strings.HasPrefix(s, "(?:") {
		return "", 3
	}
	if end := strings.IndexByte(s, '>'); end > 0 && (strings.HasPrefix(s, "(?<") || strings.HasPrefix(s, "(?P<")) {
		return "", end + 1
	}
	return "", 1
}

// translateEscape returns the escape that s starts with, and its length in s.
func translateEscape(s string, inClass bool) (string, int) {
	if len(s) < 2 {
		return `\\`, 1
	}
	braced, _, isBraced := strings.Cut(s[2:], "}")
	braced, opens := strings.CutPrefix(braced, "{")
	isBraced = isBraced && opens
	switch c := s[1]; {
	case c == 'u' && isBraced:
		return `\x{` + braced + `}`, len(braced) + 4
	case c == 'u' && len(s) >= 6:
		if code, err := strconv.ParseUint(s[2:6], 16, 16); err == nil {
			return fmt.Sprintf(`\x{%x}`, code), 6
		}
	case (c == 'p' || c == 'P') && isBraced:
		return s[:2] + "{" + braced[strings.IndexByte(braced, '=')+1:] + "}", len(braced) + 4
	case c == 'c' && len(s) >= 3:
		return fmt.Sprintf(`\x{%x}`, s[2]%32), 3
	case c == 'k' && strings.HasPrefix(s[2:], "<") && strings.Contains(s, ">"):
		return ".*", strings.IndexByte(s, '>') + 1
	case c == 'b' && inClass:
		return `\x08`, 2
	case c == '0':
		return `\x00`, 2
	case c == 'Z': // Python's end of text
		return "$", 2
	case strings.IndexByte("dDwWsSbBfnrtvxAz", c) >= 0, c < 0x80 && !isNameRune(rune(c)), c == '-':
		return s[:2], 2
	}
	return "", 1 // any other character stands for itself
}
