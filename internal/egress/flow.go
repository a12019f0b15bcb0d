package egress

import (
	"cmp"
	"context"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"belljar/internal/gateway"
)

// flow is one TCP connection of the guest's.
type flow struct {
	*gateway.Attempt
	gate   *Gate
	ctx    context.Context
	cancel context.CancelFunc
	target target
	proxy  string
	guest  atomic.Pointer[gateway.Conn]
	wasCut atomic.Bool

	// failure is why there is no server. The guest is still answered.
	failure *Decision
	// opened says that we have ended the guest's TLS, and offer protocols in our own to the server.
	opened    bool
	protocols []string
	// tap is nil unless the gate records.
	tap *gateway.Tap
}

func (f *flow) log(d Decision) {
	d.Kind, d.Host, d.Port = cmp.Or(d.Kind, "tcp"), cmp.Or(d.Host, f.Host), f.Port
	if d.Address == "" && f.target.addr.IsValid() {
		d.Address = f.target.addr.String()
	}
	f.gate.log(d)
}

// cut resets the guest's side first, so that it never sees an orderly end.
func (f *flow) cut() {
	f.wasCut.Store(true)
	if guest := f.guest.Load(); guest != nil {
		guest.Reset()
	}
	f.cancel()
}

func (f *flow) refuse(d Decision) {
	f.log(d)
	f.cut()
}

func (f *flow) stillAllowed(p *compiled) *Decision {
	_, refusal := p.judge(f.target)
	if refusal == nil && p.proxy != f.proxy {
		return &Decision{Reason: "the proxy is another"}
	}
	return refusal
}

// unread refuses unless any protocol may pass.
func (f *flow) unread(p *compiled) *Decision {
	granted, refusal := p.judge(f.target)
	if refusal == nil && !granted.any {
		return &Decision{Reason: "the rule names methods, so only HTTP passes", Rule: f.target.rule()}
	}
	return refusal
}

// serve tells the protocol from the first bytes, on whatever port. There is no server after a failure.
func (f *flow) serve(guest, server *peer) {
	if server != nil {
		defer context.AfterFunc(f.ctx, func() { _ = server.Close() })()
	}
	if f.gate.config.Record != nil {
		f.tap = f.Tap(guest.Conn)
		guest.source = f.tap
		defer f.tap.Flush()
	}
	protocol := speaksHTTP
	if !f.agreedOnHTTP2() {
		protocol = sniff(guest, server)
	}
	switch {
	case protocol == speaksHTTP:
		f.serveHTTP(guest, server)
	case protocol == speaksTLS && !f.opened:
		f.serveTLS(guest, server)
	default:
		f.serveRaw(guest, server)
	}
}

func (f *flow) serveRaw(guest, server *peer) {
	if f.tap != nil {
		f.tap.Raw()
	}
	release, refusal := f.hold(f.unread)
	defer release()
	if f.failure == nil && refusal == nil {
		f.splice(guest, server, func() error { return f.passRaw(guest, server) }, func() error { return f.pump(guest, server) })
		return
	}
	// A connection that ends before either side has spoken has broken no rule.
	if f.failure == nil && len(guest.ahead)+len(server.ahead) > 0 {
		f.log(*refusal)
	}
	if f.tap != nil {
		_ = guest.SetReadDeadline(time.Now().Add(hesitation))
		_, _ = io.Copy(io.Discard, guest)
	}
	f.cut()
}

// passRaw sends the guest's bytes on, unless they turn out to be what a server would take for TLS
// or HTTP after all, with a name that we have not seen.
func (f *flow) passRaw(guest, server *peer) error {
	if guest.need(1) && mayBeTLS(guest.ahead[0]) && guest.need(2) && guest.ahead[1] == 3 && !f.opened {
		hello, refusal := f.readHello(guest)
		if refusal == nil && hello.hidesName() {
			refusal = &Decision{Kind: "tls", Reason: "the client's hello hides the server's name"}
		}
		if refusal != nil {
			f.refuse(*refusal)
			return net.ErrClosed
		}
	}
	for line := new(requestLine); !line.over && guest.need(1); guest.ahead = nil {
		if line.feed(guest.ahead) {
			f.refuse(Decision{Kind: "http", Reason: "the request is too slow or too odd for its host to be checked"})
			return net.ErrClosed
		}
		if _, err := server.Write(guest.ahead); err != nil {
			return err
		}
	}
	return f.pump(server, guest)
}

// splice runs both directions to their ends, and passes each end on by itself.
func (f *flow) splice(guest, server io.Writer, up, down func() error) {
	var sending sync.WaitGroup
	sending.Go(func() {
		// If the server has stopped reading, its last words are still on their way down.
		_ = up()
		closeWrite(server)
	})
	if down() != nil {
		f.cut()
	}
	closeWrite(guest)
	sending.Wait()
}

func closeWrite(w io.Writer) {
	if half, ok := w.(interface{ CloseWrite() error }); ok {
		_ = half.CloseWrite()
	}
}

const (
	smallBuffer = 8 << 10
	largeBuffer = 256 << 10
)

var largeBuffers = sync.Pool{New: func() any { return new([largeBuffer]byte) }}

// pump is io.Copy, but takes a large buffer only once a small one has been filled, and if the
// gateway can spare it: most connections are quiet, and a download needs whole packets.
func (f *flow) pump(to io.Writer, from io.Reader) error {
	for buf := make([]byte, smallBuffer); ; {
		n, err := from.Read(buf)
		if n > 0 {
			if _, err := to.Write(buf[:n]); err != nil {
				return err
			}
		}
		if err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
		if n == smallBuffer && len(buf) == smallBuffer {
			repay := f.Borrow(largeBuffer)
			if repay == nil {
				continue
			}
			defer repay()
			large := largeBuffers.Get().(*[largeBuffer]byte)
			defer largeBuffers.Put(large)
			buf = large[:]
		}
	}
}
