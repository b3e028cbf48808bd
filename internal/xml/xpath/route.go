package xpath

import "slices"

// A route is a path: steps from a start. Where one node settles the matter it is followed depth first, and no further than that.
type route struct {
	start *Expr
	steps []*step
	// A search takes the steps before these for all nodes at once: for some, as they can lead to a node
	// many times over; and for first, as they can also lead backwards.
	someFrom, firstFrom int
	single              bool // it leads to one node at most
	// entry, unless nil, has the lookups that the steps ask of the nodes at the start.
	entry *step
}

func newRoute(start *Expr, steps []*step) *route {
	added := len(steps)
	if before := start.route; before != nil {
		start, steps = before.start, slices.Concat(before.steps, steps)
	}
	spread(steps, len(steps)-added)
	r := &route{start: start, steps: steps, single: start.single}
	if lookups := steps[0].through(); len(lookups) > 0 && !start.single {
		r.entry = &step{lookups: lookups}
	}
	for i, s := range steps {
		if !r.single && s.axis > self && i < len(steps)-1 {
			r.someFrom, r.firstFrom = i+1, i+1
		}
		if s.axis == parent || s.axis >= ancestor {
			r.firstFrom = i + 1
		}
		r.single = r.single && (s.axis == self || s.axis == parent || s.axis == attribute && s.test.by == byName)
	}
	return r
}

// farReach is the rank of a route that goes beyond the children of one node.
const farReach = 4

// reach ranks expressions by how many nodes they are likely to go through.
func reach(e *Expr) (rank int) {
	switch {
	case e.Type != NodeSet:
		return 0
	case e.route == nil:
		return 1
	case !e.route.start.single:
		rank = 4
	}
	for _, s := range e.route.steps {
		if s.axis > self {
			rank += 4
		} else if s.axis == child {
			rank++
		}
	}
	return 2 + rank
}

// follow takes so many steps. If set is not nil, only the nodes that are in it count, which a search need not find out for all.
func (r *route) follow(c *Context, steps int) (nodes, set []Node) {
	if nodes = r.start.Nodes(c); r.entry != nil && len(nodes) >= wide {
		if found, narrowed := r.entry.narrowSet(c, nodes); narrowed && steps == 0 {
			return found, nodes
		} else if start := len(c.stack); narrowed {
			for _, n := range found {
				if Contains(nodes, n) {
					c.Push(n)
				}
			}
			nodes = c.stack[start:]
		}
	}
	for _, s := range r.steps[:steps] {
		nodes = s.over(c, nodes)
	}
	return nodes, nil
}

func (r *route) nodes(c *Context) []Node {
	nodes, _ := r.follow(c, len(r.steps))
	return nodes
}

// some reports whether any of its nodes passes a test.
func (r *route) some(c *Context, test func(Node) bool) bool {
	top := len(c.stack)
	nodes, set := r.follow(c, r.someFrom)
	found := slices.ContainsFunc(nodes, func(n Node) bool { return (set == nil || Contains(set, n)) && search(c, n, r.steps[r.someFrom:], test) })
	c.stack = c.stack[:top]
	return found
}

func search(c *Context, n Node, steps []*step, test func(Node) bool) bool {
	if len(steps) == 1 {
		return steps[0].some(c, n, test)
	}
	return steps[0].some(c, n, func(m Node) bool { return search(c, m, steps[1:], test) })
}

func (r *route) exists(c *Context) bool { return r.some(c, func(Node) bool { return true }) }

func (r *route) first(c *Context) (best Node) {
	top := len(c.stack)
	nodes, set := r.follow(c, r.firstFrom)
	for _, n := range nodes {
		if (set == nil || Contains(set, n)) && improve(c, &best, n, r.steps[r.firstFrom:]) {
			break
		}
	}
	c.stack = c.stack[:top]
	return best
}

// improve looks from n for a node before the best so far. No step leads backwards, so it reports
// that the search is over once n itself is too late.
func improve(c *Context, best *Node, n Node, steps []*step) (over bool) {
	if best.Doc != nil && Compare(n, *best) >= 0 {
		return true
	} else if len(steps) == 0 {
		*best = n
		return true
	}
	steps[0].some(c, n, func(m Node) bool { return improve(c, best, m, steps[1:]) })
	return false
}

// expr makes an expression of the route, given the quickest way to all its nodes.
func (r *route) expr(nodes func(*Context) []Node) *Expr {
	e := nodesExpr(nodes, r.first)
	e.Bool, e.route, e.single = r.exists, r, r.single
	return e
}

func pathExpr(start *Expr, steps []*step) *Expr {
	r := newRoute(start, steps)
	if !start.single || slices.ContainsFunc(steps, func(s *step) bool { return s.axis > attribute || !s.plain() || len(s.filters) > 0 }) {
		return r.expr(r.nodes)
	}
	e := nodesExpr(func(c *Context) []Node {
		top := len(c.stack)
		switch n := start.First(c); {
		case n.Doc == nil || n.Kind() > Element:
		case n.Doc.busy() && n.span() >= wide:
			nodes := c.Push(n)
			for _, s := range steps {
				nodes = s.over(c, nodes)
			}
			return nodes
		default:
			n.Doc.descend(c, n.at, steps)
		}
		return c.stack[top:]
	}, func(c *Context) (best Node) {
		switch n := start.First(c); {
		case n.Doc == nil || n.Kind() > Element:
		case n.Doc.busy() && n.span() >= wide:
			improve(c, &best, n, steps)
		default:
			if n.at = n.Doc.descend(nil, n.at, steps); n.at != 0 {
				return n
			}
		}
		return best
	})
	e.route, e.single = r, r.single
	return e
}

// descend follows child and attribute steps that have no predicates. It pushes all that they lead
// to or, with no context, returns the first. It returns 0 otherwise.
func (d *Document) descend(c *Context, from int32, steps []*step) int32 {
	nodes, names, t := d.nodes, d.names.list, &steps[0].stored
	for i, end := from+1, nodes[from].end; i < end; i = nodes[i].next(i) {
		r := &nodes[i]
		d.walked++
		switch kind := r.kind(); {
		case t.kinds>>kind&1 == 0 || t.by != byKind && !t.passesName(names[r.tag>>3].Name):
			if kind < Attribute && steps[0].axis == attribute {
				return 0
			}
		case len(steps) == 1 && c == nil:
			return i
		case len(steps) == 1:
			c.stack = append(c.stack, Node{Doc: d, at: i})
		case kind == Element:
			if found := d.descend(c, i, steps[1:]); found != 0 {
				return found
			}
		}
	}
	return 0
}
