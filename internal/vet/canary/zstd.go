package canary

import (
	"errors"
	"io"

	"github.com/klauspost/compress/zstd"
)

const zstdMaxBlock = 128 << 10

func zstdBody(data []byte) int {
	var h zstd.Header
	if h.Decode(data) != nil || h.DictionaryID != 0 || !h.FirstBlock.OK || h.FirstBlock.CompressedSize > zstdMaxBlock {
		return -1
	}
	return 0
}

// zstdFrame cuts off what follows the frame that data starts with (RFC 8878, 3.1.1), which the
// decoder would take for a second, truncated frame.
func zstdFrame(data []byte) []byte {
	const blockHeader, checksum, runLength = 3, 4, 1
	var h zstd.Header
	if h.Decode(data) != nil {
		return data
	}
	end := h.HeaderSize
	for last := false; !last; {
		if end+blockHeader > len(data) {
			return data
		}
		block := int(data[end]) | int(data[end+1])<<8 | int(data[end+2])<<16
		size := block >> 3
		if block>>1&3 == runLength {
			size = 1
		}
		end, last = end+blockHeader+size, block&1 == 1
	}
	if h.HasCheckSum {
		end += checksum
	}
	return data[:min(end, len(data))]
}

// zstdWithheld reports whether a frame kept some of its content from us.
func (s *search) zstdWithheld(err error) bool {
	// Unlike the other formats, zstd yields nothing of a block that is cut short. Under a layer,
	// though, a cut frame is nearly always a wrong reading of one that is whole.
	truncated := errors.Is(err, io.ErrUnexpectedEOF) && s.depth == 0
	return truncated || errors.Is(err, zstd.ErrWindowSizeExceeded) || errors.Is(err, zstd.ErrDecoderSizeExceeded)
}
