package fleet

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"strings"

	"belljar/internal/api"
	"belljar/internal/store"
)

// lock waits for every other transaction that has locked a name, and what is read afterwards has their
// writes. A tenant comes before its volumes or its templates, and volumes go by their names.
func lock(ctx context.Context, tx *sql.Tx, kind, name string) error {
	_, err := tx.ExecContext(ctx, `SELECT pg_advisory_xact_lock(4, hashtext($1))`, kind+" "+name)
	return err
}

// usedIn adds up what a tenant holds, or for "" what each one does.
func usedIn(ctx context.Context, tx *sql.Tx, tenant string) (map[string]api.Amounts, error) {
	type sum struct {
		tenant string
		api.Amounts
	}
	which := `tenant = $1`
	if tenant == "" {
		which = `tenant <> $1`
	}
	sums, err := gather(ctx, tx, func(s *sum) []any { return []any{&s.tenant, &s.Sandboxes, &s.Memory, &s.Snapshots, &s.Disk} },
		`SELECT tenant, SUM(sandboxes), SUM(memory)::BIGINT, SUM(snapshots), SUM(disk)::BIGINT FROM (
			SELECT tenant, 1 AS sandboxes, CASE WHEN state = 'hibernated' OR n.alive IS NOT TRUE THEN 0 ELSE memory END AS memory, 0 AS snapshots, disk
			FROM sandboxes s LEFT JOIN nodes n ON n.run = s.owner
			WHERE (state = 'hibernated' OR state <> 'lost' AND n.alive) AND NOT EXISTS (SELECT FROM condemned WHERE sandbox = s.id)
			UNION ALL SELECT tenant, 0, 0, 1, disk FROM snapshots
		) AS held WHERE `+which+` GROUP BY tenant`, tenant)
	used := map[string]api.Amounts{}
	for _, s := range sums {
		used[s.tenant] = s.Amounts
	}
	return used, err
}

func (l ledger) used(ctx context.Context, tenant string) (map[string]api.Amounts, error) {
	return read(ctx, l, func(ctx context.Context, tx *sql.Tx) (map[string]api.Amounts, error) { return usedIn(ctx, tx, tenant) })
}

// lockTenant keeps a tenant from being removed, and one with a quota from taking more, until the transaction ends.
func lockTenant(ctx context.Context, tx *sql.Tx, name string) (t api.Tenant, err error) {
	if name == "" {
		return t, nil
	}
	err = tx.QueryRowContext(ctx, `SELECT doc FROM tenants WHERE id = $1 FOR KEY SHARE`, name).Scan(store.JSON(&t))
	if errors.Is(err, sql.ErrNoRows) {
		return t, errTenantRemoved(name)
	} else if err != nil || t.Quota == (api.Amounts{}) {
		return t, err
	}
	return t, lock(ctx, tx, "tenant", name)
}

func checkQuota(ctx context.Context, tx *sql.Tx, t api.Tenant, more api.Amounts) error {
	if t.Quota == (api.Amounts{}) {
		return nil
	}
	used, err := usedIn(ctx, tx, t.Name)
	if err != nil {
		return err
	}
	return overQuota(t, used[t.Name], more)
}

// withinQuota fails its transaction unless a tenant may have more.
func withinQuota(tenant string, more api.Amounts) store.Change {
	return store.Do(func(ctx context.Context, tx *sql.Tx) error {
		if more == (api.Amounts{}) {
			return nil
		}
		t, err := lockTenant(ctx, tx, tenant)
		if err != nil {
			return err
		}
		return checkQuota(ctx, tx, t, more)
	})
}

// hold is who has a volume, in the whole cluster.
type hold struct {
	api.Volume
	// strayWriter and strayReader each name a dead node on which a guest may still have it, or are "".
	strayWriter, strayReader string
}

func holdsIn(ctx context.Context, tx *sql.Tx) (map[string]hold, error) {
	list, err := gather(ctx, tx, func(h *hold) []any { return []any{&h.Name, &h.Written, &h.Readers, &h.strayWriter, &h.strayReader} },
		`SELECT v.name, bool_or(v.write IS TRUE), COUNT(*) FILTER (WHERE v.write IS NOT TRUE),
			COALESCE(MAX(dead) FILTER (WHERE v.write), ''), COALESCE(MAX(dead) FILTER (WHERE v.write IS NOT TRUE), '')
		FROM (
			SELECT volumes, CASE WHEN state <> 'hibernated' AND NOT n.alive THEN n.name END AS dead
			FROM sandboxes s LEFT JOIN nodes n ON n.run = s.owner
			WHERE volumes IS NOT NULL AND (state = 'hibernated' OR state <> 'lost' AND n.run IS NOT NULL)
			UNION ALL SELECT volumes, n.name FROM strays JOIN nodes n USING (run)
		) AS holders, jsonb_to_recordset(volumes) AS v(name TEXT, write BOOLEAN) GROUP BY v.name`)
	holds := map[string]hold{}
	for _, h := range list {
		holds[h.Name] = h
	}
	return holds, err
}

// mayHold fails its transaction unless each volume would still have one writer, or only readers.
func mayHold(volumes []api.Attachment) store.Change {
	return store.Do(func(ctx context.Context, tx *sql.Tx) error {
		if len(volumes) == 0 {
			return nil
		}
		for _, v := range slices.SortedFunc(slices.Values(volumes), func(a, b api.Attachment) int { return strings.Compare(a.Name, b.Name) }) {
			if err := lock(ctx, tx, "volume", v.Name); err != nil {
				return err
			}
		}
		holds, err := holdsIn(ctx, tx)
		for _, v := range volumes {
			if err == nil {
				err = holds[v.Name].admit(v)
			}
		}
		return err
	})
}

func (h hold) admit(v api.Attachment) error {
	dead := h.strayWriter
	if dead == "" && v.Write {
		dead = h.strayReader
	}
	if dead != "" {
		return api.Errorf(api.Conflict, "the volume %s is held by a sandbox that may still run on node %s, which was cut off; "+
			"once that machine is known to be down, the operator frees it with `belljar cluster forget %[2]s`", v.Name, dead)
	}
	return oneWriter(h.Volume, v)
}
