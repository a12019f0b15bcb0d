package gvisor

import (
	"context"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"belljar/internal/guest"
	"belljar/internal/sandbox"
)

// withMonitor returns a client whose nth question, from 1, is handed to answer.
func withMonitor(t *testing.T, events func(sandbox.Event), answer func(conn net.Conn, question byte, n int)) *monitorClient {
	near, far := net.Pipe()
	var monitor sync.WaitGroup
	monitor.Go(func() {
		for n, question := 1, make([]byte, 1); ; n++ {
			if _, err := far.Read(question); err != nil {
				return
			}
			answer(far, question[0], n)
		}
	})
	t.Cleanup(func() {
		_ = near.Close()
		monitor.Wait()
	})
	return newMonitorClient(near, events)
}

func TestEachAskerGetsItsAnswerAfterEarlierEvents(t *testing.T) {
	var events atomic.Int64
	c := withMonitor(t, func(sandbox.Event) { events.Add(1) }, func(conn net.Conn, question byte, n int) {
		_ = guest.Send(conn, notice{Event: &sandbox.Event{}})
		_ = guest.Send(conn, map[byte]notice{askStatus: {Status: sandbox.Status{Processes: n}}, askChanges: {Changes: sandbox.Changes{Incomplete: "yes"}}}[question])
	})
	var askers sync.WaitGroup
	for range 20 {
		askers.Go(func() {
			if status, err := c.Status(t.Context()); err != nil || status.Processes == 0 || events.Load() < int64(status.Processes) {
				t.Errorf("got %v, %v after %d events", status, err, events.Load())
			}
			if changes, err := c.Changes(t.Context()); err != nil || changes.Incomplete == "" {
				t.Errorf("got %v, %v", changes, err)
			}
		})
	}
	askers.Wait()
}

func TestAnAbandonedAnswerGoesToNobodyElse(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	gaveUp := make(chan struct{})
	c := withMonitor(t, nil, func(conn net.Conn, _ byte, n int) {
		cancel()
		<-gaveUp
		_ = guest.Send(conn, notice{Status: sandbox.Status{Processes: n}})
	})
	if _, err := c.Status(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	close(gaveUp)
	if status, err := c.Status(t.Context()); err != nil || status.Processes != 2 {
		t.Errorf("got %v, %v", status, err)
	}
}

func TestABrokenMonitorIsNotAQuietGuest(t *testing.T) {
	for name, answer := range map[string]func(net.Conn, byte, int){
		"closed":  func(conn net.Conn, _ byte, _ int) { _ = conn.Close() },
		"garbled": func(conn net.Conn, _ byte, _ int) { _ = guest.WriteFrame(conn, guest.Message, []byte("{")) },
	} {
		c := withMonitor(t, nil, answer)
		for range 2 {
			if _, err := c.Changes(t.Context()); !errors.Is(err, errMonitorGone) {
				t.Errorf("%s: got %v", name, err)
			}
		}
	}
}
