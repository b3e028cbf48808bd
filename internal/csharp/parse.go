package csharp

import (
	"slices"
	"strings"

	"github.com/sheaf-engine/sheaf/internal/xml/scan"
)

// A node is a piece of syntax. Its form is the mark or keyword that makes it, or else a word for it.
type node struct {
	form string
	*place
	text  string
	typ   *typeName
	parts []*node // of which those that may be left out are nil
	// constant is the value of a condition or the subject of a switch, if compiling has shown it.
	constant *value
}

// A typeName is a type as it is written. An array's name is [] and a nullable's is ?.
type typeName struct {
	*place
	name string
	args []*typeName
}

// mostNesting bounds the depth of syntax, and so the stack that it takes to compile and to run.
const mostNesting = 500

type parser struct {
	tokens    []token
	at, depth int
}

func (p *parser) peek(ahead int) token { return p.tokens[min(p.at+ahead, len(p.tokens)-1)] }

// sees reports whether some marks come next, of which "name" stands for any name.
func (p *parser) sees(marks ...string) bool {
	for i, mark := range marks {
		if t := p.peek(i); (t.kind != markToken || t.text != mark) && (t.kind != nameToken || mark != "name") {
			return false
		}
	}
	return true
}

// seesOneOf is for a list of marks with spaces between.
func (p *parser) seesOneOf(marks string) bool {
	return p.peek(0).kind == markToken && among(marks, p.peek(0).text)
}

func (p *parser) accept(marks ...string) bool {
	found := p.sees(marks...)
	if found {
		p.at += len(marks)
	}
	return found
}

// acceptWord is for a word that is a keyword only in some places.
func (p *parser) acceptWord(word string) bool { return p.peek(0).text == word && p.accept("name") }

func (p *parser) take() token {
	p.at++
	return p.peek(-1)
}

func (p *parser) expected(what string) {
	switch t := p.peek(0); {
	case t.kind == endToken:
		t.refuse("expected %s but the C# ends", what)
	case p.seesOneOf("base delegate fixed goto sizeof stackalloc unsafe"):
		t.unsupported(t.text)
	default:
		t.refuse("expected %s but found %q", what, scan.Clip(t.text))
	}
}

func (p *parser) expect(mark string) {
	if !p.accept(mark) {
		p.expected(mark)
	}
}

func (p *parser) name() string {
	if !p.sees("name") {
		p.expected("a name")
	}
	return p.take().text
}

func (p *parser) node(form string, parts ...*node) *node {
	return &node{form: form, place: p.peek(0).place, parts: parts}
}

func (n *node) with(parts ...*node) *node {
	n.parts = append(n.parts, parts...)
	return n
}

func (p *parser) deeper() {
	if p.depth++; p.depth > mostNesting {
		p.peek(0).refuse("this is nested more than %d deep; break it up", mostNesting)
	}
}

func (p *parser) backTo(depth int) { p.depth = depth }

// list reads items with commas between them, and a closing mark.
func (p *parser) list(closing string, item func() *node) (items []*node) {
	for !p.accept(closing) {
		if items = append(items, item()); !p.sees(closing) && !p.accept(",") {
			p.expected(", or " + closing)
		}
	}
	return items
}

func (p *parser) dottedName() string {
	if p.sees("name", "::") {
		p.at += 2
	}
	names := []string{p.name()}
	for p.accept(".", "name") {
		names = append(names, p.peek(-1).text)
	}
	return strings.Join(names, ".")
}

// tryType reads a type, or else nothing.
func (p *parser) tryType() *typeName {
	if !p.sees("name") || p.sees("name", "::") && !p.sees("name", "::", "name") {
		return nil
	}
	start, t := p.at, &typeName{place: p.peek(0).place}
	if t.name = p.dottedName(); p.sees("<") {
		if t.args = p.tryTypeArguments(); t.args == nil {
			p.at = start
			return nil
		}
	}
	defer p.backTo(p.depth)
	if p.accept("?") {
		t = &typeName{t.place, "?", []*typeName{t}}
	}
	for p.accept("[", "]") {
		p.deeper()
		t = &typeName{t.place, "[]", []*typeName{t}}
	}
	if p.sees("[", ",") {
		t.unsupported("an array of several dimensions")
	}
	return t
}

