package catalog

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"math"
	"strconv"

	"belljar/internal/api"
	"belljar/internal/store"
	"belljar/internal/vetapi"
)

const usualPage, largestPage = 50, 200

func pageLimit(page vetapi.Page) (int, error) {
	if page.Limit < 0 || page.Limit > largestPage {
		return 0, api.Errorf(api.Invalid, "a page cannot hold %d items; give a limit from 1 to %d", page.Limit, largestPage)
	}
	return cmp.Or(page.Limit, usualPage), nil
}

func badCursor() error {
	return api.Errorf(api.Invalid, "`after` is not the `next` of a page of this list; leave it out to start again")
}

// keyedRow takes the first column of a row for its key.
type keyedRow struct {
	store.Row
	key *int64
}

func (r keyedRow) Scan(into ...any) error { return r.Row.Scan(append([]any{r.key}, into...)...) }

// newestFirst reads a page of a query that selects its key first and ends in a WHERE clause. read
// gets the other columns.
func newestFirst[T any](
	ctx context.Context, q store.Querier, page vetapi.Page, read func(store.Row) (T, error), key, query string, args ...any,
) (list vetapi.List[T], err error) {
	limit, err := pageLimit(page)
	if err != nil {
		return list, err
	}
	before := int64(math.MaxInt64)
	if page.After != "" {
		if before, err = strconv.ParseInt(page.After, 10, 64); err != nil {
			return list, badCursor()
		}
	}
	query += fmt.Sprintf(" AND %s < $%d ORDER BY %[1]s DESC LIMIT %[3]d", key, len(args)+1, limit+1)
	var keys []int64
	list.Items, err = store.Rows(ctx, q, func(row store.Row) (T, error) {
		keys = append(keys, 0)
		return read(keyedRow{row, &keys[len(keys)-1]})
	}, query, append(args, before)...)
	if len(list.Items) > limit {
		list.Items, list.Next = list.Items[:limit], strconv.FormatInt(keys[limit-1], 10)
	}
	return list, err
}

// readJSON reads a row of one column.
func readJSON[T any](row store.Row) (value T, err error) {
	err = row.Scan(store.JSON(&value))
	return value, err
}

// keepNewest deletes all but the last n of a tenant's rows in a table.
func keepNewest(ctx context.Context, tx *sql.Tx, table, tenant string, n int) error {
	_, err := tx.ExecContext(ctx, fmt.Sprintf(`DELETE FROM %s WHERE tenant = $1
		AND seq <= (SELECT seq FROM %[1]s WHERE tenant = $1 ORDER BY seq DESC LIMIT 1 OFFSET $2)`, table), tenant, n)
	return err
}

// column returns the one column of text that a query yields.
func column(ctx context.Context, q store.Querier, query string, args ...any) ([]string, error) {
	return store.Rows(ctx, q, func(row store.Row) (value string, err error) {
		err = row.Scan(&value)
		return value, err
	}, query, args...)
}
