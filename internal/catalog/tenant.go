package catalog

import (
	"context"
	"database/sql"

	"belljar/internal/api"
)

// ForgetTenant deletes all that is a tenant's own. What it added to the catalogue stays.
func (c *Catalog) ForgetTenant(ctx context.Context, tenant string) error {
	if tenant == "" {
		return api.Errorf(api.Invalid, "name the tenant to forget")
	}
	return c.db.write(ctx, func(tx *sql.Tx) error {
		if err := c.forgetScans(ctx, tx, tenant); err != nil {
			return err
		}
		for _, statement := range []string{
			"DELETE FROM audits WHERE tenant = $1 AND tool IS NULL",
			"DELETE FROM disputes WHERE tenant = $1",
			"DELETE FROM watches WHERE tenant = $1",
			"DELETE FROM notifications WHERE tenant = $1",
			"DELETE FROM deliveries WHERE tenant = $1",
		} {
			if _, err := tx.ExecContext(ctx, statement, tenant); err != nil {
				return err
			}
		}
		return nil
	})
}

// forgetScans deletes a tenant's private scans, and breaks off their runs. Those that it queued for
// the catalogue go on, since others may share them.
func (c *Catalog) forgetScans(ctx context.Context, tx *sql.Tx, tenant string) error {
	ids, err := column(ctx, tx, `DELETE FROM runs WHERE id IN (SELECT id FROM scans WHERE private AND tenant = $1) RETURNING id`, tenant)
	if err != nil {
		return err
	}
	if err := c.disownEverywhere(ctx, tx, tenant); err != nil {
		return err
	}
	c.db.afterCommit(func() {
		c.scans.disown(tenant)
		for _, id := range ids {
			c.scans.forget(id)
			c.removeUpload(id)
		}
	})
	for _, statement := range []string{`DELETE FROM scans WHERE private AND tenant = $1`, `UPDATE runs SET tenant = '' WHERE tenant = $1`} {
		if _, err := tx.ExecContext(ctx, statement, tenant); err != nil {
			return err
		}
	}
	return c.dispatch(ctx, tx)
}
