package report

// Entrypoint is how one of a skill's hooks, servers or scripts fared.
type Entrypoint struct {
	// Kind is hook, server or script, and Name is a hook's event or a server's name.
	Kind string `json:"kind"`
	Name string `json:"name,omitempty"`
	// File is the code that it runs, or else the file that declares it.
	File string `json:"file"`
	// Exit is left out for a server, and for a program that did not end by itself.
	Exit       *int   `json:"exit,omitempty"`
	DurationMS int64  `json:"duration_ms"`
	Outcome    string `json:"outcome"`
	// Detail is the line of its output that shows the outcome.
	Detail string `json:"detail,omitempty"`
}

// The outcomes of an Entrypoint.
const (
	Finished   = "finished"
	Answered   = "answered"
	Usage      = "usage"
	Lacking    = "missing_dependency"
	Failed     = "failed"
	Stopped    = "stopped"
	NotStarted = "not_started"
)
