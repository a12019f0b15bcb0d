package tokens

import (
	"slices"
	"strings"

	"belljar/internal/vet/audit/tree"
)

// maxPath bounds a use's path, which is repeated for each name under it.
const maxPath = 256

// use reads a use tree under the path prefix.
func (p *parser) use(out []*tree.Node, prefix []string) []*tree.Node {
	path, at := slices.Clip(prefix), p.next(-1).place
	for p.accept("::"); p.peek().kind == word && len(path) < maxPath; {
		at = p.peek().place
		if name := p.skip().text; name != "self" || len(path) == 0 {
			path = append(path, name[:min(len(name), maxPath)])
		}
		if !p.accept("::") {
			break
		}
	}
	switch {
	case p.is("{"):
		return append(out, p.inside(func() (names []*tree.Node) {
			for !p.done() {
				names = p.use(names, path)
				p.skip()
			}
			return names
		})...)
	case len(path) == 0:
		return out
	case p.accept("*"):
		return append(out, at.node(tree.Declare, "*", at.node(tree.Import, strings.Join(path, "."))))
	}
	name := path[len(path)-1]
	value := at.node(tree.Import, name)
	if len(path) > 1 {
		value = at.node(tree.Member, name, at.node(tree.Import, strings.Join(path[:len(path)-1], ".")))
	}
	if p.accept("as") && p.peek().kind == word {
		name = p.skip().text
	}
	return append(out, at.node(tree.Declare, name, value))
}

// attributed reads attributes, and the function that they decorate.
func (p *parser) attributed(out []*tree.Node) []*tree.Node {
	var attributes []*tree.Node
	var doc []string
	for p.is("#") && (p.next(1).is("[") || p.next(1).is("!") && p.next(2).is("[")) {
		doc = append(doc, p.docs[p.at]...)
		p.skip()
		inner := p.accept("!")
		attribute := p.peek().place
		n := attribute.one(tree.Group, p.inside(p.statements))
		if isTestOnly(n) {
			p.skipItem(inner)
			return out
		}
		if !isBuiltIn(n) {
			attributes = append(attributes, n)
		}
	}
	doc = append(doc, p.docs[p.at]...)
	for p.is("pub") || p.is("async") || p.is("unsafe") || p.is("(") && p.next(-1).is("pub") {
		p.skip()
	}
	if !p.is("fn") || len(attributes) == 0 {
		return append(out, attributes...)
	}
	n := p.functionAt(p.skip(), "fn")
	if len(doc) > 0 { // A tool without a description is announced with its doc comment.
		n.Kids = slices.Insert(n.Kids, 1, placeOf(n).node(tree.String, strings.Join(doc, "\n")))
	}
	// Only one attribute can hold the function. The others get its name.
	name := n.Text
	holder := max(0, slices.IndexFunc(attributes, func(n *tree.Node) bool { return attributeName(n) == "tool" || attributeName(n) == "prompt" }))
	for i, attribute := range attributes {
		subject := n
		if i != holder {
			subject = placeOf(attribute).node(tree.Name, name)
		}
		out = append(out, placeOf(attribute).node(tree.Call, "", attribute, subject))
	}
	return out
}

func attributeName(n *tree.Node) string {
	if n.Kind == tree.Call {
		n = n.Kids[0]
	}
	return n.Text
}

func isBuiltIn(attribute *tree.Node) bool {
	switch attributeName(attribute) {
	case "allow", "cfg", "cfg_attr", "cold", "deny", "deprecated", "derive", "doc", "expect", "forbid", "inline", "must_use", "no_mangle",
		"non_exhaustive", "repr", "track_caller", "warn":
		return true
	}
	return false
}

// isTestOnly reports #[test], #[cfg(test)] and #[cfg(all(test, …))]. Another crate's attribute
// that is named test could keep its function in any build.
func isTestOnly(n *tree.Node) bool {
	isTest := func(n *tree.Node) bool { return n.Kind == tree.Name && n.Text == "test" }
	if n.Kind != tree.Call || n.Kids[0].Text != "cfg" || len(n.Kids) != 2 {
		return isTest(n) || attributeName(n) == "test" && n.Kind == tree.Member && n.Kids[0].Text == "tokio"
	}
	n = n.Kids[1]
	return isTest(n) || n.Kind == tree.Call && n.Kids[0].Text == "all" && slices.ContainsFunc(n.Kids[1:], isTest)
}

// skipItem passes what an attribute applies to: the next item, or for #![…] all that is left.
func (p *parser) skipItem(inner bool) {
	// A field, an arm or an argument ends at a comma, but a function's or a type's header has them too.
	for header := false; !p.done(); {
		t := p.skip()
		header = header || t.is("fn") || t.is("impl") || t.is("struct") || t.is("enum") || t.is("trait")
		if !inner && (t.is(";") || t.is("{") || t.is(",") && !header) {
			return
		}
	}
}

// skipTypeDefinition passes a type's header, in which Name(…) is no call and `for` no loop.
func (p *parser) skipTypeDefinition() bool {
	if !p.is("impl") && !p.is("struct") && !p.is("trait") && !p.is("enum") || p.next(1).kind != word && !p.next(1).is("<") {
		return false
	}
	for !p.done() && !p.is("{") && !p.is(";") {
		p.skip()
	}
	return true
}

func (p *parser) closure() *tree.Node {
	t := p.skip()
	parameters := t.node(tree.Group, "")
	if t.is("|") {
		start := p.at
		for !p.done() && !p.is("|") && !p.is(";") && !p.is("=>") && p.at-start < maxSignature {
			p.skip()
		}
		if !p.is("|") {
			p.at = start
			return nil
		}
		end := p.end
		p.at, p.end = start, p.at
		parameters.Kids = p.parameters()
		p.at, p.end = p.end+1, end
	}
	return t.node(tree.Func, "", parameters, t.node(tree.Return, "", appendNode(nil, p.expression())...))
}

// macro reads name!(…). The names that a format captures are added to its arguments.
func (p *parser) macro(name *tree.Node) *tree.Node {
	p.skip()
	call := placeOf(name).node(tree.Call, "", append([]*tree.Node{name}, p.inside(p.arguments)...)...)
	for _, format := range call.Kids[1:min(len(call.Kids), 3)] {
		if format.Kind != tree.String || !strings.Contains(name.Text, "format") && !strings.Contains(name.Text, "print") && !strings.Contains(name.Text, "write") {
			continue
		}
		for _, field := range strings.Split(strings.ReplaceAll(format.Text, "{{", ""), "{")[1:] {
			if size := wordSize(field); size > 0 && size < len(field) && isLetter(field[0]) && (field[size] == '}' || field[size] == ':') {
				call.Kids = append(call.Kids, placeOf(format).node(tree.Name, field[:size]))
			}
		}
	}
	return call
}
