package xpath

import (
	"math"
	"slices"
)

// A relation is a comparison operator.
type relation struct{ less, equal, greater, unordered bool }

var relations = map[string]relation{
	"=": {equal: true}, "!=": {less: true, greater: true, unordered: true},
	"<": {less: true}, "<=": {less: true, equal: true}, ">": {greater: true}, ">=": {greater: true, equal: true},
}

func (r relation) ordering() bool { return r.less != r.greater }

func (r relation) mirrored() relation { return relation{r.greater, r.equal, r.less, r.unordered} }

func (r relation) numbers(a, b float64) bool {
	switch {
	case a < b:
		return r.less
	case a > b:
		return r.greater
	case a == b:
		return r.equal
	}
	return r.unordered
}

// common returns the type that values of two types are compared as. For a node-set that is node by node, unless it is Boolean.
func (r relation) common(a, b Type) Type {
	is := func(t Type) bool { return a == t || b == t }
	switch {
	case is(Boolean) && (!r.ordering() || is(NodeSet) || is(Fragment)):
		return Boolean
	case is(Number) || r.ordering():
		return Number
	}
	return String
}

func comparison(op string, left, right *Expr) *Expr {
	r := relations[op]
	e := BoolExpr(r.test(left, right))
	if e.window = r.positions(left, right); op == "=" {
		e.equals = []*Expr{left, right}
	}
	return e
}

// few is how many nodes are better tried one by one than put in a table.
const few = 8

func (r relation) test(left, right *Expr) func(*Context) bool {
	if reach(right) > reach(left) {
		r, left, right = r.mirrored(), right, left
	}
	plain := r.direct(left, right)
	switch {
	case r != relations["="] || left.Type == Boolean || right.Type == Boolean || (left.Uses|right.Uses)&usesEffects != 0:
		return plain
	case isKept(left):
		return seeking(left, right, r.direct)
	case isKept(right) && reach(left) <= farReach:
		return seeking(right, left, r.direct)
	case reach(left) < farReach:
		return plain
	}
	seek := seeking(left, right, r.direct)
	return func(c *Context) bool {
		if c.Node.Doc.busy() || !left.route.start.single {
			return seek(c)
		}
		return plain(c)
	}
}

// isKept reports whether an expression is a node-set that is no path and is the same for any node, as a variable's is.
func isKept(e *Expr) bool {
	return e.Type == NodeSet && e.route == nil && !e.single && e.Uses&UsesNode == 0
}

func (r relation) direct(left, right *Expr) func(*Context) bool {
	switch as := r.common(left.Type, right.Type); {
	case left.identity != nil && right.identity != nil && as == String:
		return func(c *Context) bool { return (left.identity.First(c) == right.identity.First(c)) == r.equal }
	case left.single && right.Type == Number:
		return func(c *Context) bool {
			n := left.First(c)
			return n.Doc != nil && r.numbers(ParseNumber(n.Value()), right.Number(c))
		}
	case left.single && right.Type == String && as == String:
		return func(c *Context) bool {
			n := left.First(c)
			return n.Doc != nil && (n.Value() == right.String(c)) == r.equal
		}
	case left.Type == Any || right.Type == Any || left.Type == NodeSet && as != Boolean:
		return func(c *Context) (holds bool) {
			top := len(c.stack)
			holds = r.dynamic(c, left, right)
			c.stack = c.stack[:top]
			return holds
		}
	case as == Boolean:
		return func(c *Context) bool { return r.numbers(numberOf(left.Bool(c)), numberOf(right.Bool(c))) }
	case as == Number:
		return func(c *Context) bool { return r.numbers(left.Number(c), right.Number(c)) }
	}
	return func(c *Context) bool { return (left.String(c) == right.String(c)) == r.equal }
}

// dynamic compares node-sets, and values whose type was not known. A path is followed only until one of its nodes will do.
func (r relation) dynamic(c *Context, left, right *Expr) bool {
	var a, b Value
	if left.route == nil {
		a, b = left.Value(c), right.Value(c)
	} else if b = right.Value(c); b.Type == Boolean || len(b.Nodes) > few {
		a = left.Value(c)
	} else {
		p := probe{relation: r}
		return p.aim(&b) && left.route.some(c, p.hits)
	}
	if b.Type == NodeSet && (a.Type != NodeSet || len(b.Nodes) > len(a.Nodes)) {
		r, a, b = r.mirrored(), b, a
	}
	switch as := r.common(a.Type, b.Type); {
	case as == Boolean:
		return r.numbers(numberOf(a.Bool()), numberOf(b.Bool()))
	case a.Type == NodeSet:
		p := probe{relation: r}
		return p.aim(&b) && slices.ContainsFunc(a.Nodes, p.hits)
	case as == Number:
		return r.numbers(a.Float(), b.Float())
	}
	return (a.Text == b.Text) == r.equal
}

// A probe compares nodes with a value, each in constant time, so that two node-sets take their sum and not their product.
type probe struct {
	relation
	numeric, always bool
	number          float64
	text            string
	others          []Node
	table           map[string]bool
}

// aim sets the value, and reports whether any node could hit it.
func (p *probe) aim(v *Value) bool {
	switch p.numeric = p.common(NodeSet, v.Type) == Number; {
	case v.Type != NodeSet && p.numeric:
		p.number = v.Float()
	case v.Type != NodeSet:
		p.text = v.Text
	case len(v.Nodes) == 0:
		return false
	case p.numeric:
		p.number = math.NaN() // and then the one that is easiest to satisfy
		for _, n := range v.Nodes {
			if f := ParseNumber(n.Value()); math.IsNaN(p.number) || p.numbers(p.number, f) {
				p.number = f
			}
		}
	case !p.equal:
		p.text = v.String()
		p.always = slices.ContainsFunc(v.Nodes[1:], p.hits)
	case len(v.Nodes) <= few:
		p.text, p.others = v.String(), v.Nodes[1:]
	default:
		p.table = make(map[string]bool, len(v.Nodes))
		for _, n := range v.Nodes {
			p.table[n.Value()] = true
		}
	}
	return true
}

func (p *probe) hits(n Node) bool {
	text := n.Value()
	switch {
	case p.numeric:
		return p.numbers(ParseNumber(text), p.number)
	case p.table != nil:
		return p.table[text]
	}
	return (text == p.text) == p.equal || p.always || slices.ContainsFunc(p.others, func(m Node) bool { return m.Value() == text })
}
