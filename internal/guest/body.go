package guest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"sync"
)

// chunkSize is the most that one frame of a stream of bytes carries.
const chunkSize = 64 << 10

// Frames returns a writer that sends its bytes as frames of one kind.
func Frames(w io.Writer, kind Kind) io.Writer { return frames{w, kind} }

type frames struct {
	to   io.Writer
	kind Kind
}

func (f frames) Write(data []byte) (n int, err error) {
	for chunk := range slices.Chunk(data, chunkSize) {
		if err := WriteFrame(f.to, f.kind, chunk); err != nil {
			return n, fmt.Errorf("%w: %w", ErrGone, err)
		}
		n += len(chunk)
	}
	return n, nil
}

// WriteBody sends what fill writes as a Body: frames of bytes, and then a Reply that says whether that was all.
func WriteBody(w io.Writer, fill func(io.Writer) error) error {
	err := fill(Frames(w, Stdout))
	return cmp.Or(err, Send(w, Failed(err)))
}

// ReadBody reads what WriteBody sent.
func ReadBody(r io.Reader) io.Reader { return &body{from: r} }

type body struct {
	from io.Reader
	left []byte
	err  error
}

func (b *body) Read(p []byte) (int, error) {
	for len(b.left) == 0 && b.err == nil {
		kind, payload, err := ReadFrame(b.from)
		var end Reply
		switch {
		case err != nil:
			b.err = fmt.Errorf("%w: %v", ErrGone, err) //nolint:errorlint // A body that breaks off must not pass for io.EOF.
		case kind == Stdout:
			b.left = payload
		case kind != Message || json.Unmarshal(payload, &end) != nil:
			b.err = ErrGone
		default:
			b.err = cmp.Or(end.refusal(), io.EOF)
		}
	}
	if len(b.left) == 0 {
		return 0, b.err
	}
	n := copy(p, b.left)
	b.left = b.left[n:]
	return n, nil
}

// chunks spares a tree of small files a buffer for each.
var chunks = sync.Pool{New: func() any { return new([chunkSize]byte) }}

// Copy is io.Copy in pieces that fill a frame.
func Copy(w io.Writer, r io.Reader) (int64, error) {
	chunk := chunks.Get().(*[chunkSize]byte)
	defer chunks.Put(chunk)
	return io.CopyBuffer(struct{ io.Writer }{w}, struct{ io.Reader }{r}, chunk[:])
}
