package catalog

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"belljar/internal/store"
	"belljar/internal/text"
	"belljar/internal/vet"
	"belljar/internal/vetapi"
	"belljar/report"
)

const maxDetail = 500

// scanRow is a row of scans.
type scanRow struct {
	id, target, tool, tenant, identity, audit, detail string
	private, latest                                   bool
	state                                             vetapi.RunState
	created, since                                    int64
}

// findScan returns the first scan that a condition picks, or sql.ErrNoRows.
func findScan(ctx context.Context, q store.Querier, condition string, args ...any) (s scanRow, err error) {
	err = q.QueryRowContext(ctx, `SELECT id, target, tool, tenant, identity, audit, detail, private, latest, state, created, since
		FROM scans WHERE `+condition+` LIMIT 1`, args...).
		Scan(&s.id, &s.target, &s.tool, &s.tenant, &s.identity, &s.audit, &s.detail, &s.private, &s.latest, &s.state, &s.created, &s.since)
	return s, err
}

// sharedScan finds the scan that answers an order: one that is kept, unless a fresh run is wanted, or
// else one that is pending. It has no id if there is none.
func (c *Catalog) sharedScan(ctx context.Context, q store.Querier, o order) (scanRow, error) {
	s, err := findScan(ctx, q, `(request = $1 OR twin = $1) AND (latest OR private OR $2)
		AND (state = 'queued' OR kept > $3 AND NOT $4)
		AND NOT EXISTS (SELECT 1 FROM runs WHERE runs.id = scans.id AND NOT running AND deadline <= $3)
		ORDER BY state = 'queued', seq DESC`,
		o.key(), o.target.Version != "", c.now().UnixMilli(), o.Behavioral)
	if errors.Is(err, sql.ErrNoRows) {
		return scanRow{}, nil
	}
	return s, err
}

func (c *Catalog) shared(ctx context.Context, q store.Querier, o order) (id string, err error) {
	s, err := c.sharedScan(ctx, q, o)
	return s.id, err
}

// store makes a scan of a static result, and queues its run.
func (c *Catalog) store(ctx context.Context, o order, mine *share, result vet.Result, latest bool) (id string, err error) {
	r, now := result.Report, c.now()
	s := scanRow{
		id: o.id, target: o.label(r), tool: o.tool(), private: o.private(), tenant: o.owner(),
		identity: result.Identity, latest: latest, state: vetapi.RunState(r.Sandbox.State),
	}
	if s.state != vetapi.Queued {
		s.detail = text.Cut(r.Sandbox.Detail, maxDetail)
	}
	err = c.db.write(ctx, func(tx *sql.Tx) error {
		if err := c.checkOwner(ctx, tx, o, mine); err != nil {
			return err
		}
		if same, err := c.sharedScan(ctx, tx, o); err != nil || same.id != "" && same.identity == s.identity {
			s.id = same.id
			return err
		}
		if !s.private {
			if _, err := c.ensureTool(ctx, tx, o.target); err != nil {
				return err
			}
		}
		if latest {
			if err := c.supersede(ctx, tx, s); err != nil {
				return err
			}
		}
		audit, err := c.recordScan(ctx, tx, s, r, result.Description)
		if err != nil {
			return err
		}
		if _, err := tx.ExecContext(ctx, `INSERT INTO scans
			(id, seq, request, twin, target, tool, private, tenant, identity, latest, reading, audit, state, detail, created, since, kept, cursory)
			VALUES ($1, (SELECT COALESCE(MAX(seq), 0) + 1 FROM scans), $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $14, $15, $16)`,
			s.id, o.key(), o.twin(r, latest), s.target, s.tool, s.private, s.tenant, s.identity, s.latest, audit, audit, s.state, s.detail,
			now.UnixMilli(), keptUntil(s.state, now), o.Static || o.quick); err != nil {
			return err
		}
		if s.state == vetapi.Queued {
			if err := c.checkQuota(ctx, tx, o); err != nil {
				return err
			}
			if err := c.enqueue(ctx, tx, s.id, o.lane, o.tenant, newPlan(o, result)); err != nil {
				return err
			}
		}
		return c.dispatch(ctx, tx)
	})
	return s.id, err
}

