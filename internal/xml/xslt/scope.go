package xslt

import (
	"cmp"
	"fmt"
	"strings"
	"unique"

	"github.com/sheaf-engine/sheaf/internal/spelling"
	"github.com/sheaf-engine/sheaf/internal/xml/scan"
	"github.com/sheaf-engine/sheaf/internal/xml/tree"
	"github.com/sheaf-engine/sheaf/internal/xml/xpath"
)

// A frame is the local variables of a template, or of whatever else has a body of its own.
type frame struct {
	size    int
	visible []*local
	byName  map[tree.Name]*local // of the visible
	// nesting is that of the instruction being compiled, and deepest the most that it has been.
	nesting, deepest int
}

type local struct {
	name tree.Name
	expr *xpath.Expr
	slot int
	read bool
}

// within compiles something in a frame.
func (c *compiler) within(f *frame, compile func()) {
	outer := c.frame
	c.frame = f
	compile()
	c.frame = outer
}

// bind makes a local variable visible.
func (c *compiler) bind(e element, t xpath.Type, constant *xpath.Value) *local {
	name, slot := e.name(), c.frame.size
	if c.frame.byName == nil {
		c.frame.byName = map[tree.Name]*local{}
	} else if c.frame.byName[name] != nil {
		e.fail("there is already a variable or parameter $%s here, and none can be changed; give this one another name", e.word("name"))
	}
	expr := xpath.StoredExpr(t, func(c *xpath.Context) *xpath.Value {
		r := runOf(c)
		return &r.variables[r.base+slot]
	}).Using(xpath.UsesLocals)
	if constant != nil {
		expr = xpath.ConstantExpr(*constant)
	}
	l := &local{name: name, expr: expr, slot: slot}
	c.frame.size, c.frame.visible, c.frame.byName[name] = slot+1, append(c.frame.visible, l), l
	return l
}

func (c *compiler) paramID(e element) xpath.NameID { return unique.Make(e.name()) }

// value compiles what a variable or parameter is set to. The expression is nil if that is a fragment.
func (c *compiler) value(e element) (func(*run) xpath.Value, *xpath.Expr) {
	children, expr := e.children(), xpath.Literal("")
	switch {
	case e.has("select"):
		e.empty()
		expr = c.expr(e, "select")
	case len(children) > 0:
		return c.fragment(e, children), nil
	}
	at, value := c.place(e), expr.Value
	return func(r *run) xpath.Value {
		r.at = at
		mark := r.Mark()
		v := value(&r.Context)
		if v.Type != xpath.NodeSet {
			r.Shrink(mark, &v)
		} else {
			r.Settle(mark, &v)
		}
		return v
	}, expr
}

func typeOf(expr *xpath.Expr) (xpath.Type, *xpath.Value) {
	if expr == nil {
		return xpath.Fragment, nil
	}
	return expr.Type, expr.Constant
}

type global struct {
	declaration
	name  tree.Name
	param bool
	acts  bool // it may have effects, so it is evaluated even if nothing reads it
	slot  int
	frame frame
	value func(*run) xpath.Value
	// expr is nil until it has been compiled.
	expr      *xpath.Expr
	compiling bool
}

func (c *compiler) global(d declaration) (body func()) {
	g := &global{declaration: d, name: d.name(), param: d.is("param"), slot: len(c.globals)}
	if other := c.variables[g.name]; other == nil {
		c.globals = append(c.globals, g)
	} else if other.precedence == d.precedence {
		d.fail("there is already a variable or parameter $%s, at %s:%d", d.word("name"), other.Doc.Path, other.Line())
	} else {
		g.slot, c.globals[other.slot] = other.slot, g
	}
	c.variables[g.name] = g
	return func() { c.compileGlobal(g) }
}

func (c *compiler) compileGlobal(g *global) *xpath.Expr {
	if g.expr != nil {
		return g.expr
	} else if g.compiling {
		g.fail("$%s is defined by way of itself", g.word("name"))
	}
	g.compiling = true
	leads, effects := c.leads, c.effects
	c.leads = func(name tree.Name, _ bool) { c.lead(name, true, false) }
	var expr *xpath.Expr
	c.within(&g.frame, func() { g.value, expr = c.value(g.element) })
	c.leads, g.acts = leads, c.effects > effects
	t, constant := typeOf(expr)
	if g.param {
		t, constant = xpath.Any, nil
	}
	if g.expr = xpath.StoredExpr(t, func(c *xpath.Context) *xpath.Value { return runOf(c).global(g) }); constant != nil {
		g.expr = xpath.ConstantExpr(*constant)
	}
	return g.expr
}

func (c *compiler) variable(name tree.Name) (*xpath.Expr, error) {
	f := cmp.Or(c.frame, &noVariables)
	if l := f.byName[name]; l != nil {
		l.read = true
		return l.expr, nil
	} else if g := c.variables[name]; g != nil {
		if c.compileGlobal(g).Constant == nil {
			c.varying++
		}
		return g.expr, nil
	}
	names := locals(c.variables)
	for _, l := range f.visible {
		names = append(names, l.name.Local)
	}
	return nil, fmt.Errorf("there is no variable $%s here; %s", name.Local, spelling.Advice(name.Local, names))
}

