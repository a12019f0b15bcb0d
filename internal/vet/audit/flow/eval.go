package flow

import (
	"slices"
	"strings"

	"belljar/internal/vet/audit/facts"
	"belljar/internal/vet/audit/tree"
)

// scope is the variables that one Scope or Func declares.
type scope struct {
	names     []string
	variables []*variable
	fn        *function
}

// frame is the function being walked.
type frame struct {
	fn *function
	// condition is what the enclosing branches depend on.
	condition value
	// guards are the branches so far that leave early.
	guards []guard
}

// guard is a branch on a probe or a date.
type guard struct {
	at        *tree.Node
	condition value
	// effects is the count of acts before it.
	effects int
}

func (a *analysis) eval(n *tree.Node) value {
	switch n.Kind {
	case tree.String:
		return a.literal(n)
	case tree.Number:
		return number(n.Text)
	case tree.Name:
		return a.name(n)
	case tree.Import:
		return a.load(n, value{text: n.Text})
	case tree.Scope:
		s := a.enter(n)
		defer a.leave(s)
		return a.group(n.Kids)
	case tree.Func:
		return a.function(n, nil)
	case tree.Declare:
		return a.declare(n)
	case tree.Assign:
		return a.assign(n)
	case tree.Member:
		if from := n.Kids[0]; from.Kind == tree.Import && a.language == Python { // It may be a module of that package.
			separator := "."
			if strings.HasSuffix(from.Text, ".") {
				separator = ""
			}
			a.state(n, facts.Fact{Kind: facts.Loads, Name: from.Text + separator + n.Text})
		}
		return a.member(n, a.eval(n.Kids[0]), n.Text)
	case tree.Index:
		return a.index(n)
	case tree.Call:
		return a.call(n)
	case tree.Command:
		return a.shellCommand(n)
	case tree.Concat:
		parts := a.evalAll(n.Kids)
		joined := concat("", parts...)
		if len(parts) > 0 && strings.HasPrefix(parts[0].path, "pathlib.") { // Python joins paths with its / operator.
			joined.path = parts[0].path
		}
		return joined
	case tree.List, tree.Object:
		return a.container(n)
	case tree.Compare:
		return compare(n.Text, a.eval(n.Kids[0]).whole(), a.eval(n.Kids[1]).whole())
	case tree.If:
		return a.branch(n)
	case tree.Return:
		a.returns(n)
		return value{}
	}
	return a.group(n.Kids)
}

func (a *analysis) evalAll(nodes []*tree.Node) []value {
	values := make([]value, len(nodes))
	for i, n := range nodes {
		values[i] = a.eval(n)
	}
	return values
}

func (a *analysis) group(kids []*tree.Node) (result value) {
	for i, kid := range kids {
		v := a.eval(kid)
		if i == 0 {
			result = v
			continue
		}
		// The time since something is not a date.
		elapsed := (result.taint|v.taint)&now != 0 && kid.Kind != tree.Number
		if result = result.or(v); elapsed {
			result.taint &^= now
		}
	}
	return result
}

// enter makes a scope's variables visible. They are found once, and kept from pass to pass.
func (a *analysis) enter(n *tree.Node) *scope {
	if a.nextScope == len(a.scopes) {
		s := &scope{}
		declarations(n.Kids, func(name string) { s.names = append(s.names, name) })
		slices.Sort(s.names)
		s.names = slices.Compact(s.names)
		for range s.names {
			s.variables = append(s.variables, &variable{})
		}
		a.scopes = append(a.scopes, s)
	}
	s := a.scopes[a.nextScope]
	a.nextScope++
	for i, name := range s.names {
		a.visible[name] = append(a.visible[name], s.variables[i])
		if isGenerated(name) {
			if a.generated++; a.generated == generatedNames {
				a.state(n, facts.Fact{Kind: facts.Obfuscated, Name: name})
			}
		}
	}
	return s
}

func (a *analysis) leave(s *scope) {
	for _, name := range s.names {
		stack := a.visible[name]
		a.visible[name] = stack[:len(stack)-1]
	}
}

func declarations(nodes []*tree.Node, found func(name string)) {
	for _, n := range nodes {
		if n.Kind == tree.Declare {
			found(n.Text)
		}
		if n.Kind != tree.Scope && n.Kind != tree.Func {
			declarations(n.Kids, found)
		}
	}
}

func isGenerated(name string) bool {
	_, digits, ok := strings.Cut(name, "_0x")
	return ok && len(digits) >= 4 && strings.Trim(digits, "0123456789abcdef") == ""
}

func (a *analysis) lookup(name string) *variable {
	if stack := a.visible[name]; len(stack) > 0 {
		return stack[len(stack)-1]
	}
	return a.globals[name]
}

