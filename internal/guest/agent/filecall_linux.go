package agent

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"net"
	"path"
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
	case f.Stat != nil:
		entry, err = c.stat(*f.Stat)
	case f.List != nil:
		rest, err = c.list(*f.List)
	case f.Mkdir != nil:
		entry, err = c.mkdir(*f.Mkdir)
	case f.Move != nil:
		entry, err = c.move(*f.Move)
	case f.Remove != nil:
		err = c.remove(*f.Remove)
	case f.Find != nil:
		rest, err = c.find(*f.Find)
	case f.Replace != nil:
		rest, err = c.replace(*f.Replace)
	case f.Watch != nil:
		rest, err = c.watch(*f.Watch)
	default:
		err = errors.New("the agent knows no such call")
	}
	return entry, rest, about(c.path, err)
}

// nameOf is what the host calls a file below the path.
func (c fileCall) nameOf(below string) string { return path.Join(c.path, below) }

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

// sendLines answers with a Body of JSON lines about the file or folder at the path. fill may end it with fs.SkipAll.
func (c fileCall) sendLines(fill func(ctx context.Context, top found, emit func(any) error) error) (func(), error) {
	top, err := start(c.path)
	if err != nil {
		return nil, err
	}
	return func() {
		defer top.close()
		c.send(func(ctx context.Context, w *bufio.Writer) error {
			if err := fill(ctx, top, json.NewEncoder(w).Encode); !errors.Is(err, fs.SkipAll) {
				return err
			}
			return nil
		})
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
