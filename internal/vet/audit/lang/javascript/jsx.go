package javascript

import (
	"html"
	"strings"

	"belljar/internal/vet/audit/tree"
)

// jsxElement gives a Call of a component, or a Group for a plain tag, with an Object of its
// attributes and then its children. It stops on its last ">", since text may follow.
func (p *parser) jsxElement() *tree.Node {
	n := p.group(p.at)
	if !p.enter() {
		return n
	}
	defer p.leave()
	defer p.restore(p.bracketed())
	if p.next(); p.text != ">" {
		tag := p.node(tree.Name, p.at, "")
		tag.Text = p.jsxName()
		for p.eat(".") {
			tag = p.node(tree.Member, p.at, "", tag)
			tag.Text = p.jsxName()
		}
		if tag.Kind == tree.Member || tag.Text != "" && (tag.Text[0] < 'a' || tag.Text[0] > 'z') {
			n.Kind, n.Kids = tree.Call, []*tree.Node{tag}
		}
		p.typeParameters()
		n.Kids = append(n.Kids, p.jsxAttributes())
	}
	if !p.eat("/") {
		n.Kids = p.jsxChildren(n.Kids)
	}
	if p.text != ">" {
		p.fail()
	}
	return n
}

func (p *parser) jsxName() string {
	if p.kind != word {
		p.fail()
		return ""
	}
	for c := p.byteAt(p.pos); c == '-' || c == ':' || isWordByte(c); c = p.byteAt(p.pos) {
		p.pos++
	}
	name := p.src[p.start:p.pos]
	p.next()
	return name
}

func (p *parser) jsxAttributes() *tree.Node {
	n := p.node(tree.Object, p.at, "")
	for p.kind != end && p.text != ">" && p.text != "/" {
		if p.eat("{") {
			n.Kids = append(n.Kids, p.spreadable())
			p.expect("}")
			continue
		}
		at := p.at
		name := p.jsxName()
		if p.text == "=" {
			n.Kids = append(n.Kids, p.node(tree.Keyword, at, name, p.jsxValue()))
		}
	}
	return n
}

func (p *parser) jsxValue() *tree.Node {
	// These strings span lines and have no backslash escapes, so the lexer must not see them.
	p.skipSpace()
	if quote := p.byteAt(p.pos); quote == '"' || quote == '\'' {
		text, rest, _ := strings.Cut(p.src[p.pos+1:], string(quote))
		at := p.locate(p.pos)
		p.pos = len(p.src) - len(rest)
		p.next()
		return p.node(tree.String, at, html.UnescapeString(text))
	}
	if p.next(); p.text == "{" {
		return p.enclosed("}")
	}
	n := p.jsxElement()
	p.next()
	return n
}

func (p *parser) jsxChildren(list []*tree.Node) []*tree.Node {
	for p.kind != end {
		size := strings.IndexAny(p.src[p.pos:], "<{")
		if size < 0 {
			size = len(p.src) - p.pos
		}
		raw := p.src[p.pos : p.pos+size]
		if text := strings.TrimSpace(raw); text != "" {
			at := p.locate(p.pos + strings.Index(raw, text))
			list = append(list, p.node(tree.String, at, html.UnescapeString(text)))
		}
		p.pos += size
		switch p.next(); {
		case p.eat("{"):
			if p.text != "}" {
				list = append(list, p.spreadable())
			}
			if p.text != "}" {
				p.fail()
			}
		case p.text == "<" && p.peek().text == "/":
			for p.kind != end && p.text != ">" {
				p.next()
			}
			return list
		case p.text == "<":
			list = append(list, p.jsxElement())
		default:
			p.fail()
		}
	}
	return list
}
