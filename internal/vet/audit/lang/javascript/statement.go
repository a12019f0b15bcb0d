package javascript

import "belljar/internal/vet/audit/tree"

// statements appends all up to a "}" or the end of the file. It is where reading resumes after an error.
func (p *parser) statements(list []*tree.Node) []*tree.Node {
	for p.kind != end && p.text != "}" {
		start, before := p.start, len(list)
		list = p.statement(list)
		if p.failure != "" && p.guessing == 0 {
			p.gap(p.resume.at.line, p.failure)
			p.lexer, p.failure = p.resume, ""
			if p.start == start {
				list = list[:before] // It read nothing, and a file of junk would keep a node for each byte.
				p.next()
			}
		}
	}
	return list
}

// statement appends what one statement becomes, which may be nothing.
func (p *parser) statement(list []*tree.Node) []*tree.Node {
	if !p.enter() {
		return list
	}
	defer p.leave()
	at := p.at
	switch p.text {
	case ";", "debugger":
		p.next()
		return list
	case "{":
		return append(list, p.block())
	case "if":
		return append(list, p.ifStatement())
	case "for":
		return append(list, p.forStatement())
	case "switch":
		return append(list, p.switchStatement())
	case "try":
		return append(list, p.tryStatement())
	case "while", "with":
		p.next()
		return append(list, p.group(at, p.statement([]*tree.Node{p.condition()})...))
	case "do":
		p.next()
		body := p.statement(nil)
		p.expect("while")
		body = append(body, p.condition())
		p.eat(";")
		return append(list, p.group(at, body...))
	case "return", "throw":
		n := p.group(at)
		if p.text == "return" {
			n.Kind = tree.Return
		}
		if p.next(); !p.atStatementEnd() {
			n.Kids = []*tree.Node{p.expression()}
		}
		p.semicolon()
		return append(list, n)
	case "break", "continue":
		if p.next(); !p.atStatementEnd() {
			p.name()
		}
		p.semicolon()
		return list
	case "import":
		if after := p.peek().text; after != "(" && after != "." {
			return p.importStatement(list)
		}
	case "export":
		return p.exportStatement(list)
	}
	if list, ok := p.declaration(list); ok {
		return list
	}
	n := p.expression()
	if n.Kind == tree.Name && p.eat(":") {
		return p.statement(list)
	}
	p.semicolon()
	return p.effects(list, n)
}

// effects appends an expression whose value is not used. Minifiers write a && b() for an if.
func (p *parser) effects(list []*tree.Node, n *tree.Node) []*tree.Node {
	parts := []*tree.Node{n}
	if marked(n, markComma) {
		parts = n.Kids
	}
	for _, part := range parts {
		list = append(list, p.asBranch(part))
	}
	return list
}

func (p *parser) asBranch(n *tree.Node) *tree.Node {
	if !marked(n, markLogic) {
		return n
	}
	last := len(n.Kids) - 1
	test := n.Kids[0]
	if last > 1 {
		test = p.group(placeOf(n), n.Kids[:last]...)
	}
	return p.node(tree.If, placeOf(n), "", test, n.Kids[last])
}

func (p *parser) condition() *tree.Node {
	p.expect("(")
	n := p.expression()
	p.expect(")")
	return n
}

func (p *parser) block() *tree.Node {
	at, outer := p.at, p.openBlock()
	return p.closeBlock(outer, at, p.braces(nil))
}

func (p *parser) braces(list []*tree.Node) []*tree.Node {
	defer p.restore(p.bracketed())
	if p.expect("{"); p.failure == "" {
		list = p.statements(list)
		p.expect("}")
	}
	return list
}

func (p *parser) ifStatement() *tree.Node {
	n := p.node(tree.If, p.at, "")
	p.next()
	n.Kids = p.statement([]*tree.Node{p.condition()})
	if p.eat("else") {
		n.Kids = p.statement(n.Kids)
	}
	return n
}

func (p *parser) forStatement() *tree.Node {
	at, outer := p.at, p.openBlock()
	p.next()
	p.eat("await")
	p.expect("(")
	var parts []*tree.Node
	p.noIn = true
	if how, ok := p.variableKeyword(); ok {
		parts = p.variables(parts, how, true)
	} else if p.text != ";" {
		if first := p.expression(); p.text == "in" || p.text == "of" {
			parts = p.bind(parts, assigned, first, p.element())
		} else {
			parts = p.effects(parts, first)
		}
	}
	p.noIn = false
	for p.eat(";") {
		if p.text != ";" && p.text != ")" {
			parts = append(parts, p.expression())
		}
	}
	p.expect(")")
	return p.closeBlock(outer, at, p.statement(parts))
}

// element reads the "of x" or "in x" of a loop.
func (p *parser) element() *tree.Node {
	at := p.at
	p.next()
	p.noIn = false
	return p.node(tree.Index, at, "", p.expression(), p.node(tree.Number, at, "0"))
}

// switchStatement gives an If on the subject, which holds an If for each case.
func (p *parser) switchStatement() *tree.Node {
	n := p.node(tree.If, p.at, "")
	p.next()
	n.Kids = []*tree.Node{p.condition()}
	outer := p.openBlock()
	var cases []*tree.Node
	for p.expect("{"); p.until("}"); {
		clause := p.group(p.at)
		if !p.eat("default") {
			p.expect("case")
			p.inYes = true
			clause.Kind, clause.Kids = tree.If, []*tree.Node{p.expression()}
			p.inYes = false
		}
		for p.expect(":"); p.kind != end && p.text != "case" && p.text != "default" && p.text != "}"; {
			clause.Kids = p.statement(clause.Kids)
		}
		cases = append(cases, clause)
	}
	n.Kids = append(n.Kids, p.closeBlock(outer, placeOf(n), cases))
	return n
}

func (p *parser) tryStatement() *tree.Node {
	n := p.group(p.at)
	p.next()
	n.Kids = append(n.Kids, p.block())
	if at := p.at; p.eat("catch") {
		outer := p.openBlock()
		var list []*tree.Node
		if p.eat("(") {
			list = p.bind(list, lexical, p.pattern(), nil)
			p.annotation()
			p.expect(")")
		}
		n.Kids = append(n.Kids, p.closeBlock(outer, at, p.braces(list)))
	}
	if p.eat("finally") {
		n.Kids = append(n.Kids, p.block())
	}
	return n
}
