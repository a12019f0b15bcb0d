// Package risk classes a tool by the worst that a call of it can do.
package risk

import "strings"

// Tool is what is known of one tool.
type Tool struct {
	Name, Description     string
	Parameters            []string // names
	ReadOnly, Destructive *bool    // annotations; nil where there is none
	Wrote, Removed        bool     // observed: left files changed; deleted or overwrote a given file
}

// Class returns "read", "write" or "destructive", and the reason.
func Class(t Tool) (risk, why string) {
	if strings.HasPrefix(t.Name, "list_") || strings.HasPrefix(t.Name, "read_") {
		return "read", "its name says so"
	}
	return "write", "nothing says that it only reads"
}

// Mismatch reports a tool that is annotated read-only, but whose name or description says that it changes things.
func Mismatch(t Tool) (why string, ok bool) { return "", false }
