package show

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"belljar/internal/text"
	"belljar/report"
)

// View is a report, and what is known about it that is not signed.
type View struct {
	*report.Report
	// Accepted has the findings that the user has accepted, by their index.
	Accepted map[int]Acceptance
	// Remaining is the verdict without those.
	Remaining report.Verdict
	// Unverified says that the report was read from a file, and no trusted key vouches for it.
	Unverified bool

	// Root is the target's folder within its repository, with slashes. Default: the top.
	Root string
	// Manifest is the file that stands for the whole target. Default: the usual one for its kind.
	Manifest string
	// Release is belljar's own version.
	Release string
}

// Acceptance is the user's word on a finding.
type Acceptance struct {
	Reason string
	// Expires is zero for never.
	Expires time.Time
}

func (a Acceptance) String() string {
	if a.Expires.IsZero() {
		return a.Reason
	}
	return a.Reason + " (until " + a.Expires.Format(time.DateOnly) + ")"
}

// group is the findings of one code that were accepted for one reason, or not at all. The worst is first.
type group struct {
	Code     string
	Severity report.Severity
	Accepted *Acceptance
	Findings []report.Finding
}

// groups puts open findings before accepted ones, and the worst first.
func (v View) groups() []*group {
	type key struct {
		code     string
		accepted bool
		Acceptance
	}
	var groups []*group
	byKey := map[key]*group{}
	for i, f := range v.Findings {
		acceptance, accepted := v.Accepted[i]
		k := key{f.Code, accepted, acceptance}
		if byKey[k] == nil {
			byKey[k] = &group{Code: f.Code}
			if groups = append(groups, byKey[k]); accepted {
				byKey[k].Accepted = &acceptance
			}
		}
		byKey[k].Findings = append(byKey[k].Findings, f)
	}
	for _, g := range groups {
		slices.SortStableFunc(g.Findings, func(a, b report.Finding) int { return b.Severity.Rank() - a.Severity.Rank() })
		g.Severity = g.Findings[0].Severity
	}
	weight := func(g *group) int {
		if g.Accepted != nil {
			return g.Severity.Rank() - 10
		}
		return g.Severity.Rank()
	}
	slices.SortStableFunc(groups, func(a, b *group) int { return weight(b) - weight(a) })
	return groups
}

// worst has each code's worst severity, which is what the score counts.
func (v View) worst() map[string]report.Severity {
	worst := map[string]report.Severity{}
	for _, f := range v.Findings {
		if f.Severity.Rank() >= worst[f.Code].Rank() {
			worst[f.Code] = f.Severity
		}
	}
	return worst
}

func (v View) title() string { return strings.TrimSpace(v.Target.Name + " " + v.Target.Version) }

// summary says in one sentence what was found, and claims no more than was examined.
func (v View) summary() string {
	tally := map[report.Severity]int{}
	for _, severity := range v.worst() {
		tally[severity]++
	}
	var counts []string
	for _, severity := range []report.Severity{report.Critical, report.High, report.Medium, report.Low} {
		if tally[severity] > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", tally[severity], severity))
		}
	}
	found := "Nothing was found"
	if len(counts) > 0 {
		found = "Findings: " + strings.Join(counts, ", ")
	} else if len(v.Findings) > 0 {
		found = "Nothing above a note was found"
	}
	shortfall := "it was not run"
	if v.Examined == report.Partial {
		shortfall = "the run fell short"
	}
	switch {
	case len(counts) == 0 && v.Examined == report.Full:
		return found + " in what was examined."
	case len(counts) == 0:
		return found + ", but " + shortfall + ": this is not a clean result."
	case v.Examined == report.Full:
		return found + "."
	}
	return found + "; " + shortfall + ", so there may be more."
}

// Acceptances says in one sentence what the accepted findings come to, or is "" if there are none.
func (v View) Acceptances() string {
	if len(v.Accepted) == 0 {
		return ""
	}
	return fmt.Sprintf("With %s left out, the verdict is %s; the signed one stands.", text.Count(len(v.Accepted), "accepted finding"), v.Remaining)
}

const unverified = "This report does not verify with a trusted key, so anything in it may have been changed."

// tone is how good a piece of news is. Its values are ours, whatever a report holds.
type tone string

const (
	good    tone = "good"
	caution tone = "caution"
	bad     tone = "bad"
	neutral tone = "neutral"
)

// toneOf takes a verdict, a severity, a check's result, a tool's risk or a host's class.
func toneOf[Word ~string](word Word) tone {
	switch word {
	case "pass", "read":
		return good
	case "review", "medium", "concern", "write":
		return caution
	case "block", "critical", "high", "destructive", "undeclared", "internal":
		return bad
	}
	return neutral
}

// tone is good only for a pass with a full examination and a signature behind it.
func (v View) tone() tone {
	if v.Verdict == report.Pass && (v.Examined != report.Full || v.Unverified) {
		return caution
	}
	return toneOf(v.Verdict)
}

// fileLine is like src/index.js:12, or "" for a finding that is in no file.
func fileLine(f report.Finding) string {
	if f.File == "" || f.Line <= 0 {
		return f.File
	}
	return f.File + ":" + strconv.Itoa(f.Line)
}

// repeats tells of the other places in a finding's file, or is "".
func repeats(f report.Finding) string {
	if f.Repeats <= 0 {
		return ""
	}
	words := text.Count(f.Repeats, "more place") + " in this file"
	var lines []string
	for _, line := range f.OtherLines {
		lines = append(lines, strconv.Itoa(line))
	}
	if len(lines) > 0 {
		words += " (at " + text.List(lines, 10) + ")"
	}
	return words
}

func checkName(c report.Check) string { return cmp.Or(c.Title, spaced(c.Name)) }

func spaced(name string) string { return strings.ReplaceAll(name, "_", " ") }

// toolsByRisk puts the riskiest first.
func (v View) toolsByRisk() []report.Tool {
	order := []string{"destructive", "write", "read"}
	return slices.SortedStableFunc(slices.Values(v.Tools), func(a, b report.Tool) int {
		return slices.Index(order, a.Risk) - slices.Index(order, b.Risk)
	})
}

// toolSummary is like "5 tools: 1 can delete or overwrite, 2 write, 2 read".
func (v View) toolSummary() string {
	tally := map[string]int{}
	for _, tool := range v.Tools {
		tally[tool.Risk]++
	}
	return fmt.Sprintf("%s: %d can delete or overwrite, %d write, %d read",
		text.Count(len(v.Tools), "tool"), v.DestructiveTools, tally["write"], tally["read"])
}

// hostsByClass puts strangers first.
func (v View) hostsByClass() []report.Host {
	known := func(h report.Host) int {
		if toneOf(h.Class) == bad {
			return 0
		}
		return 1
	}
	return slices.SortedStableFunc(slices.Values(v.Sandbox.Hosts), func(a, b report.Host) int { return known(a) - known(b) })
}

// ability is like "shell (git, ssh)".
func ability(c report.Capability, most int) string {
	if len(c.Names) == 0 {
		return c.Kind
	}
	return c.Kind + " (" + text.List(c.Names, most) + ")"
}

func (v View) date() string { return v.Date.UTC().Format("2006-01-02 15:04 UTC") }
