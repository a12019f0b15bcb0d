package fleet

import (
	"cmp"
	"context"
	"crypto/rand"
	"strings"
	"time"

	"belljar/internal/api"
	"belljar/internal/text"
)

// record is what the database holds of a sandbox. Its maps and lists are replaced, never changed,
// so a copy of it can be read without a lock.
type record struct {
	api.Sandbox
	Secrets secrets `json:"secrets,omitzero"`
	// Stored is set while it hibernates.
	Stored stored `json:"stored,omitzero"`
	// Resume says that it was running when the server stopped.
	Resume bool `json:"resume,omitempty"`
	// Passed is when a node last handed it on, rather than wake it.
	Passed time.Time `json:"passed,omitzero"`
}

// warmState marks the row of a sandbox that waits for a claim. That row is on the disk before the
// claim, which can then be answered without waiting for its own.
const warmState api.State = "warm"

// box is one sandbox, from its claim to its end.
type box struct {
	id string
	// ctx ends with the sandbox.
	ctx      context.Context
	cancel   context.CancelCauseFunc
	turn     chan struct{}
	activity *activity
	// tenure is that of its row, in a cluster.
	tenure int64

	// Fleet.mu guards the rest.
	record
	// machine is nil unless it runs, and session is nil while it takes no calls.
	machine *machine
	session *session
	// starting says that its claim is under way, and waking that it holds memory but has no machine yet.
	starting, waking bool
	// In a cluster, provisional says that its claim must commit once more, and adopted that its record of
	// activity is still to be fetched. stayUntil spaces the tries at a move that fails.
	provisional, adopted bool
	stayUntil            time.Time
	// storing is the size of a snapshot that has been given room, and is not yet counted elsewhere.
	storing int64
	// renewals counts those that came in time, and wait for the turn. The lease waits for them.
	renewals int
	// gone is why it is being ended.
	gone        error
	lease, idle *time.Timer
	ranSince    time.Time
	lastCall    time.Time
}

func newID(prefix string) string { return prefix + "-" + strings.ToLower(rand.Text()[:16]) }

func (f *Fleet) newBox(r record) *box {
	b := &box{id: r.ID, record: r, turn: make(chan struct{}, 1), activity: &activity{path: f.path(activityDir, r.ID)}}
	b.ctx, b.cancel = context.WithCancelCause(context.Background())
	return b
}

func (b *box) visible() bool { return !b.starting && b.gone == nil }

func (b *box) stopTimers() {
	for _, timer := range []*time.Timer{b.lease, b.idle} {
		if timer != nil {
			timer.Stop()
		}
	}
}

// takeTurn waits for whatever slow change is under way.
func (b *box) takeTurn(ctx context.Context) error {
	select {
	case b.turn <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-b.ctx.Done():
		return context.Cause(b.ctx)
	}
}

func (b *box) endTurn() { <-b.turn }

// find returns a sandbox that the caller may see. The caller holds f.mu.
func (f *Fleet) find(who Caller, id string) (*box, error) {
	b := f.boxes[id]
	switch {
	case f.closed:
		return nil, errStopping()
	case b == nil || b.starting || !who.sees(b.Tenant, id):
		if e, ok := f.endings.byID[id]; ok && (e.unowned || who.sees(e.tenant, id)) {
			return nil, e.why
		}
		return nil, errNoSandbox(id)
	case b.gone != nil:
		return nil, b.gone
	}
	return b, nil
}

func errNoSandbox(id string) error {
	return api.Errorf(api.NotFound, "sandbox %q was not found; it may have been released", text.Cut(id, 80))
}

func errStopping() error {
	return api.Errorf(api.Unavailable, "the server is stopping; try again once it is back")
}

func errLost(id, why string) error {
	return api.Errorf(api.Lost, "sandbox %s was lost: %s; claim another, or branch from a checkpoint", id, why)
}

// inTurn finds a sandbox, and does a slow change to it.
func (f *Fleet) inTurn(ctx context.Context, who Caller, id string, change func(*box) error) error {
	f.mu.Lock()
	b, err := f.find(who, id)
	f.mu.Unlock()
	if err == nil {
		err = b.takeTurn(ctx)
	}
	if err != nil {
		return err
	}
	defer b.endTurn()
	f.mu.Lock()
	if _, err = f.find(who, id); err == nil && b.State == api.StateLost {
		err = errLost(id, b.Note)
	}
	f.mu.Unlock()
	if err != nil {
		return err
	}
	// A change that fails because the sandbox has ended is told by that cause.
	if err = change(b); err != nil {
		return cmp.Or(context.Cause(b.ctx), err)
	}
	return nil
}

// save queues a sandbox's row, and an entry of the journal unless event is "". The caller holds
// f.mu, which keeps the writes in the order of the changes.
func (f *Fleet) save(b *box, event string) {
	f.config.Store.Later(f.put(b, b.record))
	if event != "" {
		f.journal(b, event)
	}
}
