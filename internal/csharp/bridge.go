package csharp

import (
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"unsafe"

	"github.com/sheaf-engine/sheaf/internal/dotnet"
	"github.com/sheaf-engine/sheaf/internal/spelling"
	"github.com/sheaf-engine/sheaf/internal/xml/scan"
	"github.com/sheaf-engine/sheaf/internal/xml/xpath"
)

// xpathType is what XslCompiledTransform takes a type of .NET's for.
func xpathType(t *typ) (_ xpath.Type, ok bool) {
	switch {
	case t == stringType || t == dateType:
		return xpath.String, true
	case t == boolType:
		return xpath.Boolean, true
	case t.numeric() && t != charType, t.kind == enumKind:
		return xpath.Number, true
	case t == iteratorType || t == arrayOf.of(navigatorType) || t == voidType:
		return xpath.NodeSet, true
	}
	return xpath.Any, t == objectType || t.is(navigatorType) || t.is(xmlNodeType)
}

// Call compiles a stylesheet's call of a method, with XslCompiledTransform's conversions.
// The error is an *Error if the C# is at fault. Each transformation has a machine of its own.
func (k Class) Call(name string, args []*xpath.Expr, machine func(*xpath.Context) *Machine) (_ *xpath.Expr, err error) {
	defer catch(&err)
	m, err := k.pick(name, args)
	if err != nil {
		return nil, err
	}
	if _, ok := xpathType(m.result); !ok {
		return nil, fmt.Errorf("%s() returns %s, which XSLT cannot use; make it a string, a number or a bool", name, m.result)
	}
	readers := make([]reader, len(args))
	for i, p := range m.params {
		if _, ok := xpathType(p.t); !ok || p.byRef {
			return nil, fmt.Errorf("XSLT cannot give %s() its parameter %d; make that a string, a number or a bool, with no ref or out", name, i+1)
		}
		readers[i] = argumentReader(p.t, args[i])
	}
	entry := k.entry(m)
	call := func(c *xpath.Context) (*Machine, value) {
		m := machine(c)
		return m, m.callFrom(c, name, entry, readers)
	}
	return result(name, m.result, call).Using(0, args...), nil
}

// pick finds a method by its number of parameters, then by being public, and then by their types.
func (k Class) pick(name string, args []*xpath.Expr) (*method, error) {
	methods := slices.DeleteFunc(slices.Clone(k.declared(k.usable(k.class), name)), func(m *method) bool { return m.property || len(m.params) != len(args) })
	if len(methods) == 0 && k.Takes(name, -1) {
		return nil, fmt.Errorf("%s has no method %s with %d parameters", k.class.typ, name, len(args))
	} else if len(methods) == 0 {
		return nil, fmt.Errorf("%s has no method %s; %s", k.class.typ, name, spelling.Advice(name, k.class.names()))
	}
	for _, unwanted := range []func(*method) bool{
		func(m *method) bool { return m.native == nil && !m.declaration.has("public") },
		func(m *method) bool {
			return !slices.EqualFunc(m.params, args, func(p param, arg *xpath.Expr) bool {
				t, _ := xpathType(p.t)
				return t == arg.Type
			})
		},
	} {
		if left := slices.DeleteFunc(slices.Clone(methods), unwanted); len(left) > 0 {
			methods = left
		}
	}
	if len(methods) > 1 {
		return nil, fmt.Errorf("%s has more than one method %s with %d parameters, which XSLT cannot tell apart; rename one", k.class.typ, name, len(args))
	}
	return methods[0], nil
}

// entry compiles a function that passes its arguments on to a method, of the one object that its class has for each message.
func (k Class) entry(target *method) *function {
	s, at := k.within(k.class, nil), k.class.place
	var args []*expr
	for _, p := range target.params {
		args = append(args, s.declare(at, "", p.t))
	}
	var this *expr
	if !target.static {
		index, create := k.layout(k.class).index, s.construct(at, k.class.typ, nil).eval
		this = &expr{place: at, t: k.class.typ, eval: func(m *Machine) value {
			if *slotOf(&m.singletons, index) == nil {
				m.singletons[index] = create(m).r.(*instance)
			}
			return value{r: m.singletons[index]}
		}}
	}
	call := s.invoke(at, &choice{method: target, args: args}, this).eval
	k.finish()
	return &function{s.size, func(m *Machine) flow {
		m.result = call(m)
		return returned
	}}
}

type reader func(*xpath.Context, *Machine) value

func (m *Machine) callFrom(c *xpath.Context, name string, f *function, args []reader) (result value) {
	done := false
	defer func() {
		if !done {
			m.blame(name, recover())
		}
	}()
	m.at, m.steps, m.nextCheck = nil, 0, 1<<14
	frame := m.enter(f.size)
	for i, arg := range args {
		frame[1+i] = arg(c, m)
	}
	result, done = m.finish(f, frame), true
	return result
}

// blame turns what ended a call into the stylesheet's kind of failure.
func (m *Machine) blame(name string, cause any) {
	where := name + "()"
	if m.at != nil {
		where += fmt.Sprintf(", at %s:%d,", m.at.file, m.at.line)
	}
	switch cause := cause.(type) {
	case *exception:
		message := strings.Join(strings.Fields(cause.message.string()[:min(cause.message.int(), 1000)]), " ")
		xpath.Fail("%s threw %s: %s", where, cause.t.short(), strings.ToValidUTF8(message, "?"))
	case failure, runtime.Error:
		xpath.Fail("%s failed: %s", where, cause)
	}
	panic(cause)
}

