package javascript

import "belljar/internal/vet/audit/tree"

// declaration appends a declaration, if one starts here.
func (p *parser) declaration(list []*tree.Node) (_ []*tree.Node, ok bool) {
	if p.types {
		if list, ok := p.typeDeclaration(list); ok {
			return list, true
		}
	}
	if how, ok := p.variableKeyword(); ok {
		list = p.variables(list, how, false)
		p.semicolon()
		return list, true
	}
	switch {
	case p.atFunction():
		fn, hasBody := p.functionKeyword()
		if !hasBody {
			p.semicolon()
			return list, true
		}
		return append(list, p.declareNamed(hoisted, fn.Text, fn)), true
	case p.text == "class":
		name, class := p.class()
		return append(list, p.declareNamed(lexical, name, class)), true
	case p.text == "@":
		decorators := p.decorators()
		before := len(list)
		list = p.statement(list)
		for _, d := range decorators {
			if len(list) > before && list[before].Kind == tree.Declare {
				d.Kids = append(d.Kids, p.node(tree.Name, placeOf(d), list[before].Text))
			}
		}
		return append(list, decorators...), true
	}
	return list, false
}

// declareNamed allows for "export default", after which a function or a class needs no name.
func (p *parser) declareNamed(how binding, name string, value *tree.Node) *tree.Node {
	if name == "" {
		return value
	}
	return p.declare(how, placeOf(value), name, value)
}

// variableKeyword consumes var, const, let or using. The last two may be plain names instead.
func (p *parser) variableKeyword() (how binding, ok bool) {
	switch p.text {
	case "var":
		how, ok = hoisted, true
	case "const":
		how, ok = lexical, true
	case "let":
		after := p.peek()
		how, ok = lexical, after.text == "[" || after.text == "{" || after.atName()
	case "using":
		after := p.peek()
		how, ok = lexical, after.atName() && !after.newline && after.text != "of"
	case "await":
		if after := p.peek(); after.text == "using" {
			if name := after.peek(); name.atName() && !name.newline {
				p.next()
				how, ok = lexical, true
			}
		}
	}
	if ok {
		p.next()
	}
	return how, ok
}

func (p *parser) variables(list []*tree.Node, how binding, inFor bool) []*tree.Node {
	for {
		target := p.pattern()
		if p.types && !p.newline {
			p.eat("!")
		}
		p.annotation()
		var value *tree.Node
		if p.eat("=") {
			value = p.assignment()
		}
		if inFor && (p.text == "of" || p.text == "in") {
			if value != nil {
				list = append(list, value)
			}
			value = p.element()
		}
		list = p.bind(list, how, target, value)
		if !p.eat(",") {
			return list
		}
	}
}

// function is what the parser knows of the function that it is in.
type function struct {
	async, generator bool
	// vars are the Declares of var and function that still stand where they were written.
	vars []*tree.Node
	// hoisted declares those that had to leave a Scope.
	hoisted []*tree.Node
	// scoped is whether the innermost block has declared something of its own.
	scoped bool
}

type outerBlock struct {
	vars   int
	scoped bool
}

func (p *parser) openBlock() outerBlock {
	outer := outerBlock{len(p.fn.vars), p.fn.scoped}
	p.fn.scoped = false
	return outer
}

// closeBlock makes a Scope only of a block that needs one. Each var in it then becomes an Assign
// to a variable of the function.
func (p *parser) closeBlock(outer outerBlock, at place, kids []*tree.Node) *tree.Node {
	n := p.group(at, kids...)
	if p.fn.scoped {
		n.Kind = tree.Scope
		for _, v := range p.fn.vars[outer.vars:] {
			p.fn.hoisted = append(p.fn.hoisted, p.node(tree.Declare, placeOf(v), v.Text))
			if len(v.Kids) == 0 {
				*v = *p.group(placeOf(v))
			} else {
				*v = *p.node(tree.Assign, placeOf(v), "", p.node(tree.Name, placeOf(v), v.Text), v.Kids[0])
			}
		}
		p.fn.vars = p.fn.vars[:outer.vars]
	}
	p.fn.scoped = outer.scoped
	return n
}

// declare takes nil for no value.
func (p *parser) declare(how binding, at place, name string, value *tree.Node) *tree.Node {
	n := p.node(tree.Declare, at, name)
	if value != nil {
		n.Kids = []*tree.Node{value}
	}
	if how == hoisted {
		p.fn.vars = append(p.fn.vars, n)
	} else {
		p.fn.scoped = true
	}
	return n
}
