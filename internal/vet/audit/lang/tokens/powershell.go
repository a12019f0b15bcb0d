package tokens

import (
	"strings"

	"belljar/internal/vet/audit/tree"
)

// startsCommand reports a bare word where PowerShell takes one for a command.
func (p *parser) startsCommand() bool {
	t, before := p.peek(), p.next(-1)
	if t.is("&") || t.is(".") && p.next(1).spaced {
		return true
	}
	if t.kind != word || isControl(t.text) || before.is("[") || p.next(1).is("=") {
		return false
	}
	switch strings.ToLower(t.text) {
	case "function", "return", "param", "else", "finally", "begin", "process", "end", "if", "elseif", "foreach", "while", "catch", "switch", "try":
		return false
	}
	return true
}

// pipeline reads commands, the first of which is given input, if that is not nil.
func (p *parser) pipeline(input *tree.Node) *tree.Node {
	for input == nil || p.accept("|") {
		command := p.next(-1).node(tree.Command, "")
		if !p.done() {
			command = p.peek().node(tree.Command, "")
		}
		_ = p.accept("&") || p.next(1).spaced && p.accept(".")
		for !p.endsCommand() || len(command.Kids) == 0 && p.peek().kind == word {
			command.Kids = append(command.Kids, p.commandWord())
		}
		if len(command.Kids) == 0 {
			return input
		}
		if input != nil {
			command.Kids = append(command.Kids, placeOf(input).node(tree.Keyword, "|", input))
		}
		input = command
	}
	return input
}

func (p *parser) endsCommand() bool {
	return p.done() || p.peek().first && !p.next(-1).is("|") || p.is("|") || p.is(";") || p.is("&&") || p.is("||")
}

// commandWord reads up to a space.
func (p *parser) commandWord() *tree.Node {
	at := p.peek().place
	var parts []*tree.Node
	var bare strings.Builder
	flush := func() {
		if bare.Len() > 0 {
			parts = append(parts, at.node(tree.String, bare.String()))
			bare.Reset()
		}
	}
	for first := true; first || !p.endsCommand() && !p.peek().spaced; first = false {
		t := p.peek()
		if t.kind != variable && t.kind != opener && t.kind != text {
			if p.skip(); !p.is("(") || !t.is("$") && !t.is("@") {
				bare.WriteString(t.text)
			}
			continue
		}
		if t.kind == opener && bare.Len() > 0 {
			break // iex(…) passes an argument.
		}
		flush()
		n := p.atom()
		if n == nil {
			p.skip()
			continue
		}
		for start := -1; start != p.at && !p.peek().spaced; {
			start = p.at
			n = p.trailer(n)
		}
		parts = append(parts, n)
	}
	flush()
	return at.one(tree.Concat, parts)
}
