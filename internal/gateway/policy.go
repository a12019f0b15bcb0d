package gateway

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"gvisor.dev/gvisor/pkg/tcpip"
	"gvisor.dev/gvisor/pkg/tcpip/transport/tcp"
	"gvisor.dev/gvisor/pkg/waiter"
)

// Policed sets up a gateway in mode policy. Its functions are called from many goroutines.
type Policed struct {
	// Names is what an earlier gateway's Names gave. Default: none.
	Names []string
	// Resolves says whether a name exists for the guest.
	Resolves func(name string) bool
	// Connect serves a connection, or refuses it by returning without Accept. The context ends
	// when the guest resets the connection or the gateway closes.
	Connect func(context.Context, *Attempt)
	// Refused is told what the gateway turns down by itself.
	Refused func(kind Kind, host string, port int, why string)
	// Record is as in Sealed. What passes on a connection is for Connect to record. Default: dropped.
	Record func(Record)
}

// NewPoliced serves nic, on which each read and write is one IP packet, until Close.
func NewPoliced(nic io.ReadWriteCloser, config Policed) (*Gateway, error) {
	if len(config.Names) > maxNames {
		return nil, fmt.Errorf("a gateway keeps at most %d names", maxNames)
	}
	g := newGateway(nic, Sealed{Record: config.Record})
	g.policy, g.link.drops = &config, g.refusePing
	g.names.list, g.names.index = slices.Clone(config.Names), map[string]int{}
	for i, name := range config.Names {
		g.names.index[name] = i
	}
	return g.start()
}

// Names lists the names that have been given an address, in the order that decides which.
func (g *Gateway) Names() []string {
	g.names.mu.Lock()
	defer g.names.mu.Unlock()
	return slices.Clone(g.names.list)
}

// Attempt is a TCP connection that the guest has asked for.
type Attempt struct {
	// Host is the name whose address was dialled, or else the address.
	Host string
	Port int

	c       *connection
	request *tcp.ForwarderRequest
	queue   waiter.Queue
	conn    *Conn
	reset   context.CancelFunc
}

func (g *Gateway) policeTCP(request *tcp.ForwarderRequest) {
	addr, port := toAddr(request.ID().LocalAddress), int(request.ID().LocalPort)
	c := &connection{Gateway: g, host: g.names.host(addr), port: port, id: g.conns.Add(1)}
	serve := g.policy.Connect
	if port == dnsPort && isOurs(addr) {
		serve = func(ctx context.Context, a *Attempt) {
			if conn, err := a.Accept(ctx); err == nil {
				c.serveDNS(conn)
			}
		}
	} else {
		c.record(Record{Kind: TCP})
	}
	handler := func() {
		ctx, cancel := context.WithCancel(g.ctx)
		defer cancel()
		a := &Attempt{Host: c.host, Port: port, c: c, request: request, reset: cancel}
		serve(ctx, a)
		if a.request != nil {
			request.Complete(true)
		} else if a.conn != nil {
			c.finish(a.conn)
		}
	}
	if !g.spawn(handler) {
		request.Complete(true)
		g.whileOpen(func() {
			g.policy.Refused(TCP, c.host, port, fmt.Sprintf("%d connections are open already", maxConnections))
		})
	}
}

// whileOpen calls f unless the gateway is closing, and makes Close wait for it.
func (g *Gateway) whileOpen(f func()) {
	g.recording.RLock()
	defer g.recording.RUnlock()
	if g.ctx.Err() == nil {
		f()
	}
}

// Accept completes the guest's handshake. The connection is closed when Connect returns.
func (a *Attempt) Accept(ctx context.Context) (*Conn, error) {
	request, made := a.request, make(chan tcpip.Endpoint, 1)
	a.request = nil
	// The handshake takes no context. If the guest is gone, it ends with the stack.
	go func() {
		endpoint, err := request.CreateEndpoint(&a.queue)
		request.Complete(err != nil)
		made <- endpoint
	}()
	var endpoint tcpip.Endpoint
	select {
	case endpoint = <-made:
	case <-a.c.ctx.Done():
	}
	if endpoint == nil {
		return nil, errors.New("the guest gave up")
	}
	conn := a.c.open(&a.queue, endpoint)
	a.conn = conn
	// Only a probe tells a guest that has closed from one that has half closed and waits.
	idle := tcpip.KeepaliveIdleOption(90 * time.Second)
	_ = endpoint.SetSockOpt(&idle)
	endpoint.SocketOptions().SetKeepAlive(true)
	onReset := waiter.NewFunctionEntry(waiter.EventErr|waiter.EventHUp, func(waiter.EventMask) {
		if tcp.EndpointState(endpoint.State()) == tcp.StateError {
			a.reset()
		}
	})
	a.queue.EventRegister(&onReset)
	// What has arrived can still be read, and so recorded; after that, reads end.
	context.AfterFunc(ctx, func() {
		if a.c.ctx.Err() != nil {
			_ = conn.CloseRead()
			_ = conn.SetWriteDeadline(time.Now())
			_ = conn.CloseWrite()
		}
	})
	return conn, nil
}
