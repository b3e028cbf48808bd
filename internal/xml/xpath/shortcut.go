package xpath

import (
	"slices"
	"sort"
	"weak"
)

// How a loop over many nodes avoids going through them all again at each turn.
//
// Walks count the nodes that they pass. Once that is many times what a document holds, it is busy, and what
// is spent from each wide node is noted too. Work that has cost more than doing it once and for all is then done so:
// a step gets a list of its nodes (here), a list gets a table for a predicate like [Sku = $x] (lookup.go), and
// a path such as ../Line/Qty keeps its value, as does a running total (total.go). So a shortcut never costs much more than
// it has already been needed for.

// wide is how many descendants make a node worth a shortcut.
const wide = 48

type shortcuts struct {
	walked int
	held   int // roughly, in nodes
	from   map[origin]*shortcut
	serial int // the document's when those were taken, which generate-id() shows
	// gaveNamespaces means that a node-set may hold nodes which no list has.
	gaveNamespaces bool
}

// An origin is a node, and what is sought from it: a step's nodes, an expression's value, or else nodes by name.
type origin struct {
	step   *step
	expr   *Expr
	at     int32
	sought string // the values of the step's lookups, for those of its nodes that have them
	// A total has, in place of the node, the start of a list.
	total *total
	list  weak.Pointer[Node]
}

type shortcut struct {
	spent  int
	taken  bool
	value  Value
	byName map[kindedName][]Node
	tables map[tableName]*table
	totals []float64 // of each start of the list
}

type kindedName struct {
	kinds uint8
	id    NameID
}

func (d *Document) busy() bool { return d.walked > 16*len(d.nodes)+1<<15 }

// span counts the records of a root or an element.
func (n Node) span() int { return int(n.Doc.nodes[n.at].end - n.at) }

// shortcut returns the one for an origin, and whether it has now been paid for.
func (d *Document) shortcut(o origin) (cut *shortcut, due bool) {
	if d.serial != d.Serial {
		d.from, d.serial = nil, d.Serial
	}
	if cut = d.from[o]; cut == nil {
		if d.held += 16; d.from == nil || d.held > 8*len(d.nodes)+1<<16 {
			d.from, d.held = map[origin]*shortcut{}, 0
		}
		cut = new(shortcut)
		d.from[o] = cut
	}
	return cut, !cut.taken && cut.spent > 4*Node{Doc: d, at: o.at}.span()
}

func (cut *shortcut) take(d *Document, v Value) {
	cut.value, cut.taken, d.held = v, true, d.held+len(v.Nodes)
}

// anchor returns the node whose children or descendants include all that the step can lead to from n, if that is wide.
func (s *step) anchor(n Node) (top Node, deep, ok bool) {
	switch kind := n.Kind(); s.axis {
	case child, attribute:
		top, ok = n, kind <= Element
	case followingSibling, precedingSibling:
		top, ok = n.Parent()
		ok = ok && kind < Attribute
	case descendant, descendantOrSelf:
		top, deep, ok = n.Doc.Root(), true, kind <= Element && n.span() >= wide
	case following, preceding:
		top, deep, ok = n.Doc.Root(), true, true
	default:
	}
	return top, deep, ok && top.span() >= wide
}

// listed returns, in document order, nodes among which are all of the step's but for n itself.
// If it has no list yet, it returns whatever is to be charged for a walk.
func (s *step) listed(c *Context, n Node) (nodes []Node, unpaid *shortcut, ok bool) {
	top, deep, ok := s.anchor(n)
	if !ok {
		return nil, nil, false
	}
	d := n.Doc
	if len(s.fixed) == 0 && len(s.lookups) == 0 && s.test.by == byName && !deep {
		// One list for each name serves all such steps, as when a map reads each of a thousand fields.
		cut, due := d.shortcut(origin{at: top.at})
		if due {
			cut.sortByName(top)
		} else if !cut.taken {
			return nil, cut, false
		}
		return cut.byName[kindedName{s.stored.kinds, s.test.id}], nil, true
	}
	cut, due := d.shortcut(origin{step: s, at: top.at})
	if due {
		whole := step{stored: s.stored, filters: s.fixed}
		whole.run(c, d, top.at+1, d.nodes[top.at].end, !deep, func(m Node) bool {
			nodes = append(nodes, m)
			return false
		})
		cut.take(d, Value{Type: NodeSet, Nodes: nodes})
	} else if !cut.taken {
		return nil, cut, false
	}
	return cut.narrow(c, s.lookups), nil, true
}

func (cut *shortcut) sortByName(parent Node) {
	d := parent.Doc
	cut.byName, cut.taken = map[kindedName][]Node{}, true
	for i := parent.at + 1; i < d.nodes[parent.at].end; i = d.nodes[i].next(i) {
		if n := (Node{Doc: d, at: i}); n.Kind() != Text {
			name := kindedName{1 << n.Kind(), n.Name().ID}
			cut.byName[name] = append(cut.byName[name], n)
			d.held++
		}
	}
}

// place counts the nodes of a list that come before a record.
func place(list []Node, at int32) int {
	return sort.Search(len(list), func(i int) bool { return list[i].at >= at })
}

