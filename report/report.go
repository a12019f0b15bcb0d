// Package report holds what `belljar vet` produces: the report's types, the score that anyone can
// recompute from its findings, and the signatures that tie both to one run.
package report

import (
	"encoding/json"
	"time"
)

// FormatVersion is the version of the report's JSON and of its two signed payloads.
const FormatVersion = 1

// Report is the result of vetting one target. Text in it may come from the target, and so may be
// hostile: escape it wherever it is shown.
type Report struct {
	Version      int       `json:"version"`
	RulesVersion int       `json:"rules_version"`
	Date         time.Time `json:"date"`
	Target       Target    `json:"target"`

	Verdict  Verdict   `json:"verdict"`
	Grade    string    `json:"grade"`
	Score    int       `json:"score"`
	Examined Examined  `json:"examined"`
	Findings []Finding `json:"findings"`
	// Why gives the reasons for the grade and the score, a sentence each.
	Why []string `json:"why"`
	// Layers has the result of each layer, and Checks answers the usual questions.
	Layers []Check `json:"layers"`
	Checks []Check `json:"checks"`
	// NotExamined says, a sentence each, what the verdict does not cover.
	NotExamined []string `json:"not_examined"`
	Notice      string   `json:"notice"`

	Inventory    Inventory    `json:"inventory"`
	Capabilities []Capability `json:"capabilities"`
	// Connect is null for what is not a server.
	Connect *Connect `json:"connect"`

	// DestructiveTools counts the tools that can delete or overwrite.
	DestructiveTools int          `json:"destructive_tools"`
	Tools            []Tool       `json:"tools"`
	Prompts          []Definition `json:"prompts"`
	Resources        []Definition `json:"resources"`
	// Credentials are the variables in which the target expects secrets.
	Credentials  []string     `json:"credentials"`
	Dependencies []Dependency `json:"dependencies"`
	Sandbox      Sandbox      `json:"sandbox"`
	// Probe is left out unless a remote server was probed.
	Probe *Probe `json:"probe,omitempty"`

	// Attestation signs all of the above but Sandbox, which Observation signs. Both are compact JWS.
	Attestation string `json:"attestation"`
	Observation string `json:"observation"`
}

// Target is what was vetted.
type Target struct {
	// Kind is npm, pypi or crates for a package from a registry, git for a repository, hf for a
	// model, oci for an image, remote for a URL, skill for a skill or a plugin, and else folder or archive.
	Kind    string `json:"kind"`
	Name    string `json:"name"`
	Version string `json:"version"`
	Digest  string `json:"digest"`
}

// Verdict is what to do about a target.
type Verdict string

// The verdicts.
const (
	Pass   Verdict = "pass"
	Review Verdict = "review"
	Block  Verdict = "block"
)

// Examined says how much stands behind a verdict.
type Examined string

// The degrees of examination.
const (
	// Full is installed and imported, or started with every tool called and at least one call
	// succeeding, and with no evidence lost.
	Full Examined = "full"
	// Partial is a run that fell short of that.
	Partial Examined = "partial"
	// Static is no run at all.
	Static Examined = "static"
)

// Severity is how bad a finding is.
type Severity string

// The severities, mildest first.
const (
	Note     Severity = "note"
	Low      Severity = "low"
	Medium   Severity = "medium"
	High     Severity = "high"
	Critical Severity = "critical"
)

// Rank orders severities from 0, for Note. It is -1 for an unknown one.
func (s Severity) Rank() int {
	for rank, known := range []Severity{Note, Low, Medium, High, Critical} {
		if s == known {
			return rank
		}
	}
	return -1
}

// BehaviourLayer is the layer of findings that come from a run.
const BehaviourLayer = "L4"

// Finding is one thing that a rule found.
type Finding struct {
	Code     string   `json:"code"`
	Severity Severity `json:"severity"`
	Layer    string   `json:"layer"`
	Message  string   `json:"message"`
	Advice   string   `json:"advice"`
	Evidence []string `json:"evidence"`
	File     string   `json:"file,omitempty"`
	Line     int      `json:"line,omitempty"`
	// Snippet is that line, or the part of it that matters, with secrets masked.
	Snippet string `json:"snippet,omitempty"`
	// Repeats counts the other places in File with the same finding, and OtherLines lists the first.
	Repeats    int    `json:"repeats,omitzero"`
	OtherLines []int  `json:"other_lines,omitempty"`
	Tool       string `json:"tool,omitempty"`
	Host       string `json:"host,omitempty"`
	// Phase is install, import, start or call.
	Phase string `json:"phase,omitempty"`
}

