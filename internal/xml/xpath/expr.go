package xpath

import (
	"strconv"
)

// An Expr is a compiled expression. Each function gives its value as one type, converting if need be.
// Nodes and Value may leave nodes in the context, for the caller to Release.
type Expr struct {
	Type   Type
	Bool   func(*Context) bool
	Number func(*Context) float64
	String func(*Context) string
	Nodes  func(*Context) []Node
	// First returns the zero Node if there is none.
	First func(*Context) Node
	Value func(*Context) Value
	Uses  Uses
	// Constant is the value, if that is known.
	Constant *Value

	operands []*Expr // of a union
	both     []*Expr // the operands of and
	equals   []*Expr // those of =
	identity *Expr   // the argument of generate-id
	route    *route
	window   func(*Context) window // of a predicate that bounds position()
	place    bool                  // it is position()
	single   bool                  // it gives one node at most
}

// Uses says what the value of an expression depends on, besides its documents.
type Uses uint8

// The dependencies.
const (
	UsesNode Uses = 1 << iota
	usesPlace
	usesSize
	// UsesLocals is for local variables and the current node.
	UsesLocals
	usesHost    // any variable that is not constant, or function that is not XPath's own
	usesEffects // an extension function
)

func usesOf(exprs []*Expr) (u Uses) {
	for _, e := range exprs {
		u |= e.Uses
	}
	return u
}

// Using notes what else the expression depends on, and returns it.
func (e *Expr) Using(u Uses, operands ...*Expr) *Expr {
	e.Uses |= u | usesOf(operands)
	return e
}

func notNodes(t Type) []Node {
	if t == Fragment {
		Fail("expected a node-set but found %s; pass it through msxsl:node-set() first", t)
	}
	Fail("expected a node-set but found %s", t)
	return nil
}

func (e *Expr) scalar() *Expr {
	e.Nodes = func(*Context) []Node { return notNodes(e.Type) }
	e.First = func(c *Context) Node { return firstOf(e.Nodes(c)) }
	return e
}

func firstOf(nodes []Node) Node {
	if len(nodes) == 0 {
		return Node{}
	}
	return nodes[0]
}

// BoolExpr makes an expression of a function.
func BoolExpr(f func(*Context) bool) *Expr {
	return (&Expr{
		Type: Boolean, Bool: f,
		Number: func(c *Context) float64 { return numberOf(f(c)) },
		String: func(c *Context) string { return strconv.FormatBool(f(c)) },
		Value:  func(c *Context) Value { return BoolValue(f(c)) },
	}).scalar()
}

// NumberExpr makes an expression of a function.
func NumberExpr(f func(*Context) float64) *Expr {
	return (&Expr{
		Type: Number, Number: f,
		Bool: func(c *Context) bool { return truth(f(c)) },
		String: func(c *Context) string {
			n := f(c)
			return c.Keep(AppendNumber(c.Buffer(24), n))
		},
		Value: func(c *Context) Value { return Value{Type: Number, Number: f(c)} },
	}).scalar()
}

// StringExpr makes an expression of a function.
func StringExpr(f func(*Context) string) *Expr {
	return (&Expr{
		Type: String, String: f,
		Bool:   func(c *Context) bool { return f(c) != "" },
		Number: func(c *Context) float64 { return ParseNumber(f(c)) },
		Value:  func(c *Context) Value { return Value{Type: String, Text: f(c)} },
	}).scalar()
}

// NodesExpr makes an expression of a function, whose nodes must be in document order.
func NodesExpr(f func(*Context) []Node) *Expr {
	return nodesExpr(f, func(c *Context) Node {
		top := len(c.stack)
		first := firstOf(f(c))
		c.stack = c.stack[:top]
		return first
	})
}

// NodeExpr makes an expression of a function that gives one node, or none.
func NodeExpr(f func(*Context) Node) *Expr {
	e := nodesExpr(func(c *Context) []Node {
		if n := f(c); n.Doc != nil {
			return c.Push(n)
		}
		return nil
	}, f)
	e.single = true
	return e
}

// Push returns a node-set of one.
func (c *Context) Push(n Node) []Node {
	c.stack = append(c.stack, n)
	return c.stack[len(c.stack)-1:]
}

func nodesExpr(all func(*Context) []Node, first func(*Context) Node) *Expr {
	text := func(c *Context) string {
		if n := first(c); n.Doc != nil {
			return n.Value()
		}
		return ""
	}
	return &Expr{
		Type: NodeSet, Nodes: all, First: first, String: text,
		Bool:   func(c *Context) bool { return first(c).Doc != nil },
		Number: func(c *Context) float64 { return ParseNumber(text(c)) },
		Value:  func(c *Context) Value { return Value{Type: NodeSet, Nodes: all(c)} },
	}
}

// StoredExpr makes an expression of a value that is kept somewhere, and has the given type.
func StoredExpr(t Type, f func(*Context) *Value) *Expr {
	nodes := func(c *Context) []Node {
		v := f(c)
		if v.Type != NodeSet {
			return notNodes(v.Type)
		}
		return v.Nodes
	}
	return &Expr{
		Type: t, Nodes: nodes,
		First:  func(c *Context) Node { return firstOf(nodes(c)) },
		Bool:   func(c *Context) bool { return f(c).Bool() },
		Number: func(c *Context) float64 { return f(c).Float() },
		String: func(c *Context) string { return f(c).String() },
		Value:  func(c *Context) Value { return *f(c) },
	}
}

// ConstantExpr makes an expression of a value.
func ConstantExpr(v Value) *Expr {
	text, number := v.String(), v.Float()
	e := StoredExpr(v.Type, func(*Context) *Value { return &v })
	e.Constant, e.String, e.Number = &v, func(*Context) string { return text }, func(*Context) float64 { return number }
	return e
}

// Literal makes an expression of a string.
func Literal(text string) *Expr { return ConstantExpr(Value{Type: String, Text: text}) }

// ContextNode is the expression ".".
func ContextNode() *Expr { return NodeExpr(func(c *Context) Node { return c.Node }).Using(UsesNode) }

// GenerateID is XSLT's function. It lives here so that two of them can be compared without making any text.
func GenerateID(of *Expr) *Expr {
	e := StringExpr(func(c *Context) string {
		n := of.First(c)
		if n.Doc == nil {
			return ""
		}
		id := strconv.AppendInt(append(c.Buffer(40), "ID"...), int64(n.Doc.Serial), 36)
		if id = strconv.AppendInt(append(id, 'N'), int64(n.at), 36); n.ns != 0 {
			id = strconv.AppendInt(append(id, 'S'), int64(n.ns), 36)
		}
		return c.Keep(id)
	})
	e.identity = of
	return e.Using(0, of)
}
