package canary

import (
	"bytes"
	"strings"
)

const (
	escapeMarks = `%\&`
	// fieldEnds never stand bare inside an escaped value.
	fieldEnds = "\"\n"
	// Below this depth, a few stray escapes in a long field are taken for chance.
	sparseDepth = 8
)

// unescape searches each field that has an escape. The rest of the text has been searched as it is.
func (s *search) unescape(text []byte) {
	out := s.borrow()
	for len(text) > 0 && s.work >= 0 {
		at := bytes.IndexAny(text, escapeMarks)
		if at < 0 {
			break
		}
		start := bytes.LastIndexAny(text[:at], fieldEnds) + 1
		out = append(out[:0], text[start:at]...)
		layer, i := "", at
		for i < len(text) && text[i] != fieldEnds[0] && text[i] != fieldEnds[1] {
			c, size := escapeAt(text[i:])
			if size > 1 && layer == "" {
				layer = escapeName(text[i])
			}
			out = append(out, c)
			i += size
		}
		// Noise such as "%%%%3333" gives up one escape at each pass for as long as it lasts.
		if dense := len(out) <= (i-start)*7/8; layer != "" && (dense || s.depth < sparseDepth) {
			s.decoded(layer, out, true)
		}
		text = text[i:]
	}
	s.giveBack(out)
}

func escapeName(mark byte) string {
	switch mark {
	case '%':
		return "percent-encoding"
	case '&':
		return "HTML entities"
	}
	return "backslash escapes"
}

// countEscapes leaves out those of two characters, which flipping makes by chance.
func countEscapes(text []byte) int {
	count := 0
	for _, mark := range []byte(escapeMarks) {
		for rest := text; ; {
			at := bytes.IndexByte(rest, mark)
			if at < 0 {
				break
			}
			_, size := escapeAt(rest[at:])
			if size > 2 {
				count++
			}
			rest = rest[at+size:]
		}
	}
	return count
}

// escapeAt decodes the escape that text starts with, or else returns its first byte and size 1.
// A character beyond Latin-1 cannot be part of a secret, and becomes 0xff.
func escapeAt(text []byte) (c byte, size int) {
	if first := text[0]; len(text) < 2 || first != '%' && first != '\\' && first != '&' {
		return first, 1
	}
	if i := strings.IndexByte(`nrtbfv\/"'`, text[1]); i >= 0 && text[0] == '\\' {
		return "\n\r\t\b\f\v\\/\"'"[i], 2
	}
	hex := &loadTables().hex
	for _, form := range numericEscapes {
		start := len(form.open)
		if form.open[0] != text[0] || len(text) < start || string(text[:start]) != form.open {
			continue
		}
		end, value := start, 0
		for ; end < min(len(text), start+form.most) && int(hex[text[end]]) < form.base; end++ {
			value = value*form.base + int(hex[text[end]])
		}
		if end-start >= form.fewest && bytes.HasPrefix(text[end:], []byte(form.close)) {
			return byte(min(value, 0xff)), end + len(form.close)
		}
	}
	return text[0], 1
}

var numericEscapes = []struct {
	open, close  string
	base         int
	fewest, most int // digits
}{
	{"%", "", 16, 2, 2},
	{"%u", "", 16, 4, 4},
	{`\x`, "", 16, 2, 2},
	{`\u`, "", 16, 4, 4},
	{`\u{`, "}", 16, 1, 6},
	{`\`, "", 8, 1, 3},
	{"&#x", ";", 16, 1, 6},
	{"&#", ";", 10, 1, 7},
}
