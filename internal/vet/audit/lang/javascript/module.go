package javascript

import "belljar/internal/vet/audit/tree"

// imported is one name of an import: local stands for member, or for the module if that is empty.
type imported struct {
	at            place
	member, local string
}

func (p *parser) importStatement(list []*tree.Node) []*tree.Node {
	p.next()
	typesOnly := p.importPhase()
	var names []imported
	for p.kind != quoted && p.kind != end {
		switch {
		case p.text == "{":
			names = p.specifiers(names)
		case p.eat("*"):
			p.expect("as")
			fallthrough
		default:
			name := p.name()
			if p.types && p.eat("=") {
				value := p.assignment()
				if p.semicolon(); typesOnly {
					return list
				}
				return p.bind(list, lexical, name, value)
			}
			names = append(names, imported{at: placeOf(name), local: name.Text})
		}
		if !p.eat(",") {
			p.expect("from")
			break
		}
	}
	module := p.moduleName()
	if typesOnly {
		return list
	}
	if len(names) == 0 {
		return append(list, module)
	}
	for _, name := range names {
		value := p.copyPath(module)
		if name.member != "" && name.member != "default" {
			value = p.node(tree.Member, name.at, name.member, value)
		}
		list = append(list, p.declare(lexical, name.at, name.local, value))
	}
	return list
}

// importPhase skips a word like the "type" of "import type", unless it is the name being bound.
func (p *parser) importPhase() (typesOnly bool) {
	typesOnly = p.types && (p.text == "type" || p.text == "typeof")
	if !typesOnly && p.text != "defer" && p.text != "source" {
		return false
	}
	after := p.peek()
	if after.text == "," || after.text == "=" || after.text == "from" && after.peek().kind == quoted {
		return false
	}
	p.next()
	return typesOnly
}

func (p *parser) specifiers(names []imported) []imported {
	for p.expect("{"); p.until("}"); p.comma("}") {
		at := p.at
		var words []string
		for ; p.kind == word || p.kind == quoted; p.next() {
			if p.kind == quoted {
				words = append(words, unquote(p.text))
			} else {
				words = append(words, p.text)
			}
		}
		// "a" and "a as b" are values; "type a" and "type a as b" are not.
		if len(words)%2 == 1 {
			names = append(names, imported{at, words[0], words[len(words)-1]})
		}
	}
	return names
}

// moduleName reads the rest of an import or an export from its string on.
func (p *parser) moduleName() *tree.Node {
	if p.kind != quoted {
		p.fail()
		return p.group(p.at)
	}
	n := p.node(tree.Import, p.at, unquote(p.text))
	p.next()
	if (p.text == "with" || p.text == "assert" && !p.newline) && p.peek().text == "{" {
		p.next()
		p.object()
	}
	p.semicolon()
	return n
}

func (p *parser) exportStatement(list []*tree.Node) []*tree.Node {
	p.next()
	typesOnly := false
	if p.types && p.text == "type" {
		if after := p.peek().text; after == "{" || after == "*" {
			typesOnly = p.eat("type")
		}
	}
	switch {
	case p.eat("default"), p.eat("="):
		if list, ok := p.declaration(list); ok {
			return list
		}
		list = append(list, p.assignment())
	case p.eat("as"):
		p.expect("namespace")
		p.name()
	case p.eat("*"):
		if p.eat("as") {
			p.next()
		}
	case p.text == "{":
		p.specifiers(nil)
	default:
		return p.statement(list)
	}
	if p.text != "from" || p.peek().kind != quoted {
		p.semicolon()
		return list
	}
	p.next()
	if module := p.moduleName(); !typesOnly {
		list = append(list, module)
	}
	return list
}
