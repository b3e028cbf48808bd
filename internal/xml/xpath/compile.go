package xpath

import (
	"math"
	"slices"

	"github.com/sheaf-engine/sheaf/internal/xml/tree"
)

// A Scope gives meaning to the names in an expression.
type Scope struct {
	Namespace func(prefix string) (space string, ok bool)
	// Variable and Function may be nil. Function is asked for all that are not XPath's own.
	Variable func(name tree.Name) (*Expr, error)
	Function func(name tree.Name, args []*Expr) (*Expr, error)
	// Leads, unless nil, is told of the element that each path starts with, or the zero name if it could be any,
	// and whether that path starts at the root.
	Leads func(name tree.Name, absolute bool)
}

// Compile compiles an expression.
func Compile(text string, scope Scope) (e *Expr, err error) {
	defer catch(&err)
	return scope.compile(parse(text, scope)), nil
}

func (s Scope) compileAll(list []*syntax) []*Expr {
	exprs := make([]*Expr, len(list))
	for i, x := range list {
		exprs[i] = s.compile(x)
	}
	return exprs
}

func must(e *Expr, err error) *Expr {
	if err != nil {
		panic(syntaxError{err})
	}
	return e
}

func (s Scope) compile(x *syntax) *Expr {
	switch x.form {
	case literal:
		return Literal(x.text)
	case numeral:
		return ConstantExpr(Value{Type: Number, Number: ParseNumber(x.text)})
	case variable:
		if s.Variable == nil {
			refuse("there is no variable $%s here", x.name.Local)
		}
		e := must(s.Variable(x.name))
		if e.Constant == nil {
			e.Uses |= usesHost
		}
		return e
	case call:
		e := s.call(x.name, s.compileAll(x.args))
		if x.name.Local == "sum" || x.name.Local == "count" {
			return remembered(x, e)
		}
		return e
	case filtered:
		return s.filtered(x)
	case path:
		return remembered(x, s.path(x))
	default:
		args := s.compileAll(x.args)
		if r := relations[x.text]; r.ordering() {
			args[0], args[1] = r.mirrored().easiest(x.args[0], args[0], args[1]), r.easiest(x.args[1], args[1], args[0])
		}
		e := operate(x.text, args[0], args[len(args)-1], len(args) == 1).Using(0, args...)
		if _, compares := relations[x.text]; compares && max(reach(args[0]), reach(args[1])) >= farReach {
			return remembered(x, e)
		}
		return e
	}
}

// NeedNodes refuses an expression that cannot give a node-set.
func NeedNodes(e *Expr) (err error) {
	if e.Type != NodeSet && e.Type != Any {
		defer func() { err = recover().(*Error) }()
		notNodes(e.Type)
	}
	return nil
}

func nodesOf(e *Expr) *Expr { return must(e, NeedNodes(e)) }

func operate(op string, left, right *Expr, unary bool) *Expr {
	a, b := left.Number, right.Number
	switch op {
	case "or":
		return BoolExpr(func(c *Context) bool { return left.Bool(c) || right.Bool(c) })
	case "and":
		return and(left, right)
	case "+":
		return NumberExpr(func(c *Context) float64 { return a(c) + b(c) })
	case "-":
		if unary {
			return NumberExpr(func(c *Context) float64 { return -a(c) })
		}
		return NumberExpr(func(c *Context) float64 { return a(c) - b(c) })
	case "*":
		return NumberExpr(func(c *Context) float64 { return a(c) * b(c) })
	case "div":
		return NumberExpr(func(c *Context) float64 { return a(c) / b(c) })
	case "mod":
		return NumberExpr(func(c *Context) float64 { return remainder(a(c), b(c)) })
	case "|":
		return union(nodesOf(left), nodesOf(right))
	}
	return comparison(op, left, right)
}

func remainder(x, y float64) float64 {
	if i, j := int32(x), int32(y); i > 0 && j > 0 && float64(i) == x && float64(j) == y {
		return float64(i % j)
	}
	return math.Mod(x, y)
}

func union(left, right *Expr) *Expr {
	e := nodesExpr(func(c *Context) []Node {
		a, b := left.Nodes(c), right.Nodes(c)
		if len(a) == 0 {
			return b
		} else if len(b) == 0 {
			return a
		}
		start := len(c.stack)
		for len(a) > 0 && len(b) > 0 {
			switch order := Compare(a[0], b[0]); {
			case order < 0:
				c.stack, a = append(c.stack, a[0]), a[1:]
			case order > 0:
				c.stack, b = append(c.stack, b[0]), b[1:]
			default:
				b = b[1:]
			}
		}
		c.stack = append(append(c.stack, a...), b...)
		return c.stack[start:]
	}, func(c *Context) Node {
		a, b := left.First(c), right.First(c)
		if a.Doc == nil || b.Doc != nil && Compare(b, a) < 0 {
			return b
		}
		return a
	})
	e.operands, e.Bool = []*Expr{left, right}, func(c *Context) bool { return left.Bool(c) || right.Bool(c) }
	return e
}

