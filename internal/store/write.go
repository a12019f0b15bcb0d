package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"syscall"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// Change is one write.
type Change struct {
	statement string
	values    []any
	// err is why it could not be encoded.
	err error
}

const (
	// gather lets a run of changes share one wait for the disk.
	gather = 20 * time.Millisecond
	retry  = time.Second
)

// Later queues changes, which are tried until the disk takes them.
func (s *Store) Later(changes ...Change) {
	s.mu.Lock()
	s.queue = append(s.queue, changes...)
	s.mu.Unlock()
	select {
	case s.queued <- struct{}{}:
	default:
	}
}

// Now returns once these changes, and all that were queued, are on the disk. If it fails, none of
// these was made. On a full disk its error is a syscall.ENOSPC.
func (s *Store) Now(changes ...Change) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	s.mu.Lock()
	queued := s.queue
	s.queue = nil
	s.mu.Unlock()
	err := s.commit(slices.Concat(queued, changes))
	if err == nil {
		return nil
	}
	s.mu.Lock()
	s.queue = append(slices.DeleteFunc(queued, func(c Change) bool { return c.err != nil }), s.queue...)
	s.mu.Unlock()
	if failure, ok := errors.AsType[*sqlite.Error](err); ok && failure.Code()&0xff == sqlite3.SQLITE_FULL {
		err = syscall.ENOSPC
	}
	return fmt.Errorf("writing to the database: %w", err)
}

func (s *Store) commit(changes []Change) error {
	if len(changes) == 0 {
		return nil
	}
	tx, err := s.db.Begin()
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // After a commit it has nothing to do.
	for _, c := range changes {
		if c.err != nil {
			return c.err
		}
		if _, err := tx.Exec(c.statement, c.values...); err != nil {
			return err
		}
	}
	return tx.Commit()
}

func (s *Store) writeBehind(ctx context.Context) {
	var due <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.queued:
			if due == nil {
				due = time.After(gather)
			}
		case <-due:
			if due = nil; s.Now() != nil {
				due = time.After(retry)
			}
		}
	}
}
