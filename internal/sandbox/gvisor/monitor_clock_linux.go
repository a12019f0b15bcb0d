package gvisor

import (
	"reflect"
	"time"

	"gvisor.dev/gvisor/pkg/atomicbitops"
	"gvisor.dev/gvisor/pkg/sentry/kernel"
	sentrytime "gvisor.dev/gvisor/pkg/sentry/time"
	"gvisor.dev/gvisor/pkg/sync"
)

// shiftedClocks runs ahead of the host's calendar. The monotonic clock is left alone.
type shiftedClocks struct {
	sentrytime.Clocks
	by time.Duration
}

func (c shiftedClocks) Update(parked bool) sentrytime.UpdateResult {
	result := c.Clocks.Update(parked)
	result.Realtime.BaseRef += sentrytime.ReferenceNS(c.by)
	return result
}

func (c shiftedClocks) GetTime(id sentrytime.ClockID) (int64, error) {
	now, err := c.Clocks.GetTime(id)
	if id == sentrytime.Realtime {
		now += int64(c.by)
	}
	return now, err
}

// shiftClock moves the guest's date, for programs in any language. gVisor has no way to set it, so
// we wrap its source of time while everything that reads it is stopped.
func shiftClock(k *kernel.Kernel, by time.Duration) {
	keeper := k.Timekeeper()
	k.Pause()
	defer k.Unpause()
	defer keeper.Resume(*unexported[*kernel.VDSOParamPage](keeper, "params")) // Pause forgets it.
	keeper.Pause()
	clocks := unexported[sentrytime.Clocks](keeper, "clocks")
	*clocks = shiftedClocks{*clocks, by}
}

// timekeeperActive is gVisor's updaterActive.
const timekeeperActive = 3

// calibrateSoon brings the timekeeper's second look at the host's clock forward, from a second after
// the guest starts. Until then, every reading of the time is a system call: a quarter of all that
// Node makes as it loads.
func (m *monitor) calibrateSoon(k *kernel.Kernel) {
	time.AfterFunc(20*time.Millisecond, func() {
		m.hands.Lock()
		defer m.hands.Unlock()
		keeper := k.Timekeeper()
		mu := unexported[sync.Mutex](keeper, "mu")
		mu.Lock()
		defer mu.Unlock()
		// A timekeeper that rests would be left ticking.
		if unexported[atomicbitops.Int32](keeper, "updaterState").Load() == timekeeperActive {
			(*unexported[*time.Timer](keeper, "timer")).Reset(0)
		}
	})
}

// unexported reaches a field that gVisor keeps to itself. Its version is pinned, and tests hold each
// use of this to it. It panics, and so fails the caller, if a new gVisor has changed the field.
func unexported[T any](structure any, field string) *T {
	v := reflect.ValueOf(structure).Elem().FieldByName(field)
	return reflect.NewAt(v.Type(), v.Addr().UnsafePointer()).Interface().(*T)
}
