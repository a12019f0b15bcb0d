package synth

import (
	"maps"
	"slices"
)

const maxMembers = 200

// mainInputs are tried, in order, for a tool that requires nothing.
const mainInputs vocabulary = "query q search keyword term question prompt sql expression command code text message input topic name id"

// objectBuilder makes each member once, however many candidates hold it.
type objectBuilder struct {
	g        *generator
	shape    shape
	at       slot
	family   family
	declared []string
	made     map[string]any
	unfit    map[string]bool
}

// objects yields an object with all the useful optional members, then with
// fewer, since they may exclude one another.
func (g *generator) objects(sh shape, at slot, yield func(any) bool) bool {
	defer g.enter(sh)()
	b := &objectBuilder{g: g, shape: sh, at: at, made: map[string]any{}, unfit: map[string]bool{}}
	b.declared = distinct(gather(sh, func(s *schema) []string { return sortedKeys(s.properties) }))
	required := distinct(gather(sh, func(s *schema) []string { return s.required }))
	g.spend(4 * (len(b.declared) + len(required)))
	b.family = at.family.with(b.declared)

	base := map[string]any{}
	for _, name := range required {
		b.add(base, name)
	}
	useful := b.useful(base)
	sets := [][]string{useful}
	if len(useful) > 1 {
		for _, name := range useful {
			sets = append(sets, []string{name})
		}
	}
	if len(useful) > 0 {
		sets = append(sets, nil)
	}
	for _, optional := range sets {
		object := maps.Clone(base)
		for _, name := range optional {
			b.add(object, name)
		}
		b.pad(object)
		if !yield(object) {
			return false
		}
	}
	return true
}

func distinct(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}

func (b *objectBuilder) schemas(name string) []*schema {
	b.g.spend(len(b.shape))
	return gather(b.shape, func(s *schema) []*schema { return b.g.member(s, name) })
}

func (b *objectBuilder) slot(name string) slot {
	at := slot{name: splitWords(clip(name, maxName)), family: b.family, depth: b.at.depth + 1, variant: b.at.variant}
	for _, example := range hintsOf[map[string]any](b.at) {
		if !isEmpty(example[name]) {
			at.hints = append(at.hints, example[name])
		}
	}
	return at
}

// make returns a member's value, and whether it fits.
func (b *objectBuilder) make(name string) (any, bool) {
	if _, done := b.made[name]; !done {
		b.g.room -= 4 + len(name)
		v, ok := b.g.value(b.schemas(name), b.slot(name))
		b.made[name], b.unfit[name] = v, !ok
	}
	return b.made[name], !b.unfit[name]
}

// add adds a member, and those that it depends on.
func (b *objectBuilder) add(object map[string]any, name string) {
	if _, has := object[name]; has || len(object) == maxMembers {
		return
	}
	v, _ := b.make(name)
	if b.g.room < 0 {
		return
	}
	object[name] = v
	for _, other := range gather(b.shape, func(s *schema) []string { return s.dependent[name] }) {
		b.add(object, other)
	}
}

// useful returns the optional members that make the tool do real work, or do it quickly.
func (b *objectBuilder) useful(required map[string]any) []string {
	var example map[string]any
	if examples := hintsOf[map[string]any](b.at); len(examples) > 0 {
		example = examples[0]
	}
	names := distinct(slices.Concat(b.declared, sortedKeys(example)))
	b.g.spend(len(names))
	main := ""
	if len(required) == 0 && b.at.depth == 0 {
		main = mainInput(names)
	}
	var useful []string
	for _, name := range names {
		if _, has := required[name]; has || len(useful) == maxMembers || b.g.fuel < budget/4 {
			continue
		}
		schemas, at := b.schemas(name), b.slot(name)
		shown := !isEmpty(example[name]) && b.g.fits(schemas, example[name])
		wanted := shown || name == main || b.g.helps(schemas, at)
		if !wanted && !b.g.takesURL(schemas, at) {
			continue
		}
		if v, ok := b.make(name); ok && v != nil && (wanted || holdsURL(v)) {
			useful = append(useful, name)
		}
	}
	if len(b.declared) == 0 && len(useful) == 0 {
		if name, ok := b.inventName(0); ok && b.g.takesURL(b.schemas(name), b.slot(name)) {
			useful = append(useful, name)
		}
	}
	return useful
}

func mainInput(names []string) string {
	for _, input := range splitWords(string(mainInputs)) {
		for _, name := range names {
			// "search_query" is the main input, but "sort_name" or "user_id" is a filter.
			if w := splitWords(clip(name, maxName)); vocabulary(input).has(w.head()) && (len(w) == 1 || input == "query") {
				return name
			}
		}
	}
	return ""
}

// helps reports an optional path, or a duration or count whose default is slow.
func (g *generator) helps(schemas []*schema, at slot) bool {
	for sh := range g.shapes(schemas) {
		at := at.with(sh)
		types := sh.allowed()
		switch {
		case types&typeString != 0:
			// A tool that takes a path or a URL would ignore the sentinel. And a
			// bare optional file name only sends the result to a file instead.
			return g.sentinel == "" && g.roleOf(sh, at) == rolePath && !(isBareName(at) && g.pathUse(at) == useNew)
		case types&typeNumber != 0:
			return isEffort(at) && slices.ContainsFunc(sh, func(s *schema) bool { return exceedsOne(s.defaultValue) })
		case types&typeArray != 0 && at.depth < maxDepth:
			at.depth++
			return g.helps(gather(sh, func(s *schema) []*schema { return []*schema{s.element(0)} }), at)
		}
	}
	return false
}

// pad adds members up to minProperties: declared ones, then invented ones.
func (b *objectBuilder) pad(object map[string]any) {
	least := min(b.shape.span(func(s *schema) span { return s.members }).min, maxMembers)
	for i := 0; len(object) < least && i < len(b.declared)+2*least && b.g.spend(1); i++ {
		name, ok := "", true
		if i < len(b.declared) {
			name = b.declared[i]
		} else {
			name, ok = b.inventName(i - len(b.declared))
		}
		if !ok {
			return
		}
		if _, ok := b.make(name); ok {
			b.add(object, name)
		}
	}
}

func (b *objectBuilder) inventName(n int) (string, bool) {
	rules := []*schema{{types: typeString}}
	for _, s := range b.shape {
		rules = append(rules, s.keys)
		if len(s.patternProperties) > 0 {
			rules = append(rules, &schema{pattern: s.patternProperties[0].pattern})
		}
	}
	v, ok := b.g.value(rules, slot{depth: b.at.depth + 1, variant: n})
	name, _ := v.(string)
	return name, ok
}
