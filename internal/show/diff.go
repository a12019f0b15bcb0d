package show

import (
	"fmt"
	"slices"
	"strings"

	"belljar/internal/diff"
	"belljar/internal/text"
)

// maxChanges is how many changes of one area the terminal shows.
const maxChanges = 25

// Diff lays out what changed between two reports.
func Diff(d diff.Diff, screen Screen) string {
	p := newPage(screen)
	if d.Same {
		p.row(green, "SAME", bold, "No change in what was compared.")
	} else {
		p.row(yellow, "DIFFERENT", bold, text.Count(len(d.Changes), "change")+" from A to B.")
	}
	p.side("A", d.A)
	p.side("B", d.B)
	for rest := d.Changes; len(rest) > 0; {
		n := slices.IndexFunc(rest, func(c diff.Change) bool { return c.Area != rest[0].Area })
		if n < 0 {
			n = len(rest)
		}
		p.gap()
		p.changes(rest[:n])
		rest = rest[n:]
	}
	if len(d.NotCompared) > 0 {
		p.gap()
		p.section("Not compared", 12, d.NotCompared...)
	}
	return p.String()
}

func (p *page) side(label string, s diff.Side) {
	words := fmt.Sprintf("%s: %s · grade %s · score %d · examined: %s",
		strings.TrimSpace(middle(s.Target.Name, 80)+" "+text.Cut(s.Target.Version, 40)), s.Verdict, s.Grade, s.Score, s.Examined)
	if s.Unverified {
		words += " · unverified"
	}
	p.row(bold, label, plain, words)
}

// changes shows those of one area.
func (p *page) changes(changes []diff.Change) {
	label := strings.ToUpper(changes[0].Area[:1]) + changes[0].Area[1:]
	for _, c := range changes[:min(len(changes), maxChanges)] {
		words := middle(c.Name, 140)
		switch {
		case c.Field == "description":
			words += ": description"
		case c.Kind == diff.Changed:
			words += ": " + strings.TrimSpace(c.Field+" "+shortDigest(c.From)+" → "+shortDigest(c.To))
		case c.Detail != "":
			words += " (" + text.Cut(c.Detail, 200) + ")"
		}
		mark := map[string]string{diff.Added: "+ ", diff.Removed: "- ", diff.Changed: "~ "}[c.Kind]
		for _, line := range wrap(text.Cut(text.Line(words), 600), p.room()-2) {
			p.put(bold, label, p.paint(map[string]style{diff.Added: yellow, diff.Removed: dim}[c.Kind], mark+line))
			label, mark = "", "  "
		}
		if c.Field == "description" {
			for _, line := range wrap(text.Cut(text.Line(changedWords(c.Words)), 4000), p.room()-4) {
				p.put(plain, "", "    "+line)
			}
		}
	}
	if more := len(changes) - maxChanges; more > 0 {
		p.row(plain, "", dim, "… and "+text.Count(more, "other")+"; --json has them all")
	}
}

func shortDigest(s string) string {
	if strings.HasPrefix(s, "sha256:") {
		return fmt.Sprintf("%.19s", s)
	}
	return s
}

// nearWords is how many kept words are shown on each side of a change.
const nearWords = 5

// changedWords marks words as `git diff --word-diff` does.
func changedWords(spans []diff.Span) string {
	if !slices.ContainsFunc(spans, func(s diff.Span) bool { return s.Kind != diff.Kept }) {
		return "Only its spacing changed."
	}
	var out []string
	for i, span := range spans {
		switch words := strings.Fields(span.Text); {
		case span.Kind == diff.Added:
			out = append(out, "{+"+span.Text+"+}")
		case span.Kind == diff.Removed:
			out = append(out, "[-"+span.Text+"-]")
		case len(words) <= 2*nearWords:
			out = append(out, span.Text)
		default:
			if i > 0 {
				out = append(out, words[:nearWords]...)
			}
			if out = append(out, "…"); i < len(spans)-1 {
				out = append(out, words[len(words)-nearWords:]...)
			}
		}
	}
	return strings.Join(out, " ")
}
