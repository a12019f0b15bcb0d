package gvisor

import (
	"cmp"
	"encoding/json"
	"os"
	"slices"
	"sync"
	"time"

	"gvisor.dev/gvisor/pkg/context"
	"gvisor.dev/gvisor/pkg/fd"
	"gvisor.dev/gvisor/pkg/sentry/kernel"
	"gvisor.dev/gvisor/pkg/sentry/ktime"
	"gvisor.dev/gvisor/pkg/sentry/seccheck"
	pb "gvisor.dev/gvisor/pkg/sentry/seccheck/points/points_go_proto"
	"gvisor.dev/gvisor/pkg/sentry/usage"

	"belljar/internal/guest"
	"belljar/internal/sandbox"
	"belljar/internal/sandbox/idle"
)

const monitorName = "belljar"

// monitor runs inside the sentry, where no program of the guest can reach it. Its writes block,
// so a slow listener slows the guest and loses nothing.
type monitor struct {
	seccheck.SinkDefaults
	memory uint64
	begin  sync.Once
	found  chan *kernel.Kernel
	// hands is held by the memory watchdog while it looks, and throughout a checkpoint.
	hands sync.Mutex
	// littered says that the heap holds the garbage of a snapshot, which is not the guest's doing.
	littered bool

	mu   sync.Mutex
	conn *fd.FD
}

// monitorSession is the tracing configuration that makes the sentry create a monitor.
func monitorSession(o order) []byte {
	session, _ := json.Marshal(map[string]seccheck.SessionConfig{"trace_session": {
		Name:   seccheck.DefaultSessionName,
		Points: []seccheck.PointConfig{{Name: "sentry/clone"}, {Name: "sentry/execve"}},
		Sinks:  []seccheck.SinkConfig{{Name: monitorName, Config: map[string]any{"memory": o.Limits.Memory, "blank": o.Blank}}},
	}})
	return session
}

// registerMonitor is called by the keeper, which has the socket to pass on, and by the sentry.
func registerMonitor(conn *os.File) {
	seccheck.RegisterSink(seccheck.SinkDesc{
		Name:  monitorName,
		Setup: func(map[string]any) (*os.File, error) { return conn, nil },
		New: func(config map[string]any, conn *fd.FD) (seccheck.Sink, error) {
			memory, _ := config["memory"].(float64)
			m := &monitor{conn: conn, memory: uint64(memory), found: make(chan *kernel.Kernel, 1)}
			go m.answer()
			registerBeacon(m)
			if config["blank"] == true {
				go rehearse()
			}
			return m, nil
		},
	})
}

func (m *monitor) Name() string { return monitorName }

// Clone is our first sight of a kernel that has booted: the agent makes threads as it starts.
func (m *monitor) Clone(ctx context.Context, _ seccheck.FieldSet, _ *pb.CloneInfo) error {
	m.begin.Do(func() {
		k := kernel.KernelFromContext(ctx)
		k.AddStateToCheckpoint(beaconName, &beacon{})
		m.attach(k)
		m.calibrateSoon(k)
		go m.watchMemory(k)
	})
	return nil
}

func (m *monitor) attach(k *kernel.Kernel) {
	// Runtimes size their heaps by what /proc/meminfo says.
	usage.MinimumTotalMemoryBytes, usage.MaximumTotalMemoryBytes = m.memory, m.memory
	m.found <- k
}

// Bounds on what is kept of a command line.
const (
	maxArguments     = 64
	maxArgumentBytes = 1024
)

func (m *monitor) Execve(ctx context.Context, _ seccheck.FieldSet, info *pb.ExecveInfo) error {
	exec := &sandbox.Exec{Path: info.BinaryPath}
	for _, arg := range info.Argv[:min(len(info.Argv), maxArguments)] {
		exec.Argv = append(exec.Argv, arg[:min(len(arg), maxArgumentBytes)])
	}
	// Until it has exec'd, a child of the agent's shares the agent's memory.
	t := kernel.TaskFromContext(ctx)
	init := t.Kernel().GlobalInit().Leader()
	init.WithMuLocked(func(init *kernel.Task) { exec.ByAgent = init.MemoryManager() == t.MemoryManager() })
	m.send(notice{Event: &sandbox.Event{Exec: exec}})
	return nil
}

