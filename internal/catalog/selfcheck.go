package catalog

import (
	"context"
	"database/sql"

	"belljar/internal/store"
	"belljar/internal/vetapi"
)

// Selfchecks lists the results of the self-check, newest first. It is for operators.
func (c *Catalog) Selfchecks(ctx context.Context, who Caller, page vetapi.Page) (vetapi.List[vetapi.Selfcheck], error) {
	if err := who.mustOperate(); err != nil {
		return vetapi.List[vetapi.Selfcheck]{}, err
	}
	return selfchecks(ctx, c.db.reader, page)
}

func selfchecks(ctx context.Context, q store.Querier, page vetapi.Page) (vetapi.List[vetapi.Selfcheck], error) {
	return newestFirst(ctx, q, page, func(row store.Row) (result vetapi.Selfcheck, err error) {
		err = row.Scan(store.JSON(&result), &result.ID)
		return result, err
	}, "seq", `SELECT seq, result, seq FROM selfchecks WHERE TRUE`)
}

// StartSelfcheck queues a self-check, whatever the schedule. Requests made before its result is in
// share it. It is for operators.
func (c *Catalog) StartSelfcheck(ctx context.Context, who Caller) error {
	if err := who.mustOperate(); err != nil {
		return err
	}
	return c.db.write(ctx, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `INSERT INTO selfcheck_schedule (id, since, wanted) VALUES (1, $1, 1)
			ON CONFLICT (id) DO UPDATE SET wanted = 1`, c.now().UnixMilli())
		if err == nil {
			err = c.addJob(ctx, tx, selfcheckArgs{}, nil)
		}
		return err
	})
}
