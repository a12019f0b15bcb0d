package fleet

import (
	"time"

	"belljar/internal/api"
	"belljar/internal/store"
)

const trimEvery = time.Hour

// keepTrimming holds the usage journal to its retention, from each change of the settings on.
func (f *Fleet) keepTrimming() {
	for {
		select {
		case <-f.ctx.Done():
			return
		case <-f.configured:
		case <-time.After(trimEvery):
		}
		f.mu.Lock()
		retention := f.settings.UsageRetention
		f.mu.Unlock()
		if retention <= 0 {
			continue
		}
		if err := f.config.Store.TrimJournal(f.ctx, time.Now().Add(-retention)); err != nil {
			f.config.Log.Warn("the usage journal was not trimmed", "error", err)
		}
	}
}

// journal also ends a stretch of running, if the sandbox has stopped. The caller holds f.mu.
func (f *Fleet) journal(b *box, event string) {
	u := api.Usage{Time: time.Now().UTC(), Tenant: b.Tenant, Sandbox: b.id, Event: event, Memory: b.Memory}
	if b.machine == nil && !b.ranSince.IsZero() {
		u.Ran, b.ranSince = api.Seconds(time.Since(b.ranSince).Seconds()), time.Time{}
	}
	f.hint()
	if f.config.Store.Later(store.Journal(u)); f.config.Observe != nil {
		f.config.Observe(u)
	}
}

// Usage reads the journal.
func (f *Fleet) Usage(who Caller, after int64, limit int) ([]api.Usage, error) {
	if who.Sandbox != "" {
		return nil, api.Errorf(api.Forbidden, "a sandbox's own token cannot read the usage journal")
	}
	return f.config.Store.Usage(who.Tenant, after, limit)
}
