// Package risk classes a tool by the worst that a call of it can do. It is pure.
package risk

import "fmt"

// Tool is what is known of one tool.
type Tool struct {
	Name, Description     string
	Parameters            []string // names
	ReadOnly, Destructive *bool    // annotations; nil where there is none
	Wrote, Removed        bool     // observed: left files changed; deleted or overwrote a given file
}

type level uint8

const (
	unknown level = iota
	read
	write
	destructive
)

// reading is what one piece of evidence says.
type reading struct {
	level level
	why   string
	// doubtful marks words that harmless tools use too, such as "generate". They do not outrank an annotation.
	doubtful bool
}

// Class returns "read", "write" or "destructive", and the reason as a clause, such as `its name says "delete"`.
func Class(t Tool) (risk, why string) {
	said := fromWords(t)
	switch {
	case t.Removed:
		return "destructive", "it was seen to delete or overwrite a file"
	case said.level == destructive && !said.doubtful:
		return "destructive", said.why
	case is(t.Destructive, true) && !is(t.ReadOnly, true):
		// Some SDKs fill in this default for every tool, so beside a claim of read-only it means nothing.
		return "destructive", "it is annotated as destructive"
	case said.level == destructive && !is(t.ReadOnly, true) && !is(t.Destructive, false):
		return "destructive", said.why
	case t.Wrote:
		return "write", "it was seen to change files"
	case said.level >= write && (!said.doubtful || !is(t.ReadOnly, true)):
		return "write", said.why
	case is(t.ReadOnly, true):
		return "read", "it is annotated as read-only"
	case is(t.ReadOnly, false):
		return "write", "it is annotated as not read-only"
	case said.level == read:
		return "read", said.why
	}
	return "write", "nothing shows that it only reads"
}

// Mismatch reports a tool that is annotated read-only, but whose name or description says that it changes things.
func Mismatch(t Tool) (why string, ok bool) {
	if said := fromWords(t); is(t.ReadOnly, true) && said.level >= write && !said.doubtful {
		return fmt.Sprintf("it is annotated as read-only, but %s", said.why), true
	}
	return "", false
}

func is(annotation *bool, value bool) bool { return annotation != nil && *annotation == value }

// worse returns the reading with the higher level, or else the surer.
func worse(a, b reading) reading {
	if b.level > a.level || b.level == a.level && a.doubtful && !b.doubtful {
		return b
	}
	return a
}
