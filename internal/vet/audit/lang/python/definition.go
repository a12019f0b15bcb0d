package python

import (
	"slices"
	"strings"

	"belljar/internal/vet/audit/tree"
)

// definition reads a function or a class, with its decorators.
func (p *parser) definition(out []*tree.Node) []*tree.Node {
	first := p.here().line
	var decorators []*tree.Node
	for p.is("@") {
		decorators = p.attempt(decorators, func(p *parser, out []*tree.Node) []*tree.Node {
			p.at++
			if out = append(out, p.expression()); p.peek().kind != end {
				p.fail()
			}
			p.nextLine()
			return out
		})
	}
	at := p.here()
	p.accept("async")
	class := p.is("class")
	if !class && !p.is("def") {
		p.gap(first, "a decorator has nothing to decorate")
		return append(out, decorators...)
	}
	p.at++
	name := p.identifier()
	p.skipTypeParameters()
	var value *tree.Node
	if class {
		value = p.class(at, name)
	} else {
		static := slices.ContainsFunc(decorators, func(n *tree.Node) bool { return n.Text == "staticmethod" })
		out, value = p.function(out, at, name, p.scope.class && !static)
	}
	out = append(out, p.declare(at, name, value))
	for _, decorator := range slices.Backward(decorators) {
		// A Declare among them is a walrus that was hoisted.
		if decorator.Kind != tree.Declare {
			decorator = p.node(tree.Call, placeOf(decorator), "", decorator, p.node(tree.Name, at, name))
		}
		out = append(out, decorator)
	}
	return out
}

// skipTypeParameters drops [T: bound], which Python does not evaluate until it is asked to.
func (p *parser) skipTypeParameters() {
	if !p.accept("[") {
		return
	}
	for depth := 1; depth > 0; p.at++ {
		if p.peek().kind == end {
			p.fail()
		}
		depth += p.peek().bracket()
	}
}

// function reads from the parameters on, and appends to out what is evaluated outside it.
func (p *parser) function(out []*tree.Node, at place, name string, method bool) ([]*tree.Node, *tree.Node) {
	p.expect("(")
	method = method && p.peek().isName()
	out, parameters, prologue := p.parameters(out, ")")
	if p.accept("->") {
		if annotation := p.expression(); holds(annotation, 0, isCall) {
			out = append(out, annotation)
		}
	}
	if method {
		self := parameters.Kids[0]
		out = append(out, self.Kids...)
		self.Kids = []*tree.Node{p.node(tree.Name, placeOf(self), "this")}
		if parameters.Kids = parameters.Kids[1:]; self.Text != "this" {
			prologue = append(prologue, self)
		}
	}
	outer := p.scope
	p.scope = &scope{nested: true}
	body := p.block()
	p.scope = outer
	doc := docstring(body)
	return out, p.node(tree.Func, at, name, slices.Concat([]*tree.Node{parameters}, body[:doc], prologue, body[doc:])...)
}

// docstring returns 1 if body starts with one.
func docstring(body []*tree.Node) int {
	if len(body) > 0 && body[0].Kind == tree.String {
		return 1
	}
	return 0
}

func (p *parser) lambda(body func(*parser) *tree.Node) *tree.Node {
	at := p.take().place
	before, parameters, prologue := p.parameters(nil, ":")
	outer, walruses, hoisted := p.scope, p.walruses, p.hoisted
	p.scope, p.walruses, p.hoisted = &scope{nested: true}, nil, nil
	result := p.node(tree.Return, p.here(), "", body(p))
	n := p.node(tree.Func, at, "", slices.Concat([]*tree.Node{parameters}, prologue, p.hoisted, []*tree.Node{result})...)
	p.scope, p.walruses, p.hoisted = outer, walruses, hoisted
	if len(before) > 0 {
		return p.group(at, append(before, n)...)
	}
	return n
}

