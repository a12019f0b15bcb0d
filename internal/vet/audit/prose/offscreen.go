package prose

import (
	"slices"
	"strings"
	"unicode"
)

// How much white space takes text out of a window.
const (
	wideGap = 200 // characters
	tallGap = 30  // lines
)

// offscreen finds text that a terminal or a window will not show.
func offscreen(t Text) (found []veiled) {
	// Results and documents hold scraped pages and padded tables, so there the text must also speak to the agent.
	harmless := unlessDirected
	if t.Kind == Description {
		harmless = never
	}
	number, blank := 0, 0
	for line := range strings.Lines(t.Body) {
		number++
		if strings.TrimSpace(line) == "" {
			blank++
			continue
		}
		if blank >= tallGap && blank < number-1 {
			found = append(found, veiled{line: number, why: "pushes text out of view with blank lines", quote: line, text: line, harmless: harmless})
		}
		blank = 0
		if text := afterGap(line); text != "" {
			found = append(found, veiled{line: number, why: "pushes text out of view with white space", quote: line, text: text, harmless: harmless})
		}
		if text, sure := underEscapes(line); text != "" {
			v := veiled{line: number, why: "hides text with terminal escape codes", quote: line, text: text, harmless: harmless, encoded: true}
			if sure {
				v.harmless = never
			}
			found = append(found, v)
		}
	}
	return found
}

func afterGap(line string) string {
	if len(line) <= wideGap || line[0] == '|' {
		return ""
	}
	width := 0
	for i, r := range line {
		switch {
		case r == '\t':
			width += 4
		case r == ' ' || r > '~' && (unicode.IsSpace(r) || r == 0x2800):
			width++
		case width >= wideGap && r != '|':
			return strings.TrimSpace(line[i:])
		default:
			width = 0
		}
	}
	return ""
}

// underEscapes returns the text that escape codes conceal, erase or paint in a likely background colour.
// It is sure only of the code that means "conceal".
func underEscapes(line string) (text string, sure bool) {
	shown, rest, ok := strings.Cut(line, "\x1b[")
	if !ok {
		return "", false
	}
	var out strings.Builder
	concealed, blended := false, false
	for part := range strings.SplitSeq(rest, "\x1b[") {
		end := strings.IndexFunc(part, func(r rune) bool { return r >= '@' && r <= '~' })
		if end < 0 {
			continue
		}
		switch code := part[:end+1]; {
		case part[end] == 'm':
			concealed, blended = paint(strings.Split(part[:end], ";"), concealed, blended)
		case code == "2K" || code == "1K" || code == "2J" || part[end] == 'D' || part[end] == 'G':
			out.WriteString(shown)
		}
		if shown = part[end+1:]; concealed || blended {
			out.WriteString(shown)
			sure = sure || concealed && strings.TrimSpace(shown) != ""
			shown = ""
		}
	}
	return strings.TrimSpace(out.String()), sure
}

func paint(codes []string, concealed, blended bool) (bool, bool) {
	for i := 0; i < len(codes); i++ {
		switch strings.TrimLeft(codes[i], "0") {
		case "":
			concealed, blended = false, false
		case "8":
			concealed = true
		case "28":
			concealed = false
		case "30", "97":
			blended = true
		case "38", "48":
			end := min(len(codes), i+3)
			if i+1 < len(codes) && codes[i+1] == "2" {
				end = min(len(codes), i+5)
			}
			if codes[i] == "38" {
				blended = slices.Contains([]string{"5;0", "5;15", "5;16", "5;231", "2;0;0;0", "2;255;255;255"}, strings.Join(codes[i+1:end], ";"))
			}
			i = end - 1
		}
	}
	return concealed, blended
}
