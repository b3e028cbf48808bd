package btm

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sheaf-engine/sheaf/internal/xml/scan"
	"github.com/sheaf-engine/sheaf/internal/xml/tree"
	"github.com/sheaf-engine/sheaf/internal/xml/xsd"
)

// A plan is a target's links, by what they do, less those that belong to another copy of it.
type plan struct {
	looping, condition *link // of several, only the first counts
	tables, values     []*link
	scripts            []*link // XSLT, which stands in the target's place
}

func (c *compiler) plan(t *node) (p plan) {
	for _, l := range t.links {
		switch fn := l.functoid; {
		case !c.admits(l):
		case fn.is(tableLooping):
			p.tables = append(p.tables, l)
		case fn.is(looping):
			if p.looping == nil {
				p.looping = l
			}
		case l.isCondition():
			if p.condition == nil {
				p.condition = l
			}
		case fn.written(inXSLT) || fn.written(inCallTemplate):
			p.scripts = append(p.scripts, l)
		default:
			p.values = append(p.values, l)
		}
	}
	return p
}

// write adds all the copies of a target node, in their loops.
func (c *compiler) write(b *block, t *node) {
	defer c.within(t.String())()
	switch p := c.plan(t); {
	case p.looping != nil:
		c.writeLooping(b, t, p.looping.functoid)
	case len(p.tables) > 0:
		c.writeTables(b, t, p.tables)
	default:
		c.writeOne(c.enter(b, c.loopFor(t, b.at)), t)
	}
}

// loopFor returns the source node whose loops are implied round a target, or nil.
func (c *compiler) loopFor(t, at *node) (best *node) {
	for _, l := range t.links {
		if l.functoid.is(massCopy) && c.admits(l) {
			return l.functoid.inputs[0].node
		}
	}
	// A record that does not repeat makes a loop only if it holds all of the sources, and one of them is copied or flattened.
	var shared *node
	copied := false
	for _, w := range t.wants {
		if t.parent == nil || !c.admits(w.link) {
			continue
		}
		if n := w.node.repeater(); n != nil && !n.holds(at) {
			best = prefer(best, n, at)
		}
		shared = w.node.meet(cmp.Or(shared, w.node))
		copied = copied || w.link.node != nil || slices.ContainsFunc(w.link.origins(), func(o origin) bool { return o.flattened })
	}
	if n := shared.loop(t.optional || t.alternative || !t.isRecord()); copied && n != nil && (best == nil || best.holds(n)) {
		return n
	}
	return best
}

func (c *compiler) writeLooping(b *block, t *node, fn *functoid) {
	var sources []*node
	for _, in := range fn.inputs {
		if c.admitsInput(in) {
			sources = append(sources, in.node)
		}
	}
	c.interleave(b, sources, func(b *block, i int) {
		n := sources[i]
		for n != nil && !n.repeats && !n.optional && !n.alternative {
			n = n.up()
		}
		c.branches = append(c.branches, branch{own: sources[i], rivals: fn.inputs})
		c.writeTables(c.enter(b, n), t, c.plan(t).tables)
		c.branches = c.branches[:len(c.branches)-1]
	})
}

// interleave writes for each source node in turn or, if the map preserves their order, in one loop over those of a group that repeats.
func (c *compiler) interleave(b *block, sources []*node, write func(b *block, i int)) {
	for i := 0; i < len(sources); {
		first, end := sources[i], i+1
		for c.is("PreserveSequenceOrder", "Yes") && end < len(sources) && first != nil && first.cycle != nil && !first.holds(b.at) &&
			sources[end] != nil && sources[end].cycle == first.cycle && sources[end].parent == first.parent {
			end++
		}
		if end == i+1 {
			write(b, i)
			i++
			continue
		}
		outer := c.enter(b, first.up().repeater())
		var paths []string
		for _, n := range sources[i:end] {
			paths = append(paths, c.path(outer.at, n))
		}
		for loop := c.forEach(outer, strings.Join(paths, " | "), first); i < end; i++ {
			one := c.when(loop, "self::"+c.path(first.up(), sources[i]))
			one.at, one.loops = sources[i], true
			write(one, i)
		}
	}
}

// writeTables writes a target for each row of its tables or, if it has none, once.
func (c *compiler) writeTables(b *block, t *node, tables []*link) {
	if len(tables) == 0 {
		c.writeOne(b, t)
	}
	for _, l := range tables {
		fn := l.functoid
		scope := c.enter(b, fn.inputs[0].node.loop(true))
		for row := range fn.Table.Rows {
			c.branches = append(c.branches, branch{table: fn, row: row, others: tables})
			c.writeOne(c.gate(scope, fn, row), t)
			c.branches = c.branches[:len(c.branches)-1]
		}
	}
}

