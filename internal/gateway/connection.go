package gateway

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"os"
	"strings"
	"sync"
	"time"
)

// connection is one TCP connection of the guest's.
type connection struct {
	*Gateway
	host string
	port int
	id   uint64
}

func (c *connection) record(r Record) {
	if r.Host == "" {
		r.Host = c.host
	}
	r.Port, r.Conn = c.port, c.id
	c.Gateway.record(r)
}

// silence is how long the gateway listens to a client whose protocol it does not know. Hanging up
// makes one that waits for an answer fail, rather than hang.
const silence = 3 * time.Second

// serve works out the protocol from the first bytes, on whatever port.
func (c *connection) serve(conn net.Conn) {
	t := c.tap(conn)
	_ = conn.SetReadDeadline(time.Now().Add(silence))
	r := bufio.NewReader(t)
	if _, err := r.Peek(1); err != nil {
		return
	}
	_ = conn.SetReadDeadline(time.Time{})
	first, _ := r.Peek(r.Buffered())
	_, nested := conn.(*tls.Conn)
	switch {
	case bytes.HasPrefix(first, []byte{0x16, 0x03}) && c.Authority != nil && !nested:
		c.serveTLS(replay{conn, r}, t)
	case looksLikeHTTP(first):
		if c.speakHTTP(c.ctx, replay{conn, r}, c) {
			t.rest()
		} else {
			t.stream()
		}
	default:
		t.stream()
	}
}

func looksLikeHTTP(first []byte) bool {
	method, target, ok := bytes.Cut(first[:min(len(first), 32)], []byte(" "))
	if !ok || len(method) < 3 || len(bytes.Trim(method, "ABCDEFGHIJKLMNOPQRSTUVWXYZ")) > 0 {
		return false
	}
	return bytes.IndexAny(target, "/*") == 0 || bytes.Contains(first, []byte(" HTTP/1."))
}

func (c *connection) serveTLS(conn net.Conn, outer *tap) {
	secure := tls.Server(conn, &tls.Config{
		MinVersion: tls.VersionTLS10, // We are here to read, not to protect.
		GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
			name := canonical(hello.ServerName)
			c.record(Record{Kind: TLS, Host: name, Data: []byte(strings.Join(hello.SupportedProtos, " "))})
			if name == "" {
				name = c.host
			}
			cert, err := c.Authority.Certificate(name)
			return &tls.Config{
				MinVersion: tls.VersionTLS10, Certificates: []tls.Certificate{cert},
				NextProtos: preferHTTP1(hello.SupportedProtos), SessionTicketsDisabled: true,
			}, err
		},
	})
	err := secure.Handshake()
	outer.flush(Wire)
	if err != nil {
		c.lost(c.host, "a TLS client broke off its handshake, perhaps over our certificate, so what it would have sent was not seen")
		return
	}
	outer.off = true
	c.serve(secure)
	_ = secure.Close()
}

// preferHTTP1 accepts whatever the client offers, so that no handshake fails over it.
func preferHTTP1(offered []string) []string { return append([]string{"http/1.1", "h2"}, offered...) }

// replay is a connection whose first bytes have been peeked at.
type replay struct {
	net.Conn
	r io.Reader
}

func (r replay) Read(p []byte) (int, error) { return r.r.Read(p) }

// tap keeps what is read from a connection.
type tap struct {
	c    *connection
	conn net.Conn
	off  bool

	mu   sync.Mutex
	kept []byte
	loan loan
	// old is how much of kept has been recorded before.
	old int
	// at is when the first unrecorded byte came.
	at time.Time
}

const (
	// flushSize bounds what a tap keeps, and overlap is what it records twice, so that nothing
	// hides across a boundary.
	flushSize = 256 << 10
	overlap   = 4 << 10
	// ownSize is what it may keep without a loan.
	ownSize  = 3 * overlap
	readSize = 8 << 10
	// lull ends one record of a raw stream.
	lull = 50 * time.Millisecond
)

func (c *connection) tap(conn net.Conn) *tap { return &tap{c: c, conn: conn, loan: c.loan()} }

func (t *tap) Read(p []byte) (int, error) {
	n, err := t.conn.Read(p)
	if !t.off && t.keep(p[:n]) {
		t.flush(Wire)
	}
	return n, err
}

func (t *tap) keep(data []byte) (full bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.kept) == t.old {
		t.at = time.Now()
	}
	t.kept = append(t.kept, data...)
	return len(t.kept) > flushSize || !t.loan.raise(cap(t.kept)-ownSize, forSpeed)
}

func (t *tap) discard() {
	t.kept, t.old = nil, 0
	t.loan.repay()
}

func (t *tap) flush(kind Kind) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.kept) > t.old {
		t.c.record(Record{Kind: kind, At: t.at, Data: t.kept})
		t.kept = bytes.Clone(t.kept[max(0, len(t.kept)-overlap):])
		t.old = len(t.kept)
		t.loan.repay()
	}
}

// rest records what is kept, and whatever was sent behind the last request that the server read.
func (t *tap) rest() {
	defer t.flush(Wire)
	for buf := make([]byte, readSize); ; {
		_ = t.conn.SetReadDeadline(time.Now().Add(lull))
		if _, err := t.Read(buf); err != nil {
			return
		}
	}
}

// stream records what is kept, and the rest of the connection, as raw bytes.
func (t *tap) stream() {
	defer t.flush(Stream)
	buf := make([]byte, readSize)
	for wait := lull; ; {
		_ = t.conn.SetReadDeadline(time.Now().Add(wait))
		n, err := t.conn.Read(buf)
		full := t.keep(buf[:n])
		var timeout net.Error
		switch {
		case err == nil:
			wait = lull
		case wait == lull && (errors.Is(err, os.ErrDeadlineExceeded) || errors.As(err, &timeout) && timeout.Timeout()):
			wait, full = silence, true
		default:
			return
		}
		if full {
			t.flush(Stream)
		}
	}
}
