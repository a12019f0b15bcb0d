package definitions

import (
	"sort"

	"belljar/internal/vet/audit/tree"
)

// value is a node and the scope that its names are looked up in. The zero value is "not known".
type value struct {
	*tree.Node
	scope *scope
}

func (v value) is(kind tree.Kind) bool { return v.Node != nil && v.Kind == kind }

// kid is for nodes that are not scopes themselves.
func (v value) kid(i int) value {
	if v.Node == nil || i < 0 || i >= len(v.Kids) {
		return value{}
	}
	return value{v.Kids[i], v.scope}
}

type scope struct {
	parent *scope
	names  map[string]*variable
}

type variable struct {
	values   []value // in the file's order
	appended []value
	// fields are those that are assigned to it, as in a compiled enum.
	fields map[string]value
	// alias is the variable that a function, called on the spot, was given for this parameter.
	alias *variable
}

func (s *scope) lookup(name string) *variable {
	for ; s != nil; s = s.parent {
		if v := s.names[name]; v != nil {
			return v
		}
	}
	return nil
}

func (s *scope) declare(name string) *variable {
	if s.names == nil {
		s.names = map[string]*variable{}
	}
	if s.names[name] == nil {
		s.names[name] = &variable{}
	}
	return s.names[name]
}

// at returns the value that was given last before a use, or else the first.
func (v *variable) at(use *tree.Node) value {
	if len(v.values) == 0 {
		return value{}
	}
	after := sort.Search(len(v.values), func(i int) bool {
		n := v.values[i]
		return n.Line > use.Line || n.Line == use.Line && n.Column > use.Column
	})
	return v.values[max(after-1, 0)]
}

// inside returns the scope of v's kids.
func (r *resolver) inside(v value) *scope {
	if v.Kind == tree.Scope || v.Kind == tree.Func {
		if s := r.scopes[v.Node]; s != nil {
			return s
		}
	}
	return v.scope
}

// declare makes the scopes in v. owner is the object that v would be a method of.
func (r *resolver) declare(v value, owner value) {
	r.fuel += fuelPerNode + len(v.Text)/bytesPerStep*fuelPerNode
	inner := v.scope
	switch v.Kind {
	case tree.Scope, tree.Func:
		inner = &scope{parent: v.scope}
		r.scopes[v.Node] = inner
		if v.Kind == tree.Func && owner.Node != nil {
			inner.declare("this").values = []value{owner}
		}
	case tree.Declare:
		v.scope.declare(v.Text)
	}
	if v.Kind == tree.Object {
		owner = v
	} else if v.Kind != tree.Keyword {
		owner = value{}
	}
	for _, kid := range v.Kids {
		r.declare(value{kid, inner}, owner)
	}
}

// assign records what each variable is given.
func (r *resolver) assign(v value) {
	switch {
	case v.Kind == tree.Declare && len(v.Kids) > 0:
		variable := v.scope.declare(v.Text)
		variable.values = append(variable.values, v.kid(0))
	case v.Kind == tree.Assign:
		r.store(v.kid(0), v.kid(1), v.Text == "+=")
	case v.Kind == tree.Call && len(v.Kids) == 2:
		r.alias(v.kid(0), v.kid(1))
	}
	inner := r.inside(v)
	for _, kid := range v.Kids {
		if len(kid.Kids) > 0 {
			r.assign(value{kid, inner})
		}
	}
}

func (r *resolver) store(target, stored value, appended bool) {
	if target.Kind == tree.Name {
		if variable := r.variable(target); appended {
			variable.appended = append(variable.appended, stored)
		} else {
			variable.values = append(variable.values, stored)
		}
		return
	}
	key := keyOf(target)
	// Compilers start a module with exports.NAME = void 0.
	if key == "" || !target.kid(0).is(tree.Name) || appended || stored.Kind == tree.Assign || stored.Kind == tree.Group && len(stored.Kids) == 1 && stored.Kids[0].Text == "0" {
		return
	}
	variable := r.variable(target.kid(0))
	if variable.alias != nil {
		variable = variable.alias
	}
	if variable.fields == nil {
		variable.fields = map[string]value{}
	}
	variable.fields[key] = stored
}

// variable returns the one that a Name stands for. One that nothing declares is the file's.
func (r *resolver) variable(name value) *variable {
	if variable := name.scope.lookup(name.Text); variable != nil {
		return variable
	}
	return r.file.declare(name.Text)
}

// alias sees through (function (E) { E.A = "a" })(E || (E = {})), which is TypeScript's enum.
func (r *resolver) alias(callee, argument value) {
	for callee.is(tree.Group) {
		callee = callee.kid(0)
	}
	if !callee.is(tree.Func) || len(callee.Kids[0].Kids) != 1 {
		return
	}
	for argument.is(tree.Group) || argument.is(tree.Assign) {
		argument = argument.kid(0)
	}
	if argument.is(tree.Name) {
		r.inside(callee).declare(callee.Kids[0].Kids[0].Text).alias = r.variable(argument)
	}
}

// keyOf returns the k of a.k or a["k"].
func keyOf(v value) string {
	switch {
	case v.is(tree.Member):
		return v.Text
	case v.is(tree.Index) && v.kid(1).is(tree.String):
		return v.Kids[1].Text
	}
	return ""
}