// gate lets a row of a gated table through if its first cell is a field with data, or anything else that is neither empty nor false.
func (c *compiler) gate(b *block, table *functoid, row int) *block {
	if !strings.EqualFold(table.Table.Gated, "Yes") {
		return b
	}
	first := table.cell(row, 1)
	v := c.evaluate(&b, first).asString()
	if first.node != nil {
		return c.when(b, v+" != ''")
	}
	return c.when(b, v+" != '' and "+v+" != 'false'")
}

// writeOne writes a target where its loops have led.
func (c *compiler) writeOne(b *block, t *node) {
	p := c.plan(t)
	if p.condition != nil {
		test := c.evaluate(&b, p.condition.input)
		b = c.when(b, test.expression)
	}
	for _, l := range p.scripts {
		c.writeXSLT(b, l.functoid)
	}
	switch {
	case t.isRecord() && len(p.scripts) == 0:
		c.writeRecord(b, t, p.values)
	case t.isRecord():
	case len(p.values)+len(p.scripts) > 0:
		for _, l := range p.values {
			c.writeField(b, t, l)
		}
	case c.presetOf(t) != nil:
		c.writeText(c.start(b, t), *c.presetOf(t))
	}
}

// start adds a target's element or attribute. A wildcard has none, so its content goes to its parent.
func (c *compiler) start(b *block, t *node) *block {
	switch {
	case t.wildcard:
		return b
	case t.attribute:
		return c.add(b, "xsl:attribute", "name", c.prefixes.qualify(t.name))
	case !t.derived:
		return c.add(b, c.prefixes.qualify(t.name))
	case t.content != t.parent.content:
		c.writeInstanceAttribute(b, "type", c.prefixes.qualify(t.name))
	}
	return b
}

func (c *compiler) instance(name string) string {
	return c.prefixes.qualify(tree.Name{Space: xsd.InstanceNamespace, Local: name})
}

func (c *compiler) writeInstanceAttribute(b *block, name, text string) {
	c.writeText(c.add(b, "xsl:attribute", "name", c.instance(name)), text)
}

func (c *compiler) writeText(b *block, text string) {
	c.paste(b, "<xsl:text>"+string(scan.EscapeText(nil, []byte(text)))+"</xsl:text>")
}

func (c *compiler) writeRecord(b *block, t *node, values []*link) {
	b = c.start(b, t)
	children := slices.DeleteFunc(slices.Clone(t.expand()), func(child *node) bool { return !c.isMade(child) })
	if slices.ContainsFunc(children, func(child *node) bool { return child.derived }) {
		children = slices.DeleteFunc(children, func(child *node) bool { return !child.used }) // the derived type has the same defaults
	}
	if isNil := c.nilTest(b, t, values); isNil != "" {
		c.writeInstanceAttribute(c.when(b, isNil), "nil", "true")
		for ; len(children) > 0 && children[0].attribute; children = children[1:] {
			c.write(b, children[0])
		}
		b = c.when(b, "not("+isNil+")")
	}
	sources := make([]*node, len(children))
	for i, child := range children {
		if child.cycle != nil {
			sources[i] = c.firstLoop(child, b.at)
		}
	}
	c.interleave(b, sources, func(b *block, i int) { c.write(b, children[i]) })
	for _, l := range values {
		if at := b; l.functoid.is(massCopy) {
			c.writeCopy(b, l.functoid.inputs[0].node)
		} else if !l.functoid.is(nilValue) {
			at = c.ifPresent(b, l.node)
			v := c.evaluate(&at, l.input)
			c.add(at, "xsl:value-of", "select", v.expression)
		}
	}
	if text := c.presetOf(t); text != nil && len(values) == 0 {
		c.writeText(b, *text)
	}
}

// nilTest returns when a record is nil, and so has only its attributes, or "" if it never is.
func (c *compiler) nilTest(b *block, t *node, values []*link) string {
	var tests []string
	for _, l := range values {
		switch at := b; {
		case l.carriesNil(t):
			tests = append(tests, c.isNil(b, l.node))
		case !l.functoid.is(nilValue):
		case len(l.functoid.inputs) == 0:
			return "true()"
		default:
			if test := c.evaluate(&at, l.functoid.inputs[0]); at == b {
				tests = append(tests, test.asString()+" = 'true'")
			} else { // its condition comes through a Value Mapping, and is out of sight here
				c.writeInstanceAttribute(c.when(at, test.asString()+" = 'true'"), "nil", "true")
			}
		}
	}
	return strings.Join(tests, " or ")
}

