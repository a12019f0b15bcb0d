package canary

import "bytes"

// Raw deflate and brotli have no signature. Trying them at every offset of every reading would be
// too slow, so they are tried near each place where binary data begins.
const (
	outerReach = 1024 // how far into the binary data, in the input itself
	innerReach = 32   // and under any layer

	tarBlock, tarMagicAt = 512, 257
)

// bareStreams searches the raw deflate and brotli streams that start in the first size bytes of
// data. They may run on past that, since what looked like the next container may be part of one.
func (s *search) bareStreams(data []byte, size int, whole bool) {
	reach := innerReach
	if s.depth == 0 {
		reach = outerReach
	}
	next := 0 // the first offset not yet tried
	try := func(binaryStart, binaryEnd int) {
		// A stream's first bytes may be printable by chance, and so belong to the text before it.
		next = max(next, binaryStart-minPiece)
		for end := min(binaryEnd, binaryStart+reach, len(data)-minPiece+1); next < end && s.work >= 0; next++ {
			expected := whole && (next == 0 || data[next-1] == '\n' && bytes.HasSuffix(data[:next], []byte("\r\n\r\n")))
			s.bareStream(data[next:], expected)
		}
	}
	textEnd := 0
	for start, end := range spans(data[:size], &s.printable, minPiece) {
		try(textEnd, start)
		textEnd = end
	}
	if textEnd < size {
		try(textEnd, size)
	}

	for header := 0; header+tarBlock < size && s.work >= 0; header++ {
		skip := bytes.Index(data[header+tarMagicAt:size], []byte("ustar"))
		if header += skip; skip < 0 || header+tarBlock+minPiece > len(data) {
			break
		}
		s.bareStream(data[header+tarBlock:], true)
	}
}

// bareStream tries both formats at the start of data, which has minPiece bytes or more. Where a
// stream is not expected, as it is at the start of a body or a part, only usual ones are tried.
func (s *search) bareStream(data []byte, expected bool) {
	if mayBeDeflate(data, expected) {
		s.guess("deflate", deflateCodec, data)
	}
	if mayBeBrotli(data, expected) {
		s.guess("brotli", brotliCodec, data)
	}
}

// guess searches a stream that may be only noise. Noise often inflates for a while, to something
// repetitive that inflates again, so one stream that never ends is followed, but not two.
func (s *search) guess(layer string, c codec, data []byte) {
	if !varied(data[:minPiece]) {
		return
	}
	st := s.inflate(c, data)
	if st.used < minPiece || s.adrift && !st.ended {
		s.giveBack(st.content)
		return
	}
	wasAdrift := s.adrift
	s.adrift = wasAdrift || !st.ended
	s.inflated(layer, st)
	s.adrift = wasAdrift
}
