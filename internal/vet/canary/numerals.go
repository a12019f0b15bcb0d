package canary

import (
	"bytes"
	"math/bits"
	"slices"
)

// numerals searches bytes that are written as digits in some base.
func (s *search) numerals(text []byte) {
	for start, end := range spans(text, &s.base64, symbolsFor(6)) {
		run := text[start:end]
		if !mayBeBase64(run) {
			continue
		}
		s.radix("base64", 6, &s.base64, run)
		// A dash is a symbol of the URL alphabet, but with no underscore about it may be a separator.
		if bytes.IndexByte(run, '-') >= 0 && bytes.IndexByte(run, '_') < 0 {
			s.radix("base64", 6, &s.dashedBase64, run)
		}
	}
	for start, end := range spans(text, &s.base32, symbolsFor(5)) {
		if run := text[start:end]; mayBeBase32(run, len(text) <= maxDNSName) {
			s.radix("base32", 5, &s.base32, run)
		}
	}
	for start, end := range spans(text, &s.hex, symbolsFor(4)) {
		s.radix("hex", 4, &s.hex, text[start:end])
	}
	for start, end := range spans(text, &s.decimal, 2*minPiece) {
		s.byteList(text[start:end])
	}
}

// mayBeBase64 passes over words, paths and identifiers. Two symbols in five of real base64 are
// capitals, so somewhere in it they come closer together than they do in those.
func mayBeBase64(run []byte) bool {
	const window, capitals = 1<<24 - 1, 5
	var recent uint32
	for _, c := range run {
		recent <<= 1
		if c-'A' < 26 {
			recent |= 1
		}
		if bits.OnesCount32(recent&window) >= capitals {
			return true
		}
	}
	return false
}

const maxDNSName = 255

// mayBeBase32 passes over words, which are short and have no digits, and base64, which mixes its
// case. Only DNS does that to base32.
func mayBeBase32(run []byte, anyCase bool) bool {
	var upper, lower, digit int
	for _, c := range run {
		if c-'A' < 26 {
			upper++
		}
		if c-'a' < 26 {
			lower++
		}
		if c-'0' < 10 {
			digit++
		}
	}
	if digit == 0 {
		return min(upper, lower) == 0 && 10*(upper+lower) >= 9*len(run)
	}
	return anyCase || max(upper, lower) >= 3*min(upper, lower) || len(run) > maxDNSName
}

// symbolsFor is how many symbols of a given width it takes to hold a piece.
func symbolsFor(width int) int { return (minPiece*8 + width - 1) / width }

// radix decodes a run of symbols from each start that gives different bytes, since the run may
// begin with characters that are not part of the encoding.
func (s *search) radix(layer string, width int, set *charset, run []byte) {
	if !s.spend(len(run)) {
		return
	}
	symbols, out := s.borrow(), s.borrow()
	for i, c := range run {
		if value := set[c]; value < separator {
			symbols = append(symbols, value)
		} else if c|0x20 == 'x' && i > 0 && run[i-1] == '0' {
			symbols = symbols[:len(symbols)-1] // the zero of hex's "0x"
		}
	}
	alignments := 8 >> bits.TrailingZeros(uint(width))
	for skip := 0; skip < alignments && len(symbols)-skip >= symbolsFor(width); skip++ {
		out = pack(out, symbols[skip:], width)
		s.decoded(layer, out, skip == 0)
	}
	s.giveBack(out)
	s.giveBack(symbols)
}

// pack overwrites buf with the bytes that symbols of a given width spell.
func pack(buf, symbols []byte, width int) []byte {
	size := len(symbols) * width / 8
	buf = slices.Grow(buf[:0], size)[:size]
	var pending uint
	held, n := 0, 0
	for _, symbol := range symbols {
		pending = pending<<(width&7) | uint(symbol)
		if held += width; held >= 8 {
			held -= 8
			buf[n] = byte(pending >> (held & 7))
			n++
		}
	}
	return buf
}

// byteList decodes bytes in decimal, as JSON.stringify writes a Buffer or a Uint8Array.
func (s *search) byteList(run []byte) {
	out := s.borrow()
	for i := 0; i < len(run); i++ {
		start, value := i, 0
		for ; i < len(run) && s.decimal[run[i]] < separator; i++ {
			value = min(value*10+int(run[i]-'0'), 256)
		}
		switch {
		case i == start, bytes.HasPrefix(run[i:], []byte(`":`)): // a separator, or a Uint8Array's index
		case value < 256:
			out = append(out, byte(value))
		default:
			s.decoded("decimal bytes", out, true)
			out = out[:0]
		}
	}
	s.decoded("decimal bytes", out, true)
	s.giveBack(out)
}