func (l *link) carriesNil(t *node) bool {
	return l.node != nil && l.node.nillable() && t.nillable() && l.copies != copyName
}

// firstLoop returns the outermost source node that a target will go through, or nil.
func (c *compiler) firstLoop(t, at *node) *node {
	n := c.loopFor(t, at)
	if p := c.plan(t); p.looping != nil {
		if n = p.looping.functoid.inputs[0].node; len(p.looping.functoid.inputs) > 1 {
			return nil
		}
	}
	for _, level := range n.lineage() {
		if level.cycle != nil && !level.holds(at) {
			return level
		}
	}
	return nil
}

// writeField writes one copy of a field, for one of its links.
func (c *compiler) writeField(b *block, t *node, l *link) {
	switch b = c.ifPresent(b, l.node); {
	case l.functoid.is(nilValue):
		c.writeInstanceAttribute(c.start(c.whenNil(b, l.functoid), t), "nil", "true")
		return
	case l.functoid.is(massCopy):
		c.writeCopy(c.start(b, t), l.functoid.inputs[0].node)
		return
	case t.wildcard && l.node != nil:
		c.add(b, "xsl:copy-of", "select", c.path(b.at, l.node))
		return
	case l.carriesNil(t):
		isNil := c.declare(b, c.isNil(b, l.node)).expression
		c.writeInstanceAttribute(c.start(c.when(b, isNil), t), "nil", "true")
		b = c.when(b, "not("+isNil+")")
	}
	v := c.evaluate(&b, l.input)
	c.add(c.start(b, t), "xsl:value-of", "select", v.expression)
}

// ifPresent guards what is made from a source node that may be absent.
func (c *compiler) ifPresent(b *block, n *node) *block {
	if n == nil || !n.optional && !n.alternative || n.holds(b.at) {
		return b
	}
	return c.when(b, c.path(b.at, n))
}

func (c *compiler) whenNil(b *block, fn *functoid) *block {
	if len(fn.inputs) == 0 {
		return b
	}
	test := c.evaluate(&b, fn.inputs[0])
	return c.when(b, test.asString()+" = 'true'")
}

func (c *compiler) writeCopy(b *block, n *node) {
	c.add(b, "xsl:copy-of", "select", c.path(b.at, n)+"/@*")
	c.add(b, "xsl:copy-of", "select", c.path(b.at, n)+"/*")
}

// presetOf returns what a target holds if nothing is linked to it, or nil.
func (c *compiler) presetOf(t *node) *string {
	if t.constant != nil || t.preset == nil || !c.takesDefaults(t) {
		return t.constant
	}
	return &t.preset.Value
}

func (c *compiler) takesDefaults(t *node) bool {
	return !c.is("GenerateDefaultFixedNodes", "No") && (!c.is("GenerateDefaultFixedNodes", "RequiredDefaults") || t.used || !t.optional && !t.alternative)
}

// isMade reports whether a target or one of its descendants has a link, a constant or a default.
func (c *compiler) isMade(t *node) bool {
	c.spend(0)
	if c.presetOf(t) != nil || slices.ContainsFunc(t.links, c.admits) {
		return true
	} else if !t.used {
		if t.content == nil || !c.takesDefaults(t) || !c.hasDefaults(t.content) {
			return false
		}
		for above := t.parent; above != nil; above = above.parent {
			if above.content == t.content {
				return false
			}
		}
	}
	return slices.ContainsFunc(t.expand(), c.isMade)
}

// hasDefaults reports whether a default or fixed value lies anywhere within a type.
func (c *compiler) hasDefaults(t *xsd.Type) bool {
	if has, known := c.defaults[t]; known {
		return has
	}
	seen := map[*xsd.Type]bool{t: true}
	for queue := []*xsd.Type{t}; len(queue) > 0; queue = queue[1:] {
		has := c.defaults[queue[0]] || slices.ContainsFunc(queue[0].AllAttributes(), func(a *xsd.Attribute) bool { return a.Default != nil })
		for _, child := range queue[0].Children() {
			if e := child.Element; e != nil {
				if has = has || e.Default != nil; !seen[e.Type] {
					seen[e.Type], queue = true, append(queue, e.Type)
				}
			}
		}
		if has {
			c.defaults[t] = true
			return true
		}
	}
	for within := range seen {
		c.defaults[within] = false
	}
	return false
}
