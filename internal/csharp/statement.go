package csharp

import "slices"

// A flow says where a statement leads.
type flow uint8

const (
	onward flow = iota
	broken
	continued
	returned
)

type action func(*Machine) flow

// block compiles statements in a scope of their own.
func (s *scope) block(nodes ...*node) action {
	defer s.forget(len(s.locals))
	actions, places := make([]action, len(nodes)), make([]*place, len(nodes))
	for i, n := range nodes {
		actions[i], places[i] = s.statement(n), n.place
	}
	return func(m *Machine) flow {
		for i, do := range actions {
			m.at = places[i]
			if f := do(m); f != onward {
				return f
			}
		}
		return onward
	}
}

// inner compiles the statement that another one governs.
func (s *scope) inner(n *node) action {
	if n.form == "block" {
		return s.block(n.parts...)
	}
	return s.block(n)
}

func (s *scope) statement(n *node) action {
	switch n.form {
	case "declare", "const":
		return s.declaration(n)
	case "evaluate":
		var codes []code
		for _, part := range n.parts {
			if codes = append(codes, s.expr(part).eval); n.text != anyValue && !among("call = prefix postfix new ?. throw", part.form) {
				part.refuse("expected a statement, but this only gives a value")
			}
		}
		return evaluating(codes)
	case "if":
		return s.branch(n)
	case "for", "do":
		return s.loop(n)
	case "foreach":
		return s.foreach(n)
	case "switch":
		return s.selection(n)
	case "try":
		return s.try(n)
	case "break", "continue":
		f := map[string]flow{"break": broken, "continue": continued}[n.form]
		if s.loops == 0 && (f == continued || s.switches == 0) {
			n.refuse("there is no loop here to %s", n.form)
		}
		return func(*Machine) flow { return f }
	case "return":
		return s.leave(n)
	case "throw":
		return evaluating([]code{s.throw(n)})
	case "checked", "unchecked":
		defer s.checking(n)()
	}
	return s.block(n.parts...)
}

func evaluating(codes []code) action {
	return func(m *Machine) flow {
		for _, do := range codes {
			do(m)
		}
		return onward
	}
}

func (s *scope) declaration(n *node) action {
	var codes []code
	for _, v := range n.parts {
		var first *expr
		switch given := v.parts[0]; {
		case n.typ.name == "var" && given != nil:
			if first = s.expr(given); first.t.kind >= voidKind {
				v.refuse("var cannot be given %s; name the type", first.t)
			}
		case given != nil:
			first = s.initial(given, s.resolve(n.typ))
		default:
			first = constant(v.place, s.resolve(n.typ), value{})
		}
		if n.form == "const" && first.constant != nil {
			s.locals = append(s.locals, local{v.text, first})
		} else {
			codes = append(codes, store(s.declare(v.place, v.text, first.t), first).eval)
		}
	}
	return evaluating(codes)
}

func (s *scope) leave(n *node) action {
	if n.parts[0] == nil {
		if s.result != nil && s.result != voidType {
			n.refuse("expected %s after return", s.result)
		}
		return func(*Machine) flow { return returned }
	}
	e := s.expr(n.parts[0])
	if s.result == nil { // a lambda's is that of its first return
		s.result = e.t
	}
	if s.result != voidType {
		e = e.as(s.result)
	}
	eval := e.eval
	return func(m *Machine) flow {
		m.result = eval(m)
		return returned
	}
}

func (s *scope) branch(n *node) action {
	type arm struct {
		*place
		test code
		body action
	}
	var arms []arm
	rest := n.parts
	for ; len(rest) > 1; rest = rest[2:] {
		arms = append(arms, arm{rest[0].place, s.condition(rest[0]), s.inner(rest[1])})
	}
	no := s.block(rest...)
	return func(m *Machine) flow {
		for _, a := range arms {
			if m.at = a.place; a.test(m).bool() {
				return a.body(m)
			}
		}
		return no(m)
	}
}

func (s *scope) loopBody(n *node) action {
	s.loops++
	defer func() { s.loops-- }()
	return s.inner(n)
}

func (s *scope) loop(n *node) action {
	defer s.forget(len(s.locals))
	start, test := s.statement(n.parts[0]), constant(n.place, boolType, boolValue(true)).eval
	if n.parts[1] != nil {
		test = s.condition(n.parts[1])
	}
	advance, body, once := s.statement(n.parts[2]), s.loopBody(n.parts[3]), n.form == "do"
	return func(m *Machine) flow {
		start(m)
		for first := once; first || test(m).bool(); first = false {
			m.step(1)
			if f := body(m); f == returned {
				return f
			} else if f == broken {
				break
			}
			m.at = n.place
			advance(m)
		}
		return onward
	}
}

