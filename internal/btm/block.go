package btm

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sheaf-engine/sheaf/internal/xml/scan"
)

// A block is an element of the stylesheet that is being written, or text that is pasted into it.
type block struct {
	tag, attributes string
	text            string // stands for all of it, if there is no tag
	about           string // what in the map it comes from
	// Head has the variables that are hoisted above the rest.
	head, body []*block

	parent *block
	depth  int
	at     *node // the source node that is current within it
	// A block that loops does not see the variables outside it, which are of another source node.
	hoists, loops bool
	variables     map[use]value
}

// A use is what a variable holds: a functoid with certain arguments, or else the text of a source node.
type use struct {
	functoid   *functoid
	expression string
}

// A value is an XPath expression.
type value struct {
	expression string
	isString   bool
	// floor, unless nil, is the block in whose body a variable was declared, and above which what reads it cannot be hoisted.
	floor *block
}

func (v value) asString() string {
	if v.isString {
		return v.expression
	}
	return "string(" + v.expression + ")"
}

// literal quotes any text for XPath.
func literal(text string) value {
	quoted := "'" + text + "'"
	if strings.Contains(text, "'") {
		if quoted = `"` + text + `"`; strings.Contains(text, `"`) {
			quoted = "concat('" + strings.ReplaceAll(text, "'", `', "'", '`) + "')"
		}
	}
	return value{expression: quoted, isString: true}
}

// element makes a block. Its attributes are given as names and values.
func (c *compiler) element(parent *block, tag string, attributes ...string) *block {
	var text []byte
	for pair := range slices.Chunk(attributes, 2) {
		text = scan.AppendAttr(text, pair[0], []byte(pair[1]))
	}
	if c.spend(2*(len(tag)+parent.depth) + len(text)); parent.depth > 4*maxDepth {
		fail("%s lies within more than %d records, loops and conditions", c.about, 4*maxDepth)
	}
	return &block{tag: tag, attributes: string(text), about: c.about, parent: parent, depth: parent.depth + 1, at: parent.at}
}

// add appends an element to a block, and returns it.
func (c *compiler) add(parent *block, tag string, attributes ...string) *block {
	b := c.element(parent, tag, attributes...)
	parent.body = append(parent.body, b)
	return b
}

func (c *compiler) paste(parent *block, text string) {
	c.spent += len(text) / bytesInStep
	c.add(parent, "").text = text
}

// when adds a test.
func (c *compiler) when(parent *block, test string) *block {
	b := c.add(parent, "xsl:if", "test", test)
	b.hoists = true
	return b
}

// forEach adds a loop, within which a source node is current.
func (c *compiler) forEach(parent *block, path string, at *node) *block {
	b := c.add(parent, "xsl:for-each", "select", path)
	b.at, b.hoists, b.loops = at, true, true
	return b
}

// enter adds the loops that lead to a source node, unless they are open: one for each level that repeats, and one for the node.
func (c *compiler) enter(b *block, n *node) *block {
	for _, level := range n.lineage() {
		if (level.repeats || level == n) && !level.holds(b.at) {
			b = c.forEach(b, c.path(b.at, level), level)
		}
	}
	return b
}

// path leads from one source node to another.
func (c *compiler) path(from, to *node) string { return c.pathThrough(from, from.meet(to), to, nil) }

// pathThrough climbs to a node that holds both ends, and comes down with the predicates that some levels have. With no such node it is absolute.
func (c *compiler) pathThrough(from, top, to *node, predicates map[*node]string) string {
	steps := []string{""}
	if top != nil {
		steps = slices.Repeat([]string{".."}, len(from.lineage())-len(top.lineage()))
	}
	for _, level := range to.lineage()[len(top.lineage()):] {
		name := "*"
		if !level.wildcard {
			name = c.prefixes.qualify(level.name)
		}
		if level.attribute {
			name = "@" + name
		}
		steps = append(steps, name+predicates[level])
	}
	if len(steps) == 0 {
		return "."
	}
	return strings.Join(steps, "/")
}

// hoister returns the nearest loop, test or template.
func (b *block) hoister() *block {
	for !b.hoists {
		b = b.parent
	}
	return b
}

// template returns the one that holds it, whose variables are worked out once for a message.
func (b *block) template() *block {
	for b.parent.parent != nil {
		b = b.parent
	}
	return b
}

// known returns a variable that is in sight.
func (b *block) known(u use) (value, bool) {
	for ; b != nil; b = b.parent {
		if v, ok := b.variables[u]; ok || b.loops {
			return v, ok
		}
	}
	return value{}, false
}

// declare adds a variable where the block has got to.
func (c *compiler) declare(b *block, expression string) value {
	c.variables++
	name := fmt.Sprintf("var:v%d", c.variables)
	c.add(b, "xsl:variable", "name", name, "select", expression)
	return value{expression: "$" + name, floor: b}
}

// hoist declares a variable at the top of the nearest loop or test, if its operands can be read there.
func (c *compiler) hoist(b *block, expression string, operands ...value) (value, *block) {
	top := b.hoister()
	if slices.ContainsFunc(operands, func(v value) bool { return v.floor != nil && v.floor.depth >= top.depth }) {
		return c.declare(b, expression), b
	}
	v, last := c.declare(top, expression), len(top.body)-1
	top.head, top.body, v.floor = append(top.head, top.body[last]), top.body[:last], nil
	return v, top
}

func (b *block) remember(u use, v value) value {
	if b.variables == nil {
		b.variables = map[use]value{}
	}
	b.variables[u] = v
	return v
}

// A listing is the text of a stylesheet, and what each of its lines comes from.
type listing struct {
	text  []byte
	about []string
}

func (l *listing) line(b *block, text string) {
	l.text = append(append(append(l.text, strings.Repeat("  ", b.depth)...), text...), '\n')
	for range 1 + strings.Count(text, "\n") {
		l.about = append(l.about, b.about)
	}
}

func (l *listing) write(b *block) {
	switch {
	case b.tag == "":
		l.line(b, b.text)
	case len(b.head)+len(b.body) == 0:
		l.line(b, "<"+b.tag+b.attributes+"/>")
	default:
		l.line(b, "<"+b.tag+b.attributes+">")
		for _, child := range slices.Concat(b.head, b.body) {
			l.write(child)
		}
		l.line(b, "</"+b.tag+">")
	}
}
