package fleet

import (
	"context"

	"belljar/internal/api"
)

// maxEndings is how many sandboxes are remembered once they are gone.
const maxEndings = 10_000

// endings lets a late call be told why its sandbox is gone.
type endings struct {
	byID  map[string]ending
	order []string
}

type ending struct {
	tenant string
	// unowned says that the server died before it had written down whose the sandbox was.
	unowned bool
	why     error
}

func (e *endings) add(id string, how ending) {
	if e.byID == nil {
		e.byID = map[string]ending{}
	}
	if e.byID[id], e.order = how, append(e.order, id); len(e.order) > maxEndings {
		delete(e.byID, e.order[0])
		e.order = e.order[1:]
	}
}

// Lifetime returns a context that ends when a sandbox is gone from this node.
func (f *Fleet) Lifetime(who Caller, id string) (context.Context, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	b, err := f.find(who, id)
	if err != nil {
		return nil, err
	}
	return b.ctx, nil
}

// Release ends a sandbox, and returns once nothing of it is left.
func (f *Fleet) Release(who Caller, id string) error {
	f.mu.Lock()
	b, err := f.find(who, id)
	// A guest that is dead stays so, whatever the database says. A snapshot could be woken by another node.
	if err == nil && b.machine == nil {
		err = f.up()
	}
	if err == nil {
		b.gone = errNoSandbox(id)
	}
	f.mu.Unlock()
	if err != nil {
		return err
	}
	return f.end(b, "released")
}

// end does away with a sandbox that has been marked as gone. Its quota and its volumes are free
// only once its processes are dead. It fails only if a cluster's database may still have it as hibernated.
func (f *Fleet) end(b *box, event string) (err error) {
	f.mu.Lock()
	b.cancel(b.gone)
	b.stopTimers()
	m := b.machine
	f.mu.Unlock()
	if m != nil {
		m.destroy() // This also cuts short whatever holds the turn.
	}
	b.turn <- struct{}{}
	defer b.endTurn()

	f.mu.Lock()
	b.machine, b.session = nil, nil
	files, wasLost := b.Stored, b.State == api.StateLost
	if f.peer != nil && api.CodeOf(b.gone) == api.Expired {
		f.config.Store.Later(f.peer.expire(b.record))
	}
	f.config.Store.Later(f.remove(b))
	f.journal(b, event)
	f.mu.Unlock()
	if f.peer != nil {
		err = f.commitEnd(files)
	} else if files.Name != "" || wasLost {
		// On a full disk this fails, and the next server drops the row when it finds no files.
		_ = f.config.Store.Now()
		f.discard(files)
	}
	b.activity.remove()

	f.mu.Lock()
	delete(f.boxes, b.id)
	f.hint()
	if api.CodeOf(b.gone) == api.Expired {
		f.endings.add(b.id, ending{tenant: b.Tenant, why: b.gone})
	}
	f.mu.Unlock()
	if f.config.Ended != nil {
		f.config.Ended(b.id)
	}
	return err
}

// lose notes that a sandbox's machine has ended, unless we ended it.
func (f *Fleet) lose(b *box, m *machine, why string) {
	f.mu.Lock()
	unasked := b.machine == m && b.gone == nil
	if unasked {
		b.session.end(errLost(b.id, why))
	}
	f.mu.Unlock()
	if m.destroy(); !unasked {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if b.machine == m && b.gone == nil {
		b.machine, b.session = nil, nil
		f.markLost(b, why)
		f.setLease(b) // One that outlived its lease has nothing left to keep.
	}
}

func (r record) lost(why string) record {
	r.State, r.Note, r.Secrets, r.Stored, r.Resume = api.StateLost, why, secrets{}, stored{}, false
	return r
}

// markLost keeps a sandbox only to say what became of it. The caller holds f.mu.
func (f *Fleet) markLost(b *box, why string) {
	b.record = b.lost(why)
	f.save(b, "lost")
	f.config.Log.Warn("a sandbox was lost", "sandbox", b.id, "why", why)
}
