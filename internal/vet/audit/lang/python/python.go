// Package python lowers Python, from 2 to 3.14, to the common tree.
//
// The parser is tolerant: it takes any version's syntax in any file, and a statement that it
// cannot read costs only that statement. Names that start with % are its own, for values that are
// used twice, because no node has two parents.
package python

import (
	"slices"
	"strconv"
	"strings"

	"belljar/internal/vet/audit/tree"
)

// maxNesting bounds recursion. CPython stops at 200 brackets and 100 indents.
const maxNesting = 700

// Parse lowers src, which is UTF-8 without a byte order mark.
func Parse(name string, src []byte) tree.File {
	p := &parser{
		lexer:   lexer{src: string(src), line: 1},
		scope:   &scope{},
		classes: map[*tree.Node]bool{},
		types:   map[string]bool{},
	}
	p.checkEncoding()
	p.nextLine()
	root := &tree.Node{Kind: tree.Scope, Line: 1, Kids: p.lines(-1, (*parser).statement)}
	p.prune(root, 1)
	return tree.File{Root: root, Gaps: p.gaps}
}

type parser struct {
	lexer
	at      int // the next of the lexer's tokens
	nesting int
	scope   *scope
	gaps    []tree.Gap
	spare   []tree.Node
	temps   int
	// walruses are the statement's := bindings so far, and hoisted those that a comprehension
	// turned out to hold, which belong to the scope around it.
	walruses, hoisted []*tree.Node
	classes           map[*tree.Node]bool
	// types are the classes and aliases that this file has defined so far.
	types map[string]bool
}

type scope struct {
	nested, class bool
	outer         map[string]bool // named by global or nonlocal
}

// syntaxError unwinds to the statement that is being read.
type syntaxError string

const tooDeep = "nested too deeply"

func (p *parser) fail() {
	switch t := p.peek(); t.kind {
	case bad:
		panic(syntaxError(t.text))
	case end:
		panic(syntaxError("a statement ends too early"))
	}
	// The token is not quoted, since it may be a secret.
	panic(syntaxError("not Python syntax"))
}

func (p *parser) enter() {
	if p.nesting++; p.nesting > maxNesting {
		panic(syntaxError(tooDeep))
	}
}

func (p *parser) leave() { p.nesting-- }

func (p *parser) gap(line int32, why string) {
	gap := tree.Gap{Line: int(line), Why: why}
	if len(p.gaps) == 0 || p.gaps[len(p.gaps)-1] != gap {
		p.gaps = append(p.gaps, gap)
	}
}

func (p *parser) peek() *token       { return p.ahead(0) }
func (p *parser) ahead(n int) *token { return &p.tokens[min(p.at+n, len(p.tokens)-1)] }
func (p *parser) is(s string) bool   { return p.peek().is(s) }
func (p *parser) here() place        { return p.peek().place }

func (p *parser) take() token {
	t := *p.peek()
	p.at++
	return t
}

func (p *parser) accept(s string) bool {
	if !p.is(s) {
		return false
	}
	p.at++
	return true
}

func (p *parser) expect(s string) {
	if !p.accept(s) {
		p.fail()
	}
}

func (p *parser) nextLine() {
	p.scanLine()
	p.at = 0
}

func (p *parser) node(kind tree.Kind, at place, text string, kids ...*tree.Node) *tree.Node {
	if len(p.spare) == 0 {
		p.spare = make([]tree.Node, 128)
	}
	n := &p.spare[0]
	p.spare = p.spare[1:]
	*n = tree.Node{Kind: kind, Line: at.line, Column: at.column, Text: text, Kids: kids}
	return n
}

func (p *parser) group(at place, kids ...*tree.Node) *tree.Node {
	return p.node(tree.Group, at, "", kids...)
}

func placeOf(n *tree.Node) place { return place{n.Line, n.Column} }

// temporary declares a new name for value.
func (p *parser) temporary(value *tree.Node) *tree.Node {
	p.temps++
	return p.node(tree.Declare, placeOf(value), "%"+strconv.Itoa(p.temps), value)
}

// prune cuts what lies too deep. A chain like a.b().c() nests without any recursion in the parser.
func (p *parser) prune(n *tree.Node, depth int) {
	// Two levels are kept in hand, so that a function never loses its parameters to the cut.
	if depth >= tree.MaxDepth-2 && len(n.Kids) > 0 {
		p.gap(n.Line, tooDeep)
		n.Kind, n.Text, n.Kids = tree.Group, "", nil
	}
	kids := n.Kids
	if n.Kind == tree.Func {
		for _, parameter := range kids[0].Kids {
			for _, value := range parameter.Kids {
				p.prune(value, depth+3)
			}
		}
		kids = kids[1:]
	}
	for _, kid := range kids {
		p.prune(kid, depth+1)
	}
}

// checkEncoding reports a declared encoding under which what looks like a comment can be code.
func (p *parser) checkEncoding() {
	rest := p.src
	for line := range int32(2) {
		var first string
		first, rest, _ = strings.Cut(rest, "\n")
		_, after, _ := strings.Cut(first, "coding")
		if !strings.HasPrefix(strings.TrimSpace(first), "#") || after == "" || after[0] != ':' && after[0] != '=' {
			continue
		}
		name, _, _ := strings.Cut(strings.ToLower(strings.TrimSpace(after[1:])), " ")
		name = strings.NewReplacer("-", "", "_", "").Replace(name)
		if slices.Contains([]string{"utf7", "u7", "unicode11utf7", "unicodeescape", "rawunicodeescape", "rot13", "punycode"}, name) {
			p.gap(line+1, "declares an encoding that changes what its text means")
		}
	}
}
