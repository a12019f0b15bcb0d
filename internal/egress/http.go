package egress

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"belljar/internal/text"
)

// relay passes on the requests of one connection. Each is parsed and written anew, so the server
// cannot find one where we found none.
type relay struct {
	*flow
	front     *peer
	transport *http.Transport
	// first is the connection that was made for the flow, until a request takes it.
	first atomic.Pointer[peer]
}

func (f *flow) serveHTTP(guest, server *peer) {
	r := &relay{flow: f, front: guest}
	r.first.Store(server)
	r.transport = &http.Transport{
		DialContext: r.connect, DialTLSContext: r.connect, Protocols: new(http.Protocols),
		DisableCompression: true, ExpectContinueTimeout: time.Second, MaxResponseHeaderBytes: 1 << 20, MaxConnsPerHost: 8,
	}
	defer r.transport.CloseIdleConnections()
	http2 := strings.HasPrefix(string(guest.ahead), "PRI * ")
	r.transport.Protocols.SetHTTP2(f.agreedOnHTTP2())
	r.transport.Protocols.SetUnencryptedHTTP2(http2 && !f.agreedOnHTTP2())
	r.transport.Protocols.SetHTTP1(!http2 && !f.agreedOnHTTP2())
	// An HTTP/2 client may connect and never ask for anything.
	if !f.SpeakHTTP(f.ctx, guest, r) && !http2 && !f.agreedOnHTTP2() && f.ctx.Err() == nil {
		f.log(Decision{Kind: "http", Reason: "the request is malformed"})
	}
}

// connect goes only to the address that the flow was first connected to.
func (r *relay) connect(context.Context, string, string) (net.Conn, error) {
	if first := r.first.Swap(nil); first != nil && r.agreedOnHTTP2() {
		return first.Conn, nil // The transport must see that it is TLS. Nothing has been read ahead.
	} else if first != nil && first.err == nil {
		return first, nil
	}
	raw, err := r.dial(r.ctx, r.target)
	if err != nil {
		return nil, dialError{err}
	}
	conn := &extraConn{newPeer(raw), context.AfterFunc(r.ctx, func() { _ = raw.Close() })}
	if !r.opened {
		return conn, nil
	}
	secure, err := r.secure(conn, r.protocols)
	if err != nil {
		return nil, dialError{err}
	}
	return secure, nil
}

func (f *flow) agreedOnHTTP2() bool {
	return f.failure == nil && slices.Equal(f.protocols, []string{"h2"})
}

// extraConn is closed with its flow, but not kept by it once it is closed.
type extraConn struct {
	*peer
	forget func() bool
}

func (c *extraConn) Close() error {
	c.forget()
	return c.peer.Close()
}

// dialError is the only kind of error whose words are safe: others can quote a request or a reply.
type dialError struct{ error }

// refusal judges a request.
func (r *relay) refusal(p *compiled, in *http.Request, used []string) *Decision {
	for _, claimed := range append([]string{in.Host}, in.Header["Host"]...) {
		if name := (&url.URL{Host: claimed}).Hostname(); claimed != "" && !r.isHost(name) {
			return &Decision{Host: name, Reason: "this host was asked for on a connection to " + r.Host}
		}
	}
	if in.Method == http.MethodConnect || in.URL.Opaque != "" {
		return &Decision{Reason: "a tunnel or a proxy's request could lead anywhere: connect directly"}
	}
	granted, refusal := p.judge(r.target)
	if refusal != nil {
		return refusal
	}
	// Many servers let these headers stand for the method.
	for _, method := range slices.Concat([]string{in.Method}, in.Header["X-Http-Method-Override"], in.Header["X-Http-Method"], in.Header["X-Method-Override"]) {
		if !granted.allows(method) {
			refusal = &Decision{Reason: "no rule allows this method"}
			if (Rule{Host: r.Host, Methods: []string{method}}).Check() == nil && method == strings.ToUpper(method) {
				refusal.Rule = r.target.rule(method)
			}
			return refusal
		}
	}
	for _, name := range used {
		if !slices.ContainsFunc(p.credentials, func(c Credential) bool { return c.Name == name && c.isFor(r.Host) }) {
			return &Decision{Reason: "the credential " + name + " is no longer for this host"}
		}
	}
	return nil
}

// exchange is one request with its reply.
type exchange struct {
	*relay
	w       http.ResponseWriter
	in, out *http.Request
	// used names the credentials that were put in.
	used []string
	// scrubbing says that the reply may hold a secret, in the policy's forms or in these.
	scrubbing bool
	forms     forms
	span      *span
	// progress counts the pieces of the reply.
	progress atomic.Int64
}

