package catalog

import (
	"context"
	"database/sql"
	"time"
)

// keepPrivate is how long a private scan and its reports stay.
const keepPrivate = 30 * 24 * time.Hour

type pruneJob struct{}

func (pruneJob) Kind() string { return "prune_scans" }

// pruneScans deletes old private scans. The catalogue's are history, and stay.
func (c *Catalog) pruneScans(ctx context.Context) error {
	return c.db.write(ctx, func(tx *sql.Tx) error {
		const old = ` FROM scans WHERE private AND created < $1 AND state <> 'queued'`
		before := c.now().Add(-keepPrivate).UnixMilli()
		for _, statement := range []string{`DELETE FROM audits WHERE id IN (SELECT audit` + old + ` UNION SELECT reading` + old + `)`, `DELETE` + old} {
			if _, err := tx.ExecContext(ctx, statement, before); err != nil {
				return err
			}
		}
		return c.dispatch(ctx, tx)
	})
}
