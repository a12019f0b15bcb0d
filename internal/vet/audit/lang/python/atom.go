package python

import (
	"strings"

	"golang.org/x/text/unicode/norm"

	"belljar/internal/vet/audit/tree"
)

// reserved reports the words that no version of Python takes as names in an expression.
func reserved(name string) bool {
	switch name {
	case "and", "as", "assert", "break", "class", "continue", "def", "del", "elif", "else", "except", "finally", "for",
		"from", "global", "if", "import", "in", "is", "lambda", "not", "or", "pass", "raise", "return", "try", "while",
		"with", "yield":
		return true
	}
	return false
}

func (t *token) isName() bool { return t.kind == word && !reserved(t.text) }

func (t *token) startsExpression() bool {
	switch t.kind {
	case word:
		return !reserved(t.text) || t.text == "not" || t.text == "lambda"
	case operator:
		return len(t.text) == 1 && strings.Contains("([{-+~*", t.text) || t.text == "..." || t.text == "`"
	}
	return t.kind == number || t.kind == text || t.kind == templateStart
}

// identifier folds a name as Python does, for which ｅｘｅｃ is exec.
func (p *parser) identifier() string {
	if !p.peek().isName() {
		p.fail()
	}
	return norm.NFKC.String(p.take().text)
}

func (p *parser) atom() *tree.Node {
	t := *p.peek()
	switch {
	case t.kind == text, t.kind == templateStart:
		return p.literals()
	case t.kind == number:
		return p.node(tree.Number, t.place, p.take().text)
	case p.accept("True"), p.accept("False"):
		return p.node(tree.Number, t.place, strings.ToLower(t.text))
	case p.accept("None"), p.accept("..."):
		return p.node(tree.Number, t.place, "null")
	case p.accept("("):
		return p.sequence(t.place, ")")
	case p.accept("["):
		return p.sequence(t.place, "]")
	case p.accept("{"):
		return p.braces(t.place)
	case p.accept("`"):
		call := p.node(tree.Call, t.place, "", p.node(tree.Name, t.place, "repr"), p.expressions())
		p.expect("`")
		return call
	}
	return p.node(tree.Name, t.place, p.identifier())
}

// literals joins neighbouring strings and f-strings.
func (p *parser) literals() *tree.Node {
	at := p.here()
	var parts []*tree.Node
	var pieces []string
	var first place
	escaped := false
	flush := func() {
		if len(pieces) > 0 {
			parts = append(parts, p.node(tree.String, first, strings.Join(pieces, "")))
			pieces = pieces[:0]
		}
	}
	for inside := false; ; {
		switch t := p.peek(); {
		case t.kind == text:
			if len(pieces) == 0 {
				first = t.place
			}
			escaped = escaped || t.escaped
			pieces = append(pieces, p.take().text)
		case t.kind == templateStart, t.kind == templateEnd && inside:
			inside = p.take().kind == templateStart
		case inside:
			flush()
			parts = p.field(parts)
		case len(parts) == 0:
			n := p.node(tree.String, at, strings.Join(pieces, ""))
			n.Escaped = escaped
			return n
		default:
			flush()
			return p.node(tree.Concat, at, "", parts...)
		}
	}
}

// field appends an f-string's field, and those of its format.
func (p *parser) field(parts []*tree.Node) []*tree.Node {
	p.expect("{")
	parts = append(parts, p.expressions())
	p.accept("=")
	for !p.accept("}") {
		parts = p.field(parts)
	}
	return parts
}

// sequence reads what follows ( or [.
func (p *parser) sequence(at place, closer string) *tree.Node {
	if p.is("yield") {
		n := p.yield()
		p.expect(closer)
		return n
	}
	n, walruses := p.node(tree.List, at, ""), len(p.walruses)
	for !p.accept(closer) {
		n.Kids = append(n.Kids, p.expression())
		switch {
		case p.startsComprehension():
			n = p.comprehension(n, walruses)
			p.expect(closer)
			return n
		case closer == ")" && len(n.Kids) == 1 && p.accept(")"):
			return n.Kids[0]
		case !p.is(closer):
			p.expect(",")
		}
	}
	return n
}

// braces reads a dictionary or a set.
func (p *parser) braces(at place) *tree.Node {
	n, walruses := p.node(tree.Object, at, ""), len(p.walruses)
	for !p.accept("}") {
		spread := p.is("**")
		item := p.expression()
		switch keyed := p.accept(":"); {
		case keyed && item.Kind == tree.String:
			item.Kind, item.Kids = tree.Keyword, []*tree.Node{p.expression()}
		case keyed:
			item = p.group(placeOf(item), item, p.expression())
		case !spread:
			n.Kind = tree.List
		}
		n.Kids = append(n.Kids, item)
		if p.startsComprehension() {
			n = p.comprehension(n, walruses)
			p.expect("}")
			break
		}
		if !p.is("}") {
			p.expect(",")
		}
	}
	return n
}

func (p *parser) startsComprehension() bool {
	return p.is("for") || p.is("async") && p.ahead(1).is("for")
}

// comprehension reads the clauses after result, before which there were so many walruses.
func (p *parser) comprehension(result *tree.Node, walruses int) *tree.Node {
	p.enter()
	defer p.leave()
	n := p.node(tree.Scope, placeOf(result), "")
	var conditions []*tree.Node
	for {
		if p.accept("if") {
			conditions = append(conditions, p.clauseOperand())
			continue
		}
		if !p.startsComprehension() {
			break
		}
		p.accept("async")
		p.at++
		target := p.targets()
		p.expect("in")
		source := p.clauseOperand()
		if p.is(",") && p.ahead(1).startsExpression() { // Python 2 needs no brackets here.
			p.at++
			source = p.node(tree.List, placeOf(source), "", source, p.tuple((*parser).clauseOperand))
		}
		outer := p.scope
		p.scope = &scope{}
		n.Kids = p.bind(n.Kids, target, p.element(source))
		p.scope = outer
	}
	if len(conditions) > 0 {
		result = p.node(tree.If, placeOf(result), "", p.group(placeOf(conditions[0]), conditions...), result)
	}
	n.Kids = append(n.Kids, result)
	p.hoist(walruses)
	return n
}

// clauseOperand reads an expression that leaves a following `if` to the comprehension.
func (p *parser) clauseOperand() *tree.Node {
	p.enter()
	defer p.leave()
	if p.is("lambda") {
		return p.lambda((*parser).clauseOperand)
	}
	return p.binary(either)
}