// keptUntil does not keep a run that could not be made: the next request tries again.
func keptUntil(state vetapi.RunState, now time.Time) int64 {
	if state == vetapi.Unavailable {
		return 0
	}
	return now.Add(keepFor).UnixMilli()
}

// supersede makes history of the scans of what a tool published before. A queued run of one is
// dropped, unless somebody waits for it.
func (c *Catalog) supersede(ctx context.Context, tx *sql.Tx, by scanRow) error {
	stale, err := column(ctx, tx, `SELECT id FROM runs JOIN scans USING (id)
		WHERE tool = $1 AND latest AND identity <> $2 AND NOT running AND lane <> $3`, by.tool, by.identity, rank(vetapi.Waited))
	if err != nil {
		return err
	}
	if _, err := tx.ExecContext(ctx, `UPDATE scans SET latest = FALSE WHERE tool = $1 AND latest AND identity <> $2`, by.tool, by.identity); err != nil {
		return err
	}
	for _, id := range stale {
		if err := c.giveUp(ctx, tx, id, vetapi.NotRun, "The tool changed while the run waited, and the newer one was scanned in its place."); err != nil {
			return err
		}
		if _, err := tx.ExecContext(ctx, `UPDATE scans SET kept = 0 WHERE id = $1`, id); err != nil {
			return err
		}
	}
	return nil
}

// recordScan keeps a scan's report as an audit.
func (c *Catalog) recordScan(ctx context.Context, tx *sql.Tx, s scanRow, r *report.Report, description string) (audit string, err error) {
	e := entry{Tenant: s.tenant, Report: r, Description: description, Identity: s.identity, Current: s.latest}
	if !s.private {
		e.Tool = s.tool
	}
	return c.record(ctx, tx, e)
}

// settle ends a scan's run with its last report, and frees its place. It does nothing if the run has
// ended already, so the score moves once.
func (c *Catalog) settle(ctx context.Context, tx *sql.Tx, id string, r *report.Report) error {
	var stored string
	if err := tx.QueryRowContext(ctx, `DELETE FROM runs WHERE id = $1 RETURNING plan`, id).Scan(&stored); errors.Is(err, sql.ErrNoRows) {
		return nil
	} else if err != nil {
		return err
	}
	p, _ := readPlan(stored) // One that cannot be read is being given up, and only its description is lost.
	s, err := findScan(ctx, tx, "id = $1", id)
	if err != nil {
		return err
	}
	if s.audit, err = c.recordScan(ctx, tx, s, r, p.Description); err != nil {
		return err
	}
	if s.state = vetapi.RunState(r.Sandbox.State); s.state != vetapi.Completed {
		s.detail = text.Cut(r.Sandbox.Detail, maxDetail)
	}
	now := c.now()
	_, err = tx.ExecContext(ctx, `UPDATE scans SET audit = $1, state = $2, detail = $3, since = $4, kept = $5 WHERE id = $6`,
		s.audit, s.state, s.detail, now.UnixMilli(), keptUntil(s.state, now), id)
	if p.Upload != "" {
		c.db.afterCommit(func() { c.removeUpload(id) })
	}
	return err
}

// giveUp ends a run that was not made. The static result stands, signed again with the reason.
func (c *Catalog) giveUp(ctx context.Context, tx *sql.Tx, id string, state vetapi.RunState, why string) error {
	s, err := findScan(ctx, tx, "id = $1 AND state = 'queued'", id)
	if errors.Is(err, sql.ErrNoRows) {
		return nil
	} else if err != nil {
		return err
	}
	r, err := c.reportOf(ctx, tx, s.audit)
	if err != nil {
		return err
	}
	// The words for Unavailable blame the machine, and the cause may as well be the queue or the target.
	vet.Restate(r, report.NotRun, why)
	r.Sandbox.State = string(state)
	if err := c.config.Sign(r); err != nil {
		return err
	}
	return c.settle(ctx, tx, id, r)
}
