package catalog

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"belljar/internal/api"
	"belljar/internal/store"
)

// insist is write for what must not be lost, and may be done twice. It outlasts ctx, and while a
// cluster's database is out of reach, it tries until the catalogue closes.
func (c *Catalog) insist(ctx context.Context, f func(ctx context.Context, tx *sql.Tx) error) error {
	ctx = context.WithoutCancel(ctx)
	for {
		err := c.db.write(ctx, func(tx *sql.Tx) error { return f(ctx, tx) })
		if !c.passing(err) || !c.pause(c.scans.life) {
			return err
		}
	}
}

// passing says whether an error is that of an outage in a cluster.
func (c *Catalog) passing(err error) bool {
	return c.member != nil && errors.Is(err, api.Unavailable) && !errors.Is(err, store.ErrExpelled)
}

// pause waits before another try, and says whether ctx lasts.
func (c *Catalog) pause(ctx context.Context) bool {
	select {
	case <-time.After(min(c.config.poll, time.Second)):
		return true
	case <-ctx.Done():
		return false
	}
}
