package server

import (
	"context"
	"net/http"
	"sync"
	"time"

	"belljar/internal/api"
	"belljar/internal/fleet"
)

const (
	// answerTime is how long a caller may take to read an answer that is no stream.
	answerTime = 2 * time.Minute
	// lastWordTime is how long a call that was cut short may take to say why.
	lastWordTime = 3 * time.Second
)

// call is one request, and the writer of its answer.
type call struct {
	http.ResponseWriter
	request  *http.Request
	cancel   context.CancelCauseFunc
	stopping context.Context
	who      fleet.Caller
	// local is for one that came over the socket.
	local, streaming bool
	// steered says that the call can still go to another node, and left that it must: its answer here is dropped.
	steered, left bool
	// tokenName is what the token was called when it was made.
	tokenName string
	// guest is the last sandbox that it used, whose end may be why it failed.
	guest *fleet.Guest

	// These are for the log. status is 0 until the answer has begun.
	route, sandbox, token string
	status                int
	failure               *api.Error

	// mu guards the connection's deadlines, which are left alone once settled.
	mu      sync.Mutex
	settled bool
	watches []func() bool
}

type callKey struct{}

func callOf(ctx context.Context) *call { return ctx.Value(callKey{}).(*call) }

// caller is who made the request that ctx belongs to.
func caller(ctx context.Context) fleet.Caller { return callOf(ctx).who }

// use wakes a sandbox of the caller's, and keeps it awake until Done. Work with its Context.
func (s *Server) use(ctx context.Context, id string) (*fleet.Guest, error) {
	c := callOf(ctx)
	g, err := s.fleet.Use(ctx, c.who, id)
	if err != nil {
		return nil, err
	}
	c.guest = g
	c.when(g.Context, func() {
		if api.CodeOf(context.Cause(g.Context)) != "" {
			c.hurry()
		}
	})
	return g, nil
}

// when runs f if ctx ends before the call does.
func (c *call) when(ctx context.Context, f func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.watches = append(c.watches, context.AfterFunc(ctx, f))
}

// cut ends the call, for a reason that its caller is told.
func (c *call) cut(reason error) {
	c.cancel(reason)
	c.hurry()
}

// hurry frees a handler that waits for a peer who neither reads nor sends.
func (c *call) hurry() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.settled {
		c.settled = true
		control, soon := http.NewResponseController(c.ResponseWriter), time.Now().Add(lastWordTime)
		_, _ = control.SetReadDeadline(soon), control.SetWriteDeadline(soon)
	}
}

func (c *call) limit(set func(*http.ResponseController, time.Time) error, until time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.settled {
		_ = set(http.NewResponseController(c.ResponseWriter), until)
	}
}

// streams lets the reader of the answer set its pace. It may never end, so a stop does not wait for it.
func (c *call) streams() {
	c.streaming = true
	c.waits()
}

func (c *call) finish() {
	c.limit((*http.ResponseController).SetWriteDeadline, time.Now().Add(answerTime))
	c.mu.Lock()
	defer c.mu.Unlock()
	c.settled = true
	for _, stop := range c.watches {
		stop()
	}
	c.cancel(nil)
}

func (c *call) Unwrap() http.ResponseWriter { return c.ResponseWriter }

func (c *call) WriteHeader(status int) {
	if c.left {
		return
	}
	if c.status == 0 && (status >= http.StatusOK || status == http.StatusSwitchingProtocols) {
		if c.status = status; !c.streaming {
			c.limit((*http.ResponseController).SetWriteDeadline, time.Now().Add(answerTime))
		}
	}
	c.ResponseWriter.WriteHeader(status)
}

func (c *call) Write(p []byte) (int, error) {
	if c.left {
		return len(p), nil
	}
	if c.status == 0 {
		c.WriteHeader(http.StatusOK)
	}
	return c.ResponseWriter.Write(p)
}

// awake does a job in a sandbox, which stays awake for it.
func awake[Out any](ctx context.Context, s *Server, id string, job func(*fleet.Guest) (Out, error)) (none Out, _ error) {
	g, err := s.use(ctx, id)
	if err != nil {
		return none, err
	}
	defer g.Done()
	return job(g)
}

// waits is for a call that may take long and can be made again, so that a stop does not wait for it.
func (c *call) waits() { c.when(c.stopping, func() { c.cut(errStopping()) }) }
