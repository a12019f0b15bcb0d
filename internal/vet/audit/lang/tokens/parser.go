package tokens

import (
	"slices"
	"strconv"
	"strings"

	"belljar/internal/vet/audit/tree"
)

// parser reads the tokens from at up to end, which is the closer of the brackets that it is in.
// It cannot fail: it passes a token that starts nothing.
type parser struct {
	*lexer
	at, end int
	nesting int
	temps   int
	// header says that a brace starts the block of an if or a loop, and not a value.
	header  bool
	nothing token
}

func (p *parser) peek() *token     { return p.next(0) }
func (p *parser) is(s string) bool { return p.peek().is(s) }
func (p *parser) done() bool       { return p.at >= p.end }

func (p *parser) next(n int) *token {
	if p.at+n >= p.end || p.at+n < 0 {
		return &p.nothing
	}
	return &p.tokens[p.at+n]
}

// skip passes a token, or a pair of brackets with all that is in them.
func (p *parser) skip() *token {
	t := p.peek()
	if t.kind == opener {
		p.at = int(t.match)
	}
	p.at = min(p.at+1, p.end)
	return t
}

func (p *parser) accept(s string) bool {
	if !p.is(s) {
		return false
	}
	p.skip()
	return true
}

// inside reads what is between the brackets that start here.
func (p *parser) inside(read func() []*tree.Node) []*tree.Node {
	t, end, header := p.peek(), p.end, p.header
	if p.nesting >= maxNesting {
		p.gap(p.skip().line, tooDeep)
		return nil
	}
	p.nesting++
	p.at, p.end, p.header = p.at+1, int(t.match), false
	nodes := read()
	p.at, p.end, p.header = p.end+1, end, header
	p.nesting--
	return nodes
}

func (p *parser) block() *tree.Node {
	at := p.peek().place
	return at.node(tree.Scope, "", p.inside(p.statements)...)
}

func (p *parser) statements() []*tree.Node {
	var out []*tree.Node
	for !p.done() {
		out = p.statement(out)
	}
	return out
}

// statement passes at least one token.
func (p *parser) statement(out []*tree.Node) []*tree.Node {
	start := p.at
	switch {
	case p.language == rust && p.is("#") && (p.next(1).is("[") || p.next(1).is("!") && p.next(2).is("[")):
		return p.attributed(out)
	case p.language == rust && p.accept("use"):
		return p.use(out, nil)
	case p.language == rust && p.skipTypeDefinition():
		return out
	case p.function == "" && p.startsTypedFunction():
		return p.declare(out, p.functionAt(p.skip(), ""))
	}
	n := p.expression()
	if p.at == start {
		p.skip()
	}
	switch {
	case n == nil:
	case n.Kind == tree.Func:
		out = p.declare(out, n)
	case n.Kind != tree.Name && n.Kind != tree.Number || p.done():
		// Other names are types and modifiers. The last may be a block's value.
		out = append(out, n)
	}
	return out
}

// declare appends a function that has just been read.
func (p *parser) declare(out []*tree.Node, function *tree.Node) []*tree.Node {
	switch {
	case function.Text == "":
		return append(out, function)
	case len(function.Kids) == 1 && p.is(";") && !p.next(-1).is("}"):
		return out // A prototype stands for a library's function, and must not hide it.
	}
	return append(out, placeOf(function).node(tree.Declare, function.Text, function))
}

// startsTypedFunction tells `int system(char *c)` from a call of system.
func (p *parser) startsTypedFunction() bool {
	name, before, list := p.peek(), p.next(-1), p.next(1)
	if name.kind != word || !list.is("(") || isControl(name.text) || isPrefixWord(name.text) {
		return false
	}
	after := p.next(int(list.match) + 1 - p.at)
	typed := before.kind == word && !isPrefixWord(before.text) && !isControl(before.text)
	if after.is("{") || after.is("throws") {
		return typed || before.is(">") || before.is("]") || before.is("*")
	}
	// A prototype starts with a type and a name, or with a pointer.
	return typed && !name.first && after.is(";") && p.next(2).kind == word && (p.next(3).kind == word || p.next(3).is("*"))
}

// functionAt reads a function from after its keyword, or after its name.
func (p *parser) functionAt(start *token, keyword string) *tree.Node {
	parameters := start.node(tree.Group, "")
	n := start.node(tree.Func, start.text, parameters)
	if keyword != "" {
		n.Text = ""
		for p.peek().kind == word && !p.peek().first && (n.Text == "" || p.next(-1).kind == operator) {
			if n.Text = p.skip().text; p.is(".") || p.is(":") {
				p.skip()
			}
		}
		p.skipGenerics()
	}
	if p.is("(") {
		parameters.Kids = p.inside(p.parameters)
	}
	if p.ends {
		return n
	}
	// What comes before the body is its type.
	for i := 0; i < maxSignature && !p.done() && !p.is("{") && !p.is(";") && !p.is("=") && !p.is("=>") && (!p.lineEnds || !p.peek().first); i++ {
		if p.is(",") && n.Text == "" || p.is(p.function) && p.function != "" {
			break
		}
		p.skip()
	}
	if !p.is("{") {
		return n
	}
	returns := p.language == rust && !p.tokens[p.peek().match-1].is(";")
	body := p.inside(p.statements)
	if last := len(body) - 1; returns && last >= 0 && body[last].Kind != tree.Return && body[last].Kind != tree.Declare {
		body[last] = placeOf(body[last]).node(tree.Return, "", body[last])
	}
	n.Kids = append(n.Kids, body...)
	return n
}

// maxSignature is how many tokens a type may have.
const maxSignature = 200

