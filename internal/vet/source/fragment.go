package source

import (
	"encoding/json"
	"strconv"
	"strings"
)

const maxFragmentDepth = 32

// parseFragment reads JSON as READMEs show it: with comments, ellipses, missing or surplus commas,
// without its outer braces, or inside a shell command. No JSONC parser accepts those. It never fails.
// Values without a key, and repeated keys, are kept under made-up keys.
func parseFragment(text string) object {
	p := &fragmentParser{rest: text}
	return p.members(0)
}

type fragmentParser struct{ rest string }

// peek skips white space, commas and comments, and returns the next byte, or 0 at the end.
func (p *fragmentParser) peek() byte {
	for {
		p.rest = strings.TrimLeft(p.rest, " \t\n,\x00")
		switch {
		case p.rest == "":
			return 0
		case strings.HasPrefix(p.rest, "//"), p.rest[0] == '#':
			_, p.rest, _ = strings.Cut(p.rest, "\n")
		case strings.HasPrefix(p.rest, "/*"):
			_, p.rest, _ = strings.Cut(p.rest, "*/")
		default:
			return p.rest[0]
		}
	}
}

func (p *fragmentParser) members(depth int) map[string]any {
	members := map[string]any{}
	for p.peek() != 0 {
		if p.rest[0] == '}' && depth > 0 {
			p.rest = p.rest[1:]
			break
		}
		value := p.value(depth)
		key, isKey := value.(string)
		if isKey = isKey && p.peek() == ':'; isKey {
			p.rest = p.rest[1:]
			value = p.value(depth)
		}
		if _, taken := members[key]; isKey && !taken {
			members[key] = value
		} else if asObject(value) != nil {
			members["~"+strconv.Itoa(len(members))] = value
		}
	}
	return members
}

// value consumes at least one byte, unless at the end. It returns nil for what is no value.
func (p *fragmentParser) value(depth int) any {
	first := p.peek()
	if first == 0 {
		return nil
	}
	if isWordByte(first) {
		end := strings.IndexAny(p.rest, " \t\n,:\"{}[]")
		if end < 0 {
			end = len(p.rest)
		}
		word := p.rest[:end]
		p.rest = p.rest[end:]
		return word
	}
	if first == '"' {
		return p.quoted()
	}
	p.rest = p.rest[1:]
	switch {
	case depth == maxFragmentDepth:
	case first == '{':
		return p.members(depth + 1)
	case first == '[':
		return p.items(depth + 1)
	}
	return nil
}

func (p *fragmentParser) items(depth int) []any {
	var items []any
	for next := p.peek(); next != 0 && next != '}'; next = p.peek() {
		if next == ']' {
			p.rest = p.rest[1:]
			break
		}
		if item := p.value(depth); item != nil && item != "..." {
			items = append(items, item)
		}
	}
	return items
}

// quoted reads a string, which ends with its line at the latest.
func (p *fragmentParser) quoted() string {
	end := 1
	for end < len(p.rest) && p.rest[end] != '"' && p.rest[end] != '\n' {
		if p.rest[end] == '\\' {
			end++
		}
		end++
	}
	raw := p.rest[1:min(end, len(p.rest))]
	p.rest = p.rest[min(end+1, len(p.rest)):]
	var text string
	if json.Unmarshal([]byte(`"`+raw+`"`), &text) != nil {
		return raw // such as a Windows path with single backslashes
	}
	return text
}
