// Package bounded reads what others send within a bound on memory. A bound on bytes is not enough
// for JSON, where the three bytes of "{}," decode to a whole struct.
package bounded

import (
	"bytes"
	"errors"
	"io"
	"sync/atomic"
)

// ErrTooLarge means that a bound was passed.
var ErrTooLarge = errors.New("it is too large, or has too many values")

// MaxWeight is the most that an answer's JSON may weigh.
const MaxWeight = 128 << 20

// Weigh estimates the memory that JSON takes once decoded. The pieces of a text weigh as much as
// the whole. It does not parse, so marks inside strings count too, which errs on the safe side.
func Weigh(data []byte) int64 {
	const object, value = 256, 32
	count := func(mark byte) int64 { return int64(bytes.Count(data, []byte{mark})) }
	return int64(len(data)) + object*count('{') + value*(count(',')+count('['))
}

// Heavy reports whether JSON weighs too much to be decoded.
func Heavy(data []byte) bool { return Weigh(data) > MaxWeight }

// A Scale holds several answers, which may be read at once, to MaxWeight in all.
type Scale struct{ weight atomic.Int64 }

// JSON returns a reader that fails with ErrTooLarge once the scale is full.
func (s *Scale) JSON(r io.Reader) io.Reader { return weighed{r, s} }

// JSON returns a reader that fails with ErrTooLarge past MaxWeight.
func JSON(r io.Reader) io.Reader { return new(Scale).JSON(r) }

type weighed struct {
	from  io.Reader
	scale *Scale
}

func (w weighed) Read(p []byte) (int, error) {
	n, err := w.from.Read(p)
	if w.scale.weight.Add(Weigh(p[:n])) > MaxWeight {
		return 0, ErrTooLarge
	}
	return n, err
}

// ReadAll fails with ErrTooLarge past limit bytes. It has then held them once, where io.ReadAll
// would have copied them.
func ReadAll(r io.Reader, limit int) ([]byte, error) {
	var pieces [][]byte
	for total := 0; ; {
		piece := make([]byte, min(max(total, 4<<10), 1<<20))
		n, err := 0, error(nil)
		for n < len(piece) && err == nil {
			var more int
			more, err = r.Read(piece[n:])
			n += more
		}
		pieces = append(pieces, piece[:n])
		switch total += n; {
		case total > limit:
			return nil, ErrTooLarge
		case errors.Is(err, io.EOF):
			return bytes.Join(pieces, nil), nil
		case err != nil:
			return nil, err
		}
	}
}
