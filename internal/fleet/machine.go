package fleet

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"belljar/internal/api"
	"belljar/internal/cachedir"
	"belljar/internal/egress"
	"belljar/internal/guest"
	"belljar/internal/sandbox"
)

// startTimeout bounds a boot or a restore.
const startTimeout = 3 * time.Minute

// machine is a running guest, with its agent and its gateway.
type machine struct {
	// id is the one that its sandbox will have, if it is warm.
	id       string
	plan     *plan
	instance sandbox.Instance
	agent    *guest.Client
	// gate is nil without a NIC.
	gate *egress.Gate
	// open says that its gateway has had rules.
	open        bool
	outOfMemory atomic.Int64
	destroyed   sync.Once

	// owner is its sandbox's id, for the log, in which logged allows it so many lines.
	owner    atomic.Pointer[string]
	logged   *rate.Limiter
	unlogged atomic.Int64

	recorder atomic.Pointer[recorder]
	// touched says that its files may have changed since they were last looked at.
	touched atomic.Bool
}

func machineID() string {
	var id [16]byte
	_, _ = rand.Read(id[:])
	return fmt.Sprintf("%x", id)
}

// inSlot runs a start once the node has room for one more.
func (f *Fleet) inSlot(ctx context.Context, start func(context.Context) error) error {
	select {
	case f.starts <- struct{}{}:
		defer func() { <-f.starts }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if err := checkRoomLeft(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, startTimeout, api.Errorf(api.GuestFailed, "the sandbox did not start within %s", startTimeout))
	defer cancel()
	return startError(start(ctx))
}

func startError(err error) error {
	err = diskError(err)
	if errors.Is(err, sandbox.ErrUnavailable) {
		return api.Errorf(api.Unavailable, "%v; `belljar doctor`, on the server, says how to mend that", err)
	}
	return err
}

// boot starts a guest afresh, with no way out.
func (f *Fleet) boot(ctx context.Context, p *plan) (*machine, error) {
	if err := f.build(ctx, p); err != nil {
		return nil, err
	}
	m := &machine{plan: p}
	err := f.inSlot(ctx, func(ctx context.Context) (err error) {
		spec := p.Spec
		spec.Events = m.event
		if m.instance, err = p.runtime.Start(ctx, spec); err != nil {
			return err
		}
		if m.agent, err = guest.NewClient(m.instance.Agent()); err != nil {
			return err
		}
		if err = f.connect(m, egress.Policy{}, nil); err == nil && p.container != nil {
			err = p.container.Mount(ctx, m.agent)
		}
		return cmp.Or(err, m.agent.Identify(ctx, machineID()))
	})
	if err != nil {
		m.destroy()
		return nil, err
	}
	return m, nil
}

// errRestore marks the failure of a restore itself, as opposed to one of getting ready for it.
var errRestore = errors.New("its memory could not be restored")

// restore starts a copy of a guest. Its programs run at once, so it has r's egress from the first.
func (f *Fleet) restore(ctx context.Context, p *plan, r record, from func() (*memoryImage, error)) (*machine, error) {
	m := &machine{plan: p}
	p.pinImage(cachedir.Process(os.Getpid())) // This server may never have loaded it.
	err := f.inSlot(ctx, func(ctx context.Context) error {
		blank, err := f.blanks.take(ctx, p)
		if err != nil {
			return err
		}
		image, err := from()
		if err != nil {
			_ = blank.Destroy() // The next sweep removes what this leaves.
			return err
		}
		p.pinImage(image.dir) // The snapshot may have moved since it was written.
		if m.instance, err = blank.Restore(ctx, image.dir, m.event); err != nil {
			return cmp.Or(context.Cause(ctx), fmt.Errorf("%w: %v", errRestore, err)) //nolint:errorlint // It says nothing of the node's health.
		}
		f.mu.Lock()
		policy := f.policyOf(r)
		f.mu.Unlock()
		return f.connect(m, policy, image.Names)
	})
	// A guest that does not answer must not keep others from starting, so this holds no slot.
	if err == nil {
		if m.agent, err = guest.Resume(ctx, m.instance.Agent(), machineID()); err != nil {
			err = cmp.Or(context.Cause(ctx), fmt.Errorf("%w: %w", errRestore, err))
		}
	}
	f.mu.Lock()
	for _, pool := range f.pools {
		pool.stock.poke() // It may be short of a blank now.
	}
	f.mu.Unlock()
	if err != nil {
		m.destroy()
		return nil, err
	}
	return m, nil
}

func (f *Fleet) connect(m *machine, policy egress.Policy, names []string) (err error) {
	if !m.plan.Spec.Network {
		return nil
	}
	m.open, m.logged = len(policy.Rules) > 0, rate.NewLimiter(logRate, logBurst)
	m.gate, err = egress.Serve(m.instance.NIC(), policy, egress.Config{
		Authority: f.authority, Forbidden: f.config.Forbidden, Names: names,
		Log: func(d egress.Decision) {
			m.decided(d)
			f.logDecision(m, d)
		},
	})
	return err
}

func (m *machine) event(e sandbox.Event) {
	if e.OutOfMemory {
		m.outOfMemory.Store(time.Now().Unix())
	}
	if r := m.recorder.Load(); r != nil && e.Exec != nil {
		m.touched.Store(true)
		r.add(api.Event{Kind: "process", Path: e.Exec.Path, Argv: e.Exec.Argv})
	}
}

func (m *machine) hasEnded() bool {
	select {
	case <-m.instance.Done():
		return true
	default:
		return false
	}
}

func (m *machine) whyEnded() string {
	if time.Now().Unix()-m.outOfMemory.Load() < 5 {
		return fmt.Sprintf("it went far past its %d MiB of memory", m.plan.Spec.Limits.Memory>>20)
	}
	return "its kernel ended unexpectedly"
}

// answers fails if the guest's agent has been stopped, as its root can do. m may be nil.
func (m *machine) answers(ctx context.Context) error {
	if m != nil {
		if _, err := m.agent.Ports(ctx); errors.Is(err, guest.ErrGone) {
			return api.Errorf(api.GuestFailed, "the sandbox does not answer, so it cannot be saved")
		}
	}
	return nil
}

// thaw lets a guest go on that was frozen for a hibernation. If that fails it has ended, which its watcher tells.
func (m *machine) thaw() { _ = m.instance.Freeze(context.Background(), false) }

// destroy returns once nothing of the machine is left, whoever began that. m may be nil, or half made.
func (m *machine) destroy() {
	if m == nil || m.instance == nil {
		return
	}
	m.destroyed.Do(func() {
		_ = m.instance.Destroy() // The next sweep removes what this leaves.
		if m.agent != nil {
			_ = m.agent.Close()
		}
		if m.gate != nil {
			m.gate.Close()
		}
		m.stopRecording()
	})
}
