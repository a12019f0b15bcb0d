package egress

import (
	"bufio"
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"
)

// maxWhole is the largest reply that is scrubbed whole, and given its new length.
const maxWhole = 256 << 10

var errUnreadable = errors.New("the reply is encoded so that it cannot be searched for secrets")

// keepReadable asks only for a reply that can be scrubbed.
func (x *exchange) keepReadable(margin int) {
	h := x.out.Header
	readable := slices.DeleteFunc(tokens(h, "Accept-Encoding"), func(coding string) bool {
		return !slices.Contains([]string{"gzip", "deflate", "br", "zstd"}, coding)
	})
	h.Del("Request-Range")
	h.Del("Grpc-Accept-Encoding")
	if x.span = parseSpan(strings.Join(h.Values("Range"), ","), int64(margin)); x.span != nil && x.in.Method == http.MethodGet {
		h.Set("Range", x.span.widened())
		readable = nil
	} else {
		h.Del("Range")
		x.span = nil
	}
	if len(readable) > 0 {
		h.Set("Accept-Encoding", strings.Join(readable, ", "))
	} else if h.Get("Accept-Encoding") != "" {
		h.Set("Accept-Encoding", "identity")
	}
}

// secrets are looked up anew for each piece of a reply, which may outlast a rotation.
func (x *exchange) secrets() forms {
	if len(x.forms) == 0 {
		return x.gate.policy.Load().forms
	}
	return slices.Concat(x.forms, x.gate.policy.Load().forms)
}

// copyHeader adds the server's headers or trailers to ours.
func (x *exchange) copyHeader(prefix string, from http.Header) {
	var secrets forms
	if x.scrubbing {
		secrets = x.secrets()
	}
	for name, values := range from {
		// A name has lost its case by now.
		if !slices.ContainsFunc(secrets, func(f form) bool {
			return len(f.real) >= minPlaceholder && strings.Contains(strings.ToLower(name), strings.ToLower(string(f.real)))
		}) {
			x.w.Header()[prefix+name] = mapped(values, func(value string) string { return string(secrets.scrub([]byte(value), false)) })
		}
	}
}

// answer passes the reply on. It returns an error only while the guest has been sent nothing.
func (x *exchange) answer(reply *http.Response) error {
	x.progress.Add(1)
	if reply.StatusCode == http.StatusSwitchingProtocols {
		return x.switchToWebSocket(reply)
	}
	dropHopHeaders(reply.Header)
	var body io.Reader = reply.Body
	empty := reply.ContentLength == 0 || reply.Body == http.NoBody || x.in.Method == http.MethodHead ||
		reply.StatusCode == http.StatusNoContent || reply.StatusCode == http.StatusNotModified
	if x.scrubbing && !empty {
		var err error
		if body, err = x.scrubbed(reply); err != nil {
			return err
		}
	}
	// Nil keeps net/http from making these up.
	x.w.Header()["Date"], x.w.Header()["Content-Type"] = nil, nil
	x.copyHeader("", reply.Header)
	for name := range reply.Trailer {
		x.copyHeader("", http.Header{"Trailer": append(x.w.Header()["Trailer"], name)})
	}
	x.w.WriteHeader(reply.StatusCode)
	if !empty {
		if reply.ContentLength < 0 {
			_, _ = x.Write(nil) // A stream's first event may be long in coming.
		}
		if x.pump(x, body) != nil {
			panic(http.ErrAbortHandler) // This is how net/http is told to hang up.
		}
	}
	x.w.Header().Del("Trailer")
	for name := range reply.Trailer {
		x.w.Header().Del(name)
	}
	x.copyHeader(http.TrailerPrefix, reply.Trailer)
	return nil
}

// Write sends a piece of the body at once.
func (x *exchange) Write(p []byte) (int, error) {
	x.progress.Add(1)
	n, err := x.w.Write(p)
	if err == nil {
		err = http.NewResponseController(x.w).Flush()
	}
	return n, err
}

// scrubbed gives the body without secrets, and fits the reply's headers to it.
func (x *exchange) scrubbed(reply *http.Response) (body io.Reader, err error) {
	codings := slices.DeleteFunc(tokens(reply.Header, "Content-Encoding"), func(c string) bool { return c == "identity" })
	if reply.StatusCode == http.StatusPartialContent && x.span != nil {
		if len(codings) > 0 {
			return nil, errUnreadable
		}
		return x.span.narrow(reply, &scrubber{from: reply.Body, secrets: x.secrets, keepLength: true})
	}
	if grpc := reply.Header.Get("Grpc-Encoding"); len(codings) > 3 || grpc != "" && grpc != "identity" {
		return nil, errUnreadable
	}
	body = reply.Body
	for _, coding := range slices.Backward(codings) {
		if body, err = decoder(coding, body); err != nil {
			return nil, err
		}
		reply.Header.Del("Content-Encoding")
		reply.Header.Del("Content-Length")
	}
	if reply.ContentLength >= 0 && reply.ContentLength <= maxWhole && !strings.HasPrefix(reply.Header.Get("Content-Type"), "text/event-stream") {
		start, err := io.ReadAll(io.LimitReader(body, maxWhole+1))
		if err != nil {
			return nil, errors.New("the server's reply is cut short or damaged")
		}
		if len(start) <= maxWhole {
			start = x.secrets().scrub(start, framed(reply))
			reply.Header.Set("Content-Length", strconv.Itoa(len(start)))
			return bytes.NewReader(start), nil
		}
		body = io.MultiReader(bytes.NewReader(start), body)
	}
	return &scrubber{from: body, secrets: x.secrets, keepLength: framed(reply) || reply.Header.Get("Content-Length") != ""}, nil
}

// framed says whether a body states lengths inside itself, which a replacement must not upset.
func framed(reply *http.Response) bool {
	kind := strings.ToLower(reply.Header.Get("Content-Type"))
	return slices.ContainsFunc([]string{"grpc", "proto", "msgpack", "cbor", "x-git-", "octet-stream", "eventstream", "x-tar"},
		func(mark string) bool { return strings.Contains(kind, mark) })
}

// decoder reads nothing yet, so that a stream's headers do not wait for its first event.
func decoder(coding string, from io.Reader) (io.Reader, error) {
	buffered := bufio.NewReaderSize(from, 32<<10)
	l := &lazyReader{from: buffered}
	switch coding {
	case "gzip", "x-gzip":
		l.open = func() (io.Reader, error) { return gzip.NewReader(buffered) }
	case "deflate":
		l.open = func() (io.Reader, error) {
			// Servers differ on whether it has zlib's header.
			if head, err := buffered.Peek(2); err == nil && head[0]&0x0f == 8 && (int(head[0])<<8|int(head[1]))%31 == 0 {
				return zlib.NewReader(buffered)
			}
			return flate.NewReader(buffered), nil
		}
	case "br":
		l.open = func() (io.Reader, error) { return brotli.NewReader(buffered), nil }
	case "zstd":
		// With no concurrency there are no goroutines to end. The window is the most that HTTP allows.
		l.open = func() (io.Reader, error) {
			return zstd.NewReader(buffered, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(8<<20))
		}
	default:
		return nil, errUnreadable
	}
	return l, nil
}

type lazyReader struct {
	from    *bufio.Reader
	open    func() (io.Reader, error)
	decoded io.Reader
}

func (l *lazyReader) Read(p []byte) (int, error) {
	if l.decoded == nil {
		if _, err := l.from.Peek(1); err != nil {
			return 0, err
		}
		decoded, err := l.open()
		if err != nil {
			return 0, err
		}
		l.decoded = decoded
	}
	return l.decoded.Read(p)
}
