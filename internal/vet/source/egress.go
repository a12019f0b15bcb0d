package source

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
)

const (
	maxConfigBytes = 64 << 10
	configExample  = "write `version: 1` and, on the next line, `egress: [api.example.com]`"
)

var (
	// To YAML, an unquoted *.example.com is an alias. To its author it is a host.
	bareWildcard = pattern(`(?m)(^|[\s\[,])\*\.`)
	bareStar     = pattern(`(?m)(^|[\s\[,])\*($|[\s\],])`)
	yamlLine     = pattern(`^yaml: (?:line (\d+): )?`)
	yamlAnchor   = pattern(`unknown anchor '(.*)' referenced`)
)

func readEgress(f folder) ([]string, error) {
	if f.has("belljar.yaml") && f.has("belljar.yml") {
		return nil, errors.New("there are both belljar.yaml and belljar.yml; keep one")
	}
	file := f.first("belljar.yaml", "belljar.yml")
	text, err := f.text(file, maxConfigBytes)
	if err != nil {
		return nil, err
	}
	hosts, err := parseEgress(text)
	if err != nil {
		return nil, fmt.Errorf("%s:%w", file, err)
	}
	return hosts, nil
}

func atLine(line int, format string, args ...any) error {
	return fmt.Errorf("%d: %w", line, fmt.Errorf(format, args...))
}

// parseEgress reads belljar.yaml. Its errors start with a line number.
func parseEgress(text string) ([]string, error) {
	top, err := parseYAML(text)
	if err != nil || top == nil {
		return nil, err
	}
	if top.Kind != yaml.MappingNode {
		return nil, atLine(top.Line, "this should be keys with values; %s", configExample)
	}
	// The version comes first: it explains keys that we do not know.
	for i := 0; i < len(top.Content); i += 2 {
		if top.Content[i].Value == "version" {
			if err := checkVersion(top.Content[i+1]); err != nil {
				return nil, err
			}
		}
	}
	var hosts []string
	seen := map[string]bool{}
	for i := 0; i < len(top.Content); i += 2 {
		key := top.Content[i]
		switch {
		case key.Value != "version" && key.Value != "egress":
			return nil, atLine(key.Line, "the key %.80q is unknown; the keys are `version` and `egress`", key.Value)
		case seen[key.Value]:
			return nil, atLine(key.Line, "`%s` is given twice; keep one", key.Value)
		case key.Value == "egress":
			if hosts, err = hostsOf(top.Content[i+1]); err != nil {
				return nil, err
			}
		}
		seen[key.Value] = true
	}
	return distinct(hosts, len(hosts)), nil
}

// parseYAML returns the top node of the one document, or nil. Nodes leave aliases unexpanded, so no bomb goes off.
func parseYAML(text string) (*yaml.Node, error) {
	text = strings.NewReplacer("\t", "  ", "\u00a0", " ").Replace(text)
	text = bareWildcard().ReplaceAllString(text, "$1.")
	text = bareStar().ReplaceAllString(text, `$1"*"$2`)
	decoder := yaml.NewDecoder(strings.NewReader(text))
	var top *yaml.Node
	for {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case err == io.EOF:
			return top, nil
		case err != nil:
			return nil, yamlError(text, err)
		case len(document.Content) == 0 || isNull(document.Content[0]):
		case top != nil:
			return nil, atLine(document.Line, "a second document starts here; remove the `---` and keep one `egress`")
		default:
			top = document.Content[0]
		}
	}
}

func yamlError(text string, err error) error {
	if before, _, fenced := strings.Cut("\n"+text, "\n```"); fenced {
		return atLine(strings.Count(before, "\n")+1, "this is a Markdown fence, not YAML; remove the lines with ```")
	}
	line := 1
	if m := yamlLine().FindStringSubmatch(err.Error()); m != nil && m[1] != "" {
		line, _ = strconv.Atoi(m[1])
	} else if m := yamlAnchor().FindStringSubmatch(err.Error()); m != nil {
		before, _, _ := strings.Cut(text, "*"+m[1])
		line += strings.Count(before, "\n")
	}
	return atLine(line, "this is not valid YAML (%.200s); %s", yamlLine().ReplaceAllString(err.Error(), ""), configExample)
}

func isNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.Tag == "!!null" }

func checkVersion(node *yaml.Node) error {
	version, err := strconv.ParseFloat(strings.TrimSpace(node.Value), 64)
	switch {
	case isNull(node), node.Kind == yaml.ScalarNode && version == 1:
		return nil
	case err == nil && version > 1:
		return atLine(node.Line, "version %.20s is newer than this belljar reads; update belljar, or write `version: 1`", node.Value)
	}
	return atLine(node.Line, "%.80q is not a version of this file; write `version: 1`", node.Value)
}

func hostsOf(value *yaml.Node) ([]string, error) {
	items := []*yaml.Node{value}
	if value.Kind == yaml.SequenceNode {
		items = value.Content
	}
	var hosts []string
	for _, item := range items {
		if item.Kind != yaml.ScalarNode {
			return nil, atLine(item.Line, "`egress` takes host names, not keys, nested lists or aliases; write `egress: [api.example.com]`")
		}
		if isNull(item) {
			continue
		}
		for word := range strings.FieldsFuncSeq(item.Value, func(r rune) bool { return r == ',' || unicode.IsSpace(r) }) {
			host, err := hostName(word)
			if err != nil {
				return nil, atLine(item.Line, "%w", err)
			}
			hosts = append(hosts, host)
		}
	}
	return hosts, nil
}
