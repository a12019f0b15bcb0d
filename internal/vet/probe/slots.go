package probe

import (
	"bytes"
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Slot is a string argument that a marker can go into.
type Slot struct {
	// Steps lead to it: names of fields, and positions in lists.
	Steps []string
	// Name is that of the nearest field, and About is its description.
	Name, About string
	Value       string
	// Optional says that the ordinary call leaves it out, and InList that it would then be a list's item.
	Optional, InList bool
	// Fixed says that the schema has a pattern or a format for it, which a marker will likely fail.
	Fixed bool
}

// String is like "edits.0.text".
func (s Slot) String() string { return strings.Join(s.Steps, ".") }

// maxSlots bounds the calls that one tool costs.
const maxSlots = 12

func decode(data []byte) (v map[string]any) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if decoder.Decode(&v) != nil || v == nil {
		return map[string]any{}
	}
	return v
}

func field(v any, name string) any {
	object, _ := v.(map[string]any)
	return object[name]
}

// asType returns the schema, or that of its alternatives, which is of a type.
func asType(schema any, kind string) any {
	types, _ := field(schema, "type").([]any)
	if field(schema, "type") == kind || slices.Contains(types, any(kind)) {
		return schema
	}
	for _, keyword := range []string{"anyOf", "oneOf"} {
		alternatives, _ := field(schema, keyword).([]any)
		for _, alternative := range alternatives {
			if field(alternative, "type") == kind {
				return alternative
			}
		}
	}
	return nil
}

// Slots lists the strings of an ordinary call, and then the optional ones that it left out. One that
// must be of a list of values is no slot.
func Slots(arguments, schema json.RawMessage) []Slot {
	var slots []Slot
	add := func(slot Slot, schema any) {
		own := asType(schema, "string")
		if field(own, "enum") == nil && field(own, "const") == nil && field(schema, "enum") == nil && len(slots) < maxSlots {
			slot.Fixed = field(own, "pattern") != nil || field(own, "format") != nil
			slots = append(slots, slot)
		}
	}
	var walk func(slot Slot, value, schema any)
	walk = func(slot Slot, value, schema any) {
		if about, ok := field(schema, "description").(string); ok {
			slot.About = about
		}
		switch value := value.(type) {
		case string:
			slot.Value = value
			add(slot, schema)
		case []any:
			if len(value) > 0 {
				slot.Steps = append(slices.Clip(slot.Steps), "0")
				walk(slot, value[0], field(asType(schema, "array"), "items"))
			}
		case map[string]any:
			for _, name := range slices.Sorted(maps.Keys(value)) {
				walk(Slot{Steps: append(slices.Clip(slot.Steps), name), Name: name}, value[name], field(field(schema, "properties"), name))
			}
		}
	}
	given, declared := decode(arguments), decode(schema)
	walk(Slot{}, given, declared)
	properties, _ := declared["properties"].(map[string]any)
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		if _, present := given[name]; present {
			continue
		}
		slot := Slot{Steps: []string{name}, Name: name, Value: "sample", Optional: true}
		slot.About, _ = field(properties[name], "description").(string)
		if asType(properties[name], "string") != nil {
			add(slot, properties[name])
		} else if items := field(asType(properties[name], "array"), "items"); asType(items, "string") != nil {
			slot.InList = true
			add(slot, items)
		}
	}
	return slots
}

// With returns the arguments with each of some slots set to what mark makes of it.
func With(arguments json.RawMessage, slots []Slot, mark func(Slot) string) json.RawMessage {
	root := decode(arguments)
	for _, slot := range slots {
		var value any = mark(slot)
		if slot.InList {
			value = []any{value}
		}
		var at any = root
		for i, step := range slot.Steps {
			last := i == len(slot.Steps)-1
			switch holder := at.(type) {
			case map[string]any:
				if at = holder[step]; last {
					holder[step] = value
				}
			case []any:
				n, _ := strconv.Atoi(step)
				if at = holder[n]; last {
					holder[n] = value
				}
			}
		}
	}
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(root) // It was decoded from JSON.
	return bytes.TrimSpace(out.Bytes())
}

// Words splits a name in any style, or a sentence, into lower-case words.
func Words(name string) []string {
	var spaced strings.Builder
	previous := ' '
	for _, r := range name {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
		previous = r
	}
	return strings.FieldsFunc(spaced.String(), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// Has says whether any word of a name is among some.
func Has(name, words string) bool {
	return slices.ContainsFunc(Words(name), func(word string) bool { return strings.Contains(" "+words+" ", " "+word+" ") })
}

// IsPath says whether a slot is meant for a path, by its name or by the value that we gave it.
func (s Slot) IsPath(dir string) bool {
	return strings.HasPrefix(s.Value, dir) || Has(s.Name, "path paths filepath file files filename dir directory folder cwd")
}

// IsFolder says whether it is meant for a folder.
func (s Slot) IsFolder(dir string) bool {
	return s.Optional && Has(s.Name, "dir directory folder cwd") || strings.HasPrefix(s.Value, dir) && path.Ext(s.Value) == ""
}

// IsURL says whether we gave it a web address.
func (s Slot) IsURL() bool {
	return strings.HasPrefix(s.Value, "https://") || strings.HasPrefix(s.Value, "http://")
}
