package lsp

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"strconv"
	"sync"

	"belljar/internal/api"
)

const (
	maxPending = 256
	// maxOwed is how many of the server's own requests may wait for it to read their answers.
	maxOwed = 1024
	maxID   = 256
)

// conn is JSON-RPC with one run of a server. Its reader never waits for its writer, so a server
// that prints before it reads cannot lock both up.
type conn struct {
	// life ends with the reason why the server is of no more use.
	life context.Context
	fail context.CancelCauseFunc
	// handle takes the server's requests and notifications. It must not block.
	handle     func(method string, params json.RawMessage) (result any, known bool)
	ours, owed chan object

	mu      sync.Mutex
	last    int
	pending map[string]chan api.LSPAnswer
}

func newConn(handle func(string, json.RawMessage) (any, bool)) *conn {
	c := &conn{handle: handle, ours: make(chan object), owed: make(chan object, maxOwed), pending: map[string]chan api.LSPAnswer{}}
	c.life, c.fail = context.WithCancelCause(context.Background())
	return c
}

// write sends messages until the conn fails.
func (c *conn) write(to io.Writer) {
	for {
		var next object
		select {
		case next = <-c.ours:
		case next = <-c.owed:
		case <-c.life.Done():
			return
		}
		_ = writeFrame(to, next) // The reader tells why a server has ended.
	}
}

// read takes messages until it cannot.
func (c *conn) read(from io.Reader) error {
	for frames := bufio.NewReaderSize(from, maxHeaders); ; {
		body, err := readFrame(frames)
		if err != nil {
			return err
		}
		var m message
		if json.Unmarshal(body, &m) != nil || len(m.ID) > maxID {
			return errors.New("it sent a message that is not JSON-RPC")
		}
		if m.Method == "" {
			if answer := c.forget(string(m.ID)); answer != nil {
				answer <- m.LSPAnswer
			}
			continue
		}
		result, known := c.handle(m.Method, m.Params)
		if m.ID == nil {
			continue
		}
		reply := object{"id": m.ID, "result": result}
		if !known {
			reply = object{"id": m.ID, "error": api.LSPError{Code: -32601, Message: "method not found"}}
		}
		select {
		case c.owed <- reply:
		default:
			return errors.New("it keeps asking, and reads no answers")
		}
	}
}

func (c *conn) forget(id string) chan api.LSPAnswer {
	c.mu.Lock()
	defer c.mu.Unlock()
	defer delete(c.pending, id)
	return c.pending[id]
}

func (c *conn) send(ctx context.Context, m object, params any) error {
	if params != nil {
		m["params"] = params
	}
	select {
	case c.ours <- m:
		return nil
	case <-c.life.Done():
		return context.Cause(c.life)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (c *conn) notify(ctx context.Context, method string, params any) error {
	return c.send(ctx, object{"method": method}, params)
}

func (c *conn) call(ctx context.Context, method string, params any) (none api.LSPAnswer, _ error) {
	answer := make(chan api.LSPAnswer, 1)
	c.mu.Lock()
	if len(c.pending) >= maxPending {
		c.mu.Unlock()
		return none, api.Errorf(api.QuotaExceeded, "the language server has %d requests to answer already. Wait for some", maxPending)
	}
	c.last++
	id := c.last
	c.pending[strconv.Itoa(id)] = answer
	c.mu.Unlock()
	defer c.forget(strconv.Itoa(id))

	if err := c.send(ctx, object{"id": id, "method": method}, params); err != nil {
		return none, err
	}
	select {
	case a := <-answer:
		return a, nil
	case <-c.life.Done():
		if len(answer) > 0 {
			return <-answer, nil
		}
		return none, context.Cause(c.life)
	case <-ctx.Done():
		select {
		case c.owed <- object{"method": "$/cancelRequest", "params": object{"id": id}}:
		default:
		}
		return none, context.Cause(ctx)
	}
}
