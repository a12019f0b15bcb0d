package gvisor

import (
	"bytes"
	"context"
	"errors"
	"io"
	"sync/atomic"
	"time"

	"belljar/internal/guest"
	"belljar/internal/sandbox"
)

// The questions that the monitor answers, one byte each. A request follows the last.
const (
	askStatus  = 's'
	askChanges = 'c'
	askHold    = 'h' // It keeps the monitor's hands off the kernel until the next question.
	askNothing = 'n'
	askWake    = 'w' // It is the first after a restore.
	askRequest = 'r'
)

// request is something for the monitor to do.
type request struct {
	Watch []string      `json:"watch,omitempty"`
	Shift time.Duration `json:"shift,omitempty"`
}

// notice is one message of the monitor's: an event, or the answer to the oldest open question.
type notice struct {
	Event   *sandbox.Event  `json:"event,omitempty"`
	Status  sandbox.Status  `json:"status,omitzero"`
	Changes sandbox.Changes `json:"changes,omitzero"`
}

var errMonitorGone = errors.New("the sandbox has ended")

// monitorClient is the caller's end of the socket to the monitor.
type monitorClient struct {
	conn io.Writer
	// floor is taken for each question, and for the whole of a checkpoint.
	floor  chan struct{}
	events atomic.Pointer[func(sandbox.Event)]
	// waiting holds the one asker whose question is open. Even if it gives up, its answer is
	// taken off the socket before the next question is put.
	turn    chan struct{}
	waiting chan chan notice
	gone    chan struct{}
}

func newMonitorClient(conn io.ReadWriter, events func(sandbox.Event)) *monitorClient {
	c := &monitorClient{
		conn: conn, floor: make(chan struct{}, 1),
		turn: make(chan struct{}, 1), waiting: make(chan chan notice, 1), gone: make(chan struct{}),
	}
	c.events.Store(&events)
	go func() {
		defer close(c.gone)
		for {
			var n notice
			if guest.Receive(conn, &n) != nil {
				return
			}
			if n.Event != nil {
				if events := *c.events.Load(); events != nil {
					events(*n.Event)
				}
				continue
			}
			select {
			case asker := <-c.waiting:
				asker <- n
				<-c.turn
			default:
				return
			}
		}
	}()
	return c
}

func (c *monitorClient) takeFloor(ctx context.Context) error {
	select {
	case c.floor <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (c *monitorClient) ask(ctx context.Context, question ...byte) (notice, error) {
	if err := c.takeFloor(ctx); err != nil {
		return notice{}, err
	}
	defer func() { <-c.floor }()
	return c.put(ctx, question...)
}

// put asks for one who has the floor.
func (c *monitorClient) put(ctx context.Context, question ...byte) (notice, error) {
	answer := make(chan notice, 1)
	for turn := c.turn; ; {
		select {
		case turn <- struct{}{}:
			turn = nil
			c.waiting <- answer
			if _, err := c.conn.Write(question); err != nil {
				return notice{}, errMonitorGone
			}
		case n := <-answer:
			return n, nil
		case <-c.gone:
			return notice{}, errMonitorGone
		case <-ctx.Done():
			return notice{}, context.Cause(ctx)
		}
	}
}

func (c *monitorClient) Status(ctx context.Context) (sandbox.Status, error) {
	n, err := c.ask(ctx, askStatus)
	return n.Status, err
}

func (c *monitorClient) Changes(ctx context.Context) (sandbox.Changes, error) {
	n, err := c.ask(ctx, askChanges)
	return n.Changes, err
}

func (c *monitorClient) request(ctx context.Context, r request) error {
	question := bytes.NewBuffer([]byte{askRequest})
	err := guest.Send(question, r)
	if err == nil {
		_, err = c.ask(ctx, question.Bytes()...)
	}
	return err
}

func (c *monitorClient) Watch(ctx context.Context, paths []string) error {
	return c.request(ctx, request{Watch: paths})
}

func (c *monitorClient) ShiftClock(ctx context.Context, by time.Duration) error {
	return c.request(ctx, request{Shift: by})
}
