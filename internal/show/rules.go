package show

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"belljar/internal/vet/rules"
)

func layerTitle(layer string) string {
	title := map[string]string{
		"L0": "provenance and inventory", "L1": "code", "L2": "what it tells the agent", "L3": "what its tools can do", "L4": "behaviour in the sandbox",
	}[layer]
	return strings.TrimSuffix(layer+": "+title, ": ")
}

// byLayer has the rules of each layer, the worst first.
func byLayer() (layers [][]rules.Rule) {
	all := rules.All()
	slices.SortStableFunc(all, func(a, b rules.Rule) int {
		return cmp.Or(cmp.Compare(a.Layer, b.Layer), b.Severity.Rank()-a.Severity.Rank())
	})
	for i, rule := range all {
		if i == 0 || rule.Layer != all[i-1].Layer {
			layers = append(layers, nil)
		}
		layers[len(layers)-1] = append(layers[len(layers)-1], rule)
	}
	return layers
}

// Rule describes one rule for a terminal.
func Rule(rule rules.Rule, screen Screen) string {
	p := newPage(screen)
	for _, row := range [][2]string{
		{"Code", rule.Code}, {"Severity", string(rule.Severity)}, {"Layer", layerTitle(rule.Layer)}, {"Meaning", rule.Meaning}, {"Next step", rule.Advice},
	} {
		for _, line := range wrap(row[1], p.room()) {
			p.put(bold, row[0], line)
			row[0] = ""
		}
	}
	return p.String()
}

// Rules lists every code for a terminal, a line each.
func Rules(screen Screen) string {
	p := newPage(screen)
	for _, layer := range byLayer() {
		p.WriteString(p.paint(bold, layerTitle(layer[0].Layer)) + "\n")
		for _, rule := range layer {
			meaning := wrap(rule.Meaning, max(p.Width-37, 20))
			if len(meaning) > 1 {
				meaning[0] += "…"
			}
			fmt.Fprintf(p, "  %-23s %s %s\n", rule.Code, p.paint(toneOf(rule.Severity).style(), fmt.Sprintf("%-9s", rule.Severity)), meaning[0])
		}
		p.gap()
	}
	return p.String() + "`belljar explain CODE` describes one in full.\n"
}

// RuleReference is the page of the docs that lists every rule.
func RuleReference() string {
	var b strings.Builder
	b.WriteString("# Rules\n\n<!-- Generated from internal/vet/rules by `go test ./internal/show -update`. -->\n\n" +
		"Every finding has one of these codes, and `belljar explain CODE` prints its entry. The severity is the usual one:\n" +
		"a finding carries its own. The score counts each code once, at its worst severity.\n")
	for _, layer := range byLayer() {
		fmt.Fprintf(&b, "\n## %s\n\n| Code | Severity | Meaning | Next step |\n|---|---|---|---|\n", layerTitle(layer[0].Layer))
		for _, rule := range layer {
			b.WriteString(tableRow(code(rule.Code), string(rule.Severity), rule.Meaning, rule.Advice) + "\n")
		}
	}
	return b.String()
}
