package agent

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"time"

	"belljar/internal/guest"
)

// fileCall is one request on a path.
type fileCall struct {
	stream net.Conn
	path   string
}

// serveFiles returns the reply's entry, and what follows the reply.
func serveFiles(stream net.Conn, f guest.Files) (entry guest.Entry, rest func(), err error) {
	c := fileCall{stream, string(f.Path)}
	switch {
	case f.Get != nil:
		entry, rest, err = c.get(*f.Get)
	case f.Put != nil:
		rest, err = c.put(*f.Put)
	case f.Pull != nil:
		rest, err = c.pull(*f.Pull)
	case f.Push != nil:
		rest, err = c.push(*f.Push)
	default:
		err = errors.New("the agent knows no such call")
	}
	return entry, rest, about(c.path, err)
}

// untilClosed gives a context that ends when the host stops listening, and frees a blocked write then.
func (c fileCall) untilClosed() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		defer cancel()
		_, _ = c.stream.Read(make([]byte, 1))
		_ = c.stream.SetWriteDeadline(time.Now())
	}()
	return ctx
}

// send answers with a Body.
func (c fileCall) send(fill func(context.Context, *bufio.Writer) error) {
	ctx := c.untilClosed()
	_ = guest.WriteBody(c.stream, func(w io.Writer) error {
		buffered := bufio.NewWriterSize(w, 32<<10)
		err := fill(ctx, buffered)
		return about(c.path, cmp.Or(buffered.Flush(), err))
	})
}

// sendLines answers with a Body of JSON lines about the file or folder at the path.
func (c fileCall) sendLines(fill func(ctx context.Context, top found, emit func(any) error) error) (func(), error) {
	top, err := start(c.path)
	if err != nil {
		return nil, err
	}
	return func() {
		defer top.close()
		c.send(func(ctx context.Context, w *bufio.Writer) error { return fill(ctx, top, json.NewEncoder(w).Encode) })
	}, nil
}

// receive hands the Body to take, and says how that went. A failure is told at once, so that the
// host can stop sending.
func (c fileCall) receive(take func(io.Reader) (guest.Entry, error)) {
	entry, err := take(guest.ReadBody(c.stream))
	reply := guest.Failed(about(c.path, err))
	reply.Entry = entry
	_ = guest.Send(c.stream, reply)
	_, _ = io.Copy(io.Discard, c.stream)
}
