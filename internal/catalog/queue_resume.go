package catalog

import (
	"context"
	"database/sql"
	"errors"
	"io/fs"
	"os"
	"slices"
)

// resume takes up what a single node's last process left. Only one process uses the database, so a job that is
// marked as running was cut short, and River need wait neither for it nor for the old leader.
func (c *Catalog) resume(ctx context.Context) error {
	return c.db.write(ctx, func(tx *sql.Tx) error {
		for _, statement := range []string{
			`UPDATE river_job SET state = 'discarded', finalized_at = attempted_at WHERE state = 'running' AND attempt >= max_attempts`,
			`UPDATE river_job SET state = 'available' WHERE state = 'running'`,
			`DELETE FROM river_leader`,
		} {
			if _, err := tx.ExecContext(ctx, statement); err != nil {
				return err
			}
		}
		return c.resumeRuns(ctx, tx)
	})
}

// resumeRuns clears up after a single node's last process.
func (c *Catalog) resumeRuns(ctx context.Context, tx *sql.Tx) error {
	if _, err := tx.ExecContext(ctx, `DELETE FROM runs WHERE plan = ''`); err != nil {
		return err
	}
	if err := c.renewDeadlines(ctx, tx); err != nil {
		return err
	}
	pending, err := column(ctx, tx, `SELECT id FROM runs`)
	if err != nil {
		return err
	}
	uploads, err := os.ReadDir(c.uploadDir(""))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, upload := range uploads {
		if !slices.Contains(pending, upload.Name()) {
			c.removeUpload(upload.Name())
		}
	}
	return c.dispatch(ctx, tx)
}

// renewDeadlines keeps a run from losing its place for the time that no server was up.
func (c *Catalog) renewDeadlines(ctx context.Context, tx *sql.Tx) error {
	now := c.now()
	_, err := tx.ExecContext(ctx, `UPDATE runs SET deadline = $1 WHERE deadline <= $2`, now.Add(patience).UnixMilli(), now.UnixMilli())
	return err
}
