package gvisor

import (
	"math/rand/v2"
	"runtime"

	"golang.org/x/sys/unix"
)

// onCPUs runs start on a thread that is held to n of our CPUs, so that the process which it starts
// is held to them too, with all of its threads and children. It needs no cgroup, and so no root.
func onCPUs(n int, start func() error) error {
	if n <= 0 || n >= runtime.NumCPU() {
		return start()
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var allowed, chosen unix.CPUSet
	if err := unix.SchedGetaffinity(0, &allowed); err != nil {
		return err
	}
	for _, cpu := range rand.Perm(len(allowed) * 64) {
		if allowed.IsSet(cpu) && chosen.Count() < n {
			chosen.Set(cpu)
		}
	}
	if err := unix.SchedSetaffinity(0, &chosen); err != nil {
		return err
	}
	defer unix.SchedSetaffinity(0, &allowed) //nolint:errcheck // It was our own set a moment ago.
	// On one CPU, a thread that is woken would only push aside the one that woke it, which is about to
	// sleep. Batch scheduling spares a third of the switches.
	if usual, err := unix.SchedGetAttr(0, 0); err == nil && n == 1 && usual.Policy == unix.SCHED_NORMAL {
		if unix.SchedSetAttr(0, &unix.SchedAttr{Policy: unix.SCHED_BATCH, Nice: usual.Nice}, 0) == nil {
			defer unix.SchedSetAttr(0, &unix.SchedAttr{Policy: unix.SCHED_NORMAL, Nice: usual.Nice}, 0) //nolint:errcheck // Any thread may go back.
		}
	}
	return start()
}
