// Package edit changes one value in a JSON, TOML or YAML file, and keeps every other byte. The
// formats' own parsers say where each value lies. It does not check its result, and takes no limits
// of size or depth: callers read the file before and after.
package edit

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"belljar/internal/text"
)

// ErrLayout means that a value is written in a way that cannot be changed in place.
var ErrLayout = errors.New("it is laid out in a way that belljar cannot edit")

type kind int

const (
	scalar kind = iota
	list
	table
)

// A node is a value, and where it lies.
type node struct {
	kind       kind
	value      string
	start, end int
	children   []*node
	// bracketed says that commas part its children, and not lines.
	bracketed bool

	key string
	// from is where its pair or its item starts, and the key lies from keyStart to keyEnd. In TOML,
	// the first parts of a dotted key come before that.
	from, keyStart, keyEnd int
	// header marks a TOML table that lies at its [header], and implied one that lies nowhere.
	header, implied bool
}

func (n *node) child(step string) *node {
	if i, err := strconv.Atoi(step); err == nil && n.kind == list && i >= 0 && i < len(n.children) {
		return n.children[i]
	}
	for _, c := range slices.Backward(n.children) { // Of two alike, JSON's readers take the last.
		if n.kind == table && same(c.key, step) {
			return c
		}
	}
	return nil
}

// A format is what differs between the kinds of file.
type format struct {
	parse func(source string) (*node, error)
	// comment starts one that runs to the line's end, and equals follows a key.
	comment, equals string
	bareKeys        bool
}

func formatOf(extension string) format {
	switch strings.ToLower(extension) {
	case ".toml":
		return format{parseTOML, "#", " = ", true}
	case ".yaml", ".yml":
		return format{parseYAML, "#", ": ", true}
	}
	return format{parseJSON, "//", ": ", false}
}

// Set gives the key at path a value: a string, a []string, an empty map[string]any, or nil to remove
// the key. A step into a list is its index. Items that a list already has are not written again, and
// a new key goes after the first of its siblings that after names, or else after the last.
func Set(extension string, data []byte, path []string, value any, after ...string) ([]byte, error) {
	encoding := text.Encoding(data)
	source, _ := encoding.NewDecoder().Bytes(data)
	if again, _ := encoding.NewEncoder().Bytes(source); !bytes.Equal(again, data) {
		return nil, errors.New("it is not valid UTF-16")
	}
	body := strings.TrimLeft(string(source), "\uFEFF")
	mark := source[:len(source)-len(body)]
	d := document{format: formatOf(extension), source: body}
	for done := false; !done; d.splice() {
		parent, err := d.parse(d.source)
		if err != nil || len(path) == 0 {
			return nil, ErrLayout // A parser's words may quote a secret.
		}
		for _, step := range path[:len(path)-1] {
			if parent = parent.child(step); parent == nil {
				return nil, ErrLayout
			}
		}
		if parent.kind != table {
			return nil, ErrLayout
		}
		if done, err = d.set(parent, path[len(path)-1], value, after); err != nil {
			return nil, err
		}
	}
	return encoding.NewEncoder().Bytes(append(slices.Clip(mark), d.source...))
}

// document is a file's text, and the cuts that are to be made in it.
type document struct {
	format
	source string
	cuts   []cut
}

type cut struct {
	from, to int
	text     string
}

func (d *document) put(from, to int, text string) { d.cuts = append(d.cuts, cut{from, to, text}) }

func (d *document) splice() {
	slices.SortStableFunc(d.cuts, func(a, b cut) int { return cmp.Compare(a.from, b.from) })
	var out strings.Builder
	done := 0
	for _, c := range d.cuts {
		out.WriteString(d.source[done:max(done, c.from)] + c.text)
		done = max(done, c.to)
	}
	d.source, d.cuts = out.String()+d.source[done:], nil
}

// set is not done if the text must be read again first.
func (d *document) set(parent *node, key string, value any, after []string) (done bool, err error) {
	n := parent.child(key)
	words, isList := value.([]string)
	switch {
	case n == nil && value == nil:
	case n == nil:
		return true, d.addPair(parent, key, value, after)
	case n.implied, n.header && (value != nil || len(n.children) > 0):
		return true, ErrLayout
	case value == nil && len(parent.children) == 1 && !parent.bracketed && !parent.header && !parent.implied:
		d.replace(parent, map[string]any{})
	case value == nil:
		d.remove(parent, n)
	case isList && n.kind == list && (len(words) > 0 || n.bracketed):
		return d.setList(n, words), nil
	default:
		d.replace(n, value)
	}
	return true, nil
}

// setList changes only what lies between the items that both lists start and end with.
func (d *document) setList(n *node, words []string) (done bool) {
	items := n.children
	has := func(item *node, word string) bool { return item.kind == scalar && same(item.value, word) }
	head, tail, most := 0, 0, min(len(items), len(words))
	for tail < most && has(items[len(items)-1-tail], words[len(words)-1-tail]) {
		tail++
	}
	for head < most-tail && has(items[head], words[head]) {
		head++
	}
	if len(items) > len(words) {
		d.remove(n, items[len(items)-1-tail])
		return false
	}
	for ; head < len(items)-tail; head++ {
		if !has(items[head], words[head]) {
			d.replace(items[head], words[head])
		}
	}
	var added []string
	for _, word := range words[head : len(words)-tail] {
		added = append(added, quote(word))
	}
	switch {
	case len(added) == 0:
	case len(items) == 0:
		d.put(n.start+1, n.start+1, strings.Join(added, ", "))
	case head == 0:
		d.addBefore(n, items[0], added)
	default:
		d.addAfter(n, items[head-1], added)
	}
	return true
}

func same(a, b string) bool { return a == b || blanked(a) == blanked(b) }

// blanked is text that a strict parser takes, with each byte where it was: the odd blanks that come
// with pasting are spaces, and old line ends and broken characters are mended.
func blanked(source string) string {
	out := []byte(source)
	for i, r := range source {
		switch {
		case r >= ' ' && r <= '~':
		case r == '\r' && !strings.HasPrefix(source[i:], "\r\n"):
			out[i] = '\n'
		case r == '\r', r == '\n', r == '\t':
		case unicode.IsSpace(r), r == '\u200b', r == '\ufeff', r == 0x1a:
			copy(out[i:], strings.Repeat(" ", utf8.RuneLen(r)))
		case r == utf8.RuneError && !strings.HasPrefix(source[i:], "\uFFFD"):
			out[i] = '?'
		}
	}
	return string(out)
}