func (c *compiler) scope(e element) xpath.Scope {
	return xpath.Scope{
		Namespace: e.Lookup, Variable: c.variable, Leads: c.leads,
		Function: func(name tree.Name, args []*xpath.Expr) (*xpath.Expr, error) { return c.call(e, name, args) },
	}
}

func (c *compiler) expr(e element, attribute string) *xpath.Expr {
	text, _ := e.attr(attribute)
	return c.exprOf(e, text)
}

func (c *compiler) exprOf(e element, text string) *xpath.Expr {
	expr, err := xpath.Compile(text, c.scope(e))
	if err != nil {
		e.object("in %q: %v", scan.Clip(text), err)
		return failing(fmt.Errorf("in %q: %w; this is XSLT 1.0", scan.Clip(text), err))
	}
	return expr
}

// failing is an expression that is an error only if it is evaluated.
func failing(err error) *xpath.Expr {
	return xpath.StoredExpr(xpath.Any, func(*xpath.Context) *xpath.Value { panic(&xpath.Error{Cause: err.Error()}) })
}

func (c *compiler) nodes(e element, text string) func(*xpath.Context) []xpath.Node {
	expr := c.exprOf(e, text)
	if err := xpath.NeedNodes(expr); err != nil {
		e.object("in %q: %v", scan.Clip(text), err)
	}
	return expr.Nodes
}

func (c *compiler) patterns(e element, text string) []*xpath.Pattern {
	patterns, err := xpath.CompilePattern(text, c.scope(e))
	if err != nil {
		err = fmt.Errorf("in the pattern %q: %w", scan.Clip(text), err)
		e.object("%v", err)
		fault := xpath.Scope{Variable: func(tree.Name) (*xpath.Expr, error) { return failing(err), nil }}
		patterns, _ = xpath.CompilePattern("node()[$fault] | @*[$fault]", fault) // so it fails only if it is tried
	}
	return patterns
}

// attributeTemplate compiles an attribute that may hold expressions in braces, or else a default.
func (c *compiler) attributeTemplate(e element, attribute, fallback string) *xpath.Expr {
	if text, ok := e.attr(attribute); ok {
		return c.textTemplate(e, text)
	}
	return xpath.Literal(fallback)
}

func (c *compiler) textTemplate(e element, whole string) *xpath.Expr {
	var parts []*xpath.Expr
	for text := whole; text != ""; {
		i := strings.IndexAny(text, "{}")
		switch {
		case i < 0:
			parts, text = append(parts, xpath.Literal(text)), ""
		case i+1 < len(text) && text[i+1] == text[i]:
			parts, text = append(parts, xpath.Literal(text[:i+1])), text[i+2:]
		default:
			end := closingBrace(text, i)
			if end < 0 {
				err := fmt.Errorf("the braces in %q do not match; for a brace itself, write it twice", scan.Clip(whole))
				e.object("%v", err)
				return failing(err)
			}
			parts, text = append(parts, xpath.Literal(text[:i]), c.exprOf(e, text[i+1:end])), text[end+1:]
		}
	}
	return joined(parts)
}

func closingBrace(text string, open int) int {
	quote := byte(0)
	for i := open + 1; text[open] == '{' && i < len(text); i++ {
		switch c := text[i]; {
		case c == quote:
			quote = 0
		case quote != 0:
		case c == '"' || c == '\'':
			quote = c
		case c == '}':
			return i
		}
	}
	return -1
}

// joined concatenates parts, and is constant if they all are.
func joined(parts []*xpath.Expr) *xpath.Expr {
	var merged []*xpath.Expr
	for _, part := range parts {
		switch last := len(merged) - 1; {
		case part.Constant == nil:
			merged = append(merged, part)
		case last >= 0 && merged[last].Constant != nil:
			merged[last] = xpath.Literal(merged[last].Constant.Text + part.Constant.String())
		case part.Constant.String() != "":
			merged = append(merged, xpath.Literal(part.Constant.String()))
		}
	}
	switch len(merged) {
	case 0:
		return xpath.Literal("")
	case 1:
		return merged[0]
	}
	return xpath.Concat(merged)
}

// setting refuses a format or the like that is too long to be meant, as reading one takes many times its size.
func setting(text string) string {
	const longest = 64 << 10
	if len(text) > longest {
		xpath.Fail("expected a format or a name of at most %d KiB but found %q", longest>>10, scan.Clip(text))
	}
	return text
}

// derived works something out from strings: once if they are constant, and otherwise whenever it is wanted.
func derived[T any](e element, work func(texts []string) (T, error), inputs ...*xpath.Expr) func(*xpath.Context) T {
	texts := make([]string, 0, len(inputs))
	for _, input := range inputs {
		if input.Constant != nil {
			texts = append(texts, input.Constant.String())
		}
	}
	if len(texts) == len(inputs) {
		result, err := work(texts)
		if err == nil {
			return func(*xpath.Context) T { return result }
		}
		e.object("%v", err)
	}
	return func(c *xpath.Context) T {
		texts := make([]string, len(inputs))
		for i, input := range inputs {
			texts[i] = setting(input.String(c))
		}
		result, err := work(texts)
		if err != nil {
			xpath.Fail("%v", err)
		}
		return result
	}
}
