package egress

import (
	"bytes"
	"errors"
	"io"
	"net"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/net/http/httpguts"
)

// peer is a connection that can be read ahead.
type peer struct {
	net.Conn
	source io.Reader
	ahead  []byte
	// err ended the reading ahead, and is given after what came before it.
	err error
}

func newPeer(conn net.Conn) *peer {
	if conn == nil {
		return nil
	}
	return &peer{Conn: conn, source: conn}
}

func (p *peer) Read(buf []byte) (int, error) {
	if len(p.ahead) > 0 {
		n := copy(buf, p.ahead)
		p.ahead = p.ahead[n:]
		return n, nil
	}
	if p.err != nil {
		return 0, p.err
	}
	return p.source.Read(buf)
}

func (p *peer) CloseWrite() error {
	closeWrite(p.Conn)
	return nil
}

// need reads ahead until n bytes are there. It fails at the end, or at a deadline.
func (p *peer) need(n int) bool {
	for len(p.ahead) < n && p.err == nil {
		p.ahead = slices.Grow(p.ahead, 2<<10)
		got, err := p.source.Read(p.ahead[len(p.ahead):cap(p.ahead)])
		p.ahead = p.ahead[:len(p.ahead)+got]
		if late := net.Error(nil); errors.As(err, &late) && late.Timeout() && !errors.Is(err, syscall.ETIMEDOUT) {
			break
		}
		p.err = err
	}
	return len(p.ahead) >= n
}

type protocol int

const (
	speaksOther protocol = iota
	speaksTLS
	speaksHTTP
)

const (
	// hesitation is how long we wait for the rest of what may be HTTP's first word. Another
	// protocol's first message can look the same, and its sender is waiting for an answer.
	hesitation = 300 * time.Millisecond
	// unheard is how long a guest without a server has to say something.
	unheard        = 3 * time.Second
	maxRequestLine = 64 << 10
)

// sniff waits for either side to speak. What it calls another protocol is still watched, by passRaw.
func sniff(guest, server *peer) protocol {
	defer guest.SetReadDeadline(time.Time{}) //nolint:errcheck // It fails only on a closed connection.
	if !guestSpeaksFirst(guest, server) {
		return speaksOther
	}
	if mayBeTLS(guest.ahead[0]) {
		_ = guest.SetReadDeadline(time.Now().Add(hesitation))
		if guest.need(2) && guest.ahead[1] == 3 {
			return speaksTLS
		}
		return speaksOther
	}
	var line requestLine
	for fed := 0; ; {
		if line.feed(guest.ahead[fed:]) {
			return speaksHTTP
		}
		fed = len(guest.ahead)
		method, rest, _ := bytes.Cut(guest.ahead, []byte(" "))
		if line.over || fed > maxRequestLine || len(bytes.Trim(method, "ABCDEFGHIJKLMNOPQRSTUVWXYZ-")) > 0 {
			return speaksOther
		}
		wait := hesitation
		if bytes.HasPrefix(rest, []byte("/")) {
			wait = unheard
		}
		if _ = guest.SetReadDeadline(time.Now().Add(wait)); !guest.need(fed + 1) {
			return speaksOther
		}
	}
}

func guestSpeaksFirst(guest, server *peer) bool {
	if server == nil {
		_ = guest.SetReadDeadline(time.Now().Add(unheard))
		return guest.need(1)
	}
	watched := make(chan struct{})
	go func() {
		defer close(watched)
		// An HTTP/2 server may send its settings unasked, but its client does not wait for them.
		if spoke := server.need(1); server.err != nil || spoke && !bytes.HasPrefix(server.ahead[min(3, len(server.ahead)):], []byte{4, 0, 0, 0, 0, 0}) {
			_ = guest.SetReadDeadline(time.Now())
		} else if spoke {
			_ = guest.SetReadDeadline(time.Now().Add(unheard))
		}
	}()
	spoke := guest.need(1)
	_ = server.SetReadDeadline(time.Now())
	<-watched
	_ = server.SetReadDeadline(time.Time{})
	return spoke
}

// mayBeTLS knows the records that a server takes before a hello, as well as the hello's own.
func mayBeTLS(first byte) bool { return first >= 0x14 && first <= 0x16 }

// requestLine finds out, piece by piece, whether the most lenient server would take a stream's first
// line for an HTTP request.
type requestLine struct {
	// over says that it would not.
	over            bool
	begun, pastWord bool
	matched         int
}

// feed reports true once the line is known to be a request's.
func (l *requestLine) feed(data []byte) bool {
	const mark = " http/"
	for _, b := range data {
		blank := strings.IndexByte(" \t\r\v\f", b) >= 0
		switch {
		case l.over:
			return false
		case !l.begun && (blank || b == '\n'):
		case b == '\n':
			l.over = true
		case blank:
			l.pastWord, l.matched = true, 1
		case !l.pastWord:
			l.begun, l.over = true, !httpguts.IsTokenRune(rune(b))
		case l.matched > 0 && (b == mark[l.matched] || b >= 'A' && b <= 'Z' && b+'a'-'A' == mark[l.matched]):
			if l.matched++; l.matched == len(mark) {
				l.over = true
				return true
			}
		default:
			l.matched = 0
		}
	}
	return false
}
