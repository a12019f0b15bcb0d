// Package yamlfile reads the YAML files that people write for belljar. Its errors start with a line
// number, to follow a file's name and a colon.
package yamlfile

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"belljar/internal/text"
)

// At makes an error about a line.
func At(line int, format string, args ...any) error {
	return fmt.Errorf("%d: %w", line, fmt.Errorf(format, args...))
}

// Tidy turns into spaces the blanks that people indent with, and that YAML does not take.
func Tidy(text string) string { return strings.NewReplacer("\t", "  ", "\u00a0", " ").Replace(text) }

// IsNull says whether a value was left out.
func IsNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.Tag == "!!null" }

// Parse returns the mapping at the top of a file of version 1, or nil if the file is empty. example
// tells how to write one. Nodes leave aliases unexpanded, so no bomb goes off.
func Parse(text, example string) (*yaml.Node, error) {
	top, err := onlyDocument(Tidy(text), example)
	if err != nil || top == nil {
		return nil, err
	}
	if top.Kind != yaml.MappingNode {
		return nil, At(top.Line, "this should be keys with values; %s", example)
	}
	// The version comes first: it explains keys that the caller does not know.
	for i := 0; i < len(top.Content); i += 2 {
		if top.Content[i].Value == "version" {
			if err := checkVersion(top.Content[i+1]); err != nil {
				return nil, err
			}
		}
	}
	return top, nil
}

// Members returns a mapping's values by key. It refuses a key that it does not know, since a
// misspelt one could widen an entry.
func Members(mapping *yaml.Node, known ...string) (map[string]*yaml.Node, error) {
	values := map[string]*yaml.Node{}
	for i := 0; i < len(mapping.Content); i += 2 {
		key := mapping.Content[i]
		switch {
		case !slices.Contains(known, key.Value) || key.Kind != yaml.ScalarNode:
			hint := "the keys here are " + strings.Join(known, ", ")
			if near := text.Nearest(key.Value, known); near != "" {
				hint = "did you mean `" + near + "`?"
			}
			return nil, At(key.Line, "the key %.80q is unknown; %s", key.Value, hint)
		case values[key.Value] != nil:
			return nil, At(key.Line, "`%s` is given twice; keep one, or start a new entry with `- `", key.Value)
		}
		values[key.Value] = mapping.Content[i+1]
	}
	return values, nil
}

func onlyDocument(text, example string) (top *yaml.Node, err error) {
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return top, nil
		case err != nil:
			return nil, syntaxError(text, example, err.Error())
		case len(document.Content) == 0 || IsNull(document.Content[0]):
		case top != nil:
			return nil, At(document.Line, "a second document starts here; remove the `---` and merge the two")
		default:
			top = document.Content[0]
		}
	}
}

func syntaxError(text, example, complaint string) error {
	if before, _, fenced := strings.Cut("\n"+text, "\n```"); fenced {
		return At(strings.Count(before, "\n")+1, "this is a Markdown fence, not YAML; remove the lines with ```")
	}
	line, prefix := 1, regexp.MustCompile(`^yaml: (?:line (\d+): )?`)
	if m := prefix.FindStringSubmatch(complaint); m != nil && m[1] != "" {
		line, _ = strconv.Atoi(m[1])
	} else if m := regexp.MustCompile(`unknown anchor '(.*)' referenced`).FindStringSubmatch(complaint); m != nil {
		before, _, _ := strings.Cut(text, "*"+m[1])
		line += strings.Count(before, "\n")
	}
	return At(line, "this is not valid YAML (%.200s); %s", prefix.ReplaceAllString(complaint, ""), example)
}

func checkVersion(node *yaml.Node) error {
	version, err := strconv.ParseFloat(strings.TrimSpace(node.Value), 64)
	switch {
	case IsNull(node), node.Kind == yaml.ScalarNode && version == 1:
		return nil
	case err == nil && version > 1:
		return At(node.Line, "version %.20s is newer than this belljar reads; update belljar, or write `version: 1`", node.Value)
	}
	return At(node.Line, "%.80q is not a version of this file; write `version: 1`", node.Value)
}
