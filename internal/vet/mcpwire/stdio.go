package mcpwire

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"
)

// lastWords is how long stdout is still read after stdin has broken: a server
// that exits at once has usually said why.
const lastWords = 250 * time.Millisecond

// Stdio returns a client for a server's standard streams.
//
// A Read or Write cannot be interrupted, so the client's two goroutines belong
// to whoever owns the streams: they end once the client and both streams are closed.
func Stdio(stdout io.Reader, stdin io.Writer, o Options) *Client {
	c := newConn(o)
	s := &stdio{conn: c, queue: make(chan queued, maxQueued)}
	c.transport = s
	go s.read(stdout)
	go s.write(stdin)
	return newClient(c)
}

type stdio struct {
	conn  *conn
	queue chan queued
}

type queued struct {
	body []byte
	// abandoned keeps a call that timed out in the queue from running during a later one.
	abandoned <-chan struct{}
}

func (s *stdio) send(ctx context.Context, out outgoing) error {
	item := queued{body: out.body}
	if out.id != 0 && !out.isHandshake() {
		item.abandoned = ctx.Done()
	}
	select {
	case s.queue <- item:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *stdio) offer(out outgoing) {
	select {
	case s.queue <- queued{body: out.body}:
	default:
	}
}

func (s *stdio) wait() {}

func (s *stdio) read(stdout io.Reader) {
	lines := newLineReader(stdout, maxMessage, s.conn.waste)
	for {
		line, truncated, err := lines.next()
		if err == nil {
			err = s.conn.receiveFrame(line, truncated, s.conn.receive)
		}
		if err != nil {
			s.conn.end(gone(err))
			return
		}
	}
}

func (s *stdio) write(stdin io.Writer) {
	for {
		var item queued
		select {
		case item = <-s.queue:
		case <-s.conn.life.Done():
			return
		}
		select {
		case <-item.abandoned:
			continue
		default:
		}
		if _, err := stdin.Write(append(item.body, '\n')); err != nil {
			select {
			case <-time.After(lastWords):
			case <-s.conn.life.Done():
			}
			s.conn.end(gone(err))
			return
		}
	}
}

// gone turns a stream's failure into ErrClosed.
func gone(err error) error {
	switch {
	case errors.Is(err, ErrClosed), errors.Is(err, ErrFlood):
		return err
	case errors.Is(err, io.EOF):
		return ErrClosed
	}
	return fmt.Errorf("%w: %s", ErrClosed, excerpt(err.Error()))
}
