// Package store is the server's database: SQLite, with migrations.
//
// The server works from memory, and writes through. Changes reach the disk in the order in which
// they were made, whether or not their maker waits for them.
package store

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"sync"

	"github.com/pressly/goose/v3"
	_ "modernc.org/sqlite" // The driver, in pure Go.
)

//go:embed migrations/*.sql
var migrations embed.FS

// Store is safe for concurrent use.
type Store struct {
	db *sql.DB

	// writing is held for a whole transaction, and is taken before mu.
	writing sync.Mutex
	mu      sync.Mutex
	queue   []Change
	queued  chan struct{}
	stop    context.CancelFunc
	writer  sync.WaitGroup
}

// Open makes the database if it is not there, and brings it up to date.
func Open(path string) (*Store, error) {
	db, err := open(path)
	if err != nil {
		return nil, fmt.Errorf("cannot open the database %s: %w", path, err)
	}
	ctx, stop := context.WithCancel(context.Background())
	s := &Store{db: db, queued: make(chan struct{}, 1), stop: stop}
	s.writer.Go(func() { s.writeBehind(ctx) })
	return s, nil
}

func open(path string) (*sql.DB, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	// SQLite gives its other files the mode of this one.
	f, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	_ = f.Close()
	address := url.URL{Scheme: "file", Path: path, OmitHost: true, RawQuery: url.Values{
		// With the lock held throughout, the log needs no shared memory, whose file a full disk could not grow.
		"_pragma": {"locking_mode(exclusive)", "journal_mode(wal)", "synchronous(full)", "secure_delete(on)"},
	}.Encode()}
	db, err := sql.Open("sqlite", address.String())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1)
	if err := migrate(db); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

func migrate(db *sql.DB) error {
	files, _ := fs.Sub(migrations, "migrations")
	provider, err := goose.NewProvider(goose.DialectSQLite3, db, files)
	if err != nil {
		return err
	}
	has, knows, err := provider.GetVersions(context.Background())
	if err == nil && has > knows {
		return fmt.Errorf("a newer belljar has brought it to version %d, and this one knows %d; update belljar", has, knows)
	}
	if err == nil {
		_, err = provider.Up(context.Background())
	}
	return err
}

// Close writes what is still queued.
func (s *Store) Close() error {
	s.stop()
	s.writer.Wait()
	return errors.Join(s.Now(), s.db.Close())
}