func argumentReader(t *typ, arg *xpath.Expr) reader {
	switch kind, _ := xpathType(t); {
	case t == stringType && arg.Constant != nil:
		v := stringValue(arg.Constant.String())
		return func(*xpath.Context, *Machine) value { return v }
	case t == stringType:
		return func(c *xpath.Context, _ *Machine) value { return stringValue(arg.String(c)) }
	case t == dateType:
		return func(c *xpath.Context, m *Machine) value { return m.xmlDate(arg.String(c)) }
	case t == boolType:
		return func(c *xpath.Context, _ *Machine) value { return boolValue(arg.Bool(c)) }
	case kind == xpath.Number:
		return func(c *xpath.Context, m *Machine) value {
			v := arg.Value(c)
			f := v.Float()
			if math.IsNaN(f) && t.kind != floatKind {
				fail("expected a number for its parameter of the type %s but found %q", t, scan.Clip(v.String()))
			}
			return m.change(doubleType, floatValue(f), t, dotnet.Invariant)
		}
	case t == objectType:
		return func(c *xpath.Context, m *Machine) value { return m.fromXPath(arg.Value(c)) }
	}
	return func(c *xpath.Context, m *Machine) value {
		nodes := m.nodesOf(arg.Value(c))
		switch {
		case t == iteratorType:
			return m.nodeList(t, nodes)
		case t.generic == arrayOf:
			return value{r: &list{typed: typed{t}, items: m.items(m.nodeList(iteratorType, nodes))}}
		case len(nodes) != 1:
			fail("expected one node for its parameter of the type %s but found %d", t, len(nodes))
		}
		return nodeValue(t, nodes[0])
	}
}

func (m *Machine) nodesOf(v xpath.Value) []xpath.Node {
	switch {
	case v.Type == xpath.NodeSet:
		return v.Nodes
	case v.Type != xpath.Fragment:
		fail("expected a node-set for its parameter but found %s", v.Type)
	case v.Tree == nil || !v.Tree.Built():
		return []xpath.Node{m.textDocument(v.Text)}
	}
	return []xpath.Node{v.Tree.Root()}
}

// fromXPath makes an object.
func (m *Machine) fromXPath(v xpath.Value) value {
	switch v.Type {
	case xpath.Boolean:
		return boxed(boolType, boolValue(v.Bool()))
	case xpath.Number:
		return boxed(doubleType, floatValue(v.Number))
	case xpath.String:
		return stringValue(v.Text)
	default:
		return m.nodeList(iteratorType, m.nodesOf(v))
	}
}

func result(name string, t *typ, call func(*xpath.Context) (*Machine, value)) *xpath.Expr {
	convert := func(c *xpath.Context) xpath.Value {
		m, v := call(c)
		return m.toXPath(c, name, t, v)
	}
	switch kind, _ := xpathType(t); kind {
	case xpath.String:
		return xpath.StringExpr(func(c *xpath.Context) string { return convert(c).Text })
	case xpath.Boolean:
		return xpath.BoolExpr(func(c *xpath.Context) bool {
			_, v := call(c)
			return v.bool()
		})
	case xpath.Number:
		return xpath.NumberExpr(func(c *xpath.Context) float64 { return convert(c).Number })
	default:
		return xpath.StoredExpr(xpath.Any, func(c *xpath.Context) *xpath.Value { return new(convert(c)) })
	}
}

func (m *Machine) toXPath(c *xpath.Context, name string, t *typ, v value) xpath.Value {
	if t == voidType {
		return xpath.Value{Type: xpath.NodeSet}
	}
	var nodes []xpath.Node
	switch t, v = actual(t, v); {
	case t == stringType:
		c.Hold(v.int())
		c.Halves = c.Halves || !scan.IsText(unsafe.Slice(unsafe.StringData(v.string()), v.n))
		return xpath.Value{Type: xpath.String, Text: v.string()}
	case t == dateType:
		return xpath.Value{Type: xpath.String, Text: m.format(t, v, xmlDateFormat, dotnet.Invariant).string()}
	case t == boolType:
		return xpath.BoolValue(v.bool())
	case t.numeric() && t != charType, t.kind == enumKind:
		return xpath.Value{Type: xpath.Number, Number: numberConversion(t, doubleType, false).apply(v).float()}
	case t == nullType:
		xpath.Fail("%s() returned null, which XSLT cannot use; return an empty string", name)
	case t.is(navigatorType) || t.is(xmlNodeType):
		nodes = append(nodes, v.r.(*cursor).Node)
	case t == iteratorType:
		nodes = slices.Clone(v.r.(*nodeList).nodes[v.r.(*nodeList).position:])
	case t == arrayOf.of(navigatorType) && !slices.ContainsFunc(itemsOf(v), value.null):
		for _, item := range itemsOf(v) {
			nodes = append(nodes, item.r.(*cursor).Node)
		}
	default:
		xpath.Fail("%s() returned a %s, which XSLT cannot use", name, t)
	}
	slices.SortFunc(nodes, xpath.Compare)
	return xpath.Value{Type: xpath.NodeSet, Nodes: slices.Compact(nodes)}
}
