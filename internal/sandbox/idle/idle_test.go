package idle

import (
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// comes waits for Now to give an answer.
func comes(t *testing.T, want bool) {
	t.Helper()
	for began := time.Now(); Now() != want; time.Sleep(time.Millisecond) {
		if time.Since(began) > time.Minute {
			t.Fatalf("it never said %t", want)
		}
	}
}

func TestOnlyWorkCounts(t *testing.T) {
	var worker sync.WaitGroup
	var done atomic.Bool
	start := make(chan struct{})
	worker.Go(func() {
		for <-start; !done.Load(); { //nolint:revive // It is there to spin.
		}
	})
	comes(t, true)
	close(start)
	comes(t, false)
	done.Store(true)
	worker.Wait()
	comes(t, true)
}
