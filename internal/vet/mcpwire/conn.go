package mcpwire

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
)

// outgoing is a message to the server.
type outgoing struct {
	id       int64  // 0 unless it is a request
	method   string // empty for an answer
	params   fields
	revision revision
	header   http.Header // what a modern request mirrors into HTTP headers
	body     []byte      // set by seal
}

func (o *outgoing) seal() (err error) {
	envelope := fields{"jsonrpc": "2.0", "method": o.method, "params": o.revision.stamp(o.params)}
	if o.id != 0 {
		envelope["id"] = o.id
	}
	if o.body, err = encode(envelope); err != nil {
		return fmt.Errorf("encoding %s: %w", o.method, err)
	}
	return nil
}

func (o *outgoing) isHandshake() bool {
	return o.method == "initialize" || o.method == "server/discover"
}

// transport carries messages. It hands what arrives to conn.receive.
type transport interface {
	// send returns when the message has left, or later, but no later than ctx ends.
	send(ctx context.Context, out outgoing) error
	// offer sends in the background. It drops the message rather than block.
	offer(out outgoing)
	// wait waits for the goroutines that can be stopped, once conn.life has ended.
	wait()
}

// conn matches replies to requests, one request at a time.
type conn struct {
	transport transport
	roots     []string
	aloof     bool // offers the server nothing, and answers only its pings

	life context.Context // its cause is why the connection ended
	end  context.CancelCauseFunc

	requests     atomic.Int64
	junk         atomic.Int64
	toolsChanged atomic.Bool

	noiseMu sync.Mutex
	noise   func(string)

	mu      sync.Mutex
	pending *exchange
	aside   *transcript // nil outside a tool call
}

// exchange is a request that waits for its reply.
type exchange struct {
	id        int64
	handshake bool
	wake      context.CancelFunc
	reply     *message
}

func newConn(o Options) *conn {
	c := &conn{roots: o.Roots, noise: o.Noise}
	c.life, c.end = context.WithCancelCause(context.Background())
	return c
}

// newID stays clear of the server's own ids, which start at 0: a server that
// logs our answers to stdout would otherwise seem to reply to us.
func (c *conn) newID() int64 { return 1000 + c.requests.Add(1) }

func (c *conn) close() {
	c.end(ErrClosed)
	c.transport.wait()
	c.noiseMu.Lock()
	defer c.noiseMu.Unlock()
	c.noise = nil
}

// bound returns a context that also ends with the connection.
func (c *conn) bound(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(c.life, cancel)
	return ctx, func() { stop(); cancel() }
}

// stopped returns why nothing more can be sent under ctx, or nil.
func (c *conn) stopped(ctx context.Context) error {
	if err := context.Cause(c.life); err != nil {
		return err
	}
	return ctx.Err()
}

// request returns the server's reply, which may be a failure.
func (c *conn) request(ctx context.Context, out outgoing) (message, error) {
	if err := c.stopped(ctx); err != nil {
		return message{}, err
	}
	waiting, wake := c.bound(ctx)
	defer wake()

	out.id = c.newID()
	x := &exchange{id: out.id, handshake: out.isHandshake(), wake: wake}
	c.mu.Lock()
	c.pending = x
	c.mu.Unlock()

	err := out.seal()
	if err == nil {
		err = c.transport.send(waiting, out)
	}
	if err == nil {
		<-waiting.Done()
	}

	c.mu.Lock()
	c.pending = nil
	c.mu.Unlock()

	if x.reply != nil {
		return *x.reply, nil
	}
	if ctx.Err() != nil && !x.handshake {
		c.offer(outgoing{method: "notifications/cancelled", params: fields{"requestId": out.id}, revision: out.revision})
	}
	if why := c.stopped(ctx); why != nil {
		err = why
	}
	return message{}, err
}

func (c *conn) notify(ctx context.Context, out outgoing) error {
	sending, cancel := c.bound(ctx)
	defer cancel()
	if err := out.seal(); err != nil {
		return err
	}
	return c.transport.send(sending, out)
}

// offer sends a message whose fate does not matter.
func (c *conn) offer(out outgoing) {
	if out.seal() == nil {
		c.transport.offer(out)
	}
}

// receive handles a message. It fails once the connection has ended.
func (c *conn) receive(m message) error {
	switch {
	case m.noise:
		c.report(m.raw)
	case m.isReply():
		if c.deliver(m) {
			return nil
		}
	case m.id.present():
		c.record(m.raw)
		c.answerRequest(m)
	default:
		c.record(m.raw)
		if m.method == "notifications/tools/list_changed" {
			c.toolsChanged.Store(true)
		}
	}
	return c.waste(len(m.raw))
}

// receiveFrame handles every message in a line or an event.
func (c *conn) receiveFrame(frame []byte, truncated bool, receive func(message) error) error {
	unread := len(frame)
	for m := range parseFrame(frame, truncated) {
		unread -= len(m.raw)
		if err := receive(m); err != nil {
			return err
		}
	}
	if unread > 0 || len(frame) == 0 {
		return c.waste(unread)
	}
	return nil
}

func (c *conn) deliver(m message) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	x := c.pending
	if x == nil || x.reply != nil {
		return false
	}
	// After the handshake, an error without an id is most often a complaint
	// about one of our notifications.
	anonymous := !m.id.present() && (m.truncated || x.handshake)
	if !anonymous && !m.repliesTo(x.id) {
		return false
	}
	x.reply = &m
	x.wake()
	return true
}

// waste charges n bytes to the budget for junk.
func (c *conn) waste(n int) error {
	if c.junk.Add(int64(max(n, minJunkCost))) > maxJunk {
		c.end(fmt.Errorf("%w: output that answers no request went on and on", ErrFlood))
	}
	return context.Cause(c.life)
}

func (c *conn) report(noise []byte) {
	c.noiseMu.Lock()
	defer c.noiseMu.Unlock()
	if c.noise != nil {
		c.noise(excerpt(noise))
	}
}
