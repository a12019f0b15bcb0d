package tree

import (
	"strconv"
	"strings"
)

func (k Kind) String() string {
	return [...]string{
		"group", "scope", "func", "declare", "assign", "name", "import", "member", "index", "call", "keyword",
		"string", "number", "concat", "list", "object", "compare", "if", "return", "command",
	}[k]
}

// String prints a node like (call (member log console) "hi"), for tests and debugging.
func (n *Node) String() string {
	switch n.Kind {
	case Name, Number:
		return n.Text
	case String:
		return strconv.Quote(n.Text)
	}
	parts := []string{n.Kind.String()}
	if n.Text != "" {
		parts = append(parts, n.Text)
	}
	for _, kid := range n.Kids {
		parts = append(parts, kid.String())
	}
	return "(" + strings.Join(parts, " ") + ")"
}