// Definition is something that a server offers to an agent.
type Definition struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	// Digest is the SHA-256 of the whole definition, as RFC 8785 JSON. It is empty for one that
	// was taken from the source.
	Digest string `json:"digest"`
	// SchemaDigest is that of all but the description: the schemas, annotations and the rest.
	SchemaDigest string `json:"schema_digest,omitempty"`
}

// Tool is a tool that a server offers.
type Tool struct {
	Definition
	// Risk is read, write or destructive.
	Risk string `json:"risk"`
	// Why says what the risk rests on.
	Why string `json:"why"`
}

// Dependency is one package that was installed with the target.
type Dependency struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	// Integrity is the registry's digest, in the form of Subresource Integrity.
	Integrity string `json:"integrity"`
}

// The states of a run.
const (
	Completed   = "completed"
	NotRun      = "not_run"
	Unavailable = "unavailable"
)

// The plans of a run.
const (
	ServerPlan  = "server"
	LibraryPlan = "library"
	SkillPlan   = "skill"
	// EntrypointPlan is for a container image that is no MCP server.
	EntrypointPlan = "entrypoint"
)

// Sandbox is the record of the run.
type Sandbox struct {
	State string `json:"state"`
	// Plan is what the target was taken for.
	Plan string `json:"plan"`
	// Started is set for a server that listed its tools, and for a library that was imported.
	Started bool `json:"started"`
	// Reason is why it did not start, and Detail is the line of its output that shows it.
	Reason *string `json:"reason"`
	Detail string  `json:"detail"`

	Image   string   `json:"image"`
	Runtime string   `json:"runtime"`
	Command []string `json:"command"`
	// Arguments is the server's own part of Command, and Variables names the settings that it asked for.
	Arguments []string `json:"arguments"`
	Variables []string `json:"variables"`
	// Transport is stdio or http, Address is where it listened if http, and Protocol is the MCP revision.
	Transport string `json:"transport"`
	Address   string `json:"address,omitempty"`
	Protocol  string `json:"protocol"`

	// Live is left out for a sealed run.
	Live  *Live  `json:"live,omitempty"`
	Hosts []Host `json:"hosts"`
	// Phases holds all that happened outside Calls.
	Phases []Phase `json:"phases"`
	Calls  []Call  `json:"calls"`
}

// Host is a name or an address that was looked up or contacted.
type Host struct {
	Name string `json:"name"`
	// Class is registry, vendor, declared, synthetic, download, internal or undeclared.
	Class string `json:"class"`
	Why   string `json:"why"`
}

// Activity is what was seen during one call or phase.
type Activity struct {
	Writes []Write  `json:"writes"`
	Hosts  []string `json:"hosts"`
	// Network has a line for each distinct lookup, connection and request.
	Network []string `json:"network"`
	// Processes has the command line of each program that was started.
	Processes []string `json:"processes"`
	// Omitted counts entries that were judged but left out of these lists for length.
	Omitted int `json:"omitted,omitzero"`
}

// Write is a lasting change to a file. A folder's path ends in a slash.
type Write struct {
	// Op is created, changed, renamed or deleted.
	Op   string `json:"op"`
	Path string `json:"path"`
	From string `json:"from,omitempty"`
}

// Phase is a stretch of the run outside any call.
type Phase struct {
	Phase string `json:"phase"`
	What  string `json:"what"`
	// Entrypoint is set if this is the run of a skill's hook or script, or the start of its server.
	Entrypoint *Entrypoint `json:"entrypoint,omitempty"`
	Activity
}

// Call is one call of a tool.
type Call struct {
	Tool       string          `json:"tool"`
	Arguments  json.RawMessage `json:"arguments"`
	OK         bool            `json:"ok"`
	DurationMS int64           `json:"duration_ms"`
	// Probe names the deeper probe that the call belongs to. It is left out for an ordinary call.
	Probe string `json:"probe,omitempty"`
	// Result is the start of the tool's answer, or says why there was none.
	Result string `json:"result"`
	Activity
}
