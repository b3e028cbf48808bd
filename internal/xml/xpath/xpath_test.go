package xpath

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/sheaf-engine/sheaf/internal/testkit"
	"github.com/sheaf-engine/sheaf/internal/xml/scan"
)

func read(t *testing.T, text string) *Document {
	d := new(Document)
	if err := new(Reader).Read(scan.New(strings.NewReader(text), scan.Options{}), d); err != nil {
		t.Fatal(err)
	}
	return d
}

var anyPrefix = Scope{Namespace: func(prefix string) (string, bool) { return "urn:" + prefix, true }}

func randomElement(r testkit.Random, depth int) string {
	name := r.Pick("a", "b", "c")
	text := "<" + name + r.Pick("", ` a="1"`, ` xmlns:p="urn:p" b="2" a="3"`) + ">"
	for i := r.IntN(4); depth > 0 && i > 0; i-- {
		text += r.Pick("", "t", "<!--c-->", "<?a?>") + randomElement(r, depth-1)
	}
	return text + r.Pick("", "1") + "</" + name + ">"
}

// onAxis is the definition of each axis, by ancestry and order alone.
func onAxis(a axis, from, to Node) bool {
	above := func(upper, n Node) bool {
		for n, more := n.Parent(); more; n, more = n.Parent() {
			if n == upper {
				return true
			}
		}
		return false
	}
	fromParent, _ := from.Parent()
	toParent, hasParent := to.Parent()
	content := to.Kind() < Attribute
	sibling := content && from.Kind() < Attribute && from.Kind() != Root && hasParent && fromParent == toParent
	return [...]bool{
		child: content && hasParent && toParent == from, attribute: !content && toParent == from, self: from == to,
		parent: from.Kind() != Root && fromParent == to, descendant: content && above(from, to), descendantOrSelf: content && above(from, to) || from == to,
		followingSibling: sibling && Compare(to, from) > 0, precedingSibling: sibling && Compare(to, from) < 0,
		following: content && Compare(to, from) > 0 && !above(from, to), preceding: content && Compare(to, from) < 0 && !above(to, from),
		ancestor: above(to, from), ancestorOrSelf: above(to, from) || from == to,
	}[a]
}

// randomStep returns a step, and the plainest way to take it from one node.
func randomStep(r testkit.Random, everything []Node) (string, func(Node) []Node) {
	a := axis(r.IntN(len(axisNames)))
	if a == namespace {
		a = child
	}
	test := r.Pick("node()", "*", "a", "b", "text()")
	var predicates []string
	for r.OneIn(2) {
		predicates = append(predicates, r.Pick("1", "2", "last()", "position() > 1", "position() = 2", "@a", "not(*)",
			"3 > position()", "position() != 1 and position() <= last() - 1", "position() < 3 and @a"))
	}
	text := axisNames[a] + "::" + test
	for _, p := range predicates {
		text += "[" + p + "]"
	}
	return text, func(from Node) []Node {
		nodes := slices.DeleteFunc(slices.Clone(everything), func(n Node) bool {
			principal := n.Kind() == a.principal()
			passes := test == "node()" || test == "text()" && n.Kind() == Text || principal && (test == "*" || test == n.Name().Local)
			return !passes || !onAxis(a, from, n)
		})
		if a >= ancestor {
			slices.Reverse(nodes)
		}
		for _, p := range predicates {
			position, size := 0, len(nodes)
			nodes = slices.DeleteFunc(nodes, func(n Node) bool {
				position++
				has := func(a axis, name string) bool {
					return slices.ContainsFunc(everything, func(m Node) bool {
						return onAxis(a, n, m) && m.Kind() == a.principal() && (name == "*" || m.Name().Local == name)
					})
				}
				return !map[string]bool{
					"1": position == 1, "2": position == 2, "position() = 2": position == 2, "last()": position == size, "position() > 1": position > 1,
					"@a": has(attribute, "a"), "not(*)": !has(child, "*"), "3 > position()": position < 3,
					"position() != 1 and position() <= last() - 1": position != 1 && position < size, "position() < 3 and @a": position < 3 && has(attribute, "a"),
				}[p]
			})
		}
		return nodes
	}
}

// holds is the definition of a comparison of a node-set.
func holds(r relation, nodes []Node, with Value) bool {
	if with.Type == Boolean {
		return r.numbers(numberOf(len(nodes) > 0), with.Number)
	}
	return slices.ContainsFunc(nodes, func(n Node) bool {
		return slices.ContainsFunc(slices.Collect(with.Texts), func(text string) bool {
			if with.Type == Number || r.ordering() {
				return r.numbers(ParseNumber(n.Value()), ParseNumber(text))
			}
			return (n.Value() == text) == r.equal
		})
	})
}

