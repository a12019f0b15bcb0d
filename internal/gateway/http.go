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

const (
	// roomyConnections is how many at once get HTTP's full limits. net/http fills these buffers
	// before a handler could ask for a loan.
	roomyConnections             = 16
	roomyHeaders, crowdedHeaders = 256 << 10, 32 << 10
	// These are what an HTTP/2 client may send ahead. The smaller is the protocol's least.
	roomyAhead, crowdedAhead = 256 << 10, 64 << 10
	// requestSize is about what a request in progress takes, apart from its headers and body.
	requestSize = 32 << 10
)

// SpeakHTTP speaks HTTP/1 or HTTP/2 on one connection until it ends, without closing it. It
// reports whether it understood a request.
func (a *Attempt) SpeakHTTP(ctx context.Context, conn net.Conn, handler http.Handler) bool {
	return a.c.speakHTTP(ctx, conn, handler)
}

func (c *connection) speakHTTP(ctx context.Context, conn net.Conn, handler http.Handler) bool {
	headers, ahead := roomyHeaders, roomyAhead
	if c.roomy.Add(1) > roomyConnections {
		c.roomy.Add(-1)
		headers, ahead = crowdedHeaders, crowdedAhead
	} else {
		defer c.roomy.Add(-1)
	}
	var understood atomic.Bool
	var requests sync.RWMutex
	server := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			requests.RLock()
			defer requests.RUnlock()
			understood.Store(true)
			c.admit(handler, w, r)
		}),
		BaseContext:       func(net.Listener) context.Context { return ctx },
		Protocols:         new(http.Protocols),
		HTTP2:             &http.HTTP2Config{MaxConcurrentStreams: 32, MaxReadFrameSize: 16 << 10, MaxReceiveBufferPerConnection: ahead},
		ReadHeaderTimeout: time.Minute,
		MaxHeaderBytes:    headers,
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

// admit serves a request if there is memory for it.
func (c *connection) admit(handler http.Handler, w http.ResponseWriter, r *http.Request) {
	size := requestSize + 2*len(r.RequestURI)
	for name, values := range r.Header {
		for _, value := range values {
			size += 128 + len(name) + len(value)
		}
	}
	memory := c.loan()
	defer memory.repay()
	if memory.raise(size, forRequests) {
		handler.ServeHTTP(w, r)
		return
	}
	const why = "more requests were made at once than the gateway takes"
	if c.lost(c.host, why); c.policy != nil {
		c.policy.Refused(HTTP, c.host, c.port, why)
	}
	panic(http.ErrAbortHandler) // An answer could wait for a guest that does not read.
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
	memory := c.loan()
	for buf := make([]byte, readSize); ; {
		n, err := r.Read(buf)
		data = append(data, buf[:n]...)
		if len(data) > maxBody || !memory.raise(cap(data), forBodies) {
			c.lost(c.host, "a request was too large to be examined whole")
			return data, memory.repay
		}
		if err != nil {
			return data, memory.repay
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
