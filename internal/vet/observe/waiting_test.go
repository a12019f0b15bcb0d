package observe

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"belljar/internal/sandbox"
	"belljar/internal/vet/box"
)

// steady is a sandbox that is always busy, or never.
type steady struct {
	sandbox.Instance
	busy bool
}

func (s steady) Status(context.Context) (sandbox.Status, error) {
	return sandbox.Status{Busy: s.busy}, nil
}

func TestOnlyIdleTimeTriesOurPatience(t *testing.T) {
	for busy, want := range map[bool]time.Duration{false: time.Second, true: time.Minute} {
		synctest.Test(t, func(t *testing.T) {
			o, began := &observer{box: &box.Box{Instance: steady{busy: busy}}}, time.Now()
			ctx, stop := o.untilStalled(t.Context(), time.Second, time.Minute, nil)
			defer stop()
			<-ctx.Done()
			if took := time.Since(began); took != want || !errors.Is(context.Cause(ctx), errStalled) {
				t.Errorf("busy %t: %v after %v", busy, context.Cause(ctx), took)
			}
		})
	}
}

func TestOurOwnDelayTriesNobodysPatience(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o, began := &observer{box: &box.Box{Instance: steady{}}}, time.Now()
		slowly := sync.OnceFunc(func() { time.Sleep(time.Hour) })
		o.IsRegistry = func(string) bool { slowly(); return false }
		ctx, stop := o.untilStalled(t.Context(), time.Second, time.Minute, nil)
		defer stop()
		if o.isRegistry("a.test"); ctx.Err() != nil {
			t.Error("it gave up on a guest that was waiting for us")
		}
		if <-ctx.Done(); time.Since(began) > time.Hour+time.Second {
			t.Errorf("it gave up only after %v", time.Since(began))
		}
	})
}
