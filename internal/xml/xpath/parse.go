package xpath

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/sheaf-engine/sheaf/internal/xml/scan"
	"github.com/sheaf-engine/sheaf/internal/xml/tree"
)

// MaxNesting bounds how deeply brackets, predicates and operators nest in one expression.
const MaxNesting = 2000

type form uint8

const (
	operation form = iota // text is the operator; minus alone has one argument
	literal
	numeral
	variable
	call
	filtered // args are a primary expression and its predicates
	path     // args has what it starts from, unless that is the context node or the root
)

// syntax is an expression as it was written, with its prefixes resolved.
type syntax struct {
	form     form
	text     string
	name     tree.Name
	args     []*syntax
	absolute bool
	steps    []stepSyntax
}

type stepSyntax struct {
	axis       axis
	test       nodeTest
	predicates []*syntax
	shorthand  bool // it stands for the // between two others
}

type parser struct {
	text      string
	at, depth int
	namespace func(prefix string) (string, bool)
}

// A syntaxError is raised by a panic, which stays within the package.
type syntaxError struct{ error }

func refuse(format string, args ...any) { panic(syntaxError{fmt.Errorf(format, args...)}) }

func catch(err *error) {
	switch r := recover().(type) {
	case nil:
	case syntaxError:
		*err = r.error
	default:
		panic(r)
	}
}

func parse(text string, scope Scope) *syntax {
	p := parser{text: text, namespace: scope.Namespace}
	s := p.binary(0)
	if p.rest() != "" {
		p.expected("an operator or the end")
	}
	return s
}

// rest skips whitespace and returns what is left.
func (p *parser) rest() string {
	for p.at < len(p.text) && isSpace(p.text[p.at]) {
		p.at++
	}
	return p.text[p.at:]
}

func (p *parser) expected(what string) {
	if p.rest() == "" {
		refuse("expected %s but the expression ends", what)
	}
	refuse("expected %s but found %q", what, scan.Clip(p.rest()))
}

func (p *parser) accept(token string) bool {
	found := strings.HasPrefix(p.rest(), token)
	if found {
		p.at += len(token)
	}
	return found
}

func (p *parser) require(token string) {
	if !p.accept(token) {
		p.expected(token)
	}
}

// nameAt returns the name without a colon that text starts with, or "".
func nameAt(text string) string {
	end := 0
	for end < len(text) {
		r, size := utf8.DecodeRuneInString(text[end:])
		if r == ':' || !scan.IsName("a"[:min(end, 1)]+text[end:end+size]) {
			break
		}
		end += size
	}
	return text[:end]
}

// qualifiedName reads prefix:local, where local may be *.
func (p *parser) qualifiedName() (prefix, local string) {
	local = nameAt(p.rest())
	p.at += len(local)
	if after, ok := strings.CutPrefix(p.text[p.at:], ":"); ok && local != "" && !strings.HasPrefix(after, ":") {
		if prefix, local = local, nameAt(after); strings.HasPrefix(after, "*") {
			local = "*"
		}
		p.at += 1 + len(local)
	}
	if local == "" {
		p.expected("a name")
	}
	return prefix, local
}

func (p *parser) resolve(prefix, local string) tree.Name {
	if prefix == "" {
		return tree.Name{Local: local}
	}
	space, ok := p.namespace(prefix)
	if !ok {
		refuse("the prefix %s is not declared; add xmlns:%[1]s", prefix)
	}
	return tree.Name{Space: space, Local: local}
}

// levels are the binary operators, loosest first.
var levels = [][]string{{"or"}, {"and"}, {"=", "!="}, {"<=", ">=", "<", ">"}, {"+", "-"}, {"*", "div", "mod"}, {"|"}}

func (p *parser) deeper() {
	if p.depth++; p.depth > MaxNesting {
		refuse("the expression nests more than %d deep; put parts of it in variables", MaxNesting)
	}
}

func (p *parser) binary(level int) *syntax {
	if level == len(levels) {
		return p.path()
	}
	defer func(depth int) { p.depth = depth }(p.depth)
	if level == 0 {
		p.deeper()
	}
	if level == len(levels)-1 && p.accept("-") {
		p.deeper()
		return &syntax{text: "-", args: []*syntax{p.binary(level)}}
	}
	left := p.binary(level + 1)
	for {
		rest := p.rest()
		i := slices.IndexFunc(levels[level], func(op string) bool {
			return strings.HasPrefix(rest, op) && (nameAt(op) == "" || nameAt(rest) == op)
		})
		if i < 0 {
			return left
		}
		p.at += len(levels[level][i])
		p.deeper()
		left = &syntax{text: levels[level][i], args: []*syntax{left, p.binary(level + 1)}}
	}
}

