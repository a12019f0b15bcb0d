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

// A stream is what a decompressor made of some bytes.
type stream struct {
	content []byte // borrowed
	used    int    // how many bytes it read
	ended   bool   // properly, and not by an error or a bound
}

// inflate decompresses as much as it can from the start of data.
func (s *search) inflate(c codec, data []byte) stream {
	if c == zstdCodec {
		data = zstdFrame(data)
		s.spend(len(data)) // the decoder may give up long before the end that was walked to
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
	if c == zstdCodec && s.zstdWithheld(err) {
		s.cut = true
	}
	used := len(data) - s.source.Len()
	s.spend(used + len(out) + s.unseenWork(c))
	return stream{content: out, used: used, ended: errors.Is(err, io.EOF)}
}

// inflated searches a stream's content, and gives its buffer back.
func (s *search) inflated(layer string, st stream) {
	s.room -= len(st.content)
	s.decoded(layer, st.content, true)
	s.room += len(st.content)
	s.giveBack(st.content)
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
