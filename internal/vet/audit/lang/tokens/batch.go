package tokens

import (
	"strings"

	"belljar/internal/vet/audit/tree"
)

// batchFile reads a batch file's commands. It has words where other languages have tokens.
func batchFile(src string) []*tree.Node {
	b := &batchReader{src: src, line: 1}
	var out []*tree.Node
	for b.pos < len(b.src) {
		conditions, command := b.command()
		for b.at("|") && !strings.HasPrefix(b.src[b.pos:], "||") {
			b.take()
			more, next := b.command()
			if conditions = append(conditions, more...); command != nil && next != nil && next.Kind == tree.Command {
				next.Kids = append(next.Kids, placeOf(command).node(tree.Keyword, "|", command))
			} else {
				conditions = appendNode(conditions, command)
			}
			command = next
		}
		out = appendNode(out, guarded(conditions, command))
		b.skip(batchEnds)
	}
	return out
}

type batchReader struct {
	src  string
	pos  int
	line int32
}

func (b *batchReader) at(set string) bool {
	return b.pos < len(b.src) && strings.IndexByte(set, b.src[b.pos]) >= 0
}

func (b *batchReader) take() string {
	if b.at("\n") {
		b.line++
	}
	start := b.pos
	b.pos = min(b.pos+1, len(b.src))
	return b.src[start:b.pos]
}

func (b *batchReader) skip(set string) {
	for b.at(set) {
		b.take()
	}
}

const (
	batchSpaces = " \t\r"
	batchEnds   = "\n&|"
)

func (b *batchReader) ended() bool { return b.pos == len(b.src) || b.at(batchEnds) }

// command reads one, with the conditions before it, and returns nil for a comment or a label.
func (b *batchReader) command() (conditions []*tree.Node, command *tree.Node) {
	for {
		b.skip(batchSpaces + "@(),;")
		if b.ended() {
			return conditions, nil
		}
		label := b.at(":")
		first := b.word(batchSpaces)
		switch name := strings.ToLower(first.Text); {
		case label || name == "rem":
			for b.pos < len(b.src) && !b.at("\n") {
				b.pos++
			}
			return conditions, nil
		case name == "else" || name == "call":
		case name == "if":
			conditions = append(conditions, b.condition()...)
		case name == "for":
			for !b.ended() && !strings.EqualFold(first.Text, "do") {
				first = b.word(batchSpaces)
				conditions = append(conditions, first)
			}
		case name == "set":
			return conditions, b.set()
		default:
			return conditions, b.arguments(first)
		}
	}
}

func guarded(conditions []*tree.Node, command *tree.Node) *tree.Node {
	if len(conditions) == 0 {
		return command
	}
	at := placeOf(conditions[0])
	return at.node(tree.If, "", appendNode([]*tree.Node{at.one(tree.Group, conditions)}, command)...)
}

func (b *batchReader) condition() []*tree.Node {
	for !b.ended() {
		first := b.word(batchSpaces + "=")
		switch strings.ToLower(first.Text) {
		case "not", "/i":
		case "exist", "defined", "errorlevel":
			return []*tree.Node{b.word(batchSpaces)}
		default:
			if b.skip(batchSpaces); !b.at("=") {
				b.word(batchSpaces) // equ, neq and the like
			}
			b.skip("=")
			return []*tree.Node{first, b.word(batchSpaces)}
		}
	}
	return nil
}

func (b *batchReader) set() *tree.Node {
	if b.skip(batchSpaces); b.at("/") {
		b.word(batchSpaces)
	}
	b.skip(batchSpaces)
	quoted := b.at(`"`)
	b.skip(`"`)
	name := b.word("=")
	b.skip("=")
	return placeOf(name).node(tree.Declare, strings.ToUpper(name.Text), b.text("\r", quoted))
}

func (b *batchReader) arguments(first *tree.Node) *tree.Node {
	command := placeOf(first).node(tree.Command, "", first)
	var redirects []*tree.Node
	for b.skip(batchSpaces); !b.ended(); b.skip(batchSpaces) {
		if b.at("12") && strings.HasPrefix(b.src[b.pos+1:], ">") {
			b.take()
		}
		if !b.at("<>") {
			command.Kids = append(command.Kids, b.word(batchSpaces+"<>"))
			continue
		}
		direction := b.take()
		b.skip(">&")
		file := b.word(batchSpaces + "<>")
		redirects = append(redirects, placeOf(file).node(tree.Keyword, direction, file))
	}
	command.Kids = append(command.Kids, redirects...)
	return command
}

func (b *batchReader) word(stops string) *tree.Node {
	b.skip(batchSpaces)
	return b.text(stops, false)
}

// text reads up to one of stops outside quotes. It drops quotes and carets, which also serve to
// break up a command's name, and makes Names of %VARIABLES%.
func (b *batchReader) text(stops string, quoted bool) *tree.Node {
	at := place{line: b.line}
	var parts []*tree.Node
	var out []byte
	for b.pos < len(b.src) && !b.at("\n") && (quoted || !b.at(stops) && !b.at(batchEnds)) {
		c, size := b.take(), 0
		if c == "%" || c == "!" {
			size = wordSize(b.src[b.pos:])
		}
		switch {
		case c == `"`:
			quoted = !quoted
		case c == "^" && !quoted:
			if b.skip("\r"); b.at("\n") {
				b.take()
			} else {
				out = append(out, b.take()...)
			}
		case size > 0 && strings.HasPrefix(b.src[b.pos+size:], c):
			if len(out) > 0 {
				parts, out = append(parts, at.node(tree.String, string(out))), nil
			}
			parts = append(parts, at.node(tree.Name, strings.ToUpper(b.src[b.pos:b.pos+size])))
			b.pos += size + 1
		default:
			out = append(out, c...)
		}
	}
	if len(out) > 0 || len(parts) == 0 {
		parts = append(parts, at.node(tree.String, string(out)))
	}
	if parts[0].Kind == tree.Name {
		return at.node(tree.Concat, "", parts...)
	}
	return at.one(tree.Concat, parts)
}
