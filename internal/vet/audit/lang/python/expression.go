package python

import (
	"slices"

	"belljar/internal/vet/audit/tree"
)

// expressions reads a, or a tuple without brackets.
func (p *parser) expressions() *tree.Node {
	if p.is("yield") {
		return p.yield()
	}
	return p.tuple((*parser).expression)
}

func (p *parser) tuple(item func(*parser) *tree.Node) *tree.Node {
	first := item(p)
	if !p.is(",") {
		return first
	}
	list := p.node(tree.List, placeOf(first), "", first)
	for p.accept(",") && p.peek().startsExpression() {
		list.Kids = append(list.Kids, item(p))
	}
	return list
}

func (p *parser) yield() *tree.Node {
	n := p.node(tree.Return, p.take().place, "")
	if p.accept("from") || p.peek().startsExpression() {
		n.Kids = append(n.Kids, p.tuple((*parser).expression))
	}
	return n
}

func (p *parser) expression() *tree.Node {
	p.enter()
	defer p.leave()
	if p.is("lambda") {
		return p.lambda((*parser).expression)
	}
	if p.ahead(1).is(":=") {
		return p.walrus()
	}
	n := p.binary(either)
	if p.accept("if") {
		condition := p.binary(either)
		p.expect("else")
		return p.node(tree.If, placeOf(n), "", condition, n, p.expression())
	}
	return n
}

// The levels of binary operators, loosest first. Operators that all become Groups share one.
const (
	either = iota + 1
	comparison
	bitwise
	sum
	product
)

func (p *parser) level() int {
	t := p.peek()
	if t.kind != operator && t.kind != word {
		return 0
	}
	switch t.text {
	case "or", "and":
		return either
	case "<", ">", "<=", ">=", "==", "!=", "<>", "in", "is", "not":
		return comparison
	case "|", "^", "&", "<<", ">>":
		return bitwise
	case "+", "-":
		return sum
	case "*", "/", "//", "%", "@", "**":
		return product
	}
	return 0
}

func (p *parser) binary(loosest int) *tree.Node {
	left := p.unary()
	var chain *tree.Node // left, while this loop may still add to it
	for level := p.level(); level >= loosest; level = p.level() {
		op := p.take().text
		if level == comparison {
			left = p.compare(left, op)
			continue
		}
		right := p.binary(level + 1)
		kind, operands := tree.Group, []*tree.Node{right}
		switch {
		case op == "+", op == "%" && isText(left):
			kind = tree.Concat
		case op == "/" && (isText(left) || isText(right)):
			// Only a path can be divided by a string.
			kind, operands = tree.Concat, []*tree.Node{p.node(tree.String, placeOf(right), "/"), right}
		}
		if left != chain || chain.Kind != kind {
			chain = p.node(kind, placeOf(left), "", left)
		}
		chain.Kids = append(chain.Kids, operands...)
		left = chain
	}
	return left
}

func isText(n *tree.Node) bool {
	return n.Kind == tree.String || n.Kind == tree.Concat &&
		slices.ContainsFunc(n.Kids[:min(len(n.Kids), 4)], func(kid *tree.Node) bool { return kid.Kind == tree.String })
}

func (p *parser) compare(left *tree.Node, op string) *tree.Node {
	switch {
	case op == "not":
		p.expect("in")
		return p.group(placeOf(left), p.compare(left, "in"))
	case op == "<>", op == "is" && p.accept("not"):
		op = "!="
	case op == "is":
		op = "=="
	}
	return p.node(tree.Compare, placeOf(left), op, left, p.binary(bitwise))
}

func (p *parser) unary() *tree.Node {
	t := *p.peek()
	operand := product + 1
	switch {
	case t.is("-") && p.ahead(1).kind == number:
		p.at++
		p.peek().text, p.peek().place = "-"+p.peek().text, t.place
		return p.primary()
	case t.is("not"):
		operand = comparison
	case t.is("*"), t.is("**"):
		operand = either
	case t.is("-"), t.is("+"), t.is("~"), t.is("await") && p.ahead(1).startsExpression():
	default:
		return p.primary()
	}
	p.enter()
	defer p.leave()
	p.at++
	return p.group(t.place, p.binary(operand))
}

// primary reads an atom and its trailers. Each link of a chain has its own line.
func (p *parser) primary() *tree.Node {
	n := p.atom()
	for {
		switch {
		case p.accept("."):
			at := p.here()
			if at.line == n.Line {
				at = placeOf(n)
			}
			n = p.node(tree.Member, at, p.identifier(), n)
		case p.accept("("):
			n = p.node(tree.Call, placeOf(n), "", p.arguments(n)...)
		case p.accept("["):
			n = p.node(tree.Index, placeOf(n), "", n, p.subscript())
		default:
			return n
		}
	}
}

// arguments appends a call's to kids, and passes the closing bracket.
func (p *parser) arguments(kids ...*tree.Node) []*tree.Node {
	for !p.accept(")") {
		if at, walruses := p.here(), len(p.walruses); p.ahead(1).is("=") {
			name := p.identifier()
			p.at++
			kids = append(kids, p.node(tree.Keyword, at, name, p.expression()))
		} else if value := p.expression(); p.startsComprehension() {
			kids = append(kids, p.comprehension(p.node(tree.List, at, "", value), walruses))
		} else {
			kids = append(kids, value)
		}
		if !p.is(")") {
			p.expect(",")
		}
	}
	return kids
}

func (p *parser) subscript() *tree.Node {
	list := p.node(tree.List, p.here(), "")
	single := true
	for !p.accept("]") {
		if p.accept(":") || p.accept(",") {
			single = false
			continue
		}
		list.Kids = append(list.Kids, p.expression())
		if !p.is(":") && !p.is(",") && !p.is("]") {
			p.fail()
		}
	}
	if single && len(list.Kids) == 1 {
		return list.Kids[0]
	}
	return list
}
