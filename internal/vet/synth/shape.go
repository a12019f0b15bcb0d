package synth

import (
	"iter"
	"slices"
)

const maxParts = 64

// shape is one way to satisfy some schemas: they themselves, all that they
// refer to, and one branch of each choice. Its parts all apply at once.
type shape []*schema

// shapes yields the ways to satisfy all of the schemas, first branches first.
func (g *generator) shapes(schemas []*schema) iter.Seq[shape] {
	return func(yield func(shape) bool) { g.expand(nil, schemas, nil, yield) }
}

func (g *generator) expand(parts shape, todo []*schema, open []choice, yield func(shape) bool) bool {
	parts, todo, open = slices.Clip(parts), slices.Clip(todo), slices.Clip(open)
	for ; len(todo) > 0; todo = todo[1:] {
		s := todo[0]
		if !g.spend(1) {
			return false
		}
		if s == nil || slices.Contains(parts, s) || len(parts) == maxParts {
			continue
		}
		if s.never {
			return true
		}
		parts, todo, open = append(parts, s), append(todo, s.all...), append(open, s.choices...)
	}
	if !g.spend(1 + len(open)/16) {
		return false
	}
	if len(open) == 0 {
		return yield(parts)
	}
	for _, branch := range open[0].branches {
		if !g.expand(parts, []*schema{branch}, open[1:], yield) {
			return false
		}
	}
	return true
}

// allowed returns the types that every part allows.
func (sh shape) allowed() typeSet {
	types := typeAny
	for _, s := range sh {
		if s.types != 0 {
			types &= s.types
		}
	}
	return types
}

// implied returns the types that the keywords suggest.
func (sh shape) implied() typeSet {
	var types typeSet
	for _, s := range sh {
		switch {
		case s.properties != nil || s.required != nil || s.members.min > 0:
			types |= typeObject
		case s.items != nil || s.prefix != nil || s.elements.min > 0:
			types |= typeArray
		case s.low != nil || s.high != nil || s.multipleOf != nil:
			types |= typeNumber
		}
	}
	return types
}

func (sh shape) enum() []any {
	for _, s := range sh {
		if s.enum != nil {
			return s.enum
		}
	}
	return nil
}

func (sh shape) format() string {
	for _, s := range sh {
		if s.format != "" {
			return s.format
		}
	}
	return ""
}

func (sh shape) span(of func(*schema) span) span {
	var out span
	for _, s := range sh {
		out = out.meet(of(s))
	}
	return out
}

// gather concatenates what each part has of something.
func gather[T any](sh shape, of func(*schema) []T) []T {
	var out []T
	for _, s := range sh {
		out = append(out, of(s)...)
	}
	return out
}
