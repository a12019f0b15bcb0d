package fleet

import (
	"context"
	"database/sql"

	"belljar/internal/api"
	"belljar/internal/store"
)

const (
	// whereTemplate takes a tenant and a name.
	whereTemplate = `tenant = $1 AND name = $2 AND name <> ''`
	// whereOwned takes a caller's tenant, and whether templates are wanted.
	whereOwned = `($1 = '' OR tenant = $1) AND (name <> '') = $2`
)

func snapshotsIn(ctx context.Context, tx *sql.Tx, query string, values ...any) ([]snapshotRow, error) {
	return gather(ctx, tx, func(row *snapshotRow) []any { return []any{store.JSON(row)} }, query, values...)
}

func (l ledger) snapshots(ctx context.Context, where string, values ...any) ([]snapshotRow, error) {
	return read(ctx, l, func(ctx context.Context, tx *sql.Tx) ([]snapshotRow, error) {
		return snapshotsIn(ctx, tx, `SELECT doc FROM snapshots WHERE `+where, values...)
	})
}

// addSnapshot also deletes, and returns, any template of the same name. limit is on the cluster's snapshots, or 0.
func (l ledger) addSnapshot(row snapshotRow, limit int) (replaced []snapshotRow, err error) {
	err = l.db.Now(store.Do(func(ctx context.Context, tx *sql.Tx) error {
		t, err := lockTenant(ctx, tx, row.Tenant)
		if err == nil && row.Name != "" {
			if err = lock(ctx, tx, "template", row.Tenant+" "+row.Name); err == nil {
				replaced, err = snapshotsIn(ctx, tx, `SELECT doc FROM snapshots WHERE `+whereTemplate+` FOR UPDATE`, row.Tenant, row.Name)
			}
		}
		if err == nil {
			err = checkQuota(ctx, tx, t, row.growth(replaced))
		}
		switch {
		case err != nil:
		case len(replaced) > 0:
			err = l.db.Apply(ctx, tx, store.Snapshots.Delete(replaced[0].ID))
		case limit > 0:
			err = checkSnapshotLimit(ctx, tx, limit)
		}
		return err
	}), store.Snapshots.Put(row.ID, row))
	return replaced, err
}

func checkSnapshotLimit(ctx context.Context, tx *sql.Tx, limit int) error {
	var used api.Amounts
	if err := lock(ctx, tx, "snapshots", ""); err != nil {
		return err
	} else if err := tx.QueryRowContext(ctx, `SELECT COUNT(*) FROM snapshots`).Scan(&used.Snapshots); err != nil {
		return err
	}
	return overLimit(used, api.Amounts{Snapshots: 1}, api.Amounts{Snapshots: limit})
}

// removeTenant deletes a tenant and its snapshots, which it returns, and condemns its sandboxes. It leaves
// their rows to their owners, and so waits for no lock of theirs.
func (l ledger) removeTenant(name string) (deleted []snapshotRow, err error) {
	err = l.db.Now(store.Do(func(ctx context.Context, tx *sql.Tx) error {
		// This waits for the claims and checkpoints that are being committed.
		found, err := gather(ctx, tx, func(id *string) []any { return []any{id} }, `DELETE FROM tenants WHERE id = $1 RETURNING id`, name)
		if err != nil {
			return err
		} else if len(found) == 0 {
			return errNoTenant(name)
		}
		deleted, err = snapshotsIn(ctx, tx, `DELETE FROM snapshots WHERE tenant = $1 RETURNING doc`, name)
		return err
	}), store.SQL(`INSERT INTO condemned SELECT id FROM sandboxes WHERE tenant = $1 ON CONFLICT DO NOTHING`, name), store.Disown(name))
	return deleted, err
}

// disownEntries keeps the last entries of a condemned sandbox from a later tenant of the same name.
func disownEntries(r record) store.Change {
	return store.SQL(`UPDATE usage SET tenant = '' WHERE tenant = $1 AND strpos(doc, $2) > 0`, r.Tenant, r.ID)
}
