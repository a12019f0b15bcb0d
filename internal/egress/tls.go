package egress

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"slices"
	"strings"
	"time"

	"belljar/internal/gateway"
)

// hello is what a TLS client says in clear.
type hello struct {
	name       string
	protocols  []string
	extensions []uint16
}

// hidesName says whether the hello may hold another one, encrypted, with another name.
func (h hello) hidesName() bool {
	const encryptedClientHello, encryptedServerName = 0xfe0d, 0xffce
	return slices.Contains(h.extensions, encryptedClientHello) || slices.Contains(h.extensions, encryptedServerName)
}

// rehearsal lets the TLS library parse a hello, however it is split, without using it up or answering.
type rehearsal struct {
	*peer
	at int
}

func (r *rehearsal) Read(p []byte) (int, error) {
	const maxHello = 128 << 10
	if r.at > maxHello || !r.need(r.at+1) {
		return 0, net.ErrClosed
	}
	n := copy(p, r.ahead[r.at:])
	r.at += n
	return n, nil
}

func (*rehearsal) Write(p []byte) (int, error) { return len(p), nil }

func (f *flow) readHello(guest *peer) (h hello, refusal *Decision) {
	_ = guest.SetReadDeadline(time.Now().Add(patience))
	defer guest.SetReadDeadline(time.Time{}) //nolint:errcheck // It fails only on a closed connection.
	enough := errors.New("the hello has been read")
	err := tls.Server(&rehearsal{peer: guest}, &tls.Config{GetConfigForClient: func(info *tls.ClientHelloInfo) (*tls.Config, error) {
		h = hello{strings.ToLower(info.ServerName), info.SupportedProtos, info.Extensions}
		return nil, enough
	}}).Handshake()
	if !errors.Is(err, enough) {
		return h, &Decision{Kind: "tls", Reason: "the client's hello cannot be read"}
	}
	f.Record(gateway.Record{Kind: gateway.TLS, Host: h.name, Data: []byte(strings.Join(h.protocols, " "))})
	if h.name != "" && !f.isHost(h.name) {
		return h, &Decision{Kind: "tls", Host: h.name, Reason: "this TLS name was sent on a connection to " + f.Host}
	}
	return h, nil
}

func (f *flow) isHost(name string) bool {
	name, err := canonicalHost(name)
	return err == nil && name == f.Host
}

// unopened refuses unless TLS may pass as it is.
func (f *flow) unopened(p *compiled) *Decision {
	if p.scrubs(f.Host) {
		return &Decision{Kind: "tls", Reason: "the host has a credential, so its TLS must be opened"}
	}
	return f.unread(p)
}

func (f *flow) serveTLS(guest, server *peer) {
	h, refusal := f.readHello(guest)
	if refusal != nil {
		if f.log(*refusal); f.tap == nil || h.name == "" {
			const accessDenied = "\x15\x03\x03\x00\x02\x02\x31"
			_, _ = guest.Write([]byte(accessDenied))
			return
		}
		f.failure = refusal
	}
	// With no name in the hello, a shared web server goes by the Host header, so that must be seen.
	nameless := h.name == "" && f.Port == 443 && !isAddress(f.Host)
	if f.tap == nil && !nameless && !h.hidesName() {
		release, refusal := f.hold(f.unopened)
		defer release()
		if refusal == nil {
			f.log(Decision{Allowed: true, Kind: "tls"})
			f.splice(guest, server, func() error { return f.pump(server, guest) }, func() error { return f.pump(guest, server) })
			return
		}
	}
	f.open(guest, server, h)
}

// open ends the guest's TLS, and starts our own with the server.
func (f *flow) open(guest, server *peer, h hello) {
	var inner net.Conn
	offer := h.protocols
	if f.failure == nil {
		// The server chooses first, so that the guest gets the protocol that it would have got.
		secure, err := f.secure(server, offer)
		if err != nil {
			f.failure = failed(err)
			f.failure.Kind = "tls"
			f.log(*f.failure)
		} else if inner, offer = secure, nil; secure.ConnectionState().NegotiatedProtocol != "" {
			offer = []string{secure.ConnectionState().NegotiatedProtocol}
		}
	}
	name := f.Host
	if h.name != "" {
		name = h.name
	}
	certificate, err := f.gate.config.Authority.Certificate(name)
	front := tls.Server(guest, &tls.Config{Certificates: []tls.Certificate{certificate}, NextProtos: offer, SessionTicketsDisabled: true})
	if err == nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(f.ctx), patience)
		defer cancel()
		err = front.HandshakeContext(ctx)
	}
	if err != nil {
		const why = "a TLS client broke off its handshake, perhaps over our certificate"
		f.Record(gateway.Record{Kind: gateway.Lost, Why: why + ", so what it would have sent was not seen"})
		f.log(Decision{Allowed: true, Kind: "tls", Reason: why})
		return
	}
	defer front.Close()
	if f.failure == nil {
		f.log(Decision{Allowed: true, Kind: "tls"})
	}
	if f.tap != nil {
		f.tap.Stop()
	}
	f.opened, f.protocols = true, offer
	f.serve(newPeer(front), newPeer(inner))
}
