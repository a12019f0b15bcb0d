// Package idle asks Go's scheduler whether this process has anything else to do.
package idle

import "runtime/metrics"

// Now says whether every goroutine but the caller's is waiting or in a system call. One that has been
// woken counts as at work, however long a busy machine keeps it from a CPU.
func Now() bool {
	samples := []metrics.Sample{{Name: "/sched/goroutines/running:goroutines"}, {Name: "/sched/goroutines/runnable:goroutines"}}
	metrics.Read(samples)
	return samples[0].Value.Uint64()+samples[1].Value.Uint64() <= 1
}
