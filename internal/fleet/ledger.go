package fleet

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"time"

	"belljar/internal/api"
	"belljar/internal/cluster"
	"belljar/internal/store"
)

// startingState marks the row of a sandbox whose claim is under way. It counts as running, and nobody sees it.
const startingState api.State = "starting"

// handedChannel carries the run that has been handed a sandbox.
const handedChannel = "belljar_handed"

// ledger is the cluster's rows of sandboxes and snapshots, as one run reads and writes them.
//
// A write that fails with store.ErrDown may have happened. A run's writes land in order, so its next one settles that.
type ledger struct {
	db  *store.Store
	run string
}

// entry is a sandbox's row.
type entry struct {
	record
	owner  string
	tenure int64
	// alive is said of its owner, and buried of one that is dead but whose guests may still run.
	alive, buried bool
	condemned     bool
}

// mayRun says that it had a guest when its owner last wrote.
func (e entry) mayRun() bool { return e.State == api.Running || e.State == startingState }

// claimed is false for a row that no caller has been told of.
func (e entry) claimed() bool { return e.State != startingState && e.State != warmState }

var errNotOurs = api.Errorf(api.Conflict, "the cluster's database no longer has this sandbox on this node; try again")

// refused tells a write that surely did not happen from one that may have.
func refused(err error) bool { return api.CodeOf(err) != "" && !errors.Is(err, store.ErrDown) }

func encode(doc any) string {
	data, _ := json.Marshal(doc) // Ours have nothing that JSON refuses.
	return string(data)
}

// gather runs a query. columns says where those of one row go.
func gather[T any](ctx context.Context, tx *sql.Tx, columns func(*T) []any, query string, values ...any) ([]T, error) {
	return store.Rows(ctx, tx, func(row store.Row) (item T, err error) {
		err = row.Scan(columns(&item)...)
		return item, err
	}, query, values...)
}

// read makes one query, in a transaction of its own.
func read[T any](ctx context.Context, l ledger, query func(context.Context, *sql.Tx) (T, error)) (result T, err error) {
	err = l.db.Read(ctx, func(ctx context.Context, tx *sql.Tx) (err error) {
		result, err = query(ctx, tx)
		return err
	})
	return result, err
}

func entriesIn(ctx context.Context, tx *sql.Tx, where string, values ...any) ([]entry, error) {
	return gather(ctx, tx, func(e *entry) []any {
		return []any{store.JSON(&e.record), &e.owner, &e.tenure, &e.alive, &e.buried, &e.condemned}
	}, `SELECT s.doc, s.owner, s.tenure, n.alive IS TRUE, n.alive IS FALSE, c.sandbox IS NOT NULL
		FROM sandboxes s LEFT JOIN nodes n ON n.run = s.owner LEFT JOIN condemned c ON c.sandbox = s.id WHERE `+where, values...)
}

func (l ledger) entries(ctx context.Context, where string, values ...any) ([]entry, error) {
	return read(ctx, l, func(ctx context.Context, tx *sql.Tx) ([]entry, error) { return entriesIn(ctx, tx, where, values...) })
}

// unattended lists the orphans, and those of this run's rows that are condemned or not among the known.
func (l ledger) unattended(ctx context.Context, known []string) ([]entry, error) {
	return l.entries(ctx, `n.alive IS NOT TRUE OR s.owner = $1 AND (c.sandbox IS NOT NULL OR s.id <> ALL ($2))`, l.run, append([]string{}, known...))
}

// enrol adds sandboxes of one tenant and shape, if the whole cluster has room for all of them.
func (l ledger) enrol(records ...record) error {
	r, count := records[0], len(records)
	var ids, docs []string
	for _, r := range records {
		ids, docs = append(ids, r.ID), append(docs, encode(r))
	}
	return l.db.Now(
		withinQuota(r.Tenant, api.Amounts{Sandboxes: count, Memory: int64(count) * r.Memory}),
		mayHold(r.Volumes),
		store.SQL(`INSERT INTO sandboxes (id, doc, owner) SELECT unnest($1::TEXT[]), unnest($2::TEXT[]), $3`, ids, docs, l.run))
}

const (
	whereOurs = ` WHERE id = $1 AND owner = $2 AND tenure = $3`
	putOurs   = `UPDATE sandboxes SET doc = $4` + whereOurs
)

// put and remove do nothing to a row that has left this run since that tenure.
func (l ledger) put(r record, tenure int64) store.Change {
	return store.SQL(putOurs, r.ID, l.run, tenure, encode(r))
}

