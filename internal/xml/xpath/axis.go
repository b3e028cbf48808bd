package xpath

import (
	"slices"
	"unique"

	"github.com/sheaf-engine/sheaf/internal/xml/tree"
)

type axis uint8

// Those from ancestor on run backwards.
const (
	child axis = iota
	attribute
	self
	parent
	descendant
	descendantOrSelf
	followingSibling
	following
	namespace
	ancestor
	ancestorOrSelf
	precedingSibling
	preceding
)

var axisNames = [...]string{
	"child", "attribute", "self", "parent", "descendant", "descendant-or-self", "following-sibling", "following", "namespace",
	"ancestor", "ancestor-or-self", "preceding-sibling", "preceding",
}

func (a axis) principal() Kind {
	switch a {
	case attribute:
		return Attribute
	case namespace:
		return Namespace
	default:
		return Element
	}
}

type nodeTest struct {
	kinds uint8 // a bit for each
	by    uint8
	id    NameID
	part  string // the namespace or the local name
}

const (
	byKind = iota
	byName
	bySpace
	byLocal
)

const childKinds = 1<<Element | 1<<Text | 1<<Comment | 1<<ProcInst

var (
	kindTests = map[string]uint8{"node": 0xFF, "text": 1 << Text, "comment": 1 << Comment, "processing-instruction": 1 << ProcInst}
	anyNode   = nodeTest{kinds: 0xFF}
)

func (t nodeTest) named(name tree.Name) nodeTest {
	t.by, t.id = byName, unique.Make(name)
	return t
}

func (t *nodeTest) passesName(name *Name) bool {
	return t.by == byName && name.ID == t.id || t.by == bySpace && name.Space == t.part || t.by == byLocal && name.Local == t.part
}

func (t *nodeTest) passes(n Node) bool {
	return t.kinds>>n.Kind()&1 != 0 && (t.by == byKind || t.passesName(n.Name()))
}

// A step is an axis, a test and predicates. Those that look only at the node are tried as the axis
// is walked, so that a walk can stop as soon as it has the positions that are wanted.
type step struct {
	axis axis
	test nodeTest
	// stored is the test for nodes that are found by going through a document's records.
	stored  nodeTest
	filters []*Expr
	rest    []*Expr // from the first predicate that looks at positions

	// What the filters offer to shortcuts: tests that depend on the node alone, and lookups.
	// Those are all that they ask if planned is set, and the fixed ones are if settled is.
	fixed            []*Expr
	lookups          []*lookup
	planned, settled bool
}

func (s *step) plain() bool { return len(s.rest) == 0 }

// walk offers the nodes on an axis that pass the test and the filters, nearest first, until one is enough.
func (s *step) walk(c *Context, n Node, enough func(Node) bool) bool {
	if n.Doc.busy() && s.stored.kinds != 0 {
		return s.walkBusy(c, n, enough)
	}
	return s.walkPlain(c, n, enough)
}

func (s *step) walkPlain(c *Context, n Node, enough func(Node) bool) bool {
	d, kind := n.Doc, n.Kind()
	r := &d.nodes[n.at]
	switch s.axis {
	case child:
		return kind <= Element && s.run(c, d, n.at+1, r.end, true, enough)
	case attribute:
		end := n.at + 1
		for kind == Element && d.nodes[end].kind() >= Attribute {
			end++
		}
		d.walked += int(end - n.at)
		return s.run(c, d, n.at+1, end, false, enough)
	case self:
		return s.offer(c, n, enough)
	case parent:
		up, ok := n.Parent()
		return ok && s.offer(c, up, enough)
	case descendant, descendantOrSelf:
		return s.axis == descendantOrSelf && s.offer(c, n, enough) || kind <= Element && s.run(c, d, n.at+1, r.end, false, enough)
	case followingSibling:
		return kind != Root && kind < Attribute && s.run(c, d, r.next(n.at), d.nodes[r.parent].end, true, enough)
	case following:
		from := n.at + 1
		if kind <= Element {
			from = r.end
		}
		return s.run(c, d, from, d.nodes[0].end, false, enough)
	case namespace:
		d.gaveNamespaces = true
		room := [16]Node{{d, n.at, xmlDeclaration}}
		return kind == Element && slices.ContainsFunc(n.AppendNamespaces(room[:1]), func(ns Node) bool { return s.offer(c, ns, enough) })
	default:
		return s.axis == ancestorOrSelf && s.offer(c, n, enough) || s.walkBack(c, n, enough)
	}
}

func (s *step) walkBack(c *Context, n Node, enough func(Node) bool) bool {
	var up Node
	if s.axis == preceding {
		if n.Kind() >= Attribute {
			n, _ = n.Parent()
		}
		up, _ = n.Parent()
	}
	for {
		var more bool
		switch s.axis {
		case precedingSibling:
			n, more = n.PreviousSibling()
		case preceding:
			for n, more = n.Previous(); more && n == up; n, more = n.Previous() {
				up, _ = up.Parent()
			}
		default:
			n, more = n.Parent()
		}
		if n.Doc.walked++; !more || s.offer(c, n, enough) {
			return more
		}
	}
}

