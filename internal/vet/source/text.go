package source

import (
	"bytes"
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
)

// pattern compiles at first use: every role of the binary pays for what is done at start.
func pattern(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}

// decode turns a file as editors save it into valid UTF-8 whose lines end in "\n".
func decode(data []byte) string {
	if order, ok := utf16Order(data); ok {
		// The decoder replaces what it cannot read, and does not fail.
		data, _ = unicode.UTF16(order, unicode.UseBOM).NewDecoder().Bytes(data)
	}
	text := strings.TrimLeft(strings.ToValidUTF8(string(data), "\uFFFD"), "\uFEFF")
	return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
}

// utf16Order knows UTF-16 by its mark, or by the zero byte of an ASCII first character.
func utf16Order(data []byte) (unicode.Endianness, bool) {
	switch {
	case len(data) < 2:
	case bytes.HasPrefix(data, []byte{0xff, 0xfe}), data[0] != 0 && data[1] == 0:
		return unicode.LittleEndian, true
	case bytes.HasPrefix(data, []byte{0xfe, 0xff}), data[0] == 0 && data[1] != 0:
		return unicode.BigEndian, true
	}
	return unicode.LittleEndian, false
}

// clip shortens text to at most n bytes, between characters.
func clip(text string, n int) string {
	if len(text) <= n {
		return text
	}
	for n > 0 && !utf8.RuneStart(text[n]) {
		n--
	}
	return text[:n]
}

// distinct returns the first limit different values that are not zero, in order.
func distinct[T comparable](values []T, limit int) []T {
	var zero T
	var kept []T
	seen := map[T]bool{zero: true}
	for _, value := range values {
		if !seen[value] && len(kept) < limit {
			seen[value] = true
			kept = append(kept, value)
		}
	}
	return kept
}
