package catalog

import (
	"context"

	"belljar/internal/store"
	"belljar/internal/vetapi"
)

// worker is a node that takes runs.
type worker struct {
	id             string
	slots, running int
	// background counts the runs that nobody waits for.
	background int
}

// load is the workers as they are now. A single node is the only one.
type load []worker

func (c *Catalog) loadOf(ctx context.Context, q store.Querier) (load, error) {
	const counts = `COUNT(runs.id), COUNT(runs.id) FILTER (WHERE lane <> $1)`
	if c.member == nil {
		w := worker{slots: c.slots()}
		err := q.QueryRowContext(ctx, `SELECT `+counts+` FROM runs WHERE running`, rank(vetapi.Waited)).Scan(&w.running, &w.background)
		return load{w}, err
	}
	// This node comes first, since it may have in its cache what it has just read.
	return store.Rows(ctx, q, func(row store.Row) (w worker, err error) {
		err = row.Scan(&w.id, &w.slots, &w.running, &w.background)
		return w, err
	}, `SELECT w.id, slots, `+counts+` FROM `+liveWorkers+` w LEFT JOIN runs ON node = w.id AND running
		WHERE NOT draining GROUP BY w.id, slots ORDER BY w.id <> $2, w.id`, rank(vetapi.Waited), c.self())
}

func (l load) sum() (all worker) {
	for _, w := range l {
		all.slots, all.running, all.background = all.slots+w.slots, all.running+w.running, all.background+w.background
	}
	return all
}

// admits says whether the first run in the queue may start. Background runs never hold every slot,
// and one of the long tail starts only if it leaves a slot free.
func (l load) admits(lane vetapi.Lane) bool {
	switch all := l.sum(); lane {
	case vetapi.Waited:
		return all.running < all.slots
	case vetapi.Recheck:
		return all.running < all.slots && all.background < all.slots-1
	default:
		return all.running < all.slots-1
	}
}

// take gives a run a slot of the least busy worker, or of the only one that it can use, if it names one.
func (l load) take(lane vetapi.Lane, only string) (id string, ok bool) {
	var best *worker
	for i := range l {
		if w := &l[i]; w.running < w.slots && (only == "" || only == w.id) && (best == nil || w.running*best.slots < best.running*w.slots) {
			best = w
		}
	}
	if best == nil {
		return "", false
	}
	if best.running++; lane != vetapi.Waited {
		best.background++
	}
	return best.id, true
}
