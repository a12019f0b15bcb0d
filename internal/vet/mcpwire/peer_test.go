package mcpwire

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"
	"time"
)

// call is a message as the server sees it.
type call struct {
	ID     json.RawMessage
	Method string
	Params map[string]json.RawMessage
	Result json.RawMessage
	Error  json.RawMessage
}

func (c call) param(name string) string { return string(c.Params[name]) }

func (c call) result(result string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":%s}`, c.ID, result)
}

func (c call) failure(failure string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"error":%s}`, c.ID, failure)
}

const (
	unknownMethod = `{"code":-32601,"message":"Method not found"}`
	greeted       = `{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"sample","version":"1.0"}}`
	discovered    = `{"supportedVersions":["2026-07-28"],"capabilities":{"tools":{}},"_meta":{"io.modelcontextprotocol/serverInfo":{"name":"sample","version":"2.0"}}}`
	saidOK        = `{"content":[{"type":"text","text":"ok"}]}`
)

// usualReply is what a plain legacy server with one tool says.
func usualReply(c call) string {
	switch c.Method {
	case "initialize":
		return c.result(greeted)
	case "tools/list":
		return c.result(`{"tools":[{"name":"one"}]}`)
	case "tools/call":
		return c.result(saidOK)
	}
	return c.failure(unknownMethod)
}

// script replaces methods of the usual server.
type script map[string]func(p *peer, c call)

func replying(result string) func(*peer, call) {
	return func(p *peer, c call) { p.say(c.result(result)) }
}

func failing(failure string) func(*peer, call) {
	return func(p *peer, c call) { p.say(c.failure(failure)) }
}

func silent(*peer, call) {}

// peer is a server at the other end of two pipes.
type peer struct {
	stdin  *bufio.Scanner
	stdout *io.PipeWriter
	done   chan struct{} // closed when the test ends
}

func (p *peer) say(line string) bool { return p.write(line + "\n") }

func (p *peer) write(s string) bool {
	_, err := io.WriteString(p.stdout, s)
	return err == nil
}

func (p *peer) hear() call {
	var c call
	if p.stdin.Scan() {
		_ = json.Unmarshal(p.stdin.Bytes(), &c)
	}
	return c
}

func start(t *testing.T, o Options, s script) *Client {
	stdinR, stdinW := io.Pipe()
	stdoutR, stdoutW := io.Pipe()
	p := &peer{stdin: bufio.NewScanner(stdinR), stdout: stdoutW, done: make(chan struct{})}
	var server sync.WaitGroup
	server.Go(func() {
		for c := p.hear(); c.Method != "" || c.ID != nil; c = p.hear() {
			if handle := s[c.Method]; handle != nil {
				handle(p, c)
			} else if c.ID != nil && c.Method != "" {
				p.say(usualReply(c))
			}
		}
	})
	client := Stdio(stdoutR, stdinW, o)
	t.Cleanup(func() {
		client.Close()
		close(p.done)
		stdinW.Close()
		stdoutR.Close()
		server.Wait()
	})
	return client
}

func connect(t *testing.T, o Options, s script) *Client {
	t.Helper()
	return shake(t, start(t, o, s))
}

func shake(t *testing.T, c *Client) *Client {
	t.Helper()
	if _, err := c.Handshake(within(t, time.Minute), Legacy); err != nil {
		t.Fatal(err)
	}
	return c
}

func within(t *testing.T, d time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), d)
	t.Cleanup(cancel)
	return ctx
}

func mustCall(t *testing.T, c *Client, tool Tool) Result {
	t.Helper()
	r, err := c.Call(within(t, time.Minute), tool, nil)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func mustList(t *testing.T, c *Client) Listing {
	t.Helper()
	l, err := c.List(within(t, time.Minute))
	if err != nil {
		t.Fatal(err)
	}
	return l
}

func wantIn[T ~string | ~[]byte](t *testing.T, got T, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(string(got), want) {
			t.Errorf("%s does not hold %s", excerpt(got), want)
		}
	}
}
