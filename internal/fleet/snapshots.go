package fleet

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"belljar/internal/api"
	"belljar/internal/store"
)

// snapshot is a checkpoint or, with a name, a template.
type snapshot struct {
	snapshotRow
	// inUse is held for reading by whoever starts a copy. deleted is set under it.
	inUse   sync.RWMutex
	deleted bool
}

type snapshotRow struct {
	api.Snapshot
	Stored stored `json:"stored"`
	// Origin is what a copy takes over from the sandbox.
	Origin record `json:"origin"`
}

func (f *Fleet) snapshotOf(row snapshotRow) *snapshot {
	row.Backend = cmp.Or(row.Backend, f.config.Unnamed)
	row.Origin.Backend = row.Backend
	return &snapshot{snapshotRow: row}
}

// event is its entry in the journal.
func (row snapshotRow) event() string {
	if row.Name == "" {
		return "checkpointed"
	}
	return "promoted"
}

// Checkpoint saves a sandbox, which goes on running, to branch from any number of times.
func (f *Fleet) Checkpoint(ctx context.Context, who Caller, id string) (api.Snapshot, error) {
	return f.snapshot(ctx, who, id, "")
}

// Promote saves a sandbox as a template, in place of any of that name.
func (f *Fleet) Promote(ctx context.Context, who Caller, id, name string) (api.Snapshot, error) {
	if err := checkName("template", name); err != nil {
		return api.Snapshot{}, err
	}
	return f.snapshot(ctx, who, id, name)
}

func (f *Fleet) snapshot(ctx context.Context, who Caller, id, name string) (taken api.Snapshot, err error) {
	err = f.inTurn(ctx, who, id, func(b *box) error {
		f.mu.Lock()
		row := snapshotRow{Origin: b.record}
		row.Snapshot = api.Snapshot{ID: newID("cp"), Name: name, Tenant: b.Tenant, Sandbox: id, Pool: b.Pool, Memory: b.Memory, Backend: b.Backend}
		_, err := f.roomFor(row)
		f.mu.Unlock()
		if err == nil {
			err = f.mayAddSnapshot(ctx, row)
		}
		if err != nil {
			return err
		}
		m, err := f.wake(b)
		if err != nil {
			return err
		}
		if row.Stored, err = f.write(b.ctx, m, false); err != nil {
			return err
		}
		row.Size, row.Created, row.Origin.Stored = row.Stored.Size, time.Now().UTC(), stored{}
		if name != "" {
			// A template is for others to start from, so it keeps no credential.
			row.Origin.Secrets.Sealed = f.vault.seal(secretValues{Proxy: f.vault.open(row.Origin.Secrets.Sealed).Proxy})
			row.Origin.Egress.Credentials = nil
		}
		if err = f.commitSnapshot(b, row); err != nil {
			f.discard(row.Stored)
		}
		taken = row.Snapshot
		return err
	})
	return taken, err
}

// roomFor also returns the template that a new one replaces, if any. The caller holds f.mu.
func (f *Fleet) roomFor(row snapshotRow) (old *snapshot, err error) {
	var replaced []snapshotRow
	if row.Name != "" {
		if old = f.template(row.Tenant, row.Name); old != nil {
			replaced = append(replaced, old.snapshotRow)
		}
		if pool := f.poolOn(old); pool != "" && len(row.Origin.Volumes) > 0 {
			return nil, api.Errorf(api.Conflict, "the pool %s is filled from this template, which therefore can have no volumes", pool)
		}
	}
	return old, f.room(row.Tenant, row.growth(replaced))
}