// within cuts a list down to the stretch that the axis covers, which for preceding has ancestors too.
func (s *step) within(n Node, list []Node) []Node {
	after := n.at + 1
	if n.Kind() <= Element {
		after = n.Doc.nodes[n.at].end
	}
	switch s.axis {
	case descendant, descendantOrSelf:
		list = list[place(list, n.at+1):place(list, after)]
	case followingSibling, following:
		list = list[place(list, after):]
	case precedingSibling, preceding:
		list = list[:place(list, n.at)]
	default:
	}
	return slices.Clip(list)
}

// walkBusy is walk in a document that is busy.
func (s *step) walkBusy(c *Context, n Node, enough func(Node) bool) (found bool) {
	d := n.Doc
	nodes, unpaid, ok := s.listed(c, n)
	if before := d.walked; !ok {
		if found = s.walkPlain(c, n, enough); unpaid != nil {
			unpaid.spent += d.walked - before
		}
		return found
	}
	nodes, found = s.within(n, nodes), s.axis == descendantOrSelf && s.offer(c, n, enough)
	for i := 0; i < len(nodes) && !found; i++ {
		m := nodes[i]
		if s.axis >= ancestor {
			m = nodes[len(nodes)-1-i]
		}
		d.walked++
		found = (s.axis != preceding || !m.holds(n)) && (s.settled || s.admits(c, m)) && enough(m)
	}
	return found
}

// admitted returns the stretch of a list that passes the step's filters, if that takes no walk.
func (s *step) admitted(c *Context, n Node) (nodes []Node, ok bool) {
	if !s.planned {
		return nil, false
	}
	if nodes, _, ok = s.listed(c, n); ok && !s.settled {
		nodes, ok = s.matching(c, n, nodes)
	}
	return s.within(n, nodes), ok
}

// known returns all the step's nodes, if that takes no walk.
func (s *step) known(c *Context, n Node) (nodes []Node, ok bool) {
	// A walk for [1] stops early, so it is no reason to try all of a list.
	if s.axis == descendantOrSelf || !s.plain() && (s.axis >= ancestor || !s.settled && s.rest[0].Uses&usesSize == 0) {
		return nil, false
	}
	nodes, ok = s.admitted(c, n)
	for up, more := n.Parent(); ok && more && s.axis == preceding; up, more = up.Parent() {
		if last := len(nodes) - 1; last >= 0 && nodes[last] == up {
			nodes = nodes[:last:last]
		}
		ok = !Contains(nodes, up)
	}
	for i := 0; ok && i < len(s.rest); i++ {
		nodes = sift(c, nodes, s.rest[i])
	}
	return nodes, ok
}

// unbounded is the climb of an expression that needs no more of the context node than its document.
const unbounded = 1 << 30

// climb returns how many steps up from the context node all of an expression's paths begin with.
func (x *syntax) climb() (up int) {
	switch {
	case x.absolute:
		return unbounded
	case x.form == filtered:
		return x.args[0].climb()
	case x.form == path && len(x.args) == 0:
		for up < len(x.steps) && x.steps[up].axis == parent && x.steps[up].test == anyNode && len(x.steps[up].predicates) == 0 {
			up++
		}
		return up
	case x.form == call && (len(x.args) == 0 || x.name.Local == "lang"):
		return 0
	}
	up = unbounded
	for _, arg := range x.args {
		up = min(up, arg.climb())
	}
	return up
}

// remembered has an expression that is the same for all the members of a list keep its value.
func remembered(x *syntax, e *Expr) *Expr {
	if e.Uses != UsesNode || e.single {
		return e
	}
	up := x.climb()
	if up == 0 {
		return e
	}
	kept := *e
	kept.Bool, kept.Number = recalled(e, up, e.Bool, (*Value).Bool), recalled(e, up, e.Number, (*Value).Float)
	kept.String, kept.Value = recalled(e, up, e.String, (*Value).String), recalled(e, up, e.Value, func(v *Value) Value { return *v })
	if e.Type == NodeSet {
		kept.Nodes = recalled(e, up, e.Nodes, func(v *Value) []Node { return v.Nodes })
		kept.First = recalled(e, up, e.First, func(v *Value) Node { return firstOf(v.Nodes) })
	}
	return &kept
}

func recalled[T any](e *Expr, up int, work func(*Context) T, of func(*Value) T) func(*Context) T {
	return func(c *Context) T {
		top, d := c.Node, c.Node.Doc
		if !d.busy() {
			return work(c)
		}
		more := true
		for i := 0; up < unbounded && i < up && more; i++ {
			top, more = top.Parent()
		}
		if up == unbounded {
			top = d.Root()
		}
		if !more || top.span() < wide {
			return work(c)
		}
		cut, due := d.shortcut(origin{expr: e, at: top.at})
		if mark := c.Mark(); due {
			v := e.Value(c)
			v.Nodes = slices.Clip(slices.Clone(v.Nodes))
			cut.take(d, v)
			c.Release(mark)
		}
		if cut.taken {
			return of(&cut.value)
		}
		before := d.walked
		result := work(c)
		cut.spent += d.walked - before
		return result
	}
}
