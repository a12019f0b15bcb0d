package javascript

import "belljar/internal/vet/audit/tree"

func (p *parser) expression() *tree.Node {
	first := p.assignment()
	if p.text != "," {
		return first
	}
	parts := []*tree.Node{first}
	for p.eat(",") {
		parts = append(parts, p.assignment())
	}
	return p.sequence(parts)
}

func (p *parser) sequence(parts []*tree.Node) *tree.Node {
	last := len(parts) - 1
	// Compilers write (0, f)(x) to call f without a receiver.
	if last == 0 || last == 1 && parts[0].Kind == tree.Number {
		return parts[last]
	}
	for i, part := range parts[:last] {
		parts[i] = p.asBranch(part)
	}
	return p.node(tree.Group, placeOf(parts[0]), markComma, parts...)
}

func (p *parser) assignment() *tree.Node {
	if !p.enter() {
		return p.group(p.at)
	}
	defer p.leave()
	if p.text == "yield" && p.fn.generator {
		n := p.node(tree.Return, p.at, "")
		if p.next(); !p.newline && (p.eat("*") || p.atExpression()) {
			n.Kids = []*tree.Node{p.assignment()}
		}
		return n
	}
	left := p.binary(0)
	at := placeOf(left)
	switch op := p.text; op {
	case "?":
		if p.types && p.atOptionalMark() {
			return left
		}
		p.next()
		noIn, inYes := p.bracketed()
		p.inYes = true
		yes := p.assignment()
		p.restore(noIn, inYes)
		p.expect(":")
		return p.node(tree.If, at, "", left, yes, p.assignment())
	case "=":
		p.next()
		if !assignable(left) {
			return p.node(tree.Group, at, markDefault, left, p.assignment())
		}
		return p.node(tree.Assign, at, "", left, p.assignment())
	case "+=", "-=", "*=", "/=", "%=", "**=", "<<=", ">>=", ">>>=", "&=", "|=", "^=", "&&=", "||=", "??=":
		p.next()
		if !assignable(left) {
			return p.group(at, left, p.assignment())
		}
		return p.node(tree.Assign, at, "+=", left, p.assignment())
	}
	return left
}

// atOptionalMark tells the "?" of an arrow's optional parameter from that of a condition.
func (p *parser) atOptionalMark() bool {
	after := p.peek().text
	return after == ":" || after == "," || after == ")"
}

// operator returns the precedence of the binary operator here, or 0, and what it becomes.
func (p *parser) operator() (precedence int, kind tree.Kind, text string) {
	p.widen()
	switch p.text {
	case "??", "||":
		return 1, tree.Group, markLogic
	case "&&":
		return 2, tree.Group, markLogic
	case "|", "^", "&":
		return 3, tree.Group, markMaths
	case "==", "===", "!=", "!==":
		return 4, tree.Compare, p.text[:2]
	case "<", "<=", ">", ">=":
		return 5, tree.Compare, p.text
	case "in":
		if !p.noIn {
			return 5, tree.Compare, p.text
		}
	case "instanceof":
		return 5, tree.Group, markMaths
	case "as", "satisfies":
		if p.types && !p.newline {
			return 5, tree.Group, ""
		}
	case "<<", ">>", ">>>":
		return 6, tree.Group, markMaths
	case "+":
		return 7, tree.Concat, ""
	case "-":
		return 7, tree.Group, markMaths
	case "*", "/", "%", "**":
		return 8, tree.Group, markMaths
	}
	return 0, tree.Group, ""
}

func (p *parser) binary(above int) *tree.Node {
	left := p.unary()
	for !p.atArrowEnd() {
		precedence, kind, text := p.operator()
		if precedence <= above {
			break
		}
		cast := p.text == "as" || p.text == "satisfies"
		if p.next(); cast {
			p.skipType()
			continue
		}
		right := p.binary(precedence)
		if kind != tree.Compare && left.Kind == kind && left.Text == text {
			left.Kids = append(left.Kids, right)
		} else {
			left = p.node(kind, placeOf(left), text, left, right)
		}
	}
	return left
}

func (p *parser) unary() *tree.Node {
	if !p.enter() {
		return p.group(p.at)
	}
	defer p.leave()
	at := p.at
	switch p.text {
	case "await":
		if after := p.peek(); !p.fn.async || !after.atExpression() {
			break
		}
		fallthrough
	case "!", "~", "+", "-", "++", "--", "typeof", "void", "delete":
		p.next()
		return p.group(at, p.unary())
	case "<":
		if p.types && (!p.jsx || p.atTypeParameters()) {
			p.typeParameters() // of an arrow, or a cast
			return p.unary()
		}
	}
	n := p.primary()
	if p.atArrowEnd() {
		return n
	}
	n = p.suffixes(n, true)
	if !p.newline && (p.text == "++" || p.text == "--") {
		p.next()
	}
	return n
}

// suffixes reads members, indexes and calls. A call stands where its callee's last name does, so
// each link of a chain has its own line.
func (p *parser) suffixes(n *tree.Node, calls bool) *tree.Node {
	for {
		switch p.text {
		case ".", "?.":
			optional := p.text == "?."
			if p.next(); p.kind == word || !optional {
				member := p.name()
				member.Kind, member.Kids = tree.Member, []*tree.Node{n}
				n = member
			}
		case "[":
			at := p.at
			if key := p.enclosed("]"); key.Kind == tree.String {
				n = p.node(tree.Member, placeOf(key), key.Text, n)
			} else {
				n = p.node(tree.Index, at, "", n, key)
			}
		case "(":
			if !calls {
				return n
			}
			n = p.call(n)
		case "`":
			n = p.node(tree.Call, placeOf(n), "", n, p.template())
		case "!":
			if !p.types || p.newline {
				return n
			}
			p.next()
		case "<", "<<":
			if !p.types || !p.attempt(p.typeArgumentsOfValue) {
				return n
			}
		default:
			return n
		}
	}
}

// enclosed reads an expression in brackets.
func (p *parser) enclosed(closer string) *tree.Node {
	defer p.restore(p.bracketed())
	p.next()
	n := p.expression()
	p.expect(closer)
	return n
}

func (p *parser) call(callee *tree.Node) *tree.Node {
	defer p.restore(p.bracketed())
	kids := append(make([]*tree.Node, 0, 3), callee)
	for p.next(); p.until(")"); p.comma(")") {
		kids = append(kids, p.spreadable())
	}
	return p.node(tree.Call, placeOf(callee), "", kids...)
}

func (p *parser) spreadable() *tree.Node {
	if at := p.at; p.eat("...") {
		return p.node(tree.Group, at, markSpread, p.assignment())
	}
	return p.assignment()
}

// atName says whether the token can be a variable.
func (l *lexer) atName() bool {
	switch l.text {
	case "break", "case", "catch", "class", "const", "continue", "debugger", "default", "delete", "do",
		"else", "export", "extends", "finally", "for", "function", "if", "in", "instanceof", "new",
		"return", "switch", "throw", "try", "typeof", "var", "void", "while", "with":
		return false
	}
	return l.kind == word
}

func (l *lexer) atExpression() bool {
	switch l.text {
	case "(", "[", "{", "`", "/", "/=", "!", "~", "+", "-", "++", "--", "<", "@",
		"class", "delete", "function", "new", "typeof", "void":
		return true
	}
	return l.kind == number || l.kind == quoted || l.atName()
}
