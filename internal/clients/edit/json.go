package edit

import "github.com/tailscale/hujson"

func parseJSON(source string) (*node, error) {
	top, err := hujson.Parse([]byte(blanked(source) + "\n"))
	if err != nil {
		return nil, err
	}
	return fromJSON(top), nil
}

func fromJSON(v hujson.Value) *node {
	n := &node{from: v.StartOffset, start: v.StartOffset, end: v.EndOffset}
	switch value := v.Value.(type) {
	case hujson.Literal:
		n.value = value.String()
	case *hujson.Array:
		n.kind, n.bracketed = list, true
		for _, item := range value.Elements {
			n.children = append(n.children, fromJSON(item))
		}
	case *hujson.Object:
		n.kind, n.bracketed = table, true
		for _, member := range value.Members {
			key, child := fromJSON(member.Name), fromJSON(member.Value)
			child.key, child.from, child.keyStart, child.keyEnd = key.value, key.start, key.start, key.end
			n.children = append(n.children, child)
		}
	}
	return n
}
