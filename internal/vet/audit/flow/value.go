package flow

import (
	"slices"
	"strings"

	"belljar/internal/vet/audit/tree"
)

// taint says where a value, or a part of it, came from.
type taint uint16

const (
	downloaded taint = 1 << iota
	// opaque is a literal or a file's content: what, once decoded, the package was hiding.
	opaque
	decoded
	environment
	secretFile
	secretVariable
	// machine is a fact about the machine, and suspicious is a word for a sandbox. Where the two
	// meet, the result is probed.
	machine
	suspicious
	probed
	// Where now is compared with fixedDate, the result is dated.
	now
	fixedDate
	dated

	secrets = environment | secretFile | secretVariable
)

// origin has the particulars of a taint, for the report. It is never changed once made.
type origin struct{ host, secret, word, date string }

func (o *origin) get() origin {
	if o == nil {
		return origin{}
	}
	return *o
}

func mergeOrigins(a, b *origin) *origin {
	if a == nil || a == b {
		return b
	}
	if b == nil {
		return a
	}
	merged := *a
	for _, pair := range [][2]*string{{&merged.host, &b.host}, {&merged.secret, &b.secret}, {&merged.word, &b.word}, {&merged.date, &b.date}} {
		if *pair[0] == "" {
			*pair[0] = *pair[1]
		}
	}
	if merged == *a {
		return a
	}
	return &merged
}

// hole stands in a value's text for a part that is not fixed.
const hole = "\x00"

// value is what is known of an expression. The zero value knows nothing.
type value struct {
	// path names something from outside the file, like "child_process.exec". What calling it
	// returns has the same path, so that a client's methods can be told.
	path string
	// text is the string that it is, with holes. It is "" if nothing is known.
	text string
	// varies says that it may also be something other than text.
	varies bool
	// module is set for a module itself, and open for a connection or a file that can be written to.
	module, open bool
	taint        taint
	origin       *origin
	fn           *function
	object       *object
	// params are those of enclosing functions that it was made from.
	params []*param
}

func (v value) exact() bool { return v.text != "" && !v.varies && !strings.Contains(v.text, hole) }

// traces is only what flows on when something new is made from v.
func (v value) traces() value { return value{taint: v.taint, origin: v.origin, params: v.params} }

// maxParams bounds how many parameters one value is traced to.
const maxParams = 4

// with adds other's traces.
func (v value) with(other value) value {
	v.taint |= other.taint
	v.origin = mergeOrigins(v.origin, other.origin)
	if len(v.params) == 0 {
		v.params = other.params
	}
	for _, p := range other.params {
		if len(v.params) < maxParams && !slices.Contains(v.params, p) {
			v.params = append(slices.Clip(v.params), p)
		}
	}
	return v
}

// or is a value that may be either. Of two names or texts, the first stays.
func (v value) or(other value) value {
	if v.path == "" || other.module && !v.module {
		v.path, v.module = other.path, other.module
	}
	if v.text == "" {
		v.text = other.text
	}
	v.varies = v.varies || other.varies || v.text != other.text
	v.open = v.open || other.open
	if v.fn == nil {
		v.fn = other.fn
	}
	if v.object == nil {
		v.object = other.object
	}
	return v.with(other)
}

// whole adds the traces of what v contains, for when it is passed on entire.
func (v value) whole() value { return v.containing(3) }

// maxContents keeps a huge table from being searched at each of its uses.
const maxContents = 32

func (v value) containing(depth int) value {
	if o := v.object; o != nil && !o.class && depth > 0 {
		v = v.with(o.rest.value)
		for _, part := range o.parts[:min(len(o.parts), maxContents)] {
			v = v.with(part.value.containing(depth - 1))
		}
	}
	return v
}

// variable is a place that holds values.
type variable struct {
	value value
	set   bool
	// read says that something has relied on what it held.
	read bool
	// global says that nothing declares it.
	global bool
}

// store adds a value to those that a variable may hold.
func (a *analysis) store(v *variable, stored value) {
	old := v.value
	if v.set {
		stored = old.or(stored)
	}
	v.value, v.set = stored, true
	switch {
	case !v.read:
	case (stored.taint^old.taint)&^(opaque|suspicious|fixedDate|now) != 0, stored.path != old.path && a.apis[stored.path].matters():
		a.learned = true
	// A large file never runs out of the rest, so only the first pass is repeated for it.
	case a.pass == 0:
		a.learned = a.learned || stored.taint != old.taint || stored.path != old.path || stored.fn != old.fn || stored.object != old.object ||
			(stored.text == "") != (old.text == "") || len(stored.params) != len(old.params)
	}
}

func (v *variable) load() value {
	v.read = true
	return v.value
}

// object is an object, a list or a class.
type object struct {
	fields map[string]*variable
	// parts are the fields or the items, in order.
	parts []*variable
	// rest holds what was spread into it, or stored under a name that is not fixed.
	rest variable
	list bool
	// class marks one with methods. Passing it on is not passing on all that it has ever held.
	class bool
}

func (o *object) field(name string) *variable {
	v := o.fields[name]
	if v == nil {
		if o.fields == nil {
			o.fields = map[string]*variable{}
		}
		v = &variable{}
		o.fields[name], o.parts = v, append(o.parts, v)
	}
	return v
}

// function sums up a function of the file's.
type function struct {
	params  []*param
	returns variable
	// acts and exits say that calling it may have an effect, or end the program.
	acts, exits bool
	// collects, if set, makes this a promise's resolve: what it is called with is stored there.
	collects *variable
}

// param is a parameter, and the sinks that it reaches.
type param struct {
	owner *function
	name  string
	sinks []reach
	used  bool
}

// reach is a sink that a parameter gets to.
type reach struct {
	sink sink
	at   *tree.Node
	// around is the value at the sink, with a hole where the parameter goes.
	around string
}

// maxText bounds a string that is put together.
const maxText = 4096

// concat joins values as text.
func concat(separator string, parts ...value) value {
	var result value
	var b strings.Builder
	for i, part := range parts {
		result = result.with(part.whole())
		result.varies = result.varies || part.varies && part.text != ""
		if b.Len() > maxText {
			continue
		}
		if i > 0 {
			b.WriteString(separator)
		}
		if part.text == "" && !part.isEmptyString() || b.Len()+len(part.text) > 16*maxText {
			part.text = hole
		}
		b.WriteString(part.text)
	}
	if b.Len() > maxText && len(parts) > 1 {
		b.WriteString(hole)
	}
	if result.text = b.String(); strings.Trim(result.text, hole) == "" {
		result.text = ""
	}
	return result
}

// emptyString is the path of "", whose text would otherwise mean that nothing is known.
const emptyString = `""`

func (v value) isEmptyString() bool { return v.path == emptyString && !v.varies }

// items returns the values of a list, or v alone.
func (v value) items() []value {
	if v.object == nil || !v.object.list {
		return []value{v}
	}
	items := make([]value, 0, len(v.object.parts))
	for _, part := range v.object.parts {
		items = append(items, part.load())
	}
	return items
}
