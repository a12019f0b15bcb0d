package peer

import (
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"belljar/internal/cluster"
)

// MostHops is how often a claim may be sent on.
const MostHops = 2

const (
	// debitTime is about how long gossip takes to tell that a warm sandbox was taken. A pool may refill
	// before then, and so never show it.
	debitTime = 300 * time.Millisecond
	// shunTime is about how long gossip takes to miss a node.
	shunTime = 5 * time.Second
)

// Chooser picks nodes for claims. The zero value is ready, and safe for concurrent use.
type Chooser struct {
	mu      sync.Mutex
	ledgers map[stock]ledger
	shunned map[string]time.Time
}

type stock struct{ run, pool string }

// ledger has the times of the claims that were sent to a stock, and that its hint does not show yet.
type ledger struct {
	hint   int
	debits []time.Time
}

// Choose returns the node that a claim should go to, or false if it is best left here.
func (c *Chooser) Choose(want cluster.Prospect, self cluster.Member, members []cluster.Member, now time.Time) (cluster.Member, bool) {
	suits := func(m cluster.Member) bool { return want.Suits == nil || want.Suits(m) }
	able := !want.Refused && suits(self)
	if able && (want.Warm || !want.Warmable) {
		return cluster.Member{}, false
	}
	open := slices.DeleteFunc(slices.Clone(members), func(m cluster.Member) bool {
		return m.Run == self.Run || !m.Alive || !m.Heard || m.Hints.Draining || m.Hints.Load >= 1 || !suits(m)
	})
	c.mu.Lock()
	defer c.mu.Unlock()
	c.expire(now)
	open = slices.DeleteFunc(open, func(m cluster.Member) bool { return !c.shunned[m.Run].IsZero() })
	if want.Warmable {
		if m, ok := draw(open, func(m cluster.Member) float64 { return float64(c.left(m, want.Pool)) }); ok {
			c.debit(m, want.Pool, now)
			return m, true
		}
	}
	if able {
		return cluster.Member{}, false
	}
	return draw(open, func(m cluster.Member) float64 { return 1 - m.Hints.Load })
}

// Shun keeps claims from a run that could not be reached, until gossip can know.
func (c *Chooser) Shun(run string, now time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.shunned == nil {
		c.shunned = map[string]time.Time{}
	}
	c.shunned[run] = now
}

func (c *Chooser) expire(now time.Time) {
	for key, l := range c.ledgers {
		l.debits = slices.DeleteFunc(l.debits, func(sent time.Time) bool { return now.Sub(sent) >= debitTime })
		if c.ledgers[key] = l; len(l.debits) == 0 {
			delete(c.ledgers, key)
		}
	}
	for run, since := range c.shunned {
		if now.Sub(since) >= shunTime {
			delete(c.shunned, run)
		}
	}
}

// left is a node's hint, less the claims that we have sent it since.
func (c *Chooser) left(m cluster.Member, pool string) int {
	key, hint := stock{m.Run, pool}, m.Hints.Warm[pool]
	l, ok := c.ledgers[key]
	if ok {
		// A hint that has fallen shows that many of them.
		l = ledger{hint, l.debits[min(max(l.hint-hint, 0), len(l.debits)):]}
		c.ledgers[key] = l
	}
	return hint - len(l.debits)
}

func (c *Chooser) debit(m cluster.Member, pool string, now time.Time) {
	if c.ledgers == nil {
		c.ledgers = map[stock]ledger{}
	}
	key := stock{m.Run, pool}
	c.ledgers[key] = ledger{m.Hints.Warm[pool], append(c.ledgers[key].debits, now)}
}

// draw picks by chance and weight, since nodes that all took the best would all take the same.
func draw(members []cluster.Member, weight func(cluster.Member) float64) (picked cluster.Member, ok bool) {
	var sum float64
	for _, m := range members {
		if w := weight(m); w > 0 {
			if sum += w; !ok || rand.Float64()*sum < w {
				picked, ok = m, true
			}
		}
	}
	return picked, ok
}
