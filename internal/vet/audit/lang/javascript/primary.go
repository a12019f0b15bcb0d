package javascript

import "belljar/internal/vet/audit/tree"

func (p *parser) primary() *tree.Node {
	at := p.at
	switch p.text {
	case "(":
		return p.parenthesized(nil)
	case "[":
		return p.array()
	case "{":
		return p.object()
	case "`":
		n := p.template()
		if len(n.Kids) == 1 && n.Kids[0].Kind == tree.String {
			return n.Kids[0]
		}
		return n
	case "/", "/=":
		pattern, ok := p.scanRegexp()
		if !ok {
			p.kind, p.text = invalid, ""
			break
		}
		p.next()
		return p.node(tree.Call, at, "", p.node(tree.Name, at, "RegExp"), p.node(tree.String, at, pattern))
	case "<":
		if p.jsx {
			n := p.jsxElement()
			p.next()
			return n
		}
	case "@", "class":
		decorators := p.decorators()
		_, class := p.class()
		class.Kids = append(class.Kids, decorators...)
		return class
	case "new":
		return p.construction()
	case "true", "false", "null":
		return p.literal(tree.Number, p.text)
	}
	switch {
	case p.kind == number:
		return p.literal(tree.Number, p.text)
	case p.kind == quoted:
		written := len(p.text)
		n := p.literal(tree.String, unquote(p.text))
		n.Escaped = tree.HidesLetters(n.Text, written)
		return n
	case p.atFunction():
		return p.functionExpression()
	case p.atName():
		return p.nameOrArrow()
	}
	p.fail()
	return p.group(at)
}

func (p *parser) literal(kind tree.Kind, text string) *tree.Node {
	n := p.node(kind, p.at, text)
	p.next()
	return n
}

func (p *parser) construction() *tree.Node {
	keyword := p.name()
	if p.text == "." || !p.enter() {
		return keyword
	}
	defer p.leave()
	callee := p.suffixes(p.primary(), false)
	if p.text == "(" {
		return p.call(callee)
	}
	return p.node(tree.Call, placeOf(callee), "", callee)
}

func (p *parser) template() *tree.Node {
	defer p.restore(p.bracketed())
	n := p.node(tree.Concat, p.at, "")
	for {
		at := p.at
		raw, stop := p.scanTemplate()
		if raw != "" || stop != '$' && len(n.Kids) == 0 {
			n.Kids = append(n.Kids, p.node(tree.String, at, unescape(raw)))
		}
		if p.next(); stop == '`' {
			return n
		}
		n.Kids = append(n.Kids, p.expression())
		if p.text != "}" {
			p.fail()
			return n
		}
	}
}

func (p *parser) array() *tree.Node {
	defer p.restore(p.bracketed())
	n := p.node(tree.List, p.at, "")
	for p.next(); p.until("]"); p.comma("]") {
		if p.text == "," {
			n.Kids = append(n.Kids, p.group(p.at))
		} else {
			n.Kids = append(n.Kids, p.spreadable())
		}
	}
	return n
}
