package text

import (
	"bytes"
	"strings"

	"golang.org/x/text/encoding/unicode"
)

// Decode turns a file as editors save it into valid UTF-8 whose lines end in "\n".
func Decode(data []byte) string {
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
