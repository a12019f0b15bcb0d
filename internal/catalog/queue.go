package catalog

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/riverqueue/river"

	"belljar/internal/api"
	"belljar/internal/store"
	"belljar/internal/vetapi"
)

// The table runs decides who has a slot, and dispatch alone gives one out. River gets a job once its
// run has a slot, and sees to it that the job is done.

const (
	leastSlots = 2
	// MostSlots bounds Settings.Slots.
	MostSlots = 256
	// patience is how long a run waits for a slot.
	patience = 2 * time.Hour
	// maxTenantRuns bounds the runs that one tenant has pending, and maxOtherRuns those of the
	// operators, and those of each background lane.
	maxTenantRuns = 100
	maxOtherRuns  = 1000
	// maxTenantUploads is lower, since each holds a file.
	maxTenantUploads = 10
)

func lanes() []vetapi.Lane { return []vetapi.Lane{vetapi.Waited, vetapi.Recheck, vetapi.Fill} }

// rank is a lane as it is stored.
func rank(lane vetapi.Lane) int { return slices.Index(lanes(), lane) }

func (c *Catalog) slots() int { return min(max(c.settings.Load().Slots, leastSlots), MostSlots) }

// hasRoom says whether a run of this lane would start now.
func (c *Catalog) hasRoom(ctx context.Context, lane vetapi.Lane) (bool, error) {
	var ahead bool
	if err := c.db.reader.QueryRowContext(ctx, `SELECT EXISTS (SELECT 1 FROM runs WHERE NOT running AND lane <= $1)`, rank(lane)).Scan(&ahead); err != nil {
		return false, err
	}
	l, err := c.loadOf(ctx, c.db.reader)
	return err == nil && !ahead && l.admits(lane), err
}

func (c *Catalog) checkQuota(ctx context.Context, q store.Querier, o order) error {
	var runs, uploads int
	if err := q.QueryRowContext(ctx, `SELECT COUNT(*), COUNT(*) FILTER (WHERE tool = '') FROM runs JOIN scans USING (id)
		WHERE lane = $1 AND runs.tenant = $2`, rank(o.lane), o.tenant).Scan(&runs, &uploads); err != nil {
		return err
	}
	switch {
	case runs >= maxOtherRuns, runs >= maxTenantRuns && o.tenant != "":
		return api.Errorf(api.QuotaExceeded, "%d of your runs are pending; ask again when some have ended, or for a static scan", runs)
	case uploads >= maxTenantUploads && o.upload != "":
		return api.Errorf(api.QuotaExceeded, "%d of your uploads are pending; ask again when some have ended, or for a static scan", uploads)
	}
	return nil
}

// nextTurn makes tenants take turns in a lane. A tenant's run goes one round after its last, and no
// earlier than the round that is being served.
func nextTurn(ctx context.Context, tx *sql.Tx, lane vetapi.Lane, tenant string) (int64, error) {
	var serving, own int64
	err := tx.QueryRowContext(ctx, `SELECT COALESCE(MIN(turn) FILTER (WHERE NOT running), MAX(turn), 0), COALESCE(MAX(turn) FILTER (WHERE tenant = $1), -1)
		FROM runs WHERE lane = $2`, tenant, rank(lane)).Scan(&serving, &own)
	return max(serving, own+1), err
}

// enqueue adds a run. The plan is nil for what is no scan, which only this node can do.
func (c *Catalog) enqueue(ctx context.Context, tx *sql.Tx, id string, lane vetapi.Lane, tenant string, p *plan) error {
	turn, err := nextTurn(ctx, tx, lane, tenant)
	var stored []byte
	node := c.self()
	if err == nil && p != nil {
		node = ""
		stored, err = json.Marshal(p)
	}
	if err != nil {
		return err
	}
	now := c.now()
	_, err = tx.ExecContext(ctx, `INSERT INTO runs (id, seq, lane, tenant, turn, since, deadline, plan, node)
		VALUES ($1, (SELECT COALESCE(MAX(seq), 0) + 1 FROM runs), $2, $3, $4, $5, $6, $7, $8)`,
		id, rank(lane), tenant, turn, now.UnixMilli(), now.Add(patience).UnixMilli(), string(stored), node)
	return err
}