func (f *Fleet) commitSnapshot(b *box, row snapshotRow) error {
	if f.peer != nil {
		return f.commitSharedSnapshot(b, row)
	}
	f.admin.Lock()
	defer f.admin.Unlock()
	f.mu.Lock()
	old, err := f.roomFor(row)
	if err = cmp.Or(b.gone, err); err == nil {
		b.storing = row.Size
	}
	f.mu.Unlock()
	changes := []store.Change{store.Snapshots.Put(row.ID, row)}
	if old != nil {
		changes = append(changes, store.Snapshots.Delete(old.ID))
	}
	if err == nil {
		err = diskError(f.config.Store.Now(changes...))
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if b.storing = 0; err != nil {
		return err
	}
	f.snapshots[row.ID] = &snapshot{snapshotRow: row}
	if old != nil {
		delete(f.snapshots, old.ID)
		f.background(func() { f.erase(old) })
	}
	if f.journal(b, row.event()); row.Name != "" {
		f.arrangePools()
	}
	return nil
}

func (f *Fleet) template(tenant, name string) *snapshot {
	for _, s := range f.snapshots {
		if s.Name == name && s.Tenant == tenant {
			return s
		}
	}
	return nil
}

// findSnapshot takes a checkpoint's id, or a template's name or id. The caller holds f.mu.
func (f *Fleet) findSnapshot(who Caller, key string, template bool) (*snapshot, error) {
	s := f.snapshots[key]
	if template && key != "" {
		s = cmp.Or(f.template(who.Tenant, key), s)
	}
	if s == nil || !who.owns(s.Tenant) || template != (s.Name != "") {
		return nil, errNoSnapshot(key, template)
	}
	return s, nil
}

func errNoSnapshot(key string, template bool) error {
	if template {
		return api.Errorf(api.NotFound, "template %.80q was not found; `belljar sandbox templates` lists them", key)
	}
	return api.Errorf(api.NotFound, "checkpoint %.80q was not found; `belljar sandbox checkpoints` lists them", key)
}

// branch starts a copy of a snapshot, or with filesOnly a fresh guest with its files.
func (f *Fleet) branch(ctx context.Context, s *snapshot, r record, log *activity, filesOnly bool) (*machine, string, error) {
	start := f.revive
	if filesOnly {
		start = f.reboot
	}
	s.inUse.RLock()
	defer s.inUse.RUnlock()
	if !s.deleted {
		if m, note, err := start(ctx, s.Stored, r, log); err == nil || !f.deletedElsewhere(ctx, s) {
			return m, note, err
		}
	}
	return nil, "", api.Errorf(api.NotFound, "%s was deleted or replaced just now", cmp.Or(s.Name, s.ID))
}

// Checkpoints lists the caller's, oldest first.
func (f *Fleet) Checkpoints(who Caller) ([]api.Snapshot, error) { return f.listSnapshots(who, false) }

// Templates lists the caller's, oldest first.
func (f *Fleet) Templates(who Caller) ([]api.Snapshot, error) { return f.listSnapshots(who, true) }

func (f *Fleet) listSnapshots(who Caller, templates bool) ([]api.Snapshot, error) {
	if f.peer != nil {
		return f.listSharedSnapshots(who, templates)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	list := []api.Snapshot{}
	for _, s := range f.snapshots {
		if who.owns(s.Tenant) && templates == (s.Name != "") {
			list = append(list, s.Snapshot)
		}
	}
	slices.SortFunc(list, func(a, b api.Snapshot) int { return a.Created.Compare(b.Created) })
	return list, nil
}

// DeleteCheckpoint leaves its branches as they are.
func (f *Fleet) DeleteCheckpoint(who Caller, id string) error {
	return f.deleteSnapshot(who, id, false)
}

// DeleteTemplate leaves its clones as they are.
func (f *Fleet) DeleteTemplate(who Caller, name string) error {
	return f.deleteSnapshot(who, name, true)
}

func (f *Fleet) deleteSnapshot(who Caller, key string, template bool) error {
	if f.peer != nil {
		return f.deleteSharedSnapshot(who, key, template)
	}
	f.admin.Lock()
	f.mu.Lock()
	s, err := f.findSnapshot(who, key, template)
	if err = cmp.Or(err, f.checkUnused(s)); err == nil {
		delete(f.snapshots, s.ID)
		f.config.Store.Later(store.Snapshots.Delete(s.ID))
	}
	f.mu.Unlock()
	f.admin.Unlock()
	if err == nil {
		f.erase(s)
	}
	return err
}

// checkUnused fails if a pool is filled from a template. The caller holds f.mu.
func (f *Fleet) checkUnused(s *snapshot) error {
	if pool := f.poolOn(s); pool != "" {
		return api.Errorf(api.Conflict, "the pool %s is filled from template %s; remove or change the pool first", pool, s.Name)
	}
	return nil
}

// erase frees a snapshot's room, once the copies that are starting from it have done so. A row
// without its files counts for nothing, so this need not wait for the database.
func (f *Fleet) erase(s *snapshot) {
	s.inUse.Lock()
	defer s.inUse.Unlock()
	s.deleted = true
	f.discard(s.Stored)
}

// growth is what a snapshot adds to its tenant's holdings, if it replaces those.
func (row snapshotRow) growth(replaced []snapshotRow) api.Amounts {
	if len(replaced) > 0 {
		return api.Amounts{Disk: row.Size - replaced[0].Size}
	}
	return api.Amounts{Snapshots: 1, Disk: max(row.Size, 1)}
}
