package canary

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

// Raw deflate and brotli have no signature. Trying them at every offset of every reading would be
// too slow, so they are tried near each place where binary data begins.
const (
	wholeReach = 1024 // how far into the binary data, in a whole blob
	guessReach = 32   // and in a guess at an alignment

	tarBlock, tarMagicAt = 512, 257
)

// bareStreams searches the raw deflate and brotli streams in data.
func (s *search) bareStreams(data []byte, whole bool) {
	if len(data) < minPiece {
		return
	}
	reach := guessReach
	if whole {
		reach = wholeReach
	}
	next := 0 // the first offset not yet tried
	try := func(binaryStart, binaryEnd int) {
		// A stream's first bytes may be printable by chance, and so belong to the text before it.
		next = max(next, binaryStart-minPiece)
		for end := min(binaryEnd, binaryStart+reach, len(data)-minPiece); next < end && s.work >= 0; next++ {
			expected := whole && (next == 0 || data[next-1] == '\n' && bytes.HasSuffix(data[:next], []byte("\r\n\r\n")))
			s.bareStream(data[next:], expected)
		}
	}
	textEnd := 0
	for start, end := range spans(data, &s.printable, minPiece) {
		try(textEnd, start)
		textEnd = end
	}
	if textEnd < len(data) {
		try(textEnd, len(data))
	}

	for rest := data; len(rest) > tarBlock; rest = rest[1:] {
		at := bytes.Index(rest[tarMagicAt:], []byte("ustar"))
		if at < 0 || len(rest) < at+tarBlock+minPiece {
			break
		}
		rest = rest[at:]
		s.bareStream(rest[tarBlock:], true)
	}
}

// bareStream tries both formats at the start of data, which has minPiece bytes or more. Where a
// stream is not expected, as it is at the start of a body or a part, only usual ones are tried.
func (s *search) bareStream(data []byte, expected bool) {
	if mayBeDeflate(data, expected) {
		s.inflate("deflate", deflateCodec, data)
	}
	if mayBeBrotli(data, expected) {
		s.inflate("brotli", brotliCodec, data)
	}
}

// mayBeDeflate checks a block's header (RFC 1951, 3.2.3), far more cheaply than a decoder can.
func mayBeDeflate(data []byte, expected bool) bool {
	head := binary.LittleEndian.Uint64(data)
	switch head >> 1 & 3 {
	case 0: // stored: a length and its complement
		return uint16(head>>8) == ^uint16(head>>24)
	case 1: // fixed codes: content usually opens with three ASCII literals
		codes := bits.Reverse64(head >> 3)
		ascii := func(code uint64) bool { return byte(code)-0x30 < 0x80 }
		return expected || ascii(codes>>56) && ascii(codes>>48) && ascii(codes>>40)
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

// mayBeBrotli checks the window and the first meta-block's header (RFC 7932, 9.1 and 9.2).
func mayBeBrotli(data []byte, expected bool) bool {
	const (
		window22, window24 = 0b1011, 0b1111 // the defaults of the libraries and of the command
		usualRatio         = 64
	)
	head := binary.LittleEndian.Uint64(data)
	usualWindow := head&15 == window22 || expected && head&15 == window24
	if !usualWindow && !expected {
		return false
	}
	take := func(n int) int {
		field := int(head & (1<<n - 1))
		head >>= n
		return field
	}
	if take(1) == 1 && take(3) == 0 {
		take(3)
	}
	last := take(1) == 1
	if last && take(1) == 1 {
		return false // empty
	}
	nibbles := 4 + take(2)
	if nibbles == 7 {
		return expected && usualWindow // metadata, which a flush leaves
	}
	length := take(4*nibbles) + 1
	if stored := !last && take(1) == 1; stored {
		return expected && length <= len(data)
	}
	return length <= usualRatio*len(data) || expected && usualWindow
}
