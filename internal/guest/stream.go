package guest

import (
	"context"
	"io"
	"net"
	"sync/atomic"
	"time"

	"github.com/hashicorp/yamux"
)

// linger is how long the agent has to close its end of a stream before it is told that nobody listens.
// Most streams are over by then, and cost no further request.
const linger = 100 * time.Millisecond

// link is a stream that closes in both directions, as users of a net.Conn expect. The
// multiplexer's own close is only the end of our bytes.
type link struct {
	*yamux.Stream
	client *Client
	closed atomic.Bool
	// release ends the tie to a context, if there is one.
	release func() bool
}

func (l *link) Read(p []byte) (int, error) {
	if l.closed.Load() {
		return 0, net.ErrClosed
	}
	return l.Stream.Read(p)
}

// CloseWrite gives the other end its end of file, and goes on reading.
func (l *link) CloseWrite() error { return l.Stream.Close() }

// Close never waits for the agent. What was written before it still arrives.
func (l *link) Close() error {
	if l.release != nil {
		l.release()
	}
	l.abandon()
	return nil
}

func (l *link) abandon() {
	if l.closed.Swap(true) {
		return
	}
	_ = l.SetDeadline(time.Now())
	go func() {
		_ = l.Stream.Close()
		time.AfterFunc(linger, func() {
			// With its deadline past, the stream gives what it holds, and then its end or a time-out.
			const window = 256 << 10
			if _, err := io.CopyN(io.Discard, l.Stream, window); err != io.EOF { //nolint:errorlint // CopyN returns it bare.
				l.client.tell(Request{Abandon: l.StreamID()})
			}
		})
	}()
}

// tell sends a request that has no reply.
func (c *Client) tell(request Request) {
	if stream, err := c.mux.OpenStream(); err == nil {
		request.Version = Version
		_ = Send(stream, request)
		_ = stream.Close()
	}
}

// stream is open for a stream that ends with ctx, at the latest.
func (c *Client) stream(ctx context.Context, request Request) (net.Conn, Reply, error) {
	l, reply, err := c.open(ctx, request)
	if err != nil {
		return nil, reply, err
	}
	l.release = context.AfterFunc(ctx, l.abandon)
	return l, reply, nil
}
