package javascript

import (
	"slices"

	"belljar/internal/vet/audit/tree"
)

func (p *parser) atFunction() bool {
	if p.text == "async" {
		after := p.peek()
		return after.text == "function" && !after.newline
	}
	return p.text == "function"
}

// functionKeyword reads a function from its first word. An overload's signature has no body.
func (p *parser) functionKeyword() (n *tree.Node, hasBody bool) {
	at := p.at
	fn := &function{async: p.eat("async")}
	p.next()
	fn.generator = p.eat("*")
	name := ""
	if p.kind == word {
		name = p.name().Text
	}
	return p.functionRest(fn, at, name)
}

// functionExpression declares the function's name inside it, where it hides any outer one.
func (p *parser) functionExpression() *tree.Node {
	n, _ := p.functionKeyword()
	taken := func(kid *tree.Node) bool { return kid.Kind == tree.Declare && kid.Text == n.Text }
	if n.Text != "" && !slices.ContainsFunc(n.Kids[0].Kids, taken) && !slices.ContainsFunc(n.Kids, taken) {
		n.Kids = append(n.Kids, p.node(tree.Declare, placeOf(n), n.Text))
	}
	return n
}

// functionRest reads from the parameters on. A nil fn is neither async nor a generator.
func (p *parser) functionRest(fn *function, at place, name string) (n *tree.Node, hasBody bool) {
	defer p.restore(p.bracketed())
	if fn == nil {
		fn = &function{}
	}
	outer := p.fn
	p.fn = fn
	n = p.node(tree.Func, at, name, p.group(at))
	p.typeParameters()
	for p.expect("("); p.until(")"); p.comma(")") {
		n.Kids = append(n.Kids, p.decorators()...)
		isProperty := false
		for p.types && (p.atModifier() || p.text == "readonly" && p.peek().text == "{") {
			isProperty = true
			p.next()
		}
		p.eat("...")
		target := p.pattern()
		if param := p.parameterRest(target); target.Text != "this" {
			p.addParameter(n, param)
		}
		if at := placeOf(target); isProperty && target.Kind == tree.Name {
			property := p.node(tree.Member, at, target.Text, p.node(tree.Name, at, "this"))
			n.Kids = append(n.Kids, p.node(tree.Assign, at, "", property, p.copyPath(target)))
		}
	}
	p.annotation()
	if hasBody = !p.types || p.text == "{"; hasBody {
		n.Kids = p.braces(n.Kids)
	}
	n.Kids, p.fn = slices.Insert(n.Kids, 1, fn.hoisted...), outer
	return n, hasBody
}

// parameterRest reads what may follow a parameter's pattern.
func (p *parser) parameterRest(target *tree.Node) *tree.Node {
	if p.types {
		p.eat("?")
		p.annotation()
	}
	if p.eat("=") {
		return p.node(tree.Group, placeOf(target), markDefault, target, p.assignment())
	}
	return target
}

func (p *parser) addParameter(fn, param *tree.Node) {
	if marked(param, markSpread) {
		param = param.Kids[0]
	}
	target, fallback := splitDefault(param)
	name := target.Text
	if target.Kind != tree.Name {
		name = p.temporary()
		fn.Kids = p.bind(fn.Kids, lexical, target, p.node(tree.Name, placeOf(target), name))
	}
	fn.Kids[0].Kids = append(fn.Kids[0].Kids, p.declare(lexical, placeOf(target), name, fallback))
}

func (p *parser) nameOrArrow() *tree.Node {
	n := p.name()
	if n.Text == "async" && !p.newline {
		if p.types && p.text == "<" {
			p.attempt(func() bool { p.typeParameters(); return p.text == "(" })
		}
		if p.text == "(" {
			return p.parenthesized(n)
		}
		if p.atName() && p.peek().text == "=>" {
			return p.arrow(placeOf(n), true, []*tree.Node{p.name()})
		}
	}
	if p.text == "=>" {
		return p.arrow(placeOf(n), false, []*tree.Node{n})
	}
	return n
}

// parenthesized reads a list as expressions, and only then finds out whether they are parameters.
// async is the word before it, if any, which may be a plain function's name.
func (p *parser) parenthesized(async *tree.Node) *tree.Node {
	at := p.at
	noIn, inYes := p.bracketed()
	var parts []*tree.Node
	for p.next(); p.until(")"); p.comma(")") {
		parts = append(parts, p.parameterRest(p.spreadable()))
	}
	p.restore(noIn, inYes)
	if p.text == "=>" {
		return p.arrow(at, async != nil, parts)
	}
	if p.types && p.text == ":" {
		var n *tree.Node
		if p.attempt(func() bool {
			if p.annotation(); p.text != "=>" {
				return false
			}
			if inYes { // a ? (b) : c => d has no return type, but a ? (b): c => d : e has.
				n = p.arrow(at, async != nil, parts)
			}
			return !inYes || p.text == ":"
		}) {
			if n == nil {
				n = p.arrow(at, async != nil, parts)
			}
			return n
		}
	}
	switch {
	case async != nil:
		return p.node(tree.Call, placeOf(async), "", append([]*tree.Node{async}, parts...)...)
	case len(parts) == 0:
		p.fail()
		return p.group(at)
	}
	return p.sequence(parts)
}

func (p *parser) arrow(at place, async bool, params []*tree.Node) *tree.Node {
	outer := p.fn
	p.fn = &function{async: async}
	n := p.node(tree.Func, at, "", p.group(at))
	for _, param := range params {
		p.addParameter(n, param)
	}
	if p.next(); p.text == "{" {
		n.Kids = p.braces(n.Kids)
	} else {
		n.Kids = append(n.Kids, p.node(tree.Return, p.at, ""))
		n.Kids[len(n.Kids)-1].Kids = []*tree.Node{p.assignment()}
	}
	n.Kids, p.fn = slices.Insert(n.Kids, 1, p.fn.hoisted...), outer
	p.afterArrow = p.start
	return n
}

// atArrowEnd says whether an arrow has just ended. It takes no operator, so a "(" or a "/" on the
// next line starts a statement.
func (p *parser) atArrowEnd() bool { return p.afterArrow == p.start }
