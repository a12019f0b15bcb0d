package catalog

import (
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/base64"
	"errors"
	"time"

	"belljar/internal/api"
	"belljar/internal/store"
	"belljar/internal/text"
	"belljar/internal/vetapi"
)

// For each tenant.
const mostWatches, mostWatchesOfTool = 1000, 5

const longestWebhook = 2000

// Watch asks to be told when a tool gets worse. Without a webhook, asking again gives the same watch.
func (c *Catalog) Watch(ctx context.Context, who Caller, request vetapi.WatchRequest) (vetapi.Watch, error) {
	t, err := c.Tool(ctx, who, request.Tool)
	if err != nil {
		return vetapi.Watch{}, err
	}
	w := vetapi.Watch{ID: newID("watch"), WatchRequest: request, Target: t.Target, Created: c.now().Truncate(time.Millisecond)}
	if len(w.Webhook) > longestWebhook {
		return vetapi.Watch{}, api.Errorf(api.Invalid, "the webhook's URL is longer than %d bytes; give a shorter one", longestWebhook)
	}
	if w.Webhook != "" {
		if err := c.settings.Load().Guard.CheckURL(w.Webhook); err != nil {
			return vetapi.Watch{}, api.Errorf(api.Invalid, "cannot use this webhook: %v", err)
		}
		key := make([]byte, 32)
		_, _ = rand.Read(key) // It never fails.
		w.Secret = "whsec_" + base64.StdEncoding.EncodeToString(key)
	}
	err = c.db.write(ctx, func(tx *sql.Tx) error {
		old, err := readWatch(tx.QueryRowContext(ctx, selectWatches+" AND w.tool = $2 AND w.webhook = $3", who.Tenant, w.Tool, w.Webhook))
		switch {
		case errors.Is(err, sql.ErrNoRows):
			return addWatch(ctx, tx, who.Tenant, w)
		case err == nil && w.Webhook != "":
			return api.Errorf(api.Conflict, "%s already posts this tool's changes there; to get a new secret, delete it and watch again", old.ID)
		}
		w = old
		return err
	})
	if err != nil {
		return vetapi.Watch{}, err
	}
	return w, nil
}

func addWatch(ctx context.Context, tx *sql.Tx, tenant string, w vetapi.Watch) error {
	var all, ofTool int
	err := tx.QueryRowContext(ctx, "SELECT COUNT(*), COUNT(*) FILTER (WHERE tool = $1) FROM watches WHERE tenant = $2", w.Tool, tenant).Scan(&all, &ofTool)
	if err != nil {
		return err
	}
	if all >= mostWatches || ofTool >= mostWatchesOfTool {
		return api.Errorf(api.QuotaExceeded, "you may have %d watches, and %d of one tool; delete one first", mostWatches, mostWatchesOfTool)
	}
	_, err = tx.ExecContext(ctx, "INSERT INTO watches (id, tenant, tool, webhook, secret, created) VALUES ($1, $2, $3, $4, $5, $6)",
		w.ID, tenant, w.Tool, w.Webhook, w.Secret, w.Created.UnixMilli())
	return err
}

const selectWatches = "SELECT w.id, w.tool, w.webhook, t.target, w.created FROM watches w JOIN tools t ON t.id = w.tool WHERE w.tenant = $1"

func readWatch(row store.Row) (w vetapi.Watch, err error) {
	var created int64
	err = row.Scan(&w.ID, &w.Tool, &w.Webhook, &w.Target, &created)
	w.Created = time.UnixMilli(created).UTC()
	return w, err
}

// Watches lists the caller's own, newest first, without their secrets.
func (c *Catalog) Watches(ctx context.Context, who Caller) ([]vetapi.Watch, error) {
	return store.Rows(ctx, c.db.reader, readWatch, selectWatches+" ORDER BY w.seq DESC", who.Tenant)
}

// Unwatch deletes one of the caller's watches, which also ends its retries.
func (c *Catalog) Unwatch(ctx context.Context, who Caller, id string) error {
	return c.db.write(ctx, func(tx *sql.Tx) error {
		return store.ChangeRows(ctx, tx, api.Errorf(api.NotFound, "you have no watch %q; list your watches to find its id", text.Cut(id, 60)),
			"DELETE FROM watches WHERE id = $1 AND tenant = $2", id, who.Tenant)
	})
}
