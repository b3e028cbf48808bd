package xpath

import (
	"math"
	"slices"
	"weak"
)

// A total is sum(), count() or the extreme of a path. Where a loop gives it longer and longer starts of one list, as in
// sum(preceding-sibling::Line/Qty), it keeps the total after each member. So it still adds in document order.
type total struct {
	// head leads to the list, and tail from each member to nodes of its own that depend on nothing else.
	head func(*Context) []Node
	tail []*step
	add  func(sum float64, nodes []Node) float64
	zero float64 // the total of no nodes
}

func newTotal(of *Expr, add func(float64, []Node) float64) *total {
	r := of.route
	if r == nil {
		return &total{head: of.Nodes, add: add}
	}
	n := len(r.steps)
	for ; n > 0; n-- {
		if s := r.steps[n-1]; s.axis > self || !s.settled || len(s.lookups) > 0 || !s.plain() {
			break
		}
	}
	return &total{tail: r.steps[n:], add: add, head: func(c *Context) []Node {
		nodes, _ := r.follow(c, n)
		return nodes
	}}
}

func (t *total) expr(of *Expr) *Expr {
	// A path from one node, as most are, has quicker ways until its document is busy.
	local := of.route != nil && of.route.start.single && of.Uses&UsesNode != 0
	return NumberExpr(func(c *Context) (sum float64) {
		top := len(c.stack)
		if local && !c.Node.Doc.busy() {
			sum = t.add(t.zero, of.Nodes(c))
		} else {
			sum = t.of(c, t.head(c))
		}
		c.stack = c.stack[:top]
		return sum
	})
}

func (t *total) continued(c *Context, sum float64, members []Node) float64 {
	top := len(c.stack)
	for _, s := range t.tail {
		members = s.over(c, members)
	}
	sum = t.add(sum, members)
	c.stack = c.stack[:top]
	return sum
}

func (t *total) of(c *Context, list []Node) float64 {
	// A list that is not on the stack never changes, so its address stands for it.
	if len(list) < wide || c.pushedSince(Mark{}, &list[0]) || !list[0].Doc.busy() || list[0].Doc != list[len(list)-1].Doc {
		return t.continued(c, t.zero, list)
	}
	d := list[0].Doc
	cut, _ := d.shortcut(origin{total: t, list: weak.Make(&list[0])})
	if cut.totals == nil {
		cut.totals = []float64{t.zero} // the rest are worked out if the list comes again
		return t.continued(c, t.zero, list)
	}
	for i := len(cut.totals) - 1; i < len(list); i++ {
		if i > 0 && len(t.tail) > 0 && list[i-1].holds(list[i]) { // their own nodes may then alternate
			return t.continued(c, t.zero, list)
		}
		cut.totals = append(cut.totals, t.continued(c, cut.totals[i], list[i:i+1]))
		d.held += i & 1 // each is half the size of a node
	}
	return cut.totals[len(list)]
}

func sum(of *Expr) *Expr {
	return newTotal(of, func(sum float64, nodes []Node) float64 {
		for _, n := range nodes {
			n.Doc.walked++
			sum += ParseNumber(n.Value())
		}
		return sum
	}).expr(of)
}

// easiest stands in for one side of an ordering, if that is a list that a loop meets at each turn, as in Line[not(Qty < ../Line/Qty)].
// It is the one of its numbers that is easiest to satisfy. The relation is that of the other side to it.
func (r relation) easiest(x *syntax, list, other *Expr) *Expr {
	ofVariable := x.form == variable || x.form == path && len(x.args) > 0 && x.args[0].form == variable && x.goesStraightDown()
	if list.Type != NodeSet || list.single || other.Type != NodeSet && other.Type != Number && other.Type != String ||
		!ofVariable && (list.Uses != UsesNode || x.climb() == 0) {
		return list
	}
	t := newTotal(list, func(best float64, nodes []Node) float64 {
		for _, n := range nodes {
			n.Doc.walked++
			if f := ParseNumber(n.Value()); math.IsNaN(best) || r.numbers(best, f) {
				best = f
			}
		}
		return best
	})
	t.zero = math.NaN()
	return remembered(x, t.expr(list).Using(0, list))
}

func count(of *Expr) *Expr {
	if of.operands != nil {
		return countUnion(of.operands[0], of.operands[1])
	}
	t := newTotal(of, func(sum float64, nodes []Node) float64 { return sum + float64(len(nodes)) })
	if len(t.tail) > 0 {
		return t.expr(of)
	}
	return NumberExpr(func(c *Context) float64 {
		top := len(c.stack)
		n, ok := of.route.countPreceding(c)
		if !ok {
			n = len(of.Nodes(c))
		}
		c.stack = c.stack[:top]
		return float64(n)
	})
}

// countPreceding counts the nodes of a route that is one step along that axis, if it has a list, by leaving out the ancestors.
func (r *route) countPreceding(c *Context) (count int, ok bool) {
	if r == nil || len(r.steps) > 1 || r.steps[0].axis != preceding || !r.steps[0].plain() || !r.start.single || r.start.Uses&usesEffects != 0 {
		return 0, false
	}
	n := r.start.First(c)
	if n.Doc == nil || !n.Doc.busy() {
		return 0, false
	}
	nodes, ok := r.steps[0].admitted(c, n)
	count = len(nodes)
	for up, more := n.Parent(); more; up, more = up.Parent() {
		if Contains(nodes, up) {
			count--
		}
	}
	return count, ok
}

// countUnion does no merging, so that with one node, the usual test of membership, it takes no time.
func countUnion(left, right *Expr) *Expr {
	return NumberExpr(func(c *Context) float64 {
		top := len(c.stack)
		few, many := left.Nodes(c), right.Nodes(c)
		if len(few) > len(many) {
			few, many = many, few
		}
		n := len(many)
		for _, node := range few {
			if !Contains(many, node) {
				n++
			}
		}
		c.stack = c.stack[:top]
		return float64(n)
	})
}

// Settle moves a long node-set that was made since a mark off the stack, so that totals over a variable can be kept.
func (c *Context) Settle(m Mark, v *Value) {
	if len(v.Nodes) >= wide && c.pushedSince(m, &v.Nodes[0]) {
		v.Nodes, c.stack = slices.Clone(v.Nodes), c.stack[:m.nodes]
		c.Hold(len(v.Nodes) * nodeSize)
	}
}
