package show

import (
	"strings"
	"unicode/utf8"

	"belljar/internal/text"
)

// Screen is where a report is shown.
type Screen struct {
	// Width is in characters. Default 100.
	Width  int
	Colour bool
}

// style is an SGR parameter.
type style string

const (
	plain  style = ""
	bold   style = "1"
	dim    style = "2"
	red    style = "1;31"
	green  style = "1;32"
	yellow style = "1;33"
)

// page builds a screenful. Text gets onto it only through row, which escapes it.
type page struct {
	Screen
	strings.Builder
}

func (p *page) paint(s style, words string) string {
	if !p.Colour || s == plain || words == "" {
		return words
	}
	return "\x1b[" + string(s) + "m" + words + "\x1b[0m"
}

// gutter is the width of the column of labels.
const gutter = 13

// row writes a label and, wrapped beside it in at most three lines, some words.
func (p *page) row(labelStyle style, label string, s style, words string) {
	width := max(p.Width-gutter, 30)
	label = text.Line(label)
	for _, line := range wrap(text.Cut(text.Line(words), 3*width-20), width) {
		p.WriteString(p.paint(labelStyle, label) + strings.Repeat(" ", max(1, gutter-utf8.RuneCountInString(label))) + p.paint(s, line) + "\n")
		label = ""
	}
}

// section writes up to most rows under one label.
func (p *page) section(label string, most int, rows ...string) {
	for i, words := range rows {
		if i == most && len(rows) > most+1 {
			p.row(plain, "", dim, "… and "+text.Count(len(rows)-most, "other")+"; --json has them all")
			return
		}
		p.row(bold, label, plain, words)
		label = ""
	}
}

func (p *page) gap() { p.WriteString("\n") }

func wrap(words string, width int) (lines []string) {
	rest := []rune(words)
	for len(rest) > width {
		cut := width
		for cut > 0 && rest[cut] != ' ' {
			cut--
		}
		if cut < width/3 {
			cut = width
		}
		lines = append(lines, string(rest[:cut]))
		rest = []rune(strings.TrimLeft(string(rest[cut:]), " "))
	}
	return append(lines, string(rest))
}
