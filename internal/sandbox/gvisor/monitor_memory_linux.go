package gvisor

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"gvisor.dev/gvisor/pkg/abi/linux"
	"gvisor.dev/gvisor/pkg/sentry/kernel"

	"belljar/internal/sandbox"
)

const (
	// The watchdog looks again before a guest that fills memory at fillRate, in bytes a second for
	// each CPU, could pass its limit.
	minPoll, maxPoll = 20 * time.Millisecond, time.Second
	fillRate         = 2 << 30
	// bootTime is how long after the agent starts the sentry goes without collecting garbage.
	bootTime = 100 * time.Millisecond
	// reclaimTime is how long a killed process is given to hand its pages back.
	reclaimTime = 500 * time.Millisecond
)

// watchMemory enforces the memory limit without cgroups, which an ordinary user does not have. Past
// the limit the largest process is killed. Far past it, or with nothing to kill, the sandbox ends.
func (m *monitor) watchMemory(k *kernel.Kernel) {
	defer time.AfterFunc(bootTime, func() { debug.SetGCPercent(100) }).Stop()
	w := watchdog{monitor: m, k: k}
	for pause := minPoll; ; {
		time.Sleep(pause)
		left := w.look()
		pause = min(max(time.Duration(float64(left)/fillRate/float64(k.ApplicationCores())*float64(time.Second)), minPoll), maxPoll)
	}
}

type watchdog struct {
	*monitor
	k      *kernel.Kernel
	killed time.Time
}

func (w *watchdog) used() uint64 {
	used, _ := w.k.MemoryFile().TotalUsage()
	// A guest can also fill the kernel's own heap, with empty files or socket buffers.
	own := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}}
	metrics.Read(own)
	return used + own[0].Value.Uint64() + own[1].Value.Uint64()
}

// look acts on the limit, and returns the bytes left below it.
func (w *watchdog) look() (left uint64) {
	w.hands.Lock()
	defer w.hands.Unlock()
	used := w.used()
	if used > w.memory && w.littered {
		runtime.GC()
		w.littered, used = false, w.used()
	}
	if used <= w.memory {
		return w.memory - used
	}
	hopeless := used > w.memory+max(w.memory/2, 256<<20)
	if !hopeless && time.Since(w.killed) < reclaimTime {
		return 0
	}
	w.send(notice{Event: &sandbox.Event{OutOfMemory: true}})
	victim := largest(w.k)
	if hopeless || victim == nil {
		os.Exit(128 + int(linux.SIGKILL))
	}
	_ = victim.SendSignal(kernel.SignalInfoPriv(linux.SIGKILL)) // It may have ended by itself.
	w.killed = time.Now()
	return 0
}

func largest(k *kernel.Kernel) (victim *kernel.ThreadGroup) {
	var most uint64
	for _, t := range programs(k) {
		t.WithMuLocked(func(t *kernel.Task) {
			if mm := t.MemoryManager(); mm != nil && mm.ResidentSetSize() >= most {
				victim, most = t.ThreadGroup(), mm.ResidentSetSize()
			}
		})
	}
	return victim
}
