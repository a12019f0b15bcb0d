package registry

import (
	"context"
	"math"
	"sync"
)

const unbounded = math.MaxInt

// memo shares one computation among concurrent callers and keeps the results,
// up to a total weight. With no capacity it only shares. Errors are not kept.
//
// Unlike singleflight, it cancels the work only when every caller has left, so
// the end of a prefetch does not fail a download that has joined it.
type memo[T any] struct {
	capacity int

	mu     sync.Mutex
	calls  map[string]*call[T]
	kept   []string // keys of finished calls, oldest first
	weight int
}

type call[T any] struct {
	done   chan struct{}
	cancel context.CancelFunc

	// Guarded by memo.mu, and constant once done is closed, but for waiters.
	waiters  int
	finished bool
	value    T
	weight   int
	err      error
}

func (m *memo[T]) do(ctx context.Context, key string, compute func(context.Context) (value T, weight int, err error)) (T, error) {
	var zero T
	if err := ctx.Err(); err != nil {
		return zero, err
	}
	m.mu.Lock()
	c := m.calls[key]
	if c == nil {
		work, cancel := context.WithCancel(context.WithoutCancel(ctx))
		c = &call[T]{done: make(chan struct{}), cancel: cancel}
		if m.calls == nil {
			m.calls = map[string]*call[T]{}
		}
		m.calls[key] = c
		go func() {
			defer cancel()
			value, weight, err := compute(work)
			m.finish(key, c, value, weight, err)
		}()
	}
	c.waiters++
	m.mu.Unlock()

	select {
	case <-c.done:
		return c.value, c.err
	case <-ctx.Done():
		m.leave(key, c)
		return zero, ctx.Err()
	}
}

// leave makes the last caller the owner of the work: it stops it and waits for its clean-up.
func (m *memo[T]) leave(key string, c *call[T]) {
	m.mu.Lock()
	c.waiters--
	last := c.waiters == 0 && !c.finished
	if last {
		delete(m.calls, key)
	}
	m.mu.Unlock()
	if last {
		c.cancel()
		<-c.done
	}
}

func (m *memo[T]) finish(key string, c *call[T], value T, weight int, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	defer close(c.done)
	c.finished, c.value, c.weight, c.err = true, value, max(weight, 1), err
	if m.calls[key] != c {
		return // abandoned
	}
	if err != nil || c.weight > m.capacity {
		delete(m.calls, key)
		return
	}
	m.kept = append(m.kept, key)
	m.weight += c.weight
	for m.weight > m.capacity {
		oldest := m.kept[0]
		m.kept = m.kept[1:]
		m.weight -= m.calls[oldest].weight
		delete(m.calls, oldest)
	}
}

func (m *memo[T]) values() []T {
	m.mu.Lock()
	defer m.mu.Unlock()
	var values []T
	for _, key := range m.kept {
		values = append(values, m.calls[key].value)
	}
	return values
}
