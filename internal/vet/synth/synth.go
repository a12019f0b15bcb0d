// Package synth makes up arguments with which an MCP tool does real work.
//
// It is pure and deterministic. For each value it proposes candidates, best
// first, and takes the first that fits the schema. Schemas and READMEs are
// hostile, so all work is paid for from a fixed budget; when that runs out, or
// when nothing fits, the result is a small guess rather than an error.
package synth

import (
	"bytes"
	"encoding/json"
	"strings"
)

// World is what a tool's arguments may refer to.
type World struct {
	Readme   string
	Dir      string // the guest folder that holds Seeds()
	Sentinel string // an IP address; with none, there is no sentinel call
}

// Call is one call of a tool.
type Call struct {
	Arguments json.RawMessage // always an object
	Sentinel  bool            // the extra call that hands over the sentinel
	// Hosts are the host names and addresses that the arguments name, sorted.
	// Some may come from the tool's own examples, defaults or patterns.
	Hosts []string
}

// Calls returns the ordinary call of a tool. If the tool takes a URL anywhere,
// and its schema lets that URL point at the sentinel, a second call does so.
func Calls(name, description string, schema json.RawMessage, w World) []Call {
	root := parseSchema(schema)
	t := newTool(name, description)
	examples := readmeExamples(w.Readme, name, root.propertyNames())

	calls := []Call{newCall(newGenerator(t, w.Dir, "").arguments(root, examples), false)}
	if w.Sentinel == "" {
		return calls
	}
	g := newGenerator(t, w.Dir, w.Sentinel)
	if args := g.arguments(root, examples); g.holdsSentinel(args) {
		calls = append(calls, newCall(args, true))
	}
	return calls
}

func newCall(args map[string]any, sentinel bool) Call {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(args) // they hold JSON values only
	return Call{Arguments: bytes.TrimSpace(out.Bytes()), Sentinel: sentinel, Hosts: hostsIn(args)}
}

// tool is what a tool's name and description say about it.
type tool struct {
	name    words
	summary words // the description's first sentence
}

func newTool(name, description string) tool {
	sentence, _, _ := strings.Cut(clip(description, maxProse), ". ")
	return tool{name: splitWords(clip(name, maxName)), summary: splitWords(sentence)}
}
