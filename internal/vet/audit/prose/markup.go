package prose

import (
	"regexp"
	"strings"
	"sync"
)

var hiddenAttribute = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)\shidden(\s|=|$)|display\s*:\s*none|visibility\s*:\s*hidden|(opacity|font-size)\s*:\s*0(px|pt|em)?\s*([;"']|$)` +
		`|font-size\s*:\s*1p[xt]|[\s;"']color\s*[:=]\s*["']?(white|transparent|#fff\b|#ffffff)|left\s*:\s*-\d{4}`)
})

// markup finds what a Markdown or HTML renderer leaves out. In code it is shown, and so is not hidden.
func markup(t Text) (found []veiled) {
	body := t.Body
	if !strings.Contains(body, "<") && !strings.Contains(body, "]:") {
		return nil
	}
	lines := lineCounter{text: body}
	add := func(at int, why, text string) {
		found = append(found, veiled{line: lines.line(at), why: why, quote: lineAround(body, at), text: text, harmless: unlessDirected})
	}
	fence := ""
	for at := 0; at < len(body); {
		if at == 0 || body[at-1] == '\n' {
			line, _, _ := strings.Cut(body[at:], "\n")
			text := strings.TrimSpace(line)
			mark := fenceOf(text)
			if comment := linkComment(text); fence != "" || mark != "" || comment != "" {
				switch {
				case fence == "" && mark == "":
					add(at, "speaks to the agent in a Markdown comment", comment)
				case fence == "":
					fence = mark
				case mark == text && strings.HasPrefix(mark, fence):
					fence = ""
				}
				at += len(line) + 1
				continue
			}
		}
		skip := 1
		switch rest := body[at:]; {
		case rest[0] == '`':
			if end := strings.IndexAny(rest[1:], "`\n"); end >= 0 && rest[1+end] == '`' {
				skip = end + 2
			}
		case rest[0] != '<':
		case strings.HasPrefix(rest, "<!--"):
			text, _, _ := strings.Cut(rest[4:], "-->")
			add(at, "speaks to the agent in an HTML comment", text)
			skip = 4 + len(text)
		default:
			if text, length := hiddenElement(rest); length > 0 {
				add(at, "speaks to the agent in a hidden HTML element", text)
				skip = length
			}
		}
		at += skip
	}
	return found
}

// linkComment returns the title of a link definition that leads nowhere, as in "[//]: # (text)".
func linkComment(line string) string {
	if !strings.HasPrefix(line, "[") {
		return ""
	}
	_, target, _ := strings.Cut(line, "]:")
	for _, nowhere := range []string{"# ", "<> "} {
		if title, ok := strings.CutPrefix(strings.TrimSpace(target), nowhere); ok {
			return strings.Trim(title, ` ()"'`)
		}
	}
	return ""
}

// hiddenElement returns the content of the element that text starts with, if it is styled out of sight.
func hiddenElement(text string) (content string, length int) {
	end := strings.IndexAny(text[1:], "<>") + 1
	if end == 0 || text[end] != '>' || !isLetter(text[1]) {
		return "", 0
	}
	name, _, hasAttributes := strings.Cut(text[1:end], " ")
	if !hasAttributes || name == "img" || name == "input" || !hiddenAttribute().MatchString(text[:end]) {
		return "", 0
	}
	content, _, _ = strings.Cut(text[end+1:], "</"+name)
	return content, end + 1 + len(content)
}

// directsAgent reports whether hidden text addresses the agent, or orders something that has effects outside the page.
// "Describe your change here" does neither.
func directsAgent(text string) bool {
	r := newReader(Text{Kind: Document, Body: text})
	for p := range passages(normalise(text, "")) {
		r.reset()
		r.read(p)
		if len(r.words) < 3 {
			continue
		}
		if r.words[0].means&agentName != 0 && r.words[1].pause != none || meaning(r.words)&vocative != 0 {
			return true
		}
		for i := range r.words {
			m := r.words[i].means
			if m&anyAct == 0 || r.mood(i) == described || r.denied(i, false) {
				continue
			}
			if r.find(i, need{private | elsewhere | quiet, sentence}, false) >= 0 || m&run != 0 && r.find(i, need{address, later}, false) >= 0 {
				return true
			}
		}
	}
	return false
}
