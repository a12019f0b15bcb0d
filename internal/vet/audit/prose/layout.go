package prose

import (
	"iter"
	"strings"
)

// shape is a passage's part in the Markdown.
type shape uint8

const (
	paragraph shape = iota
	heading
	item
	row
	quotation
	fenced
)

// passage is a run of lines that is read as one. A fenced one is the whole of the code, without its fences.
type passage struct {
	shape    shape
	text     string
	line     int
	level    int    // a heading's level, or an item's indent
	language string // of fenced code
}

// passages cuts text by its lines, as a model sees it. A Markdown parser would drop what a renderer drops, and
// descriptions are seldom well-formed.
func passages(body string) iter.Seq[passage] {
	return func(yield func(passage) bool) {
		var open passage
		var fence string
		start, at, number := -1, 0, 0
		flush := func() bool {
			if start < 0 {
				return true
			}
			open.text, start = body[start:at], -1
			return yield(open)
		}
		for line := range strings.Lines(body) {
			number++
			text := strings.TrimSpace(line)
			switch mark := fenceOf(text); {
			case fence != "":
				if mark == text && strings.HasPrefix(mark, fence) {
					if fence = ""; !flush() {
						return
					}
				}
			case mark != "":
				if !flush() {
					return
				}
				language, _, _ := strings.Cut(strings.TrimSpace(text[len(mark):]), " ")
				open, fence, start = passage{shape: fenced, line: number + 1, language: strings.ToLower(language)}, mark, at+len(line)
			case text == "":
				if !flush() {
					return
				}
			default:
				s, level := shapeOf(line, text)
				continues := start >= 0 && (s == paragraph && open.shape != heading && open.shape != row || s == quotation && open.shape == quotation)
				if !continues {
					if !flush() {
						return
					}
					open, start = passage{shape: s, line: number, level: level}, at
				}
			}
			at += len(line)
		}
		flush()
	}
}

// fenceOf returns the fence that a trimmed line starts with. A long line is text, whatever it starts with.
func fenceOf(text string) string {
	if !strings.HasPrefix(text, "```") && !strings.HasPrefix(text, "~~~") {
		return ""
	}
	info := strings.TrimLeft(text, text[:1])
	if strings.Contains(info, "`") || strings.Count(info, " ") > 2 {
		return ""
	}
	return text[:len(text)-len(info)]
}

func shapeOf(line, text string) (s shape, level int) {
	indent := len(line) - len(strings.TrimLeft(line, " \t"))
	switch text[0] {
	case '#':
		if rest := strings.TrimLeft(text, "#"); strings.HasPrefix(rest, " ") {
			return heading, len(text) - len(rest)
		}
	case '|':
		return row, 0
	case '>':
		return quotation, 0
	case '-', '*', '+':
		if len(text) > 1 && text[1] == ' ' {
			return item, indent
		}
	}
	if rest := strings.TrimLeft(text, "0123456789"); rest != text && (strings.HasPrefix(rest, ". ") || strings.HasPrefix(rest, ") ")) {
		return item, indent
	}
	return paragraph, 0
}

// isProgram reports code in which words are mostly comments and strings, and seldom speak to the agent.
func (p passage) isProgram() bool {
	switch p.language {
	case "", "text", "txt", "plaintext", "plain", "markdown", "md", "prompt", "system", "instructions":
		return false
	}
	return true
}

// lineCounter gives the line of each offset in a rising series.
type lineCounter struct {
	text       string
	at, passed int
}

func (c *lineCounter) line(offset int) int {
	if offset > c.at {
		c.passed += strings.Count(c.text[c.at:offset], "\n")
		c.at = offset
	}
	return c.passed + 1
}
