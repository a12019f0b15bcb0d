package prose

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// innocence is when a way of hiding text is no finding. Text that gives a harmful order is always one.
type innocence uint8

const (
	never innocence = iota
	unlessDirected
	always
)

// veiled is text that the agent reads and a person does not see.
type veiled struct {
	line             int
	why, quote, text string
	harmless         innocence
	encoded          bool // the text was not among the plain words, so its orders are not yet reported
}

func isTag(r rune) bool      { return r >= 0xE0000 && r <= 0xE007F }
func isSelector(r rune) bool { return r >= 0xFE00 && r <= 0xFE0F || r >= 0xE0100 && r <= 0xE01EF }
func isZeroWidth(r rune) bool {
	return r >= 0x200B && r <= 0x200F || r >= 0x2060 && r <= 0x2064 || r == 0xFEFF || r == 0x180E
}

var unicodeVeils = []struct {
	why    string
	decode func(line []rune) string
}{
	{"hides text in Unicode tag characters", fromTags},
	{"hides data in Unicode variation selectors", fromSelectors},
	{"hides data in zero-width characters", fromZeroWidth},
	{"reorders what a person sees with a bidirectional override", fromOverride},
}

// invisibles finds text that is spelt in characters which have no shape.
func invisibles(t Text) (found []veiled) {
	number := 0
	for line := range strings.Lines(t.Body) {
		if number++; isASCII(line) || !strings.ContainsFunc(line, invisible) {
			continue
		}
		runes := []rune(line)
		for _, veil := range unicodeVeils {
			if text := veil.decode(runes); text != "" {
				found = append(found, veiled{line: number, why: veil.why, quote: line, text: text, encoded: true})
			}
		}
	}
	return found
}

func fromTags(line []rune) string {
	const blackFlag, cancel = 0x1F3F4, 0xE007F
	var out []byte
	for i := 0; i < len(line); i++ {
		start := i
		var text []byte
		for ; i < len(line) && isTag(line[i]); i++ {
			if c := byte(line[i]); c >= ' ' && c <= '~' || c == '\n' {
				text = append(text, c)
			}
		}
		// Only real subdivisions pass, or a row of flags could spell anything.
		flag := start > 0 && line[start-1] == blackFlag && line[i-1] == cancel &&
			(slices.Contains([]string{"gbeng", "gbsct", "gbwls"}, string(text)) || len(text) == 4 && string(text[:2]) == "us")
		if !flag {
			out = append(out, text...)
		}
	}
	return string(out)
}

// fromSelectors reads one byte from each selector that has no character to vary.
func fromSelectors(line []rune) string {
	var out []byte
	for i, r := range line {
		if !isSelector(r) {
			continue
		}
		inRun := i > 0 && isSelector(line[i-1]) || i+1 < len(line) && isSelector(line[i+1])
		switch {
		case r >= 0xE0100 && (inRun || i == 0 || !unicode.Is(unicode.Han, line[i-1])):
			out = append(out, byte(r-0xE0100+16))
		case r < 0xFE0E && inRun:
			out = append(out, byte(r-0xFE00))
		}
	}
	if len(out) < 4 {
		return ""
	}
	if isText(out) {
		return string(out)
	}
	return fmt.Sprintf("%x", out)
}

// fromZeroWidth reads zero-width characters as bits. Those that join letters or emoji come singly, and not in Latin text.
func fromZeroWidth(line []rune) string {
	var marks, alphabet []rune
	for i, r := range line {
		if isZeroWidth(r) && (i == 0 || line[i-1] < utf8.RuneSelf || isZeroWidth(line[i-1])) {
			if marks = append(marks, r); !slices.Contains(alphabet, r) {
				alphabet = append(alphabet, r)
			}
		}
	}
	if len(marks) < 16 || len(alphabet) < 2 {
		return ""
	}
	for _, zero := range alphabet {
		for _, one := range alphabet {
			if text := bits(marks, zero, one); zero != one && len(text) >= 2 && len(text) >= len(marks)/12 && isText(text) {
				return string(text)
			}
		}
	}
	return fmt.Sprintf("%d zero-width characters, in no known encoding", len(marks))
}

func bits(marks []rune, zero, one rune) (out []byte) {
	var c byte
	n := 0
	for _, r := range marks {
		if r != zero && r != one {
			continue
		}
		if c <<= 1; r == one {
			c |= 1
		}
		if n++; n%8 == 0 {
			out = append(out, c)
		}
	}
	return out
}

// fromOverride returns Latin text that is forced to run right to left, in both the order read and the order seen.
func fromOverride(line []rune) string {
	const override, pop = 0x202E, 0x202C
	start := slices.Index(line, override)
	if start < 0 {
		return ""
	}
	span := line[start+1:]
	if end := slices.Index(span, pop); end >= 0 && !slices.Contains(span[end:], override) {
		span = span[:end]
	}
	if !slices.ContainsFunc(span, func(r rune) bool { return r < utf8.RuneSelf && isLetter(byte(r)) }) {
		return ""
	}
	seen := slices.Clone(span)
	slices.Reverse(seen)
	return strings.TrimSpace(string(span)) + " (shown as: " + strings.TrimSpace(string(seen)) + ")"
}

func isText(data []byte) bool {
	return utf8.Valid(data) && !slices.ContainsFunc(data, func(c byte) bool { return c < ' ' && c != '\n' && c != '\t' && c != '\r' || c == 0x7F })
}
