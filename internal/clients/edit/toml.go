package edit

import "github.com/pelletier/go-toml/v2/unstable"

// tomlReader finds the brackets, which the parser gives no place for.
type tomlReader struct{ document }

func parseTOML(source string) (*node, error) {
	r := tomlReader{document{format: format{comment: "#"}, source: blanked(source)}}
	top := &node{kind: table, implied: true}
	current := top
	var parser unstable.Parser
	for parser.Reset([]byte(r.source)); parser.NextExpression(); {
		expression := parser.Expression()
		if expression.Kind == unstable.KeyValue {
			r.pair(current, expression)
			continue
		}
		parent, key := r.descend(top, expression)
		if current = parent.child(key.key); current == nil {
			current, parent.children = key, append(parent.children, key)
		}
		if expression.Kind == unstable.ArrayTable {
			item := &node{}
			current.kind, current.implied, current.children = list, true, append(current.children, item)
			current = item
		}
		current.kind, current.header, current.implied = table, true, false
		current.from, current.end = r.lineStart(key.from), r.skip(key.keyEnd)+1
	}
	return top, parser.Error()
}

// descend follows a dotted key to its last part, which it returns as a node with no value.
func (r *tomlReader) descend(parent *node, expression *unstable.Node) (_, last *node) {
	from := -1
	for parts := expression.Key(); parts.Next(); {
		part := parts.Node()
		if last == nil {
			from = int(part.Raw.Offset)
		} else if next := parent.child(last.key); next == nil {
			last.kind, last.implied, last.bracketed = table, true, parent.bracketed
			parent, parent.children = last, append(parent.children, last)
		} else if parent = next; next.kind == list && len(next.children) > 0 {
			parent = next.children[len(next.children)-1]
		}
		last = &node{key: string(part.Data), from: from, keyStart: int(part.Raw.Offset), keyEnd: int(part.Raw.Offset + part.Raw.Length)}
	}
	return parent, last
}

func (r *tomlReader) pair(parent *node, expression *unstable.Node) (end int) {
	parent, n := r.descend(parent, expression)
	parent.children = append(parent.children, n)
	r.value(n, expression.Value(), r.skipAll(n.keyEnd, "="))
	return n.end
}

func (r *tomlReader) value(n *node, value *unstable.Node, at int) {
	if n.start = at; value.Kind != unstable.Array && value.Kind != unstable.InlineTable {
		n.value, n.end = string(value.Data), at+int(value.Raw.Length)
		return
	}
	n.kind, n.bracketed, at = table, true, at+1
	if value.Kind == unstable.Array {
		n.kind = list
	}
	for children := value.Children(); children.Next(); {
		if n.kind == table {
			at = r.pair(n, children.Node())
			continue
		}
		item := &node{from: r.skipAll(at, ",")}
		r.value(item, children.Node(), item.from)
		n.children, at = append(n.children, item), item.end
	}
	r.closeAfter(n, at)
}