func TestShortCutsChangeNoResult(t *testing.T) {
	testkit.Seeds(t, 150, func(t *testing.T, r testkit.Random) {
		source := randomElement(r, 3)
		d := read(t, source)
		everything := slices.Collect(d.All)
		for range 20 {
			c := &Context{Node: everything[r.IntN(len(everything))], Position: 1, Size: 1, Limit: 1 << 30}
			want, text := []Node{c.Node}, "."
			for range 1 + r.IntN(3) {
				if text += "/"; r.OneIn(4) {
					text, want = text+"/", slices.DeleteFunc(slices.Clone(everything), func(n Node) bool {
						return !slices.ContainsFunc(want, func(from Node) bool { return onAxis(descendantOrSelf, from, n) })
					})
				}
				step, take := randomStep(r, everything)
				var next []Node
				for _, n := range want {
					next = append(next, take(n)...)
				}
				text, want = text+step, slices.Compact(slices.SortedFunc(slices.Values(next), Compare))
			}
			if r.OneIn(3) {
				text, want = "("+text+")[. != '']", slices.DeleteFunc(want, func(n Node) bool { return n.Value() == "" })
			}
			compile := func(text string) *Expr {
				e, err := Compile(text, anyPrefix)
				if err != nil {
					t.Fatal(err)
				}
				return e
			}
			for _, other := range []string{"1", "'1'", "//@a", "//text()", "/*/@b", "true()"} {
				op := r.Pick("=", "!=", "<", ">=")
				if got := compile(text + op + other).Bool(c); got != holds(relations[op], want, compile(other).Value(c)) {
					t.Fatalf("%s%s%s from node %d of %s is %t", text, op, other, c.Node.at, source, got)
				}
			}
			e := compile(text)
			if got := e.Nodes(c); !slices.Equal(got, want) || e.First(c) != firstOf(want) || e.Bool(c) != (len(want) > 0) {
				t.Fatalf("%s from node %d of %s gives %v, want %v", text, c.Node.at, source, got, want)
			}
		}
	})
}

func TestNumeralsAreReadExactly(t *testing.T) {
	r := testkit.Seed(1)
	for range 20_000 {
		text := fmt.Sprintf("%s%d.%0*d", r.Pick("", "-"), r.Int64N(int64(math.Pow10(r.IntN(12)))), 1+r.IntN(9), r.IntN(1000))
		if want, _ := strconv.ParseFloat(text, 64); ParseNumber(text) != want {
			t.Fatalf("%s reads as %v", text, ParseNumber(text))
		}
	}
}

func FuzzCompile(f *testing.F) {
	f.Add(`//a[@b = 1 or not(p:c)][last()]/following::text() | id('x')/..`)
	f.Add(`a[v()] | b`)
	f.Add(`-substring(translate(., 'é', '😀'), 2, 1 div 0) mod sum(/*/namespace::*) < normalize-space(concat(name(), .5))`)
	f.Fuzz(func(t *testing.T, text string) {
		defer func() {
			if r := recover(); r != nil {
				_ = r.(*Error) // any other panic stands
			}
		}()
		d := read(t, `<a xmlns:p="urn:p" b="1">é<p:c/><!--x--></a>`)
		c := &Context{Node: d.Root(), Position: 1, Size: 1, Limit: 1 << 20}
		if e, err := Compile(text, anyPrefix); err == nil {
			if v := e.Value(c); v.String() != e.String(c) || v.Bool() != e.Bool(c) {
				t.Errorf("%s is %+v, yet %q and %t", text, v, e.String(c), e.Bool(c))
			}
		}
		// A pattern matches just the nodes that it would select from somewhere.
		patterns, _ := CompilePattern(text, anyPrefix)
		for n := range d.All {
			if matches := slices.ContainsFunc(patterns, func(p *Pattern) bool { return p.Matches(c, n) }); len(patterns) > 0 {
				e, _ := Compile(text, anyPrefix)
				if matches != slices.ContainsFunc(slices.Collect(d.All), func(from Node) bool { c.Node = from; return Contains(e.Nodes(c), n) }) {
					t.Errorf("%s on node %d: %t", text, n.at, matches)
				}
			}
		}
	})
}
