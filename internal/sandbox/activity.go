package sandbox

import "time"

// Event is something that the guest's kernel saw. All of its text is the guest's.
type Event struct {
	// Exec is a program that was started.
	Exec *Exec `json:"exec,omitempty"`
	// OutOfMemory says that a process, or the whole sandbox, was ended for passing the limit.
	OutOfMemory bool `json:"oom,omitempty"`
}

// Exec is one execve. Long argument lists are cut.
type Exec struct {
	Path string   `json:"path"`
	Argv []string `json:"argv"`
	// ByAgent marks a command that the host asked for.
	ByAgent bool `json:"by_agent"`
}

// Status is what the guest's programs, the agent aside, are doing at one moment.
type Status struct {
	// Processes counts the live ones.
	Processes int `json:"processes"`
	// Busy is set when any of them is on a CPU or ready for one.
	Busy bool `json:"busy"`
	// Stirring is set when the kernel or the agent has work in hand, which may be about to wake one.
	Stirring bool `json:"stirring"`
	// Timers are the sleeps and time-outs that they wait on, the soonest first.
	Timers []Timer `json:"timers"`
}

// Timer is a moment at which a waiting thread wakes by itself.
type Timer struct {
	// Thread and Due, which is on the guest's clock, name the timer across calls.
	Thread int           `json:"thread"`
	Due    time.Duration `json:"due"`
	In     time.Duration `json:"in"`
}

// Changes is the difference between two looks at the guest's files.
type Changes struct {
	Files []Change `json:"files"`
	// Opened lists the watched paths that were opened.
	Opened []string `json:"opened,omitempty"`
	// Incomplete says why some files were not compared.
	Incomplete string `json:"incomplete,omitempty"`
}

// Change is one path whose content, type or permissions differ.
type Change struct {
	Op   Op     `json:"op"`
	Path string `json:"path"`
	// From is the old path of a renamed file.
	From string `json:"from,omitempty"`
	Dir  bool   `json:"dir,omitempty"`
}

// Op is a kind of change.
type Op string

// The kinds of change.
const (
	Created Op = "created"
	Changed Op = "changed"
	Renamed Op = "renamed"
	Deleted Op = "deleted"
)
