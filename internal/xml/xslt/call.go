package xslt

import (
	"slices"

	"github.com/sheaf-engine/sheaf/internal/xml/xpath"
)

type template struct {
	declaration
	frame  frame
	params []param
	body   instruction
}

type param struct {
	id       xpath.NameID
	slot     int
	fallback func(*run) xpath.Value
}

type argument struct {
	id    xpath.NameID
	value xpath.Value
}

type withParam struct {
	id    xpath.NameID
	value func(*run) xpath.Value
}

// arguments compiles an instruction's xsl:with-param children, and returns any xsl:sort.
func (c *compiler) arguments(e element) (params []withParam, sorts []element) {
	c.effects++ // for all that is known of the templates
	for _, child := range e.parts() {
		if child.is("sort") && e.is("apply-templates") {
			sorts = append(sorts, child)
			continue
		} else if !child.is("with-param") {
			child.fail("%s cannot hold %s", e, child)
		}
		child.check()
		p := withParam{id: c.paramID(child)}
		if slices.ContainsFunc(params, func(other withParam) bool { return other.id == p.id }) {
			child.fail("the parameter %s is passed twice", child.word("name"))
		}
		p.value, _ = c.value(child)
		params = append(params, p)
	}
	return params, sorts
}

func (c *compiler) callTemplate(e element, last bool) instruction {
	params, _ := c.arguments(e)
	t, err := find(e, "template", e.word("name"), c.named)
	if err != nil {
		e.fail("%v", err)
	}
	at := c.place(e)
	return func(r *run) {
		mark, top := r.Mark(), len(r.arguments)
		arguments := r.pass(params)
		if r.at = at; last {
			r.next = tailCall{template: t}
			return
		}
		r.call(t, arguments)
		r.arguments = r.arguments[:top]
		r.Release(mark)
	}
}

// pass evaluates parameters, which stay in r.arguments until the caller drops them.
func (r *run) pass(params []withParam) []argument {
	top := len(r.arguments)
	for _, p := range params {
		value := p.value(r)
		r.arguments = append(r.arguments, argument{p.id, value})
	}
	r.Hold(0)
	return r.arguments[top:]
}

var noVariables frame

// A level is where the variables of the innermost frame start, and how much of MaxDepth is in use.
type level struct{ base, depth int }

// enter begins a frame, and returns what leave needs.
func (r *run) enter(f *frame) (outer level) {
	if outer, r.level = r.level, (level{len(r.variables), r.depth + 1 + f.deepest}); r.depth > MaxDepth {
		xpath.Fail("templates and their instructions are more than %d deep within each other; look for a recursion that never ends", MaxDepth)
	}
	r.Step()
	r.variables = slices.Grow(r.variables, f.size)[:r.base+f.size]
	return outer
}

func (r *run) leave(outer level) { r.variables, r.level = r.variables[:r.base], outer }

// A tailCall is the last act of a template, which it leaves to its caller, with the arguments on top of r.arguments.
// So a loop that is written as a recursion needs no more memory than one round does.
type tailCall struct {
	*template
	// These are for xsl:apply-templates.
	rule *rule
	node xpath.Node
}

func (r *run) call(t *template, arguments []argument) {
	mark, top := r.Mark(), len(r.arguments)
	if r.once(t, arguments, top); r.next.template != nil {
		r.loop(mark, top)
	}
}

// once runs a template, having dropped the arguments from top on as soon as it has their values.
func (r *run) once(t *template, arguments []argument, top int) {
	outer := r.enter(&t.frame)
	for _, p := range t.params {
		if i := slices.IndexFunc(arguments, func(a argument) bool { return a.id == p.id }); i >= 0 {
			r.variables[r.base+p.slot] = arguments[i].value
		} else {
			value := p.fallback(r)
			r.variables[r.base+p.slot] = value
		}
	}
	r.arguments = r.arguments[:top]
	t.body(r)
	r.leave(outer)
}

// loop makes tail calls until there is none.
func (r *run) loop(mark xpath.Mark, top int) {
	outer, rule, made := r.focus(), r.rule, 0
	for rounds := 0; r.next.template != nil; rounds++ {
		next, arguments := r.next, r.arguments[top:]
		if r.next = (tailCall{}); next.rule != nil {
			r.rule = next.rule
			r.restore(focus{next.node, next.node, 1, 1})
		}
		made += r.Retain(mark, len(arguments), func(i int) *xpath.Value { return &arguments[i].value })
		if rounds > MaxRounds+r.source.Size() {
			xpath.Fail("templates have called each other more than %d times in a row; look for a recursion that never ends", rounds-1)
		} else if made/churn > r.Limit {
			xpath.Fail("the parameters of one recursion have in all passed the limit of %d MiB; look for one that never ends", churn*(r.Limit>>20))
		}
		r.once(next.template, arguments, top)
	}
	r.rule = rule
	r.restore(outer)
}
