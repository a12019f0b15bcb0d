package catalog

import (
	"context"
	"database/sql"
	"slices"

	"belljar/internal/api"
	"belljar/internal/store"
	"belljar/internal/text"
	"belljar/internal/vetapi"
)

// keptNotifications is for each tenant.
const keptNotifications = 1000

// tellWatches notifies those who watch a tool of what an audit adds, before it is stored. It returns the
// changes of definitions that it told them of.
func (c *Catalog) tellWatches(ctx context.Context, tx *sql.Tx, e entry, gist vetapi.Head) (told []string, err error) {
	type watcher struct {
		id, tenant string
		posts      bool
	}
	watchers, err := store.Rows(ctx, tx, func(row store.Row) (w watcher, err error) {
		err = row.Scan(&w.id, &w.tenant, &w.posts)
		return w, err
	}, "SELECT id, tenant, webhook <> '' FROM watches WHERE tool = $1 ORDER BY seq", e.Tool)
	if err != nil || len(watchers) == 0 {
		return nil, err
	}
	n, told, err := c.changeOf(ctx, tx, e, gist)
	if err != nil || len(n.Reasons) == 0 {
		return nil, err
	}
	ids := map[string]string{} // A tenant gets one notification, however many watches it has.
	for _, w := range watchers {
		if ids[w.tenant] == "" {
			if ids[w.tenant], err = c.notify(ctx, tx, w.tenant, n); err != nil {
				return nil, err
			}
		}
		if w.posts {
			if err := c.addJob(ctx, tx, webhookJob{Notification: ids[w.tenant], Watch: w.id}, nil); err != nil {
				return nil, err
			}
		}
	}
	return told, nil
}

// changeOf has no reasons if an audit adds nothing, or is the tool's first.
func (c *Catalog) changeOf(ctx context.Context, tx *sql.Tx, e entry, gist vetapi.Head) (n vetapi.Notification, told []string, err error) {
	past, err := c.pastAudits(ctx, tx, e.Tool)
	if err != nil || len(past) == 0 {
		return n, nil, err
	}
	gains, err := gained(past, e.Report, gist)
	if err != nil {
		return n, nil, err
	}
	definitions, told, err := redefined(past, e.Report, gist)
	if err != nil {
		return n, nil, err
	}
	t, err := c.tool(ctx, tx, Caller{}, e.Tool)
	n = vetapi.Notification{Type: vetapi.ToolChanged, Tool: t.ID, Target: t.Target, Before: &past[0].gist, After: &gist, Reasons: append(gains, definitions...)}
	if like := slices.IndexFunc(past, func(p pastAudit) bool { return (p.depth > depthRead) == (depthOf(e.Report) > depthRead) }); like >= 0 {
		n.Before = &past[like].gist
	}
	return n, told, err
}

// notify gives a notification its id and date, and stores it.
func (c *Catalog) notify(ctx context.Context, tx *sql.Tx, tenant string, n vetapi.Notification) (id string, err error) {
	n.ID, n.Date = newID("msg"), c.now()
	n.Reasons, n.Omitted = briefReasons(n.Reasons)
	if _, err := tx.ExecContext(ctx, "INSERT INTO notifications (id, tenant, tool, body) VALUES ($1, $2, NULLIF($3, ''), $4)",
		n.ID, tenant, n.Tool, store.JSON(n)); err != nil {
		return "", err
	}
	return n.ID, keepNewest(ctx, tx, "notifications", tenant, keptNotifications)
}

// alert notifies the operators, and posts to the webhook of Settings.Alerts.
func (c *Catalog) alert(ctx context.Context, tx *sql.Tx, n vetapi.Notification) error {
	id, err := c.notify(ctx, tx, "", n)
	if err == nil && c.settings.Load().Alerts.Webhook != "" {
		err = c.addJob(ctx, tx, webhookJob{Notification: id}, nil)
	}
	return err
}

// fromNotifications selects what readNotification reads, after a first column of the caller's.
const fromNotifications = ", n.body, n.seen, n.tenant <> '' AND t.hold IS NOT NULL FROM notifications n LEFT JOIN tools t ON t.id = n.tool "

// readNotification applies the hold as it is now, so a notification fills in once that is lifted.
func readNotification(row store.Row) (n vetapi.Notification, err error) {
	err = row.Scan(store.JSON(&n), &n.Read, &n.Held)
	if n.Held {
		n.Before, n.After, n.Reasons, n.Omitted = nil, nil, []vetapi.Reason{}, 0
	}
	return n, err
}

// Notifications lists the caller's own, newest first.
func (c *Catalog) Notifications(ctx context.Context, who Caller, page vetapi.Page) (vetapi.List[vetapi.Notification], error) {
	return newestFirst(ctx, c.db.reader, page, readNotification, "n.seq", "SELECT n.seq"+fromNotifications+"WHERE n.tenant = $1", who.Tenant)
}

// Unread counts the caller's notifications that are not marked as read.
func (c *Catalog) Unread(ctx context.Context, who Caller) (n int, err error) {
	err = c.db.reader.QueryRowContext(ctx, "SELECT COUNT(*) FROM notifications WHERE tenant = $1 AND NOT seen", who.Tenant).Scan(&n)
	return n, err
}

// MarkRead marks one of the caller's notifications, or all if id is empty.
func (c *Catalog) MarkRead(ctx context.Context, who Caller, id string) error {
	return c.db.write(ctx, func(tx *sql.Tx) error {
		if id == "" {
			return store.ChangeRows(ctx, tx, nil, "UPDATE notifications SET seen = TRUE WHERE tenant = $1 AND NOT seen", who.Tenant)
		}
		return store.ChangeRows(ctx, tx, api.Errorf(api.NotFound, "you have no notification %q; list them to find its id", text.Cut(id, 60)),
			"UPDATE notifications SET seen = TRUE WHERE tenant = $1 AND id = $2", who.Tenant, id)
	})
}
