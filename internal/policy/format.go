package policy

import "strings"

const (
	indent        = "  "
	verdictPrefix = "# Vetted: "
)

// Format prints the policy with its comments. Names and notes may be a target's own text: whatever
// they hold, they stay one printable value or comment.
func (p *Policy) Format() []byte {
	lines := []string{"# A belljar policy. What it does not allow is refused."}
	if p.Verdict != "" {
		lines = append(lines, verdictLine(p))
	}
	lines = append(lines, "version: 1")
	for _, s := range sections() {
		if body := s.lines(p); len(s.write(p)) > 0 || s.always {
			lines = append(append(lines, s.heading()...), body...)
		}
	}
	return []byte(strings.Join(lines, "\n") + "\n")
}

func verdictLine(p *Policy) string { return comment(verdictPrefix[2:] + p.Verdict) }

func (s section) heading() []string {
	if s.about == "" {
		return nil
	}
	return []string{"", comment(s.about)}
}

// lines is a section's key and value.
func (s section) lines(p *Policy) []string {
	lines := []string{s.key + ":"}
	for _, e := range s.write(p) {
		if s.shape == single {
			lines[0] += " " + e.text
		} else {
			lines = append(lines, e.lines(indent)...)
		}
	}
	if s.key == "hosts" {
		for _, host := range p.Unallowed {
			lines = append(lines, hostEntry(host).lines(indent+"# ")...)
		}
	}
	return lines
}

func (e entry) lines(prefix string) []string {
	content := e.text
	if strings.TrimSpace(e.note) != "" {
		content += "  " + comment(e.note)
	}
	return strings.Split(prefix+strings.ReplaceAll(content, "\n", "\n"+prefix), "\n")
}
