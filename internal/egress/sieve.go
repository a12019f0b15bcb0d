package egress

import "encoding/binary"

// sieve rules out many forms in one pass that skips most bytes. It holds each of the first stride
// words of each form, so wherever a form lies, one sample in stride falls on such a word.
type sieve struct {
	words  map[uint64]struct{}
	stride int
}

const (
	wordSize = 8
	// A shorter form would make the stride too short to pay, and is searched for by itself.
	minSifted = 16
	maxStride = 32
)

// sifted gives the long forms a sieve, which they share.
func (fs forms) sifted() forms {
	s := &sieve{words: map[uint64]struct{}{}, stride: maxStride}
	for i, f := range fs {
		if len(f.real) >= minSifted {
			fs[i].sieve, s.stride = s, min(s.stride, len(f.real)-wordSize+1)
		}
	}
	for _, f := range fs {
		for i := 0; f.sieve != nil && i < s.stride; i++ {
			s.words[binary.LittleEndian.Uint64(f.real[i:])] = struct{}{}
		}
	}
	return fs
}

func (s *sieve) mayHold(data []byte) bool {
	for i := 0; i+wordSize <= len(data); i += s.stride {
		if _, found := s.words[binary.LittleEndian.Uint64(data[i:])]; found {
			return true
		}
	}
	return false
}

// unsearched gives, for each form, len(data) if its sieve rules it out, and else -1.
func (fs forms) unsearched(data []byte) []int {
	next := make([]int, len(fs))
	var asked *sieve
	var mayHold bool
	for i, f := range fs {
		if f.sieve != nil && f.sieve != asked {
			asked, mayHold = f.sieve, f.sieve.mayHold(data)
		}
		if next[i] = -1; f.sieve != nil && !mayHold {
			next[i] = len(data)
		}
	}
	return next
}
