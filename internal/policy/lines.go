package policy

import "strings"

// An editor collects changes to a file's lines, counted from 0, which keep their numbers until the end.
type editor struct {
	lines []string
	// added holds new lines by the line that they come before.
	added   map[int][]string
	dropped map[int]bool
}

// A span is the lines from start up to end.
type span struct{ start, end int }

func isComment(line string) bool { return strings.HasPrefix(strings.TrimSpace(line), "#") }

func indented(margin string, lines []string) []string {
	for i, line := range lines {
		if line != "" {
			lines[i] = margin + line
		}
	}
	return lines
}

func (e *editor) margin(at int) string {
	return e.lines[at][:len(e.lines[at])-len(strings.TrimLeft(e.lines[at], " \t\u00a0"))]
}

// trim takes the comments and empty lines off the end of a span.
func (e *editor) trim(s span) span {
	for s.end > s.start+1 && (isComment(e.lines[s.end-1]) || strings.TrimSpace(e.lines[s.end-1]) == "") {
		s.end--
	}
	return s
}

func (e *editor) add(before int, lines ...string) {
	e.added[before] = append(e.added[before], lines...)
}

// drop removes a span, all but the lines that are only a comment.
func (e *editor) drop(s span) {
	for at := s.start; at < s.end; at++ {
		e.dropped[at] = !isComment(e.lines[at])
	}
}

func (e *editor) String() string {
	var lines []string
	for at := range len(e.lines) + 1 {
		if lines = append(lines, e.added[at]...); at < len(e.lines) && !e.dropped[at] {
			lines = append(lines, e.lines[at])
		}
	}
	return strings.Join(lines, "\n") + "\n"
}
