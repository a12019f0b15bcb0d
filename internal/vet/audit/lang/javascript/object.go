package javascript

import "belljar/internal/vet/audit/tree"

func (p *parser) object() *tree.Node {
	defer p.restore(p.bracketed())
	n := p.node(tree.Object, p.at, "")
	for p.next(); p.until("}"); p.comma("}") {
		if p.text == "..." {
			n.Kids = append(n.Kids, p.spreadable())
			continue
		}
		fn := p.modifiers()
		key := p.key()
		var value *tree.Node
		switch {
		case p.text == "(" || p.text == "<":
			value, _ = p.functionRest(fn, placeOf(key), keyName(key))
		case p.eat(":"):
			value = p.assignment()
		default:
			value = p.node(tree.Name, placeOf(key), keyName(key))
			if p.eat("=") {
				value = p.node(tree.Assign, placeOf(key), "", value, p.assignment())
			}
		}
		n.Kids = append(n.Kids, p.field(key, value))
	}
	return n
}

// modifiers reads the words before a member's name, each of which may be the name instead.
func (p *parser) modifiers() *function {
	var async bool
	for p.atModifier() {
		async = async || p.text == "async"
		p.next()
	}
	if generator := p.eat("*"); async || generator {
		return &function{async: async, generator: generator}
	}
	return nil
}

func (p *parser) atModifier() bool {
	sameLine := true
	switch p.text {
	case "get", "set", "static":
		sameLine = false
	case "async", "accessor":
	case "public", "private", "protected", "readonly", "abstract", "override", "declare":
		if !p.types {
			return false
		}
	default:
		return false
	}
	after := p.peek()
	if sameLine && after.newline {
		return false
	}
	return after.kind == word || after.kind == quoted || after.kind == number || after.text == "[" || after.text == "*"
}

// key gives a String, or the expression that computes the name.
func (p *parser) key() *tree.Node {
	switch {
	case p.text == "[":
		return p.enclosed("]")
	case p.kind == quoted:
		return p.literal(tree.String, unquote(p.text))
	case p.kind != word && p.kind != number:
		p.fail()
	}
	return p.literal(tree.String, p.text)
}

func keyName(key *tree.Node) string {
	if key.Kind == tree.String {
		return key.Text
	}
	return ""
}

func (p *parser) field(key, value *tree.Node) *tree.Node {
	if key.Kind != tree.String {
		return p.node(tree.Group, placeOf(key), markComputed, key, value)
	}
	key.Kind, key.Kids = tree.Keyword, []*tree.Node{value}
	return key
}

// class gives an Object, into which what it extends is spread.
func (p *parser) class() (name string, n *tree.Node) {
	n = p.node(tree.Object, p.at, "")
	if !p.enter() {
		return "", n
	}
	defer p.leave()
	defer p.restore(p.bracketed())
	p.expect("class")
	if p.atName() && (p.text != "implements" || p.peek().kind != word) {
		name = p.name().Text
	}
	p.typeParameters()
	if p.eat("extends") {
		n.Kids = append(n.Kids, p.suffixes(p.primary(), true))
		p.typeParameters()
	}
	for more := p.types && p.eat("implements"); more; more = p.eat(",") {
		p.skipType()
	}
	for p.expect("{"); p.until("}"); {
		if !p.eat(";") {
			n.Kids = p.classMember(n.Kids)
		}
	}
	return name, n
}

func (p *parser) classMember(list []*tree.Node) []*tree.Node {
	decorators := p.decorators()
	list = append(list, decorators...)
	fn := p.modifiers()
	if p.text == "static" && p.peek().text == "{" {
		p.next()
		outer := p.fn
		p.fn = &function{}
		block := p.node(tree.Scope, p.at, "", p.braces(nil)...)
		block.Kids, p.fn = append(p.fn.hoisted, block.Kids...), outer
		return append(list, block)
	}
	if p.types && p.text == "[" && p.peek().peek().text == ":" { // an index signature
		p.skipBrackets()
		p.annotation()
		return list
	}
	key := p.key()
	for _, d := range decorators {
		d.Kids = append(d.Kids, p.node(tree.Member, placeOf(d), keyName(key), p.node(tree.Name, placeOf(d), "this")))
	}
	if p.types && !p.eat("?") {
		p.eat("!")
	}
	if p.text == "(" || p.text == "<" {
		if method, hasBody := p.functionRest(fn, placeOf(key), keyName(key)); hasBody {
			list = append(list, p.field(key, method))
		}
		return list
	}
	if p.annotation(); p.eat("=") {
		outer := p.fn
		p.fn = &function{}
		list = append(list, p.field(key, p.assignment()))
		p.fn = outer
	} else if key.Kind != tree.String {
		list = append(list, key)
	}
	p.semicolon()
	return list
}

// decorators gives a Call of each, to which the caller may add what is decorated.
func (p *parser) decorators() (calls []*tree.Node) {
	for p.eat("@") {
		var n *tree.Node
		if p.text == "(" {
			n = p.enclosed(")")
		} else {
			n = p.name()
		}
		// Not all suffixes: a "[" starts the name of the member.
		for p.text == "." || p.text == "(" || p.types && p.text == "<" {
			switch {
			case p.eat("."):
				n = p.node(tree.Member, p.at, p.text, n)
				p.name()
			case p.text == "(":
				n = p.call(n)
			default:
				p.typeParameters()
			}
		}
		calls = append(calls, p.node(tree.Call, placeOf(n), "", n))
	}
	return calls
}
