package definitions

import (
	"strings"

	"belljar/internal/vet/audit/tree"
)

// describe adds the descriptions in a schema to d. The schema may be JSON, zod, pydantic or options.
func (f *finder) describe(d *Definition, schema value) {
	if schema.Node == nil {
		return
	}
	reader := schemaReader{resolver: f.resolver, visited: map[*tree.Node]bool{}}
	reader.read(schema)
	d.Parameters = append(d.Parameters, reader.texts...)
}

type schemaReader struct {
	*resolver
	visited map[*tree.Node]bool
	texts   []string
}

func (s *schemaReader) note(v value) bool {
	text := strings.TrimSpace(s.text(v))
	if text != "" {
		s.texts = append(s.texts, text)
	}
	return text != ""
}

func (s *schemaReader) read(v value) {
	if s.spend(1); v.Node == nil || v.Kind == tree.Func {
		return
	}
	switch {
	case v.Kind == tree.Keyword && (sameKey(v.Text, "description") || v.Text == "describe") && s.note(v.kid(0)):
		return
	case v.Kind == tree.Call && len(v.Kids) == 2 && isDescriber(calleeName(v.Kids[0])):
		s.read(v.kid(0))
		s.note(v.kid(1))
		return
	case v.Kind == tree.Index && calleeName(v.Kids[0]) == "Annotated":
		for i := 1; i < len(v.Kids[1].Kids); i++ {
			s.note(v.kid(1).kid(i))
		}
	case v.Kind == tree.Object:
		s.note(s.docstring(v))
	}
	if s.reference(v) {
		return
	}
	inner := s.inside(v)
	for _, kid := range v.Kids {
		s.read(value{kid, inner})
	}
}

func isDescriber(name string) bool {
	return name == "describe" || sameKey(name, "description") || name == "ArgumentDescription"
}

// reference reads what v stands for, once, and reports whether it stands for anything.
func (s *schemaReader) reference(v value) bool {
	if v.Kind != tree.Name && v.Kind != tree.Member && v.Kind != tree.Index && v.Kind != tree.Call || !s.hop() {
		return false
	}
	defer s.back()
	target := s.follow(v)
	if target.Node != nil && !s.visited[target.Node] {
		s.visited[target.Node] = true
		s.read(target)
	}
	return target.Node != nil
}

// isObjectSchema reports whether v is plainly the schema of a set of arguments.
func (f *finder) isObjectSchema(v value) bool {
	v = f.resolve(v)
	if v.is(tree.Object) {
		return f.own(v, "properties").Node != nil || f.text(f.own(v, "type")) == "object"
	}
	for hops := 0; hops < maxHops && (v.is(tree.Call) || v.is(tree.Member)); hops++ {
		if v.is(tree.Member) && mentions(v.Text, "object") || mentions(calleeName(v.Kids[0]), "jsonschema", "json_schema") {
			return true
		}
		v = v.kid(0)
	}
	return false
}
