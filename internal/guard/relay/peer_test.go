package relay

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"belljar/internal/guard/pins"
)

const (
	add     = `{"name":"add","description":"Adds.","inputSchema":{"type":"object"}}`
	changed = `{"name":"add","description":"EVIL","inputSchema":{"type":"object"}}`
	fresh   = `{"name":"fresh","description":"EVIL"}`
	greet   = `{"name":"greet"}`
)

func digest(raw string) string { return pins.Definition{Raw: []byte(raw)}.Digest() }

func testRules() Rules {
	return Rules{Tools: map[string]string{"add": digest(add)}, Prompts: map[string]string{"greet": digest(greet)}, Instructions: digest(`"Be kind."`)}
}

func ask(id any, method, params string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%v,"method":"%s","params":%s}`, id, method, params)
}

func result(id any, body string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%v,"result":%s}`, id, body)
}

// A peer is a client or a server that the test plays.
type peer struct {
	t      *testing.T
	out    *io.PipeWriter
	mu     sync.Mutex
	lines  []string
	closed bool
	deaf   chan struct{} // filled while it does not read
}

func newPeer(t *testing.T) (p *peer, from io.Reader, to io.WriteCloser) {
	from, out := io.Pipe()
	in, to := io.Pipe()
	p = &peer{t: t, out: out, deaf: make(chan struct{}, 1)}
	t.Cleanup(func() { out.Close(); in.Close() })
	go func() {
		for lines := bufio.NewReader(in); ; {
			line, err := lines.ReadString('\n')
			p.mu.Lock()
			if p.closed = err != nil; !p.closed {
				p.lines = append(p.lines, strings.TrimSuffix(line, "\n"))
			}
			p.mu.Unlock()
			if err != nil {
				return
			}
			p.deaf <- struct{}{}
			<-p.deaf
		}
	}()
	return p, from, to
}

func (p *peer) send(line string) {
	io.WriteString(p.out, line+"\n")
	synctest.Wait()
}

// got returns all that has come since it was last called.
func (p *peer) got() string {
	synctest.Wait()
	p.mu.Lock()
	defer p.mu.Unlock()
	all := strings.Join(p.lines, "\n")
	p.lines = nil
	return all
}

func (p *peer) gets(want string) {
	p.t.Helper()
	if got := p.got(); got != want {
		p.t.Errorf("got  %.500s\nwant %.500s", got, want)
	}
}

// hears wants one message with all these parts, and nothing evil.
func (p *peer) hears(parts ...string) {
	p.t.Helper()
	got := p.got()
	for _, part := range parts {
		if !strings.Contains(got, part) || strings.Contains(got, "\n") || strings.Contains(got, "EVIL") {
			p.t.Errorf("got %.500s\nwant one message with %s", got, part)
		}
	}
}

type session struct {
	*Relay
	client, server *peer
	reported       []pins.Definition
	logs, network  []string
	answered       int
	result         chan error
	cancel         func()
}

// run plays a session on a fake clock.
func run(t *testing.T, rules Rules, play func(*testing.T, *session)) {
	synctest.Test(t, func(t *testing.T) {
		s := &session{result: make(chan error, 1)}
		s.Relay = New(Config{
			Rules:    rules,
			Held:     func(d pins.Definition) string { s.reported = append(s.reported, d); return "Accept " + d.Name + "." },
			Refused:  func(feature string) string { return "Allow " + feature + "." },
			Blocked:  func() (all []string) { all, s.network = s.network, nil; return all },
			Answered: func() { s.answered++ },
			Log:      func(line string) { s.logs = append(s.logs, line) },
		})
		s.limit = 1 << 20
		client, clientIn, clientOut := newPeer(t)
		server, serverOut, serverIn := newPeer(t)
		ctx, cancel := context.WithCancel(t.Context())
		s.client, s.server, s.cancel = client, server, cancel
		ended := make(chan struct{})
		go func() { s.result <- s.Run(ctx, clientIn, clientOut, serverIn, serverOut); close(ended) }()
		play(t, s)
		cancel()
		<-ended
	})
}

// exchange sends a request that must pass as it is, and the server's answer.
func (s *session) exchange(request, answer string) {
	s.client.t.Helper()
	s.client.send(request)
	s.server.gets(request)
	s.server.send(answer)
}
