package tokens

import "belljar/internal/vet/audit/tree"

// trailers reads the members, calls and indexes after n.
func (p *parser) trailers(n *tree.Node) *tree.Node {
	for {
		// A block ends a statement, so a bracket after it starts another.
		if (n.Kind == tree.Scope || n.Kind == tree.If || n.Kind == tree.Func || n.Kind == tree.Command || p.next(-1).is("}")) && !p.is(".") && !p.is("->") {
			return n
		}
		start := p.at
		if n = p.trailer(n); p.at == start {
			break
		}
	}
	if p.language == powershell && p.is("|") {
		return p.pipeline(n)
	}
	return n
}

// trailer reads one, or passes nothing.
func (p *parser) trailer(n *tree.Node) *tree.Node {
	t, at := p.peek(), placeOf(n)
	named := n.Kind == tree.Name || n.Kind == tree.Member
	switch {
	case p.startsMember():
		return p.member(n)
	case t.is("?") && (p.language == rust || p.next(1).is(".") && !t.spaced), t.is("!") && p.next(1).is("."):
		p.skip()
	case t.first && p.lineEnds:
	case t.is("("):
		return at.node(tree.Call, "", append([]*tree.Node{n}, p.inside(p.arguments)...)...)
	case t.is("[") && (!t.spaced || !p.bareCalls), t.is("{") && p.language == perl && !t.spaced && !p.header:
		key := t.one(tree.List, p.inside(p.statements))
		if t.is("{") && key.Kind == tree.Name && p.next(-2).kind == word {
			key.Kind = tree.String
		}
		return at.node(tree.Index, "", n, key)
	case p.language == rust && named && t.is("!") && p.next(1).kind == opener:
		return p.macro(n)
	case p.language == rust && named && t.is("{") && !p.header && isType(p.next(-1)) && p.startsFields():
		return at.node(tree.Object, n.Text, p.inside(p.arguments)...)
	case p.bareCalls && named && p.next(-1).kind == word && p.startsBareArgument():
		call := at.node(tree.Call, "", n)
		for more := true; more; more = p.language != lua && p.accept(",") {
			if keyword := p.keyword(p.language != lua); keyword != nil {
				call.Kids = append(call.Kids, keyword)
			} else {
				call.Kids = appendNode(call.Kids, p.expression())
			}
		}
		return call
	}
	return n
}

func (p *parser) startsMember() bool {
	t, next := p.peek(), p.next(1)
	if t.kind != operator {
		return false
	}
	switch t.text {
	case ".", "&.":
		return p.concat != "." && (next.kind == word || next.kind == number && p.language == rust) && (p.language != powershell || !t.spaced)
	case "::":
		return next.kind == word || next.kind == variable || next.is("<")
	case "->", "?->":
		return p.arrows && (next.kind == word || next.kind == variable || next.kind == opener)
	case ":":
		return p.language == lua && next.kind == word
	case `\`:
		return p.language == php && next.kind == word
	}
	return false
}

func (p *parser) member(n *tree.Node) *tree.Node {
	p.skip()
	t := p.peek()
	if t.kind == opener || t.is("<") {
		p.skipGenerics()
		return n
	}
	if p.skip(); t.is("await") && p.language == rust {
		return n
	}
	if t.line == n.Line {
		return placeOf(n).node(tree.Member, t.text, n)
	}
	return t.node(tree.Member, t.text, n)
}

// startsBareArgument reports what follows the name in `system "ls"`.
func (p *parser) startsBareArgument() bool {
	switch t := p.peek(); {
	case p.next(-1).is("end"):
		return false
	case t.kind == text, t.kind == variable, t.is(`"`), t.is("`"):
		return true
	case t.kind == word && p.language != lua:
		return !isControl(t.text) && !isPrefixWord(t.text) && !t.is("end") && !t.is(p.function)
	case t.is(":"):
		return p.language == ruby && t.spaced && !p.next(1).spaced
	}
	return false
}