func (s *scope) foreach(n *node) action {
	defer s.forget(len(s.locals))
	subject := s.expr(n.parts[0])
	t := subject.t.item
	if t == nil {
		n.refuse("foreach cannot go through %s", subject.t)
	} else if n.typ.name != "var" {
		t = s.resolve(n.typ)
	}
	convert, ok := explicit(subject.t.item, t, s.checked)
	if !ok {
		n.refuse("the items of %s cannot be cast to %s", subject.t, t)
	}
	kept, variable, body := s.reserve(1), s.declare(n.place, n.text, t).address, s.loopBody(n.parts[1])
	return func(m *Machine) flow {
		items := nonNull(subject.eval(m))
		m.frame[kept] = items // where the census finds it
		for item := range m.each(items) {
			*variable(m) = convert.apply(item)
			if f := body(m); f == returned {
				return f
			} else if f == broken {
				break
			}
		}
		return onward
	}
}

func (s *scope) selection(n *node) action {
	defer s.forget(len(s.locals))
	subject, starts, fallback, from := s.expr(n.parts[0]), map[key]int{}, len(n.parts), s.size
	n.parts[0].constant = subject.constant
	var actions []action
	var places []*place
	s.switches++
	for _, part := range n.parts[1:] {
		switch {
		case part.form != "case":
			actions, places = append(actions, s.statement(part)), append(places, part.place)
		case part.parts[0] == nil:
			fallback = len(actions)
		default:
			label := s.expr(part.parts[0])
			if label.constant == nil {
				part.refuse("a case must be a constant")
			}
			starts[new(Machine).keyOf(subject.t, label.as(subject.t).eval(nil))] = len(actions)
		}
	}
	s.switches--
	to := s.size
	return func(m *Machine) flow {
		i, found := starts[m.keyOf(subject.t, subject.eval(m))]
		if !found {
			i = fallback
		}
		for clear(m.frame[from:to]); i < len(actions); i++ { // a jump may pass a declaration
			m.at = places[i]
			if f := actions[i](m); f == broken {
				break
			} else if f != onward {
				return f
			}
		}
		return onward
	}
}

func (s *scope) throw(n *node) code {
	thrown := s.caught
	if n.parts[0] != nil {
		thrown = s.expr(n.parts[0]).as(exceptionType)
	} else if thrown == nil {
		n.refuse("throw needs an exception, outside a catch")
	}
	return func(m *Machine) value { panic(nonNull(thrown.eval(m)).r) }
}

// try returns the exception that a function throws, or nil.
func (m *Machine) try(do func()) *exception {
	frame, depth, mark := m.frame, m.depth, len(m.pending)
	r := recovered(do)
	thrown, ok := r.(*exception)
	if ok {
		m.frame, m.depth = frame, depth
		m.release(mark)
		m.step(100) // which is about what it costs
	} else if r != nil {
		panic(r)
	}
	return thrown
}

func recovered(do func()) (r any) {
	defer func() { r = recover() }()
	do()
	return nil
}

type handler struct {
	variable *expr
	filter   code
	body     action
}

func (s *scope) handler(n *node) (h handler) {
	defer s.forget(len(s.locals))
	t, outer := exceptionType, s.caught
	if n.typ != nil {
		t = s.resolve(n.typ)
	}
	if !t.is(exceptionType) {
		n.refuse("expected an exception but found %s", t)
	}
	if h.variable = s.declare(n.place, n.text, t); n.parts[0] != nil {
		h.filter = s.condition(n.parts[0])
	}
	s.caught = h.variable
	h.body, s.caught = s.inner(n.parts[1]), outer
	return h
}

func (s *scope) try(n *node) action {
	body := s.inner(n.parts[0])
	var handlers []handler
	for _, part := range n.parts[2:] {
		handlers = append(handlers, s.handler(part))
	}
	handled := func(m *Machine) (f flow) {
		thrown := m.try(func() { f = body(m) })
		if thrown == nil {
			return f
		}
		i := slices.IndexFunc(handlers, func(h handler) bool {
			*h.variable.address(m) = value{r: thrown}
			return thrown.t.is(h.variable.t) && (h.filter == nil || h.filter(m).bool())
		})
		if i < 0 {
			panic(thrown)
		}
		return handlers[i].body(m)
	}
	if n.parts[1] == nil {
		return handled
	}
	finally := s.inner(n.parts[1])
	return func(m *Machine) (f flow) {
		thrown := m.try(func() { f = handled(m) })
		result, at := m.result, m.at
		finally(m)
		if m.result, m.at = result, at; thrown != nil {
			panic(thrown)
		}
		return f
	}
}
