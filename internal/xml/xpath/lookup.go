package xpath

import (
	"cmp"
	"hash/maphash"
	"math"
	"slices"
	"strconv"
)

// A lookup is something that a node must satisfy if a path is to go through it: that use, taken from a
// node to which via leads, equals a value that is the same for all. It does an xsl:key's work unasked.
type lookup struct {
	via    []*step
	use    *Expr
	sought func(*Context) Value
}

// fixed reports whether an expression always has the same value for the same node.
func fixed(e *Expr) bool { return e.Uses&^UsesNode == 0 }

// plan sorts the step's filters. It stops at one that it cannot use, as that may guard those after it.
func (s *step) plan() {
	var add func(e *Expr) bool
	add = func(e *Expr) bool {
		switch {
		case fixed(e):
			s.fixed = append(s.fixed, e)
			return true
		case e.both != nil:
			return add(e.both[0]) && add(e.both[1])
		}
		s.settled = false
		for i, use := range e.equals {
			if other := e.equals[1-i]; fixed(use) && use.Type != Boolean && other.Uses&(UsesNode|usesEffects) == 0 {
				s.lookups = append(s.lookups, &lookup{use: use, sought: other.Value})
				return true
			}
		}
		return false
	}
	s.settled = true
	s.planned = !slices.ContainsFunc(s.filters, func(e *Expr) bool { return !add(e) })
}

// through returns what a step's lookups ask of the node that it is taken from.
func (s *step) through() (lookups []*lookup) {
	for i := 0; s.axis <= self && i < len(s.lookups); i++ {
		l := *s.lookups[i]
		l.via = slices.Concat([]*step{{axis: s.axis, test: s.test, stored: s.stored}}, l.via)
		lookups = append(lookups, &l)
	}
	return lookups
}

// spread hands the lookups of the steps from first on to those before them, so that Order/Line[Sku = $x]
// visits only the orders that have such a line. It replaces the steps that it changes.
func spread(steps []*step, first int) {
	var lookups []*lookup
	for i, s := range slices.Backward(steps) {
		if !s.plain() || !s.planned {
			lookups = nil
		}
		asked := *s
		if asked.lookups = slices.Concat(s.lookups, lookups); len(lookups) > 0 {
			steps[i] = new(asked)
		}
		if i < first { // its own have been handed on already
			asked.lookups = lookups
		}
		lookups = asked.through()
		lookups = lookups[:min(len(lookups), few)]
	}
}

type tableName struct {
	*lookup
	numeric bool
}

// A table is nodes by the hashes of their values, and then in document order.
type table struct {
	seed   maphash.Seed
	hashes []uint32
	nodes  []Node
}

func (t *table) hash(v *Value, numeric bool, yield func(uint32)) {
	number := func(f float64) uint32 { return uint32(maphash.Comparable(t.seed, math.Float64bits(f+0))) } // -0 + 0 is 0
	if v.Type == Number {
		yield(number(v.Number))
		return
	}
	for text := range v.Texts {
		if numeric {
			yield(number(ParseNumber(text)))
		} else {
			yield(uint32(maphash.String(t.seed, text)))
		}
	}
}

func (cut *shortcut) table(c *Context, name tableName) *table {
	if t := cut.tables[name]; t != nil {
		return t
	}
	t, d, node := &table{seed: maphash.MakeSeed()}, cut.value.Nodes[0].Doc, c.Node
	var entries []uint64
	for _, n := range cut.value.Nodes {
		enter := func(m Node) bool {
			mark := c.Mark()
			c.Node = m
			v := name.use.Value(c)
			t.hash(&v, name.numeric, func(h uint32) { entries = append(entries, uint64(h)<<32|uint64(n.at)) })
			c.Release(mark)
			return false
		}
		if len(name.via) == 0 {
			enter(n)
		} else {
			search(c, n, name.via, enter)
		}
	}
	slices.Sort(entries)
	entries = slices.Compact(entries)
	t.hashes, t.nodes = make([]uint32, len(entries)), make([]Node, len(entries))
	for i, e := range entries {
		t.hashes[i], t.nodes[i] = uint32(e>>32), Node{Doc: d, at: int32(uint32(e))}
	}
	if cut.tables == nil {
		cut.tables = map[tableName]*table{}
	}
	cut.tables[name], c.Node, d.held = t, node, d.held+len(entries)
	return t
}