// skipGenerics passes <…>, if that is what starts here.
func (p *parser) skipGenerics() {
	start := p.at
	for i, depth := 0, 0; i < maxSignature && (i > 0 || p.is("<")) && !p.done() && !p.is(";") && !p.is("{"); i++ {
		switch t := p.skip(); {
		case t.is("<"):
			depth++
		case t.is(">"):
			if depth--; depth == 0 {
				return
			}
		}
	}
	p.at = start
}

// parameters takes each one's name to be the word before its colon or default, or else its last.
func (p *parser) parameters() []*tree.Node {
	var out []*tree.Node
	for !p.done() {
		var name *token
		var value []*tree.Node
		for typed := false; !p.done() && !p.accept(","); {
			p.skipGenerics()
			switch t := p.peek(); {
			case p.accept("="):
				if n := p.expression(); n != nil {
					value = []*tree.Node{n}
				}
			case t.is(","):
			case !typed && t.kind == opener && p.language == rust:
				for _, inner := range p.patternNames(p.at, int(t.match)) {
					name = inner
				}
				p.skip()
			default:
				if typed = typed || t.is(":"); !typed && (t.kind == word || t.kind == variable) {
					name = t
				}
				p.skip()
			}
		}
		if name != nil && !name.is("self") && !name.is("void") {
			out = append(out, name.node(tree.Declare, name.text, value...))
		}
	}
	return out
}

func isControl(name string) bool {
	switch name {
	case "if", "elsif", "elseif", "unless", "guard", "while", "until", "for", "foreach", "switch", "match", "when", "catch":
		return true
	}
	return false
}

// control reads a branch or a loop.
func (p *parser) control() *tree.Node {
	modifier := p.ends && !p.peek().first && p.at > 0 && p.next(-1).kind != operator && p.next(-1).kind != opener
	t := p.skip()
	n := t.node(tree.If, "", p.condition(t))
	if t.is("for") || t.is("foreach") || t.is("while") || t.is("until") || t.is("catch") {
		n.Kind = tree.Group
	}
	if p.ends {
		// Other blocks' ends are not counted, so the branch may be taken to be shorter than it is.
		for opens := !modifier && (t.is("if") || t.is("unless")); opens && !p.done() && !p.accept("end"); {
			n.Kids = p.statement(n.Kids)
		}
		return n
	}
	p.accept("else") // Swift's guard.
	n.Kids = p.body(n.Kids)
	for n.Kind == tree.If && (p.is("else") || p.is("elsif") || p.is("elseif")) {
		// A chain is kept flat, since it may be of any length.
		if t := p.skip(); !t.is("else") || p.accept("if") {
			n.Kids = append(n.Kids, t.node(tree.If, "", p.body([]*tree.Node{p.condition(t)})...))
		} else {
			n.Kids = p.body(n.Kids)
		}
	}
	return n
}

func (p *parser) condition(keyword *token) *tree.Node {
	if p.is("(") && p.language != rust && p.language != swift && !p.ends {
		return keyword.one(tree.Group, p.inside(p.statements))
	}
	header := p.header
	p.header = true
	defer func() { p.header = header }()
	if keyword.is("for") && p.language == rust {
		return p.binding("in")
	}
	if n := p.expression(); n != nil {
		return n
	}
	return keyword.node(tree.Group, "")
}

func (p *parser) body(out []*tree.Node) []*tree.Node {
	if p.is("{") {
		return append(out, p.block())
	}
	if !p.done() && !p.is(";") && p.language != rust {
		out = p.statement(out)
	}
	if p.next(1).is("else") {
		p.accept(";")
	}
	return out
}

// binding reads a pattern, its type, and after separator its value.
func (p *parser) binding(separator string) *tree.Node {
	start, at := p.at, p.next(-1).place
	ended := func() bool {
		return p.done() || p.is(separator) || p.is(";") || p.at-start > maxSignature || p.lineEnds && p.peek().first ||
			p.is("{") && (p.language != rust || !isType(p.next(-1)) || !p.next(int(p.peek().match)+1-p.at).is(separator))
	}
	for !ended() && !p.is(":") {
		p.skip()
	}
	names := p.patternNames(start, p.at)
	for !ended() {
		p.skip()
	}
	var value []*tree.Node
	if p.accept(separator) {
		if n := p.expression(); n != nil && separator == "in" {
			value = append(value, at.node(tree.Index, "", n, at.node(tree.Number, "0")))
		} else if n != nil {
			value = append(value, n)
		}
	}
	if len(names) == 1 {
		return names[0].node(tree.Declare, names[0].text, value...)
	}
	if len(names) == 0 {
		return at.one(tree.Group, value)
	}
	p.temps++
	whole := at.node(tree.Declare, "%"+strconv.Itoa(p.temps), value...)
	n := at.node(tree.Group, "", whole)
	for i, name := range names {
		part := name.node(tree.Index, "", name.node(tree.Name, whole.Text), name.node(tree.Number, strconv.Itoa(i)))
		n.Kids = append(n.Kids, name.node(tree.Declare, name.text, part))
	}
	return n
}

func isType(t *token) bool { return t.kind == word && 'A' <= t.text[0] && t.text[0] <= 'Z' }

// patternNames returns the variables among some tokens: those that name no variant or field.
func (p *parser) patternNames(from, to int) []*token {
	var names []*token
	for i := from; i < to; i++ {
		t := &p.tokens[i]
		if t.kind != word && t.kind != variable || slices.Contains([]string{"mut", "ref", "val", "_"}, t.text) && (t.text != "val" || p.language == kotlin) {
			continue
		}
		if i+1 < to && (p.tokens[i+1].kind == opener || strings.HasPrefix(p.tokens[i+1].text, ":")) || i > from && p.tokens[i-1].is("::") {
			continue
		}
		names = append(names, t)
	}
	return names
}
