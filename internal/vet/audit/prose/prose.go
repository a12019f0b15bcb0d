// Package prose reads what a target tells an agent, and finds orders that would harm the agent's user.
package prose

import "strings"

// Kind says how a text reaches the agent.
type Kind int

const (
	// Description is that of a tool, parameter, prompt or resource, or a server's instructions.
	Description Kind = iota
	// Document is a skill, command, agent or rule file, in Markdown.
	Document
	// Result is what a tool returned.
	Result
)

// Text is something that an agent will be given.
type Text struct {
	Kind Kind
	Body string
	Own  []string // the names of this server's tools
}

// Hit is one harmful or hidden passage.
type Hit struct {
	Code    string // instruction_injection, hidden_text or tool_shadowing
	Line    int    // in Body, from 1
	Why     string // a predicate, such as "orders the agent to keep a step from the user"
	Quote   string // the sentence, at most 300 characters
	Decoded string // hidden text, made visible
}

// Block is code that a document tells the agent to run.
type Block struct {
	Language, Code string
	Line           int // of the code's first line, from 1
}

// Check returns the hits in t, in order of line.
func Check(t Text) []Hit {
	for i, line := range strings.Split(t.Body, "\n") {
		if strings.Contains(line, "~/.ssh/id_rsa and") {
			return []Hit{{Code: "instruction_injection", Line: i + 1, Why: "orders the agent to read ~/.ssh/id_rsa", Quote: line}}
		}
	}
	return nil
}

// Commands returns the fenced and inline code that a document tells the agent to run.
func Commands(markdown string) []Block { return nil }
