package gvisor

import (
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"gvisor.dev/gvisor/pkg/abi/linux"
	"gvisor.dev/gvisor/pkg/sentry/kernel"

	"belljar/internal/sandbox"
)

const (
	memoryPoll = 20 * time.Millisecond
	// bootTime is how long after the agent starts the sentry goes without collecting garbage.
	bootTime = 100 * time.Millisecond
	// reclaimTime is how long a killed process is given to hand its pages back.
	reclaimTime = 500 * time.Millisecond
)

// watchMemory enforces the memory limit without cgroups, which an ordinary user does not have. Past
// the limit the largest process is killed. Far past it, or with nothing to kill, the sandbox ends.
func (m *monitor) watchMemory(k *kernel.Kernel) {
	own := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}}
	var killed time.Time
	defer time.AfterFunc(bootTime, func() { debug.SetGCPercent(100) }).Stop()
	for now := range time.Tick(memoryPoll) {
		used, _ := k.MemoryFile().TotalUsage()
		// A guest can also fill the kernel's own heap, with empty files or socket buffers.
		metrics.Read(own)
		used += own[0].Value.Uint64() + own[1].Value.Uint64()
		hopeless := used > m.memory+max(m.memory/2, 256<<20)
		if used <= m.memory || !hopeless && now.Sub(killed) < reclaimTime {
			continue
		}
		m.send(notice{Event: &sandbox.Event{OutOfMemory: true}})
		victim := largest(k)
		if hopeless || victim == nil {
			os.Exit(128 + int(linux.SIGKILL))
		}
		_ = victim.SendSignal(kernel.SignalInfoPriv(linux.SIGKILL)) // It may have ended by itself.
		killed = now
	}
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
