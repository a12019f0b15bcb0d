package edit

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"belljar/internal/text"
)

// quote writes a string so that all three formats read it alike.
func quote(word string) string {
	var out strings.Builder
	for _, r := range word {
		switch {
		case r == '"', r == '\\':
			out.WriteString(`\` + string(r))
		case r <= 0xffff && !unicode.IsPrint(r):
			fmt.Fprintf(&out, `\u%04x`, r)
		default:
			out.WriteRune(r)
		}
	}
	return `"` + out.String() + `"`
}

func written(value any) string {
	switch value := value.(type) {
	case string:
		return quote(value)
	case []string:
		items := make([]string, len(value))
		for i, word := range value {
			items[i] = quote(word)
		}
		return "[" + strings.Join(items, ", ") + "]"
	}
	return "{}"
}

func (d *document) replace(n *node, value any) {
	if n.keyEnd > 0 && (n.start == n.end || n.kind != scalar && !n.bracketed) {
		// In YAML, nothing or a block gives way to a value on the key's line.
		d.put(n.keyEnd, max(n.end, d.skip(n.keyEnd)+1), d.equals+written(value))
		return
	}
	d.put(n.start, n.end, written(value))
}

var bareKey = text.Pattern(`^[A-Za-z_][\w-]+$`)

func (d *document) addPair(parent *node, key string, value any, after []string) error {
	pair := quote(key)
	if d.bareKeys && bareKey().MatchString(key) {
		pair = key
	}
	pair += d.equals + written(value)
	var sibling *node
	for _, c := range parent.children {
		if !c.header && !c.implied && (sibling == nil || !slices.Contains(after, sibling.key)) {
			sibling = c
		}
	}
	switch {
	case sibling != nil:
		d.addAfter(parent, sibling, []string{d.source[sibling.from:sibling.keyStart] + pair})
	case parent.header:
		d.put(d.lineEnd(parent.end), d.lineEnd(parent.end), d.newline(parent.end)+pair)
	case parent.bracketed && len(parent.children) == 0:
		d.put(parent.start+1, parent.start+1, pair)
	default:
		return ErrLayout
	}
	return nil
}

// separator goes between a child and a new one beside it. It follows the child's own layout.
func (d *document) separator(parent, child *node) string {
	lead := d.source[d.lineStart(child.from):child.from]
	switch {
	case parent.bracketed && strings.TrimSpace(lead) != "":
		return ", "
	case parent.bracketed:
		return "," + d.newline(child.from) + lead
	case parent.kind == list:
		return d.newline(child.from) + lead + "- "
	}
	return d.newline(child.from) + strings.ReplaceAll(lead, "-", " ")
}

func (d *document) addBefore(parent, child *node, texts []string) {
	separator, at := d.separator(parent, child), child.start
	d.put(at, at, strings.Join(texts, separator)+separator)
}

func (d *document) addAfter(parent, child *node, texts []string) {
	separator, end := d.separator(parent, child), d.lineEnd(child.end)
	added := separator + strings.Join(texts, separator)
	rest, hasComma := strings.CutPrefix(strings.TrimSpace(d.source[child.end:end]), ",")
	switch {
	case !parent.bracketed:
		d.put(end, end, added)
	case separator == ", " || !strings.HasPrefix(strings.TrimSpace(rest), d.comment):
		d.put(child.end, child.end, added)
	case hasComma: // The comment stays on the line of what it is about.
		d.put(end, end, added[1:]+",")
	default:
		d.put(child.end, child.end, ",")
		d.put(end, end, added[1:])
	}
}

// remove takes out a child and its comma, and its line if no comment is left on it.
func (d *document) remove(parent, child *node) {
	from, to, i := child.from, child.end, slices.Index(parent.children, child)
	if parent.bracketed && i > 0 && strings.Trim(d.source[min(parent.children[i-1].end, from):from], " ") == "," {
		d.put(parent.children[i-1].end, to, "")
		return
	}
	if comma := d.skip(to); parent.bracketed && strings.HasPrefix(d.source[comma:], ",") {
		if strings.TrimSpace(d.source[to:comma]) == "" {
			to = comma + 1
		} else {
			d.put(comma, comma+1, "")
		}
	} else if parent.bracketed && i > 0 {
		comma = d.skip(parent.children[i-1].end)
		d.put(comma, min(comma+1, len(d.source)), "")
	}
	start, end := d.lineStart(from), d.lineEnd(to)
	switch rest := strings.TrimLeft(d.source[to:end], " \t"); {
	case start > 0 && strings.TrimSpace(d.source[start:from]+rest) == "":
		from, to = len(strings.TrimSuffix(d.source[:start-1], "\r")), end
	case from == child.from:
		to = end - len(rest)
	}
	d.put(from, to, "")
}

func (d *document) lineStart(at int) int { return strings.LastIndexAny(d.source[:at], "\r\n") + 1 }

func (d *document) lineEnd(at int) int {
	if n := strings.IndexAny(d.source[at:], "\r\n"); n >= 0 {
		return at + n
	}
	return len(d.source)
}

// newline is the line end that is in use around a place.
func (d *document) newline(at int) string {
	switch before := d.source[:d.lineStart(at)]; {
	case strings.HasSuffix(before, "\r\n"), before == "" && strings.Contains(d.source, "\r\n"):
		return "\r\n"
	case strings.HasSuffix(before, "\r"):
		return "\r"
	}
	return "\n"
}

// skip passes over blanks and comments.
func (d *document) skip(at int) int {
	for {
		rest := strings.TrimLeftFunc(d.source[at:], unicode.IsSpace)
		switch at = len(d.source) - len(rest); {
		case strings.HasPrefix(rest, d.comment):
			at = d.lineEnd(at)
		case d.comment == "//" && strings.HasPrefix(rest, "/*") && strings.Contains(rest[2:], "*/"):
			at += strings.Index(rest[2:], "*/") + 4
		default:
			return at
		}
	}
}

// skipAll also passes over one of some marks.
func (d *document) skipAll(at int, marks string) int {
	if at = d.skip(at); at < len(d.source) && strings.IndexByte(marks, d.source[at]) >= 0 {
		return d.skip(at + 1)
	}
	return at
}

// closeAfter ends a bracketed node, whose last child ends at a place.
func (d *document) closeAfter(n *node, at int) { n.end = min(d.skipAll(at, ",")+1, len(d.source)) }
