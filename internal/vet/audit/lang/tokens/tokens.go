// Package tokens lowers the languages that have no parser here to the common tree, from their
// tokens and brackets alone. It finds calls, strings, variables and branches; it does not know
// types, and takes what it does not recognise for a sequence of expressions.
//
// Sigils are dropped from names, and PowerShell's $env:X is the Member X of the Name "env".
// Backticks that run a command are a Call of the Name "system". PowerShell's and batch's commands
// are Commands. Names that start with % are this package's own.
package tokens

import "belljar/internal/vet/audit/tree"

// Parse lowers src, which is UTF-8 without a byte order mark, in the language that name implies.
func Parse(name string, src []byte) tree.File {
	root := &tree.Node{Kind: tree.Scope, Line: 1}
	l := &lexer{syntax: syntaxOf(name), src: string(src), line: 1}
	switch l.language {
	case "":
		l.gap(1, "not in a known language")
	case batch:
		root.Kids = batchFile(l.src)
	default:
		l.scan()
		p := &parser{lexer: l, end: len(l.tokens)}
		root.Kids = p.statements()
	}
	l.prune(root, 1)
	return tree.File{Root: root, Gaps: l.gaps}
}

const (
	// maxNesting bounds recursion.
	maxNesting = 400
	tooDeep    = "nested too deeply"
)

// prune cuts what lies too deep. A chain like a.b().c() nests without any recursion in the parser.
func (l *lexer) prune(n *tree.Node, depth int) {
	// A function is cut whole, never from its parameters.
	if len(n.Kids) > 0 && (depth == tree.MaxDepth || n.Kind == tree.Func && depth > tree.MaxDepth-3) {
		l.gap(n.Line, tooDeep)
		n.Kind, n.Text, n.Kids = tree.Group, "", nil
	}
	for _, kid := range n.Kids {
		l.prune(kid, depth+1)
	}
}

type place struct{ line, column int32 }

func placeOf(n *tree.Node) place { return place{n.Line, n.Column} }

func (at place) node(kind tree.Kind, text string, kids ...*tree.Node) *tree.Node {
	return &tree.Node{Kind: kind, Line: at.line, Column: at.column, Text: text, Kids: kids}
}

// one returns the only node, or all of them as a node of the given kind.
func (at place) one(kind tree.Kind, nodes []*tree.Node) *tree.Node {
	if len(nodes) == 1 {
		return nodes[0]
	}
	return at.node(kind, "", nodes...)
}
