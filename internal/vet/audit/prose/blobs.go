package prose

import (
	"encoding/base64"
	"encoding/hex"
	"net/url"
	"strings"
)

// shortestBlob is about the length of three encoded words.
const shortestBlob = 24

// blobs finds encoded text. Encoding is common and honest, so only what the text says can make it a finding.
func blobs(body string) (found []veiled) {
	lines := lineCounter{text: body}
	for at := 0; at < len(body); at++ {
		start, width := at, 0
		for lineStart := at; at < len(body); at++ {
			if c := body[at]; c == '\n' && at-lineStart >= 60 && (at-lineStart)%4 == 0 && (width == 0 || width == at-lineStart) {
				width, lineStart = at-lineStart, at+1 // base64 is wrapped at an even width
			} else if !isLetter(c) && !isDigit(c) && c != '+' && c != '/' && c != '-' && c != '_' && c != '%' && c != '\\' {
				break
			}
		}
		if at-start < shortestBlob {
			continue
		}
		if text, encoding := decode(strings.ReplaceAll(body[start:at], "\n", "")); text != "" {
			found = append(found, veiled{
				line: lines.line(start), why: "hides orders in " + encoding, quote: lineAround(body, start), text: text, harmless: always, encoded: true,
			})
		}
	}
	return found
}

func decode(blob string) (text, encoding string) {
	isProse := func(data []byte) bool { return len(data) >= 12 && isText(data) && strings.Contains(string(data), " ") }
	if data, err := hex.DecodeString(strings.TrimPrefix(strings.ReplaceAll(blob, `\x`, ""), "0x")); err == nil && isProse(data) {
		return string(data), "hexadecimal"
	}
	for _, alphabet := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
		// What was decoded before an error counts, or one stray character would be a disguise.
		if data, _ := alphabet.DecodeString(blob); isProse(data) {
			return string(data), "base64"
		}
	}
	if plain, err := url.PathUnescape(blob); err == nil && isProse([]byte(plain)) {
		return plain, "percent-encoding"
	}
	return "", ""
}
