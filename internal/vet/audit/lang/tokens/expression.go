package tokens

import (
	"strings"

	"belljar/internal/vet/audit/tree"
)

// expression returns nil if none starts here.
func (p *parser) expression() *tree.Node {
	if p.nesting >= maxNesting {
		p.gap(p.skip().line, tooDeep)
		return nil
	}
	p.nesting++
	defer func() { p.nesting-- }()
	left := p.binary(either)
	if left == nil || p.peek().kind != operator {
		return left
	}
	at := placeOf(left)
	switch op := p.peek().text; op {
	case "=", "||=", "??=", "+=", ".=", "..=":
		p.skip()
		value := p.expression()
		switch {
		case value == nil:
		case left.Kind == tree.Name && op == "=":
			return at.node(tree.Declare, left.Text, value)
		case left.Kind != tree.Name && left.Kind != tree.Member && left.Kind != tree.Index:
			// A pointer's declaration reads as a product: char *name = value.
			if last := len(left.Kids) - 1; left.Kind == tree.Group && last > 0 && left.Kids[last].Kind == tree.Name {
				return at.node(tree.Declare, left.Kids[last].Text, value)
			}
			return at.node(tree.Group, "", left, value)
		case op == "=":
			return at.node(tree.Assign, "", left, value)
		default:
			return at.node(tree.Assign, "+=", left, value)
		}
	case "?":
		p.skip()
		n := at.node(tree.If, "", left)
		n.Kids = appendNode(n.Kids, p.expression())
		if p.accept(":") {
			n.Kids = appendNode(n.Kids, p.expression())
		}
		return n
	}
	return left
}

func appendNode(nodes []*tree.Node, n *tree.Node) []*tree.Node {
	if n == nil {
		return nodes
	}
	return append(nodes, n)
}

// The levels of binary operators, loosest first.
const (
	either = iota + 1
	comparison
	sum
	product
)

// operator returns the level and the meaning of the binary operator here, and its size in tokens.
func (p *parser) operator() (level int, op string, size int) {
	t := p.peek()
	if t.kind != operator && t.kind != word || t.first && p.lineEnds {
		return 0, "", 0
	}
	if p.language == powershell && t.is("-") && p.next(1).kind == word {
		name := " " + strings.ToLower(p.next(1).text) + " "
		if i := strings.Index(" eq ne lt le gt ge ", name); i >= 0 {
			return comparison, strings.Fields("== != < <= > >=")[i/3], 2
		}
		return either, "", 2
	}
	switch t.text {
	case "+", p.concat:
		return sum, "+", 1
	case "&&", "||", "??", "?:", "and", "or", "=~", "!~":
		return either, "", 1
	case "==", "!=", "<=", ">=", "===", "!==":
		return comparison, t.text[:2], 1
	case "~=":
		return comparison, "!=", 1
	case "<", ">":
		// Without spaces, these are more often the brackets of a type.
		if t.spaced && p.next(1).spaced {
			return comparison, t.text, 1
		}
	case "|":
		if p.language != powershell {
			return product, "", 1
		}
	case "-", "*", "/", "%", "&", "^", "<<", "..", "as":
		return product, "", 1
	}
	return 0, "", 0
}

func (p *parser) binary(loosest int) *tree.Node {
	left := p.operand()
	var chain *tree.Node // left, while this loop may still add to it
	for level, op, size := p.operator(); left != nil && level >= loosest; level, op, size = p.operator() {
		p.at += size
		right := p.binary(level + 1)
		if right == nil {
			break
		}
		if level == comparison {
			left = placeOf(left).node(tree.Compare, op, left, right)
			continue
		}
		kind := tree.Group
		if op == "+" {
			kind = tree.Concat
		}
		if left != chain || chain.Kind != kind {
			chain = placeOf(left).node(kind, "", left)
		}
		chain.Kids, left = append(chain.Kids, right), chain
	}
	return left
}

// isPrefixWord reports the keywords that leave the value after them as it is, for our purposes.
func isPrefixWord(name string) bool {
	switch name {
	case "new", "await", "try", "throw", "not", "and", "or", "mut", "move", "async", "unsafe", "my", "our", "local", "else", "then", "do",
		"in", "case", "yield", "return", "echo":
		return true
	}
	return false
}

