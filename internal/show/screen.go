package show

import (
	"cmp"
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

func (t tone) style() style { return map[tone]style{good: green, caution: yellow, bad: red}[t] }

// page builds a screenful. All that writes to it escapes the text, but for put.
type page struct {
	Screen
	strings.Builder
}

func newPage(screen Screen) *page {
	screen.Width = min(max(cmp.Or(screen.Width, 100), 43), 120)
	return &page{Screen: screen}
}

func (p *page) paint(s style, words string) string {
	if !p.Colour || s == plain || words == "" {
		return words
	}
	return "\x1b[" + string(s) + "m" + words + "\x1b[0m"
}

// gutter is the width of the column of labels.
const gutter = 13

// room is the width beside the labels.
func (p *page) room() int { return p.Width - gutter }

// put writes a label, and beside it a line that is already escaped and painted.
func (p *page) put(labelStyle style, label, line string) {
	label = text.Cut(text.Line(label), gutter-1)
	p.WriteString(p.paint(labelStyle, label) + strings.Repeat(" ", gutter-utf8.RuneCountInString(label)) + line + "\n")
}

// row writes a label and, wrapped beside it in about three lines at most, some words.
func (p *page) row(labelStyle style, label string, s style, words string) {
	parts := strings.Split(text.Line(text.Cut(words, 4000)), " ")
	for i, part := range parts {
		if strings.Contains(part, "/") {
			parts[i] = middle(part, p.room())
		}
	}
	for _, line := range wrap(text.Cut(strings.Join(parts, " "), max(3*p.room()-20, 180)), p.room()) {
		p.put(labelStyle, label, p.paint(s, line))
		label = ""
	}
}

// line writes as much of some words as fits on one line.
func (p *page) line(s style, words string) {
	p.put(plain, "", p.paint(s, text.Cut(text.Line(words), p.room())))
}

// maxCommand is the longest command that is shown. A part of one is of no use.
const maxCommand = 600

// command writes a shell command so that it can be pasted: whole, and broken only between words.
func (p *page) command(label, command string) {
	if len(command) > maxCommand || text.Line(command) != command {
		p.row(bold, label, dim, "The command cannot be shown here as it is; --json has it.")
		return
	}
	line := ""
	for _, word := range shellWords(command) {
		if line != "" && utf8.RuneCountInString(line+word)+3 > p.room() {
			p.put(bold, label, line+` \`)
			label, line = "", " "
		}
		if line != "" {
			line += " "
		}
		line += word
	}
	p.put(bold, label, line)
}

// shellWords splits at the spaces that are not quoted, and keeps the quotes.
func shellWords(command string) (words []string) {
	start, quote := 0, byte(0)
	for i := 0; i < len(command); i++ {
		switch c := command[i]; {
		case c == '\\' && quote != '\'':
			i++
		case c == quote:
			quote = 0
		case quote != 0:
		case c == '\'' || c == '"':
			quote = c
		case c == ' ':
			words, start = append(words, command[start:i]), i+1
		}
	}
	return append(words, command[start:])
}

// middle shortens a path or a host to n characters. Its end tells the most, so more of that is kept.
func middle(s string, n int) string {
	runes := []rune(s)
	if len(runes) <= n {
		return s
	}
	head := n / 3
	return string(runes[:head]) + "…" + string(runes[len(runes)-(n-head-1):])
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
