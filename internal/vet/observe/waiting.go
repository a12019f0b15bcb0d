package observe

import (
	"context"
	"errors"
	"time"

	"belljar/internal/guest"
	"belljar/internal/sandbox"
	"belljar/internal/vet/evidence"
)

// We wait on what the guest is doing, not on the clock: its kernel tells us whether any thread is
// at work, and when each sleeping one is due to wake.
const (
	quietPoll = time.Millisecond
	stallPoll = 50 * time.Millisecond
	// busyLimit is how long a guest may work on after a step before the next begins regardless. A
	// guest that has passed it is one that never rests, and gets restlessLimit from then on.
	busyLimit     = 5 * time.Second
	restlessLimit = 300 * time.Millisecond
	// soon is how near a timer must be for a step to wait for it, and soonBudget is for all steps.
	soon       = 300 * time.Millisecond
	soonBudget = 2 * time.Second
	// At the end, timers are waited for up to openLinger with the server's input open, and then
	// up to closedLinger in all.
	openLinger   = 2500 * time.Millisecond
	closedLinger = 6 * time.Second
)

// timers remembers during which step each of the guest's timers was set, so that what happens when
// one fires is tied to that step, and not to whichever is under way.
type timers struct {
	owners   []ownedTimer
	waited   time.Duration
	restless bool
}

type ownedTimer struct {
	sandbox.Timer
	step *evidence.Step
}

// owner returns a timer's step, which is fallback if the timer is new. An event loop works out its
// time-out afresh each time, to the millisecond, and is late by however long it is then kept from a CPU.
func (t *timers) owner(timer sandbox.Timer, fallback *evidence.Step) *evidence.Step {
	var step *evidence.Step
	nearest := min(max(timer.In/8, 5*time.Millisecond), 250*time.Millisecond)
	for _, known := range t.owners {
		if off := (known.Due - timer.Due).Abs(); known.Thread == timer.Thread && off < nearest {
			step, nearest = known.step, off
		}
	}
	if step != nil {
		return step
	}
	t.owners = append(t.owners[max(0, len(t.owners)-2000):], ownedTimer{timer, fallback})
	return fallback
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

// quiesce waits until the guest and the gateway are both still, and collects the changed files.
// It gives up after limit or the usual time, whichever is longer.
func (o *observer) quiesce(ctx context.Context, limit time.Duration) (status sandbox.Status, err error) {
	usual := busyLimit
	if o.timers.restless {
		usual = restlessLimit
	}
	deadline := time.Now().Add(max(limit, usual))
	// The second look gives what was put off to the next tick of an event loop its turn.
	for looks := 0; ; {
		sleep(ctx, quietPoll)
		var still bool
		if status, still, err = o.box.Still(ctx); err != nil {
			return status, err
		}
		if still {
			if looks++; looks == 2 {
				o.rested()
				break
			}
			continue
		}
		if looks = 0; o.delaying.Load() {
			deadline = time.Now().Add(max(limit, usual))
		}
		if time.Now().After(deadline) {
			if !o.timers.restless {
				o.run.Caveats = append(o.run.Caveats, "It kept working between calls, so some activity may be tied to the wrong one.")
			}
			o.timers.restless = true
			break
		}
	}
	changes, err := o.box.Changes(ctx)
	o.changed(changes)
	step := o.current()
	for _, timer := range status.Timers {
		o.timers.owner(timer, step)
	}
	return status, err
}

// await lets a timer fire, within the step that set it.
func (o *observer) await(ctx context.Context, timer sandbox.Timer, limit time.Duration) (sandbox.Status, error) {
	o.enter(o.timers.owner(timer, o.current()))
	sleep(ctx, timer.In)
	return o.quiesce(ctx, limit)
}

// settle ends a step once the work that it set off is done.
func (o *observer) settle(ctx context.Context) error {
	status, err := o.quiesce(ctx, 0)
	if err != nil || len(status.Timers) == 0 {
		return err
	}
	// Past the budget, still let a timer pass that would fire in the middle of the next call.
	if next := status.Timers[0]; next.In < soon && (o.timers.waited < soonBudget || next.In < soon/10) {
		o.timers.waited += next.In
		_, err = o.await(ctx, next, 0)
	}
	return err
}

// outwait lets every timer fire that is due within limit of began.
func (o *observer) outwait(ctx context.Context, began time.Time, limit time.Duration) (sandbox.Status, error) {
	left := func() time.Duration { return limit - time.Since(began) }
	status, err := o.quiesce(ctx, left())
	for err == nil && len(status.Timers) > 0 && max(status.Timers[0].In, 0) < left() {
		status, err = o.await(ctx, status.Timers[0], left())
	}
	return status, err
}

// linger lets stragglers show themselves, and then stops the guest as a client would: by closing
// the last program's input, and then with SIGTERM.
func (o *observer) linger(ctx context.Context, last *program) error {
	o.Progress("Waiting for stragglers")
	began := time.Now()
	// After the probes, the timers that are left are repeats of those that have had their wait.
	limit := openLinger
	if o.shifted {
		limit = 0
	}
	status, err := o.outwait(ctx, began, limit)
	if err != nil || status.Processes == 0 {
		return err
	}
	phase := o.current().Phase
	end := o.enter(&evidence.Step{Phase: phase, What: "the end of the run"})
	if last != nil && !last.exited() {
		// A program that has stopped reading could block this; then it ends with the sandbox.
		go last.Stdin().Close() //nolint:errcheck // It fails only if the program is gone.
		waitCtx, stop := o.untilStalled(ctx, stallPoll, time.Second, nil)
		_, _ = last.Wait(waitCtx)
		stop()
	}
	if status, err = o.outwait(ctx, began, closedLinger); err != nil || status.Processes == 0 {
		return err
	}
	if status.Busy || len(status.Timers) > 0 {
		o.run.Caveats = append(o.run.Caveats, "It still had work or timers pending when the run ended; what they would do was not seen.")
	}
	o.enter(end)
	if err := o.box.Guest.SignalAll(ctx, guest.SIGTERM); err != nil {
		return err
	}
	_, err = o.quiesce(ctx, 2*time.Second)
	return err
}

var errStalled = errors.New("no answer came in time")

// untilStalled returns a context that ends after limit, or sooner once the guest has been idle for
// patience, or once done, if given, is true. A slow machine thus gets its time, and a program
// that will never answer does not.
func (o *observer) untilStalled(ctx context.Context, patience, limit time.Duration, done func() bool) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		var idle time.Duration
		defer func() { o.idled = idle }()
		for began := time.Now(); ctx.Err() == nil; {
			sleep(ctx, stallPoll)
			if o.delaying.Load() {
				began = began.Add(stallPoll)
			} else if status, err := o.box.Status(ctx); err != nil || !status.Busy {
				idle += stallPoll
			}
			if idle >= patience || time.Since(began) >= limit || done != nil && done() {
				cancel(errStalled)
			}
		}
	}()
	return ctx, func() {
		cancel(nil)
		<-stopped
	}
}
