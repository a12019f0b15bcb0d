// Package javascript lowers JavaScript, TypeScript and JSX to the common tree.
//
// It parses in one pass of its own, because the source is not trusted and must be read to its end.
// The pure-Go parsers give up a whole file at its first error, can be made to overflow the stack,
// and either keep no positions or keep their tree private. This one accepts more than the language
// does: it has to read every valid program, not to refuse the others.
package javascript

import (
	"path"
	"strings"

	"belljar/internal/vet/audit/tree"
)

// Parse lowers src, in the dialect that the extension of name implies.
func Parse(name string, src []byte) tree.File {
	text := string(src)
	switch strings.ToLower(path.Ext(name)) {
	case ".ts", ".mts", ".cts":
		return parse(text, dialect{types: true})
	case ".tsx":
		return parse(text, dialect{types: true, jsx: true})
	}
	file := parse(text, dialect{jsx: true})
	if len(file.Gaps) > 0 && file.Gaps[0].Why != tooDeep {
		// Flow's annotations, and TypeScript in a script without an extension.
		if typed := parse(text, dialect{types: true, jsx: true}); len(typed.Gaps) == 0 {
			return typed
		}
	}
	return file
}

type dialect struct{ types, jsx bool }

func parse(src string, d dialect) tree.File {
	p := &parser{dialect: d, lexer: lexer{src: src, line: 1, afterArrow: -1}, budget: 8*len(src) + 4096}
	p.fn = &function{async: true}
	if strings.HasPrefix(src, "#!") {
		p.skipLine()
	}
	p.next()
	root := p.node(tree.Scope, place{line: 1}, "")
	for {
		root.Kids = p.statements(root.Kids)
		if p.kind == end {
			break
		}
		p.gap(p.at.line, "a syntax error")
		p.next()
	}
	root.Kids = append(p.fn.hoisted, root.Kids...)
	if p.htmlComment > 0 {
		p.gap(p.htmlComment, "text after <!--, which a script skips and a module runs")
	}
	p.finish(root, 1)
	return tree.File{Root: root, Gaps: p.gaps}
}

// finish settles the parser's marks, and cuts what is too deep: a chain like a.b.c is read by a
// loop, so the limit on recursion does not bound it.
func (p *parser) finish(n *tree.Node, depth int) {
	if marked(n, markDefault) {
		p.lowerDefault(n)
	}
	if n.Kind == tree.Group {
		n.Text = ""
	}
	if n.Kind == tree.Func || n.Kind == tree.Assign {
		// Their first kid has a fixed shape, so they go before it would.
		if depth >= tree.MaxDepth-2 {
			depth = tree.MaxDepth
		}
	}
	if depth >= tree.MaxDepth && len(n.Kids) > 0 {
		p.gap(n.Line, tooDeep)
		n.Kind, n.Text, n.Kids = tree.Group, "", nil
	}
	for _, kid := range n.Kids {
		p.finish(kid, depth+1)
	}
}
