package guest

import (
	"context"
	"sync"
	"time"
)

// Capture keeps the first Limit bytes of a program's output or, with Tail, the last.
type Capture struct {
	Limit int
	Tail  bool

	mu   sync.Mutex
	data []byte
	cut  bool
}

func (c *Capture) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.cut = c.cut || len(c.data)+len(p) > c.Limit
	if c.Tail {
		c.data = append(c.data, p...)
		c.data = c.data[max(0, len(c.data)-c.Limit):]
	} else {
		c.data = append(c.data, p[:min(len(p), c.Limit-len(c.data))]...)
	}
	return len(p), nil
}

func (c *Capture) String() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return string(c.data)
}

// Cut says whether some was dropped.
func (c *Capture) Cut() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.cut
}

// End asks a process's group to end, and kills it if the process has not after two seconds. It
// does so even if ctx has ended.
func (p *Process) End(ctx context.Context) {
	for _, signal := range []int{SIGTERM, SIGKILL} {
		select {
		case <-p.Done():
			return
		default:
		}
		grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
		_ = p.Signal(grace, signal) // A guest that is gone needs none.
		_, _ = p.Wait(grace)
		cancel()
	}
}
