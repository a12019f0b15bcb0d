package guest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/hashicorp/yamux"
)

// ErrGone means that the sandbox has ended, or that its agent made no sense.
var ErrGone = errors.New("the sandbox stopped answering")

// Client talks to one agent.
type Client struct{ mux *yamux.Session }

// NewClient takes over the channel to an agent.
func NewClient(channel io.ReadWriteCloser) (*Client, error) {
	mux, err := yamux.Client(channel, MuxConfig())
	return &Client{mux}, err
}

// Close closes the channel, which ends the agent and every process of the guest.
func (c *Client) Close() error { return c.mux.Close() }

// open sends a request, and returns its reply and the rest of its stream.
func (c *Client) open(ctx context.Context, request Request) (net.Conn, Reply, error) {
	type answer struct {
		stream net.Conn
		reply  Reply
		err    error
	}
	// A stalled agent can block the multiplexer past any deadline. This goroutine then ends with
	// the channel.
	done := make(chan answer)
	go func() {
		var a answer
		if a.stream, a.err = c.mux.Open(); a.err == nil {
			request.Version = Version
			if a.err = Send(a.stream, request); a.err == nil {
				a.err = Receive(a.stream, &a.reply)
			}
			if a.err != nil || a.reply.Error != "" {
				_ = a.stream.Close()
			}
		}
		select {
		case done <- a:
		case <-ctx.Done():
			if a.err == nil {
				_ = a.stream.Close()
			}
		}
	}()
	select {
	case <-ctx.Done():
		return nil, Reply{}, context.Cause(ctx)
	case a := <-done:
		if a.err != nil {
			return nil, Reply{}, fmt.Errorf("%w: %w", ErrGone, a.err)
		}
		if err := a.reply.refusal(); err != nil {
			return nil, Reply{}, err
		}
		return a.stream, a.reply, nil
	}
}

// stream is open for a stream that ends with ctx, at the latest.
func (c *Client) stream(ctx context.Context, request Request) (net.Conn, Reply, error) {
	stream, reply, err := c.open(ctx, request)
	if err != nil {
		return nil, reply, err
	}
	return bound{relay{stream}, context.AfterFunc(ctx, func() { _ = relay{stream}.Close() })}, reply, nil
}

type bound struct {
	net.Conn
	release func() bool
}

func (b bound) Close() error {
	b.release()
	return b.Conn.Close()
}

// askTimeout bounds requests that a working agent answers at once.
const askTimeout = 30 * time.Second

func (c *Client) ask(ctx context.Context, request Request) (Reply, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, askTimeout, ErrGone)
	defer cancel()
	stream, reply, err := c.open(ctx, request)
	if err == nil {
		_ = stream.Close()
	}
	return reply, err
}

// Write puts files into the guest.
func (c *Client) Write(ctx context.Context, files []File) error {
	_, err := c.ask(ctx, Request{Write: files})
	return err
}

// Overlay makes one of the sandbox's overlays appear. Its layer must not change afterwards.
func (c *Client) Overlay(ctx context.Context, path string) error {
	_, err := c.ask(ctx, Request{Overlay: path})
	return err
}

// SignalAll signals every process but the agent.
func (c *Client) SignalAll(ctx context.Context, number int) error {
	_, err := c.ask(ctx, Request{Signal: &Signal{Number: number}})
	return err
}

// Ports lists the TCP ports that the guest listens on.
func (c *Client) Ports(ctx context.Context) ([]int, error) {
	reply, err := c.ask(ctx, Request{Ports: true})
	return reply.Ports, err
}

// Dial connects to a TCP port of the guest.
func (c *Client) Dial(ctx context.Context, port int) (net.Conn, error) {
	stream, _, err := c.open(ctx, Request{Dial: port})
	if err != nil {
		return nil, err
	}
	return relay{stream}, nil
}

// relay closes in both directions, as users of a net.Conn expect; a stream closes only its own.
type relay struct{ net.Conn }

func (r relay) Close() error {
	_ = r.SetDeadline(time.Now())
	return r.Conn.Close()
}
