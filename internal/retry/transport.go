package retry

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
)

// Transport repeats a GET or a HEAD after a cut connection or a status that may pass. Any other
// request is repeated only after a 429, which says that it did nothing. The last answer is returned as it is.
func (p Policy) Transport(next http.RoundTripper) http.RoundTripper { return transport{p, next} }

type transport struct {
	policy Policy
	next   http.RoundTripper
}

func (t transport) RoundTrip(r *http.Request) (*http.Response, error) {
	reads := r.Method == http.MethodGet || r.Method == http.MethodHead
	hasBody := r.Body != nil && r.Body != http.NoBody
	for tries := t.policy; ; {
		response, err := t.next.RoundTrip(r)
		switch {
		case hasBody && r.GetBody == nil:
			return response, err
		case err != nil:
			if !reads || !Broken(err) || !tries.Again(r.Context(), 0) {
				return nil, err
			}
		case response.StatusCode == http.StatusTooManyRequests, reads && Passing(response.StatusCode):
			if asked, _ := After(response.Header); !tries.Again(r.Context(), asked) {
				return response, nil
			}
			_ = response.Body.Close()
		default:
			return response, nil
		}
		if r = r.Clone(r.Context()); hasBody {
			if r.Body, err = r.GetBody(); err != nil {
				return nil, err
			}
		}
	}
}

// headway is how much of a download must come between two cuts for the tries to start afresh.
const headway = 1 << 20

// Resume reads a download that never changes, and opens it again from where a connection was cut.
func (p Policy) Resume(ctx context.Context, open func(offset int64) (io.ReadCloser, error)) (io.ReadCloser, error) {
	body, err := open(0)
	if err != nil {
		return nil, err
	}
	tries, last := p, int64(0)
	return &resumed{ReadCloser: body, open: open, again: func(offset int64) bool {
		if offset-last >= headway {
			tries = p
		}
		last = offset
		return tries.Again(ctx, 0)
	}}, nil
}

type resumed struct {
	io.ReadCloser
	open   func(offset int64) (io.ReadCloser, error)
	again  func(offset int64) bool
	offset int64
}

func (r *resumed) Read(p []byte) (int, error) {
	n, err := r.ReadCloser.Read(p)
	r.offset += int64(n)
	if err == io.EOF || !Broken(err) || !r.again(r.offset) {
		return n, err
	}
	rest, openErr := r.open(r.offset)
	if openErr != nil {
		return n, err
	}
	_ = r.Close()
	r.ReadCloser = rest
	return n, nil
}

// AskFrom makes a request one for a file's bytes from offset on. It asks for them as they are
// stored, since an offset into what net/http has decoded would mean nothing to the server.
func AskFrom(r *http.Request, offset int64) {
	r.Header.Set("Accept-Encoding", "identity")
	if offset > 0 {
		r.Header.Set("Range", fmt.Sprintf("bytes=%d-", offset))
	}
}

// SkipTo reads a 200 or a 206 up to offset. A server need not serve ranges, nor the very one that was asked for.
func SkipTo(response *http.Response, offset int64) error {
	var first int64
	if response.StatusCode == http.StatusPartialContent {
		if _, err := fmt.Sscanf(response.Header.Get("Content-Range"), "bytes %d-", &first); err != nil || first < 0 || first > offset {
			return errors.New("it sent another part of the file than was asked for")
		}
	}
	_, err := io.CopyN(io.Discard, response.Body, offset-first)
	return err
}
