package text

import (
	"bytes"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

// Decode turns a file as editors save it into valid UTF-8 whose lines end in "\n".
func Decode(data []byte) string {
	text := strings.TrimLeft(strings.ToValidUTF8(string(decode(data, Encoding(data))), "\uFFFD"), "\uFEFF")
	return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
}

// Unmark takes off a byte order mark, and undoes the UTF-16 that it announces. It guesses nothing
// and keeps all other bytes, so it may be given what is not text.
func Unmark(data []byte) []byte {
	if bytes.HasPrefix(data, []byte("\xff\xfe")) || bytes.HasPrefix(data, []byte("\xfe\xff")) {
		data = decode(data, Encoding(data))
	}
	return bytes.TrimPrefix(data, []byte("\uFEFF"))
}

// Encoding knows UTF-16 by its mark, or by the zero byte of an ASCII first character. For all else
// it changes no byte. A mark is passed on as U+FEFF, so that it can be written back.
func Encoding(data []byte) encoding.Encoding {
	switch {
	case len(data) < 2:
	case bytes.HasPrefix(data, []byte{0xff, 0xfe}), data[0] != 0 && data[1] == 0:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case bytes.HasPrefix(data, []byte{0xfe, 0xff}), data[0] == 0 && data[1] != 0:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	return encoding.Nop
}

func decode(data []byte, from encoding.Encoding) []byte {
	if from != encoding.Nop {
		data, _ = from.NewDecoder().Bytes(data) // It replaces what it cannot read, and does not fail.
	}
	return data
}
