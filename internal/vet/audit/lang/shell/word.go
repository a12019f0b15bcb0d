package shell

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"mvdan.cc/sh/v3/syntax"

	"belljar/internal/vet/audit/tree"
)

// quoting says which characters a backslash escapes.
type quoting uint8

const (
	unquoted quoting = iota
	doubleQuoted
	inDocument
	verbatim
)

func literal(n *tree.Node) string {
	if n.Kind == tree.String {
		return n.Text
	}
	return ""
}

func (l *lowerer) words(words []*syntax.Word) (list []*tree.Node) {
	for _, w := range words {
		list = append(list, l.word(w, syntax.Pos{}))
	}
	return list
}

// word gives an empty String, placed at missing, for a nil w.
func (l *lowerer) word(w *syntax.Word, missing syntax.Pos) *tree.Node {
	return l.quotedWord(w, missing, unquoted)
}

func (l *lowerer) hereDocument(r *syntax.Redirect) *tree.Node {
	if delimiter := r.Word.Lit(); delimiter == "" || strings.Contains(delimiter, `\`) {
		return l.quotedWord(r.Hdoc, r.OpPos, verbatim)
	}
	return l.quotedWord(r.Hdoc, r.OpPos, inDocument)
}

func (l *lowerer) quotedWord(w *syntax.Word, at syntax.Pos, how quoting) *tree.Node {
	var parts []*tree.Node
	if w != nil && len(w.Parts) > 0 {
		at, parts = w.Pos(), joinStrings(l.parts(nil, w.Parts, how))
	}
	switch len(parts) {
	case 0:
		return l.node(tree.String, at, "")
	case 1:
		return parts[0]
	}
	return l.node(tree.Concat, at, "", parts...)
}

// joinStrings makes c"ur"l the one word that it is.
func joinStrings(parts []*tree.Node) (joined []*tree.Node) {
	for i := 0; i < len(parts); {
		first := parts[i]
		if first.Kind != tree.String {
			joined, i = append(joined, first), i+1
			continue
		}
		var text strings.Builder
		for ; i < len(parts) && parts[i].Kind == tree.String; i++ {
			text.WriteString(parts[i].Text)
		}
		if first.Text = text.String(); first.Text != "" {
			joined = append(joined, first)
		}
	}
	return joined
}

func (l *lowerer) parts(list []*tree.Node, parts []syntax.WordPart, how quoting) []*tree.Node {
	for _, part := range parts {
		switch at := part.Pos(); part := part.(type) {
		case *syntax.Lit:
			list = append(list, l.node(tree.String, at, unescape(part.Value, how)))
		case *syntax.SglQuoted:
			text := part.Value
			if part.Dollar {
				text = unescapeC(text)
			}
			list = append(list, l.node(tree.String, at, text))
		case *syntax.DblQuoted:
			list = l.parts(list, part.Parts, doubleQuoted)
		case *syntax.ParamExp:
			list = append(list, l.parameter(part))
		case *syntax.CmdSubst:
			list = append(list, l.output(at, part.Stmts))
		case *syntax.ProcSubst:
			list = append(list, l.output(at, part.Stmts))
		case *syntax.ArithmExp:
			list = append(list, l.node(tree.Group, at, "", l.arithmetic(at, part.X)))
		case *syntax.ExtGlob:
			list = append(list, l.node(tree.String, at, part.Op.String()+part.Pattern.Value+")"))
		}
	}
	return list
}

func (l *lowerer) output(at syntax.Pos, statements []*syntax.Stmt) *tree.Node {
	defer func(outer bool) { l.captured = outer }(l.captured)
	l.captured = true
	return l.block(at, statements)
}

func (l *lowerer) parameter(p *syntax.ParamExp) *tree.Node {
	at := p.Pos()
	var kids []*tree.Node
	if p.Param != nil {
		name := p.Param.Value
		if name == "*" {
			name = "@"
		}
		kids = append(kids, l.use(at, name))
	} else if p.NestedParam != nil {
		kids = l.parts(kids, []syntax.WordPart{p.NestedParam}, unquoted)
	}
	if p.Exp != nil && p.Exp.Word != nil {
		switch word := l.word(p.Exp.Word, at); p.Exp.Op {
		case syntax.DefaultUnset, syntax.DefaultUnsetOrNull, syntax.AssignUnset, syntax.AssignUnsetOrNull,
			syntax.AlternateUnset, syntax.AlternateUnsetOrNull:
			kids = append(kids, word)
		default:
			kids = appendUnlessLiteral(kids, word)
		}
	}
	if p.Repl != nil {
		kids = appendUnlessLiteral(kids, l.word(p.Repl.Orig, at))
		kids = appendUnlessLiteral(kids, l.word(p.Repl.With, at))
	}
	kids = append(append(kids, l.substitutions(p.Index)...), l.substitutions(p.Subscripts...)...)
	if p.Slice != nil {
		kids = append(kids, l.substitutions(p.Slice.Offset, p.Slice.Length)...)
	}
	return l.group(at, kids...)
}

// appendUnlessLiteral keeps a pattern or a message only for what it may run or read.
func appendUnlessLiteral(list []*tree.Node, n *tree.Node) []*tree.Node {
	if n.Kind == tree.String {
		return list
	}
	return append(list, n)
}

func unescape(s string, how quoting) string {
	if how == verbatim || !strings.Contains(s, `\`) {
		return s
	}
	out := make([]byte, 0, len(s))
	for i := 0; i < len(s); i++ {
		if s[i] == '\\' && i+1 < len(s) {
			if c := s[i+1]; how == unquoted || c == '$' || c == '`' || c == '\\' || c == '"' && how == doubleQuoted {
				i++
			}
		}
		out = append(out, s[i])
	}
	return string(out)
}

// unescapeC undoes the escapes of $'…'.
func unescapeC(s string) string {
	var out []byte
	for {
		before, rest, found := strings.Cut(s, `\`)
		if out = append(out, before...); !found || rest == "" {
			return string(out)
		}
		c := rest[0]
		s = rest[1:]
		if i := strings.IndexByte(`abeEfnrtv\'"?`, c); i >= 0 {
			out = append(out, "\a\b\x1b\x1b\f\n\r\t\v\\'\"?"[i])
			continue
		}
		digits, base, most, from := "0123456789abcdefABCDEF", 16, 0, s
		switch c {
		case 'x':
			most = 2
		case 'u':
			most = 4
		case 'U':
			most = 8
		default:
			digits, base, most, from = digits[:8], 8, 3, rest
		}
		head := from[:min(most, len(from))]
		size := len(head) - len(strings.TrimLeft(head, digits))
		switch n, err := strconv.ParseUint(head[:size], base, 31); {
		case err != nil:
			out = append(out, '\\', c)
		case most > 3:
			out, s = utf8.AppendRune(out, rune(n)), from[size:]
		default:
			out, s = append(out, byte(n)), from[size:]
		}
	}
}