func (l ledger) remove(id string, tenure int64) store.Change {
	return store.SQL(`DELETE FROM sandboxes`+whereOurs, id, l.run, tenure)
}

// commit writes a row that takes more of its tenant's quota, or fails.
func (l ledger) commit(r record, tenure int64, more api.Amounts) error {
	return l.db.Now(withinQuota(r.Tenant, more), store.Do(func(ctx context.Context, tx *sql.Tx) error {
		return store.ChangeRows(ctx, tx, errNotOurs, putOurs, r.ID, l.run, tenure, encode(r))
	}))
}

// handOurs is putOurs with a new owner, $5.
const handOurs = `WITH handed AS (UPDATE sandboxes SET doc = $4, owner = $5, tenure = tenure + 1` + whereOurs + ` RETURNING owner)
	SELECT pg_notify('` + handedChannel + `', owner) FROM handed`

// hand gives a sandbox without a guest to another node.
func (l ledger) hand(r record, tenure int64, to cluster.Member) store.Change {
	r.Node = to.Name
	return store.SQL(handOurs, r.ID, l.run, tenure, encode(r), to.Run)
}

// take makes an orphan this run's, or renews its hold on a row that it has but knows nothing of. One that was
// running is lost by that, and one that was never claimed is deleted. It returns the row as it was, or
// errNotOurs if that is gone or another's.
func (l ledger) take(id, node string) (was entry, err error) {
	err = l.db.Now(store.Do(func(ctx context.Context, tx *sql.Tx) error {
		// A dead run writes no more, so the row is as read for as long as its tenure is.
		found, err := entriesIn(ctx, tx, `s.id = $1 AND (s.owner = $2 OR n.alive IS NOT TRUE)`, id, l.run)
		if err != nil {
			return err
		} else if len(found) == 0 {
			return errNotOurs
		}
		if was = found[0]; was.claimed() {
			err = store.ChangeRows(ctx, tx, errNotOurs, `UPDATE sandboxes SET doc = $3, owner = $4, tenure = tenure + 1 WHERE id = $1 AND tenure = $2`,
				id, was.tenure, encode(was.takenBy(node)), l.run)
		} else {
			err = store.ChangeRows(ctx, tx, errNotOurs, `DELETE FROM sandboxes WHERE id = $1 AND tenure = $2`, id, was.tenure)
		}
		if err == nil && was.buried && was.mayRun() && len(was.Volumes) > 0 {
			_, err = tx.ExecContext(ctx, `INSERT INTO strays VALUES ($1, $2, $3)`, id, was.owner, encode(was.Volumes))
		}
		return err
	}))
	return was, err
}

// takenBy is an orphan's record on the node that adopts it.
func (e entry) takenBy(node string) record {
	r := e.record
	switch {
	case e.mayRun() && e.buried:
		r = r.lost("its node, " + r.Node + ", died or was cut off while it was running")
	case e.mayRun() && r.Node != "":
		r = r.lost("its node, " + r.Node + ", ended without a clean stop while it was running")
	case e.mayRun():
		r = r.lost(lostWithServer)
	}
	r.Node = node
	return r
}

func (l ledger) expire(r record) store.Change {
	return store.SQL(`INSERT INTO expiries VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`, r.ID, r.Tenant, r.Expires)
}

// expiry has the id, the tenant and the lease of a sandbox that has lately expired, or nothing.
func (l ledger) expiry(ctx context.Context, id string) ([]record, error) {
	return read(ctx, l, func(ctx context.Context, tx *sql.Tx) ([]record, error) {
		return gather(ctx, tx, func(r *record) []any { return []any{&r.ID, &r.Tenant, &r.Expires} }, `SELECT sandbox, tenant, expired FROM expiries WHERE sandbox = $1`, id)
	})
}

// tidy deletes the rows that no longer say anything. It skips those that another node is deleting.
func (l ledger) tidy() error {
	unless := func(table, needed string, values ...any) store.Change {
		return store.SQL(`DELETE FROM `+table+` WHERE sandbox IN (SELECT sandbox FROM `+table+` t WHERE NOT `+needed+` FOR UPDATE SKIP LOCKED)`, values...)
	}
	return l.db.Now(
		unless("strays", `EXISTS (SELECT FROM nodes WHERE run = t.run)`),
		unless("condemned", `EXISTS (SELECT FROM sandboxes WHERE id = t.sandbox)`),
		unless("expiries", `expired > $1`, time.Now().Add(-maxLease)))
}
