package python

import (
	"strings"

	"belljar/internal/vet/audit/tree"
)

// simpleLine reads statements that have no blocks, to the end of the line.
func (p *parser) simpleLine(out []*tree.Node) []*tree.Node {
	for p.peek().kind != end {
		if out = p.simple(out); p.peek().kind != end {
			p.expect(";")
		}
	}
	p.nextLine()
	return out
}

func (p *parser) simple(out []*tree.Node) []*tree.Node {
	at, next := p.here(), p.ahead(1)
	switch {
	case p.accept("pass"), p.accept("break"), p.accept("continue"):
		return out
	case p.accept("return"):
		return append(out, p.node(tree.Return, at, "", p.operands(",")...))
	case p.accept("raise"), p.accept("assert"), p.accept("del"):
		return append(out, p.group(at, p.operands("from")...))
	case p.is("global"), p.is("nonlocal") && next.isName():
		p.outerNames()
		return out
	case p.is("lazy") && (next.is("import") || next.is("from")):
		p.at++
		return p.simple(out)
	case p.accept("import"):
		return p.imports(out)
	case p.accept("from"):
		return p.fromImports(out)
	case p.is("type") && next.isName():
		p.at++
		name := p.identifier()
		p.skipTypeParameters()
		p.expect("=")
		p.types[name] = true
		return append(out, p.declare(at, name, p.expression()))
	case p.is("print") && p.startsOldStatement(), p.is("exec") && p.startsOldStatement():
		return append(out, p.oldStatement())
	}
	return p.assignment(out)
}

// operands reads the expressions, if any, that follow a keyword.
func (p *parser) operands(separator string) []*tree.Node {
	if !p.peek().startsExpression() {
		return nil
	}
	out := []*tree.Node{p.expressions()}
	if p.accept(separator) {
		out = append(out, p.expressions())
	}
	return out
}

func (p *parser) outerNames() {
	if p.scope.outer == nil {
		p.scope.outer = map[string]bool{}
	}
	for p.at++; ; {
		// At the top of a file, global changes nothing.
		p.scope.outer[p.identifier()] = p.scope.nested
		if !p.accept(",") {
			return
		}
	}
}

// startsOldStatement tells Python 2's print and exec statements from uses of the functions.
func (p *parser) startsOldStatement() bool {
	next := p.ahead(1)
	if next.kind == operator {
		return next.is(">>") || next.is("{") || next.is("`") || next.is("~") ||
			next.is("[") && (p.is("print") || next.column > p.peek().column+int32(len("exec")))
	}
	return next.startsExpression() && !(next.is("not") && p.ahead(2).is("in"))
}

func (p *parser) oldStatement() *tree.Node {
	t := p.take()
	call := p.node(tree.Call, t.place, "", p.node(tree.Name, t.place, t.text))
	if t.text == "exec" {
		call.Kids = append(call.Kids, p.binary(bitwise))
		p.accept("in")
	}
	var file []*tree.Node
	if p.accept(">>") {
		file = append(file, p.node(tree.Keyword, t.place, "file", p.expression()))
		p.accept(",")
	}
	for p.peek().startsExpression() {
		if call.Kids = append(call.Kids, p.expression()); !p.accept(",") {
			break
		}
	}
	call.Kids = append(call.Kids, file...)
	return call
}

func (p *parser) dottedName() string {
	parts := []string{p.identifier()}
	for p.accept(".") {
		parts = append(parts, p.identifier())
	}
	return strings.Join(parts, ".")
}

func (p *parser) imports(out []*tree.Node) []*tree.Node {
	for {
		at := p.here()
		module := p.node(tree.Import, at, p.dottedName())
		if top, _, dotted := strings.Cut(module.Text, "."); p.accept("as") {
			out = append(out, p.declare(at, p.identifier(), module))
		} else if dotted {
			out = append(out, p.declare(at, top, p.node(tree.Import, at, top)), module)
		} else {
			out = append(out, p.declare(at, top, module))
		}
		if !p.accept(",") {
			return out
		}
	}
}

func (p *parser) fromImports(out []*tree.Node) []*tree.Node {
	dots := 0
	for p.is(".") || p.is("...") {
		dots += len(p.take().text)
	}
	module := strings.Repeat(".", dots)
	if dots == 0 || !p.is("import") {
		module += p.dottedName()
	}
	p.expect("import")
	if at := p.here(); p.accept("*") {
		return append(out, p.node(tree.Declare, at, "*", p.node(tree.Import, at, module)))
	}
	bracketed := p.accept("(")
	for {
		at, name := p.here(), p.identifier()
		member := p.node(tree.Member, at, name, p.node(tree.Import, at, module))
		if p.accept("as") {
			name = p.identifier()
		}
		out = append(out, p.declare(at, name, member))
		if !p.accept(",") || p.is(")") {
			break
		}
	}
	if bracketed {
		p.expect(")")
	}
	return out
}
