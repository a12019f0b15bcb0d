package definitions

import (
	"strings"

	"belljar/internal/vet/audit/tree"
)

// Names can make a small file stand for a huge text, so following them is paid for in steps. When
// the steps run out, what is written in place is still read.
const (
	baseFuel     = 1 << 20
	fuelPerNode  = 8
	bytesPerStep = 16
	// maxSteps keeps one definition from using up the file's fuel.
	maxSteps = 1 << 17
	maxHops  = 64
)

// resolver follows names to their values within one file.
type resolver struct {
	file    *scope
	scopes  map[*tree.Node]*scope
	indexes map[*tree.Node]*index
	// fuel is left for the file, and steps for the definition at hand.
	fuel, steps int
	hops        int
}

func newResolver(root *tree.Node) *resolver {
	r := &resolver{file: &scope{}, scopes: map[*tree.Node]*scope{}, indexes: map[*tree.Node]*index{}, fuel: baseFuel}
	r.declare(value{root, r.file}, value{})
	r.assign(value{root, r.file})
	return r
}

func (r *resolver) refill() { r.steps = maxSteps }

func (r *resolver) spend(steps int) {
	r.fuel -= steps
	r.steps -= steps
}

// hop reports whether one more reference may be followed. If so, the caller must call back.
func (r *resolver) hop() bool {
	if r.spend(1); r.fuel < 0 || r.steps < 0 || r.hops >= maxHops {
		return false
	}
	r.hops++
	return true
}

func (r *resolver) back() { r.hops-- }

// follow returns what a name, a field or a call without arguments stands for, one step on.
func (r *resolver) follow(v value) value {
	switch v.Kind {
	case tree.Name:
		if variable := v.scope.lookup(v.Text); variable != nil {
			return variable.at(v.Node)
		}
	case tree.Assign:
		return v.kid(1)
	case tree.Member, tree.Index:
		key, base := keyOf(v), v.kid(0)
		if key == "" {
			break
		}
		if base.is(tree.Name) {
			if variable := base.scope.lookup(base.Text); variable != nil && variable.fields[key].Node != nil {
				return variable.fields[key]
			}
		}
		base = r.resolve(base)
		if key == "value" && base.is(tree.String) { // A member of a Python enum.
			return base
		}
		if key == "__doc__" {
			return r.docstring(base)
		}
		return r.field(base, key)
	case tree.Call:
		if calleeName(v.Kids[0]) == "freeze" {
			return v.kid(1)
		}
		if len(v.Kids) == 1 {
			return r.result(r.resolve(v.kid(0)))
		}
	}
	return value{}
}

// resolve follows v as far as it leads.
func (r *resolver) resolve(v value) value {
	if v.Node == nil || !r.hop() {
		return v
	}
	defer r.back()
	if v.Kind == tree.Group {
		r.spend(len(v.Kids))
		for i := range v.Kids {
			if kid := r.resolve(v.kid(i)); !kid.is(tree.Name) && !kid.is(tree.Member) {
				return kid
			}
		}
	}
	if next := r.follow(v); next.Node != nil {
		return r.resolve(next)
	}
	return v
}

// result returns what a function's last statement returns.
func (r *resolver) result(function value) value {
	if !function.is(tree.Func) {
		return value{}
	}
	if last := (value{function.Kids[len(function.Kids)-1], r.inside(function)}); last.is(tree.Return) {
		return last.kid(0)
	}
	return value{}
}

func (r *resolver) docstring(v value) value {
	doc := v.kid(0)
	if v.is(tree.Func) {
		doc = v.kid(1)
	} else if !v.is(tree.Object) {
		return value{}
	}
	if doc.is(tree.String) {
		return doc
	}
	return value{}
}

// imported reports whether v comes from another file.
func (r *resolver) imported(v value) bool {
	for range maxHops {
		switch {
		case v.is(tree.Member):
			v = v.kid(0)
		case v.is(tree.Name):
			v = r.follow(v)
		default:
			return v.is(tree.Import) || v.is(tree.Call) && v.Kids[0].Text == "require"
		}
	}
	return false
}

// index is the fields of a large object, by their folded keys.
type index struct {
	fields  map[string][]int
	spreads []int
}

const smallObject = 12

// fold makes inputSchema, input_schema and InputSchema one key.
func fold(key string) string { return strings.ToLower(strings.ReplaceAll(key, "_", "")) }

// sameKey is fold(a) == fold(b) without allocating.
func sameKey(a, b string) bool {
	for {
		if a, b = strings.TrimLeft(a, "_"), strings.TrimLeft(b, "_"); a == "" || b == "" {
			return a == b
		}
		if x, y := a[0], b[0]; x != y && (x|0x20 != y|0x20 || x|0x20 < 'a' || x|0x20 > 'z') {
			return false
		}
		a, b = a[1:], b[1:]
	}
}

// own returns a field that is written in v itself, or a named argument of a call. The exact
// spelling wins, and then the last.
func (r *resolver) own(v value, key string) value {
	if !v.is(tree.Object) && !v.is(tree.Call) {
		return value{}
	}
	var found value
	consider := func(i int) (exact bool) {
		kid := v.kid(i)
		if kid.Kind != tree.Keyword || !sameKey(kid.Text, key) {
			return false
		}
		if found.Node == nil || kid.Text == key {
			found = kid.kid(0)
		}
		return kid.Text == key
	}
	if len(v.Kids) <= smallObject {
		for i := len(v.Kids) - 1; i >= 0 && !consider(i); i-- {
		}
		return found
	}
	places := r.index(v.Node).fields[fold(key)]
	for i := len(places) - 1; i >= max(0, len(places)-smallObject) && !consider(places[i]); i-- {
	}
	return found
}

func (r *resolver) index(n *tree.Node) *index {
	if r.indexes[n] == nil {
		index := &index{fields: map[string][]int{}}
		for i, kid := range n.Kids {
			if key := fold(kid.Text); kid.Kind == tree.Keyword {
				index.fields[key] = append(index.fields[key], i)
			} else if len(index.spreads) < smallObject {
				index.spreads = append(index.spreads, i)
			}
		}
		r.indexes[n] = index
	}
	return r.indexes[n]
}

// field is own for whatever v stands for, and for what is spread into that.
func (r *resolver) field(v value, key string) value {
	if !v.is(tree.Object) {
		v = r.resolve(v)
	}
	if found := r.own(v, key); found.Node != nil || !v.is(tree.Object) && !v.is(tree.Call) {
		return found
	}
	spread := func(i int) value {
		// Of a call's arguments, only **options is spread.
		kid := v.kid(i)
		if kid.Kind == tree.Keyword || v.Kind == tree.Call && (i == 0 || kid.Kind != tree.Group) || !r.hop() {
			return value{}
		}
		defer r.back()
		return r.field(kid, key)
	}
	if len(v.Kids) > smallObject {
		for _, i := range r.index(v.Node).spreads {
			if found := spread(i); found.Node != nil {
				return found
			}
		}
		return value{}
	}
	for i := range v.Kids {
		if found := spread(i); found.Node != nil {
			return found
		}
	}
	return value{}
}
