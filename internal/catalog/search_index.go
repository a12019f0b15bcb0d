package catalog

import (
	"context"
	"database/sql"
	"slices"
	"strings"

	"belljar/internal/store"
	"belljar/internal/vetapi"
)

// searchIndex is all that is a database's own in searching.
type searchIndex interface {
	// among is SQL for the values of the JSON list in $1.
	among() string
	// replace stores rows, and notes their places and hashes in the table tools.
	replace(ctx context.Context, tx *sql.Tx, rows []indexRow) error
	syntax() syntax
	// matches returns a statement that selects the place and toolColumns of what a query finds, in order.
	matches(query string, after int64, limit int) (statement string, args []any)
}

// syntax is an index's query language.
type syntax struct{ quote, and, or, but string }

func (s syntax) term(t string) string { return s.quote + t + s.quote }

// placeOf is a tool's row in the index. FTS5 gives rows in this order without sorting them, so with
// the most used first, a search stops as soon as its page is full.
func placeOf(uses, seq int64) int64 {
	const seqBits = 27
	const mostUses = 1<<(63-seqBits) - 1
	return (mostUses-min(uses, mostUses))<<seqBits | seq
}

// indexRow is what the index should hold for a tool, and what it does.
type indexRow struct {
	id, terms, hash, oldHash string
	place                    int64
	oldPlace                 sql.NullInt64
}

const selectIndexRows = "SELECT id, target, kind, name, description, uses, gist, hold, seq, place, indexed FROM tools WHERE "

func readIndexRow(row store.Row) (r indexRow, err error) {
	var t vetapi.Tool
	var seq int64
	err = row.Scan(&r.id, &t.Target, &t.Kind, &t.Name, &t.Description, &t.Uses, store.JSON(&t.Head), store.JSON(&t.Review.Hold), &seq, &r.oldPlace, &r.oldHash)
	r.place, r.terms = placeOf(t.Uses, seq), toolTerms(t)
	r.hash = hashTerm(r.terms)
	return r, err
}

// reindex must follow each change to a tool's description, uses, head or hold.
func (d *database) reindex(ctx context.Context, tx *sql.Tx, ids ...string) error {
	rows, err := store.Rows(ctx, tx, readIndexRow, selectIndexRows+"id IN "+d.index.among(), store.JSON(ids))
	rows = slices.DeleteFunc(rows, func(r indexRow) bool { return r.hash == r.oldHash && r.place == r.oldPlace.Int64 })
	if len(rows) == 0 {
		return err
	}
	return d.index.replace(ctx, tx, rows)
}

// matchStages returns a query for each stage of a search: the tools of that very name, then the
// rest. Typed text gets into them only as quoted letters and digits, or as a hash.
func matchStages(in syntax, who Caller, s vetapi.Search) []string {
	filter := in.term(filterTerm(s, false))
	if held := in.term(filterTerm(s, true)); who.Operator() && held != filter {
		filter = "(" + filter + in.or + held + ")"
	}
	if strings.TrimSpace(s.Query) == "" {
		return []string{filter}
	}
	name := in.term(nameTerm(s.Query))
	stages := []string{name + in.and + filter}
	if words := searchWords(s.Query); len(words) > 0 {
		all := in.term(strings.Join(words, in.quote+in.and+in.quote))
		// Every tool has the term of no filter, so its list is the longest, and narrows nothing.
		if filter != in.term(filterTerm(vetapi.Search{}, false)) {
			all += in.and + filter
		}
		stages = append(stages, "("+all+")"+in.but+name)
	}
	return stages
}
