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

// Installed is one row of the table of what clients are set up with.
type Installed struct {
	Name, Kind, Client, Target string
	Disabled, Guarded          bool
	// Reason says why it has no report, and Caveat what its report does not cover.
	Reason, Caveat string
	// View is nil if it was not vetted.
	View *View
}

// standing is a row's result, from the worst to the best.
type standing int

const (
	blocked standing = iota
	toReview
	notVetted
	partlyVetted
	passed
)

func (i Installed) standing() standing {
	switch {
	case i.View == nil:
		return notVetted
	case i.View.Remaining == report.Block:
		return blocked
	case i.View.Remaining != report.Pass:
		return toReview
	case i.View.Examined != report.Full || i.Caveat != "":
		return partlyVetted
	}
	return passed
}

func (s standing) String() string {
	return [...]string{"block", "review", "not vetted", "pass in part", "pass"}[s]
}

// WorstFirst orders rows. What was not vetted comes before all that passed.
func WorstFirst(a, b Installed) int {
	if a.View == nil || b.View == nil {
		return cmp.Compare(a.standing(), b.standing())
	}
	return cmp.Or(cmp.Compare(a.standing(), b.standing()), cmp.Compare(a.View.Score, b.View.Score))
}

// notes go under a row.
func (i Installed) notes() []string {
	notes := []string{i.Reason, i.Caveat}
	if v := i.View; v != nil {
		var codes []string
		for _, g := range v.groups() {
			if g.Severity != report.Note && g.Accepted == nil {
				codes = append(codes, fmt.Sprintf("%s (%s)", g.Code, g.Severity))
			}
		}
		notes = append(notes, text.List(codes, 4), v.Acceptances())
		if v.Sandbox.Reason != nil {
			notes = append(notes, "It did not start: "+spaced(*v.Sandbox.Reason)+".")
		}
	}
	return slices.DeleteFunc(notes, func(note string) bool { return note == "" })
}

// InstalledTable lays rows out in the order given, with their results if they were to be vetted.
func InstalledTable(rows []Installed, vetted bool, screen Screen) string {
	table := [][]string{{"NAME", "KIND", "CLIENT", "TARGET"}}
	if vetted {
		table[0] = []string{"VERDICT", "GRADE", "EXAMINED", "NAME", "CLIENT", "TARGET"}
	}
	tally := map[standing]int{}
	for _, row := range rows {
		name := text.Cut(text.Line(row.Name), 32)
		if row.Disabled {
			name += " (disabled)"
		}
		if row.Guarded {
			name += " (guarded)"
		}
		client, target := text.Line(cmp.Or(row.Client, "-")), middle(text.Line(cmp.Or(row.Target, "-")), 200)
		cells := []string{name, text.Line(row.Kind), client, target}
		if vetted {
			cells = []string{row.standing().String(), "-", "-", name, client, target}
			if v := row.View; v != nil {
				cells[1], cells[2] = text.Line(fmt.Sprint(v.Grade, " ", v.Score)), text.Line(string(v.Examined))
			}
		}
		table = append(table, cells)
		tally[row.standing()]++
	}

	p := newPage(screen)
	lines := aligned(table)
	p.WriteString(p.paint(bold, lines[0]) + "\n")
	for n, row := range rows {
		line := lines[n+1]
		if s := row.standing(); vetted {
			line = p.paint([...]style{red, yellow, yellow, yellow, green}[s], s.String()) + line[len(s.String()):]
		}
		p.WriteString(line + "\n")
		for _, note := range row.notes() {
			for _, part := range wrap(text.Line(text.Cut(note, 400)), p.Width-4) {
				p.WriteString("    " + p.paint(dim, part) + "\n")
			}
		}
	}
	p.gap()
	if !vetted {
		fmt.Fprintf(p, "Found %s. `belljar installed --vet` vets each.\n", text.Count(len(rows), "tool"))
		return p.String()
	}
	var counts []string
	for s := blocked; s <= passed; s++ {
		if tally[s] > 0 {
			counts = append(counts, fmt.Sprint(tally[s], " ", s))
		}
	}
	fmt.Fprintf(p, "%s: %s. --json has the full reports.\n", text.Count(len(rows), "tool"), strings.Join(counts, ", "))
	return p.String()
}

// aligned pads cells into columns.
func aligned(table [][]string) (lines []string) {
	widths := make([]int, len(table[0]))
	for _, cells := range table {
		for i, cell := range cells {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	for _, cells := range table {
		var line strings.Builder
		for i, cell := range cells {
			fmt.Fprintf(&line, "%-*s", widths[i]+2, cell)
		}
		lines = append(lines, strings.TrimRight(line.String(), " "))
	}
	return lines
}
