package show

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"belljar/internal/text"
	"belljar/report"
)

// Terminal lays a report out on one screen.
func (v View) Terminal(screen Screen) string {
	p := newPage(screen)
	p.row(v.tone().style(), strings.ToUpper(string(v.Verdict)), bold, v.title())
	p.row(plain, "", plain, fmt.Sprintf("grade %s · score %d · examined: %s", v.Grade, v.Score, v.Examined))
	p.row(plain, "", plain, v.summary())
	if len(v.Accepted) > 0 {
		p.row(plain, "", plain, v.Acceptances())
	}
	if live := v.Sandbox.Live; live != nil {
		p.row(yellow, "Live", plain, "It had a real network, and reached "+cmp.Or(text.List(live.Reached, 4), "no host")+".")
	}
	if v.Unverified {
		p.row(red, "Unverified", plain, unverified)
	}
	p.section("Why", 3, v.Why...)
	p.gap()
	p.findings(v.groups())
	p.checks("Checks", v.Checks, func(c report.Check) string { return spaced(c.Name) })
	p.checks("Layers", v.Layers, func(c report.Check) string { return c.Name + " " + strings.ToLower(c.Title) })
	p.abilities(v)
	p.run(v)
	p.section("Probe", 7, v.probeLines()...)
	p.section("Not examined", 4, v.NotExamined...)
	if v.Connect != nil {
		p.command("Connect", v.Connect.Command)
	}
	p.gap()
	p.row(plain, "", dim, v.Notice)
	made := "Signed"
	if v.Unverified {
		made = "Dated"
	}
	made = fmt.Sprintf("%s %s for %.19s", made, v.date(), v.Target.Digest)
	if v.Inventory.Commit != "" {
		made += fmt.Sprintf(", published as commit %.12s", v.Inventory.Commit)
	}
	p.row(plain, "", dim, made+".")
	return p.String()
}

// How many codes are shown whole, and how many at all but by name.
const (
	maxDetailed = 4
	maxShown    = 8
)

func (p *page) findings(groups []*group) {
	var notes, others []string
	shown := 0
	for _, g := range groups {
		switch {
		case g.Accepted != nil:
			p.row(bold, "accepted", plain, fmt.Sprintf("%s (%s): %s", g.Code, g.Severity, g.Accepted))
		case g.Severity == report.Note:
			notes = append(notes, g.Code)
		case shown == maxShown:
			others = append(others, fmt.Sprintf("%s (%s)", g.Code, g.Severity))
		default:
			shown++
			p.group(g, shown == 1 || shown <= maxDetailed && g.Severity != report.Low)
		}
	}
	if len(others) > 0 {
		p.row(bold, "Also", plain, text.List(others, 6))
	}
	if len(notes) > 0 {
		p.row(dim, "note", plain, text.List(notes, 6))
	}
	if len(groups) > 0 {
		p.gap()
	}
}

// group shows a code by its worst finding.
func (p *page) group(g *group, detailed bool) {
	f := g.Findings[0]
	p.row(toneOf(f.Severity).style(), string(f.Severity), plain, text.Cut(f.Message, 2*p.room())+" ["+f.Code+"]")
	if f.File != "" {
		p.line(dim, strings.TrimSpace(middle(text.Line(fileLine(f)), p.room()/2)+"  "+strings.TrimSpace(f.Snippet)))
	}
	if len(f.Evidence) > 0 && (detailed || f.File == "") {
		p.line(dim, strings.Join(f.Evidence[:min(2, len(f.Evidence))], "; "))
	}
	if others := otherPlaces(g); others != "" {
		p.line(dim, "Also: "+others)
	}
	if detailed && f.Advice != "" {
		p.row(plain, "", plain, "→ "+f.Advice)
	}
}

// otherPlaces names where else a group's code was found, and counts what it cannot name.
func otherPlaces(g *group) string {
	var places []string
	first := g.Findings[0]
	unnamed := max(first.Repeats, 0)
	for _, f := range g.Findings[1:] {
		unnamed += max(f.Repeats, 0)
		place := ""
		for _, pair := range [][2]string{{fileLine(f), fileLine(first)}, {f.Host, first.Host}, {f.Tool, first.Tool}, {f.Phase, first.Phase}} {
			if pair[0] != pair[1] {
				place = cmp.Or(place, middle(pair[0], 32))
			}
		}
		if place == "" || len(places) == 2 || slices.Contains(places, place) {
			unnamed++
		} else {
			places = append(places, place)
		}
	}
	switch {
	case unnamed == 0:
		return strings.Join(places, ", ")
	case len(places) == 0:
		return fmt.Sprintf("%d more like it", unnamed)
	}
	return fmt.Sprintf("%s and %d more", strings.Join(places, ", "), unnamed)
}

// checks flows a mark and a name for each check over as few lines as hold them.
func (p *page) checks(label string, checks []report.Check, name func(report.Check) string) {
	line, used := "", 0
	for _, c := range checks {
		mark, words := "–", text.Cut(text.Line(name(c)), 32)
		switch c.Result {
		case report.Passed:
			mark = "✓"
		case report.Concern:
			mark = "!"
		default:
			words = text.Cut(words, p.room()-16) + " (not checked)"
		}
		words = text.Cut(words, p.room()-2)
		width := 2 + utf8.RuneCountInString(words)
		if used > 0 && used+2+width > p.room() {
			p.put(bold, label, line)
			label, line, used = "", "", 0
		} else if used > 0 {
			line, used = line+"  ", used+2
		}
		line, used = line+p.paint(toneOf(c.Result).style(), mark)+" "+words, used+width
	}
	if used > 0 {
		p.put(bold, label, line)
	}
}

// abilities shows what the target can do and what it needs, whether or not it was run.
func (p *page) abilities(v View) {
	if len(v.Tools) > 0 {
		p.row(bold, "Tools", plain, v.toolSummary())
		var destructive []string
		for _, tool := range v.Tools {
			if tool.Risk == "destructive" {
				destructive = append(destructive, middle(tool.Name, 30))
			}
		}
		if len(destructive) > 0 {
			p.row(plain, "", plain, "destructive: "+text.List(destructive, 4))
		}
	}
	var uses []string
	for _, c := range v.Capabilities {
		uses = append(uses, ability(c, 2))
	}
	if len(uses) > 0 {
		p.row(bold, "Code uses", plain, strings.Join(uses, "; "))
	}
	if len(v.Credentials) > 0 {
		p.row(bold, "Credentials", plain, text.List(v.Credentials, 4))
	}
}