// promote moves a queued run up to the lane of an order that shares it, where its wait begins anew.
// A tenant that is at its limit shares the run where it is.
func (c *Catalog) promote(ctx context.Context, id string, o order) error {
	const behind = `id = $1 AND lane > $2 AND NOT running`
	if ids, err := column(ctx, c.db.reader, `SELECT id FROM runs WHERE `+behind, id, rank(o.lane)); len(ids) == 0 {
		return err
	}
	return c.db.write(ctx, func(tx *sql.Tx) error {
		if err := c.checkQuota(ctx, tx, o); errors.Is(err, api.QuotaExceeded) {
			return nil
		} else if err != nil {
			return err
		}
		turn, err := nextTurn(ctx, tx, o.lane, o.tenant)
		if err != nil {
			return err
		}
		if _, err := tx.ExecContext(ctx, `UPDATE runs SET lane = $2, tenant = $3, turn = $4, deadline = $5, seq = (SELECT MAX(seq) + 1 FROM runs) WHERE `+behind,
			id, rank(o.lane), o.tenant, turn, c.now().Add(patience).UnixMilli()); err != nil {
			return err
		}
		return c.dispatch(ctx, tx)
	})
}

// dispatch gives up the runs that have waited too long, and gives the free slots to the next. Every
// transaction that changes the queue ends with it.
func (c *Catalog) dispatch(ctx context.Context, tx *sql.Tx) error {
	now := c.now().UnixMilli()
	overdue, err := column(ctx, tx, `SELECT id FROM runs WHERE NOT running AND plan <> '' AND deadline <= $1`, now)
	if err != nil {
		return err
	}
	for _, id := range overdue {
		if err := c.giveUp(ctx, tx, id, vetapi.Unavailable, "No sandbox slot came free in two hours."); err != nil {
			return err
		}
	}
	var l load
	for skipped := 0; ; {
		var id, only string
		var lane int
		var isScan bool
		err := tx.QueryRowContext(ctx, `SELECT id, lane, node, plan <> '' FROM runs WHERE NOT running ORDER BY lane, turn, seq LIMIT 1 OFFSET $1`, skipped).
			Scan(&id, &lane, &only, &isScan)
		if errors.Is(err, sql.ErrNoRows) {
			return nil
		}
		if err == nil && l == nil {
			l, err = c.loadOf(ctx, tx)
		}
		if err != nil || !l.admits(lanes()[lane]) {
			return err
		}
		node, ok := l.take(lanes()[lane], only)
		if !ok {
			skipped++ // It waits for one node, and need not hold up the others.
			continue
		}
		if _, err := tx.ExecContext(ctx, `UPDATE runs SET running = TRUE, since = $1, node = $2 WHERE id = $3`, now, node, id); err != nil {
			return err
		}
		if isScan {
			if err := c.startRun(ctx, tx, id, node); err != nil {
				return err
			}
		}
	}
}

// startRun makes a run's job, in the queue that only its node works.
func (c *Catalog) startRun(ctx context.Context, tx *sql.Tx, id, node string) error {
	return c.addJob(ctx, tx, runJob{id}, &river.InsertOpts{Queue: cmp.Or(node, runQueue)})
}

// advance dispatches when only the clock or the settings have changed.
func (c *Catalog) advance(ctx context.Context) error {
	return c.db.write(ctx, func(tx *sql.Tx) error { return c.dispatch(ctx, tx) })
}

var errDraining = errors.New("the node is draining")

// inSlot waits for a slot of this node, for as long as ctx lasts, and holds it while f runs.
func (c *Catalog) inSlot(ctx context.Context, lane vetapi.Lane, f func(context.Context) error) (err error) {
	id := newID("work")
	// set leaves the queue with or without the row, whatever an earlier try did.
	set := func(queued bool) error {
		return c.insist(ctx, func(ctx context.Context, tx *sql.Tx) error {
			_, err := tx.ExecContext(ctx, `DELETE FROM runs WHERE id = $1`, id)
			if err == nil && queued {
				err = c.enqueue(ctx, tx, id, lane, "", nil)
			}
			if err != nil {
				return err
			}
			return c.dispatch(ctx, tx)
		})
	}
	if err := set(true); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, set(false)) }()
	for {
		changed, running := c.db.changed(), false
		switch err := c.db.reader.QueryRowContext(ctx, `SELECT running FROM runs WHERE id = $1`, id).Scan(&running); {
		case c.passing(err) && c.pause(ctx):
			continue
		case err != nil:
			return err
		case running:
			return f(ctx)
		case c.draining():
			return errDraining
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
