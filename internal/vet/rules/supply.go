package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"belljar/internal/text"
	"belljar/report"
)

// SupplyFacts is what is known of where a target comes from, and of what it depends on.
type SupplyFacts struct {
	Name, Version string
	// Registry is set for a release that came from a registry.
	Registry bool
	// Manifest is the path of its main manifest, or "".
	Manifest string
	Licence  string
	// Deprecated is the publisher's own text, or "".
	Deprecated string
	// IdleDays is the age of the newest release of any version; 0 if that is unknown.
	IdleDays                    int
	Provenance, ProvenanceKnown bool
	Unpinned                    []Requirement
	Vulnerabilities             []Vulnerability
}

// A Requirement is a dependency as a manifest gives it.
type Requirement struct {
	Name, Spec, File string
	Line             int
}

// A Vulnerability is one advisory for one version of the target or of a dependency.
type Vulnerability struct {
	Name, Version  string
	ID             string
	Aliases        []string
	Summary, Fixed string
	Severity       report.Severity
}

const (
	unmaintainedDays = 365
	maxQuoted        = 200 // characters of somebody else's text in a message
)

// Supply judges a target's origin and dependencies.
func Supply(s SupplyFacts) []report.Finding {
	findings := s.vulnerabilities()
	if s.Deprecated != "" {
		findings = append(findings, s.deprecated())
	}
	if s.Licence == "" {
		f := NoLicence.Finding("It gives no licence, so you have no stated right to use it.")
		f.File = s.Manifest
		findings = append(findings, f)
	}
	if s.IdleDays >= unmaintainedDays {
		findings = append(findings, Unmaintained.Finding(fmt.Sprintf("Its last release was %d days ago.", s.IdleDays)))
	}
	if len(s.Unpinned) > 0 {
		findings = append(findings, s.unpinned())
	}
	if s.Registry && s.ProvenanceKnown && !s.Provenance {
		findings = append(findings, NoProvenance.Finding("It was published with no statement of the source that it was built from."))
	}
	return findings
}

// vulnerabilities keeps the worst, and the last one kept counts the rest.
func (s SupplyFacts) vulnerabilities() (findings []report.Finding) {
	for _, v := range s.Vulnerabilities {
		findings = append(findings, s.vulnerability(v))
	}
	Sort(findings)
	if more := len(findings) - maxFindingsPerCode; more > 0 {
		findings = findings[:maxFindingsPerCode]
		last := &findings[len(findings)-1]
		last.Evidence = append(last.Evidence, fmt.Sprintf("Not listed: %d more, none of them more severe than this.", more))
	}
	return findings
}

func (s SupplyFacts) vulnerability(v Vulnerability) report.Finding {
	subject := v.Name + " " + v.Version
	if v.Version != s.Version || foldName(v.Name) != foldName(s.Name) {
		subject = "Its dependency " + subject
	}
	message := fmt.Sprintf("%s has a known vulnerability, %s, with no known fix.", subject, v.ID)
	if v.Fixed != "" {
		message = fmt.Sprintf("%s has a known vulnerability, %s, which is fixed in %s.", subject, v.ID, v.Fixed)
	}
	var evidence []string
	if v.Summary != "" {
		evidence = append(evidence, v.Summary)
	}
	if len(v.Aliases) > 0 {
		evidence = append(evidence, "Also known as "+text.List(v.Aliases, 5)+".")
	}
	f := KnownVulnerability.Finding(message, evidence...)
	if v.Severity.Rank() >= 0 {
		f.Severity = v.Severity
	}
	if strings.HasPrefix(v.ID, "MAL-") {
		f.Message = fmt.Sprintf("%s is listed as malware, in %s.", subject, v.ID)
		f.Advice = "Do not install it. If it has ever been installed, replace the credentials that were within its reach."
	}
	return f
}

// foldName evens out the ways in which one Python package's name may be spelt.
func foldName(name string) string {
	return strings.NewReplacer("_", "-", ".", "-").Replace(strings.ToLower(name))
}

func (s SupplyFacts) deprecated() report.Finding {
	switch s.Deprecated {
	case "deprecated", "yanked": // with no reason given
		return Deprecated.Finding("Its publisher has " + s.Deprecated + " this release.")
	}
	return Deprecated.Finding("Its publisher has deprecated or yanked this release.", s.Deprecated)
}

func (s SupplyFacts) unpinned() report.Finding {
	first := s.Unpinned[0]
	var names, evidence []string
	for _, r := range s.Unpinned {
		names = append(names, r.Name)
		evidence = append(evidence, r.Name+" "+cmp.Or(r.Spec, "(any version)"))
	}
	subject := "1 dependency is"
	if len(names) > 1 {
		subject = fmt.Sprintf("%d dependencies are", len(names))
	}
	f := UnpinnedDependency.Finding(subject+" not pinned to one version: "+text.Cut(text.List(names, 3), maxQuoted)+".", evidence...)
	f.File, f.Line = first.File, first.Line
	for _, r := range s.Unpinned[1:] {
		if r.File != first.File {
			continue
		}
		f.Repeats++
		if r.Line > 0 && r.Line != f.Line && len(f.OtherLines) < maxEvidence && !slices.Contains(f.OtherLines, r.Line) {
			f.OtherLines = append(f.OtherLines, r.Line)
		}
	}
	return f
}
