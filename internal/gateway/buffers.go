package gateway

import (
	"sync"
	"time"

	"gvisor.dev/gvisor/pkg/tcpip"
	"gvisor.dev/gvisor/pkg/tcpip/adapters/gonet"
	"gvisor.dev/gvisor/pkg/tcpip/transport/tcp"
	"gvisor.dev/gvisor/pkg/waiter"
)

// A guest that does not read keeps a connection's buffers full. So they start small, and grow only
// with the bytes that pass.
const (
	leastBuffer = 16 << 10
	// fairBuffer holds two whole packets. With fewer in flight, Linux may delay its acknowledgement.
	fairBuffer = 128 << 10
	mostBuffer = 2 << 20
	// The stack counts only the payload of a write, but keeps each as a segment of about this size.
	segmentSize = 1 << 10
	// timeWait is short because no packet lingers on the link, and a closed connection has no slot.
	timeWait = time.Second
)

// Conn is the gateway's end of a guest's connection.
type Conn struct {
	*gonet.TCPConn
	endpoint      tcpip.Endpoint
	send, receive window
	// writing guards segments, the small writes since the send buffer was last empty.
	writing  sync.Mutex
	segments int
}

// window is one of a connection's two buffers.
type window struct {
	mu                 sync.Mutex
	loan               loan
	size, most, passed int
}

// pass counts bytes, and returns the buffer's size and whether that has grown.
func (w *window) pass(n int) (size int, grown bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for w.passed = min(w.passed+n, w.most); w.size < w.passed; w.size, grown = 2*w.size, true {
		ceiling := int64(forSpeed)
		if w.size >= fairBuffer {
			ceiling = forTopSpeed
		}
		if !w.loan.raise(2*w.size-leastBuffer, ceiling) {
			break
		}
	}
	return w.size, grown
}

func (w *window) close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.most = 0
	w.loan.repay()
}

// open sets up an endpoint. Its handler must finish it.
func (c *connection) open(queue *waiter.Queue, endpoint tcpip.Endpoint) *Conn {
	options := endpoint.SocketOptions()
	options.SetDelayOption(false)
	// Setting a size keeps the stack from choosing one.
	options.SetSendBufferSize(leastBuffer, true)
	options.SetReceiveBufferSize(leastBuffer, true)
	most := mostBuffer
	if c.port == dnsPort {
		most = leastBuffer
	}
	return &Conn{
		TCPConn: gonet.NewTCPConn(queue, endpoint), endpoint: endpoint,
		send: window{loan: c.loan(), size: leastBuffer, most: most}, receive: window{loan: c.loan(), size: leastBuffer, most: most},
	}
}

func (c *Conn) Read(p []byte) (int, error) {
	n, err := c.TCPConn.Read(p)
	if size, grown := c.receive.pass(n); grown {
		c.endpoint.SocketOptions().SetReceiveBufferSize(int64(size), true)
	}
	return n, err
}

func (c *Conn) Write(p []byte) (n int, err error) {
	c.writing.Lock()
	defer c.writing.Unlock()
	options := c.endpoint.SocketOptions()
	size, grown := c.send.pass(len(p))
	if grown {
		options.SetSendBufferSize(int64(size), true)
	}
	if 0 < len(p) && len(p) < segmentSize {
		c.segments++
	}
	if c.segments*segmentSize > size {
		// With a buffer of two bytes, a write waits until the guest has taken all that came before.
		options.SetSendBufferSize(2, true)
		n, err = c.TCPConn.Write(p[:min(len(p), 1)])
		options.SetSendBufferSize(int64(size), true)
		if c.segments = 0; err != nil {
			return n, err
		}
	}
	rest, err := c.TCPConn.Write(p[n:])
	return n + rest, err
}

// Reset breaks the connection off, so that the guest does not take a cut stream for a whole one.
func (c *Conn) Reset() { c.endpoint.Abort() }

// finish closes a connection, and waits until the guest has taken what it holds, so that it keeps
// its slot for as long as its buffer. The stack announces no such moment.
func (c *connection) finish(conn *Conn) {
	defer conn.send.close()
	defer conn.receive.close()
	conn.endpoint.Close()
	for pause := time.Millisecond; ; pause = min(2*pause, time.Second) {
		if state := tcp.EndpointState(conn.endpoint.State()); state != tcp.StateFinWait1 && state != tcp.StateClosing && state != tcp.StateLastAck {
			return
		}
		select {
		case <-c.ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}
