package show

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"belljar/internal/text"
	"belljar/internal/vet/rules"
	"belljar/report"
)

const sarifSchema = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"

type object = map[string]any

// SARIF writes a report as SARIF 2.1.0, with all that GitHub's code scanning asks for.
func (v View) SARIF() ([]byte, error) {
	descriptors, index := v.sarifRules()
	var results []object
	seen := map[string]int{}
	for i, f := range v.Findings {
		// The line's number is left out, so that an alert outlasts edits above it.
		identity := sha256.Sum256(fmt.Appendf(nil, "%q", []string{f.Code, f.File, f.Tool, f.Host, f.Phase, cmp.Or(strings.TrimSpace(f.Snippet), f.Message)}))
		print := fmt.Sprintf("%x", identity[:8])
		seen[print]++
		result := v.sarifResult(f)
		result["ruleIndex"] = index[f.Code]
		result["partialFingerprints"] = object{"primaryLocationLineHash": fmt.Sprintf("%s:%d", print, seen[print])}
		// SARIF wants this list on all results or on none.
		if acceptance, ok := v.Accepted[i]; ok {
			result["suppressions"] = []object{{"kind": "external", "status": "accepted", "justification": text.Line(acceptance.String())}}
		} else if len(v.Accepted) > 0 {
			result["suppressions"] = []object{}
		}
		results = append(results, result)
	}
	var notices []object
	if v.Unverified {
		notices = append(notices, object{"level": "error", "message": sarifMessage(unverified)})
	}
	for _, line := range v.probeLines() {
		notices = append(notices, object{"level": "note", "message": sarifMessage("Probe: " + line)})
	}
	for _, sentence := range v.NotExamined {
		notices = append(notices, object{"level": "note", "message": sarifMessage("Not examined: " + sentence)})
	}
	return JSON(object{"$schema": sarifSchema, "version": "2.1.0", "runs": []object{{
		"tool":        object{"driver": object{"name": "Belljar", "version": cmp.Or(v.Release, "unreleased"), "rules": descriptors}},
		"invocations": []object{{"executionSuccessful": true, "toolExecutionNotifications": notices}},
		"results":     results,
		"properties": object{
			"target": v.Target, "verdict": v.Verdict, "grade": v.Grade, "score": v.Score, "examined": v.Examined,
			"rulesVersion": v.RulesVersion, "notice": v.Notice,
		},
	}}})
}

// sarifRules describes every rule, and any code in the report that this belljar does not know.
func (v View) sarifRules() (descriptors []object, index map[string]int) {
	all, worst := rules.All(), v.worst()
	for _, code := range slices.Sorted(maps.Keys(worst)) {
		if !slices.ContainsFunc(all, func(r rules.Rule) bool { return r.Code == code }) {
			all = append(all, rules.Rule{Code: code, Meaning: "This belljar does not know the rule.", Advice: "Use a newer one to read about it."})
		}
	}
	index = map[string]int{}
	for i, rule := range all {
		index[rule.Code] = i
		// GitHub takes an alert's severity from its rule, so the rule has the worst that was found.
		severity := cmp.Or(worst[rule.Code], rule.Severity)
		properties := object{"tags": []string{cmp.Or(rule.Layer, "unknown")}}
		if score := map[report.Severity]string{report.Critical: "9.5", report.High: "8.0", report.Medium: "5.5", report.Low: "2.0"}[severity]; score != "" {
			properties = object{"tags": []string{cmp.Or(rule.Layer, "unknown"), "security"}, "security-severity": score}
		}
		title, _, _ := strings.Cut(rule.Meaning, ". ")
		descriptors = append(descriptors, object{
			"id":                   text.Line(rule.Code),
			"shortDescription":     object{"text": sarifText(strings.TrimSuffix(title, ".") + ".")},
			"fullDescription":      object{"text": sarifText(rule.Meaning)},
			"help":                 object{"text": sarifText(rule.Meaning + " " + rule.Advice), "markdown": braces(rule.Meaning + "\n\n**Next step:** " + rule.Advice)},
			"defaultConfiguration": object{"level": sarifLevel(severity)},
			"properties":           properties,
		})
	}
	return descriptors, index
}

func sarifLevel(severity report.Severity) string {
	return cmp.Or(map[tone]string{bad: "error", caution: "warning"}[toneOf(severity)], "note")
}

func (v View) sarifResult(f report.Finding) object {
	words := cmp.Or(f.Message, f.Code)
	if len(f.Evidence) > 0 {
		words += " Evidence: " + strings.Join(f.Evidence, "; ")
	}
	// GitHub drops a result that is in no file, so the manifest stands in.
	manifest := cmp.Or(v.Manifest, map[string]string{"npm": "package.json", "pypi": "pyproject.toml", "skill": "SKILL.md"}[v.Target.Kind], "README.md")
	place := func(line int, snippet string) object {
		region := object{"startLine": max(line, 1)}
		if snippet != "" {
			region["snippet"] = object{"text": text.Line(snippet)}
		}
		return object{"physicalLocation": object{"artifactLocation": object{"uri": relativeURI(v.Root, cmp.Or(f.File, manifest))}, "region": region}}
	}
	location := place(f.Line, f.Snippet)
	if f.Tool != "" {
		location["logicalLocations"] = []object{{"name": text.Line(f.Tool), "kind": "function"}}
	}
	properties := object{"severity": f.Severity, "layer": f.Layer}
	for name, value := range map[string]string{"host": f.Host, "phase": f.Phase} {
		if value != "" {
			properties[name] = value
		}
	}
	result := object{
		"ruleId": text.Line(f.Code), "level": sarifLevel(f.Severity), "message": sarifMessage(words),
		"locations": []object{location}, "properties": properties,
	}
	var related []object
	for i, line := range f.OtherLines {
		related = append(related, place(line, ""))
		related[i]["id"] = i + 1
	}
	if len(related) > 0 {
		result["relatedLocations"] = related
	}
	return result
}

func sarifMessage(s string) object {
	s = text.Cut(s, 2000)
	return object{"text": sarifText(s), "markdown": braces(prose(s))}
}

// sarifText escapes SARIF's own syntax: [links](1) and {0} placeholders.
func sarifText(s string) string {
	return braces(strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`).Replace(text.Line(s)))
}

func braces(s string) string { return strings.NewReplacer("{", "{{", "}", "}}").Replace(s) }

// relativeURI cannot name a scheme or a host, or climb out of root.
func relativeURI(root, file string) string {
	var segments []string
	for segment := range strings.SplitSeq(root+"/"+file, "/") {
		if segment != "" && segment != "." && segment != ".." {
			segments = append(segments, strings.ReplaceAll(url.PathEscape(segment), ":", "%3A"))
		}
	}
	return cmp.Or(strings.Join(segments, "/"), "README.md")
}
