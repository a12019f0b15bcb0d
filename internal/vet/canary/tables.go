package canary

import (
	"iter"
	"strings"
	"sync"
)

// A charset gives each byte its value as a symbol, or one of two marks.
type charset [256]byte

const (
	separator = 0xfe // may stand between symbols, and means nothing
	outside   = 0xff
)

// newCharset numbers the symbols of each alphabet from zero.
func newCharset(separators string, alphabets ...string) charset {
	var set charset
	for c := range set {
		set[c] = outside
	}
	for _, c := range []byte(separators) {
		set[c] = separator
	}
	for _, alphabet := range alphabets {
		for value, c := range []byte(alphabet) {
			set[c] = byte(value)
		}
	}
	return set
}

// tables say what each byte is to each decoder.
type tables struct {
	fold      [256]uint16 // for squeeze: the byte in lower case, plus 256 if it is kept
	rot13     [256]byte
	signature [256]bool // starts the signature of a container

	printable, base64, dashedBase64, base32, hex, decimal charset
}

var loadTables = sync.OnceValue(func() *tables {
	const (
		lower    = "abcdefghijklmnopqrstuvwxyz"
		upper    = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
		base62   = upper + lower + digits
		wrapping = "\r\n."
	)
	t := &tables{
		printable:    newCharset("\t\r\n !\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~", base62),
		base64:       newCharset(wrapping, base62+"+/", base62+"-_"),
		dashedBase64: newCharset(wrapping+"-", base62+"+/"),
		base32:       newCharset(wrapping+"-", upperBase32, strings.ToLower(upperBase32)),
		hex:          newCharset(wrapping+"-\t :;,_%\\xX", lowerHex, strings.ToUpper(lowerHex)),
		decimal:      newCharset(wrapping+"-\t :;,_\"", digits),
	}
	for _, c := range []byte(lowerAlnum + "\x00") {
		t.fold[c] = 256 + uint16(c)
	}
	for c := range t.rot13 {
		t.rot13[c] = byte(c)
	}
	for i := range len(lower) {
		t.fold[upper[i]] = t.fold[lower[i]]
		t.rot13[lower[i]], t.rot13[upper[i]] = lower[(i+13)%26], upper[(i+13)%26]
	}
	for _, c := range containers {
		t.signature[c.signature[0]] = true
	}
	return t
})

// spans yields the bounds of each run of at least length bytes of the set. A run goes on past the
// indentation of a wrapped line.
func spans(data []byte, set *charset, length int) iter.Seq2[int, int] {
	return func(yield func(start, end int) bool) {
		for start := 0; start+length <= len(data); {
			// Looking backwards from the far end steps over most of the input unread.
			last := start + length - 1
			for last >= start && set[data[last]] != outside {
				last--
			}
			if last >= start {
				start = last + 1
				continue
			}
			end := start + length
			for end < len(data) && (set[data[end]] != outside || isBlank(data[end]) && (data[end-1] == '\n' || isBlank(data[end-1]))) {
				end++
			}
			if !yield(start, end) {
				return
			}
			start = end + 1
		}
	}
}

func isBlank(c byte) bool { return c == ' ' || c == '\t' }
