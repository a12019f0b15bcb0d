package gvisor

import (
	"context"
	"errors"
	"io"

	"belljar/internal/guest"
	"belljar/internal/sandbox"
)

// The questions that the monitor answers, one byte each.
const (
	askStatus  = 's'
	askChanges = 'c'
)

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
	// waiting holds the one asker whose question is open. Even if it gives up, its answer is
	// taken off the socket before the next question is put.
	turn    chan struct{}
	waiting chan chan notice
	gone    chan struct{}
}

func newMonitorClient(conn io.ReadWriter, events func(sandbox.Event)) *monitorClient {
	c := &monitorClient{
		conn: conn, turn: make(chan struct{}, 1), waiting: make(chan chan notice, 1), gone: make(chan struct{}),
	}
	go func() {
		defer close(c.gone)
		for {
			var n notice
			if guest.Receive(conn, &n) != nil {
				return
			}
			if n.Event != nil {
				if events != nil {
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

func (c *monitorClient) ask(ctx context.Context, question byte) (notice, error) {
	answer := make(chan notice, 1)
	for turn := c.turn; ; {
		select {
		case turn <- struct{}{}:
			turn = nil
			c.waiting <- answer
			if _, err := c.conn.Write([]byte{question}); err != nil {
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
