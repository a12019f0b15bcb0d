package rules

import (
	"slices"
	"strings"
	"unicode"

	"belljar/internal/text"
	"belljar/internal/vet/audit/facts"
	"belljar/internal/vet/hosts"
	"belljar/report"
)

// Reading is an audit, with what the target says about itself.
type Reading struct {
	facts.Audit
	// CommandLineTool says that its manifest declares a program, and that it is not an MCP server.
	CommandLineTool bool

	classifier *hosts.Classifier
	// claims are the words of its name, its description and its tools; told adds its README's.
	claims, told words
	readme       string
}

// NewReading prepares to judge an audit. offers are what the target gives an agent.
func NewReading(audit facts.Audit, about hosts.Facts, offers []Offer) *Reading {
	r := &Reading{Audit: audit, classifier: hosts.New(about), claims: words{}, told: words{}, readme: strings.ToLower(about.Readme)}
	said := []string{about.Name, about.Description}
	for _, offer := range offers {
		said = append(said, offer.Name, offer.Description)
	}
	r.claims.add(said...)
	r.told.add(append(said, about.Readme)...)
	return r
}

// words is a set of them, in lower case.
type words map[string]bool

func (w words) add(texts ...string) {
	for _, s := range texts {
		for word := range strings.FieldsFuncSeq(strings.ToLower(s), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
			w[word] = true
		}
	}
}

func (w words) any(list string) bool {
	return slices.ContainsFunc(strings.Fields(list), func(word string) bool { return w[word] })
}

// Findings applies the rules of L1, and those of L0 and L2 that concern files.
func (r *Reading) Findings() []report.Finding {
	var g grouper
	for _, hook := range r.Hooks {
		f := InstallScript.Finding("It has a " + hook.Name + " hook, which runs without being asked.")
		f.File, f.Line, f.Snippet = hook.File, hook.Line, hook.Snippet
		g.add(f)
	}
	for _, file := range r.Files {
		place := func(f report.Finding, line int, snippet string) {
			f.File, f.Line, f.Snippet = file.Path, line, snippet
			// What nothing can reach gives a note at most, and only if it would otherwise have mattered.
			if !file.Shipped && (f.Code != SecretInSource.Code || f.Severity == report.Note) {
				if f.Severity.Rank() < report.Medium.Rank() && f.Layer == "L1" && f.Code != SecretInSource.Code {
					return
				}
				f.Severity, f.Message = report.Note, f.Message+" The file is not shipped."
			}
			g.add(f)
		}
		for _, fact := range file.Facts {
			if f, ok := r.judge(file, fact); ok {
				place(f, fact.Line, fact.Snippet)
			}
		}
		for _, remark := range file.Remarks {
			f := remarked(remark.Code, "The file "+remark.Why+".", remark.Decoded)
			if remark.Harmless {
				f.Severity = report.Note
			}
			place(f, remark.Line, remark.Snippet)
		}
		if gap := file.Gap; gap != nil {
			f := CoverageGap.Finding("The file was not audited whole, since " + gap.Why + ".")
			// Native code is how honest packages get their speed. Byte code with no source is not.
			if gap.NotSource && !isBareByteCode(file.Path) {
				f.Severity = report.Note
			}
			place(f, gap.Line, "")
		}
	}
	return g.findings()
}

func isBareByteCode(path string) bool {
	return strings.HasSuffix(path, ".jsc") || strings.HasSuffix(path, ".pyc") && !strings.Contains(path, "__pycache__/")
}

// remarked makes a finding about text.
func remarked(code, message, decoded string) report.Finding {
	all := staticRules()
	rule := all[max(0, slices.IndexFunc(all, func(r Rule) bool { return r.Code == code }))]
	if decoded == "" {
		return rule.Finding(message)
	}
	return rule.Finding(message, "decoded: "+decoded)
}

// grouper makes one finding of the repeats within a file.
type grouper struct {
	list []report.Finding
	at   map[groupKey]int
}

type groupKey struct {
	code, file, tool, host string
	severity               report.Severity
}

const maxOtherLines = 20

func (g *grouper) add(f report.Finding) {
	key := groupKey{f.Code, f.File, f.Tool, f.Host, f.Severity}
	i, seen := g.at[key]
	if !seen {
		if g.at == nil {
			g.at = map[groupKey]int{}
		}
		g.at[key], g.list = len(g.list), append(g.list, f)
		return
	}
	first := &g.list[i]
	if f.Line != first.Line && !slices.Contains(first.OtherLines, f.Line) {
		if first.Repeats++; len(first.OtherLines) < maxOtherLines {
			first.OtherLines = append(first.OtherLines, f.Line)
		}
	}
	if f.Message != first.Message && len(first.Evidence) < maxEvidence && !slices.Contains(first.Evidence, "also: "+f.Message) {
		first.Evidence = append(first.Evidence, "also: "+f.Message)
	}
}

// findings keeps the worst of each code, and says how many more files there were.
func (g *grouper) findings() (kept []report.Finding) {
	Sort(g.list)
	counts, last := map[string]int{}, map[string]int{}
	for _, f := range g.list {
		limit := maxFindingsPerCode
		if f.Severity == report.Note {
			limit = maxNotesPerCode
		}
		if counts[f.Code]++; counts[f.Code] <= limit {
			last[f.Code], kept = len(kept), append(kept, f)
			counts[f.Code+" kept"]++
		}
	}
	for code, i := range last {
		if more := counts[code] - counts[code+" kept"]; more > 0 {
			kept[i].Evidence = append(kept[i].Evidence, "and the same in "+text.Count(more, "more place"))
		}
	}
	return kept
}

const maxNotesPerCode = 10