func (p *parser) tryTypeArguments() (args []*typeName) {
	defer p.backTo(p.depth)
	p.deeper()
	start := p.at
	for more := p.accept("<"); more; more = p.accept(",") {
		args = append(args, p.tryType())
	}
	if slices.Contains(args, nil) || !p.accept(">") {
		p.at = start
		return nil
	}
	return args
}

func (p *parser) typeName() *typeName {
	t := p.tryType()
	if t == nil {
		p.expected("a type")
	}
	return t
}

func (p *parser) expression() *node {
	defer p.backTo(p.depth)
	p.deeper()
	if lambda := p.tryLambda(); lambda != nil {
		return lambda
	}
	left := p.binary(0)
	n := p.node("=", left)
	switch {
	case p.accept(">", ">="):
		n.text = ">>"
	case p.seesOneOf("= += -= *= /= %= &= |= ^= <<= ??="):
		n.text = strings.TrimSuffix(p.take().text, "=")
	case p.accept("?"):
		n.form = "?:"
		n.with(p.expression())
		p.expect(":")
	default:
		return left
	}
	return n.with(p.expression())
}

// tryLambda reads one, whose parts are its body and then its parameters.
func (p *parser) tryLambda() *node {
	start, n := p.at, p.node("=>", nil)
	anonymous := p.accept("delegate")
	bracketed := p.accept("(")
	for more := p.sees("name"); more; more = bracketed && p.accept(",") && p.sees("name") {
		if bracketed && p.sees("name", "name") {
			p.at++ // its type is that which the method gives it
		}
		n.with(&node{place: n.place, text: p.name()})
	}
	if bracketed && !p.accept(")") || !anonymous && !p.accept("=>") {
		p.at = start
		return nil
	}
	if p.sees("{") {
		n.parts[0] = p.block()
	} else {
		n.parts[0] = p.node("return", p.expression())
	}
	return n
}

var precedence = []string{"??", "||", "&&", "|", "^", "&", "== !=", "< > <= >= is as", "<< >>", "+ -", "* / %"}

func (p *parser) binary(least int) *node {
	defer p.backTo(p.depth)
	left := p.unary()
	for p.peek(0).kind == markToken && !p.sees(">", ">=") {
		op, size := p.peek(0).text, 1
		if p.sees(">", ">") {
			op, size = ">>", 2
		}
		level := slices.IndexFunc(precedence, func(ops string) bool { return among(ops, op) })
		if level < least {
			break
		}
		p.deeper()
		left = p.node("binary", left)
		switch left.text, p.at = op, p.at+size; op {
		case "is", "as":
			p.typeTest(left)
		case "??":
			left.with(p.binary(level))
		default:
			left.with(p.binary(level + 1))
		}
	}
	return left
}

func (p *parser) typeTest(n *node) {
	if n.text == "is" && p.sees("null") {
		n.text = "=="
		n.with(p.primary())
		return
	}
	if n.form, n.text, n.typ = n.text, "", p.typeName(); n.typ.name == "?" && p.startsOperand() {
		n.typ, p.at = n.typ.args[0], p.at-1
	} else if n.form == "is" && p.sees("name") {
		n.text = p.name()
	}
}

func (p *parser) startsOperand() bool {
	return p.peek(0).kind > markToken || p.seesOneOf("( ! ~ this new true false null default typeof checked unchecked")
}

func (p *parser) unary() *node {
	defer p.backTo(p.depth)
	p.deeper()
	start, n := p.at, p.node("unary")
	switch {
	case p.seesOneOf("+ - ! ~"):
		n.text = p.take().text
		return n.with(p.unary())
	case p.seesOneOf("++ --"):
		n.form, n.text = "prefix", p.take().text[1:]
		return n.with(p.unary())
	case p.accept("throw"):
		n.form = "throw"
		return n.with(p.binary(0))
	case p.accept("("):
		n.form, n.typ = "cast", p.tryType()
		if n.typ != nil && p.accept(")") && (p.startsOperand() || aliases[n.typ.name] != nil || n.typ.args != nil) {
			return n.with(p.unary())
		}
		p.at = start
	}
	return p.postfix(p.primary())
}

