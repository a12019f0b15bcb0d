package mcpwire

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"strconv"
	"time"
)

// lineReader splits a stream into lines of bounded length.
type lineReader struct {
	r     *bufio.Reader
	limit int
	// waste is told of bytes that are skipped, and ends the stream by failing.
	waste    func(n int) error
	skipping bool
}

func newLineReader(r io.Reader, limit int, waste func(int) error) *lineReader {
	return &lineReader{r: bufio.NewReaderSize(r, 64<<10), limit: limit, waste: waste}
}

// next returns a line that the caller may keep. A line past the limit is
// returned at once, truncated, since its end may never come.
func (l *lineReader) next() (line []byte, truncated bool, err error) {
	for {
		chunk, err := l.r.ReadSlice('\n')
		more := errors.Is(err, bufio.ErrBufferFull)
		if l.skipping {
			if err != nil && !more {
				return nil, false, err
			}
			if err := l.waste(len(chunk)); err != nil {
				return nil, false, err
			}
			l.skipping = more
			continue
		}
		line = append(line, chunk...)
		if !more {
			if len(line) == 0 {
				return nil, false, err
			}
			line = bytes.TrimSuffix(bytes.TrimSuffix(line, []byte("\n")), []byte("\r"))
		}
		if len(line) > l.limit {
			l.skipping = more
			return line[:l.limit], true, nil
		}
		if !more {
			return line, false, nil
		}
	}
}

// newlines turns the three line endings of an event stream into one, without waiting for what follows a CR.
type newlines struct {
	r       io.Reader
	afterCR bool
}

func (l *newlines) Read(p []byte) (int, error) {
	n, err := l.r.Read(p)
	if !l.afterCR && bytes.IndexByte(p[:n], '\r') < 0 {
		return n, err
	}
	kept := p[:0]
	for _, b := range p[:n] {
		if b == '\r' {
			kept = append(kept, '\n')
		} else if b != '\n' || !l.afterCR {
			kept = append(kept, b)
		}
		l.afterCR = b == '\r'
	}
	return len(kept), err
}

const maxEventID = 8 << 10

// event is a server-sent event.
type event struct {
	name, id  string
	data      []byte
	truncated bool
}

// eventReader splits a stream into server-sent events of bounded length.
type eventReader struct {
	lines    *lineReader
	skipping bool // the rest of a truncated event
	// lastID and retry are where and when the server wants a broken stream resumed.
	lastID string
	retry  time.Duration
}

// from starts on a stream, which may be the rest of a broken one.
func (r *eventReader) from(stream io.Reader, limit int, waste func(int) error) *eventReader {
	r.lines, r.skipping = newLineReader(&newlines{r: stream}, limit, waste), false
	return r
}

func (r *eventReader) next() (event, error) {
	var e event
	for {
		line, truncated, err := r.lines.next()
		if len(line) == 0 {
			r.skipping = false
			// An event that was cut short must come again, so its id does not count. Some servers
			// leave out the last blank line, so at a clean end it is read all the same.
			if err == nil {
				r.lastID = cmp.Or(e.id, r.lastID)
			}
			if (e.data != nil || e.id != "") && (err == nil || errors.Is(err, io.EOF)) {
				return e, nil
			}
			e = event{}
		}
		if err != nil {
			return event{}, err
		}
		field, content, _ := bytes.Cut(bytes.TrimPrefix(line, []byte("\ufeff")), []byte(":"))
		content = bytes.TrimPrefix(content, []byte(" "))
		switch string(field) {
		case "event":
			e.name = excerpt(content)
		case "id":
			if len(content) <= maxEventID && bytes.IndexByte(content, 0) < 0 { // It goes back whole, or not at all.
				e.id = string(content)
			}
		case "retry":
			if ms, err := strconv.ParseUint(string(content), 10, 31); err == nil {
				r.retry = time.Duration(ms) * time.Millisecond
			}
		case "data":
			if r.skipping {
				break
			}
			if e.data == nil {
				e.data = content
			} else {
				e.data = append(append(e.data, '\n'), content...)
			}
			if truncated || len(e.data) > r.lines.limit {
				e.data, e.truncated, r.skipping = e.data[:min(len(e.data), r.lines.limit)], true, true
				return e, nil
			}
			continue
		}
		if err := r.lines.waste(len(line)); err != nil {
			return event{}, err
		}
	}
}
