package csharp

import (
	"maps"
	"slices"
	"strconv"
)

// A method is one overload, of the library's or the user's. A property is one too.
type method struct {
	name                       string
	params                     []param
	result                     *typ
	static, property, variadic bool

	// native is given slots values, of which those with no parameter are zero.
	native   func(call) value
	slots    int
	constant *value
	types    bindings

	class       *class
	declaration *declaration
	function    *function
}

type param struct {
	t        *typ
	byRef    bool
	slot     int
	fallback *expr
}

func (m *method) bound(b bindings) *method {
	if len(b) == 0 {
		return m
	}
	bound := *m
	bound.params, bound.result, bound.types = slices.Clone(m.params), b.apply(m.result), maps.Clone(b)
	maps.Copy(bound.types, m.types)
	for i := range bound.params {
		bound.params[i].t = b.apply(bound.params[i].t)
	}
	return &bound
}

func (t *typ) definition() *typ {
	if t.generic != nil {
		return t.generic
	}
	return t
}

// members returns all of a name that a type has.
func (s *scope) members(t *typ, name string) (found []*method) {
	if t.class != nil {
		found = slices.Clone(s.declared(t.class, name))
	}
	for u := t; u != nil && (u == t || name != constructor); u = u.base {
		for _, m := range builtIn()[u.definition()][name] {
			if m = m.bound(u.bindings()); !slices.ContainsFunc(found, m.sameParams) {
				found = append(found, m)
			}
		}
	}
	if t.kind == enumKind {
		found = append(found, builtIn()[enumType][name]...)
	}
	return found
}

// extensions returns the static methods that can be called as if they were their first argument's.
func (s *scope) extensions(t *typ, name string) (found []*method) {
	for _, className := range slices.Sorted(maps.Keys(s.classes)) {
		k := s.classes[className]
		if slices.ContainsFunc(k.members, func(d *declaration) bool { return d.name == name && len(d.params) > 0 && d.params[0].mode == "this" }) {
			found = append(found, s.declared(k, name)...)
		}
	}
	if t.item != nil {
		found = append(found, builtIn()[enumerableType][name]...)
	}
	return found
}

func (s *scope) arguments(nodes []*node) (args []*expr) {
	for _, n := range nodes {
		if n.form == "new" && len(n.parts) == 2 && among("MatchEvaluator Predicate Comparison Converter", (&typ{name: n.typ.name}).short()) {
			n = n.parts[1] // the delegate's type is that which the method gives it
		}
		switch {
		case n.form == "=>" || s.namesMethod(n):
			args = append(args, &expr{place: n.place, t: functionOf, pending: n})
		case n.form != "ref":
			args = append(args, s.expr(n))
		case n.typ != nil && n.typ.name == "var", n.typ == nil && dotted(n.parts[0]) == "_" && s.local("_") == nil:
			args = append(args, &expr{place: n.place, t: neverType, pending: n, byRef: true})
		case n.typ != nil:
			args = append(args, referenceTo(s.declare(n.place, n.text, s.resolve(n.typ))))
		default:
			args = append(args, referenceTo(s.expr(n.parts[0])))
		}
	}
	return args
}

func (s *scope) namesMethod(n *node) bool {
	if dotted(n) == "" {
		return false
	}
	o := s.owner(n)
	return o.t != nil && slices.ContainsFunc(s.members(o.t, n.text), func(m *method) bool { return !m.property })
}

func referenceTo(e *expr) *expr {
	address := e.address
	if address == nil {
		e.refuse("ref and out need a variable")
	}
	return &expr{place: e.place, t: e.t, byRef: true, eval: func(m *Machine) value { return value{r: address(m)} }}
}

func (s *scope) call(n *node) *expr {
	callee := n.parts[0]
	if callee.form == "name" && callee.text == "nameof" && len(n.parts) == 2 {
		return constant(n.place, stringType, stringValue(n.parts[1].text))
	} else if callee.form != "name" && callee.form != "." {
		n.unsupported("calling what is not a method")
	}
	where := s
	if callee.form == "name" { // a variable does not hide a method
		where = new(*s)
		where.locals = nil
	}
	o := where.owner(callee)
	var given []*typ
	if callee.typ != nil {
		for _, arg := range callee.typ.args {
			given = append(given, s.resolve(arg))
		}
	}
	return s.callNamed(n.place, o, callee.text, s.arguments(n.parts[1:]), given...)
}

