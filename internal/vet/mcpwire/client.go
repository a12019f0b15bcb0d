// Package mcpwire is a JSON-RPC client for MCP servers that may be hostile.
// It speaks every revision from 2024-11-05 to 2026-07-28, over stdio,
// streamable HTTP and HTTP+SSE.
//
// A server must not be able to hide behind the client's strictness, so nothing
// is validated, dropped or re-encoded: JSON is read as JavaScript reads it, and
// handed on as the bytes that arrived. Those bytes may hold invalid UTF-8 and
// duplicate keys. Memory is bounded by the limits below, and time by the
// caller's contexts.
package mcpwire

import (
	"context"
	"errors"
)

var (
	// ErrClosed means that the server went away, or that the client was closed.
	ErrClosed = errors.New("the connection to the server is closed")
	// ErrFlood means that the server went past a limit.
	ErrFlood = errors.New("the server sent too much")
)

const (
	maxMessage = 16 << 20 // a longer reply is truncated

	// Junk is whatever is not the reply to a pending request. Each piece costs
	// at least minJunkCost, so that endless empty lines run out quickly too.
	maxJunk     = 256 << 20
	minJunkCost = 512

	maxAside   = 4 << 20 // notifications and interim results kept for one call
	maxExcerpt = 500     // a line of noise, or a server's words inside an error
	maxQueued  = 256     // messages waiting for a server that does not read
)

// Options configures a client. The zero value is usable.
type Options struct {
	// Roots are the guest folders offered for roots/list. With none, the
	// capability is not announced.
	Roots []string
	// Noise receives output that is not JSON-RPC, a line at a time and cut
	// short. It is never called concurrently or after Close has returned, and
	// must not use the client.
	Noise func(line string)
}

// Client talks to one server. Its methods may be called from any goroutine,
// but run one at a time, so that all that the server says belongs to one call.
type Client struct {
	conn *conn
	web  *web // nil over stdio

	turn         chan struct{} // held by the running method; guards the rest
	revision     revision
	capabilities value // the server's
}

func newClient(c *conn) *Client {
	return &Client{conn: c, turn: make(chan struct{}, 1)}
}

// Err returns why the client can no longer be used, or nil. A server can die
// without failing a method: while its prompts are listed, for one.
func (c *Client) Err() error { return context.Cause(c.conn.life) }

// Close fails every pending and later call with ErrClosed. It does not wait
// for the server, and does not close the streams given to Stdio.
func (c *Client) Close() error {
	c.conn.close()
	return nil
}

func (c *Client) acquire(ctx context.Context) error {
	select {
	case c.turn <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c *Client) release() { <-c.turn }
