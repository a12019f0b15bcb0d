package golang

import (
	"bytes"
	"flag"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"belljar/internal/vet/audit/tree"
)

// checkShape holds a file to what package tree promises.
func checkShape(t interface{ Fatalf(string, ...any) }, src []byte, file tree.File) {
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

// body prints a node's kids.
func body(n *tree.Node) string {
	var parts []string
	for _, kid := range n.Kids {
		parts = append(parts, kid.String())
	}
	return strings.Join(parts, " ")
}

// lineOf returns the line of the first node that prints as want, or 0.
func lineOf(n *tree.Node, want string) int {
	if n.String() == want {
		return int(n.Line)
	}
	for _, kid := range n.Kids {
		if line := lineOf(kid, want); line > 0 {
			return line
		}
	}
	return 0
}

func TestLowering(t *testing.T) {
	for _, c := range lowerings {
		src := []byte(header + c.src)
		file := Parse("a.go", src)
		checkShape(t, src, file)
		if got := body(file.Root); got != c.want || len(file.Gaps) > 0 {
			t.Errorf("%s\n got %s %v\nwant %s", c.src, got, file.Gaps, c.want)
		}
	}
}

func TestSplicedSourceKeepsTheShape(t *testing.T) {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		if err := seed.Set("1"); err != nil {
			t.Fatal(err)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		src := []byte(header)
		for _, c := range rapid.SliceOfN(rapid.SampledFrom(lowerings), 1, 8).Draw(t, "cases") {
			from := rapid.IntRange(0, len(c.src)).Draw(t, "from")
			src = append(src, c.src[from:rapid.IntRange(from, len(c.src)).Draw(t, "to")]...)
		}
		checkShape(t, src, Parse("a.go", src))
	})
}

func FuzzParse(f *testing.F) {
	for _, c := range lowerings {
		f.Add([]byte(header + c.src))
	}
	f.Fuzz(func(t *testing.T, src []byte) {
		checkShape(t, src, Parse("a.go", src))
	})
}
