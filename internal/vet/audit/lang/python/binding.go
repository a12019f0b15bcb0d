package python

import (
	"slices"
	"strconv"

	"belljar/internal/vet/audit/tree"
)

// targets reads what stands between for and in.
func (p *parser) targets() *tree.Node { return p.tuple((*parser).target) }

func (p *parser) target() *tree.Node {
	if at := p.here(); p.accept("*") {
		return p.group(at, p.primary())
	}
	return p.primary()
}

func (p *parser) element(of *tree.Node) *tree.Node {
	return p.node(tree.Index, placeOf(of), "", of, p.node(tree.Number, placeOf(of), "0"))
}

// declare binds a name where Python would.
func (p *parser) declare(at place, name string, value *tree.Node) *tree.Node {
	if p.scope.outer[name] {
		return p.node(tree.Assign, at, "", p.node(tree.Name, at, name), value)
	}
	return p.node(tree.Declare, at, name, value)
}

// bind appends to out the storing of value in target, which was read as an expression.
func (p *parser) bind(out []*tree.Node, target, value *tree.Node) []*tree.Node {
	p.enter()
	defer p.leave()
	at := placeOf(target)
	switch target.Kind {
	case tree.Name:
		return append(out, p.declare(at, target.Text, value))
	case tree.Member, tree.Index:
		return append(out, p.node(tree.Assign, at, "", target, value))
	case tree.List:
		return p.unpack(out, target, value)
	case tree.Group:
		if len(target.Kids) == 1 {
			return p.bind(out, target.Kids[0], value)
		}
	case tree.Number:
		if target.Text == "true" || target.Text == "false" { // Python 2 lets these be assigned.
			return append(out, value)
		}
	}
	panic(syntaxError("assigns to something that is not a variable"))
}

func (p *parser) unpack(out []*tree.Node, targets, value *tree.Node) []*tree.Node {
	starred := func(n *tree.Node) bool { return n.Kind == tree.Group }
	if value.Kind == tree.List && len(value.Kids) == len(targets.Kids) &&
		!slices.ContainsFunc(targets.Kids, starred) && !slices.ContainsFunc(value.Kids, starred) {
		for i, target := range targets.Kids {
			out = p.bind(out, target, value.Kids[i])
		}
		return out
	}
	whole := p.temporary(value)
	out = append(out, whole)
	for i, target := range targets.Kids {
		at := placeOf(target)
		key := p.node(tree.Number, at, strconv.Itoa(i))
		if starred(target) {
			key = p.node(tree.List, at, "", key)
		}
		out = p.bind(out, target, p.node(tree.Index, at, "", p.node(tree.Name, at, whole.Text), key))
	}
	return out
}

func (p *parser) walrus() *tree.Node {
	at, name := p.here(), p.identifier()
	p.at++
	binding := p.declare(at, name, p.expression())
	if binding.Kind == tree.Declare {
		p.walruses = append(p.walruses, binding)
	}
	return p.group(at, binding, p.node(tree.Name, at, name))
}

// hoist moves the declarations of a comprehension's walruses out of its scope.
func (p *parser) hoist(first int) {
	for _, n := range p.walruses[first:] {
		p.hoisted = append(p.hoisted, p.node(tree.Declare, placeOf(n), n.Text))
		n.Kind, n.Text, n.Kids = tree.Assign, "", []*tree.Node{p.node(tree.Name, placeOf(n), n.Text), n.Kids[0]}
	}
	p.walruses = p.walruses[:first]
}

// assignment reads a statement that starts with an expression.
func (p *parser) assignment(out []*tree.Node) []*tree.Node {
	value := p.expressions()
	switch t := p.peek(); {
	case p.accept(":"):
		return p.annotated(out, value)
	case t.kind == operator && len(t.text) > 1 && t.text[len(t.text)-1] == '=':
		if value.Kind != tree.Name && value.Kind != tree.Member && value.Kind != tree.Index {
			p.fail()
		}
		p.at++
		return append(out, p.node(tree.Assign, placeOf(value), "+=", value, p.expressions()))
	}
	var targets []*tree.Node
	for p.accept("=") {
		targets, value = append(targets, value), p.expressions()
	}
	switch len(targets) {
	case 0:
		return append(out, value)
	case 1:
		if value.Kind == tree.Index && value.Kids[0].Text == "Annotated" {
			p.types[targets[0].Text] = true
		}
		return p.bind(out, targets[0], value)
	}
	shared := p.temporary(value)
	out = append(out, shared)
	for _, target := range targets {
		out = p.bind(out, target, p.node(tree.Name, placeOf(target), shared.Text))
	}
	return out
}

// annotated reads the rest of `target: type = value`. A call in the type is kept, because it runs.
func (p *parser) annotated(out []*tree.Node, target *tree.Node) []*tree.Node {
	annotation := p.expression()
	var value *tree.Node
	if p.accept("=") {
		value = p.expressions()
	}
	if holds(annotation, 0, isCall) {
		value = p.annotate(annotation, value)
	}
	switch {
	case value != nil:
		return p.bind(out, target, value)
	case target.Kind == tree.Name:
		return out
	}
	return append(out, target)
}

func (p *parser) annotate(annotation, value *tree.Node) *tree.Node {
	if value == nil {
		return p.group(placeOf(annotation), annotation)
	}
	return p.group(placeOf(annotation), annotation, value)
}

func isCall(n *tree.Node) bool { return n.Kind == tree.Call }

// holds reports whether anything in n matches, or lies too deep to tell.
func holds(n *tree.Node, depth int, match func(*tree.Node) bool) bool {
	return depth > maxNesting || match(n) ||
		slices.ContainsFunc(n.Kids, func(kid *tree.Node) bool { return holds(kid, depth+1, match) })
}
