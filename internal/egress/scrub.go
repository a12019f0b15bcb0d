package egress

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"io"
	"net/url"
	"slices"
	"strings"
	"unicode/utf16"
)

// form is one spelling of a secret, with the same spelling of its placeholder.
type form struct {
	real, standIn []byte
	// sieve may be nil.
	sieve *sieve
}

type forms []form

func (fs forms) with(real, standIn string) forms {
	if real == "" || slices.ContainsFunc(fs, func(f form) bool { return string(f.real) == real }) {
		return fs
	}
	return append(fs, form{real: []byte(real), standIn: []byte(standIn)})
}

func formsOf(credentials []Credential) (all forms) {
	for _, c := range credentials {
		var fs forms
		value := string(c.Value)
		for _, spell := range spellers() {
			fs = fs.with(spell(value), spell(c.Placeholder))
		}
		// Inside a longer text, base64 spells a value in three ways, by where it starts.
		standIn := string(fit([]byte(c.Placeholder), len(value)))
		for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
			for shift := range 3 {
				core := func(s string) string {
					return encoding.EncodeToString(append(make([]byte, shift), s...))[(shift*8+5)/6 : (shift+len(s))*8/6]
				}
				if len(value) >= 6 {
					fs = fs.with(core(value), core(standIn))
					fs = fs.with(strings.ReplaceAll(core(value), "/", `\/`), core(standIn))
					fs = fs.with(url.QueryEscape(core(value)), url.QueryEscape(core(standIn)))
				}
			}
		}
		all = append(all, fs...)
	}
	return all.sifted()
}

// spellers are the ways in which servers and their libraries commonly quote a value.
func spellers() []func(string) string {
	quote := func(s string) string { return strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(s) }
	list := []func(string) string{
		func(s string) string { return s },
		url.QueryEscape, url.PathEscape, html.EscapeString, quote,
		strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", `"`, "&quot;").Replace,
		func(s string) string { return url.QueryEscape(percent(s, "-_.~", "%%%02X")) },
		func(s string) string { return strings.ReplaceAll(quote(s), "/", `\/`) },
		func(s string) string { return quote(quote(s)) },
		func(s string) string {
			quoted, _ := json.Marshal(s)
			return string(quoted[1 : len(quoted)-1])
		},
		func(s string) string { return unicodeEscape(quote(s), "", `\u%04x`) },
		func(s string) string { return unicodeEscape(quote(s), "<>&='", `\u%04x`) },
		func(s string) string { return unicodeEscape(strings.ReplaceAll(s, `\`, `\\`), "<>&+'\"`", `\u%04X`) },
		func(s string) string { return hex.EncodeToString([]byte(s)) },
		func(s string) string { return fmt.Sprintf("%X", s) },
		func(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) },
	}
	for _, kept := range []string{"-_.~", "-_.~/", "-_.~!*'()", "-_.*"} {
		for _, format := range []string{"%%%02X", "%%%02x"} {
			list = append(list, func(s string) string { return percent(s, kept, format) },
				func(s string) string { return strings.ReplaceAll(percent(s, kept, format), "%20", "+") })
		}
	}
	return list
}

// percent escapes all bytes but letters, digits and those kept.
func percent(s, kept, format string) string {
	var out []byte
	for _, b := range []byte(s) {
		if b >= '0' && b <= '9' || b|0x20 >= 'a' && b|0x20 <= 'z' || strings.IndexByte(kept, b) >= 0 {
			out = append(out, b)
		} else {
			out = fmt.Appendf(out, format, b)
		}
	}
	return string(out)
}

// unicodeEscape escapes all that is not ASCII, and some more.
func unicodeEscape(s, more, format string) string {
	var out []byte
	for _, unit := range utf16.Encode([]rune(s)) {
		if unit > '~' || strings.ContainsRune(more, rune(unit)) {
			out = fmt.Appendf(out, format, unit)
		} else {
			out = append(out, byte(unit))
		}
	}
	return string(out)
}

// fit gives a stand-in of a set length: the placeholder if it has that length, or else a mask.
func fit(standIn []byte, length int) []byte {
	if len(standIn) == length {
		return standIn
	}
	return bytes.Repeat([]byte("*"), length)
}

func (fs forms) longest() (n int) {
	for _, f := range fs {
		n = max(n, len(f.real))
	}
	return n
}

// scrub replaces the secrets in a whole text.
func (fs forms) scrub(data []byte, keepLength bool) []byte {
	clean, _ := fs.scrubSome(data, keepLength, true)
	return clean
}

// scrubSome replaces the leftmost and longest matches. Unless the text ends here, it holds back what
// may be the start of one, and nothing else, so that a stream does not stall.
func (fs forms) scrubSome(data []byte, keepLength, ends bool) (clean, held []byte) {
	next, at, limit := fs.unsearched(data), 0, -1
	for {
		if limit < at {
			if limit = len(data); !ends {
				limit = at + fs.unfinished(data[at:])
			}
		}
		best := -1
		for i, f := range fs {
			if next[i] < at {
				before, _, _ := bytes.Cut(data[at:], f.real)
				next[i] = at + len(before)
			}
			if next[i] < limit && (best < 0 || next[i] < next[best] || next[i] == next[best] && len(f.real) > len(fs[best].real)) {
				best = i
			}
		}
		if best < 0 && at == 0 {
			return data[:limit], data[limit:]
		} else if best < 0 {
			return append(clean, data[at:limit]...), data[limit:]
		}
		standIn := fs[best].standIn
		if keepLength {
			standIn = fit(standIn, len(fs[best].real))
		}
		clean, at = append(append(clean, data[at:next[best]]...), standIn...), next[best]+len(fs[best].real)
	}
}

// unfinished is where the longest end of data starts that more bytes could make a match of.
func (fs forms) unfinished(data []byte) int {
	start := len(data)
	for _, f := range fs {
		for i := max(0, len(data)-len(f.real)+1); i < start; i++ {
			if data[i] == f.real[0] && bytes.HasPrefix(f.real, data[i:]) {
				start = i
			}
		}
	}
	return start
}

// scrubber scrubs a stream. If the stream breaks, what was held back is dropped.
type scrubber struct {
	from       io.Reader
	secrets    func() forms
	keepLength bool

	clean, held []byte
	err         error
}

func (s *scrubber) Read(p []byte) (int, error) {
	for len(s.clean) == 0 && s.err == nil && len(p) > 0 {
		var n int
		n, s.err = s.from.Read(p)
		data := p[:n]
		if len(s.held) > 0 {
			data = append(s.held, data...)
		}
		s.clean, s.held = s.secrets().scrubSome(data, s.keepLength, errors.Is(s.err, io.EOF))
		s.held = bytes.Clone(s.held)
	}
	// If clean lies in p, all of it is handed over now.
	n := copy(p, s.clean)
	if s.clean = s.clean[n:]; len(s.clean) > 0 {
		return n, nil
	}
	return n, s.err
}
