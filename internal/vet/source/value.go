package source

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// An object is decoded JSON or TOML. Its accessors take a field of the wrong type for a missing one,
// since package managers install such manifests without complaint.
type object map[string]any

func asObject(value any) object {
	o, _ := value.(map[string]any)
	return o
}

// asText also spells out numbers and booleans, which people write where a string is due.
func asText(value any) string {
	switch value.(type) {
	case string, json.Number, int64, float64, bool:
		return fmt.Sprint(value)
	}
	return ""
}

// asList takes a single value for a list of one.
func asList(value any) []any {
	if list, ok := value.([]any); ok || value == nil {
		return list
	}
	return []any{value}
}

func (o object) at(keys ...string) object {
	for _, key := range keys {
		o = asObject(o[key])
	}
	return o
}

func (o object) text(key string) string { return asText(o[key]) }
func (o object) keys() []string         { return slices.Sorted(maps.Keys(o)) }

func (o object) texts(key string) []string {
	var texts []string
	for _, item := range asList(o[key]) {
		if text := asText(item); text != "" {
			texts = append(texts, text)
		}
	}
	return texts
}

// parseJSON reads a JSON object as JavaScript does: keys are exact, and the last of a name wins.
func parseJSON(file, text string) (object, error) {
	if strings.TrimSpace(text) == "" {
		return nil, fmt.Errorf("%s:1: the file is empty; it should hold a JSON object", file)
	}
	if err := json.Unmarshal([]byte(text), new(json.RawMessage)); err != nil {
		line := 1
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			line += strings.Count(text[:max(0, min(int(syntax.Offset), len(text))-1)], "\n")
		}
		return nil, fmt.Errorf("%s:%d: this is not valid JSON (%w); mend it, and note that JSON has no comments or trailing commas", file, line, err)
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	var value any
	if err := decoder.Decode(&value); err != nil || asObject(value) == nil {
		return nil, fmt.Errorf("%s:1: this is not a JSON object; it should start with {", file)
	}
	return asObject(value), nil
}

func parseTOML(file, text string) (object, error) {
	var value map[string]any
	if err := toml.Unmarshal([]byte(text), &value); err != nil {
		line := 1
		if located, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ = located.Position()
		}
		return nil, fmt.Errorf("%s:%d: this is not valid TOML (%.200s); mend it", file, line, strings.TrimPrefix(err.Error(), "toml: "))
	}
	return value, nil
}
