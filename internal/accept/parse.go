package accept

import (
	"strings"

	"go.yaml.in/yaml/v3"

	"belljar/internal/yamlfile"
)

const example = "write `version: 1`, then `accept:`, and under that entries like `- {target: npm:NAME, code: CODE, reason: WHY}`"

// parse reads a list whose paths are relative to dir. Its errors start with a line number.
func parse(content, dir string) (entries []Entry, err error) {
	top, err := yamlfile.Parse(content, example)
	if err != nil || top == nil {
		return nil, err
	}
	values, err := yamlfile.Members(top, "version", "accept")
	list := values["accept"]
	if err != nil || list == nil || yamlfile.IsNull(list) {
		return nil, err
	}
	if list.Kind != yaml.SequenceNode {
		return nil, yamlfile.At(list.Line, "`accept` takes a list; start each entry with `- `")
	}
	for _, item := range list.Content {
		if yamlfile.IsNull(item) {
			continue
		}
		e, err := parseEntry(item, dir)
		if err != nil {
			return nil, err
		}
		entries = append(entries, e)
	}
	return entries, nil
}

func parseEntry(item *yaml.Node, dir string) (Entry, error) {
	e := Entry{Line: item.Line}
	if item.Kind != yaml.MappingNode {
		return e, yamlfile.At(item.Line, "an entry needs the keys `target`, `code` and `reason`, each with a colon and a space after it")
	}
	var keys []string
	for _, f := range fields(dir) {
		keys = append(keys, f.key)
	}
	values, err := yamlfile.Members(item, keys...)
	if err != nil {
		return e, err
	}
	for _, f := range fields(dir) {
		node := values[f.key]
		if node == nil {
			if f.required {
				return e, yamlfile.At(item.Line, "this entry has no `%s`; give %s", f.key, f.wants)
			}
			continue
		}
		line := node.Line
		if node.Kind == yaml.AliasNode {
			node = node.Alias
		}
		value := strings.TrimSpace(node.Value)
		switch {
		case node.Kind != yaml.ScalarNode:
			return e, yamlfile.At(line, "`%s` takes one value; write an entry for each, or put the value in quotes", f.key)
		case value == "" || yamlfile.IsNull(node):
			return e, yamlfile.At(line, "`%s` is empty; give %s", f.key, f.wants)
		}
		if err := f.set(&e, value); err != nil {
			return e, yamlfile.At(line, "%w", err)
		}
	}
	return e, nil
}