func (p *parser) startsPrefix() bool {
	switch t := p.peek(); {
	case p.language == powershell && (t.is("&") || t.is("echo")), t.is("return"), t.is("else"):
		return false
	case t.kind == operator:
		return len(t.text) == 1 && strings.Contains(`&*!-~@$\`, t.text)
	case p.language == rust:
		// The others are ordinary names there, and cfg(not(test)) must not read as cfg(test).
		return t.is("mut") || t.is("move") || t.is("async") || t.is("unsafe")
	default:
		return t.kind == word && isPrefixWord(t.text)
	}
}

func (p *parser) operand() *tree.Node {
	for p.startsPrefix() {
		p.skip()
	}
	if n := p.atom(); n != nil {
		return p.trailers(n)
	}
	return nil
}

func (p *parser) atom() *tree.Node {
	t := p.peek()
	switch {
	case t.kind == text:
		return p.literal()
	case t.kind == number:
		return t.node(tree.Number, p.skip().text)
	case t.kind == variable:
		return t.node(tree.Name, p.skip().text)
	case t.kind == opener:
		return p.brackets()
	case p.language == powershell && p.startsCommand():
		return p.pipeline(nil)
	case t.kind == word:
		return p.word()
	case p.language == rust && (t.is("|") || t.is("||")):
		return p.closure()
	case p.language == ruby && t.is(":") && p.next(1).kind == word && !p.next(1).spaced:
		p.skip()
		return t.node(tree.String, p.skip().text)
	}
	return nil
}

// literal reads a string, and in C those that follow it.
func (p *parser) literal() *tree.Node {
	t := p.skip()
	parts := []string{t.text}
	for (p.language == clang || p.language == cpp) && p.peek().kind == text {
		parts = append(parts, p.skip().text)
	}
	return t.node(tree.String, strings.Join(parts, ""))
}

func (p *parser) word() *tree.Node {
	t := p.peek()
	switch {
	case isControl(t.text) && (!t.is("match") && !t.is("when") && !t.is("guard") || p.language == rust && t.is("match") || p.lineEnds && !p.ends):
		return p.control()
	case t.is(p.function):
		return p.functionAt(p.skip(), p.function)
	case p.accept("return"):
		n := t.node(tree.Return, "")
		if !p.lineEnds || !p.peek().first {
			n.Kids = appendNode(nil, p.expression())
		}
		return n
	case p.startsBinding():
		p.skip()
		return p.binding("=")
	}
	switch p.skip(); t.text {
	case "true", "false":
		return t.node(tree.Number, t.text)
	case "null", "nil", "NULL", "nullptr":
		return t.node(tree.Number, "null")
	case "self":
		return t.node(tree.Name, "this")
	}
	return t.node(tree.Name, t.text)
}

func (p *parser) startsBinding() bool {
	switch p.language {
	case rust:
		return p.is("let") || (p.is("const") || p.is("static")) && (p.next(2).is(":") || p.next(1).is("mut"))
	case kotlin:
		return p.is("val") || p.is("var")
	case swift:
		return p.is("let") || p.is("var")
	}
	return false
}

func (p *parser) brackets() *tree.Node {
	switch t := p.peek(); t.text {
	case `"`:
		return t.node(tree.Concat, "", p.inside(p.pieces)...)
	case "`":
		return t.node(tree.Call, "", t.node(tree.Name, "system"), t.one(tree.Concat, p.inside(p.pieces)))
	case "(":
		return t.one(tree.Group, p.inside(p.statements))
	case "[":
		items := p.inside(p.arguments)
		if p.language == powershell && p.is("::") {
			return t.one(tree.Group, items) // A type, as in [Convert]::FromBase64String.
		}
		if len(items) > 0 && items[0].Kind == tree.Keyword {
			return t.node(tree.Object, "", items...)
		}
		return t.node(tree.List, "", items...)
	default:
		if p.header {
			return nil
		}
		if p.startsFields() || p.language == lua || p.language == powershell && p.next(-1).is("@") {
			return t.node(tree.Object, "", p.inside(p.arguments)...)
		}
		return p.block()
	}
}

// startsFields tells a brace that holds key: value from one that holds statements.
func (p *parser) startsFields() bool {
	key, mark := p.next(1), p.next(2)
	return key.kind == text && mark.is(":") || (key.kind == word || key.kind == text) &&
		(mark.is(":") && (p.language == rust || p.language == ruby) || mark.is("=>") && p.patterns)
}

// pieces reads the inside of a string with fields.
func (p *parser) pieces() []*tree.Node {
	var out []*tree.Node
	for !p.done() {
		t, start := p.peek(), p.at
		n := p.atom()
		if t.kind == variable && (p.is(".") || p.is("{")) {
			n = p.trailer(n)
		}
		if out = appendNode(out, n); p.at == start {
			p.skip()
		}
	}
	return out
}

// arguments reads a list of values and of named values.
func (p *parser) arguments() []*tree.Node {
	var out []*tree.Node
	for !p.done() {
		if p.accept(",") || p.accept(";") {
			continue
		}
		at := p.peek().place
		var parts []*tree.Node
		for first := true; !p.done() && !p.is(",") && !p.is(";") && (first || !p.lineEnds || !p.peek().first); first = false {
			if keyword := p.keyword(first); keyword != nil {
				parts = append(parts, keyword)
			} else if start := p.at; p.is("#") || p.is("use") {
				parts = p.statement(parts)
			} else if parts = appendNode(parts, p.expression()); p.at == start {
				p.skip()
			}
		}
		if len(parts) > 0 {
			out = append(out, at.one(tree.Group, parts))
		}
	}
	return out
}

func (p *parser) keyword(allowed bool) *tree.Node {
	key, mark := p.peek(), p.next(1)
	if !allowed || key.kind != word && key.kind != text ||
		!mark.is("=") && (!mark.is(":") || p.language == lua) && (!mark.is("=>") || p.sigils == "") {
		return nil
	}
	p.at += 2
	value := p.expression()
	if value == nil {
		value = key.node(tree.Name, key.text)
	}
	return key.node(tree.Keyword, key.text, value)
}
