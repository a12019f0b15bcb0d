package edit

import (
	"fmt"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"belljar/internal/text"
	"belljar/internal/yamlfile"
)

// yamlReader finds where values end, since the parser tells only where they start.
type yamlReader struct {
	document
	// lines has the offset of each.
	lines []int
}

var (
	lineBreak = text.Pattern(`\r\n|[\r\n\x{85}\x{2028}\x{2029}]`)
	// property is an anchor or a tag, which comes before its value and stays.
	property = text.Pattern(`^(?:&[\w-]+|![^\s]*)`)
	quoted   = text.Pattern(`(?s)^(?:"(?:[^"\\]|\\.)*"|'(?:[^']|'')*')`)
)

func parseYAML(source string) (*node, error) {
	r := yamlReader{document{format: format{comment: "#"}, source: source}, []int{0}}
	for _, at := range lineBreak().FindAllStringIndex(source, -1) {
		r.lines = append(r.lines, at[1])
	}
	// Through runes, each broken byte becomes one character, as it counts in offset.
	for decoder := yaml.NewDecoder(strings.NewReader(yamlfile.Tidy(string([]rune(source))))); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); err != nil {
			return nil, err
		}
		if len(document.Content) > 0 && !yamlfile.IsNull(document.Content[0]) {
			return r.node(document.Content[0]), nil
		}
	}
}

func (r *yamlReader) offset(y *yaml.Node) int {
	if y.Line < 1 || y.Line > len(r.lines) {
		return len(r.source)
	}
	start, column := r.lines[y.Line-1], 1
	for i, c := range r.source[start:] {
		if column >= y.Column {
			return start + i
		}
		if column++; c == '\t' {
			column++ // Tidy made two spaces of it.
		}
	}
	return len(r.source)
}

func (r *yamlReader) node(y *yaml.Node) *node {
	n := &node{value: y.Value, start: r.offset(y)}
	if y.Kind == yaml.ScalarNode && y.Value == "" && y.Style == 0 {
		n.from, n.end = n.start, n.start
		return n
	}
	for range 2 {
		if length := len(property().FindString(r.source[n.start:])); length > 0 {
			n.start = r.skip(n.start + length)
		}
	}
	n.from, n.end, n.bracketed = n.start, n.start, y.Style&yaml.FlowStyle != 0
	switch {
	case y.Kind == yaml.AliasNode:
		n.value, n.end = y.Alias.Value, min(n.start+1+len(y.Value), len(r.source))
	case y.Kind != yaml.ScalarNode:
		r.collection(n, y)
	case y.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0:
		n.end += len(quoted().FindString(r.source[n.start:]))
	default:
		if y.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 {
			n.end = r.lineEnd(n.start)
		}
		// Such a value is written as it reads, but for its blanks.
		for word := range strings.FieldsSeq(y.Value) {
			n.end = len(r.source) - len(strings.TrimPrefix(strings.TrimLeftFunc(r.source[n.end:], unicode.IsSpace), word))
		}
		if other := any(nil); y.Tag != "!!str" && y.Decode(&other) == nil {
			n.value = fmt.Sprint(other) // To its readers, 1.10 is 1.1.
		}
	}
	return n
}

func (r *yamlReader) collection(n *node, y *yaml.Node) {
	if n.kind = list; y.Kind == yaml.MappingNode {
		n.kind = table
	}
	if n.bracketed {
		n.end = min(n.start+1, len(r.source))
	}
	for i := 0; i < len(y.Content); i++ {
		child := r.node(y.Content[i])
		if n.kind == table {
			key := child
			i++
			child = r.node(y.Content[i])
			child.key, child.from, child.keyStart, child.keyEnd = key.value, key.start, key.start, key.end
		} else if dash := strings.IndexByte(r.source[r.lineStart(child.start):child.start], '-'); !n.bracketed && dash >= 0 {
			child.from = r.lineStart(child.start) + dash
		}
		n.children, n.end = append(n.children, child), child.end
	}
	if n.bracketed {
		r.closeAfter(n, n.end)
	}
}
