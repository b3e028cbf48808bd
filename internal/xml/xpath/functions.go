package xpath

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/sheaf-engine/sheaf/internal/xml/scan"
	"github.com/sheaf-engine/sheaf/internal/xml/tree"
)

// A Function is one that expressions can call.
type Function struct {
	// Least and Most bound its arguments. If it takes one at most and is given none, that is the context node.
	Least, Most int
	// Make is given its arguments. What they depend on is noted for it.
	Make func(args []*Expr) *Expr
}

// Call checks the arguments and makes the expression.
func (f Function) Call(name string, args []*Expr) (e *Expr, err error) {
	defer catch(&err)
	if len(args) < f.Least || len(args) > f.Most {
		wanted := fmt.Sprintf("from %d to %d", f.Least, f.Most)
		if f.Least == f.Most {
			wanted = fmt.Sprint(f.Least)
		} else if f.Most == all {
			wanted = fmt.Sprint("at least ", f.Least)
		}
		return nil, fmt.Errorf("%s() takes %s arguments, but is given %d", name, wanted, len(args))
	}
	if len(args) == 0 && f.Most == 1 {
		args = []*Expr{ContextNode()}
	}
	return f.Make(args).Using(0, args...), nil
}

// Functions returns the names of XPath's own.
func Functions() []string { return slices.Sorted(maps.Keys(core)) }

func (s Scope) call(name tree.Name, args []*Expr) *Expr {
	if f, ok := core[name.Local]; ok && name.Space == "" {
		return must(f.Call(name.Local, args))
	} else if s.Function == nil {
		refuse("there is no function %s() in XPath 1.0", name.Local)
	}
	e := must(s.Function(name, args)).Using(0, args...)
	if e.identity == nil { // generate-id() depends on nothing but its node
		e.Uses |= usesHost
	}
	if name.Space != "" {
		e.Uses |= usesEffects
	}
	return e
}

var core = map[string]Function{
	"last": {0, 0, func([]*Expr) *Expr {
		return NumberExpr(func(c *Context) float64 { return float64(c.Size) }).Using(usesSize)
	}},
	"position": {0, 0, func([]*Expr) *Expr {
		e := NumberExpr(func(c *Context) float64 { return float64(c.Position) })
		e.place = true
		return e.Using(usesPlace)
	}},
	"count": {1, 1, func(a []*Expr) *Expr { return count(nodesOf(a[0])) }},
	"id":    {1, 1, id},

	"local-name":    ofName(func(n *Name) string { return n.Local }),
	"namespace-uri": ofName(func(n *Name) string { return n.Space }),
	"name":          ofName(func(n *Name) string { return n.Qualified }),

	"string":      {0, 1, func(a []*Expr) *Expr { return StringExpr(a[0].String) }},
	"concat":      {2, all, Concat},
	"starts-with": stringTest(strings.HasPrefix),
	"contains":    stringTest(strings.Contains),
	"substring-before": ofStrings(func(s, part string) string {
		return s[:max(0, strings.Index(s, part))]
	}),
	"substring-after": ofStrings(func(s, part string) string {
		_, after, _ := strings.Cut(s, part)
		return after
	}),
	"substring": {2, 3, substring},
	"string-length": {0, 1, func(a []*Expr) *Expr {
		return NumberExpr(func(c *Context) float64 { return float64(c.length(a[0].String(c))) })
	}},
	"normalize-space": {0, 1, func(a []*Expr) *Expr {
		return StringExpr(func(c *Context) string { return normalizeSpace(c, a[0].String(c)) })
	}},
	"translate": {3, 3, translate},

	"boolean": {1, 1, func(a []*Expr) *Expr { return BoolExpr(a[0].Bool) }},
	"not":     {1, 1, func(a []*Expr) *Expr { return BoolExpr(func(c *Context) bool { return !a[0].Bool(c) }) }},
	"true":    {0, 0, func([]*Expr) *Expr { return ConstantExpr(BoolValue(true)) }},
	"false":   {0, 0, func([]*Expr) *Expr { return ConstantExpr(BoolValue(false)) }},
	"lang":    {1, 1, lang},

	"number":  {0, 1, func(a []*Expr) *Expr { return NumberExpr(a[0].Number) }},
	"sum":     {1, 1, func(a []*Expr) *Expr { return sum(nodesOf(a[0])) }},
	"floor":   ofNumber(math.Floor),
	"ceiling": ofNumber(math.Ceil),
	"round":   ofNumber(Round),
}

func ofName(part func(*Name) string) Function {
	return Function{0, 1, func(a []*Expr) *Expr {
		first := nodesOf(a[0]).First
		return StringExpr(func(c *Context) string {
			if n := first(c); n.Doc != nil {
				return part(n.Name())
			}
			return ""
		})
	}}
}

func stringTest(test func(s, part string) bool) Function {
	return Function{2, 2, func(a []*Expr) *Expr {
		return BoolExpr(func(c *Context) bool { return test(a[0].String(c), a[1].String(c)) })
	}}
}

func ofStrings(f func(s, part string) string) Function {
	return Function{2, 2, func(a []*Expr) *Expr {
		return StringExpr(func(c *Context) string { return f(a[0].String(c), a[1].String(c)) })
	}}
}

func ofNumber(f func(float64) float64) Function {
	return Function{1, 1, func(a []*Expr) *Expr { return NumberExpr(func(c *Context) float64 { return f(a[0].Number(c)) }) }}
}

// Texts yields the string value of each of a value's nodes, or else its own.
func (v *Value) Texts(yield func(string) bool) {
	if v.Type != NodeSet {
		yield(v.String())
	}
	for _, n := range v.Nodes {
		if !yield(n.Value()) {
			return
		}
	}
}

func id(a []*Expr) *Expr {
	return NodesExpr(func(c *Context) []Node {
		v, d := a[0].Value(c), c.Node.Doc
		mark := c.Mark()
		for text := range v.Texts {
			for token := range strings.FieldsFuncSeq(text, func(r rune) bool { return r <= ' ' }) {
				if at, ok := d.ids[token]; ok {
					c.Push(Node{Doc: d, at: at})
				}
			}
		}
		return c.Ordered(mark)
	}).Using(UsesNode)
}

func lang(a []*Expr) *Expr {
	return BoolExpr(func(c *Context) bool {
		wanted := a[0].String(c)
		for n, more := c.Node, true; more; n, more = n.Parent() {
			if has, ok := n.Attr(tree.Name{Space: scan.XMLNamespace, Local: "lang"}); ok {
				return len(has) >= len(wanted) && strings.EqualFold(has[:len(wanted)], wanted) && (len(has) == len(wanted) || has[len(wanted)] == '-')
			}
		}
		return false
	}).Using(UsesNode)
}
