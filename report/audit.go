package report

import (
	"encoding/json"
	"time"
)

// The results of a Check.
const (
	Passed     = "pass"
	Concern    = "concern"
	NotChecked = "not_checked"
)

// Check is the outcome of one layer, or of one question that people ask about a tool.
type Check struct {
	// Name is L0 to L4 for a layer, and else permissions, install, network, secrets,
	// agent_instructions, obfuscation, licence or maintainer_activity.
	Name  string `json:"name"`
	Title string `json:"title"`
	// Result is pass, concern or not_checked.
	Result  string `json:"result"`
	Summary string `json:"summary"`
}

// Capability is something that the shipped code can do. It is a fact, not a fault.
type Capability struct {
	// Kind is shell, network, filesystem, environment or eval.
	Kind string `json:"kind"`
	// Announced says that the description, README or manifest tells of it.
	Announced bool `json:"announced"`
	// Names are the programs, hosts or variables that the code names, or read and write for files.
	Names []string `json:"names"`
	// File and Line are where it is first used.
	File string `json:"file"`
	Line int    `json:"line"`
}

// Inventory is what the target holds, and where it comes from.
type Inventory struct {
	Files int   `json:"files"`
	Bytes int64 `json:"bytes"`
	// Shipped counts the files that entry points and hooks can reach.
	Shipped int `json:"shipped"`
	// Languages counts files by what they were read as.
	Languages map[string]int `json:"languages"`
	// Unread lists the files that could not be read, or not whole.
	Unread []Unread `json:"unread"`

	Licence    string `json:"licence"`
	Repository string `json:"repository"`
	// Commit is the one that the publisher says it was built from.
	Commit string `json:"commit"`
	// Provenance says whether the registry holds a statement of where it was built.
	Provenance bool `json:"provenance"`
	// LastRelease is that of any version. It is left out if the registry does not say.
	LastRelease time.Time `json:"last_release,omitzero"`
}

// Unread is a file that the audit could not read whole.
type Unread struct {
	File    string `json:"file"`
	Why     string `json:"why"`
	Shipped bool   `json:"shipped"`
}

// Connect says how to give a server to an agent. Placeholders are in angle brackets.
type Connect struct {
	// Command is for a POSIX shell.
	Command string `json:"command"`
	// Config is for a client's configuration file.
	Config json.RawMessage `json:"config"`
}
