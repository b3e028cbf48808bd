package xslt

import (
	"maps"
	"slices"

	"github.com/sheaf-engine/sheaf/internal/spelling"
	"github.com/sheaf-engine/sheaf/internal/xml/xpath"
)

type instruction func(*run)

func nothing(*run) {}

// A site says whether anything follows some instructions in their template.
type site bool

const midway, atEnd site = false, true

// sequence compiles part of a template.
func (c *compiler) sequence(children []element, in site) instruction {
	f, visible := c.frame, len(c.frame.visible)
	f.nesting++
	var all []instruction
	for i, e := range children {
		all = append(all, c.instruction(e, in && i == len(children)-1))
	}
	for _, l := range f.visible[visible:] {
		delete(f.byName, l.name)
	}
	f.visible, f.deepest, f.nesting = f.visible[:visible], max(f.deepest, f.nesting), f.nesting-1
	switch len(all) {
	case 0:
		return nothing
	case 1:
		return all[0]
	}
	return func(r *run) {
		for _, do := range all {
			do(r)
		}
	}
}

func (c *compiler) instruction(e element, in site) instruction {
	local := e.Name().Local
	switch {
	case e.Kind() == xpath.Text:
		return writeText(e.Value(), false)
	case !e.isXSLT() && !c.namespacesAt(e).extensions[e.Name().Space]:
		return c.literalElement(e)
	case !e.isXSLT() || !standsIn(local, "template") && e.lenient():
		return c.fallback(e)
	case grammar[local] == "":
		e.fail("XSLT 1.0 has no %s; %s", e, spelling.Advice(local, slices.Sorted(maps.Keys(grammar))))
	case !standsIn(local, "template"):
		e.fail("%s cannot stand here; move it to its place, which for xsl:param and xsl:sort is first", e)
	}
	switch e.check(); local {
	case "apply-templates":
		return c.applyTemplates(e, in == atEnd)
	case "apply-imports":
		return c.applyImports(e)
	case "call-template":
		return c.callTemplate(e, in == atEnd)
	case "for-each":
		return c.forEach(e)
	case "if":
		return c.choose([]element{e}, in)
	case "choose":
		return c.choose(branches(e), in)
	case "variable":
		return c.localVariable(e)
	case "message":
		return c.message(e)
	case "fallback":
		return nothing
	case "number":
		return c.number(e)
	}
	return c.construction(e)
}

func (c *compiler) fallback(e element) instruction {
	var all []instruction
	for _, child := range e.children() {
		if child.is("fallback") {
			all = append(all, c.sequence(child.children(), midway))
		}
	}
	at := c.place(e)
	return func(r *run) {
		if r.at = at; len(all) == 0 {
			xpath.Fail("%s is not supported, and has no xsl:fallback; this is XSLT 1.0", e)
		}
		for _, do := range all {
			do(r)
		}
	}
}

func (c *compiler) localVariable(e element) instruction {
	effects := c.effects
	value, expr := c.value(e)
	t, constant := typeOf(expr)
	l, acts := c.bind(e, t, constant), c.effects > effects
	return func(r *run) {
		if l.read || acts {
			v := value(r) // which may move the variables
			r.variables[r.base+l.slot] = v
		}
	}
}

func branches(choose element) []element {
	parts := choose.parts()
	for i, e := range parts {
		if !e.is("when") && (!e.is("otherwise") || i == 0 || i < len(parts)-1) {
			e.fail("expected xsl:when, or last of all xsl:otherwise, but found %s", e)
		}
		e.check()
	}
	if len(parts) == 0 {
		choose.fail("%s needs an xsl:when", choose)
	}
	return parts
}

func (c *compiler) choose(elements []element, in site) instruction {
	type branch struct {
		at   int
		test func(*xpath.Context) bool
		body instruction
	}
	branches := make([]branch, len(elements))
	for i, e := range elements {
		if branches[i].at = c.place(e); !e.is("otherwise") {
			branches[i].test = c.expr(e, "test").Bool
		}
		branches[i].body = c.sequence(e.children(), in)
	}
	return func(r *run) {
		mark := r.Mark()
		for i := range branches {
			b := &branches[i]
			r.at = b.at
			passes := b.test == nil || b.test(&r.Context)
			if r.Release(mark); passes {
				b.body(r)
				return
			}
		}
	}
}

// selection compiles the nodes of an instruction, with their sorting.
func (c *compiler) selection(e element, sorts []element) func(*run) []xpath.Node {
	text, given := e.attr("select")
	if !given {
		text = "node()"
	}
	at, nodes, leads := c.place(e), c.nodes(e, text), c.leads
	c.leads = nil
	keys := c.sortKeys(sorts)
	c.leads = leads
	return func(r *run) []xpath.Node {
		r.at = at
		return r.sorted(nodes(&r.Context), keys)
	}
}

func (c *compiler) forEach(e element) instruction {
	sorts, children := e.leading("sort")
	selection, leads := c.selection(e, sorts), c.leads
	c.leads = nil // paths now start elsewhere
	body := c.sequence(children, midway)
	c.leads = leads
	return func(r *run) {
		mark, rule := r.Mark(), r.rule
		nodes := selection(r)
		r.rule = nil
		r.each(nodes, body)
		r.rule = rule
		r.Release(mark)
	}
}

func (c *compiler) message(e element) instruction {
	c.effects++
	at, content, terminate := c.place(e), c.fragment(e, e.children()), e.yes("terminate")
	return func(r *run) {
		mark := r.Mark()
		text := content(r).Text
		r.Release(mark)
		if r.at = at; terminate {
			xpath.Fail("the map stopped itself: %s", text)
		} else if r.Message != nil {
			r.Message(text)
		}
	}
}
