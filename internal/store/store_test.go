package store

import (
	"errors"
	"maps"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"belljar/internal/api"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func opened(t *testing.T, path string) *Store {
	t.Helper()
	s, err := Open(path)
	must(t, err)
	return s
}

func holds(t *testing.T, s *Store, want map[string]string) {
	t.Helper()
	if got, err := All[string](s, Pools); err != nil || !maps.Equal(got, want) {
		t.Errorf("the table holds %.100q (%v), want %.100q", got, err, want)
	}
}

func TestChangesLastInTheirOrder(t *testing.T) {
	path := filepath.Join(t.TempDir(), "odd ?#% name", "db")
	s := opened(t, path)
	s.Later(Pools.Put("a", "queued"), Pools.Put("b", "queued"))
	must(t, s.Now(Pools.Put("a", "awaited")))
	s.Later(Pools.Delete("b"), Pools.Put("c", "last"))
	must(t, s.Close())
	s = opened(t, path)
	defer s.Close()
	holds(t, s, map[string]string{"a": "awaited", "c": "last"})
}

func TestAFullDiskDropsOnlyWhatWasRefused(t *testing.T) {
	s := opened(t, filepath.Join(t.TempDir(), "db"))
	defer s.Close()
	limit := func(pages string) {
		_, err := s.db.Exec("PRAGMA max_page_count = " + pages)
		must(t, err)
	}
	large := strings.Repeat("x", 1<<20)
	limit("1")
	s.Later(Pools.Put("queued", large))
	if err := s.Now(Pools.Put("refused", "")); !errors.Is(err, syscall.ENOSPC) {
		t.Errorf("got %v, want a full disk", err)
	}
	limit("100000")
	must(t, s.Now())
	holds(t, s, map[string]string{"queued": large})
}

func TestANewerDatabaseIsLeftAlone(t *testing.T) {
	path := filepath.Join(t.TempDir(), "db")
	s := opened(t, path)
	must(t, s.Now(Change{statement: "INSERT INTO goose_db_version (version_id, is_applied) VALUES (999, true)"}))
	must(t, s.Close())
	if _, err := Open(path); err == nil || !strings.Contains(err.Error(), "update belljar") {
		t.Errorf("got %v", err)
	}
}

func TestTheJournalIsReadByTenantAndInPages(t *testing.T) {
	s := opened(t, filepath.Join(t.TempDir(), "db"))
	defer s.Close()
	for _, tenant := range []string{"a", "b", "a", "a"} {
		s.Later(Journal(api.Usage{Tenant: tenant}))
	}
	page, err := s.Usage("a", 1, 1)
	if must(t, err); len(page) != 1 || page[0].Sequence != 3 {
		t.Errorf("got %v", page)
	}
	s.Later(Disown("a"))
	own, _ := s.Usage("a", 0, 10)
	all, _ := s.Usage("", 0, 10)
	if len(own) != 0 || len(all) != 4 || all[0].Tenant != "a" {
		t.Errorf("once disowned, the tenant sees %v, and root %v", own, all)
	}
}