func (t *table) find(hash uint32) []Node {
	from, _ := slices.BinarySearch(t.hashes, hash)
	n, _ := slices.BinarySearchFunc(t.hashes[from:], hash, func(h, hash uint32) int { return cmp.Or(cmp.Compare(h, hash), -1) })
	return t.nodes[from : from+n]
}

// mostMerged bounds the nodes that are merged for several values. Where there are more, a walk soon meets one.
const mostMerged = 256

// narrow returns the shortest part of the list that one of the lookups leaves.
func (cut *shortcut) narrow(c *Context, lookups []*lookup) []Node {
	best := cut.value.Nodes
	for i := 0; i < len(lookups) && len(best) > 1; i++ {
		l, mark := lookups[i], c.Mark()
		if v := l.sought(c); v.Type != Boolean && len(v.Nodes) < len(best) {
			name := tableName{l, v.Type == Number || l.use.Type == Number}
			t := cut.table(c, name)
			var found []Node
			merged, most := false, min(len(best), mostMerged)
			t.hash(&v, name.numeric, func(h uint32) {
				if more := t.find(h); len(found) == 0 {
					found = slices.Clip(more)
				} else if len(more) > 0 {
					if merged = true; len(found) < most {
						found = append(found, more[:min(len(more), most)]...)
					}
				}
			})
			if len(found) < most || !merged && len(found) < len(best) {
				if best = found; merged {
					slices.SortFunc(best, Compare)
					best = slices.Compact(best)
				}
			}
		}
		c.Release(mark)
	}
	return best
}

// matching returns those of a narrowed list that pass the step's filters, if it has often been tried for the same values.
func (s *step) matching(c *Context, n Node, list []Node) (_ []Node, ok bool) {
	if len(list) < wide {
		return nil, false
	}
	var sought []byte
	for _, l := range s.lookups {
		mark := c.Mark()
		v := l.sought(c)
		sought = strconv.AppendQuote(append(sought, byte(v.Type), byte(len(v.Nodes))), v.String())
		if c.Release(mark); len(v.Nodes) > 1 || len(sought) > 256 {
			return nil, false
		}
	}
	top, _, _ := s.anchor(n)
	cut, _ := n.Doc.shortcut(origin{step: s, at: top.at, sought: string(sought)})
	if cut.spent += len(s.within(n, list)); !cut.taken && cut.spent > 4*len(list) {
		cut.take(n.Doc, Value{Type: NodeSet, Nodes: slices.DeleteFunc(slices.Clone(list), func(m Node) bool { return !s.admits(c, m) })})
	}
	return cut.value.Nodes, cut.taken
}

// narrowSet is narrow for any node-set, such as a variable's, for which it uses a table of the whole document.
// So it returns nodes that need not be in the set.
func (s *step) narrowSet(c *Context, nodes []Node) (_ []Node, narrowed bool) {
	d := nodes[0].Doc
	if !d.busy() || d.gaveNamespaces || nodes[len(nodes)-1].Doc != d {
		d.walked += len(nodes)
		return nodes, false
	}
	cut, due := d.shortcut(origin{step: s})
	if due {
		cut.take(d, Value{Type: NodeSet, Nodes: slices.Collect(d.All)})
	} else if !cut.taken {
		cut.spent += len(nodes)
		return nodes, false
	}
	found := cut.narrow(c, s.lookups)
	if found = found[place(found, nodes[0].at):place(found, nodes[len(nodes)-1].at+1)]; len(found) > len(nodes)/4 {
		return nodes, false
	}
	return found, true
}

// seeking makes a comparison with a node-set, as in Sku = preceding-sibling::Line/Sku, a lookup too.
func seeking(nodes, value *Expr, test func(left, right *Expr) func(*Context) bool) func(*Context) bool {
	sought := StoredExpr(value.Type, func(c *Context) *Value { return &c.sought[len(c.sought)-1] })
	last := &step{axis: self, test: anyNode, lookups: []*lookup{{use: ContextNode(), sought: sought.Value}}}
	r := newRoute(nodes, []*step{last})
	holds := test(r.expr(r.nodes), sought)
	return func(c *Context) bool {
		top := len(c.stack)
		v := value.Value(c)
		c.sought = append(c.sought, v)
		found := holds(c)
		c.sought, c.stack = c.sought[:len(c.sought)-1], c.stack[:top]
		return found
	}
}