// run goes through records, over or into each one's descendants.
func (s *step) run(c *Context, d *Document, i, end int32, over bool, enough func(Node) bool) bool {
	nodes, names, t := d.nodes, d.names.list, &s.stored
	for i < end {
		r := &nodes[i]
		d.walked++
		if t.kinds>>r.kind()&1 != 0 && (t.by == byKind || t.passesName(names[r.tag>>3].Name)) {
			if n := (Node{Doc: d, at: i}); (len(s.filters) == 0 || s.admits(c, n)) && enough(n) {
				return true
			}
		}
		if over {
			i = r.next(i)
		} else {
			i++
		}
	}
	return false
}

func (s *step) offer(c *Context, n Node, enough func(Node) bool) bool {
	return s.test.passes(n) && (len(s.filters) == 0 || s.admits(c, n)) && enough(n)
}

func (s *step) admits(c *Context, n Node) (passes bool) {
	node, mark := c.Node, c.Mark()
	c.Node, passes = n, true
	c.Step()
	for i := 0; passes && i < len(s.filters); i++ {
		passes = s.filters[i].Bool(c)
	}
	c.Node = node
	c.Release(mark)
	return passes
}

const all = 1 << 40

// from appends the step's nodes in document order.
func (s *step) from(c *Context, n Node) {
	if start := len(c.stack); n.Doc.busy() {
		if nodes, ok := s.known(c, n); ok {
			c.stack = append(c.stack[:start], nodes...)
			return
		}
	}
	start, rest, w := len(c.stack), s.rest, wideOpen
	early := len(rest) > 0 && rest[0].Uses&usesSize == 0 // its window is known before the nodes are
	if early {
		w = windowOf(c, rest[0])
	}
	if w.from <= w.to {
		s.walk(c, n, func(m Node) bool {
			c.stack = append(c.stack, m)
			return len(c.stack)-start == w.to
		})
	}
	if early {
		kept := w.sift(c, c.stack[start:], rest[0])
		c.stack, rest = append(c.stack[:start], kept...), rest[1:]
	}
	for _, predicate := range rest {
		kept := sift(c, c.stack[start:], predicate)
		c.stack = append(c.stack[:start], kept...)
	}
	if s.axis >= ancestor {
		slices.Reverse(c.stack[start:])
	}
}

// some offers the step's nodes until one is enough. Those of a forward axis come in document order.
func (s *step) some(c *Context, n Node, enough func(Node) bool) bool {
	if s.plain() {
		return s.walk(c, n, enough)
	}
	top := len(c.stack)
	s.from(c, n)
	found := slices.ContainsFunc(c.stack[top:], enough)
	c.stack = c.stack[:top]
	return found
}

// Ordered puts the nodes that were pushed since a mark in document order, each once, and returns them.
func (c *Context) Ordered(since Mark) []Node {
	nodes := c.stack[since.nodes:]
	for i := 1; i < len(nodes); i++ {
		if Compare(nodes[i-1], nodes[i]) >= 0 {
			slices.SortFunc(nodes, Compare)
			nodes = slices.Compact(nodes)
			c.stack = c.stack[:since.nodes+len(nodes)]
			break
		}
	}
	return nodes
}

// PushAll adds nodes to those that Ordered will return.
func (c *Context) PushAll(nodes []Node) { c.stack = append(c.stack, nodes...) }

// over applies the step to each of some nodes.
func (s *step) over(c *Context, nodes []Node) []Node {
	if len(nodes) == 1 && nodes[0].Doc.busy() {
		if known, ok := s.known(c, nodes[0]); ok {
			return known
		}
	}
	mark, tidyAt := c.Mark(), 1<<16
	var last Node // that the step was taken from
	for i, n := range nodes {
		if s.axis > parent && len(nodes) > 1 && s.plain() && s.planned {
			if s.covered(n, last, firstOf(nodes[i+1:])) {
				continue
			} else if s.axis == ancestor || s.axis == ancestorOrSelf {
				s.climbTo(c, n, last)
				last = n
				continue
			}
			last = n
		}
		if s.from(c, n); len(c.stack)-mark.nodes > tidyAt { // axes that overlap would otherwise need the square of the memory
			tidyAt = max(tidyAt, 2*len(c.Ordered(mark)))
		}
	}
	if len(nodes) == 1 {
		return c.stack[mark.nodes:]
	}
	return c.Ordered(mark)
}

// covered reports whether all of n's axis is also on that of an earlier node, or of the next. Either may be no node.
func (s *step) covered(n, last, next Node) bool {
	siblings := func(other Node) bool {
		return other.Doc == n.Doc && other.Kind() < Attribute && other.at > 0 && n.Doc.nodes[other.at].parent == n.Doc.nodes[n.at].parent
	}
	switch s.axis {
	case descendant, descendantOrSelf:
		return n.Kind() < Attribute && last.holds(n)
	case followingSibling:
		return siblings(last)
	case precedingSibling:
		return siblings(next)
	case following:
		return last.Doc == n.Doc && last.at < n.at && !last.holds(n)
	case preceding:
		return next.Doc == n.Doc
	default:
		return false
	}
}

// climbTo pushes the step's nodes, as far up as those that an earlier node has led to.
func (s *step) climbTo(c *Context, n, last Node) {
	for up, more := n, true; more && !up.holds(last); up, more = up.Parent() {
		if (up != n || s.axis == ancestorOrSelf) && s.offer(c, up, func(Node) bool { return true }) {
			c.Push(up)
		}
	}
}
