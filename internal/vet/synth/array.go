package synth

import "slices"

const (
	maxElements = 100
	maxShown    = 3 // elements taken from an example
	maxTries    = 4 // for a distinct element
)

// arrays yields an array with something in it, then the shortest that is allowed.
func (g *generator) arrays(sh shape, at slot, yield func(any) bool) bool {
	defer g.enter(sh)()
	size := sh.span(func(s *schema) span { return s.elements })
	unique := slices.ContainsFunc(sh, func(s *schema) bool { return s.unique })
	var example []any
	if examples := hintsOf[[]any](at); len(examples) > 0 {
		example = examples[0]
	}
	want := max(size.min, 1, min(len(example), maxShown))
	for _, s := range sh {
		want = max(want, len(s.prefix))
	}
	if size.capped {
		want = min(want, size.max)
	}

	array := []any{}
	next := at.variant
	for i := 0; i < min(want, maxElements); i++ {
		schemas := gather(sh, func(s *schema) []*schema { return []*schema{s.element(i)} })
		if i == want-1 {
			schemas = append(schemas, gather(sh, func(s *schema) []*schema { return []*schema{s.contains} })...)
		}
		inner := at
		inner.variant = next
		inner.depth, inner.hints, inner.taken = at.depth+1, nil, nil
		if unique {
			inner.taken = array
		}
		if i < len(example) && !isEmpty(example[i]) {
			inner.hints = example[i : i+1]
		}
		room := g.room
		v, ok := g.value(schemas, inner)
		for tries := 0; !ok && len(inner.taken) > 0 && tries < maxTries; tries++ {
			next++
			inner.variant, g.room = next, room
			v, ok = g.value(schemas, inner)
		}
		if g.room < 0 || !ok && i >= size.min {
			break
		}
		if array = append(array, v); !ok {
			break // more of the same would fit no better
		}
	}
	return yield(array) && (len(array) <= size.min || yield(array[:size.min]))
}