func (a *analysis) name(n *tree.Node) value {
	if v := a.lookup(n.Text); v != nil {
		// Assigning to a built-in, as a polyfill does, leaves it what it was.
		if !v.global || a.apis[n.Text] == 0 || a.apis[n.Text] == leadsToEffect {
			return v.load()
		}
	}
	switch {
	case n.Text == "this":
		return value{object: a.this}
	case a.language == Shell:
		return a.shellVariable(n)
	}
	for _, module := range a.starred {
		if _, known := a.apis[module+"."+n.Text]; known {
			return a.resolved(module + "." + n.Text)
		}
	}
	return a.resolved(n.Text)
}

func (a *analysis) declare(n *tree.Node) value {
	if len(n.Kids) == 0 {
		return value{}
	}
	v := a.eval(n.Kids[0])
	if n.Text == "*" && !slices.Contains(a.starred, v.path) && len(a.starred) < 20 {
		a.starred = append(a.starred, v.path)
	} else if target := a.lookup(n.Text); target != nil {
		a.store(target, v)
	}
	return v
}

func (a *analysis) assign(n *tree.Node) value {
	target, v := n.Kids[0], a.eval(n.Kids[1])
	if n.Text == "+=" {
		v = v.whole().traces()
	}
	if target.Kind == tree.Name {
		place := a.lookup(target.Text)
		if place == nil {
			place = &variable{read: true, global: true}
			a.globals[target.Text] = place
		}
		a.store(place, v)
		return v
	}
	if target.Kind != tree.Member && target.Kind != tree.Index {
		a.eval(target)
		return v
	}
	name := target.Text
	if name == "Stdin" && target.Kids[0].Kind == tree.Name {
		a.pour(n, a.name(target.Kids[0]), v)
	}
	holder := a.holder(target.Kids[0])
	if target.Kind == tree.Index {
		if key := a.eval(target.Kids[1]); key.exact() {
			name = key.text
		}
	}
	if holder != nil && name == "" {
		a.store(&holder.rest, v.whole().traces())
	} else if holder != nil {
		a.store(holder.field(name), v)
	}
	return v
}

// holder returns the object that a field is being stored in. A variable that has none is given one.
func (a *analysis) holder(n *tree.Node) *object {
	v := a.eval(n)
	if v.object == nil && n.Kind == tree.Name && v.taint == 0 {
		if place := a.lookup(n.Text); place != nil {
			v.object = &object{}
			a.store(place, v)
		}
	}
	return v.object
}

func (a *analysis) member(at *tree.Node, base value, name string) value {
	if base.object != nil {
		if field := base.object.fields[name]; field != nil && (field.set || base.path == "") {
			if field.read = true; field.set {
				return field.value
			}
		} else if base.object.class {
			base.object.field(name).read = true // A method further down may set it.
		}
		base = base.with(base.object.rest.load())
	}
	if base.open && base.taint == 0 && name == "name" {
		return value{text: base.text}
	}
	if base.taint&environment != 0 {
		base.taint &^= environment
		if !isMethodName(name) {
			return a.readVariable(at, name)
		}
	}
	if base.path == "" || base.path == emptyString || strings.Count(base.path, ".") > 5 {
		return partOf(base, name)
	}
	if base.module && (name == "default" || name == "promises") {
		return base
	}
	return a.resolved(base.path + "." + name).with(partOf(base, name))
}

// partOf is what a field keeps of its holder's traces. A count or a status is not the content.
func partOf(base value, name string) value {
	switch name {
	case "length", "size", "status", "statusCode", "status_code", "StatusCode", "ok", "headers":
		return value{}
	}
	return base.traces()
}

// isMethodName tells `env.copy` from `env.PATH`. Variables in lower case have an underscore.
func isMethodName(name string) bool {
	return name != strings.ToUpper(name) && !strings.Contains(name, "_")
}

func (a *analysis) index(n *tree.Node) value {
	base, key := a.eval(n.Kids[0]), a.eval(n.Kids[1])
	switch {
	case key.exact() && n.Kids[1].Kind != tree.Number:
		return a.member(n, base, key.text)
	case base.taint&environment != 0 && n.Kids[1].Kind != tree.Number:
		return a.drain(n, readsVariable, key)
	case key.object != nil && key.object.list && base.taint&opaque != 0 && base.exact():
		return value{taint: decoded} // A slice of a blob turns it round, or picks the real text out.
	case base.object != nil && base.object.list:
		return element(base)
	}
	if base.object != nil {
		base = base.with(base.object.rest.load())
	}
	return base.traces()
}

// element is any one item of a list. Its text is the most telling of theirs.
func element(list value) value {
	result, parts := list.whole().traces(), list.object.parts
	for _, part := range parts[:min(len(parts), maxContents)] {
		if text := part.load().text; result.text == "" || secretFileIn(text) != "" && secretFileIn(result.text) == "" {
			result.text, result.varies = text, len(parts) > 1
		}
	}
	return result
}

// blobItems is how many numbers make a list opaque.
const blobItems = 8

