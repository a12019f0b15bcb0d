// Package egress lets a guest reach the hosts that a policy names, and no others, with credentials
// that it never sees. It is the only sandbox code that dials.
//
// A connection is judged when the guest asks for it (gate.go, dial.go), again by its first bytes
// (flow.go), and then, if it is HTTP that we can read, at every request (http.go).
package egress

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"belljar/internal/gateway"
	"belljar/internal/text"
)

// Config is what stays the same for the life of a Gate.
type Config struct {
	// Authority signs for the hosts whose TLS is opened. The guest must trust it.
	Authority *gateway.Authority
	// Forbidden addresses are never dialled, whatever is admitted.
	Forbidden []netip.Addr
	// Log is called, from many goroutines, with every decision. The guest waits for it. It may call
	// SetPolicy, but not Close. Default: dropped.
	Log func(Decision)
	// Names is what an earlier Gate's Names gave, so that the addresses which a restored guest
	// remembers still mean the same hosts.
	Names []string
	// Record, if set, has all TLS opened, and is given all that the guest sends as in sealed mode,
	// refused or not, before credentials are put in.
	Record func(gateway.Record)
}

// outside is what a Gate asks of the host. Tests put in their own.
type outside struct {
	lookUp func(ctx context.Context, network, name string) ([]netip.Addr, error)
	own    func() ([]net.Addr, error)
	// roots are the system's if nil.
	roots *x509.CertPool
}

// Gate is one sandbox's gateway in policy mode.
type Gate struct {
	config  Config
	outside outside
	gateway *gateway.Gateway
	close   sync.Once

	policy atomic.Pointer[compiled]
	// mu orders a change of policy against the taking of leases.
	mu     sync.Mutex
	leases map[*lease]struct{}
}

// lease is something under way that a later policy may forbid.
type lease struct {
	flow    *flow
	refusal func(*compiled) *Decision
}

// Serve serves nic, on which each read and write is one IP packet, until Close.
func Serve(nic io.ReadWriteCloser, p Policy, c Config) (*Gate, error) {
	return serve(nic, p, c, outside{lookUp: net.DefaultResolver.LookupNetIP, own: net.InterfaceAddrs})
}

func serve(nic io.ReadWriteCloser, p Policy, c Config, o outside) (*Gate, error) {
	if c.Authority == nil {
		return nil, errors.New("egress needs a certificate authority")
	}
	g := &Gate{config: c, outside: o, leases: map[*lease]struct{}{}}
	g.policy.Store(&compiled{forbidden: c.Forbidden})
	err := g.SetPolicy(p)
	if err != nil {
		return nil, err
	}
	g.gateway, err = gateway.NewPoliced(nic, gateway.Policed{
		Names: c.Names, Resolves: g.resolves, Connect: g.connect, Record: c.Record,
		Refused: func(kind gateway.Kind, host string, port int, why string) {
			g.log(Decision{Kind: string(kind), Host: host, Port: port, Reason: why})
		},
	})
	if err != nil {
		return nil, err
	}
	return g, nil
}

// SetPolicy replaces the policy, or fails and changes nothing. It cuts the connections that the new
// one does not allow, and holds for the next request on those that stay.
func (g *Gate) SetPolicy(p Policy) error {
	if err := p.Check(); err != nil {
		return err
	}
	cut := map[*flow]*Decision{}
	g.mu.Lock()
	next := g.policy.Load().followedBy(p)
	g.policy.Store(next)
	for l := range g.leases {
		if refusal := l.refusal(next); refusal != nil {
			cut[l.flow] = refusal
			delete(g.leases, l)
		}
	}
	g.mu.Unlock()
	for f, refusal := range cut {
		f.cut()
		refusal.Reason = "cut when the policy changed: " + refusal.Reason
		f.log(*refusal)
	}
	return nil
}

// hold asks the present policy, and then each later one until release. If a later one refuses, the
// flow is cut.
func (f *flow) hold(refusal func(*compiled) *Decision) (release func(), refused *Decision) {
	g, l := f.gate, &lease{f, refusal}
	g.mu.Lock()
	defer g.mu.Unlock()
	if refused = refusal(g.policy.Load()); refused == nil {
		g.leases[l] = struct{}{}
	}
	return func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		delete(g.leases, l)
	}, refused
}

// Names is for Config.Names.
func (g *Gate) Names() []string { return g.gateway.Names() }

// Packets counts those sent either way. While it stands still, nothing is in flight.
func (g *Gate) Packets() uint64 { return g.gateway.Packets() }

// Close ends all connections and closes the NIC. The guest's traffic is logged no more once it returns.
func (g *Gate) Close() { g.close.Do(g.gateway.Close) }

func (g *Gate) log(d Decision) {
	if g.config.Log != nil {
		d.Time, d.Host, d.Method = time.Now(), text.Cut(d.Host, 256), text.Cut(d.Method, 32)
		g.config.Log(d)
	}
}

// resolves decides a lookup by the rules alone: a real one would carry the guest's words out.
func (g *Gate) resolves(name string) bool {
	d := Decision{Kind: "dns", Host: name}
	switch {
	case !wellFormed(name) || isAddress(name):
		d.Reason = "this is not a host's name"
	case g.policy.Load().names(name):
		d.Allowed = true
	default:
		d.Reason, d.Rule, d.Private = "no rule allows this host", name, name == HostLoopback
	}
	g.log(d)
	return d.Allowed
}

func wellFormed(host string) bool {
	canonical, err := canonicalHost(host)
	return err == nil && canonical == host
}

// connect dials before it accepts, so that the guest learns of a refusal or a failure as it would
// anywhere, and a server may speak first.
func (g *Gate) connect(ctx context.Context, attempt *gateway.Attempt) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	f := &flow{gate: g, Attempt: attempt, ctx: ctx, cancel: cancel, proxy: g.policy.Load().proxy}
	server, failure := f.reach()
	if failure == nil {
		defer server.Close()
		var release func()
		release, failure = f.hold(f.stillAllowed)
		defer release()
	}
	f.log(*cmp.Or(failure, &Decision{Allowed: true}))
	if failure != nil {
		if g.config.Record == nil {
			return
		}
		// What the guest meant to send is evidence, so it is heard out.
		f.failure, server = failure, nil
	}
	guest, err := attempt.Accept(ctx)
	if err != nil {
		return
	}
	if f.guest.Store(guest); f.wasCut.Load() {
		guest.Reset()
	}
	f.serve(newPeer(guest), newPeer(server))
}
