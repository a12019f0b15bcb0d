package fleet

import (
	"context"
	"errors"
	"sync"
)

// flights has callers that want the same thing at the same time share one try at it. Unlike with
// singleflight, one that waits can leave, and the work never outlasts the caller who does it.
type flights struct {
	mu    sync.Mutex
	byKey map[string]*flight
}

type flight struct {
	done chan struct{}
	err  error
}

// errAbandoned is a flight whose own caller has left. Another takes over.
var errAbandoned = errors.New("abandoned")

// do runs work, which heeds ctx, or waits for whoever does.
func (g *flights) do(ctx context.Context, key string, work func() error) error {
	for {
		g.mu.Lock()
		current, taken := g.byKey[key]
		if !taken {
			if current = (&flight{done: make(chan struct{})}); g.byKey == nil {
				g.byKey = map[string]*flight{}
			}
			g.byKey[key] = current
		}
		g.mu.Unlock()
		if !taken {
			err := work()
			if current.err = err; err != nil && ctx.Err() != nil {
				current.err = errAbandoned
			}
			g.mu.Lock()
			delete(g.byKey, key)
			g.mu.Unlock()
			close(current.done)
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-current.done:
			if !errors.Is(current.err, errAbandoned) {
				return current.err
			}
		}
	}
}
