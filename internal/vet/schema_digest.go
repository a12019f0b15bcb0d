package vet

import (
	"crypto/sha256"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
)

// schemaDigest is the digest of a definition without its description, so that a change to the one
// cannot hide behind a change to the other. It is "" for a definition with no canonical form.
func schemaDigest(definition jsontext.Value) string {
	var members map[string]jsontext.Value
	if json.Unmarshal(definition, &members) != nil {
		return ""
	}
	delete(members, "description")
	data, err := json.Marshal(members)
	rest := jsontext.Value(data)
	if err != nil || rest.Canonicalize() != nil {
		return ""
	}
	return fmt.Sprintf("sha256:%x", sha256.Sum256(rest))
}
