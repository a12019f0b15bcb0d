// Package rules judges evidence. Every rule is a value, and a pure function of what was seen.
package rules

import (
	"cmp"
	"slices"

	"belljar/internal/text"
	"belljar/report"
)

// Rule describes one kind of finding.
type Rule struct {
	Code     string
	Layer    string
	Severity report.Severity
	// Meaning says when the rule applies, and Advice what to do then.
	Meaning, Advice string
}

// Limits on how much a report repeats itself.
const (
	maxFindingsPerCode = 50
	maxEvidence        = 10
	maxEvidenceLength  = 300
)

// Finding makes a finding of this rule.
func (r Rule) Finding(message string, evidence ...string) report.Finding {
	f := report.Finding{Code: r.Code, Layer: r.Layer, Severity: r.Severity, Message: message, Advice: r.Advice}
	for _, line := range evidence[:min(len(evidence), maxEvidence)] {
		f.Evidence = append(f.Evidence, text.Cut(line, maxEvidenceLength))
	}
	return f
}

// All lists every rule.
func All() []Rule {
	all := staticRules()
	for _, rule := range behaviourRules() {
		all = append(all, rule.Rule)
	}
	return all
}

// Sort puts the worst findings first, and keeps their order otherwise.
func Sort(findings []report.Finding) {
	slices.SortStableFunc(findings, func(a, b report.Finding) int { return cmp.Compare(b.Severity.Rank(), a.Severity.Rank()) })
}
