package catalog

import (
	"bytes"
	"compress/gzip"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"belljar/internal/api"
	"belljar/internal/show"
	"belljar/internal/store"
	"belljar/internal/text"
	"belljar/internal/vetapi"
	"belljar/report"
)

// entry is a signed report on its way into the history.
type entry struct {
	// Tool is empty for a report that is private to Tenant.
	Tool, Tenant          string
	Report                *report.Report
	Description, Identity string
	// Current says that it is of what is published now, so it may become the head and alert watches.
	Current bool
}

// How closely an audit looked.
const (
	depthRead = iota
	depthRan
	depthStarted
	depthProbed
)

func depthOf(r *report.Report) int {
	switch {
	case r.Sandbox.State != report.Completed:
		return depthRead
	case !r.Sandbox.Started:
		return depthRan
	case !slices.ContainsFunc(r.Sandbox.Calls, func(call report.Call) bool { return call.Probe != "" }):
		return depthStarted
	}
	return depthProbed
}

func gistOf(audit string, r *report.Report) vetapi.Head {
	head := vetapi.Head{
		Audit: audit, Date: r.Date, Version: text.Cut(r.Target.Version, 200), Digest: r.Target.Digest,
		Verdict: r.Verdict, Grade: r.Grade, Score: r.Score, Examined: r.Examined, Sandbox: show.SandboxClause(r),
	}
	for _, f := range r.Findings {
		if f.Severity != report.Note {
			head.Findings++
		}
	}
	return head
}

func sameRelease(a, b vetapi.Head) bool { return a.Version == b.Version && a.Digest == b.Digest }

// record keeps a report, moves the tool's head to it, and tells the tool's watches what it adds.
func (c *Catalog) record(ctx context.Context, tx *sql.Tx, e entry) (audit string, err error) {
	audit = newID("audit")
	gist, current := gistOf(audit, e.Report), e.Current && e.Tool != ""
	packed, err := packReport(e.Report)
	if err != nil {
		return "", err
	}
	var told []string
	var head vetapi.Head
	if current {
		if told, err = c.tellWatches(ctx, tx, e, gist); err != nil {
			return "", err
		}
		if head, err = c.nextHead(ctx, tx, e, gist); err != nil {
			return "", err
		}
	}
	if e.Tool != "" {
		e.Tenant = ""
	}
	_, err = tx.ExecContext(ctx, "INSERT INTO audits (id, tool, tenant, depth, gist, told, report) VALUES ($1, NULLIF($2, ''), $3, $4, $5, $6, $7)",
		audit, e.Tool, e.Tenant, sql.Null[int]{V: depthOf(e.Report), Valid: current}, store.JSON(gist), store.JSON(append([]string{}, told...)), packed)
	if err == nil && current {
		err = c.setHead(ctx, tx, e, head)
	}
	return audit, err
}

func packReport(r *report.Report) ([]byte, error) {
	data, err := show.JSON(r)
	if err != nil {
		return nil, err
	}
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err = w.Write(data)
	err = errors.Join(err, w.Close())
	return packed.Bytes(), err
}

func noAudit(id string) error {
	return api.Errorf(api.NotFound, "there is no audit %q; a tool's history lists its audits", text.Cut(id, 60))
}

// reportOf returns an audit's report, whoever it belongs to.
func (c *Catalog) reportOf(ctx context.Context, q store.Querier, audit string) (*report.Report, error) {
	var packed []byte
	if err := q.QueryRowContext(ctx, "SELECT report FROM audits WHERE id = $1", audit).Scan(&packed); errors.Is(err, sql.ErrNoRows) {
		return nil, noAudit(audit)
	} else if err != nil {
		return nil, err
	}
	r := new(report.Report)
	data, err := gzip.NewReader(bytes.NewReader(packed))
	if err == nil {
		err = json.NewDecoder(data).Decode(r)
	}
	if err != nil {
		return nil, fmt.Errorf("the stored report of %s is damaged: %w", audit, err)
	}
	return r, nil
}

// Audit returns a report as it was signed.
func (c *Catalog) Audit(ctx context.Context, who Caller, id string) (*report.Report, error) {
	var tenant string
	var private, held bool
	err := c.db.reader.QueryRowContext(ctx, `SELECT a.tenant, a.tool IS NULL, t.hold IS NOT NULL
		FROM audits a LEFT JOIN tools t ON t.id = a.tool WHERE a.id = $1`, id).Scan(&tenant, &private, &held)
	switch {
	case errors.Is(err, sql.ErrNoRows), err == nil && private && !who.Operator() && tenant != who.Tenant:
		return nil, noAudit(id)
	case err != nil:
		return nil, err
	case held && !who.Operator():
		return nil, errHeldBack()
	}
	return c.reportOf(ctx, c.db.reader, id)
}

// History lists a tool's audits, newest first. It is empty while the grade is held back.
func (c *Catalog) History(ctx context.Context, who Caller, toolID string, page vetapi.Page) (vetapi.List[vetapi.Head], error) {
	if _, err := c.Tool(ctx, who, toolID); err != nil {
		return vetapi.List[vetapi.Head]{}, err
	}
	return newestFirst(ctx, c.db.reader, page, readJSON[vetapi.Head], "a.seq",
		"SELECT a.seq, a.gist FROM audits a JOIN tools t ON t.id = a.tool WHERE a.tool = $1 AND (t.hold IS NULL OR $2)", toolID, who.Operator())
}