// parameters reads them and their closer. It appends to before what must be evaluated outside the
// function, and prologue unpacks Python 2's tuple parameters.
func (p *parser) parameters(before []*tree.Node, closer string) (_ []*tree.Node, list *tree.Node, prologue []*tree.Node) {
	list = p.group(p.here())
	for !p.accept(closer) {
		marker := p.accept("*") || p.accept("**") || p.accept("/")
		if at := p.here(); p.is("(") {
			parameter := p.temporary(p.atom())
			prologue = p.bind(prologue, parameter.Kids[0], p.node(tree.Name, at, parameter.Text))
			if parameter.Kids = nil; p.accept("=") {
				parameter.Kids = append(parameter.Kids, p.expression())
			}
			list.Kids = append(list.Kids, parameter)
		} else if !marker || p.peek().isName() {
			var parameter *tree.Node
			before, parameter = p.parameter(before, closer == ")")
			list.Kids = append(list.Kids, parameter)
		}
		if !p.is(closer) {
			p.expect(",")
		}
	}
	return before, list, prologue
}

func (p *parser) parameter(before []*tree.Node, typed bool) ([]*tree.Node, *tree.Node) {
	at := p.here()
	n := p.node(tree.Declare, at, p.identifier())
	var annotation, value *tree.Node
	if typed && p.accept(":") {
		annotation = p.expression()
	}
	if p.accept("=") {
		value = p.expression()
		root := value
		for root.Kind == tree.Member {
			root = root.Kids[0]
		}
		// In `open=open` the default is the outer name, which the parameter would hide.
		if root.Kind == tree.Name && root.Text == n.Text {
			outer := p.temporary(value)
			before, value = append(before, outer), p.node(tree.Name, at, outer.Text)
		}
	}
	if annotation != nil && holds(annotation, 0, p.mayDescribe) {
		value = p.annotate(annotation, value)
	}
	if value != nil {
		n.Kids = append(n.Kids, value)
	}
	return before, n
}

// mayDescribe reports the parts of an annotation that can lead to a parameter's description.
func (p *parser) mayDescribe(n *tree.Node) bool {
	return n.Kind == tree.Call || n.Kind == tree.String || n.Kind == tree.Name && p.types[n.Text]
}

// class reads from the bases on. They are spread into the Object, after its docstring.
func (p *parser) class(at place, name string) *tree.Node {
	var bases []*tree.Node
	if p.accept("(") {
		bases = p.arguments()
	}
	for _, base := range bases {
		if base.Kind == tree.Keyword {
			base.Kind, base.Text = tree.Group, ""
		}
	}
	outer := p.scope
	p.scope = &scope{nested: true, class: true}
	body := p.block()
	p.scope = outer
	attributes := map[string]bool{}
	for _, n := range body {
		p.qualify(n, name, attributes, 0)
	}
	doc := docstring(body)
	n := p.node(tree.Object, at, "", slices.Concat(body[:doc], bases, body[doc:])...)
	p.classes[n], p.types[name] = true, true
	return n
}

// qualify turns the variables of a class's body into its attributes. They cannot stay Declares,
// because methods do not see them: a method named open does not hide the built-in.
func (p *parser) qualify(n *tree.Node, class string, attributes map[string]bool, depth int) {
	if n.Kind == tree.Func || n.Kind == tree.Scope || p.classes[n] || depth > tree.MaxDepth {
		return
	}
	for _, kid := range n.Kids {
		p.qualify(kid, class, attributes, depth+1)
	}
	switch at := placeOf(n); {
	case n.Kind == tree.Name && attributes[n.Text]:
		n.Kind, n.Kids = tree.Member, []*tree.Node{p.node(tree.Name, at, class)}
	case n.Kind != tree.Declare || len(n.Kids) == 0 || n.Text == "*" || strings.HasPrefix(n.Text, "%"):
	case depth == 0:
		attributes[n.Text], n.Kind = true, tree.Keyword
	default:
		attributes[n.Text] = true
		member := p.node(tree.Member, at, n.Text, p.node(tree.Name, at, class))
		n.Kind, n.Text, n.Kids = tree.Assign, "", []*tree.Node{member, n.Kids[0]}
	}
}