func (p *parser) path() *syntax {
	s := &syntax{form: path}
	switch start := p.primary(); {
	case start != nil:
		if predicates := p.predicates(); len(predicates) > 0 {
			start = &syntax{form: filtered, args: append([]*syntax{start}, predicates...)}
		}
		if s.args = []*syntax{start}; !strings.HasPrefix(p.rest(), "/") {
			return start
		}
	case strings.HasPrefix(p.rest(), "/"):
		after := strings.TrimLeft(p.rest()[1:], " \t\r\n")
		if s.absolute = true; after == "" || nameAt(after) == "" && !strings.ContainsAny(after[:1], "/*.@") {
			p.at++
			return s
		}
	default:
		s.steps = append(s.steps, p.step())
	}
	for {
		if p.accept("//") {
			s.steps = append(s.steps, stepSyntax{axis: descendantOrSelf, test: anyNode, shorthand: true})
		} else if !p.accept("/") {
			return s
		}
		s.steps = append(s.steps, p.step())
	}
}

func (p *parser) predicates() (all []*syntax) {
	defer func(depth int) { p.depth = depth }(p.depth)
	for p.accept("[") {
		p.depth += min(len(all), 1) // each is applied to what those before it leave
		all = append(all, p.binary(0))
		p.require("]")
	}
	return all
}

func (p *parser) literal() (text string, ok bool) {
	rest := p.rest()
	if rest == "" || rest[0] != '"' && rest[0] != '\'' {
		return "", false
	}
	if text, _, ok = strings.Cut(rest[1:], rest[:1]); !ok {
		refuse("the string %s has no closing quote", scan.Clip(rest))
	}
	p.at += len(text) + 2
	return text, true
}

// primary returns nil, having read nothing, if a location path comes next.
func (p *parser) primary() *syntax {
	const digits = "0123456789"
	rest := p.rest()
	if text, ok := p.literal(); ok {
		return &syntax{form: literal, text: text}
	}
	after := strings.TrimLeft(strings.TrimPrefix(strings.TrimLeft(rest, digits), "."), digits)
	switch number := rest[:len(rest)-len(after)]; {
	case number != "" && number != ".":
		p.at += len(number)
		return &syntax{form: numeral, text: number}
	case p.accept("$"):
		return &syntax{form: variable, name: p.resolve(p.qualifiedName())}
	case p.accept("("):
		s := &syntax{form: filtered, args: []*syntax{p.binary(0)}}
		p.require(")")
		return s
	case nameAt(rest) == "":
		return nil
	}
	start := p.at
	prefix, local := p.qualifiedName()
	if _, isTest := kindTests[local]; isTest && prefix == "" || local == "*" || !p.accept("(") {
		p.at = start
		return nil
	}
	s := &syntax{form: call, name: p.resolve(prefix, local)}
	for !p.accept(")") {
		if len(s.args) > 0 && !p.accept(",") {
			p.expected(", or )")
		}
		s.args = append(s.args, p.binary(0))
	}
	return s
}

func (p *parser) step() stepSyntax {
	s := stepSyntax{axis: child}
	switch name := nameAt(p.rest()); {
	case p.accept(".."):
		return stepSyntax{axis: parent, test: anyNode}
	case p.accept("."):
		return stepSyntax{axis: self, test: anyNode}
	case p.accept("@"):
		s.axis = attribute
	case name != "" && strings.HasPrefix(strings.TrimLeft(p.rest()[len(name):], " \t\r\n"), "::"):
		i := slices.Index(axisNames[:], name)
		if i < 0 {
			refuse("there is no axis %s", name)
		}
		s.axis, p.at = axis(i), p.at+len(name)
		p.require("::")
	case name == "" && !strings.HasPrefix(p.rest(), "*"):
		p.expected("a name, a value or a bracket")
	}
	s.test, s.predicates = p.nodeTest(s.axis), p.predicates()
	return s
}

func (p *parser) nodeTest(a axis) nodeTest {
	t := nodeTest{kinds: 1 << a.principal()}
	if p.accept("*") {
		return t
	}
	prefix, local := p.qualifiedName()
	if kinds, isTest := kindTests[local]; isTest && prefix == "" && p.accept("(") {
		if t.kinds = kinds; kinds == 1<<ProcInst {
			if target, ok := p.literal(); ok {
				t = t.named(tree.Name{Local: target})
			}
		}
		p.require(")")
		return t
	}
	name := p.resolve(prefix, local)
	if local == "*" {
		t.by, t.part = bySpace, name.Space
		return t
	}
	return t.named(name)
}
