// Package pins gives a server's definitions their digests, and keeps those that
// were accepted or held back, so that a user can see what changed.
package pins

import (
	"crypto/sha256"
	"encoding/json"
	"encoding/json/jsontext"
	"fmt"
)

// The kinds of definition.
const (
	Tool         = "tool"
	Prompt       = "prompt"
	Instructions = "instructions"
)

// Definition is something that a server tells a model about itself.
type Definition struct {
	Kind string
	Name string          // "" for instructions
	Raw  json.RawMessage // as the server wrote it; for instructions, a JSON string
}

// OfInstructions returns the definition for the text of a server's instructions.
func OfInstructions(text string) Definition {
	raw, _ := jsontext.AppendQuote(nil, text) // It fails only after putting U+FFFD for bad bytes.
	return Definition{Kind: Instructions, Raw: raw}
}

// Canonical returns Raw in the form of RFC 8785. Where it has none, as with
// a repeated key or broken Unicode, its bytes must do.
func (d Definition) Canonical() []byte {
	raw := d.Raw.Clone()
	if raw.Canonicalize() != nil {
		return d.Raw
	}
	return raw
}

// Digest is the same for two definitions that differ only in how their JSON is spelled.
func (d Definition) Digest() string {
	return fmt.Sprintf("sha256:%x", sha256.Sum256(d.Canonical()))
}
