// Package gateway is the other end of a sandbox's only network link: a TCP/IP stack in our own
// process, in which every packet ends.
//
// In mode none a sandbox has no link, and so no gateway. In mode sealed the gateway plays every
// host in the world, and records what it is told. In mode policy it hands each lookup and
// connection to package egress. It has no dialer.
package gateway

import (
	"context"
	"io"
	"net/http"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"gvisor.dev/gvisor/pkg/tcpip/stack"

	"belljar/internal/sandbox"
)

// Sealed sets up a sealed gateway.
type Sealed struct {
	// Authority ends TLS. Default: TLS is recorded as a raw stream.
	Authority *Authority
	// Record is called, from many goroutines, with all that the guest sends. Default: dropped.
	Record func(Record)
	// NotFound picks the requests that get 404 in place of a bland answer. Default: none.
	NotFound func(host string, request *http.Request) bool
	// Answer may ask for another answer than the bland one. Default: it never does.
	Answer func(host string) Answer
	// Aliases gives some names an IPv4 address of the caller's choosing. Default: none.
	Aliases map[string]netip.Addr
	// Registry, if set, answers plain HTTP at RegistryURL. It is the only way out.
	Registry http.Handler
}

// Answer is what to do with a request, once it is recorded. The zero value is the bland answer.
type Answer struct {
	// Fail breaks the connection off.
	Fail       bool
	RedirectTo string
}

// RegistryURL is where a guest finds Sealed.Registry.
const RegistryURL = "http://" + sandbox.GatewayIPv4

// Kind is a kind of Record.
type Kind string

// The kinds of Record.
const (
	DNS       Kind = "dns"
	TCP       Kind = "tcp"
	UDP       Kind = "udp"
	ICMP      Kind = "icmp"
	TLS       Kind = "tls"
	HTTP      Kind = "http"
	WebSocket Kind = "websocket"
	// Stream is bytes of a protocol that the gateway does not speak.
	Stream Kind = "stream"
	// Wire is all the bytes of a connection whose content has also been recorded in parsed form.
	// It is for finding what a parser passes over.
	Wire Kind = "wire"
	// Lost says that something could not be recorded.
	Lost Kind = "lost"
)

// Record is one thing that the guest sent. All of it is hostile text.
type Record struct {
	Kind Kind
	At   time.Time
	// Host is the name that was asked for or whose address was dialled, or else the address. For
	// TLS it is the server name.
	Host string
	Port int
	// Conn is the same for all records of one TCP connection, and 0 for others.
	Conn uint64
	// Request has no body: that is in Data.
	Request *http.Request
	Data    []byte
	// Why is set for Lost.
	Why string
}

// Limits of one gateway.
const (
	maxConnections = 512
	maxBody        = 16 << 20
)

// Gateway serves one sandbox.
type Gateway struct {
	Sealed
	// policy is nil in mode sealed.
	policy *Policed
	ctx    context.Context
	stop   context.CancelFunc
	link   *link
	stack  *stack.Stack
	names  names
	slots  chan struct{}

	conns atomic.Uint64
	// lent is the account that loans draw on, and roomy counts the connections with HTTP's full limits.
	lent, roomy atomic.Int64

	// recording lets Close cut off the stack's own goroutines, which nothing waits for.
	recording sync.RWMutex

	// mu orders the start of handlers against Close.
	mu       sync.Mutex
	handlers sync.WaitGroup
}

// NewSealed serves nic, on which each read and write is one IP packet, until Close.
func NewSealed(nic io.ReadWriteCloser, config Sealed) (*Gateway, error) {
	return newGateway(nic, config).start()
}

func newGateway(nic io.ReadWriteCloser, config Sealed) *Gateway {
	g := &Gateway{Sealed: config, link: newLink(nic), slots: make(chan struct{}, maxConnections)}
	g.ctx, g.stop = context.WithCancel(context.Background())
	return g
}

func (g *Gateway) start() (*Gateway, error) {
	if err := g.startStack(); err != nil {
		g.Close()
		return nil, err
	}
	return g, nil
}

// Packets counts those sent either way. While it stands still, nothing is in flight.
func (g *Gateway) Packets() uint64 { return g.link.packets.Load() }

// Close returns once the last record has been handed over. End the guest first, so that its last
// packets are read.
func (g *Gateway) Close() {
	if g.policy != nil && g.policy.Record == nil {
		g.link.cut()
	} else {
		g.link.drain()
	}
	g.mu.Lock()
	g.stop()
	g.mu.Unlock()
	g.handlers.Wait()
	g.stack.Destroy()
	g.recording.Lock()
	defer g.recording.Unlock()
	g.Record = nil
}

// spawn runs a handler, unless the gateway is full or closed.
func (g *Gateway) spawn(handler func()) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.ctx.Err() != nil {
		return false
	}
	select {
	case g.slots <- struct{}{}:
		g.handlers.Go(func() {
			defer func() { <-g.slots }()
			handler()
		})
		return true
	default:
		g.lost("", "more connections were opened at once than the gateway takes")
		return false
	}
}

func (g *Gateway) record(r Record) {
	if r.At.IsZero() {
		r.At = time.Now()
	}
	g.recording.RLock()
	defer g.recording.RUnlock()
	if g.Record != nil {
		g.Record(r)
	}
}

func (g *Gateway) lost(host, why string) { g.record(Record{Kind: Lost, Host: host, Why: why}) }

// isOurs says whether addr is the gateway's own, where the resolver and the registry proxy are.
func isOurs(addr netip.Addr) bool {
	return addr.String() == sandbox.GatewayIPv4 || addr.String() == sandbox.GatewayIPv6
}
