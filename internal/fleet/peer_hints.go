package fleet

import (
	"context"
	"maps"
	"math"
	"time"

	"belljar/internal/api"
	"belljar/internal/bell"
	"belljar/internal/cluster"
)

// hint has the other nodes told of a change in the pools, the load or the draining.
func (f *Fleet) hint() {
	if f.peer != nil {
		bell.Ring(f.peer.hint)
	}
}

func (f *Fleet) keepHinting() {
	// The machine's memory changes by itself.
	ticker := time.NewTicker(sweepEvery)
	defer ticker.Stop()
	for f.ctx.Err() == nil {
		f.peer.node.Tell(f.hints())
		select {
		case <-f.peer.hint:
		case <-ticker.C:
		case <-f.ctx.Done():
		}
	}
}

func (f *Fleet) hints() cluster.Hints {
	h := cluster.Hints{Warm: map[string]int{}}
	if checkRoomLeft() != nil {
		h.Load = 1
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	h.Draining = f.draining || f.closed
	for name, p := range f.pools {
		h.Warm[name] = len(p.stock.warm)
	}
	maps.DeleteFunc(h.Warm, func(_ string, warm int) bool { return warm == 0 })
	for _, b := range f.boxes {
		if b.machine != nil {
			h.Running++
		}
	}
	share := func(used, limit int64) float64 {
		if limit == 0 {
			return 0
		}
		return min(1, math.Floor(1000*float64(used)/float64(limit))/1000)
	}
	used, limit := f.used(""), f.settings.Limit
	h.Load = max(h.Load, share(int64(used.Sandboxes), int64(limit.Sandboxes)), share(used.Memory, limit.Memory))
	return h
}

// Outlook changes nothing. A claim that no node would grant is neither Warmable nor Refused, so that it gets its error here.
func (f *Fleet) Outlook(who Caller, c api.Claim) cluster.Prospect {
	o := cluster.Prospect{Suits: func(cluster.Member) bool { return true }}
	if checkClaim(c) != nil || f.up() != nil {
		return o
	}
	from, err := f.sourceOf(context.Background(), who, c)
	if err != nil {
		return o
	}
	if from != nil && !c.FilesOnly {
		o.Refused = f.foreign(from.Stored) != ""
		o.Suits = func(m cluster.Member) bool { return suits(from.Stored, m) }
	}
	f.mu.Lock()
	r, p, err := f.draw(who, c, from)
	if err != nil {
		f.mu.Unlock()
		return cluster.Prospect{Suits: o.Suits}
	}
	o.Pool, o.Warmable = p.Name, from == nil && shapeOf(r).equal(p.stock.shape)
	o.Refused = o.Refused || f.closed || f.draining || overLimit(f.used(""), api.Amounts{Sandboxes: 1, Memory: r.Memory}, f.settings.Limit) != nil
	o.Warm = o.Warmable && !o.Refused && len(p.stock.warm) > 0
	f.mu.Unlock()
	o.Refused = o.Refused || !o.Warm && checkRoomLeft() != nil
	return o
}
