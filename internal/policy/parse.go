package policy

import (
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"belljar/internal/text"
	"belljar/internal/yamlfile"
)

// maxBytes has room for a lock of some 25,000 packages.
const maxBytes = 4 << 20

const example = "write `version: 1`, then `hosts:`, and under that entries like `- api.example.com`"

// Parse reads a policy. Its errors start with a line number, to follow a file's name and a colon.
func Parse(data []byte) (*Policy, error) {
	p, _, err := parse(data)
	return p, err
}

func parse(data []byte) (*Policy, *yaml.Node, error) {
	if len(data) > maxBytes {
		return nil, nil, yamlfile.At(1, "a policy may have %d MiB at most; check that this is the right file", maxBytes>>20)
	}
	top, err := document(text.Decode(data))
	if err != nil {
		return nil, nil, err
	}
	all, keys := sections(), []string{"version"}
	for _, s := range all {
		keys = append(keys, s.key)
	}
	values, err := yamlfile.Members(top, keys...)
	if err != nil {
		return nil, nil, err
	}
	p := new(Policy)
	for _, s := range all {
		items, err := s.items(values[s.key])
		if err != nil {
			return nil, nil, err
		}
		for _, it := range items {
			if err := s.read(p, it); err != nil {
				return nil, nil, err
			}
		}
	}
	return p, top, nil
}

// star stands in for the * of a wildcard that has no quotes, which YAML takes for an alias.
const star = "\uE000"

func document(content string) (*yaml.Node, error) {
	// YAML ends a line at these and editors do not, so a rule could hide in a comment.
	if at := strings.IndexAny(content, "\u0085\u2028\u2029"); at >= 0 {
		r, _ := utf8.DecodeRuneInString(content[at:])
		return nil, yamlfile.At(strings.Count(content[:at], "\n")+1, "this line has the invisible line break %U; remove it", r)
	}
	top, err := yamlfile.Parse(content, example)
	if err != nil && strings.Contains(content, "*.") {
		if top, err = yamlfile.Parse(strings.ReplaceAll(content, "*.", star+"."), example); top != nil {
			restoreStars(top)
		}
	}
	if err == nil && top == nil {
		err = yamlfile.At(1, "the file is empty; %s", example)
	}
	return top, err
}

func restoreStars(node *yaml.Node) {
	node.Value = strings.ReplaceAll(node.Value, star+".", "*.")
	node.LineComment = strings.ReplaceAll(node.LineComment, star+".", "*.")
	for _, child := range node.Content {
		restoreStars(child)
	}
}

// items splits a section's value into its members.
func (s section) items(value *yaml.Node) (items []item, err error) {
	switch {
	case value == nil || yamlfile.IsNull(value):
	case s.shape == single:
		items = []item{{value: value}}
	case s.shape == list:
		for _, member := range members(value) {
			if !absent(member) {
				items = append(items, item{value: member})
			}
		}
	case value.Kind == yaml.SequenceNode && len(value.Content) == 0:
	case value.Kind != yaml.MappingNode:
		form := "NAME: DIGEST"
		if s.shape == named {
			form = "API_KEY: [api.example.com]"
		}
		return nil, mistake(value, "`%s` takes a line for each name, with no dash, like `%s`", s.key, form)
	default:
		seen := map[string]int{}
		for i := 0; i < len(value.Content); i += 2 {
			name, err := scalar(value.Content[i])
			if err != nil {
				return nil, err
			}
			if line, ok := seen[name]; ok {
				return nil, mistake(value.Content[i], "%.80q is on line %d too; keep one", name, line)
			}
			seen[name] = value.Content[i].Line
			items = append(items, item{value.Content[i], value.Content[i+1]})
		}
	}
	return items, nil
}
