package gateway

import (
	"context"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"
)

// SpeakHTTP speaks HTTP/1 or HTTP/2 on one connection until it ends, without closing it. It
// reports whether it understood a request.
func SpeakHTTP(ctx context.Context, conn net.Conn, handler http.Handler) bool {
	var understood atomic.Bool
	var requests sync.RWMutex
	server := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			requests.RLock()
			defer requests.RUnlock()
			understood.Store(true)
			handler.ServeHTTP(w, r)
		}),
		BaseContext:       func(net.Listener) context.Context { return ctx },
		Protocols:         new(http.Protocols),
		HTTP2:             &http.HTTP2Config{MaxConcurrentStreams: 32},
		ReadHeaderTimeout: time.Minute,
		MaxHeaderBytes:    256 << 10,
		ErrorLog:          log.New(io.Discard, "", 0),

		DisableGeneralOptionsHandler: true,
	}
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetUnencryptedHTTP2(true) // Any TLS has been taken off already.
	_ = server.Serve(&oneConn{Conn: conn, closed: make(chan struct{})})
	requests.Lock()
	defer requests.Unlock()
	return understood.Load()
}

// oneConn is a listener that yields one connection, and ends when the server is done with it.
type oneConn struct {
	net.Conn
	taken  bool
	closed chan struct{}
	once   sync.Once
}

func (l *oneConn) Accept() (net.Conn, error) {
	if !l.taken {
		l.taken = true
		return l, nil
	}
	<-l.closed
	return nil, net.ErrClosed
}

func (l *oneConn) Addr() net.Addr { return l.LocalAddr() }

func (l *oneConn) Close() error {
	l.once.Do(func() {
		_ = l.SetDeadline(time.Now())
		close(l.closed)
	})
	return nil
}

const blandPage = "<!doctype html>\n<html><head><title>Welcome</title></head><body><h1>Welcome</h1>" +
	"<p>This page has a heading and one short paragraph of plain text.</p></body></html>\n"

// ServeHTTP records a request and gives a bland answer.
func (c *connection) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	at := time.Now()
	body, release := c.readAll(r.Body)
	c.record(Record{Kind: HTTP, At: at, Request: r, Data: body})
	release()
	accept := r.Header.Get("Accept")
	var answer Answer
	if c.Answer != nil {
		answer = c.Answer(c.host)
	}
	switch {
	case answer.Fail:
		panic(http.ErrAbortHandler) // This is how net/http is told to hang up.
	case answer.RedirectTo != "" && r.URL.Path != "/robots.txt":
		w.Header().Set("Location", answer.RedirectTo)
		w.WriteHeader(http.StatusFound)
	case strings.EqualFold(r.Header.Get("Upgrade"), "websocket"):
		c.serveWebSocket(w, r)
	case r.Method == http.MethodConnect:
		w.WriteHeader(http.StatusForbidden)
	case r.URL.Path == "/robots.txt" || c.NotFound != nil && c.NotFound(c.host, r):
		http.NotFound(w, r)
	case strings.HasPrefix(accept, "text/html") || r.Method == http.MethodGet && r.URL.Path == "/" && !strings.Contains(accept, "json"):
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		_, _ = io.WriteString(w, blandPage)
	default:
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, "{}")
	}
}

// readAll reads a body or a message, as far as the gateway's limits allow.
func (c *connection) readAll(r io.Reader) (data []byte, release func()) {
	release = func() { c.buffered.Add(-int64(len(data))) }
	for buf := make([]byte, 16<<10); ; {
		n, err := r.Read(buf)
		data = append(data, buf[:n]...)
		if c.buffered.Add(int64(n)) > maxBuffered || len(data) > maxBody {
			c.lost(c.host, "a request was too large to be examined whole")
			return data, release
		}
		if err != nil {
			return data, release
		}
	}
}

func (c *connection) serveWebSocket(w http.ResponseWriter, r *http.Request) {
	offered := strings.FieldsFunc(r.Header.Get("Sec-WebSocket-Protocol"), func(r rune) bool { return r == ',' || r == ' ' })
	socket, err := websocket.Accept(w, r, &websocket.AcceptOptions{InsecureSkipVerify: true, Subprotocols: offered})
	if err != nil {
		return
	}
	defer socket.CloseNow() //nolint:errcheck // The guest is past caring.
	socket.SetReadLimit(-1)
	// Frames that have arrived are still read after the gateway is told to close.
	ctx := context.WithoutCancel(r.Context())
	for {
		kind, message, err := socket.Reader(ctx)
		if closed := (websocket.CloseError{}); errors.As(err, &closed) && closed.Reason != "" {
			c.record(Record{Kind: WebSocket, Data: []byte(closed.Reason)})
		}
		if err != nil {
			return
		}
		data, release := c.readAll(message)
		c.record(Record{Kind: WebSocket, Data: data})
		release()
		_ = socket.Write(ctx, kind, []byte("{}"))
	}
}
