package store

import (
	"encoding/json"
	"fmt"

	"belljar/internal/api"
)

// Table holds JSON documents by id. A change to a document's shape that old ones do not fit needs a migration.
type Table string

// The tables.
const (
	Sandboxes Table = "sandboxes"
	Snapshots Table = "snapshots"
	Pools     Table = "pools"
	Tenants   Table = "tenants"
	Tokens    Table = "tokens"
)

// Put adds or replaces a document, as it is at this moment.
func (t Table) Put(id string, doc any) Change {
	data, err := json.Marshal(doc)
	return Change{"INSERT INTO " + string(t) + " (id, doc) VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET doc = excluded.doc", []any{id, string(data)}, err}
}

// Delete removes a document, if it is there.
func (t Table) Delete(id string) Change {
	return Change{statement: "DELETE FROM " + string(t) + " WHERE id = $1", values: []any{id}}
}

// All reads a whole table, without what is still queued.
func All[T any](s *Store, t Table) (map[string]T, error) {
	docs := map[string]T{}
	return docs, read(s, func(id string, doc T) { docs[id] = doc }, "SELECT id, doc FROM "+string(t))
}

// Journal adds an entry to the usage journal, which numbers it.
func Journal(u api.Usage) Change {
	data, err := json.Marshal(u)
	return Change{"INSERT INTO usage (tenant, doc) VALUES ($1, $2)", []any{u.Tenant, string(data)}, err}
}

// Disown keeps a tenant's entries from whoever gets its name next.
func Disown(tenant string) Change {
	return Change{statement: "UPDATE usage SET tenant = '' WHERE tenant = $1", values: []any{tenant}}
}

// Usage reads the journal from after a number: one tenant's entries, or for "" all.
func (s *Store) Usage(tenant string, after int64, limit int) ([]api.Usage, error) {
	_ = s.Now() // On a full disk, what is written can still be read.
	query, values := "SELECT sequence, doc FROM usage WHERE sequence > $1", []any{after, limit}
	if tenant != "" {
		query, values = query+" AND tenant = $3", append(values, tenant)
	}
	entries := []api.Usage{}
	err := read(s, func(sequence int64, u api.Usage) {
		u.Sequence = sequence
		entries = append(entries, u)
	}, query+" ORDER BY sequence LIMIT $2", values...)
	return entries, err
}

func read[K, T any](s *Store, each func(K, T), query string, values ...any) error {
	rows, err := s.db.Query(query, values...)
	if err != nil {
		return fmt.Errorf("reading the database: %w", err)
	}
	defer rows.Close()
	for rows.Next() {
		var key K
		var data []byte
		var doc T
		if err = rows.Scan(&key, &data); err == nil {
			err = json.Unmarshal(data, &doc)
		}
		if err != nil {
			return fmt.Errorf("reading %v from the database: %w", key, err)
		}
		each(key, doc)
	}
	return rows.Err()
}
