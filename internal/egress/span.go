package egress

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
)

// span is the range of bytes that a guest asked for. The server is asked for a margin on both
// sides too, or a secret could be fetched in pieces too small to be known.
type span struct {
	// first is -1 for the last bytes of the whole, and last then counts them. last is -1 for no end.
	first, last, margin int64
}

// parseSpan gives nil for anything but one range of bytes.
func parseSpan(header string, margin int64) *span {
	spec, isBytes := strings.CutPrefix(header, "bytes=")
	from, to, isRange := strings.Cut(spec, "-")
	number := func(s string) (int64, bool) {
		if s == "" {
			return -1, true
		}
		n, err := strconv.ParseUint(s, 10, 62)
		return int64(n), err == nil
	}
	first, firstOK := number(from)
	last, lastOK := number(to)
	if !isBytes || !isRange || !firstOK || !lastOK || first < 0 && last <= 0 || last >= 0 && last < first {
		return nil
	}
	return &span{first, last, margin}
}

func (s span) widened() string {
	switch {
	case s.first < 0:
		return fmt.Sprintf("bytes=-%d", s.last+s.margin)
	case s.last < 0:
		return fmt.Sprintf("bytes=%d-", max(0, s.first-s.margin))
	}
	return fmt.Sprintf("bytes=%d-%d", max(0, s.first-s.margin), s.last+s.margin)
}

// narrow cuts the margins off a partial reply's scrubbed body.
func (s span) narrow(reply *http.Response, body io.Reader) (io.Reader, error) {
	unfit := errors.New("the server sent another range than it was asked for")
	var start, end int64
	var whole string
	if _, err := fmt.Sscanf(reply.Header.Get("Content-Range"), "bytes %d-%d/%s", &start, &end, &whole); err != nil {
		return nil, unfit
	}
	size, err := strconv.ParseInt(whole, 10, 64)
	if err != nil {
		whole, size = "*", -1
	}
	first, last := s.first, s.last
	if first < 0 {
		first, last = max(0, end+1-last), -1
	}
	if size >= 0 && first >= size {
		reply.StatusCode = http.StatusRequestedRangeNotSatisfiable
		reply.Header.Set("Content-Range", "bytes */"+whole)
		reply.Header.Set("Content-Length", "0")
		return http.NoBody, nil
	}
	if end+1 != size {
		end -= s.margin
	}
	if last < 0 || last > end {
		last = end
	}
	if start < 0 || start > max(0, first-s.margin) || last < first {
		return nil, unfit
	}
	if _, err := io.CopyN(io.Discard, body, first-start); err != nil {
		return nil, unfit
	}
	reply.Header.Set("Content-Range", fmt.Sprintf("bytes %d-%d/%s", first, last, whole))
	reply.Header.Set("Content-Length", strconv.FormatInt(last-first+1, 10))
	return io.LimitReader(body, last-first+1), nil
}
