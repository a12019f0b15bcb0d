package policy

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"belljar/internal/egress"
	"belljar/internal/yamlfile"
)

func readHost(node *yaml.Node) (Host, error) {
	if node.Kind == yaml.MappingNode {
		rule, err := readRule(node)
		return Host{rule, noteOf(node)}, err
	}
	written, err := scalar(node)
	if err != nil {
		return Host{}, err
	}
	rule, err := egress.ParseRule(written)
	if err != nil {
		return Host{}, mistake(node, "%w", err)
	}
	// Inside brackets, YAML cuts "GET,POST example.com" in two.
	if slices.Contains([]string{"get", "head", "post", "put", "patch", "delete", "options"}, rule.Host) && len(rule.Ports) == 0 {
		return Host{}, mistake(node, "%s is a method, not a host; put the whole rule in quotes, like \"GET,POST example.com\"", written)
	}
	return Host{rule, noteOf(node)}, nil
}

func readRule(node *yaml.Node) (rule egress.Rule, err error) {
	if len(node.Content) == 2 && strings.Contains(node.Content[0].Value, ".") {
		return rule, mistake(node, "a rule has no space after its colon; write it like example.com:8443")
	}
	values, err := yamlfile.Members(node, "host", "ports", "methods", "private")
	if err != nil {
		return rule, err
	}
	if absent(values["host"]) {
		return rule, mistake(node, "this entry has no `host`; write it like {host: db.example.com, ports: [5432]}")
	}
	written, err := scalar(values["host"])
	if err != nil {
		return rule, err
	}
	if rule, err = egress.ParseRule(written); err != nil {
		return rule, mistake(values["host"], "%w", err)
	}
	if len(rule.Methods) > 0 || len(rule.Ports) > 0 && values["ports"] != nil {
		return rule, mistake(values["host"], "give `host` the name alone, and the rest under `ports` and `methods`")
	}
	ports, err := narrowing(values, "ports")
	if err != nil {
		return rule, err
	}
	for _, word := range ports {
		port, err := strconv.Atoi(word)
		if err != nil {
			return rule, mistake(values["ports"], "%.80q is not a port; write numbers, like [443, 8443]", word)
		}
		rule.Ports = append(rule.Ports, port)
	}
	if rule.Methods, err = narrowing(values, "methods"); err != nil {
		return rule, err
	}
	if rule.Private, err = boolean(values["private"]); err != nil {
		return rule, err
	}
	if err := rule.Check(); err != nil {
		return rule, mistake(node, "%w", err)
	}
	return rule, nil
}

// narrowing reads a rule's ports or methods. An empty list would read as none, yet allow the default.
func narrowing(values map[string]*yaml.Node, key string) ([]string, error) {
	written, err := scalars(values[key])
	words := splitWords(strings.ToUpper(strings.Join(written, ",")))
	if err == nil && values[key] != nil && len(words) == 0 {
		err = mistake(values[key], "`%s` is empty; name some, or remove the key for the default", key)
	}
	return words, err
}

func splitWords(s string) []string {
	return slices.Collect(strings.FieldsFuncSeq(s, func(r rune) bool { return r == ',' || unicode.IsSpace(r) }))
}

func hostEntry(h Host) entry {
	e := entry{id: h.Host, text: "- " + quote(h.String()), note: h.Note}
	// A faulty name must not be read as a name with methods.
	if h.Private || h.Check() != nil {
		fields := []string{"host: " + quote(h.Host)}
		if len(h.Ports) > 0 {
			fields = append(fields, "ports: "+strings.ReplaceAll(fmt.Sprint(h.Ports), " ", ", "))
		}
		if len(h.Methods) > 0 {
			fields = append(fields, "methods: "+flow(h.Methods...))
		}
		e.text = fmt.Sprintf("- {%s, private: %t}", strings.Join(fields, ", "), h.Private)
	}
	return e
}
