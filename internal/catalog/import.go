package catalog

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"belljar/internal/objects"
	"belljar/internal/store"
)

// importBatch is how many rows go into one statement.
const importBatch = 200

// Import copies the catalogue of a stopped single node, whose Config.Dir was dir, into a cluster's,
// which must be empty. tx is a transaction on to, and nothing shows until the caller commits it.
// Import returns the number of rows of each table, with the pending "jobs" and waiting "uploads".
func Import(ctx context.Context, dir string, to *store.Postgres, bucket *objects.Bucket, tx *sql.Tx) (counts map[string]int, err error) {
	path, counts := filepath.Join(dir, databaseFile), map[string]int{}
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return counts, nil
	}
	from, err := openDatabase(path)
	if err != nil {
		return nil, fmt.Errorf("cannot open the catalogue %s: %w", path, err)
	}
	defer func() { err = errors.Join(err, from.close()) }()
	if err := migratePostgres(ctx, to); err != nil {
		return nil, err
	}
	// In the order of their making, no table refers to a later one. The search index is made anew.
	tables, err := column(ctx, from.reader, `SELECT name FROM sqlite_schema WHERE type = 'table' AND name <> 'goose_db_version'
		AND name NOT GLOB 'sqlite_*' AND name NOT GLOB 'river_*' AND name NOT GLOB 'tool_terms*' ORDER BY rowid`)
	if err != nil {
		return nil, err
	}
	if err := claimEmpty(ctx, tx, tables); err != nil {
		return nil, err
	}
	for _, table := range tables {
		if counts[table], err = copyTable(ctx, from.reader, tx, table); err != nil {
			return nil, fmt.Errorf("cannot copy the catalogue's table %s: %w", table, err)
		}
	}
	if counts["jobs"], err = copyJobs(ctx, from.reader, tx); err != nil {
		return nil, fmt.Errorf("cannot copy the catalogue's jobs: %w", err)
	}
	if counts["uploads"], err = copyUploads(ctx, dir, bucket, tx); err != nil {
		return nil, fmt.Errorf("cannot copy a waiting upload: %w", err)
	}
	if err := indexAll(ctx, tx); err != nil {
		return nil, fmt.Errorf("cannot index the catalogue: %w", err)
	}
	// Every run waits for a slot again, and gets its job with that.
	_, err = tx.ExecContext(ctx, `DELETE FROM runs WHERE plan = ''; UPDATE runs SET running = FALSE; ANALYZE tool_terms, `+strings.Join(tables, ", "))
	return counts, err
}

// claimEmpty keeps every node from writing until the transaction ends.
func claimEmpty(ctx context.Context, tx *sql.Tx, tables []string) error {
	if _, err := tx.ExecContext(ctx, `SELECT pg_advisory_xact_lock($1, 0)`, writeLock); err != nil {
		return err
	}
	// A node that has only started has written these.
	if _, err := tx.ExecContext(ctx, `DELETE FROM selfcheck_schedule; DELETE FROM feeds`); err != nil {
		return err
	}
	for _, table := range tables {
		var used bool
		if err := tx.QueryRowContext(ctx, `SELECT EXISTS (SELECT 1 FROM `+table+`)`).Scan(&used); err != nil {
			return err
		} else if used {
			return fmt.Errorf("the cluster's catalogue already has %s; import into a new database", table)
		}
	}
	return nil
}

