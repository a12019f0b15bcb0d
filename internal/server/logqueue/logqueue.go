// Package logqueue keeps a slow reader of the log from holding up the server.
package logqueue

import (
	"fmt"
	"io"
	"sync"
	"time"

	"belljar/internal/bell"
)

const (
	// mostQueued is how far the log's reader may fall behind, in bytes.
	mostQueued = 8 << 20
	// pause gathers lines, so that a request does not pay for a write of its own.
	pause = 10 * time.Millisecond
)

// Queue takes one line in each Write, and drops lines while its reader is far behind.
type Queue struct {
	wake, stop, stopped chan struct{}

	mu      sync.Mutex
	lines   []byte
	dropped int
}

// New writes to a reader, until Close.
func New(to io.Writer) *Queue {
	q := &Queue{wake: make(chan struct{}, 1), stop: make(chan struct{}), stopped: make(chan struct{})}
	go func() {
		defer close(q.stopped)
		for {
			select {
			case <-q.wake:
				q.flush(to)
				time.Sleep(pause)
			case <-q.stop:
				q.flush(to)
				return
			}
		}
	}()
	return q
}

func (q *Queue) Write(line []byte) (int, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.lines) < mostQueued {
		q.lines = append(q.lines, line...)
	} else {
		q.dropped++
	}
	bell.Ring(q.wake)
	return len(line), nil
}

func (q *Queue) flush(to io.Writer) {
	q.mu.Lock()
	lines, dropped := q.lines, q.dropped
	q.lines, q.dropped = nil, 0
	q.mu.Unlock()
	if dropped > 0 {
		lines = fmt.Appendf(lines, `{"time":%q,"level":"WARN","msg":"the log was not read in time","dropped":%d}`+"\n", time.Now().Format(time.RFC3339Nano), dropped)
	}
	if len(lines) > 0 {
		_, _ = to.Write(lines) // There is nowhere else to tell.
	}
}

// Close writes what is left, unless the reader is stuck.
func (q *Queue) Close() {
	close(q.stop)
	select {
	case <-q.stopped:
	case <-time.After(10 * time.Second):
	}
}
