package javascript

// annotation skips ": type", if it is there.
func (p *parser) annotation() {
	if p.types && p.eat(":") {
		p.skipType()
	}
}

func (p *parser) skipType() {
	if !p.enter() {
		return
	}
	defer p.leave()
	p.skipUnion()
	if !p.newline && p.eat("extends") {
		// Without a "?", this was the constraint of an infer or of a type parameter.
		if p.skipType(); p.eat("?") {
			p.skipType()
			p.expect(":")
			p.skipType()
		}
	}
}

func (p *parser) skipUnion() {
	if !p.eat("|") {
		p.eat("&")
	}
	for more := true; more; more = p.eat("|") || p.eat("&") {
		p.skipOperand()
		for !p.newline && p.text == "[" {
			p.skipBrackets()
		}
	}
}

func (p *parser) skipOperand() {
	for p.atTypePrefix() {
		p.next()
	}
	switch {
	case p.text == "<" || p.text == "(":
		p.typeParameters()
		isParameters := p.atParameterTypes()
		if p.skipBrackets(); isParameters && p.eat("=>") {
			p.skipType()
		}
	case p.text == "{" || p.text == "[" || p.text == "`":
		p.skipBrackets()
	case p.kind == number || p.kind == quoted:
		p.next()
	case p.eat("-"):
		p.next()
	default:
		if p.name().Text == "import" {
			p.skipBrackets()
		}
		for p.eat(".") {
			p.name()
		}
		if !p.newline && p.eat("is") {
			p.skipType()
		} else if !p.newline && (p.text == "<" || p.text == "<<") {
			p.typeArguments()
		}
	}
}

func (p *parser) atTypePrefix() bool {
	switch p.text {
	case "new", "typeof":
		return true
	case "keyof", "readonly", "unique", "infer", "asserts", "abstract":
		after := p.peek()
		return after.kind == word && !after.newline || after.text == "(" || after.text == "[" || after.text == "{"
	}
	return false
}

// atParameterTypes tells a function type from a type in parentheses, which the "=>" of an arrow
// may follow as well.
func (p *parser) atParameterTypes() bool {
	first := p.peek()
	if first.kind != word {
		return first.text == ")" || first.text == "..." || first.text == "{" || first.text == "["
	}
	after := first.peek().text
	return after == ":" || after == "," || after == "?" || after == ")"
}

func (p *parser) typeArguments() {
	p.pos = p.start + 1 // the first half of a "<<"
	for p.next(); p.until(">"); p.comma(">") {
		p.skipType()
	}
}

// typeArgumentsOfValue skips the <T> of f<T>(x), and says whether that is what it was.
func (p *parser) typeArgumentsOfValue() bool {
	p.mayBeCode = true
	p.typeArguments()
	p.mayBeCode = false
	switch p.text {
	case "(", "`":
		return true
	case "+", "-", "<", ">", "=":
		return false
	}
	return p.newline || !p.atExpression()
}

// typeParameters skips <…>, if it is there, in a place where it cannot be a comparison.
func (p *parser) typeParameters() {
	if !p.types || p.text != "<" {
		return
	}
	for open := 0; p.kind != end; {
		switch p.text {
		case "(", "[", "{", "`":
			p.skipBrackets()
			continue
		case ";", ")", "]", "}":
			p.fail()
		case "<", "<<":
			if open += len(p.text); p.mayBeCode && p.text == "<<" {
				p.fail() // a list of shifts, which would each be read to its end
			}
		case ">":
			open--
		}
		if p.next(); open == 0 {
			return
		}
	}
	p.fail()
}

// atTypeParameters tells <T,>(x) => x from an element.
func (p *parser) atTypeParameters() bool {
	first := p.peek()
	second := first.peek()
	return first.kind == word && (first.text == "const" || second.text == "," || second.text == "=" ||
		second.text == "extends" && second.peek().text != "=")
}

// skipBrackets skips a part of a type up to its closing bracket. Where it may be code, it refuses
// what looks like a call, so that a < [f()] > (b) is not taken for a type and dropped.
func (p *parser) skipBrackets() {
	var open []byte
	var previous, beforeThat trail
	for p.kind != end {
		switch p.text {
		case "(", "[", "{", "`":
			isMethod := len(open) > 0 && open[len(open)-1] == '{' &&
				(beforeThat.separates || previous.newline && beforeThat.endsValue)
			if p.mayBeCode && p.text != "[" && previous.endsValue && (p.text == "{" || !isMethod) {
				p.fail()
				return
			}
			open = append(open, p.text[0])
			if p.text == "`" && !p.templateGoesOn() {
				open = open[:len(open)-1]
			}
		case ")", "]", "}":
			if len(open) > 0 && (open[len(open)-1] != '`' || !p.templateGoesOn()) {
				open = open[:len(open)-1]
			}
		}
		previous, beforeThat = p.trail(), previous
		if p.next(); len(open) == 0 {
			return
		}
	}
	p.fail()
}

func (p *parser) templateGoesOn() bool {
	_, stop := p.scanTemplate()
	return stop == '$'
}

// trail is what skipBrackets remembers of a token.
type trail struct{ endsValue, separates, newline bool }

func (p *parser) trail() trail {
	t := trail{newline: p.newline}
	switch p.text {
	case "{", ";", ",", "get", "set":
		t.separates = true
	case ")", "]":
		t.endsValue = true
	case "}", ">":
		t.separates = true
	case "import", "keyof", "readonly", "is":
	default:
		t.endsValue = p.atName() || p.text == "void" || p.kind == quoted
	}
	return t
}
