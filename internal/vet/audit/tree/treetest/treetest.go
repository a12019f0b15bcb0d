// Package treetest holds the checks that the front ends' tests share.
package treetest

import (
	"bytes"
	"strings"

	"belljar/internal/vet/audit/tree"
)

// CheckShape holds a file to what package tree promises.
func CheckShape(t interface{ Fatalf(string, ...any) }, src []byte, file tree.File) {
	lines := bytes.Count(bytes.TrimSuffix(src, []byte("\n")), []byte("\n")) + 1
	least := map[tree.Kind]int{
		tree.Func: 1, tree.Assign: 2, tree.Member: 1, tree.Index: 2, tree.Call: 1,
		tree.Keyword: 1, tree.Compare: 2, tree.If: 1, tree.Command: 1,
	}
	seen := map[*tree.Node]bool{}
	var walk func(n *tree.Node, depth int)
	walk = func(n *tree.Node, depth int) {
		if n == nil || seen[n] || depth > tree.MaxDepth {
			t.Fatalf("a node at depth %d is nil, shared or too deep", depth)
		}
		seen[n] = true
		if n.Line < 1 || int(n.Line) > lines || n.Column < 0 || len(n.Kids) < least[n.Kind] || n.Kind == tree.Group && n.Text != "" {
			t.Fatalf("%v %q at %d:%d of %d lines has %d kids", n.Kind, n.Text, n.Line, n.Column, lines, len(n.Kids))
		}
		for _, kid := range n.Kids {
			walk(kid, depth+1)
		}
	}
	walk(file.Root, 1)
	for _, gap := range file.Gaps {
		if gap.Line < 1 || gap.Line > lines {
			t.Fatalf("gap at line %d of %d", gap.Line, lines)
		}
	}
}

// Body prints a node's kids.
func Body(n *tree.Node) string {
	var parts []string
	for _, kid := range n.Kids {
		parts = append(parts, kid.String())
	}
	return strings.Join(parts, " ")
}

// LineOf returns the line of the first node that prints as want, or 0.
func LineOf(n *tree.Node, want string) int {
	if n.String() == want {
		return int(n.Line)
	}
	for _, kid := range n.Kids {
		if line := LineOf(kid, want); line > 0 {
			return line
		}
	}
	return 0
}
