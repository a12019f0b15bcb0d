package catalog

import (
	"context"
	"database/sql"
	"errors"

	"belljar/internal/store"
	"belljar/internal/vetapi"
	"belljar/report"
)

// nextHead is a tool's head once an audit of what it publishes now is in, and is asked before that is
// stored. One that looked less closely at the same files takes the old one's place only with worse
// news. Otherwise anyone could raise a grade by asking for a static or a quick scan.
func (c *Catalog) nextHead(ctx context.Context, tx *sql.Tx, e entry, gist vetapi.Head) (vetapi.Head, error) {
	var old vetapi.Head
	err := tx.QueryRowContext(ctx, "SELECT gist FROM tools WHERE id = $1 AND head IS NOT NULL", e.Tool).Scan(store.JSON(&old))
	if errors.Is(err, sql.ErrNoRows) {
		return gist, nil
	} else if err != nil || old.Digest != gist.Digest {
		return gist, err
	}
	head, err := c.reportOf(ctx, tx, old.Audit)
	if err != nil {
		return old, err
	}
	onlyRead, shallower := exercised(head) && !exercised(e.Report), sameRelease(old, gist) && depthOf(e.Report) < depthOf(head)
	switch {
	case (onlyRead || shallower) && gist.Score >= old.Score:
		return old, nil
	case !onlyRead:
		return gist, nil
	}
	// A score is lower for the mere lack of a run, so a reading must also have found something new.
	past, err := c.pastAudits(ctx, tx, e.Tool)
	if err != nil {
		return old, err
	}
	if news, err := gained(past, e.Report, gist); err != nil || len(news) == 0 {
		return old, err
	}
	return gist, nil
}

// exercised says whether the tool was run or probed.
func exercised(r *report.Report) bool { return r.Sandbox.State == report.Completed || r.Probe != nil }

func (c *Catalog) setHead(ctx context.Context, tx *sql.Tx, e entry, head vetapi.Head) error {
	if _, err := tx.ExecContext(ctx, `UPDATE tools SET head = $1, gist = $2, checked = $3,
		description = COALESCE(NULLIF($4, ''), description), identity = COALESCE(NULLIF($5, ''), identity) WHERE id = $6`,
		head.Audit, store.JSON(head), c.now().UnixMilli(), blurb(e.Description), e.Identity, e.Tool); err != nil {
		return err
	}
	return c.db.reindex(ctx, tx, e.Tool)
}
