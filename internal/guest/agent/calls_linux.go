package agent

import (
	"context"
	"net"
	"sync"
	"time"

	"github.com/hashicorp/yamux"
)

// calls are the open streams of one session.
type calls struct {
	mu   sync.Mutex
	open map[uint32]*call
}

// call is the stream of one request. Once nobody listens, because the host has abandoned it or
// its session is over, ctx ends and writes fail. What the host sent can still be read.
type call struct {
	*yamux.Stream
	calls  *calls
	ctx    context.Context
	cancel context.CancelFunc
}

func newCalls() *calls { return &calls{open: map[uint32]*call{}} }

func (cs *calls) add(stream *yamux.Stream) *call {
	c := &call{Stream: stream, calls: cs}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	cs.mu.Lock()
	defer cs.mu.Unlock()
	cs.open[stream.StreamID()] = c
	return c
}

func (cs *calls) abandon(id uint32) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if c := cs.open[id]; c != nil {
		c.cancel()
		_ = c.SetWriteDeadline(time.Now())
	}
}

// end is for a session that is over.
func (cs *calls) end() {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	for _, c := range cs.open {
		c.cancel()
	}
}

func (c *call) Write(data []byte) (int, error) {
	if c.ctx.Err() != nil {
		return 0, net.ErrClosed
	}
	return c.Stream.Write(data)
}

func (c *call) Close() error {
	c.calls.mu.Lock()
	delete(c.calls.open, c.StreamID())
	c.calls.mu.Unlock()
	c.cancel()
	return c.Stream.Close()
}
