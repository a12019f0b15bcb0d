package catalog

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"belljar/internal/catalog/feed"
	"belljar/internal/vetapi"
)

// feedTime bounds the reading of one feed.
const feedTime = 20 * time.Minute

// An origin is a feed: one of the operator's lists or registries.
type origin struct {
	// name may be logged. stamp changes when a file does.
	id, name, stamp string
	read            func(ctx context.Context, enter func([]vetapi.Listing) error) error
}

func (c *Catalog) feeds() (feeds []origin) {
	settings := c.settings.Load()
	id := func(address string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(address))) }
	for _, path := range settings.Lists {
		f := origin{id: id(path), name: feedName(path), read: func(ctx context.Context, enter func([]vetapi.Listing) error) error {
			data, err := feed.ReadList(ctx, path, settings.Guard)
			if err != nil {
				return err
			}
			listings, skipped := feed.ParseList(data)
			if len(skipped) > 0 {
				c.config.Log.Warn("some lines of a list were left out", "list", feedName(path), "count", len(skipped), "first", skipped[:min(len(skipped), 5)])
			}
			return enter(listings)
		}}
		f.stamp = c.stampOf(path)
		feeds = append(feeds, f)
	}
	for _, base := range settings.Registries {
		feeds = append(feeds, origin{id: id(base), name: feedName(base), read: func(ctx context.Context, enter func([]vetapi.Listing) error) error {
			return feed.ReadRegistry(ctx, base, settings.Guard, enter)
		}})
	}
	return feeds
}

// fileStamp is a file's digest, and its size and time when that was taken.
type fileStamp struct{ stat, digest string }

// stampOf is a file's size and time. In a cluster, whose nodes each have a copy, it is a digest.
func (c *Catalog) stampOf(path string) string {
	info, err := os.Stat(path)
	if err != nil {
		return ""
	}
	stat := fmt.Sprint(info.Size(), info.ModTime().UnixNano())
	if c.member == nil {
		return stat
	}
	c.member.mu.Lock()
	defer c.member.mu.Unlock()
	if c.member.stamps[path].stat != stat {
		data, err := feed.ReadList(c.scans.life, path, c.settings.Load().Guard)
		if err != nil {
			return ""
		}
		c.member.stamps[path] = fileStamp{stat, fmt.Sprintf("%x", sha256.Sum256(data))}
	}
	return c.member.stamps[path].digest
}

// feedName is a file's path, or a URL's host: the rest of it may hold a secret.
func feedName(address string) string {
	if !strings.Contains(address, "://") {
		return address
	} else if u, err := url.Parse(address); err == nil {
		return u.Host
	}
	return "a URL"
}

// dueFeeds are new, changed, or a period old. One that failed is tried sooner.
func (c *Catalog) dueFeeds(ctx context.Context) (due []origin, err error) {
	for _, f := range c.feeds() {
		var fresh bool
		if err := c.db.reader.QueryRowContext(ctx, `SELECT EXISTS (SELECT 1 FROM feeds
			WHERE id = $1 AND stamp = $2 AND fetched > CASE WHEN failed THEN CAST($3 AS BIGINT) ELSE $4 END)`,
			f.id, f.stamp, c.now().Add(-c.backoff(1)).UnixMilli(), c.now().Add(-c.period()).UnixMilli()).Scan(&fresh); err != nil {
			return nil, err
		}
		if !fresh {
			due = append(due, f)
		}
	}
	return due, nil
}

func (c *Catalog) feedsDue(ctx context.Context) (bool, error) {
	due, err := c.dueFeeds(ctx)
	return len(due) > 0, err
}

// readFeeds enters what the due feeds name. It never takes a tool out.
func (c *Catalog) readFeeds(ctx context.Context) error {
	done, err := c.alone(ctx, "feeds")
	if err != nil {
		return err
	}
	defer done()
	due, err := c.dueFeeds(ctx)
	if err != nil {
		return err
	}
	for _, f := range due {
		failure := c.readFeed(ctx, f)
		if failure != nil && ctx.Err() == nil {
			c.config.Log.Warn("cannot read a list of tools", "list", f.name, "error", failure)
		}
		if err := c.db.write(ctx, func(tx *sql.Tx) error {
			_, err := tx.ExecContext(ctx, `INSERT INTO feeds (id, stamp, fetched, failed) VALUES ($1, $2, $3, $4)
				ON CONFLICT (id) DO UPDATE SET stamp = excluded.stamp, fetched = excluded.fetched, failed = excluded.failed`,
				f.id, f.stamp, c.now().UnixMilli(), failure != nil)
			return err
		}); err != nil {
			return err
		}
	}
	return nil
}

func (c *Catalog) readFeed(ctx context.Context, f origin) error {
	ctx, cancel := context.WithTimeout(ctx, feedTime)
	defer cancel()
	return f.read(ctx, func(listings []vetapi.Listing) error {
		for batch := range slices.Chunk(listings, mostListings) {
			if _, err := c.List(ctx, Caller{}, batch); err != nil {
				return err
			}
		}
		return nil
	})
}
