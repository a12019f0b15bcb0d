package policy

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"belljar/internal/text"
)

// rewrite changes the text of a sound policy as little as it can, so that it reads as want.
func rewrite(data []byte, want *Policy) ([]byte, error) {
	want, wanted, err := asRead(want)
	if err != nil {
		return nil, err
	}
	have, top, err := parse(data)
	if err != nil {
		return nil, err
	}
	if same(have, wanted) && want.Verdict == "" && len(want.Unallowed) == 0 {
		return data, nil
	}
	content := text.Decode(data)
	if top.Style&yaml.FlowStyle != 0 && !strings.Contains(content, "#") {
		return want.Format(), nil // It is JSON, with no comment to lose.
	}
	e := editor{strings.Split(strings.TrimSuffix(content, "\n"), "\n"), map[int][]string{}, map[int]bool{}}
	e.change(top, have, want)
	edited := e.String()
	if got, err := Parse([]byte(edited)); err != nil || !same(got, wanted) {
		return nil, errors.New("its layout is not one that belljar can edit; make the change in an editor")
	}
	if bytes.Contains(data, []byte("\r\n")) {
		edited = strings.ReplaceAll(edited, "\n", "\r\n")
	}
	if bytes.HasPrefix(data, []byte("\uFEFF")) {
		edited = "\uFEFF" + edited
	}
	return []byte(edited), nil
}

// asRead returns p as it reads back, with and without what is only written.
func asRead(p *Policy) (whole, read *Policy, err error) {
	if read, err = Parse(p.Format()); err != nil {
		_, cause, _ := strings.Cut(err.Error(), ": ") // The line is not one of the user's file.
		return nil, nil, fmt.Errorf("the change would break it: %s", cause)
	}
	whole = new(*read)
	whole.Verdict, whole.Unallowed = p.Verdict, p.Unallowed
	return whole, read, nil
}

// same compares what two policies mean. Notes do not count.
func same(a, b *Policy) bool {
	return !slices.ContainsFunc(sections(), func(s section) bool {
		return !slices.EqualFunc(s.write(a), s.write(b), func(x, y entry) bool { return x.text == y.text })
	})
}

func (e *editor) change(top *yaml.Node, have, want *Policy) {
	if want.Verdict != "" {
		at := slices.IndexFunc(e.lines, func(line string) bool { return strings.HasPrefix(line, verdictPrefix) })
		if at >= 0 {
			e.dropped[at] = true
		}
		e.add(max(at, 0), verdictLine(want))
	}
	margin := e.margin(top.Content[0].Line - 1)
	// A new section goes after the last one that comes before it in Format's order.
	next := e.trim(span{top.Content[0].Line - 1, e.limit(top, 0)}).end
	for _, s := range sections() {
		i := 0
		for i < len(top.Content) && top.Content[i].Value != s.key {
			i += 2
		}
		differs := !slices.Equal(s.write(have), s.write(want))
		if i == len(top.Content) {
			if differs || s.key == "hosts" && len(want.Unallowed) > 0 {
				e.add(next, indented(margin, append(s.heading(), s.lines(want)...))...)
			}
			continue
		}
		key, value := top.Content[i], top.Content[i+1]
		whole := span{key.Line - 1, e.limit(top, i)}
		own := e.trim(whole)
		prefix := margin + indent
		isBlock := s.shape != single && value.Style&yaml.FlowStyle == 0 && len(value.Content) > 0 && (s.shape != list || value.Kind == yaml.SequenceNode)
		if isBlock {
			prefix = e.margin(value.Line - 1)
		}
		switch {
		case !differs:
		case isBlock:
			e.changeEntries(s, value, own, want)
		default:
			e.changeSection(s, key, value, own, want)
		}
		// Indented comments below a section are part of it.
		for next = own.end; next < whole.end && len(e.margin(next)) > len(margin) && isComment(e.lines[next]); {
			next++
		}
		if s.key == "hosts" {
			e.suggest(want.Unallowed, whole, next, prefix)
		}
	}
}

// limit is where the ith key's section ends at the latest.
func (e *editor) limit(top *yaml.Node, i int) int {
	if i+2 < len(top.Content) {
		return top.Content[i+2].Line - 1
	}
	for at := top.Content[i].Line; at < len(e.lines); at++ {
		if strings.HasPrefix(e.lines[at], "...") || strings.HasPrefix(e.lines[at], "---") {
			return at
		}
	}
	return len(e.lines)
}

// changeSection writes a section anew, and keeps the comments from the ends of its lines.
func (e *editor) changeSection(s section, key, value *yaml.Node, own span, want *Policy) {
	bare := *want
	bare.Unallowed = nil
	lines := s.lines(&bare)
	if notes := commentsIn(key, value); notes != "" && !strings.Contains(strings.Join(lines, "\n"), notes) {
		lines[0] += "  " + notes
	}
	e.drop(own)
	e.add(own.start, indented(e.margin(own.start), lines)...)
}

// changeEntries edits a section that has a line or more for each entry.
func (e *editor) changeEntries(s section, value *yaml.Node, own span, want *Policy) {
	items, _ := s.items(value) // The file was parsed before.
	old, spans, byID := make([]entry, len(items)), make([]span, len(items)), map[string][]int{}
	for i, end := len(items)-1, own.end; i >= 0; i-- {
		var alone Policy
		_ = s.read(&alone, items[i])
		old[i] = s.write(&alone)[0]
		start := cmp.Or(items[i].name, items[i].value).Line - 1
		for s.shape == list && start > own.start+1 && !strings.HasPrefix(strings.TrimSpace(e.lines[start]), "-") {
			start--
		}
		spans[i], end = e.trim(span{start, end}), start
		byID[old[i].id] = slices.Insert(byID[old[i].id], 0, i)
	}
	prefix, at, last, kept := e.margin(value.Line-1), own.start+1, -1, map[int]bool{}
	if len(items) > 0 {
		at = spans[0].start
	}
	for _, now := range s.write(want) {
		candidates := byID[now.id]
		n := slices.IndexFunc(candidates, func(i int) bool { return i > last || s.shape == indexed })
		if n < 0 {
			e.add(at, now.lines(prefix)...)
			continue
		}
		last = candidates[n]
		at = spans[last].end
		if kept[last] = now == old[last]; !kept[last] {
			if now.note == old[last].note {
				now.note = strings.TrimPrefix(commentsIn(items[last].name, items[last].value), "#")
			}
			e.add(spans[last].start, now.lines(prefix)...)
		}
	}
	for i := range spans {
		if !kept[i] {
			e.drop(spans[i])
		}
	}
}

// suggest adds, as comments, the hosts that a section does not mention yet.
func (e *editor) suggest(hosts []Host, section span, at int, prefix string) {
	for _, host := range hosts {
		suggestion := hostEntry(host)
		if !slices.ContainsFunc(e.lines[section.start:max(section.start, section.end)], func(line string) bool { return strings.Contains(line+" ", suggestion.text+" ") }) {
			e.add(at, suggestion.lines(prefix+"# ")...)
		}
	}
}

// commentsIn joins the comments that end the lines of some nodes.
func commentsIn(nodes ...*yaml.Node) string {
	var all []string
	for _, node := range nodes {
		if node != nil {
			all = append(all, node.LineComment, commentsIn(node.Content...))
		}
	}
	return strings.Join(slices.DeleteFunc(all, func(s string) bool { return s == "" }), "  ")
}
