package javascript

import (
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

func unquote(s string) string { return unescape(s[1 : len(s)-1]) }

func unescape(s string) string {
	before, rest, found := strings.Cut(s, `\`)
	if !found {
		return s
	}
	out := make([]byte, 0, len(s))
	for found {
		out = append(out, before...)
		r, size := escape(rest)
		rest = rest[size:]
		if utf16.IsSurrogate(r) && strings.HasPrefix(rest, `\`) {
			low, size := escape(rest[1:])
			if pair := utf16.DecodeRune(r, low); pair != utf8.RuneError {
				r, rest = pair, rest[1+size:]
			}
		}
		if r != nothing {
			out = utf8.AppendRune(out, r)
		}
		before, rest, found = strings.Cut(rest, `\`)
	}
	return string(append(out, before...))
}

// nothing is what a continued line stands for.
const nothing rune = -1

// escape decodes what follows a backslash.
func escape(s string) (r rune, size int) {
	r, size = utf8.DecodeRuneInString(s)
	switch {
	case strings.HasPrefix(s, "\r\n"):
		return nothing, 2
	case s == "" || endsLine(r):
		return nothing, size
	case '0' <= r && r <= '7':
		for r -= '0'; size < min(3, len(s)) && r < 32 && '0' <= s[size] && s[size] <= '7'; size++ {
			r = r*8 + rune(s[size]-'0')
		}
	case strings.HasPrefix(s, "u{"):
		after := strings.TrimLeft(s[2:], "0123456789abcdefABCDEF")
		if n := len(s) - len(after); strings.HasPrefix(after, "}") {
			return hexadecimal(s[2:n], n+1, r)
		}
	case r == 'u' && len(s) >= 5:
		return hexadecimal(s[1:5], 5, r)
	case r == 'x' && len(s) >= 3:
		return hexadecimal(s[1:3], 3, r)
	default:
		if i := strings.IndexRune("bfnrtv", r); i >= 0 {
			r = rune("\b\f\n\r\t\v"[i])
		}
	}
	return r, size
}

// hexadecimal falls back to the escape's letter, because a tagged template may hold a bad escape.
func hexadecimal(digits string, size int, letter rune) (rune, int) {
	n, err := strconv.ParseUint(digits, 16, 21)
	if err != nil {
		return letter, 1
	}
	return rune(n), size
}
