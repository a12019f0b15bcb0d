package synth

import (
	"iter"
	"slices"
)

const (
	budget       = 400_000  // steps for one call, each about a microsecond
	maxArguments = 32 << 10 // as weigh counts
	maxDepth     = 32
	maxHints     = 12
)

// generator makes the arguments of one call.
type generator struct {
	tool     tool
	dir      string
	sentinel string // empty for the ordinary call

	fuel     int
	room     int             // what the value being made may weigh
	inside   map[*schema]int // the schemas of the values that enclose it
	patterns map[string]*pattern
}

func newGenerator(t tool, dir, sentinel string) *generator {
	return &generator{
		tool: t, dir: dir, sentinel: sentinel,
		fuel: budget, room: maxArguments, inside: map[*schema]int{}, patterns: map[string]*pattern{},
	}
}

func (g *generator) spend(steps int) bool {
	g.fuel -= steps
	return g.fuel > 0
}

// slot is a place for a value, and what is known about it besides its schema.
// The elements of an array take on its name and description.
type slot struct {
	name        words
	description string
	about       words // the description
	hints       []any // examples and defaults, best first
	family      family
	depth       int
	variant     int   // how many good values to pass over, to get distinct ones
	taken       []any // values that it must not have
}

// with adds what a shape says about the slot.
func (at slot) with(sh shape) slot {
	if i := slices.IndexFunc(sh, func(s *schema) bool { return s.description != "" }); i >= 0 {
		at.description, at.about = sh[i].description, sh[i].about
	}
	// A value from an enclosing example agrees with its siblings, so it goes first.
	at.hints = slices.Concat(at.hints, gather(sh, func(s *schema) []any { return s.examples }))
	at.hints = at.hints[:min(len(at.hints), maxHints)]
	return at
}

func (g *generator) arguments(root *schema, examples []any) map[string]any {
	v, _ := g.value([]*schema{{types: typeObject}, root}, slot{hints: examples})
	if args, ok := v.(map[string]any); ok {
		return args
	}
	return map[string]any{}
}

// value returns the best value for a slot. If none fits, it returns a guess and false.
func (g *generator) value(schemas []*schema, at slot) (any, bool) {
	if at.depth > maxDepth || g.recurs(schemas) {
		return nil, false
	}
	room := g.room
	// The branch that takes a URL need not be the first that fits.
	seekSentinel := g.sentinel != "" && g.takesURL(schemas, at)
	var guess any
	var best, second selection
	nullable := false
search:
	for sh := range g.shapes(schemas) {
		nullable = nullable || sh.allowed()&typeNull != 0
		// A schema that names no type still has one in mind.
		oneType := sh.allowed() == typeAny && sh.implied() == 0 && sh.enum() == nil
		var settled typeSet
		for v := range g.candidates(sh, at.with(sh)) {
			g.room = room
			weight := weigh(v)
			if guess == nil && weight <= room {
				guess = v
			}
			if !g.spend(1+weight/64) || oneType && settled != 0 && typeOf(v) != settled {
				break
			}
			if v == nil || weight > room || !g.spend(len(at.taken)/8) || includes(at.taken, v) || !g.fits(schemas, v) {
				continue
			}
			settled = typeOf(v)
			// A container that was built has passed the variant on to its contents.
			varied := settled&(typeObject|typeArray) != 0 && sh.enum() == nil
			if seekSentinel && !g.holdsSentinel(v) {
				second.add(v, at.variant, varied)
			} else if best.add(v, at.variant, varied); best.done {
				break search
			}
		}
	}
	for _, v := range second.values {
		best.add(v, at.variant, false)
	}
	fits := true
	switch {
	case best.values != nil:
		guess = best.last()
	case nullable && g.fits(schemas, nil):
		guess = nil
	default:
		fits = false
	}
	g.room = room - weigh(guess)
	return guess, fits
}

// selection gathers distinct values until it has reached a slot's variant.
type selection struct {
	values []any
	done   bool
}

func (s *selection) add(v any, variant int, varied bool) {
	if !s.done && !includes(s.values, v) {
		s.values = append(s.values, v)
		s.done = varied || len(s.values) > variant
	}
}

func (s *selection) last() any { return s.values[len(s.values)-1] }

// recurs reports that a value would have to contain one like itself.
func (g *generator) recurs(schemas []*schema) bool {
	schemas = slices.DeleteFunc(slices.Clone(schemas), func(s *schema) bool { return s == nil })
	return len(schemas) > 0 && !slices.ContainsFunc(schemas, func(s *schema) bool { return g.inside[s] == 0 })
}

// enter marks a shape as enclosing, until the returned function is called.
func (g *generator) enter(sh shape) (leave func()) {
	add := func(n int) {
		for _, s := range sh {
			g.inside[s] += n
		}
	}
	add(1)
	return func() { add(-1) }
}

// candidates yields values that may fit a shape, best first.
func (g *generator) candidates(sh shape, at slot) iter.Seq[any] {
	return func(yield func(any) bool) {
		if enum := sh.enum(); enum != nil {
			_ = each(at.hints, yield) && each(proseExamples(at.description), yield) && each(enum, yield)
			return
		}
		for _, t := range typeOrder(sh, at) {
			more := true
			switch t {
			case typeString:
				more = g.strings(sh, at, yield)
			case typeNumber:
				more = g.numbers(sh, at, yield)
			case typeBoolean:
				more = each(hintsOf[bool](at), yield) && each([]bool{false, true}, yield)
			case typeObject:
				more = g.objects(sh, at, yield)
			case typeArray:
				more = g.arrays(sh, at, yield)
			}
			if !more {
				return
			}
		}
	}
}

// typeOrder returns the allowed types: the best hint's, then those that the keywords imply, then the rest.
func typeOrder(sh shape, at slot) []typeSet {
	var hinted typeSet
	if len(at.hints) > 0 {
		hinted = typeOf(at.hints[0])
	}
	var order []typeSet
	for _, wanted := range []typeSet{hinted, sh.implied(), typeAny} {
		for _, t := range []typeSet{typeString, typeNumber, typeBoolean, typeObject, typeArray} {
			if t&wanted != 0 && t&sh.allowed() != 0 && !slices.Contains(order, t) {
				order = append(order, t)
			}
		}
	}
	return order
}

// each yields values, and reports whether more are wanted.
func each[T any](values []T, yield func(any) bool) bool {
	return !slices.ContainsFunc(values, func(v T) bool { return !yield(v) })
}

func hintsOf[T any](at slot) []T {
	var out []T
	for _, hint := range at.hints {
		if v, ok := hint.(T); ok {
			out = append(out, v)
		}
	}
	return out
}
