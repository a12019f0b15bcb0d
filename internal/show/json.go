// Package show writes reports for people and for programs. All text in a report may be a target's,
// and stays text here.
package show

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// JSON encodes v with lists that are never null, and with no character that a terminal acts on.
func JSON(v any) ([]byte, error) {
	data, err := json.Marshal(v, jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true), json.Deterministic(true))
	out := make([]byte, 0, len(data)+1)
	for _, r := range string(data) {
		if r < 0x7f || unicode.IsPrint(r) {
			out = utf8.AppendRune(out, r)
			continue
		}
		for _, unit := range utf16.Encode([]rune{r}) {
			out = fmt.Appendf(out, `\u%04x`, unit)
		}
	}
	return append(out, '\n'), err
}
