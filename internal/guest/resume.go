package guest

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
)

// A snapshot can catch the old session at any byte, so a copy starts a new one. The host sends a
// hello: random bits, each written as one of two bytes that text never has. The agent silences the
// old session, and echoes the hello with a random token, which the host sends back. Each side drops
// all that precedes its own random bytes, which nothing in the snapshot can have foreseen.
const (
	helloSize = 64
	tokenSize = 16
	helloZero = 0xf6
	// maxStale bounds what the old session may still send.
	maxStale = 256 << 20
)

func inHello(b byte) bool { return b&^1 == helloZero }

// Self is a request about the guest as a whole.
type Self struct {
	MachineID string `json:"machine_id,omitempty"`
	InUse     bool   `json:"in_use,omitempty"`
}

// Resume is NewClient for a restored guest. It returns once the agent answers and the copy has its
// identity. If it fails, the channel is closed.
func Resume(ctx context.Context, channel io.ReadWriteCloser, machineID string) (*Client, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, askTimeout, ErrGone)
	defer cancel()
	release := context.AfterFunc(ctx, func() { _ = channel.Close() })
	err := greet(channel)
	if !release() {
		return nil, context.Cause(ctx)
	}
	var c *Client
	if err != nil {
		err = fmt.Errorf("%w: %w", ErrGone, err)
	} else if c, err = NewClient(channel); err == nil {
		err = c.Identify(ctx, machineID)
	}
	if err != nil {
		_ = channel.Close()
		return nil, err
	}
	return c, nil
}

func greet(channel io.ReadWriter) error {
	hello := make([]byte, helloSize)
	_, _ = rand.Read(hello) // It cannot fail.
	for i := range hello {
		hello[i] = helloZero | hello[i]&1
	}
	if _, err := channel.Write(hello); err != nil {
		return err
	}
	var seen []byte
	for stale := io.LimitReader(channel, maxStale); ; {
		var err error
		if seen, err = readOn(stale, seen); err != nil {
			return err
		}
		if _, token, _ := bytes.Cut(seen, hello); len(token) == tokenSize {
			_, err = channel.Write(token)
			return err
		}
	}
}

// readOn appends one read to the end of what was seen, in case a hello or a token straddles the two.
func readOn(r io.Reader, seen []byte) ([]byte, error) {
	const size = 16 << 10
	seen = slices.Grow(append(seen[:0], seen[max(0, len(seen)-helloSize-tokenSize):]...), size)
	n, err := r.Read(seen[len(seen):cap(seen)])
	return seen[:len(seen)+n], err
}

// Identify sets the guest's /etc/machine-id, which should be 32 hexadecimal digits.
func (c *Client) Identify(ctx context.Context, machineID string) error {
	if machineID == "" {
		return errors.New("a guest's machine id cannot be empty")
	}
	_, err := c.ask(ctx, Request{Self: &Self{MachineID: machineID}})
	return err
}

// InUse lists, by their paths in the guest, the files of the read-only image that its programs
// have mapped or open. A snapshot wakes soundly only while those are unchanged.
func (c *Client) InUse(ctx context.Context) ([]string, error) {
	reply, err := c.ask(ctx, Request{Self: &Self{InUse: true}})
	return reply.InUse, err
}

// Line is the agent's end of the channel, which carries one session after another.
type Line struct {
	in      io.Reader
	out     io.Writer
	bootID  func() string
	current *session
}

// NewLine believes a hello only once bootID has changed. Whoever can send bytes to a guest's port
// or program could otherwise end its session.
func NewLine(in io.Reader, out io.Writer, bootID func() string) *Line {
	l := &Line{in: in, out: out, bootID: bootID}
	l.current = &session{line: l, bootID: bootID()}
	return l
}

// Session is the present one's channel. Reading it ends when the host hangs up or says hello.
func (l *Line) Session() io.ReadWriteCloser { return l.current }

// Restart, once a session is no longer read, answers the hello that ended it. It says whether there was one.
func (l *Line) Restart() bool {
	old := l.current
	if old.last == nil {
		return false
	}
	_ = old.Close()
	// The token is text. With a hello's byte in front, it could complete the echo of a part of one.
	token := []byte(rand.Text()[:tokenSize])
	next := &session{line: l, bootID: l.bootID()}
	for seen, err := old.last, error(nil); err == nil; seen, err = readOn(l.in, seen) {
		var found bool
		if _, next.first, found = bytes.Cut(seen, token); found {
			l.current = next
			return true
		}
		// The old session's input may look like a hello too. The host knows its own.
		tail := seen[max(0, len(seen)-helloSize):]
		if len(tail) == helloSize && !slices.ContainsFunc(tail, func(b byte) bool { return !inHello(b) }) {
			_, _ = l.out.Write(slices.Concat(tail, token)) // If the host has left, the next read fails.
		}
	}
	return false
}

type session struct {
	line   *Line
	bootID string
	// first came with the token, and last is the read that showed the guest to be a copy.
	first, last []byte

	mu     sync.Mutex
	closed bool
}

func (s *session) Read(p []byte) (int, error) {
	if s.last != nil {
		return 0, io.EOF
	}
	if n := copy(p, s.first); n > 0 {
		s.first = s.first[n:]
		return n, nil
	}
	n, err := s.line.in.Read(p)
	// Any read that holds a part of a hello ends with one of its bytes.
	if n > 0 && inHello(p[n-1]) {
		if id := s.line.bootID(); id != "" && id != s.bootID {
			s.last = slices.Clone(p[:n])
			return 0, io.EOF
		}
	}
	return n, err
}

func (s *session) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return 0, io.ErrClosedPipe
	}
	return s.line.out.Write(p)
}

// Close waits for a write that is under way. The host is reading, or has hung up.
func (s *session) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	return nil
}
