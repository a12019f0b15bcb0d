package fleet

import (
	"testing"
	"testing/synctest"
	"time"

	"belljar/internal/api"
)

func TestALeaseWaitsForARenewalThatCameInTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := &Fleet{}
		b := f.newBox(record{Sandbox: api.Sandbox{ID: "sb", Expires: leaseEnd(1)}})
		f.boxes = map[string]*box{b.id: b}
		f.setLease(b)
		b.turn <- struct{}{} // As a long checkpoint has it.
		go func() { _, _ = f.Update(t.Context(), Caller{}, b.id, api.Update{TTL: 60}) }()
		time.Sleep(time.Minute)
		if _, err := f.Get(Caller{}, b.id); err != nil {
			t.Error(err)
		}
		f.mu.Lock()
		defer f.mu.Unlock()
		f.closed = true
	})
}
