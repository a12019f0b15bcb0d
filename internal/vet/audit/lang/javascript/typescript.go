package javascript

import "belljar/internal/vet/audit/tree"

// typeDeclaration appends what is left of a declaration that only TypeScript has, if one starts here.
func (p *parser) typeDeclaration(list []*tree.Node) (_ []*tree.Node, ok bool) {
	switch p.text {
	case "type", "interface", "declare", "abstract", "const", "enum", "namespace", "module", "global":
	default:
		return list, false
	}
	keyword, after := p.text, p.peek()
	switch {
	case keyword == "global":
		if after.text != "{" || after.newline {
			return list, false
		}
		p.next()
		p.skipBrackets()
		return list, true
	case keyword == "const" && after.text != "enum", after.newline, after.text == "in", after.text == "instanceof",
		after.text == "as", after.text == "satisfies", after.kind != word && after.kind != quoted:
		return list, false
	}
	p.next()
	switch keyword {
	case "type":
		p.name()
		p.typeParameters()
		p.expect("=")
		p.skipType()
		p.semicolon()
	case "interface":
		p.name()
		p.typeParameters()
		for more := p.eat("extends"); more; more = p.eat(",") {
			p.skipType()
		}
		p.skipBrackets()
	case "declare":
		// It binds nothing: after "declare const process", process is still the built-in.
		outer := p.fn
		p.fn = &function{}
		p.statement(nil)
		p.fn = outer
	case "abstract", "const":
		list = p.statement(list)
	case "enum":
		list = append(list, p.enum())
	default:
		list = append(list, p.namespace())
	}
	return list, true
}

func (p *parser) enum() *tree.Node {
	name := p.name()
	members := p.node(tree.Object, p.at, "")
	for p.expect("{"); p.until("}"); p.comma("}") {
		if key := p.key(); p.eat("=") {
			members.Kids = append(members.Kids, p.field(key, p.assignment()))
		}
	}
	return p.declare(lexical, placeOf(name), name.Text, members)
}

func (p *parser) namespace() *tree.Node {
	n := p.node(tree.Scope, p.at, "")
	for p.key(); p.eat("."); {
		p.name()
	}
	if p.text != "{" {
		p.semicolon()
		return n
	}
	outer := p.fn
	p.fn = &function{}
	body := p.braces(nil)
	n.Kids, p.fn = append(p.fn.hoisted, body...), outer
	return n
}
