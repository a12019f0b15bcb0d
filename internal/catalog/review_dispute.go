package catalog

import (
	"context"
	"database/sql"
	"errors"
	"slices"

	"belljar/internal/api"
	"belljar/internal/store"
	"belljar/internal/text"
	"belljar/internal/vetapi"
	"belljar/report"
)

// For each tenant.
const mostOpenDisputes, keptAnswers = 100, 1000

const longestObjection = 2000

// Dispute objects to a finding of a tool's current audit.
func (c *Catalog) Dispute(ctx context.Context, who Caller, toolID string, o vetapi.Objection) (d vetapi.Dispute, err error) {
	if err := checkReason(o.Reason, longestObjection); err != nil {
		return d, err
	}
	t, err := c.Tool(ctx, who, toolID)
	switch {
	case err != nil:
		return d, err
	case heldFrom(who, t):
		return d, errHeldBack()
	case t.Head == nil:
		return d, api.Errorf(api.Conflict, "this tool has no findings to dispute; scan it first")
	}
	r, err := c.reportOf(ctx, c.db.reader, t.Head.Audit)
	if err != nil {
		return d, err
	}
	if !slices.ContainsFunc(r.Findings, func(f report.Finding) bool { return f.Code == o.Code }) {
		return d, api.Errorf(api.Invalid, "the tool's current audit has no finding %q; give the code of one that it has", text.Cut(o.Code, 100))
	}
	d = vetapi.Dispute{ID: newID("dispute"), Objection: o, Tool: t.ID, Target: t.Target, Audit: t.Head.Audit, By: who.Name, Date: c.now()}
	if err := c.db.write(ctx, func(tx *sql.Tx) error { return openDispute(ctx, tx, who.Tenant, d) }); err != nil {
		return vetapi.Dispute{}, err
	}
	return d, nil
}

func openDispute(ctx context.Context, tx *sql.Tx, tenant string, d vetapi.Dispute) error {
	var open, same int
	err := tx.QueryRowContext(ctx, `SELECT COUNT(*), COUNT(*) FILTER (WHERE tool = $1 AND code = $2)
		FROM disputes WHERE tenant = $3 AND answer IS NULL`, d.Tool, d.Code, tenant).Scan(&open, &same)
	switch {
	case err != nil:
		return err
	case same > 0:
		return api.Errorf(api.Conflict, "you already dispute this finding; wait for an operator's answer")
	case open >= mostOpenDisputes:
		return api.Errorf(api.QuotaExceeded, "you have %d open disputes, which is the limit; wait for an operator to answer some", open)
	}
	_, err = tx.ExecContext(ctx, "INSERT INTO disputes (id, tenant, tool, code, body) VALUES ($1, $2, $3, $4, $5)", d.ID, tenant, d.Tool, d.Code, store.JSON(d))
	return err
}

// Disputes lists those of one tool, or of all, newest first. A tenant sees only its own.
func (c *Catalog) Disputes(ctx context.Context, who Caller, toolID string, page vetapi.Page) (vetapi.List[vetapi.Dispute], error) {
	query, args := "SELECT seq, body, answer FROM disputes WHERE (tenant = $1 OR $1 = '')", []any{who.Tenant}
	if toolID != "" {
		if _, err := c.Tool(ctx, who, toolID); err != nil {
			return vetapi.List[vetapi.Dispute]{}, err
		}
		query, args = query+" AND tool = $2", append(args, toolID)
	}
	return newestFirst(ctx, c.db.reader, page, func(row store.Row) (d vetapi.Dispute, err error) {
		err = row.Scan(store.JSON(&d), store.JSON(&d.Answer))
		return d, err
	}, "seq", query, args...)
}

// Answer closes a dispute. It changes no report.
func (c *Catalog) Answer(ctx context.Context, who Caller, id string, a vetapi.Answer) (d vetapi.Dispute, err error) {
	if err := who.mustOperate(); err != nil {
		return d, err
	}
	if err := checkReason(a.Reason, longestRuling); err != nil {
		return d, err
	}
	a.By, a.Date = who.Name, c.now()
	err = c.db.write(ctx, func(tx *sql.Tx) error {
		var tenant string
		err := tx.QueryRowContext(ctx, "SELECT tenant, body FROM disputes WHERE id = $1", id).Scan(&tenant, store.JSON(&d))
		if errors.Is(err, sql.ErrNoRows) {
			return api.Errorf(api.NotFound, "there is no dispute %q; list the disputes to find its id", text.Cut(id, 60))
		} else if err != nil {
			return err
		}
		if _, err := tx.ExecContext(ctx, `DELETE FROM disputes WHERE tenant = $1 AND answer IS NOT NULL AND seq <=
			(SELECT seq FROM disputes WHERE tenant = $1 AND answer IS NOT NULL ORDER BY seq DESC LIMIT 1 OFFSET $2)`, tenant, keptAnswers-1); err != nil {
			return err
		}
		return store.ChangeRows(ctx, tx, api.Errorf(api.Conflict, "this dispute already has an answer, which stays on record"),
			"UPDATE disputes SET answer = $1 WHERE id = $2 AND answer IS NULL", store.JSON(a), id)
	})
	if err != nil {
		return vetapi.Dispute{}, err
	}
	d.Answer = &a
	return d, nil
}
