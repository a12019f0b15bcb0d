package javascript

import (
	"strconv"

	"belljar/internal/vet/audit/tree"
)

// binding is how a pattern gives values to its names.
type binding uint8

const (
	lexical binding = iota
	hoisted
	assigned
)

// markDefault is the Group of a pattern and its default, or of the two sides of a destructuring
// assignment: which of them it is shows only later.
const markDefault = "="

// pattern reads what a declaration binds. Patterns are read as the literals that they resemble.
func (p *parser) pattern() *tree.Node {
	switch p.text {
	case "[":
		return p.array()
	case "{":
		return p.object()
	}
	return p.name()
}

// splitDefault returns a nil fallback if there is none.
func splitDefault(n *tree.Node) (target, fallback *tree.Node) {
	if n.Kind == tree.Assign && n.Text == "" || marked(n, markDefault) {
		return n.Kids[0], n.Kids[1]
	}
	return n, nil
}

// bind appends what gives value, which may be nil, to the names in target.
func (p *parser) bind(list []*tree.Node, how binding, target, value *tree.Node) []*tree.Node {
	target, fallback := splitDefault(target)
	at := placeOf(target)
	if fallback != nil {
		value = p.group(at, value, fallback)
	}
	switch {
	case target.Kind == tree.Object || target.Kind == tree.List:
		if value == nil {
			value = p.group(at)
		}
		return p.destructure(list, how, target, value)
	case target.Kind == tree.Name && how != assigned:
		return append(list, p.declare(how, at, target.Text, value))
	case assignable(target):
		return append(list, p.node(tree.Assign, at, "", target, value))
	}
	return append(list, target, value)
}

func assignable(n *tree.Node) bool {
	return n.Kind == tree.Name || n.Kind == tree.Member || n.Kind == tree.Index
}

func (p *parser) destructure(list []*tree.Node, how binding, target, value *tree.Node) []*tree.Node {
	if len(target.Kids) == 0 {
		return append(list, value)
	}
	source := func() *tree.Node { return value }
	if len(target.Kids) > 1 {
		if !isShortPath(value) {
			name := p.temporary()
			list = append(list, p.node(tree.Declare, placeOf(value), name, value))
			value = p.node(tree.Name, placeOf(value), name)
		}
		source = func() *tree.Node { return p.copyPath(value) }
	}
	for i, part := range target.Kids {
		at := placeOf(part)
		switch {
		case marked(part, markSpread):
			list = p.bind(list, how, part.Kids[0], source())
		case marked(part, markComputed):
			list = p.bind(list, how, part.Kids[1], p.node(tree.Index, at, "", source(), part.Kids[0]))
		case part.Kind == tree.Keyword:
			list = p.bind(list, how, part.Kids[0], p.node(tree.Member, at, part.Text, source()))
		case len(target.Kids) > 1 && part.Kind == tree.Group && len(part.Kids) == 0: // a hole
		default:
			list = p.bind(list, how, part, p.node(tree.Index, at, "", source(), p.node(tree.Number, at, strconv.Itoa(i))))
		}
	}
	return list
}

// temporary returns a name that no program can spell.
func (p *parser) temporary() string {
	p.temporaries++
	return "%" + strconv.Itoa(p.temporaries)
}

// isShortPath says whether n is like process.env: free of effects, and cheap to repeat.
func isShortPath(n *tree.Node) bool {
	for range 3 {
		if n.Kind == tree.Member {
			n = n.Kids[0]
		}
	}
	return n.Kind == tree.Name
}

func (p *parser) copyPath(n *tree.Node) *tree.Node {
	if n.Kind == tree.Member {
		return p.node(n.Kind, placeOf(n), n.Text, p.copyPath(n.Kids[0]))
	}
	return p.node(n.Kind, placeOf(n), n.Text)
}

// lowerDefault rewrites a Group with markDefault that proved to be an assignment.
func (p *parser) lowerDefault(n *tree.Node) {
	n.Kids = p.bind(nil, assigned, n.Kids[0], n.Kids[1])
}