// callNamed compiles a call. The last type that is given is the method's R, where its arguments cannot say.
func (s *scope) callNamed(at *place, o owner, name string, args []*expr, given ...*typ) *expr {
	methods := s.members(o.t, name)
	if len(methods) == 1 && methods[0].property && len(args) == 0 && (o.t.item == nil || name != "Count") {
		at.refuse("%s is not a method; leave out the brackets", name)
	}
	methods = slices.DeleteFunc(methods, func(m *method) bool { return m.property || o.t.class == nil && m.static != (o.value == nil) })
	if o.value != nil {
		if extensions := s.extensions(o.t, name); len(extensions) > 0 {
			if found, _ := s.choose(methods, args); found == nil {
				methods, args = extensions, append([]*expr{o.value}, args...)
			}
		}
	}
	if len(methods) == 0 {
		s.noMember(at, o.t, name)
	}
	for i := 0; i < len(methods) && len(given) > 0; i++ {
		if methods[i].native != nil {
			methods[i] = methods[i].bound(bindings{typeVariables["R"]: given[len(given)-1]})
		}
	}
	return s.invoke(at, s.mustChoose(at, o.t.String()+"."+name, methods, args), o.value)
}

// A choice is a method that some arguments suit.
type choice struct {
	*method
	args []*expr
	// wanted is the type that each becomes.
	wanted []*typ
	// spread means that the last of them make an array, and penalty that another as good comes first.
	spread  bool
	penalty int
}

func (s *scope) mustChoose(at *place, name string, methods []*method, args []*expr) *choice {
	found, ambiguous := s.choose(methods, args)
	types := joined(args, func(e *expr) string { return e.t.String() })
	switch {
	case ambiguous:
		at.refuse("more than one %s takes (%s); add a cast", name, types)
	case found == nil && len(methods) > 0 && methods[0].native != nil:
		at.refuse("no %s that sheaf has takes (%s)", name, types)
	case found == nil:
		at.refuse("no %s takes (%s)", name, types)
	}
	return found
}

// choose is C#'s overload resolution.
func (s *scope) choose(methods []*method, args []*expr) (best *choice, ambiguous bool) {
	var suited []*choice
	lambdas := map[lambdaKey]*expr{}
	for _, m := range methods {
		c := s.suit(m, args, false, lambdas)
		if c == nil && m.variadic {
			c = s.suit(m, args, true, lambdas)
		}
		if c != nil {
			suited = append(suited, c)
		}
	}
	for _, c := range suited {
		if !slices.ContainsFunc(suited, func(other *choice) bool { return other != c && !c.beats(other) }) {
			return c, false
		}
	}
	return nil, len(suited) > 0
}

func (c *choice) beats(other *choice) bool {
	wins := false
	for i, arg := range c.args {
		if better(arg.t, other.wanted[i], c.wanted[i]) {
			return false
		}
		wins = wins || better(arg.t, c.wanted[i], other.wanted[i])
	}
	return wins || slices.Equal(c.wanted, other.wanted) && c.penalty < other.penalty
}

func (s *scope) suit(m *method, given []*expr, spread bool, lambdas map[lambdaKey]*expr) *choice {
	c, b, last := &choice{args: slices.Clone(given), spread: spread}, bindings{}, len(m.params)-1
	if len(given) > len(m.params) && !spread {
		return nil
	}
	for i := len(given); i <= last; i++ {
		if c.penalty = 1; m.params[i].fallback == nil && (!spread || i < last) {
			return nil
		}
	}
	for i, arg := range given {
		p := m.params[min(i, last)]
		if spread && i >= last {
			p.t, c.penalty = p.t.item, 2
		}
		if arg.t == functionOf {
			if arg = s.lambda(arg.pending, b.apply(p.t), lambdas); arg == nil {
				return nil
			}
		}
		b.infer(p.t, arg.t)
		t := b.apply(p.t)
		if arg.byRef != p.byRef || t.open() || !arg.converts(t) || p.byRef && arg.t != t && arg.pending == nil {
			return nil
		}
		c.args[i], c.wanted = arg, append(c.wanted, t)
	}
	if c.method, c.penalty = m.bound(b), c.penalty+len(b); c.result.open() {
		return nil
	}
	return c
}

// A lambda runs in the frame where it is written, as the library is done with it before it returns.
type lambda struct {
	first, count int
	body         action
}

type lambdaKey struct {
	n *node
	t *typ
}

