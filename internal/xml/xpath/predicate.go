package xpath

import "math"

// A window is the positions outside which a predicate is false. If exact, it is true at all of them.
type window struct {
	from, to int
	exact    bool
}

var wideOpen, shut = window{1, all, false}, window{1, 0, true}

// sameForAll reports whether an expression has one value throughout a list of nodes.
func sameForAll(e *Expr) bool { return e.Uses&(UsesNode|usesPlace) == 0 }

func positional(predicate *Expr) bool {
	return predicate.Type == Number || predicate.Type == Any || predicate.Uses&(usesPlace|usesSize) != 0
}

func windowOf(c *Context, predicate *Expr) window {
	switch {
	case predicate.window != nil:
		return predicate.window(c)
	case !sameForAll(predicate):
		return wideOpen
	}
	mark := c.Mark()
	v := predicate.Value(c)
	if c.Release(mark); v.Type == Number {
		return relation{equal: true}.window(v.Number)
	} else if !v.Bool() {
		return shut
	}
	return window{1, all, true}
}

// window returns the positions that stand in this relation to a number.
func (r relation) window(n float64) window {
	from, to := 1.0, float64(all)
	switch {
	case r.unordered && n == 1:
		from = 2
	case r.unordered:
		return wideOpen
	case r.equal && !r.ordering():
		from, to = math.Ceil(n), math.Floor(n)
	case r.less && r.equal:
		to = math.Floor(n)
	case r.less:
		to = math.Ceil(n) - 1
	case r.equal:
		from = math.Ceil(n)
	default:
		from = math.Floor(n) + 1
	}
	if from, to = max(from, 1), min(to, all); from <= to {
		return window{int(from), int(to), true}
	}
	return shut
}

// positions gives the window of a comparison of position() with a bound, or nil for any other comparison.
func (r relation) positions(left, right *Expr) func(*Context) window {
	if right.place {
		r, left, right = r.mirrored(), right, left
	}
	if !left.place || !sameForAll(right) {
		return nil
	}
	return func(c *Context) window {
		mark := c.Mark()
		bound := right.Value(c)
		if c.Release(mark); bound.Type == Boolean || bound.Type == NodeSet && len(bound.Nodes) != 1 {
			return wideOpen
		}
		return r.window(bound.Float())
	}
}

// and is that operator, which leaves the positions that both its operands do.
func and(left, right *Expr) *Expr {
	e := BoolExpr(func(c *Context) bool { return left.Bool(c) && right.Bool(c) })
	e.both = []*Expr{left, right}
	of := func(c *Context, operand *Expr) window {
		if operand.window == nil {
			return wideOpen
		}
		return operand.window(c)
	}
	if left.window != nil || right.window != nil {
		e.window = func(c *Context) window {
			a, b := of(c, left), of(c, right)
			return window{max(a.from, b.from), min(a.to, b.to), a.exact && b.exact}
		}
	}
	return e
}

// sift returns the nodes that satisfy a predicate, which may be part of them.
func sift(c *Context, nodes []Node, predicate *Expr) []Node {
	if len(nodes) == 0 {
		return nil
	}
	size := c.Size
	c.Size = len(nodes)
	nodes = windowOf(c, predicate).sift(c, nodes, predicate)
	c.Size = size
	return nodes
}

func (w window) sift(c *Context, nodes []Node, predicate *Expr) []Node {
	if w.to = min(w.to, len(nodes)); w.from > w.to {
		return nil
	} else if nodes = nodes[w.from-1 : w.to]; w.exact {
		return nodes
	}
	node, position, start := c.Node, c.Position, len(c.stack)
	for i, n := range nodes {
		var passes bool
		c.Step()
		mark := c.Mark()
		if c.Node, c.Position = n, w.from+i; predicate.Type == Number || predicate.Type == Any {
			v := predicate.Value(c)
			passes = v.Type == Number && v.Number == float64(c.Position) || v.Type != Number && v.Bool()
		} else {
			passes = predicate.Bool(c)
		}
		if c.Release(mark); passes {
			c.stack = append(c.stack, n)
		}
	}
	c.Node, c.Position = node, position
	return c.stack[start:]
}
