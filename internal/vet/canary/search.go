package canary

import (
	"slices"
	"strings"
)

// The bounds of one search. None is a clock, so an input always gives the same answer.
const (
	maxDepth    = 16       // decodings, one inside another
	maxInflated = 32 << 20 // decompressed bytes held at once

	blobWork = 32 // what a blob costs beyond its length, so that many tiny ones are not free
)

// workFor is how many bytes a search may look at, over all readings of its input. Text costs up
// to some dozens of times its length, and may have been compressed a hundredfold.
func workFor(length int) int {
	return min(64<<20+16384*length, 512<<20) + 64*length
}

// A search tries every reading of its input, depth first. It stays cheap because a wrong reading
// yields noise, and noise holds neither a long run of text nor a valid compressed stream.
type search struct {
	*kit
	*tables
	index *index

	layers []string // around the data in hand, outermost first
	trail
	found map[int]sighting
	work  int  // left to spend
	room  int  // left of maxInflated
	cut   bool // a bound hid something
}

// A trail is what the layers around the data in hand mean for how much further to look.
type trail struct {
	depth     int  // layers, not counting flips
	adrift    bool // one is a bare stream that did not end properly, and so may be noise
	unflipped bool // one is escapes that had to be flipped first
}

type sighting struct {
	encoding string
	layers   int
}

// blob searches data and whatever can be decoded from it. It is whole if it is known to start
// where its sender meant it to, and not just one of several guesses at an alignment.
func (s *search) blob(data []byte, whole bool) {
	if len(data) < minPiece {
		return
	}
	// Matching comes before any bound, so that a bomb cannot hide what lies next to it.
	s.squeezed = squeeze(s.squeezed, data)
	s.index.search(s.squeezed, s.record)
	if !s.spend(len(data) + blobWork) {
		return
	}

	for start, end := range spans(data, &s.printable, minPiece) {
		s.text(data[start:end])
		if end-start == len(data) {
			return
		}
	}
	s.utf16(data)
	s.streams(data, whole)
	if whole {
		reversed := reverse.apply(s.borrow(), data)
		s.under(reverse.layers, func() { s.streams(reversed, whole) })
		s.giveBack(reversed)
	}
}

// text searches the encodings that a run of printable characters may hold, as it is and flipped.
func (s *search) text(text []byte) {
	s.numerals(text)
	s.unescape(text)
	escapes := countEscapes(text)
	flipped := s.borrow()
	for _, f := range flips {
		if !s.spend(len(text)) {
			break
		}
		flipped = f.apply(flipped, text)
		s.under(f.layers, func() {
			s.numerals(flipped)
			// Many escapes survive a flip by chance, and following those would repeat the whole
			// search. Real ones are more than there were before, or crowded.
			if n := countEscapes(flipped); !s.unflipped && (n > escapes || n > len(text)/16) {
				s.unflipped = true
				s.unescape(flipped)
				s.unflipped = false
			}
		})
	}
	s.giveBack(flipped)
}

// decoded searches what was found under one more layer.
func (s *search) decoded(layer string, data []byte, whole bool) {
	if len(data) < minPiece || !varied(data) {
		return
	}
	if s.depth == maxDepth {
		s.cut = true
		return
	}
	s.depth++
	s.under([]string{layer}, func() { s.blob(data, whole) })
	s.depth--
}

// varied reports whether data has enough different bytes to spell a secret. Padding such as
// "3333…" does not, and would decode to more padding, layer after layer.
func varied(data []byte) bool {
	const enough = 6
	var seen [256]bool
	count := 0
	for _, c := range data {
		if !seen[c] {
			seen[c] = true
			if count++; count == enough {
				return true
			}
		}
	}
	return false
}

func (s *search) under(layers []string, do func()) {
	s.layers = append(s.layers, layers...)
	do()
	s.layers = s.layers[:len(s.layers)-len(layers)]
}

// spend takes n from the budget, and reports whether the search may go on.
func (s *search) spend(n int) bool {
	if s.work -= n; s.work < 0 {
		s.cut = true
	}
	return s.work >= 0
}

func (s *search) record(n *needle) {
	depth := len(s.layers) + len(n.layers)
	if seen, ok := s.found[n.canary]; ok && seen.layers <= depth {
		return
	}
	names := slices.Concat(s.layers, n.layers)
	slices.Reverse(names)
	if s.found == nil {
		s.found = map[int]sighting{}
	}
	s.found[n.canary] = sighting{encoding: strings.Join(names, " in "), layers: depth}
}