func (a *analysis) container(n *tree.Node) value {
	o := a.objects[n]
	if o == nil {
		o = &object{list: n.Kind == tree.List}
		o.class = slices.ContainsFunc(n.Kids, func(k *tree.Node) bool { return k.Kind == tree.Keyword && k.Kids[0].Kind == tree.Func })
		a.objects[n] = o
	}
	if o.class {
		defer func(outer *object) { a.this = outer }(a.this)
		a.this = o
	}
	result, numbers := value{object: o}, 0
	if module, ok := strings.CutSuffix(n.Text, ".Client"); ok && a.language == Go {
		if imported := a.lookup(module); imported != nil {
			result.path = imported.load().path + ".Client"
		}
	}
	for i, kid := range n.Kids {
		switch v := a.eval(kid); {
		case kid.Kind == tree.Keyword:
			a.store(o.field(kid.Text), v)
		case o.list && i < 8*maxContents:
			if i >= len(o.parts) {
				o.parts = append(o.parts, &variable{})
			}
			a.store(o.parts[min(i, len(o.parts)-1)], v)
		default:
			a.store(&o.rest, v.whole().traces())
		}
		if kid.Kind == tree.Number {
			numbers++
		}
	}
	if numbers >= blobItems {
		result.taint = opaque
	}
	return result
}

func compare(operator string, left, right value) value {
	result := meet(left, right)
	if ordered := operator != "in" && operator != "!="; ordered &&
		(left.taint&now != 0 && right.taint&(fixedDate|now) == fixedDate || right.taint&now != 0 && left.taint&(fixedDate|now) == fixedDate) {
		result.taint |= dated
	}
	return result
}

// meet is the outcome of testing one value against another.
func meet(left, right value) value {
	both := left.traces().with(right)
	result := value{taint: both.taint & (probed | dated), origin: both.origin}
	if left.taint&machine != 0 && right.taint&suspicious != 0 || right.taint&machine != 0 && left.taint&suspicious != 0 {
		result.taint |= probed
	}
	return result
}

func (a *analysis) branch(n *tree.Node) value {
	f := a.frame
	condition := a.eval(n.Kids[0])
	deciding := value{taint: condition.taint & (probed | dated), origin: condition.origin}
	if deciding.taint == 0 {
		return a.group(n.Kids[1:])
	}
	outer, effects, exits := f.condition, a.effects, a.exits
	f.condition = outer.with(deciding)
	result := a.group(n.Kids[1:]).with(deciding)
	f.condition = outer
	g := guard{n.Kids[0], deciding, effects}
	switch {
	case a.effects > effects:
		a.stateGuard(g)
	case a.exits > exits:
		f.guards = append(f.guards, g)
		if deciding.taint&probed != 0 && f.fn.exits {
			a.stateGuard(guard{g.at, value{taint: probed, origin: deciding.origin}, 0})
		}
	}
	return result
}

func (a *analysis) stateGuard(g guard) {
	if g.condition.taint&probed != 0 {
		a.state(g.at, facts.Fact{Kind: facts.Probes, Name: g.condition.origin.get().word})
	}
	if g.condition.taint&dated != 0 {
		a.state(g.at, facts.Fact{Kind: facts.WaitsForDate, Name: g.condition.origin.get().date})
	}
}

func (a *analysis) returns(n *tree.Node) {
	a.exits++
	if len(n.Kids) > 0 {
		// Which branch returned is itself something that the caller learns.
		a.store(&a.frame.fn.returns, a.eval(n.Kids[0]).with(a.frame.condition))
	}
}

// inFrame walks a function's body. What it does happens when it is called, not where it stands.
func (a *analysis) inFrame(fn *function, walk func()) {
	outer, effects, exits := a.frame, a.effects, a.exits
	a.frame = &frame{fn: fn}
	walk()
	for _, g := range a.frame.guards {
		if a.effects > g.effects {
			a.stateGuard(g)
		}
	}
	if a.effects > effects && !fn.acts {
		fn.acts, a.learned = true, a.learned || fn.returns.read
	}
	a.frame, a.effects, a.exits = outer, effects, exits
}

// function walks a function. Where it is known to be called with certain values only, as a
// callback is, given holds them.
func (a *analysis) function(n *tree.Node, given []value) value {
	s := a.enter(n)
	defer a.leave(s)
	params := n.Kids[0].Kids
	if s.fn == nil {
		s.fn = &function{}
		for _, p := range params {
			s.fn.params = append(s.fn.params, &param{owner: s.fn, name: p.Text})
		}
	}
	a.inFrame(s.fn, func() {
		for i, p := range params {
			v := value{params: s.fn.params[i : i+1 : i+1]}
			if i < len(given) {
				v = given[i]
			}
			if place := a.lookup(p.Text); place != nil && p.Kind == tree.Declare {
				a.store(place, v)
			}
			a.eval(p)
		}
		for _, statement := range n.Kids[1:] {
			a.eval(statement)
		}
	})
	return value{fn: s.fn}
}