func copyTable(ctx context.Context, from *sql.DB, tx *sql.Tx, table string) (n int, err error) {
	rows, err := from.QueryContext(ctx, "SELECT * FROM "+table)
	if err != nil {
		return 0, err
	}
	defer rows.Close()
	columns, err := rows.ColumnTypes()
	if err != nil {
		return 0, err
	}
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.Name()
	}
	var tuples []string
	var values []any
	flush := func() (err error) {
		if len(tuples) > 0 {
			_, err = tx.ExecContext(ctx, fmt.Sprintf("INSERT INTO %s (%s) VALUES %s", table, strings.Join(names, ", "), strings.Join(tuples, ", ")), values...)
		}
		tuples, values = nil, nil
		return err
	}
	for ; rows.Next(); n++ {
		row, err := portableRow(rows, columns)
		if err != nil {
			return 0, err
		}
		marks := make([]string, len(row))
		for i := range marks {
			marks[i] = fmt.Sprint("$", len(values)+i+1)
		}
		if tuples, values = append(tuples, "("+strings.Join(marks, ", ")+")"), append(values, row...); len(tuples) == importBatch {
			if err := flush(); err != nil {
				return 0, err
			}
		}
	}
	if err := errors.Join(rows.Err(), flush()); err != nil || !slices.Contains(names, "seq") {
		return n, err
	}
	// Where no sequence feeds the column, this does nothing.
	_, err = tx.ExecContext(ctx, `SELECT setval(pg_get_serial_sequence($1, 'seq'), MAX(seq)) FROM `+table, table)
	return n, err
}

// portableRow reads a row of SQLite's as values that Postgres takes.
func portableRow(rows *sql.Rows, columns []*sql.ColumnType) ([]any, error) {
	row, into := make([]any, len(columns)), make([]any, len(columns))
	for i := range row {
		into[i] = &row[i]
	}
	if err := rows.Scan(into...); err != nil {
		return nil, err
	}
	for i, value := range row {
		switch value := value.(type) {
		case string:
			row[i] = storable(value)
		case int64:
			if columns[i].DatabaseTypeName() == "BOOLEAN" {
				row[i] = value != 0
			}
		}
	}
	return row, nil
}

// copyJobs copies River's pending jobs, but for those of runs. One that was cut short is due again.
func copyJobs(ctx context.Context, from *sql.DB, tx *sql.Tx) (int, error) {
	jobs, err := column(ctx, from, `SELECT json_object('kind', kind, 'queue', queue, 'args', json(args), 'priority', priority,
		'attempt', MIN(attempt, max_attempts - 1), 'max_attempts', max_attempts, 'scheduled_at', strftime('%Y-%m-%dT%H:%M:%fZ', scheduled_at))
		FROM river_job WHERE finalized_at IS NULL AND kind <> 'run' ORDER BY id`)
	const columns = "kind, queue, args, priority, attempt, max_attempts, scheduled_at"
	for i := 0; i < len(jobs) && err == nil; i++ {
		_, err = tx.ExecContext(ctx, `INSERT INTO river_job (state, `+columns+`) SELECT 'available', `+columns+`
			FROM json_populate_record(NULL::river_job, $1::text::json)`, jobs[i])
	}
	return len(jobs), err
}

func copyUploads(ctx context.Context, dir string, bucket *objects.Bucket, tx *sql.Tx) (n int, err error) {
	type run struct{ id, plan string }
	runs, err := store.Rows(ctx, tx, func(row store.Row) (r run, err error) {
		err = row.Scan(&r.id, &r.plan)
		return r, err
	}, `SELECT id, plan FROM runs`)
	if err != nil {
		return 0, err
	}
	for _, r := range runs {
		p, err := readPlan(r.plan)
		if err != nil || p.Upload == "" {
			continue // A plan that cannot be read ends its run with that reason.
		}
		ref, err := bucket.PutFile(ctx, uploadKey(r.id), filepath.Join(dir, uploadsFolder, r.id, p.Upload))
		if err != nil {
			return 0, err
		}
		p.Object = &ref
		stored, err := json.Marshal(p)
		if err == nil {
			_, err = tx.ExecContext(ctx, `WITH noted AS (INSERT INTO uploads (id) VALUES ($1)) UPDATE runs SET plan = $2 WHERE id = $1`, r.id, string(stored))
		}
		if err != nil {
			return 0, err
		}
		n++
	}
	return n, nil
}

func indexAll(ctx context.Context, tx *sql.Tx) error {
	for after := ""; ; {
		rows, err := store.Rows(ctx, tx, readIndexRow, selectIndexRows+`id > $1 ORDER BY id LIMIT $2`, after, importBatch)
		if len(rows) == 0 {
			return err
		}
		if err := (postgresIndex{}).replace(ctx, tx, rows); err != nil {
			return err
		}
		after = rows[len(rows)-1].id
	}
}