// methodAsLambda compiles a method's name as a lambda that calls it, if it can be called so.
func (s *scope) methodAsLambda(n *node, t *typ, compiled map[lambdaKey]*expr) (e *expr) {
	call := &node{form: "call", place: n.place, parts: []*node{n}}
	lambda := &node{form: "=>", place: n.place, parts: []*node{{form: "return", place: n.place, parts: []*node{call}}}}
	for i := range len(t.args) - 1 {
		param := &node{form: "name", place: n.place, text: strconv.Itoa(i)}
		call.with(param)
		lambda.with(param)
	}
	outer := *s
	if r := recovered(func() { e = s.lambda(lambda, t, compiled) }); r != nil {
		*s = outer
	}
	return e
}

// lambda compiles one for a parameter, or returns nil if it is not for that.
func (s *scope) lambda(n *node, t *typ, compiled map[lambdaKey]*expr) *expr {
	count := len(n.parts) - 1
	if n.form != "=>" {
		return s.methodAsLambda(n, t, compiled)
	} else if t.generic != functionOf || len(t.args) != count+1 {
		return nil
	} else if e := compiled[lambdaKey{n, t}]; e != nil {
		return e
	}
	defer s.forget(len(s.locals))
	outer, f := *s, &lambda{first: s.size, count: count}
	for i, p := range n.parts[1:] {
		s.declare(p.place, p.text, t.args[i])
	}
	if s.result, s.loops, s.switches = t.args[count], 0, 0; s.result.open() {
		s.result = nil
	}
	if f.body = s.block(n.parts[0]); s.result == nil {
		s.result = voidType
	}
	f.body = mustReturn(f.body, s.result, "a lambda")
	e := &expr{place: n.place, t: functionOf.of(append(t.args[:count:count], s.result)...), eval: func(*Machine) value { return value{r: f} }}
	s.result, s.loops, s.switches, compiled[lambdaKey{n, t}] = outer.result, outer.loops, outer.switches, e
	return e
}

// apply calls a lambda.
func (m *Machine) apply(f value, args ...value) value {
	l := nonNull(f).r.(*lambda)
	m.step(1)
	copy(m.frame[l.first:l.first+l.count], args)
	l.body(m)
	return m.result
}

// invoke compiles the call of what was chosen, on an object unless it is static.
func (s *scope) invoke(at *place, c *choice, this *expr) *expr {
	var codes []code
	if !c.static {
		if this == nil {
			at.refuse("%s needs an object, but this is static", c.name)
		}
		codes = append(codes, this.eval)
	}
	for i, p := range c.params {
		switch {
		case c.spread && i == len(c.params)-1:
			codes = append(codes, arrayExpr(at, p.t, c.args[min(i, len(c.args)):]).eval)
		case i >= len(c.args):
			codes = append(codes, p.fallback.as(p.t).eval)
		case c.args[i].pending != nil:
			codes = append(codes, referenceTo(s.declare(at, c.args[i].pending.text, p.t)).eval)
		default:
			codes = append(codes, c.args[i].as(p.t).eval)
		}
	}
	if c.native != nil {
		return &expr{place: at, t: c.result, eval: s.callNative(at, c, this, codes)}
	} else if c.static && slices.ContainsFunc(c.class.members, func(d *declaration) bool { return d.name == constructor && d.static() }) {
		codes = slices.Insert(codes, 0, s.statics(c.class))
	}
	f, first, needsObject := s.compile(c.method), 1+len(c.params)-len(codes), !c.static
	return &expr{place: at, t: c.result, eval: func(m *Machine) value {
		frame := m.enter(f.size)
		for i, arg := range codes {
			frame[first+i] = arg(m)
		}
		if needsObject {
			nonNull(frame[0])
		}
		return m.finish(f, frame)
	}}
}

func (s *scope) callNative(at *place, c *choice, this *expr, codes []code) code {
	st, slots := &site{first: s.reserve(c.slots), method: c.method}, []int{}
	if !c.static {
		st.this, slots = this.t, append(slots, 0)
	}
	for _, p := range c.params {
		slots = append(slots, p.slot)
	}
	for _, i := range slots {
		st.supplied |= 1 << i
	}
	if c.name == constructor || c.static {
		precheck(at, c)
	}
	native, first, end, needsObject := c.native, st.first, st.first+c.slots, !c.static && this.t.kind == referenceKind
	return func(m *Machine) value {
		args := m.frame[first:end]
		for i, arg := range codes {
			args[slots[i]] = arg(m)
		}
		if needsObject {
			nonNull(args[0])
		}
		return native(call{m, st})
	}
}
