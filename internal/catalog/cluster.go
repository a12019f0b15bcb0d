package catalog

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"belljar/internal/bell"
	"belljar/internal/store"
)

// member is what a catalogue needs as one node of a cluster. A single node has none.
type member struct {
	// id is the node's in the table workers.
	id       string
	draining atomic.Bool
	// tend and sweep wake the loops of those names.
	tend, sweep chan struct{}
	loops       sync.WaitGroup
	unfollow    func()
	// working is held for reading by each job.
	working sync.RWMutex

	mu sync.Mutex
	// spent holds the permits that could not be given back yet.
	spent  []string
	stamps map[string]fileStamp
}

// liveWorkers is a table in SQL.
const liveWorkers = `(SELECT workers.* FROM workers JOIN nodes USING (run) WHERE alive)`

// leavePatience bounds the hand-over in a node's Close. What is left undone, the others do once it has gone.
const leavePatience = 5 * time.Second

// join opens the cluster's database, and follows what the other nodes write.
func (c *Catalog) join() (err error) {
	node := c.config.Cluster
	if c.db, err = openPostgres(node); err != nil {
		return fmt.Errorf("cannot open the cluster's catalogue: %w", err)
	}
	m := &member{
		id:   fmt.Sprintf("%s-%.10x", runQueue, sha256.Sum256([]byte(node.Run()))),
		tend: make(chan struct{}, 1), sweep: make(chan struct{}, 1), stamps: map[string]fileStamp{},
	}
	c.member = m
	stopListening := node.Postgres().Listen(changesChannel, func(payload string) {
		if c.db.bump(); payload != wrote {
			bell.Ring(m.tend)
		}
	})
	ctx, cancel := context.WithCancel(context.Background())
	var following sync.WaitGroup
	m.unfollow = func() { stopListening(); cancel(); following.Wait() }
	following.Go(func() {
		for {
			changed := node.Changed()
			if err := node.Up(); err != nil {
				c.db.link.interrupt(err)
			}
			c.db.bump()
			bell.Ring(m.tend)
			select {
			case <-changed:
			case <-ctx.Done():
				return
			}
		}
	})
	return nil
}

// self is this node in the column runs.node.
func (c *Catalog) self() string {
	if c.member == nil {
		return ""
	}
	return c.member.id
}

// enlist offers the node's slots, and starts its upkeep.
func (c *Catalog) enlist(ctx context.Context) error {
	err := c.db.write(ctx, func(tx *sql.Tx) error {
		var others bool
		if err := tx.QueryRowContext(ctx, `SELECT EXISTS `+liveWorkers).Scan(&others); err != nil {
			return err
		} else if !others {
			if err := c.renewDeadlines(ctx, tx); err != nil {
				return err
			}
		}
		if _, err := tx.ExecContext(ctx, `INSERT INTO workers (id, run, name, slots, draining) VALUES ($1, $2, $3, 0, FALSE) ON CONFLICT DO NOTHING`,
			c.self(), c.db.link.run, c.config.Cluster.Self().Name); err != nil {
			return err
		}
		return c.reconcile(ctx, tx)
	})
	if err != nil {
		return err
	}
	c.member.loops.Go(func() { c.repeat(c.member.tend, "tend the queue", c.tender()) })
	c.member.loops.Go(func() { c.repeat(c.member.sweep, "delete used uploads", c.sweepUploads) })
	return nil
}

// repeat calls f when it is woken, and every few seconds, until the catalogue closes.
func (c *Catalog) repeat(woken <-chan struct{}, what string, f func(context.Context) error) {
	ctx, ticker := c.scans.life, time.NewTicker(min(4*c.config.poll, usualPoll))
	defer ticker.Stop()
	for {
		// The node logs an outage, and its expulsion, once.
		if err := f(ctx); err != nil && ctx.Err() == nil && c.config.Cluster.Up() == nil && !errors.Is(err, store.ErrExpelled) {
			c.config.Log.Warn("cannot "+what+" yet", "error", err)
		}
		select {
		case <-woken:
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
	}
}

// Drain has a cluster's node take no new runs; those that it has go on. A single node has nobody
// to leave its queue to, and works it off.
func (c *Catalog) Drain(on bool) {
	if c.member != nil && c.member.draining.Swap(on) != on {
		c.offerSlots()
	}
}

func (c *Catalog) draining() bool { return c.member != nil && c.member.draining.Load() }

// leave stops the node's jobs, and hands its runs to the others.
func (c *Catalog) leave() error {
	// Until then, an outage still ends every wait for the database.
	defer c.member.unfollow()
	c.scans.close()
	c.member.loops.Wait()
	if c.jobs == nil {
		return c.db.close()
	}
	// The jobs are always waited for, and River's notes on them only while they can be written.
	ctx, cancel := context.WithTimeout(context.Background(), leavePatience)
	defer cancel()
	call := c.db.link.begin(ctx)
	defer call.done()
	err := call.explain(c.jobs.StopAndCancel(call.ctx))
	c.member.working.Lock()
	defer c.member.working.Unlock()
	if err == nil {
		err = c.db.write(ctx, func(tx *sql.Tx) error {
			if _, err := tx.ExecContext(ctx, `DELETE FROM workers WHERE id = $1`, c.self()); err != nil {
				return err
			}
			return c.reconcile(ctx, tx)
		})
	}
	if err != nil {
		c.config.Log.Info("the other nodes will take up this one's scans once it has gone", "reason", err)
	}
	return c.db.close()
}
