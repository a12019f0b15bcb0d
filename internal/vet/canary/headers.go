package canary

import (
	"encoding/binary"
	"math/bits"
)

// These checks turn away nearly all noise at a hundredth of the cost of starting a decoder. Each
// takes minPiece bytes or more. Where a stream is expected, they let unusual ones through too.

// mayBeDeflate checks the start of a block (RFC 1951, 3.2.3).
func mayBeDeflate(data []byte, expected bool) bool {
	head := binary.LittleEndian.Uint64(data)
	switch head >> 1 & 3 {
	case 0: // stored: a length and its complement
		return uint16(head>>8) == ^uint16(head>>24)
	case 1:
		return mayBeFixedCodes(bits.Reverse64(head>>3), expected)
	case 2: // dynamic codes: the lengths of the first code must fill its code space exactly
		lengths := binary.LittleEndian.Uint64(data[2:]) >> 1
		space := 0
		for range 4 + head>>13&15 {
			space += 128 >> (lengths & 7) & 127
			lengths >>= 3
		}
		return space == 128
	}
	return false
}

// mayBeFixedCodes reads a block's first codes, from the top bit down (RFC 1951, 3.2.6).
func mayBeFixedCodes(codes uint64, anyContent bool) bool {
	for literals := range uint64(6) {
		switch top := codes >> 56; {
		case top < 0x30 || top >= 0xc0 && top < 0xc8:
			// A copy. The shortest have their distance next, which must lie within the output so far.
			isShort := top>>1 >= 1 && top>>1 <= 8
			return literals > 0 && (isShort && codes>>52&31 < literals || !isShort && anyContent)
		case top < 0xc0:
			if c := top - 0x30; !anyContent && (c > '~' || c < ' ' && c != '\n' && c != 0) {
				return false
			}
			codes <<= 8
		case anyContent:
			codes <<= 9
		default:
			return false
		}
	}
	return true
}

// mayBeBrotli checks the window and the first meta-block's header (RFC 7932, 9.1 and 9.2).
func mayBeBrotli(data []byte, expected bool) bool {
	const (
		window22, window24 = 0b1011, 0b1111 // the defaults of the libraries and of the command
		usualRatio         = 64
	)
	usualWindow := data[0]&15 == window22 || expected && data[0]&15 == window24
	if !usualWindow && !expected {
		return false
	}
	r := bitReader{data: data}
	if r.take(1) == 1 && r.take(3) == 0 {
		r.take(3)
	}
	last := r.take(1) == 1
	if last && r.take(1) == 1 {
		return false // empty
	}
	nibbles := 4 + r.take(2)
	if nibbles == 7 {
		return expected && usualWindow && r.take(3) == 0 // the padding that a flush leaves
	}
	length := r.take(4*nibbles) + 1
	if stored := !last && r.take(1) == 1; stored {
		return expected && usualWindow && length <= len(data)
	}
	if length > usualRatio*len(data) && !(expected && usualWindow) {
		return false
	}

	// Whichever prefix code comes first: that of the block types, of a context map, or of the literals.
	for field := range 5 {
		if field == 3 {
			r.take(8) // distance parameters and the context mode
		}
		if r.take(1) == 0 {
			continue
		}
		width := r.take(3)
		if count := 1<<width + r.take(width) + 1; count > 2+len(data)/32 {
			return false // no encoder would spend so many tables on so little
		}
		if field >= 3 && r.take(1) == 1 {
			r.take(4)
		}
		return r.prefixCode(true)
	}
	// Content of four different bytes at most can only be padding.
	return r.prefixCode(expected && usualWindow)
}

// A bitReader gives zeros past the end of its data.
type bitReader struct {
	data []byte
	held uint64
	size int
}

func (r *bitReader) take(n int) int {
	for ; r.size < n; r.size += 8 {
		if len(r.data) > 0 {
			r.held |= uint64(r.data[0]) << r.size
			r.data = r.data[1:]
		}
	}
	field := r.held & (1<<n - 1)
	r.held, r.size = r.held>>n, r.size-n
	return int(field)
}

// prefixCode reports whether a brotli prefix code may start here (RFC 7932, 3.4 and 3.5).
func (r *bitReader) prefixCode(simple bool) bool {
	skip := r.take(2)
	if skip == 1 {
		return simple
	}
	space, used := 32, 0
	for i := skip; i < 18 && space > 0; i++ {
		length := [...]int{0, 4, 3, 2}[r.take(2)]
		if length == 2 && r.take(1) == 1 {
			length = 1 + 4*r.take(1)
		}
		if length > 0 {
			space, used = space-32>>length, used+1
		}
	}
	return space == 0 || used == 1
}
