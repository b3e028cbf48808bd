package csharp

// anyValue is the text of a statement whose expression need have no effect.
const anyValue = "any"

func (p *parser) block() *node {
	n := p.node("block")
	for p.expect("{"); !p.accept("}"); {
		n.with(p.statement())
	}
	return n
}

// before reads an expression, unless there is none, and then a mark.
func (p *parser) before(mark string) (n *node) {
	if !p.sees(mark) {
		n = p.expression()
	}
	p.expect(mark)
	return n
}

func (p *parser) statement() *node {
	defer p.backTo(p.depth)
	p.deeper()
	n := p.node(p.peek(0).text)
	switch {
	case p.sees("{"):
		return p.block()
	case p.accept(";"):
		n.form = "block"
	case p.accept("if"):
		for more := true; more; more = p.accept("else", "if") { // in one row, as a look-up table may have thousands
			n.with(p.bracketed(), p.statement())
		}
		if p.accept("else") {
			n.with(p.statement())
		}
	case p.accept("while"):
		n.form = "for"
		n.with(p.node("block"), p.bracketed(), p.node("block"), p.statement())
	case p.accept("do"):
		body := p.statement()
		p.expect("while")
		n.with(p.node("block"), p.bracketed(), p.node("block"), body)
		p.expect(";")
	case p.accept("for", "("):
		n.with(p.simple(";"), p.before(";"), p.simple(")"), p.statement())
	case p.accept("foreach", "("):
		n.typ, n.text = p.typeName(), p.name()
		p.expect("in")
		n.with(p.expression())
		p.expect(")")
		n.with(p.statement())
	case p.accept("switch"):
		p.sections(n.with(p.bracketed()))
	case p.accept("try"):
		p.handlers(n.with(p.block(), nil))
	case p.accept("break", ";") || p.accept("continue", ";"):
	case p.accept("return") || p.accept("throw"):
		n.with(p.before(";"))
	case p.accept("using", "(") || p.accept("lock", "("): // nothing here needs disposing of, or is shared
		subject := p.simple(")")
		n.form, subject.text = "block", anyValue
		n.with(subject, p.statement())
	case p.sees("checked", "{") || p.sees("unchecked", "{"):
		p.at++
		n.with(p.block())
	case p.sees("name", "return"):
		n.unsupported(n.form)
	default:
		return p.simple(";")
	}
	return n
}

// simple reads a declaration, or expressions with commas between, and a closing mark.
func (p *parser) simple(closing string) *node {
	start, n := p.at, p.node("declare")
	if p.accept("const") {
		n.form = "const"
	}
	if n.typ = p.tryType(); n.typ != nil && p.sees("name", "(") && n.typ.name != "?" {
		n.unsupported("a method within a method")
	} else if n.typ != nil && (p.sees("name", "=") || p.sees("name", ",") || p.sees("name", ";")) {
		return n.with(p.list(closing, p.declarator)...)
	}
	p.at, n.form = start, "evaluate"
	for more := !p.sees(closing); more; more = p.accept(",") {
		n.with(p.expression())
	}
	p.expect(closing)
	return n
}

func (p *parser) declarator() *node {
	n := p.node("variable", nil)
	if n.text = p.name(); p.accept("=") {
		n.parts[0] = p.initialiser()
	}
	return n
}

// sections reads those of a switch, as statements among labels.
func (p *parser) sections(n *node) {
	for p.expect("{"); !p.accept("}"); {
		switch label := p.node("case", nil); {
		case p.accept("case"):
			label.parts[0] = p.expression()
			p.expect(":")
			n.with(label)
		case p.accept("default", ":"):
			n.with(label)
		default:
			n.with(p.statement())
		}
	}
}

// handlers reads those of a try, whose parts are its body, its finally and its catches.
func (p *parser) handlers(n *node) {
	for p.accept("catch") {
		handler := p.node("catch", nil)
		if p.accept("(") {
			if handler.typ = p.typeName(); p.sees("name") {
				handler.text = p.name()
			}
			p.expect(")")
		}
		if p.acceptWord("when") {
			handler.parts[0] = p.bracketed()
		}
		n.with(handler.with(p.block()))
	}
	if p.accept("finally") {
		n.parts[1] = p.block()
	} else if len(n.parts) == 2 {
		p.expected("catch or finally")
	}
}