func (p *parser) postfix(left *node) *node {
	for {
		switch n := p.node("", left); {
		case p.accept("."):
			n.form, n.text = ".", p.name()
			left = p.typeArguments(n)
		case p.accept("("):
			n.form, left = "call", n.with(p.list(")", p.argument)...)
		case p.accept("["):
			n.form, left = "index", n.with(p.list("]", p.expression)...)
		case p.seesOneOf("++ --"):
			n.form, n.text, left = "postfix", p.take().text[1:], n
		case p.sees("?", ".") || p.sees("?", "["):
			p.deeper()
			n.form, p.at = "?.", p.at+1
			return n.with(p.postfix(&node{form: "name", place: n.place, text: tested}))
		default:
			return left
		}
		p.deeper()
	}
}

// tested names what stands before a ?. in what follows it.
const tested = "?"

// typeArguments reads any that follow a name, where a < cannot be a comparison.
func (p *parser) typeArguments(n *node) *node {
	start := p.at
	if args := p.tryTypeArguments(); args != nil && p.seesOneOf("( .") {
		n.typ = &typeName{n.place, n.text, args}
	} else {
		p.at = start
	}
	return n
}

func (p *parser) argument() *node {
	if p.sees("name", ":") {
		p.peek(0).unsupported("a named argument")
	} else if !p.seesOneOf("ref out") {
		return p.expression()
	}
	n := p.node("ref")
	p.at++
	start := p.at
	if n.typ = p.tryType(); n.typ != nil && p.sees("name") {
		n.text = p.name()
		return n
	}
	p.at, n.typ = start, nil
	return n.with(p.unary())
}

func (p *parser) bracketed() *node {
	p.expect("(")
	n := p.expression()
	p.expect(")")
	return n
}

func (p *parser) primary() *node {
	if p.sees("name", "::") {
		p.at += 2
	}
	t := p.peek(0)
	n := &node{form: t.text, place: t.place, text: t.text}
	switch {
	case t.kind == templateToken:
		p.at++
		return &node{form: ".", place: t.place, text: "Format", parts: []*node{{form: "name", place: t.place, text: "string"}}}
	case t.kind == nameToken:
		n.form, p.at = "name", p.at+1
		return p.typeArguments(n)
	case t.kind > nameToken:
		n.form, p.at = [...]string{numberToken: "number", stringToken: "string", charToken: "char"}[t.kind], p.at+1
	case p.seesOneOf("true false null this"):
		p.at++
	case p.sees("("):
		return p.node("()", p.bracketed())
	case p.accept("checked") || p.accept("unchecked"):
		n.with(p.bracketed())
	case p.accept("default", "(") || p.accept("typeof", "("):
		n.typ = p.typeName()
		p.expect(")")
	case p.accept("new"):
		return p.creation(n)
	default:
		p.expected("an expression")
	}
	return n
}

// creation reads what follows new. Its parts are what stands in braces, and then an array's length or a constructor's arguments.
func (p *parser) creation(n *node) *node {
	n.with(nil)
	if p.sees("{") {
		n.unsupported("an anonymous type")
	} else if p.accept("[", "]") {
		n.form = "array"
	} else if n.typ = p.typeName(); n.typ.name == "[]" {
		n.form = "array"
	} else if p.accept("[") {
		if n.form = "array"; len(n.with(p.list("]", p.expression)...).parts) != 2 {
			n.unsupported("an array of several dimensions")
		}
		for more := true; more; more = p.accept("[", "]") {
			p.deeper()
			n.typ = &typeName{n.place, "[]", []*typeName{n.typ}}
		}
	} else if !p.sees("{") {
		p.expect("(")
		n.with(p.list(")", p.argument)...)
	}
	if p.sees("{") || n.form == "array" && len(n.parts) == 1 {
		n.parts[0] = p.initialisers()
	}
	return n
}

func (p *parser) initialisers() *node {
	defer p.backTo(p.depth)
	p.deeper()
	n := p.node("{}")
	p.expect("{")
	return n.with(p.list("}", func() *node {
		if !p.accept("[") {
			return p.initialiser()
		}
		index := p.node("index", &node{form: "name", place: n.place, text: tested}).with(p.list("]", p.expression)...)
		p.expect("=")
		return p.node("=", index, p.expression())
	})...)
}

func (p *parser) initialiser() *node {
	if p.sees("{") {
		return p.initialisers()
	}
	return p.expression()
}
