package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"fmt"
)

// Querier is a transaction or a database.
type Querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

// Row is one row of an answer.
type Row interface{ Scan(into ...any) error }

// EachRow runs a query, and hands its rows to read until that fails.
func EachRow(ctx context.Context, q Querier, read func(Row) error, query string, args ...any) error {
	rows, err := q.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := read(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

// ChangeRows runs a statement, and returns missing if it touched no row.
func ChangeRows(ctx context.Context, tx *sql.Tx, missing error, statement string, args ...any) error {
	result, err := tx.ExecContext(ctx, statement, args...)
	if err != nil {
		return err
	}
	if n, err := result.RowsAffected(); err != nil || n > 0 {
		return err
	}
	return missing
}

// Rows reads all that a query gives. The list is never nil.
func Rows[T any](ctx context.Context, q Querier, read func(Row) (T, error), query string, args ...any) ([]T, error) {
	items := []T{}
	err := EachRow(ctx, q, func(row Row) error {
		item, err := read(row)
		items = append(items, item)
		return err
	}, query, args...)
	if err != nil {
		return nil, err
	}
	return items, nil
}

// Column can be a statement's argument, and a place to scan into.
type Column interface {
	driver.Valuer
	sql.Scanner
}

// JSON writes a value as JSON text, or reads such text into what it points to. A nil pointer is NULL.
func JSON(value any) Column { return jsonColumn{value} }

type jsonColumn struct{ value any }

func (j jsonColumn) Value() (driver.Value, error) {
	data, err := json.Marshal(j.value)
	if err != nil || string(data) == "null" {
		return nil, err
	}
	return string(data), nil
}

func (j jsonColumn) Scan(column any) error {
	switch column := column.(type) {
	case nil:
		return nil
	case string:
		return json.Unmarshal([]byte(column), j.value)
	}
	return fmt.Errorf("a column of JSON holds %T", column)
}
