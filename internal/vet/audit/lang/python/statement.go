package python

import (
	"slices"

	"belljar/internal/vet/audit/tree"
)

// A reader reads one statement, with its blocks, and appends what it becomes to out.
type reader func(p *parser, out []*tree.Node) []*tree.Node

// lines reads the statements that are indented further than outer. Their own indentation need
// not agree, so the body of a header that could not be read is still read.
func (p *parser) lines(outer int, read reader) []*tree.Node {
	var out []*tree.Node
	for p.indent > outer {
		out = p.attempt(out, read)
	}
	return out
}

// attempt reads a statement, or records a gap and passes the line that is at fault.
func (p *parser) attempt(out []*tree.Node, read reader) (result []*tree.Node) {
	nesting, scope, walruses, hoisted := p.nesting, p.scope, p.walruses, p.hoisted
	p.walruses, p.hoisted = nil, nil
	defer func() {
		switch why := recover().(type) {
		case nil:
			result = append(result, p.hoisted...)
		case syntaxError:
			p.gap(p.tokens[0].line, string(why))
			p.nextLine()
			result = out
		default:
			panic(why)
		}
		p.nesting, p.scope, p.walruses, p.hoisted = nesting, scope, walruses, hoisted
	}()
	p.enter()
	return read(p, out)
}

// block reads a colon and what it introduces.
func (p *parser) block() []*tree.Node {
	p.expect(":")
	if p.peek().kind != end {
		return p.attempt(nil, (*parser).simpleLine)
	}
	indent := p.indent
	p.nextLine()
	return p.lines(indent, (*parser).statement)
}

// clause appends a later part of a compound statement. A fault in it leaves the earlier parts.
func (p *parser) clause(out []*tree.Node, indent int, keyword string) []*tree.Node {
	if p.indent != indent || !p.accept(keyword) {
		return out
	}
	return p.attempt(out, func(p *parser, out []*tree.Node) []*tree.Node { return append(out, p.block()...) })
}

func (p *parser) statement(out []*tree.Node) []*tree.Node {
	if next := p.ahead(1); p.is("async") && (next.is("for") || next.is("with")) {
		p.at++
	}
	at, indent := p.here(), p.indent
	switch {
	case p.is("@"), p.is("def"), p.is("class"), p.is("async") && p.ahead(1).is("def"):
		return p.definition(out)
	case p.is("if"), p.is("elif"):
		return append(out, p.branches())
	case p.accept("while"):
		kids := append([]*tree.Node{p.expression()}, p.block()...)
		return append(out, p.group(at, p.clause(kids, indent, "else")...))
	case p.accept("for"):
		target := p.targets()
		p.expect("in")
		kids := append(p.bind(nil, target, p.element(p.expressions())), p.block()...)
		return append(out, p.group(at, p.clause(kids, indent, "else")...))
	case p.accept("try"):
		kids := p.block()
		for p.indent == indent && p.is("except") {
			kids = p.attempt(kids, (*parser).handler)
		}
		return append(out, p.group(at, p.clause(p.clause(kids, indent, "else"), indent, "finally")...))
	case p.accept("else"), p.accept("finally"): // Left over from a header that was a gap.
		return append(out, p.group(at, p.block()...))
	case p.is("except"):
		return p.handler(out)
	case p.accept("with"):
		return append(out, p.group(at, append(p.withItems(), p.block()...)...))
	case p.is("match") && p.tokens[len(p.tokens)-2].is(":"):
		return p.match(out)
	}
	return p.simpleLine(out)
}

// maxElifs is how many elifs nest. Later ones are siblings, so that no chain is too deep.
const maxElifs = 32

func (p *parser) branches() *tree.Node {
	indent := p.indent
	branch := func(p *parser, out []*tree.Node) []*tree.Node {
		at := p.take().place
		return append(out, p.node(tree.If, at, "", append([]*tree.Node{p.expression()}, p.block()...)...))
	}
	first := branch(p, nil)[0]
	last := first
	for n := 0; p.indent == indent && p.is("elif"); n++ {
		before := len(last.Kids)
		if last.Kids = p.attempt(last.Kids, branch); n < maxElifs && len(last.Kids) > before {
			last = last.Kids[before]
		}
	}
	last.Kids = p.clause(last.Kids, indent, "else")
	return first
}

func (p *parser) handler(out []*tree.Node) []*tree.Node {
	p.at++
	p.accept("*")
	if !p.is(":") {
		// `except A, b` binds b in Python 2 and catches it in 3.14. Not binding it hides nothing.
		out = p.bindAs(out, p.expressions())
	}
	return append(out, p.block()...)
}

func (p *parser) bindAs(out []*tree.Node, value *tree.Node) []*tree.Node {
	if p.accept("as") {
		return p.bind(out, p.target(), value)
	}
	return append(out, value)
}

func (p *parser) withItems() []*tree.Node {
	// Without an `as` inside, the brackets can be read as an expression's.
	bracketed := false
	for i, depth := 1, 1; p.is("(") && depth > 0 && p.ahead(i).kind != end; i++ {
		bracketed = bracketed || p.ahead(i).is("as")
		depth += p.ahead(i).bracket()
	}
	if bracketed {
		p.at++
	}
	out := p.bindAs(nil, p.expression())
	for p.accept(",") && !p.is(")") {
		out = p.bindAs(out, p.expression())
	}
	if bracketed {
		p.expect(")")
	}
	return out
}

func (t *token) bracket() int {
	if t.kind != operator {
		return 0
	}
	return bracket(t.text[0])
}

func (p *parser) match(out []*tree.Node) []*tree.Node {
	at, indent := p.take().place, p.indent
	subject := p.temporary(p.expressions())
	p.expect(":")
	p.nextLine()
	cases := p.lines(indent, func(p *parser, out []*tree.Node) []*tree.Node {
		if !p.is("case") {
			return p.statement(out)
		}
		test := p.pattern(p.take().place, subject.Text)
		if p.accept("if") {
			test.Kids = append(test.Kids, p.expression())
		}
		return append(out, p.node(tree.If, placeOf(test), "", append([]*tree.Node{test}, p.block()...)...))
	})
	return append(out, p.group(at, slices.Insert(cases, 0, subject)...))
}

// pattern keeps a case's captures, each as the whole subject, and the strings that it tests for.
func (p *parser) pattern(at place, subject string) *tree.Node {
	test := p.group(at)
	whole := func() *tree.Node { return p.node(tree.Name, at, subject) }
	test.Kids = append(test.Kids, whole())
	for depth := 0; depth > 0 || !p.is(":") && !p.is("if"); {
		switch t, next := *p.peek(), p.ahead(1); {
		case t.kind == end || t.kind == bad:
			p.fail()
		case t.kind == text:
			test.Kids = append(test.Kids, p.node(tree.Compare, t.place, "==", whole(), p.literals()))
		case t.isName() && !p.ahead(-1).is(".") && !next.is(".") && !next.is("(") && !next.is("=") &&
			!slices.Contains([]string{"_", "None", "True", "False"}, t.text):
			test.Kids = append(test.Kids, p.declare(t.place, p.identifier(), whole()))
		default:
			depth += t.bracket()
			p.at++
		}
	}
	return test
}