func (m *monitor) send(n notice) {
	m.mu.Lock()
	defer m.mu.Unlock()
	_ = guest.Send(m.conn, n) // It fails only once the caller has left.
}

// answer ends the sandbox once the caller has left, even one that is still blank.
func (m *monitor) answer() {
	kernelFiles := sync.OnceValue(func() *fileWatch { return newFileWatch(<-m.found) })
	for question, held := make([]byte, 1), false; ; {
		if _, err := m.conn.Read(question); err != nil {
			os.Exit(0)
		}
		files := kernelFiles()
		k := files.k
		if held {
			m.hands.Unlock()
		}
		held = question[0] == askHold
		var answer notice
		switch question[0] {
		case askNothing:
		case askHold:
			files.look((*look).awaitAgent)
			m.hands.Lock()
			m.littered = true
		case askWake:
			files.look((*look).renewBootID)
			m.littered = true
			m.calibrateSoon(k)
			go m.watchMemory(k)
		case askChanges:
			files.look(func(l *look) { answer.Changes = l.changes() })
		case askStatus:
			answer.Status = status(k)
		default:
			var r request
			if guest.Receive(m.conn, &r) != nil {
				return
			}
			files.look(func(l *look) { l.watch(r.Watch) })
			if r.Shift != 0 {
				shiftClock(k, r.Shift)
			}
		}
		m.send(answer)
	}
}

// programs lists every task but the agent's and the dead.
func programs(k *kernel.Kernel) []*kernel.Task {
	var tasks []*kernel.Task
	for _, t := range k.RootPIDNamespace().Tasks() {
		if t.ThreadGroup() != k.GlobalInit() && t.ExitState() < kernel.TaskExitZombie {
			tasks = append(tasks, t)
		}
	}
	return tasks
}

// status looks twice. A task that has been woken, be it by the look itself at an overdue timer, still
// reads as blocked until its goroutine runs; so in between, the scheduler is asked.
func status(k *kernel.Kernel) sandbox.Status {
	s := scan(k)
	if s.Busy {
		return s
	}
	working, again := !idle.Now(), scan(k)
	sameTimers := slices.EqualFunc(s.Timers, again.Timers, func(a, b sandbox.Timer) bool { return a.Due == b.Due })
	again.Stirring = working || s.Stirring || again.Stirring || !sameTimers
	return again
}

// scan reads the state of one task after another.
func scan(k *kernel.Kernel) sandbox.Status {
	var s sandbox.Status
	groups := map[*kernel.ThreadGroup]bool{}
	for _, t := range k.RootPIDNamespace().Tasks() {
		if t.ExitState() >= kernel.TaskExitZombie {
			continue
		}
		state := t.TaskGoroutineState()
		if t.ThreadGroup() == k.GlobalInit() {
			s.Stirring = s.Stirring || state != kernel.TaskGoroutineBlockedInterruptible
			continue
		}
		groups[t.ThreadGroup()] = true
		switch state {
		case kernel.TaskGoroutineBlockedInterruptible:
			// This timer is behind every sleep and time-out of a task.
			if now, setting := (*unexported[*ktime.SampledTimer](t, "blockingTimer")).Get(); setting.Enabled {
				s.Timers = append(s.Timers, sandbox.Timer{
					Thread: int(k.RootPIDNamespace().IDOfTask(t)), Due: time.Duration(setting.Next.Nanoseconds()), In: setting.Next.Sub(now),
				})
			}
		case kernel.TaskGoroutineStopped:
		default:
			s.Busy = true
		}
	}
	s.Processes = len(groups)
	slices.SortFunc(s.Timers, func(a, b sandbox.Timer) int { return cmp.Compare(a.Due, b.Due) })
	return s
}
