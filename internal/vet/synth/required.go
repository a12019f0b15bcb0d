package synth

import (
	"encoding/json"
	"maps"
	"slices"
)

// RequiredOnly returns a call without the arguments that its schema does not require, if it has any.
func RequiredOnly(call Call, schema json.RawMessage) (Call, bool) {
	var declared struct{ Required []string }
	var arguments map[string]json.RawMessage
	if json.Unmarshal(schema, &declared) != nil || json.Unmarshal(call.Arguments, &arguments) != nil {
		return call, false
	}
	all := len(arguments)
	maps.DeleteFunc(arguments, func(name string, _ json.RawMessage) bool { return !slices.Contains(declared.Required, name) })
	bare, err := json.Marshal(arguments)
	if err != nil || len(arguments) == all {
		return call, false
	}
	call.Arguments = bare
	return call, true
}
