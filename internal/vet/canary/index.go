package canary

import (
	"encoding/base64"
	"encoding/binary"
	"slices"
)

const (
	// minPiece is how many letters and digits of a secret, in a row, count as a leak. That is
	// more than a masked key shows, and far too many to meet by chance.
	minPiece = 16

	// Every gram of every secret is indexed, so a search need only look up one gram in each
	// stride to land inside any piece.
	gram   = 8
	stride = minPiece - gram + 1
)

// An index finds pieces of secrets in squeezed text.
type index struct {
	needles []needle
	first   map[uint64]int32 // a gram → its first place
	places  []place
	filter  [1 << 15]uint64 // a bit for each gram, to spare nearly every look-up in first
}

func (x *index) filterBit(key uint64) (word *uint64, bit uint64) {
	hash := key * 0x9e3779b97f4a7c15 >> 43
	return &x.filter[hash>>6], 1 << (hash & 63)
}

// A needle is one spelling of a secret, squeezed.
type needle struct {
	canary int
	layers []string // what makes this spelling, outermost first
	text   []byte
	need   int // how much of text must be seen
}

// A place is where a gram occurs in a needle. Places with one gram form a list that ends at 0.
type place struct{ needle, offset, next int32 }

func newIndex(cs []Canary) *index {
	x := &index{places: make([]place, 1)}
	for i, c := range cs {
		secret := []byte(c.secret())
		x.spell(i, secret, minPiece)
		for _, f := range flips {
			x.spell(i, f.apply(nil, secret), minPiece, f.layers...)
		}
		// Base64 cannot be decoded once DNS has folded its case, but it can still be recognised.
		for skip := range min(3, len(secret)) {
			aligned := secret[skip:]
			symbols := base64.RawStdEncoding.AppendEncode(nil, aligned)[:len(aligned)*8/6]
			x.spell(i, symbols, minPiece*8/6, "base64")
		}
	}

	grams := 0
	for _, n := range x.needles {
		grams += len(n.text) - gram + 1
	}
	x.first = make(map[uint64]int32, grams)
	x.places = slices.Grow(x.places, grams)
	for i, n := range x.needles {
		for offset := range len(n.text) - gram + 1 {
			key := binary.LittleEndian.Uint64(n.text[offset:])
			x.places = append(x.places, place{needle: int32(i), offset: int32(offset), next: x.first[key]})
			x.first[key] = int32(len(x.places) - 1)
			word, bit := x.filterBit(key)
			*word |= bit
		}
	}
	return x
}

func (x *index) spell(canary int, text []byte, need int, layers ...string) {
	if text = squeeze(nil, text); len(text) >= minPiece {
		x.needles = append(x.needles, needle{canary: canary, layers: layers, text: text, need: min(need, len(text))})
	}
}

// search calls found, perhaps many times, for each needle of which the squeezed text has enough.
func (x *index) search(text []byte, found func(*needle)) {
	for at := 0; at+gram <= len(text); at += stride {
		key := binary.LittleEndian.Uint64(text[at:])
		if word, bit := x.filterBit(key); *word&bit == 0 {
			continue
		}
		for i := x.first[key]; i != 0; i = x.places[i].next {
			p := x.places[i]
			if n := &x.needles[p.needle]; n.matches(int(p.offset), text, at) {
				found(n)
			}
		}
	}
}

// matches reports whether a gram that the needle shares with text extends to a whole piece.
func (n *needle) matches(offset int, text []byte, at int) bool {
	before, after := 0, gram
	for before+after < n.need && offset+after < len(n.text) && at+after < len(text) && n.text[offset+after] == text[at+after] {
		after++
	}
	for before+after < n.need && before < min(offset, at) && n.text[offset-before-1] == text[at-before-1] {
		before++
	}
	return before+after >= n.need
}

// squeeze keeps only letters, in lower case, and digits, which undoes any splitting and any change
// of case. NULs stay too, so that UTF-16 is left to be reported under its name.
func squeeze(buf, data []byte) []byte {
	fold := &loadTables().fold
	buf = slices.Grow(buf[:0], len(data))[:len(data)]
	n := 0
	for _, c := range data {
		// No branch: on random bytes it would be mispredicted half the time.
		entry := fold[c]
		buf[n] = byte(entry)
		n += int(entry >> 8)
	}
	return buf[:n]
}
