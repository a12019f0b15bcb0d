package gateway

import (
	"io"
	"net"
	"time"
)

// Record records something that was sent on this connection.
func (a *Attempt) Record(r Record) { a.c.record(r) }

// Tap is a connection whose incoming bytes are recorded, as Wire at first.
type Tap struct {
	net.Conn
	tap *tap
	raw bool
}

// Tap starts to record conn, which is the accepted connection or TLS on top of it.
func (a *Attempt) Tap(conn net.Conn) *Tap { return &Tap{Conn: conn, tap: a.c.tap(conn)} }

func (t *Tap) Read(p []byte) (int, error) {
	n, err := t.tap.Read(p)
	if t.raw {
		t.tap.flush(Stream)
	}
	return n, err
}

// Raw records what has been read, and all that follows, as a Stream. It must not overlap a Read.
func (t *Tap) Raw() {
	t.raw = true
	t.tap.flush(Stream)
}

// Flush records what has been read.
func (t *Tap) Flush() { t.tap.flush(Wire) }

// Stop flushes, and records no more. It must not overlap a Read.
func (t *Tap) Stop() {
	t.Flush()
	t.tap.off = true
}

// Gather returns a writer for r's Data, within the gateway's limits. Closing it records r.
func (a *Attempt) Gather(r Record) io.WriteCloser {
	r.At = time.Now()
	from, to := io.Pipe()
	done := make(chan struct{})
	go func() {
		defer close(done)
		var release func()
		r.Data, release = a.c.readAll(from)
		a.c.record(r)
		release()
		_, _ = io.Copy(io.Discard, from)
	}()
	return gatherer{to, done}
}

type gatherer struct {
	*io.PipeWriter
	done chan struct{}
}

func (g gatherer) Close() error {
	defer func() { <-g.done }()
	return g.PipeWriter.Close()
}
