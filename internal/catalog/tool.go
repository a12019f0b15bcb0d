package catalog

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/hex"
	"errors"
	"strings"
	"time"

	"belljar/internal/api"
	"belljar/internal/store"
	"belljar/internal/text"
	"belljar/internal/vet/source"
	"belljar/internal/vetapi"
)

// toolID is the id of the tool with a canonical target, on every server.
func toolID(canonical string) string {
	sum := sha256.Sum256([]byte(canonical))
	return "tool-" + hex.EncodeToString(sum[:12])
}

// toolName is a canonical target without its scheme.
func toolName(canonical string) string {
	_, name, _ := strings.Cut(canonical, ":")
	return strings.TrimPrefix(name, "//")
}

// blurb makes a target's own description fit for a list.
func blurb(description string) string {
	const longest = 300
	return text.Cut(strings.Join(strings.Fields(storable(text.Cut(description, 4*longest))), " "), longest)
}

// insertTool takes the id, target, kind, name, description and uses.
const insertTool = `INSERT INTO tools (id, target, kind, name, description, uses, seq)
	VALUES ($1, $2, $3, $4, $5, $6, (SELECT COALESCE(MAX(seq), 0) + 1 FROM tools)) ON CONFLICT (id) `

// ensureTool enters a target in the catalogue, if it is not there.
func (c *Catalog) ensureTool(ctx context.Context, tx *sql.Tx, target source.Target) (id string, err error) {
	canonical := target.Canonical()
	id = toolID(canonical)
	if _, err := tx.ExecContext(ctx, insertTool+"DO NOTHING", id, canonical, target.Kind, toolName(canonical), "", 0); err != nil {
		return "", err
	}
	return id, c.db.reindex(ctx, tx, id)
}

// Tool returns one entry of the catalogue.
func (c *Catalog) Tool(ctx context.Context, who Caller, id string) (vetapi.Tool, error) {
	return c.tool(ctx, c.db.reader, who, id)
}

func (c *Catalog) tool(ctx context.Context, q store.Querier, who Caller, id string) (vetapi.Tool, error) {
	t, err := c.readTool(who, q.QueryRowContext(ctx, "SELECT "+toolColumns+" FROM tools WHERE id = $1", id))
	if errors.Is(err, sql.ErrNoRows) {
		err = api.Errorf(api.NotFound, "the catalogue has no tool %q; search for it, or scan it to add it", text.Cut(id, 60))
		if target, bad := source.ParsePublic(id); bad == nil {
			err = api.Errorf(api.NotFound, "a tool is named by its id, not its target; that one's is %s, once it has been scanned", toolID(target.Canonical()))
		}
	}
	return t, err
}

const toolColumns = "id, target, kind, name, description, uses, checked, gist, hold, approval"

// readTool reads toolColumns, and leaves out what the caller may not see and what has lapsed.
func (c *Catalog) readTool(who Caller, row store.Row) (t vetapi.Tool, err error) {
	var checked int64
	var approved *approval
	if err := row.Scan(&t.ID, &t.Target, &t.Kind, &t.Name, &t.Description, &t.Uses, &checked,
		store.JSON(&t.Head), store.JSON(&t.Review.Hold), store.JSON(&approved)); err != nil {
		return vetapi.Tool{}, err
	}
	if checked != 0 {
		t.Checked = time.UnixMilli(checked).UTC()
	}
	if heldFrom(who, t) {
		t.Head = nil
	}
	if approved != nil && approved.covers(t.Head, c.now()) {
		t.Review.Approval = &approved.Ruling
	}
	return t, nil
}

func heldFrom(who Caller, t vetapi.Tool) bool { return t.Review.Hold != nil && !who.Operator() }
