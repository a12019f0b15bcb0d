package fleet

import (
	"cmp"
	"time"

	"belljar/internal/api"
)

func leaseEnd(ttl api.Seconds) time.Time {
	return time.Now().Add(cmp.Or(ttl.Duration(), defaultLease)).UTC()
}

func errExpired(r record) error {
	return api.Errorf(api.Expired, "the lease of sandbox %s expired at %s; claim another, and renew it in time", r.ID, r.Expires.UTC().Format(time.RFC3339))
}

// setLease arms the end of a sandbox's lease. The caller holds f.mu.
func (f *Fleet) setLease(b *box) {
	if b.lease != nil {
		b.lease.Stop()
	}
	b.lease = time.AfterFunc(time.Until(b.Expires), func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		switch {
		case b.gone != nil || f.closed || b.renewals > 0:
		case time.Now().Before(b.Expires):
			f.setLease(b)
		case b.OnExpiry == api.HibernateOnExpiry && b.State != api.StateLost:
			f.background(func() { f.shelve(b) })
		default:
			b.gone = errExpired(b.record)
			f.background(func() { _ = f.end(b, "expired") }) // Its row's deletion stays queued.
		}
	})
}

// lapsed says that a sandbox has outlived its lease, as it was told to.
func (r record) lapsed() bool {
	return r.OnExpiry == api.HibernateOnExpiry && !time.Now().Before(r.Expires)
}

// shelve hibernates a sandbox at the end of its lease. If that fails it runs on, rather than be lost.
func (f *Fleet) shelve(b *box) {
	if b.takeTurn(f.ctx) != nil {
		return
	}
	defer b.endTurn()
	if err := f.hibernate(b, forExpiry); err != nil && b.ctx.Err() == nil {
		f.config.Log.Warn("a sandbox could not be hibernated at the end of its lease", "sandbox", b.id, "error", err)
		f.mu.Lock()
		defer f.mu.Unlock()
		b.lease.Reset(f.retryAfter(idleRetry))
	}
}

// holdLease keeps a lease from ending until the function that it returns is called.
func (f *Fleet) holdLease(who Caller, id string) (release func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	b, err := f.find(who, id)
	if err != nil {
		return func() {}
	}
	b.renewals++
	return func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		if b.renewals--; b.gone == nil {
			f.setLease(b)
		}
	}
}
