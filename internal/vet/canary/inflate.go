package canary

import (
	"bytes"
	"compress/flate"
	"errors"
	"io"
	"reflect"
	"slices"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"
)

type codec int

const (
	deflateCodec codec = iota
	brotliCodec
	zstdCodec
)

// decompressors are made when first needed, and then reused: most attempts fail within a few
// bytes, and would otherwise cost little but their allocation.
type decompressors struct {
	source bytes.Reader
	flate  io.Reader
	brotli *brotli.Reader
	zstd   *zstd.Decoder
}

// inflate searches as much as can be decompressed from the start of data. If the stream ended
// properly, it took up used bytes.
func (s *search) inflate(layer string, c codec, data []byte) (used int, ended bool) {
	if s.work < 0 {
		return 0, false
	}
	s.source.Reset(data)
	out := s.borrow()
	r, err := s.open(c)
	for limit := min(s.room, s.work); err == nil; {
		if len(out) > limit {
			s.cut = true
			break
		}
		if len(out) == cap(out) {
			out = slices.Grow(out, max(4096, min(len(out), limit+1-len(out))))
		}
		var n int
		n, err = r.Read(out[len(out):min(cap(out), limit+1)])
		out = out[:len(out)+n]
	}
	used = len(data) - s.source.Len()
	s.spend(used + len(out) + s.unseenWork(c))
	if c == zstdCodec && zstdWithheld(err) {
		s.cut = true
	}

	s.room -= len(out)
	s.decoded(layer, out, true)
	s.room += len(out)
	s.giveBack(out)
	return used, err == io.EOF && used > 0
}

func (d *decompressors) open(c codec) (r io.Reader, err error) {
	switch c {
	case deflateCodec:
		if d.flate == nil {
			d.flate = flate.NewReader(&d.source)
		}
		return d.flate, d.flate.(flate.Resetter).Reset(&d.source, nil)
	case brotliCodec:
		if d.brotli == nil {
			d.brotli = new(brotli.Reader)
		}
		return d.brotli, d.brotli.Reset(sips{&d.source})
	default:
		if d.zstd == nil {
			// With a concurrency of one, the decoder starts no goroutine and needs no closing.
			d.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true),
				zstd.WithDecoderMaxWindow(maxInflated), zstd.IgnoreChecksum(true))
			if err != nil {
				return nil, err
			}
		}
		return d.zstd, d.zstd.Reset(&d.source)
	}
}

// unseenWork is what an attempt cost beyond the bytes that it read and wrote.
func (d *decompressors) unseenWork(c codec) int {
	switch c {
	case deflateCodec:
		return 128
	case brotliCodec:
		// Ten bytes can make the decoder fill its window and then fail with nothing to show for
		// it. The size of the window that it set up is the only witness, and is not exported.
		return 512 + int(reflect.ValueOf(d.brotli).Elem().FieldByName("ringbuffer_size").Int())
	default:
		return zstdMaxBlock
	}
}

// sips feeds brotli a little at a time. It hands over its output whenever it runs dry, so a stream
// that is cut short by other data loses only its last bytes.
type sips struct{ io.Reader }

func (r sips) Read(p []byte) (int, error) { return r.Reader.Read(p[:min(len(p), 32)]) }

const zstdMaxBlock = 128 << 10

func zstdBody(data []byte) int {
	var h zstd.Header
	if h.Decode(data) != nil || h.DictionaryID != 0 || !h.FirstBlock.OK || h.FirstBlock.CompressedSize > zstdMaxBlock {
		return -1
	}
	return 0
}

// zstdWithheld reports whether a real frame kept some of its content from us. Unlike the other
// formats, it yields nothing of a block that is cut short.
func zstdWithheld(err error) bool {
	return errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, zstd.ErrWindowSizeExceeded) || errors.Is(err, zstd.ErrDecoderSizeExceeded)
}
