package canary

import (
	"bytes"
	"encoding/binary"
)

// A container announces itself with a signature, so it is found at any offset.
type container struct {
	name      string
	signature string
	codec     codec
	// body returns where the compressed stream starts in data, or -1 if this is no such container.
	// Checksums and sizes are ignored: a sender need not get them right.
	body func(data []byte) int
}

var containers = []container{
	{"gzip", "\x1f\x8b\x08", deflateCodec, gzipBody},
	{"zlib", "\x78", deflateCodec, zlibBody},
	{"zip", "PK\x03\x04", deflateCodec, zipBody},
	{"zstd", "\x28\xb5\x2f\xfd", zstdCodec, zstdBody},
}

// streams searches the compressed streams in data.
func (s *search) streams(data []byte, whole bool) {
	unread := 0 // where the bytes that no container has claimed begin
	for at := 0; at+minPiece <= len(data); at++ {
		if !s.signature[data[at]] {
			continue
		}
		for i := range containers {
			c := &containers[i]
			if c.signature[0] != data[at] || string(data[at:at+len(c.signature)]) != c.signature {
				continue
			}
			body := c.body(data[at:])
			if body < 0 || at+body >= len(data) {
				continue
			}
			st := s.inflate(c.codec, data[at+body:])
			s.inflated(c.name, st)
			// A stream that did not end properly may have read on into the next one.
			if st.ended {
				s.bareStreams(data[unread:], at-unread, whole)
				unread = at + body + st.used
				at = unread - 1
			}
			break
		}
		if s.work < 0 {
			return
		}
	}
	s.bareStreams(data[unread:], len(data)-unread, whole)
}

func gzipBody(data []byte) int {
	const (
		hasChecksum = 2 << iota
		hasExtra
		hasName
		hasComment
	)
	const maxName = 4096 // keeps a row of headers with unended names from costing quadratic time
	flags, at := data[3], 10
	if flags&hasExtra != 0 {
		at += 2 + int(binary.LittleEndian.Uint16(data[at:]))
	}
	for _, field := range []byte{hasName, hasComment} {
		if flags&field != 0 && at < len(data) {
			at += bytes.IndexByte(data[at:min(at+maxName, len(data))], 0) + 1
		}
	}
	if flags&hasChecksum != 0 {
		at += 2
	}
	return at
}

func zlibBody(data []byte) int {
	const needsDictionary = 0x20
	if binary.BigEndian.Uint16(data)%31 != 0 || data[1]&needsDictionary != 0 {
		return -1
	}
	return 2
}

// zipBody reads a member's local header. A member that is stored, not deflated, is in plain view.
func zipBody(data []byte) int {
	const headerSize, deflated = 30, 8
	if len(data) < headerSize || binary.LittleEndian.Uint16(data[8:]) != deflated {
		return -1
	}
	return headerSize + int(binary.LittleEndian.Uint16(data[26:])) + int(binary.LittleEndian.Uint16(data[28:]))
}
