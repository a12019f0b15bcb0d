package synth

import (
	"bytes"
	"encoding/json"
	"math"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// What lies beyond these limits is taken to allow anything.
const (
	maxSchemaBytes = 4 << 20
	maxSchemas     = 20_000
	maxListed      = 1000 // branches, properties, enum values and the like
	maxExamples    = 8
)

// parser resolves references within one document. Those to others allow anything.
type parser struct {
	root    any
	anchors map[string]any
	parsed  map[uintptr]*schema // by the JSON object's identity, which ties cycles
}

func parseSchema(raw []byte) *schema {
	if len(raw) > maxSchemaBytes {
		return nil
	}
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	p := parser{anchors: map[string]any{}, parsed: map[uintptr]*schema{}}
	if decoder.Decode(&p.root) != nil {
		return nil
	}
	p.findAnchors(p.root)
	return p.schema(p.root)
}

func (p *parser) schema(v any) *schema {
	if v == false {
		return &schema{never: true}
	}
	m, ok := v.(map[string]any)
	if !ok {
		return nil
	}
	id := reflect.ValueOf(m).Pointer()
	if s := p.parsed[id]; s != nil || len(p.parsed) == maxSchemas {
		return s
	}
	s := new(schema)
	p.parsed[id] = s
	readValues(s, m)
	readScalars(s, m)
	p.readObject(s, m)
	p.readArray(s, m)
	p.readCombinators(s, m)
	return s
}

func (p *parser) schemas(v any) []*schema {
	var out []*schema
	for _, element := range list(v) {
		out = append(out, p.schema(element))
	}
	return out
}

func readValues(s *schema, m map[string]any) {
	for _, name := range slices.Concat(list(m["type"]), []any{m["type"]}) {
		s.types |= typeNamed(name)
	}
	if s.types != 0 && m["nullable"] == true {
		s.types |= typeNull
	}
	s.enum = list(m["enum"])
	if only, ok := m["const"]; ok {
		s.enum = []any{only}
	}
	examples := list(m["examples"])
	s.defaultValue = m["default"]
	s.examples = slices.Concat(examples[:min(len(examples), maxExamples)], []any{m["example"], s.defaultValue})
	s.examples = slices.DeleteFunc(s.examples, isEmpty)
	description, _ := m["description"].(string)
	s.description = clip(description, maxProse)
	s.about = splitWords(s.description)
}

func typeNamed(name any) typeSet {
	switch name {
	case "string":
		return typeString
	case "integer":
		return typeInteger
	case "number":
		return typeNumber
	case "boolean":
		return typeBoolean
	case "object":
		return typeObject
	case "array":
		return typeArray
	case "null":
		return typeNull
	}
	return 0
}

func readScalars(s *schema, m map[string]any) {
	s.format, _ = m["format"].(string)
	if m["contentEncoding"] == "base64" {
		s.format = "base64"
	}
	s.format = clip(s.format, maxName)
	if pattern, _ := m["pattern"].(string); len(pattern) <= maxPatternLen {
		s.pattern = pattern
	}
	s.length = readSpan(m["minLength"], m["maxLength"])
	s.low = readBounds(m["minimum"], m["exclusiveMinimum"])
	s.high = readBounds(m["maximum"], m["exclusiveMaximum"])
	if step := rational(m["multipleOf"]); step != nil && step.Sign() > 0 {
		s.multipleOf = step
	}
}

func readBounds(inclusive, exclusive any) []bound {
	var bounds []bound
	if at := rational(inclusive); at != nil {
		bounds = append(bounds, bound{at, exclusive == true}) // as in draft-04 and OpenAPI 3.0
	}
	if at := rational(exclusive); at != nil {
		bounds = append(bounds, bound{at, true})
	}
	return bounds
}

func readSpan(least, most any) span {
	size := func(v any) (int, bool) {
		n, _ := v.(json.Number)
		f, err := n.Float64()
		return int(max(min(f, math.MaxInt32), 0)), err == nil && f >= 0
	}
	var s span
	s.min, _ = size(least)
	s.max, s.capped = size(most)
	return s
}

func (p *parser) readObject(s *schema, m map[string]any) {
	if properties, names := table(m["properties"]); len(names) > 0 {
		s.properties = map[string]*schema{}
		for _, name := range names {
			s.properties[name] = p.schema(properties[name])
		}
	}
	patterns, names := table(m["patternProperties"])
	for _, pattern := range names {
		s.patternProperties = append(s.patternProperties, patternProperty{pattern, p.schema(patterns[pattern])})
	}
	s.additional, s.keys = p.schema(m["additionalProperties"]), p.schema(m["propertyNames"])
	s.required = stringsOf(m["required"])
	s.members = readSpan(m["minProperties"], m["maxProperties"])

	for _, keyword := range []string{"dependencies", "dependentRequired", "dependentSchemas"} {
		dependencies, names := table(m[keyword])
		for _, name := range names {
			if then := p.schema(dependencies[name]); then != nil {
				absent := &schema{properties: map[string]*schema{name: {never: true}}}
				s.choices = append(s.choices, choice{branches: []*schema{absent, then}})
				continue
			}
			if s.dependent == nil {
				s.dependent = map[string][]string{}
			}
			s.dependent[name] = stringsOf(dependencies[name])
		}
	}
}

func (p *parser) readArray(s *schema, m map[string]any) {
	s.prefix, s.items = p.schemas(m["prefixItems"]), p.schema(m["items"])
	if tuple := p.schemas(m["items"]); tuple != nil {
		s.prefix, s.items = tuple, p.schema(m["additionalItems"])
	}
	s.contains = p.schema(m["contains"])
	s.unique = m["uniqueItems"] == true
	s.elements = readSpan(m["minItems"], m["maxItems"])
}

func (p *parser) readCombinators(s *schema, m map[string]any) {
	s.all = p.schemas(m["allOf"])
	if ref, ok := m["$ref"].(string); ok {
		s.all = append(s.all, p.schema(p.resolve(ref)))
	}
	for _, keyword := range []string{"anyOf", "oneOf"} {
		if branches := p.schemas(m[keyword]); branches != nil {
			s.choices = append(s.choices, choice{branches, keyword == "oneOf"})
		}
	}
	if condition := p.schema(m["if"]); condition != nil {
		s.choices = append(s.choices, choice{branches: []*schema{
			{all: []*schema{condition, p.schema(m["then"])}},
			{not: condition, all: []*schema{p.schema(m["else"])}},
		}})
	}
	s.not = p.schema(m["not"])
}

func (p *parser) resolve(ref string) any {
	if target, ok := p.anchors[ref]; ok {
		return target
	}
	pointer, err := url.PathUnescape(ref)
	if err != nil || pointer != "#" && !strings.HasPrefix(pointer, "#/") {
		return nil
	}
	at := p.root
	for _, step := range strings.Split(pointer, "/")[1:] {
		step = strings.ReplaceAll(strings.ReplaceAll(step, "~1", "/"), "~0", "~")
		if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(list(at)) {
			at = list(at)[i]
			continue
		}
		object, _ := at.(map[string]any)
		at = object[step]
	}
	return at
}

func (p *parser) findAnchors(v any) {
	for _, element := range list(v) {
		p.findAnchors(element)
	}
	m, names := table(v)
	for _, name := range names {
		p.findAnchors(m[name])
	}
	if anchor, ok := m["$anchor"].(string); ok {
		p.anchors["#"+anchor] = v
	}
	if id, ok := m["$id"].(string); ok {
		p.anchors[id] = v
	}
}

func list(v any) []any {
	l, _ := v.([]any)
	if len(l) == 0 {
		return nil
	}
	return l[:min(len(l), maxListed)]
}

// table returns an object and its names in order.
func table(v any) (map[string]any, []string) {
	m, _ := v.(map[string]any)
	names := sortedKeys(m)
	return m, names[:min(len(names), maxListed)]
}

func stringsOf(v any) []string {
	var out []string
	for _, element := range list(v) {
		if s, ok := element.(string); ok {
			out = append(out, s)
		}
	}
	return out
}
