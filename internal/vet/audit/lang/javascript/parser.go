package javascript

import (
	"belljar/internal/vet/audit/tree"
)

const (
	// maxRecursion leaves room for MaxDepth levels of the tree, each of which takes a few calls.
	maxRecursion = 3 * tree.MaxDepth
	// maxGaps is enough to show that a file is not what its name says.
	maxGaps = 20
	tooDeep = "code that is nested too deeply"
)

// Marks tell Groups apart in their Text until the file is finished.
const (
	markSpread   = "..."
	markComma    = ","
	markLogic    = "&&"
	markMaths    = "*"
	markComputed = "[]"
)

type parser struct {
	lexer
	dialect
	fn        *function
	noIn      bool // in the head of a for, where "in" is not an operator
	inYes     bool // between "?" and ":", where a colon seldom starts a return type
	mayBeCode bool // in what is either type arguments or a comparison

	// A failure makes the token the end of the file, so that every rule returns what it has. The
	// nearest list of statements then reports it, and goes on from resume.
	failure string
	resume  lexer

	depth       int
	guessing    int // how many attempts are open
	budget      int // the bytes that failed attempts may still read, which keeps time linear
	temporaries int
	gaps        []tree.Gap
	slab        []tree.Node
}

func (p *parser) node(kind tree.Kind, at place, text string, kids ...*tree.Node) *tree.Node {
	if len(p.slab) == 0 {
		p.slab = make([]tree.Node, min(512, 8+len(p.src)/16))
	}
	n := &p.slab[0]
	p.slab = p.slab[1:]
	*n = tree.Node{Kind: kind, Line: at.line, Column: at.column, Text: text, Kids: kids}
	return n
}

func (p *parser) group(at place, kids ...*tree.Node) *tree.Node {
	return p.node(tree.Group, at, "", kids...)
}

func placeOf(n *tree.Node) place { return place{n.Line, n.Column} }

func marked(n *tree.Node, mark string) bool { return n.Kind == tree.Group && n.Text == mark }

func (p *parser) eat(text string) bool {
	if p.text != text {
		return false
	}
	p.next()
	return true
}

func (p *parser) expect(text string) {
	if !p.eat(text) {
		p.fail()
	}
}

// until says whether a list goes on, and consumes its closer if not.
func (p *parser) until(closer string) bool {
	if p.kind == end {
		p.fail()
		return false
	}
	return !p.eat(closer)
}

// comma ends an element of a list.
func (p *parser) comma(closer string) {
	if p.text != closer {
		p.expect(",")
	}
}

func (p *parser) atStatementEnd() bool {
	return p.newline || p.kind == end || p.text == ";" || p.text == "}"
}

func (p *parser) semicolon() {
	if !p.atStatementEnd() {
		p.fail()
	}
	p.eat(";")
}

// name reads any word, reserved or not.
func (p *parser) name() *tree.Node {
	if p.kind != word {
		p.fail()
	}
	n := p.node(tree.Name, p.at, p.text)
	p.next()
	return n
}

func (p *parser) fail() { p.failWith("a syntax error") }

func (p *parser) failWith(why string) {
	if p.failure == "" {
		p.failure, p.resume = why, p.lexer
		p.kind, p.text, p.pos, p.counted, p.lineStart = end, "", len(p.src), len(p.src), len(p.src)
	}
}

func (p *parser) gap(line int32, why string) {
	gap := tree.Gap{Line: int(line), Why: why}
	if n := len(p.gaps); n == 0 || n < maxGaps && p.gaps[n-1] != gap {
		p.gaps = append(p.gaps, gap)
	}
}

// enter guards each cycle of the grammar. If it returns true, leave must follow.
func (p *parser) enter() bool {
	if p.depth >= maxRecursion {
		p.failWith(tooDeep)
		return false
	}
	p.depth++
	return true
}

func (p *parser) leave() { p.depth-- }

// attempt keeps what read consumed only if it succeeds. Only TypeScript needs it.
func (p *parser) attempt(read func() bool) bool {
	if p.failure != "" {
		return false
	}
	if p.budget < 0 {
		p.gap(p.at.line, "types that are too ambiguous to tell from code")
		return false
	}
	before := p.lexer
	p.guessing++
	ok := read()
	p.guessing--
	if p.failure != "" {
		ok, p.lexer, p.failure = false, p.resume, ""
	}
	if !ok {
		p.budget -= p.pos - before.start
		p.lexer = before
	}
	return ok
}

// bracketed lifts the restrictions that end at a bracket. Pass its results to restore.
func (p *parser) bracketed() (noIn, inYes bool) {
	noIn, inYes = p.noIn, p.inYes
	p.noIn, p.inYes = false, false
	return noIn, inYes
}

func (p *parser) restore(noIn, inYes bool) { p.noIn, p.inYes = noIn, inYes }