// Contains reports whether a node-set has a node.
func Contains(nodes []Node, n Node) bool {
	_, found := slices.BinarySearchFunc(nodes, n, Compare)
	return found
}

func (s Scope) predicates(list []*syntax) (predicates []*Expr, uses Uses) {
	s.Leads = nil
	predicates = s.compileAll(list)
	return predicates, usesOf(predicates) & (UsesLocals | usesHost | usesEffects)
}

func (s Scope) filtered(x *syntax) *Expr {
	e := s.compile(x.args[0])
	predicates, uses := s.predicates(x.args[1:])
	for _, predicate := range predicates {
		e = filter(nodesOf(e), predicate).Using(uses, e)
	}
	return e
}

func filter(of, predicate *Expr) *Expr {
	nodes := func(c *Context) []Node { return sift(c, of.Nodes(c), predicate) }
	if k := predicate.Constant; k != nil && k.Type == Number && k.Number == 1 {
		return NodeExpr(of.First)
	} else if positional(predicate) || sameForAll(predicate) {
		return NodesExpr(nodes)
	}
	s := &step{axis: self, test: anyNode, filters: []*Expr{predicate}}
	s.plan()
	r := newRoute(of, []*step{s})
	if len(s.lookups) > 0 {
		nodes = r.nodes
	}
	return r.expr(nodes)
}

// simplify makes a test of a name out of BizTalk's way to spell one, *[local-name()='a' and namespace-uri()='urn:a'].
func (x *stepSyntax) simplify() {
	if x.axis == namespace || x.test != (nodeTest{kinds: 1 << x.axis.principal()}) || len(x.predicates) == 0 {
		return
	}
	first := x.predicates[0]
	if local, ok := first.asks("local-name"); ok {
		x.test.by, x.test.part, x.predicates = byLocal, local, x.predicates[1:]
	} else if first.form == operation && first.text == "and" {
		local, named := first.args[0].asks("local-name")
		if space, ok := first.args[1].asks("namespace-uri"); named && ok {
			x.test, x.predicates = x.test.named(tree.Name{Space: space, Local: local}), x.predicates[1:]
		}
	}
}

// asks returns the string that the expression wants a function of the context node to equal, if it is just that.
func (x *syntax) asks(function string) (text string, ok bool) {
	if x.form != operation || x.text != "=" {
		return "", false
	}
	left, right := x.args[0], x.args[1]
	return right.text, left.form == call && left.name == tree.Name{Local: function} && len(left.args) == 0 && right.form == literal
}

func (s Scope) step(x stepSyntax) (st *step, uses Uses) {
	x.simplify()
	st = &step{axis: x.axis, test: x.test, stored: x.test}
	if st.stored.kinds &= childKinds; x.axis == attribute {
		st.stored.kinds = x.test.kinds & (1 << Attribute)
	}
	st.rest, uses = s.predicates(x.predicates)
	for len(st.rest) > 0 && !positional(st.rest[0]) {
		st.filters, st.rest = append(st.filters, st.rest[0]), st.rest[1:]
	}
	st.plan()
	return st, uses
}

func (s Scope) lead(x *syntax) {
	switch {
	case s.Leads == nil || len(x.args) > 0 || len(x.steps) == 0:
	case x.steps[0].axis == child && x.steps[0].test.by == byName:
		s.Leads(x.steps[0].test.id.Value(), x.absolute)
	default:
		s.Leads(tree.Name{}, x.absolute)
	}
}

func (s Scope) path(x *syntax) *Expr {
	s.lead(x)
	start := ContextNode()
	if x.absolute {
		start = NodeExpr(func(c *Context) Node { return c.Node.Doc.Root() }).Using(UsesNode)
	} else if len(x.args) > 0 {
		start = nodesOf(s.compile(x.args[0]))
	}
	var steps []*step
	var uses Uses
	for i, written := range x.steps {
		st, u := s.step(written)
		switch uses |= u; {
		case st.axis == self && st.test == anyNode && len(written.predicates) == 0:
		case i > 0 && x.steps[i-1].shorthand && st.axis == child && st.plain():
			st.axis, steps[len(steps)-1] = descendant, st
		default:
			steps = append(steps, st)
		}
	}
	if len(steps) == 0 {
		return start
	}
	return pathExpr(start, steps).Using(uses, start)
}
