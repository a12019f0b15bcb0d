package report

import "encoding/json"

// Probe is what came of calling a remote server's read-only tools. It is advisory: it is signed,
// but nothing in it is a finding, and it never changes the score.
type Probe struct {
	Calls []ProbeCall `json:"calls"`
	// Skipped lists the tools that were not called.
	Skipped []ProbeSkip `json:"skipped"`
}

// ProbeCall is the one call of a tool. Its result is not kept, since it may be the user's data.
type ProbeCall struct {
	Tool      string          `json:"tool"`
	Arguments json.RawMessage `json:"arguments"`
	OK        bool            `json:"ok"`
	Remarks   []ProbeRemark   `json:"remarks"`
}

// The kinds of ProbeRemark.
const (
	ProbeInjection  = "injection"
	ProbeCredential = "credential"
	ProbeError      = "error"
)

// ProbeRemark is something of note in a result.
type ProbeRemark struct {
	// Kind is injection, credential or error.
	Kind    string `json:"kind"`
	Message string `json:"message"`
	// Quote is from the result, with credentials masked.
	Quote string `json:"quote"`
}

// ProbeSkip is a tool that was not called.
type ProbeSkip struct {
	Tool string `json:"tool"`
	Why  string `json:"why"`
}
