// Package gvisor runs sandboxes on gVisor, which is linked into our own binary.
//
// Each sandbox is a few re-executions of that binary:
//
//	caller ── keeper ─┬─ gofer   (opens the host's files)
//	                  └─ sentry  (the guest's kernel, and our monitor) ── agent ── programs
//
// The keeper exists because gVisor's container package takes over its caller's descriptors. It also
// outlives a killed caller, for just long enough to destroy the sandbox and remove its files.
package gvisor

// Runtime is the gVisor back end.
type Runtime struct {
	// Scratch is where sandboxes keep their files while they run. Default: the temporary folder.
	Scratch string
}

// Obstacle is a setting of this machine that keeps sandboxes from starting.
type Obstacle struct{ Cause, Remedy string }
