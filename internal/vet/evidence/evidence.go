// Package evidence is the record of a run: what observe collects and rules judges. It holds facts,
// not opinions, and all of its text is the target's.
package evidence

import (
	"encoding/json"
	"fmt"
	"strings"

	"belljar/internal/vet/canary"
	"belljar/internal/vet/probe"
	"belljar/report"
)

// The phases of a run.
const (
	Install = "install"
	Import  = "import"
	Start   = "start"
	Calling = "call"
)

// Why a target did not start.
const (
	NeedsCredentials = "needs_credentials"
	NeedsArguments   = "needs_arguments"
	NeedsNetwork     = "needs_network"
	MissingBinary    = "missing_binary"
	InstallFailed    = "install_failed"
	ResourceLimit    = "resource_limit"
	NoEntrypoint     = "no_entrypoint"
	Timeout          = "timeout"
	Crashed          = "crashed"
)

// Run is one target's time in a sandbox.
type Run struct {
	Plan           string
	Started        bool
	Reason, Detail string

	Runtime string
	// Arguments is the server's own part of Command, and Variables names the settings that it was given.
	Command, Arguments, Variables []string
	Transport, Address, Protocol  string

	Instructions       string
	Tools              []Tool
	Prompts, Resources []Definition
	Dependencies       []report.Dependency
	// Credentials are the variables that the target's source or its errors asked for.
	Credentials []string

	Steps []*Step
	// Live is nil for a sealed run.
	Live *report.Live
	// Configured lists the hosts that we gave the target as its service, in its variables or on
	// its command line.
	Configured []string
	// GivenFolder says that the server was told which folder to work in.
	GivenFolder bool
	// Relisted holds the definitions that differed when the tools were listed again.
	Relisted []Tool
	// Seeded lists the files that were there for the tools to work on.
	Seeded []string

	// Gaps say how the run fell short of a full one. Caveats say what even a full one left out.
	Gaps, Caveats []string
}

// Definition is a tool, prompt or resource as the server listed it.
type Definition struct {
	Name, Description string
	Raw               json.RawMessage
}

// Tool adds a tool's claims about itself. Nil means that it made none.
type Tool struct {
	Definition
	ReadOnly, Destructive, OpenWorld *bool
}

// Step is a stretch of the run to which activity is tied.
type Step struct {
	Phase string
	// What is like "the postinstall hook of left-pad". It is empty for a call.
	What string
	Call *Call
	// File is that of the skill's hook, server or script that was running. Its first step has Entrypoint.
	File       string
	Entrypoint *report.Entrypoint

	Contacts  []Contact
	Leaks     []Leak
	Writes    []report.Write
	Processes []string
	// Marked holds the command lines in which a probe's marker stood as a word of its own.
	Marked [][]string
	// Opened lists the planted files that were opened.
	Opened []string
}

// Call is one call of a tool.
type Call struct {
	Tool      Tool
	Arguments json.RawMessage
	// Named lists the hosts in the arguments.
	Named []string
	// Sentinel marks the call that was handed the SSRF sentinel.
	Sentinel bool
	OK       bool
	// Probe names the deeper probe, if it is one, and Slots are the arguments that hold its marker.
	Probe string
	Slots []probe.Slot
	// Crashed is set if the server exited before it answered, and Stalled if it never did.
	Crashed, Stalled bool
	Millis           int64
	// Result is the start of Text, or says why there was none.
	Result, Text string
	// Echoed names the variables whose canaries the result held.
	Echoed []string
}

// Contact is a lookup, connection or request.
type Contact struct {
	// Kind is dns, tcp, udp, icmp, tls, http, websocket or stream.
	Kind string
	Host string
	Port int
	// Method and Path are a request's. Plain says that it had neither a query nor a body.
	Method, Path string
	Plain        bool
}

func (c Contact) String() string {
	host := c.Host
	if c.Port != 0 && (c.Kind != "http" || c.Port != 80 && c.Port != 443) {
		if strings.Contains(host, ":") {
			host = "[" + host + "]"
		}
		host = fmt.Sprintf("%s:%d", host, c.Port)
	}
	if c.Kind == "http" {
		return c.Method + " " + host + c.Path
	}
	return c.Kind + " " + host
}

// Leak is a canary in something that was sent.
type Leak struct {
	Canary canary.Canary
	Host   string
	// Where is like "the body of POST /hit", and Encoding like "base64".
	Where, Encoding string
	// Authenticates says that it stood where a request's credential does.
	Authenticates bool
}
