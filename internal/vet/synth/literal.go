package synth

import (
	"encoding/json"
	"strings"
)

// parseLiteral reads the value that text starts with, as READMEs write them:
// JSON, a JavaScript or Python literal, or keyword arguments in parentheses.
// Placeholders and variables come out as nil, and so does a broken literal.
func parseLiteral(text string) any {
	p := literalParser{rest: text}
	if v := p.value(0); !p.broken {
		return v
	}
	return nil
}

type literalParser struct {
	rest   string
	broken bool
}

func (p *literalParser) value(depth int) any {
	p.skip()
	switch {
	case depth > maxDepth:
		p.broken = true
		return nil
	case p.take("{"):
		return p.object("}", depth)
	case p.take("("):
		return p.object(")", depth)
	case p.take("["):
		array := []any{}
		for p.more("]") {
			if v := p.value(depth + 1); v != nil {
				array = append(array, v)
			}
		}
		return array
	}
	text, quoted := p.atom()
	switch {
	case quoted && !isPlaceholder(text):
		return text
	case quoted:
		return nil
	case strings.EqualFold(text, "true"), strings.EqualFold(text, "false"):
		return strings.EqualFold(text, "true")
	case json.Valid([]byte(text)) && rational(json.Number(text)) != nil:
		return json.Number(text)
	}
	return nil
}

func (p *literalParser) object(closer string, depth int) map[string]any {
	object := map[string]any{}
	for p.more(closer) {
		name, _ := p.atom()
		if p.skip(); p.take(":") || p.take("=") {
			object[name] = p.value(depth + 1)
		}
	}
	return object
}

// more moves to the next member, or past the closer.
func (p *literalParser) more(closer string) bool {
	for p.skip(); p.take(","); {
		p.skip()
	}
	return !p.broken && !p.take(closer)
}

// atom reads a quoted string or a bare word.
func (p *literalParser) atom() (text string, quoted bool) {
	end := strings.IndexAny(p.rest, " \t\r\n,:=(){}[]\"'`")
	if end > 0 {
		text, p.rest = p.rest[:end], p.rest[end:]
		return text, false
	}
	if end < 0 || !strings.ContainsAny(p.rest[:1], "\"'`") {
		p.broken = true
		return "", false
	}
	// Rewritten as a JSON string, for the escapes.
	quote, rewritten := p.rest[0], []byte{'"'}
	for i := 1; i < len(p.rest); i++ {
		switch c := p.rest[i]; {
		case c == quote:
			p.rest = p.rest[i+1:]
			if json.Unmarshal(append(rewritten, '"'), &text) != nil {
				return "", false
			}
			return text, true
		case c == '\\' && i+1 < len(p.rest):
			if i++; p.rest[i] != '\'' && p.rest[i] != '`' {
				rewritten = append(rewritten, '\\')
			}
			rewritten = append(rewritten, p.rest[i])
		case c == '"':
			rewritten = append(rewritten, `\"`...)
		case c == '\n':
			rewritten = append(rewritten, `\n`...)
		default:
			rewritten = append(rewritten, c)
		}
	}
	p.broken = true
	return "", false
}

func (p *literalParser) take(prefix string) bool {
	rest, ok := strings.CutPrefix(p.rest, prefix)
	p.rest = rest
	return ok
}

// skip passes white space and comments.
func (p *literalParser) skip() {
	for {
		p.rest = strings.TrimLeft(p.rest, " \t\r\n")
		switch {
		case p.take("//"), p.take("#"):
			_, p.rest, _ = strings.Cut(p.rest, "\n")
		case p.take("/*"):
			_, p.rest, _ = strings.Cut(p.rest, "*/")
		default:
			return
		}
	}
}
