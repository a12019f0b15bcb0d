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
	buffer := chunks.Get().(*chunk)
	defer chunks.Put(buffer)
	for chunk := range slices.Chunk(data, chunkSize) {
		if _, err := f.to.Write(appendFrame(buffer[:0], f.kind, chunk)); err != nil {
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
	// left is what has not been read of the last frame, which is in buffer.
	left, buffer []byte
	err          error
}

func (b *body) Read(p []byte) (int, error) {
	for len(b.left) == 0 && b.err == nil {
		kind, payload, err := readFrame(b.from, b.buffer)
		var end Reply
		switch {
		case err != nil:
			b.err = fmt.Errorf("%w: %v", ErrGone, err) //nolint:errorlint // A body that breaks off must not pass for io.EOF.
		case kind == Stdout:
			b.left, b.buffer = payload, payload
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

// chunk holds one frame of bytes.
type chunk [frameHead + chunkSize]byte

// chunks spares each frame, and each small file, a buffer. Fresh memory is dear inside a guest.
var chunks = sync.Pool{New: func() any { return new(chunk) }}

// Copy is io.Copy in pieces that fill a frame.
func Copy(w io.Writer, r io.Reader) (int64, error) {
	buffer := chunks.Get().(*chunk)
	defer chunks.Put(buffer)
	return io.CopyBuffer(struct{ io.Writer }{w}, struct{ io.Reader }{r}, buffer[:chunkSize])
}
