package rules

import (
	"fmt"
	"slices"
	"strings"

	"belljar/internal/text"
	"belljar/report"
)

// Summarise fills in a report's layers, checks and reasons from the rest of it.
func Summarise(r *report.Report, vulnerabilitiesChecked bool) {
	read := r.Inventory.Files > 0
	inLayer := func(layer string) func(report.Finding) bool {
		return func(f report.Finding) bool { return f.Layer == layer }
	}
	supply := "no known vulnerability"
	if !vulnerabilitiesChecked {
		supply = "vulnerabilities not checked"
	}
	offered := text.Count(len(r.Tools)+len(r.Prompts)+len(r.Resources), "definition")
	r.Layers = []report.Check{
		check(r, "L0", "Provenance", inLayer("L0"), read, text.Count(r.Inventory.Files, "file")+"; "+supply),
		check(r, "L1", "Code", inLayer("L1"), read, text.Count(r.Inventory.Shipped, "shipped file")+" read"),
		check(r, "L2", "Instructions", inLayer("L2"), read, offered+" and any agent files read"),
		check(r, "L3", "Tools", inLayer("L3"), read, fmt.Sprintf("%d of %s can delete or overwrite", r.DestructiveTools, text.Count(len(r.Tools), "tool"))),
		check(r, "L4", "Behaviour", inLayer("L4"), r.Examined == report.Full, "examined in full"),
	}
	if behaviour := &r.Layers[4]; behaviour.Result == report.NotChecked {
		behaviour.Summary = "not run"
		if r.Examined == report.Partial {
			behaviour.Summary = "the run fell short"
		}
	}
	coded := func(codes string) func(report.Finding) bool {
		return func(f report.Finding) bool { return slices.Contains(strings.Fields(codes), f.Code) }
	}
	atInstall := func(f report.Finding) bool { return f.Phase == "install" || f.Code == InstallScript.Code }
	released := r.Inventory.LastRelease
	r.Checks = []report.Check{
		check(r, "permissions", "Permissions", coded("shell_undeclared dynamic_eval annotation_mismatch readonly_violated"), read, capabilitySummary(r)),
		check(r, "install", "Install", atInstall, read, "no hook of its own"),
		check(r, "network", "Network", coded("remote_code_load network_unnamed_host undeclared_egress entrypoint_egress openworld_violated ssrf metadata_contacted"),
			read, "no undeclared host"),
		check(r, "secrets", "Secrets", coded("secret_in_source secret_sent secret_file_read canary_exfiltrated canary_echoed"),
			read, "none leaked; reads "+text.Count(len(r.Credentials), "credential")),
		check(r, "agent_instructions", "Agent instructions", inLayer("L2"), read, "nothing harmful or hidden"),
		check(r, "obfuscation", "Obfuscation", coded("obfuscated_code sandbox_probe time_conditional coverage_gap"), read, "none"),
		check(r, "licence", "Licence", coded("no_licence"), read, r.Inventory.Licence),
		check(r, "maintainer_activity", "Maintainer activity", coded("unmaintained deprecated"), !released.IsZero(), "last release "+released.Format("2006-01-02")),
	}
	r.Why = why(r)
}

// check is a concern if any finding above a note is about it, and else passes only if it was made.
func check(r *report.Report, name, title string, about func(report.Finding) bool, made bool, passed string) report.Check {
	var codes []string
	for _, f := range r.Findings {
		if about(f) && f.Severity != report.Note && !slices.Contains(codes, f.Code) {
			codes = append(codes, f.Code)
		}
	}
	switch {
	case len(codes) > 0:
		return report.Check{Name: name, Title: title, Result: report.Concern, Summary: text.List(codes, 3)}
	case !made:
		return report.Check{Name: name, Title: title, Result: report.NotChecked, Summary: "not known"}
	}
	return report.Check{Name: name, Title: title, Result: report.Passed, Summary: passed}
}

func capabilitySummary(r *report.Report) string {
	var kinds []string
	for _, c := range r.Capabilities {
		kinds = append(kinds, c.Kind)
	}
	if len(kinds) == 0 {
		return "its own code uses none"
	}
	return "uses " + strings.Join(kinds, ", ")
}

// why explains the grade and the score. The findings are sorted, worst first.
func why(r *report.Report) []string {
	rating, err := report.Rate(r)
	if err != nil {
		return nil
	}
	var worst []string
	severity := report.Note
	for _, f := range r.Findings {
		if f.Severity != report.Note && f.Severity.Rank() >= severity.Rank() && !slices.Contains(worst, f.Code) {
			severity, worst = f.Severity, append(worst, f.Code)
		}
	}
	grade := "Grade A, since nothing above a note was found."
	if len(worst) > 0 {
		grade = fmt.Sprintf("Grade %s, for %s: %s.", rating.Grade, text.Count(len(worst), string(severity)+" finding"), text.List(worst, 4))
	}
	score := fmt.Sprintf("Reading it gave %d of a possible 97", rating.Static)
	switch delta := rating.Score - rating.Static; {
	case r.Sandbox.State != report.Completed:
		score += "; there was no run."
	case delta > 0:
		score += fmt.Sprintf("; a clean, full run added %d.", delta)
	case delta < 0:
		score += fmt.Sprintf("; what it did when run took %d off.", -delta)
	default:
		score += "; the run did not change that."
	}
	return []string{grade, score}
}
