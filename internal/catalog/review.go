package catalog

import (
	"context"
	"database/sql"
	"strings"
	"time"
	"unicode/utf8"

	"belljar/internal/api"
	"belljar/internal/store"
	"belljar/internal/vetapi"
)

func errHeldBack() error {
	return api.Errorf(api.Forbidden, "an operator holds this tool's grade back for review; try again once the hold is lifted")
}

// approval is a ruling with the score that it was given for.
type approval struct {
	vetapi.Ruling
	Score int `json:"score"`
}

func (a approval) covers(head *vetapi.Head, now time.Time) bool {
	return head != nil && now.Before(a.Expires) && head.Version == a.Version && head.Digest == a.Digest && head.Score >= a.Score
}

func checkReason(reason string, longest int) error {
	if strings.TrimSpace(reason) == "" || utf8.RuneCountInString(reason) > longest {
		return api.Errorf(api.Invalid, "give a reason, of at most %d characters", longest)
	}
	return nil
}

const longestRuling = 1000

// Hold keeps a tool's grade from all but operators. A nil decision lifts the hold.
func (c *Catalog) Hold(ctx context.Context, who Caller, toolID string, d *vetapi.Decision) (vetapi.Review, error) {
	return c.rule(ctx, who, toolID, "hold", d, func(_ vetapi.Tool, r vetapi.Ruling) (any, error) {
		if !d.Expires.IsZero() {
			return nil, api.Errorf(api.Invalid, "a hold stays until it is lifted; leave out the expiry")
		}
		r.Audit = ""
		return r, nil
	})
}

// Approve records an approval of the tool as it is now. A nil decision withdraws it.
func (c *Catalog) Approve(ctx context.Context, who Caller, toolID string, d *vetapi.Decision) (vetapi.Review, error) {
	return c.rule(ctx, who, toolID, "approval", d, func(t vetapi.Tool, r vetapi.Ruling) (any, error) {
		if !d.Expires.After(c.now()) || d.Expires.Year() > 9999 {
			return nil, api.Errorf(api.Invalid, "an approval needs an expiry in the future")
		}
		if t.Head == nil {
			return nil, api.Errorf(api.Conflict, "this tool has no audit to approve; scan it first")
		}
		if d.Audit != "" && d.Audit != t.Head.Audit {
			return nil, api.Errorf(api.Conflict, "the tool's current audit is now %s; read that one, and approve again", t.Head.Audit)
		}
		r.Audit, r.Version, r.Digest = t.Head.Audit, t.Head.Version, t.Head.Digest
		return approval{r, t.Head.Score}, nil
	})
}

// rule sets a tool's hold or approval to what complete makes of a decision.
func (c *Catalog) rule(
	ctx context.Context, who Caller, toolID, column string, d *vetapi.Decision, complete func(vetapi.Tool, vetapi.Ruling) (any, error),
) (review vetapi.Review, err error) {
	if err := who.mustOperate(); err != nil {
		return review, err
	}
	if d != nil {
		if err := checkReason(d.Reason, longestRuling); err != nil {
			return review, err
		}
	}
	err = c.db.write(ctx, func(tx *sql.Tx) error {
		t, err := c.tool(ctx, tx, who, toolID)
		var ruling any
		if err == nil && d != nil {
			ruling, err = complete(t, vetapi.Ruling{Decision: *d, By: who.Name, Date: c.now()})
		}
		if err != nil {
			return err
		}
		if _, err := tx.ExecContext(ctx, "UPDATE tools SET "+column+" = $1 WHERE id = $2", store.JSON(ruling), toolID); err != nil {
			return err
		}
		if t, err = c.tool(ctx, tx, who, toolID); err != nil {
			return err
		}
		review = t.Review
		return c.db.reindex(ctx, tx, toolID)
	})
	return review, err
}
