package config

import (
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"belljar/internal/yamlfile"
)

// keys says how to read the value of each key that a mapping may have.
type keys map[string]func(*yaml.Node) error

func fields(n *yaml.Node, known keys) error {
	if yamlfile.IsNull(n) {
		return nil
	}
	names := slices.Sorted(maps.Keys(known))
	if n.Kind != yaml.MappingNode {
		return yamlfile.At(n.Line, "this should be keys with values; the keys here are %s", strings.Join(names, ", "))
	}
	if _, err := yamlfile.Members(n, names...); err != nil {
		return err
	}
	for i := 0; i < len(n.Content); i += 2 {
		if value := n.Content[i+1]; !yamlfile.IsNull(value) {
			if err := known[n.Content[i].Value](value); err != nil {
				return err
			}
		}
	}
	return nil
}

// named reads a mapping whose keys are the user's own names.
func named(read func(name string, value *yaml.Node) error) func(*yaml.Node) error {
	return func(n *yaml.Node) error {
		if n.Kind != yaml.MappingNode && (n.Kind != yaml.SequenceNode || len(n.Content) > 0) {
			return yamlfile.At(n.Line, "this takes a line for each name, with no dash, like `NAME:`, and its keys indented below")
		}
		seen := map[string]int{}
		for i := 0; i < len(n.Content); i += 2 {
			var name string
			if err := one(&name, asIs)(n.Content[i]); err != nil {
				return err
			}
			if line, ok := seen[name]; ok {
				return yamlfile.At(n.Content[i].Line, "%.80q is on line %d too; keep one", name, line)
			}
			seen[name] = n.Content[i].Line
			if err := read(name, n.Content[i+1]); err != nil {
				return err
			}
		}
		return nil
	}
}

func one[T any](to *T, parse func(string) (T, error)) func(*yaml.Node) error {
	return func(n *yaml.Node) (err error) {
		if n.Kind != yaml.ScalarNode {
			return yamlfile.At(n.Line, "this should be one plain value; put it in quotes if it is")
		}
		if *to, err = parse(strings.TrimSpace(n.Value)); err != nil {
			return yamlfile.At(n.Line, "%w", err)
		}
		return nil
	}
}

// many reads a list, or one value in its place.
func many[T any](to *[]T, parse func(string) (T, error)) func(*yaml.Node) error {
	return func(n *yaml.Node) error {
		members := []*yaml.Node{n}
		if n.Kind == yaml.SequenceNode {
			members = n.Content
		}
		for _, member := range members {
			if yamlfile.IsNull(member) {
				continue
			}
			var value T
			if err := one(&value, parse)(member); err != nil {
				return err
			}
			*to = append(*to, value)
		}
		return nil
	}
}