func (r *relay) ServeHTTP(w http.ResponseWriter, in *http.Request) {
	ctx, cancel := context.WithCancel(r.ctx)
	defer cancel()
	x := &exchange{relay: r, w: w, in: in, out: in.Clone(ctx)}
	defer x.recordRequest()()
	if r.failure != nil {
		x.turnDown(*r.failure)
		return
	}
	x.prepare(r.gate.policy.Load())
	release, refusal := r.hold(func(p *compiled) *Decision { return r.refusal(p, in, x.used) })
	defer release()
	if refusal != nil {
		x.used = nil
		x.log(*refusal)
		x.turnDown(*refusal)
		return
	}
	x.log(Decision{Allowed: true})
	defer context.AfterFunc(in.Context(), func() { x.abandon(ctx, cancel) })()
	_ = http.NewResponseController(w).EnableFullDuplex()
	reply, err := r.transport.RoundTrip(x.out)
	if err == nil {
		defer reply.Body.Close()
		err = x.answer(reply)
	} else if !errors.As(err, new(dialError)) {
		err = errors.New("the server broke off, or did not answer in HTTP")
	}
	if err != nil && ctx.Err() == nil {
		x.log(*failed(err))
	}
	if err != nil {
		x.turnDown(*failed(err))
	}
	if in.ProtoMajor == 1 && in.ContentLength != 0 {
		// The transport may still be reading the body, which must end before the next request is read.
		_ = http.NewResponseController(w).Flush()
		_ = in.Body.Close()
	}
}

// abandon gives up a request whose sender has gone. In HTTP/1 it may only have half closed, so the
// reply is passed on for as long as it keeps coming.
func (x *exchange) abandon(ctx context.Context, cancel func()) {
	defer cancel()
	for seen := int64(-1); x.in.ProtoMajor == 1 && seen != x.progress.Load(); {
		seen = x.progress.Load()
		select {
		case <-ctx.Done():
			return
		case <-time.After(5 * time.Second):
		}
	}
}

func (x *exchange) log(d Decision) {
	d.Kind, d.Method, d.Credentials = "http", x.in.Method, x.used
	x.flow.log(d)
}

// turnDown answers in the server's place.
func (x *exchange) turnDown(d Decision) {
	if x.tap != nil {
		_ = http.NewResponseController(x.w).SetReadDeadline(time.Now().Add(unheard))
		_, _ = io.Copy(io.Discard, x.out.Body)
	}
	status, verb := http.StatusForbidden, "refused"
	if d.Allowed {
		status, verb = http.StatusBadGateway, "could not pass on"
	}
	message := fmt.Sprintf("belljar %s this request to %s: %s.", verb, x.Host, text.Line(d.Reason))
	if d.Rule != "" && !d.Private {
		message += fmt.Sprintf(" The rule %q would allow it.", d.Rule)
	}
	if x.in.ProtoMajor == 1 && x.in.ContentLength != 0 {
		x.w.Header().Set("Connection", "close")
	}
	x.w.Header().Set("Content-Length", fmt.Sprint(len(message)+1))
	x.w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	x.w.WriteHeader(status)
	fmt.Fprintln(x.w, message)
}

// prepare makes the request that the server is sent.
func (x *exchange) prepare(p *compiled) {
	in, out := x.in, x.out
	out.RequestURI, out.Trailer, out.Close = "", in.Trailer, false
	out.URL.Scheme, out.URL.Host, out.URL.User = "http", net.JoinHostPort(x.Host, fmt.Sprint(x.Port)), nil
	if x.agreedOnHTTP2() {
		out.URL.Scheme = "https" // Only HTTP/2 tells the server. Otherwise the transport need not know of our TLS.
	}
	if path, _, _ := strings.Cut(in.RequestURI, "?"); strings.HasPrefix(path, "/") && !strings.HasPrefix(path, "//") {
		out.URL.Opaque = path // As the guest spelled it, since it may be signed.
	}
	if in.ContentLength == 0 {
		out.Body = http.NoBody
	}
	dropHopHeaders(out.Header)
	if _, has := out.Header["User-Agent"]; !has {
		out.Header.Set("User-Agent", "")
	}
	if slices.Contains(tokens(in.Header, "Te"), "trailers") {
		out.Header.Set("Te", "trailers")
	}
	x.scrubbing = p.scrubs(x.Host)
	// After any other upgrade, such as h2c, requests would pass unseen.
	if slices.Equal(tokens(in.Header, "Upgrade"), []string{"websocket"}) && in.Method == http.MethodGet {
		out.Header.Set("Connection", "Upgrade")
		out.Header.Set("Upgrade", "websocket")
		if x.scrubbing || x.tap != nil {
			out.Header.Del("Sec-Websocket-Extensions")
		}
	}
	if x.scrubbing {
		x.keepReadable(p.forms.longest())
	}
	// TRACE asks for the request back.
	if x.opened && !strings.EqualFold(in.Method, http.MethodTrace) && !strings.EqualFold(in.Method, "TRACK") {
		x.putIn(p.credentials)
	}
}

// tokens reads a header that is a list.
func tokens(h http.Header, name string) []string {
	return strings.FieldsFunc(strings.ToLower(strings.Join(h.Values(name), ",")), func(r rune) bool { return r == ',' || r == ' ' || r == '\t' })
}

// dropHopHeaders takes out what concerns only one connection.
func dropHopHeaders(h http.Header) {
	for _, name := range append(tokens(h, "Connection"),
		"Connection", "Keep-Alive", "Proxy-Connection", "Proxy-Authorization", "Te", "Trailer", "Transfer-Encoding", "Upgrade", "Http2-Settings") {
		h.Del(name)
	}
}
