package shell

import (
	"strconv"

	"mvdan.cc/sh/v3/syntax"

	"belljar/internal/vet/audit/tree"
)

// variable is what is known of a name so far.
//
// A Declare holds for the whole file, so it would hide that X=${X:-d} reads the environment.
// A name that is read before it is set is therefore declared as X', and later uses say X' too.
type variable struct {
	declaredAs string
	inherited  bool
}

func (l *lowerer) variable(name string) *variable {
	if l.variables[name] == nil {
		l.variables[name] = &variable{}
	}
	return l.variables[name]
}

// use does not take a function's read for one of the environment: it may run after the name is set.
func (l *lowerer) use(at syntax.Pos, name string) *tree.Node {
	v := l.variable(name)
	if v.declaredAs != "" {
		return l.node(tree.Name, at, v.declaredAs)
	}
	v.inherited = v.inherited || !l.inFunction || l.setting == name
	return l.node(tree.Name, at, name)
}

// set takes a value that is already lowered, or nil for none.
func (l *lowerer) set(at syntax.Pos, name, operator string, value *tree.Node) *tree.Node {
	v := l.variable(name)
	if v.declaredAs == "" {
		v.declaredAs = name
		if v.inherited || operator == "+=" {
			v.declaredAs += "'"
			l.hoisted = append(l.hoisted, l.node(tree.Declare, at, v.declaredAs, l.node(tree.Name, at, name)))
		} else if l.inFunction || value == nil {
			l.hoisted = append(l.hoisted, l.node(tree.Declare, at, name))
		} else {
			return l.node(tree.Declare, at, name, value)
		}
	}
	if value == nil {
		return l.group(at)
	}
	return l.node(tree.Assign, at, operator, l.node(tree.Name, at, v.declaredAs), value)
}

func (l *lowerer) assignment(a *syntax.Assign) *tree.Node {
	if a.Name == nil {
		return l.word(a.Value, a.Pos())
	}
	if a.Naked {
		return l.set(a.Pos(), a.Name.Value, "", nil)
	}
	outer := l.setting
	l.setting = a.Name.Value
	value := l.word(a.Value, a.Pos())
	if a.Array != nil {
		value.Kind = tree.List
		for _, element := range a.Array.Elems {
			value.Kids = append(value.Kids, l.word(element.Value, a.Pos()))
		}
	}
	l.setting = outer
	if a.Index != nil {
		l.prefixes = append(l.prefixes, l.substitutions(a.Index)...)
	}
	if a.Append || a.Index != nil && l.variable(a.Name.Value).declaredAs != "" {
		return l.set(a.Pos(), a.Name.Value, "+=", value)
	}
	return l.set(a.Pos(), a.Name.Value, "", value)
}

func (l *lowerer) declaration(c *syntax.DeclClause) *tree.Node {
	var kids []*tree.Node
	for _, a := range c.Assigns {
		kids = append(kids, l.assignment(a))
	}
	lists := true // whether it only prints variables, like "export -p"
	for _, a := range c.Args {
		option := a.Name == nil && a.Value != nil && len(a.Value.Lit()) > 1 && a.Value.Lit()[0] == '-'
		lists = lists && option
		// "export X" passes on what X was, which may come from the environment.
		if !option && (!a.Naked || a.Name == nil || c.Variant.Value != "export" && c.Variant.Value != "readonly") {
			kids = append(kids, l.assignment(a))
		}
	}
	if lists {
		n := l.node(tree.Command, c.Pos(), "", l.node(tree.String, c.Pos(), c.Variant.Value))
		for _, a := range c.Args {
			n.Kids = append(n.Kids, l.word(a.Value, a.Pos()))
		}
		kids = append(kids, n)
	}
	return l.group(c.Pos(), kids...)
}

// reading gives the output of a read command to the names among its words.
func (l *lowerer) reading(at syntax.Pos, command *tree.Node) *tree.Node {
	var kids []*tree.Node
	value, isArgument := command, false
	for _, word := range command.Kids[1:] {
		switch text := word.Text; {
		case isArgument || word.Kind != tree.String:
			isArgument = false
		case len(text) > 1 && text[0] == '-':
			switch text[len(text)-1] {
			case 'd', 'i', 'n', 'N', 'p', 't', 'u':
				isArgument = true
			}
		case syntax.ValidName(text):
			kids = append(kids, l.set(at, text, "", value))
			value = l.use(at, text)
		}
	}
	if kids == nil {
		return l.set(at, "REPLY", "", command)
	}
	return l.group(at, kids...)
}

// temporary returns a name that no script can spell.
func (l *lowerer) temporary() string {
	l.temporaries++
	return "%" + strconv.Itoa(l.temporaries)
}
