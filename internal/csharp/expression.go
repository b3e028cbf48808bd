package csharp

import (
	"slices"
	"strconv"
	"strings"

	"github.com/sheaf-engine/sheaf/internal/dotnet"
)

type code func(*Machine) value

// An expr is a compiled expression.
type expr struct {
	*place
	t        *typ
	eval     code
	constant *value
	// address is that of a variable, a field or an item of an array.
	address func(*Machine) *value
	parts   []code // of a concatenation
	// An argument may be passed by reference. If it is a lambda, or declares a variable, it is compiled when its type is known.
	byRef   bool
	pending *node
}

func constant(at *place, t *typ, v value) *expr {
	return &expr{place: at, t: t, constant: &v, eval: func(*Machine) value { return v }}
}

// folded makes an expression, which is a constant if its operands are and it does not throw.
func folded(at *place, t *typ, eval code, operands ...*expr) *expr {
	if (t.kind <= enumKind || t == stringType) && !slices.ContainsFunc(operands, func(e *expr) bool { return e.constant == nil }) {
		var v value
		switch cause := recovered(func() { v = eval(new(Machine)) }).(type) {
		case nil:
			return constant(at, t, v)
		case failure:
			at.refuse("this constant is too large: %s", cause)
		case *exception:
		default:
			panic(cause)
		}
	}
	return &expr{place: at, t: t, eval: eval}
}

func stored(at *place, t *typ, address func(*Machine) *value) *expr {
	return &expr{place: at, t: t, address: address, eval: func(m *Machine) value { return *address(m) }}
}

// after evaluates some code for its effects, and then an expression.
func after(setup []code, e *expr) *expr {
	if len(setup) == 0 {
		return e
	}
	eval := e.eval
	return &expr{place: e.place, t: e.t, eval: func(m *Machine) value {
		for _, do := range setup {
			do(m)
		}
		return eval(m)
	}}
}

func (s *scope) exprs(nodes []*node) (all []*expr) {
	for _, n := range nodes {
		all = append(all, s.expr(n))
	}
	return all
}

func (s *scope) expr(n *node) *expr {
	switch n.form {
	case "number":
		return numberLiteral(n)
	case "string":
		return constant(n.place, stringType, stringValue(n.text))
	case "char":
		return constant(n.place, charType, intValue(int(dotnet.Units(n.text)[0])))
	case "true", "false":
		return constant(n.place, boolType, boolValue(n.form == "true"))
	case "null":
		return constant(n.place, nullType, value{})
	case "default":
		return constant(n.place, s.resolve(n.typ), value{})
	case "typeof":
		t := typeValue(s.resolve(n.typ))
		return &expr{place: n.place, t: typeType, eval: func(*Machine) value { return t }}
	case "this":
		return s.this(n.place, "this")
	case "()":
		return s.expr(n.parts[0])
	case "name", ".":
		return s.read(n, s.owner(n))
	case "index":
		return s.index(n.place, s.exprs(n.parts))
	case "call":
		return s.call(n)
	case "unary":
		return s.unary(n, s.expr(n.parts[0]))
	case "binary":
		return s.binary(n, n.text, s.expr(n.parts[0]), s.expr(n.parts[1]))
	case "=", "prefix", "postfix":
		return s.assignment(n)
	case "cast":
		return s.expr(n.parts[0]).cast(s.resolve(n.typ), s.checked)
	case "checked", "unchecked":
		defer s.checking(n)()
		return s.expr(n.parts[0])
	case "is", "as":
		return s.typeTest(n)
	case "?:":
		return s.conditional(n)
	case "?.":
		return s.unlessNull(n)
	case "new":
		return s.creation(n)
	case "array":
		return s.array(n)
	case "throw":
		return &expr{place: n.place, t: neverType, eval: s.throw(n)}
	case "=>":
		n.unsupported("a lambda that is not given straight to a method of .NET's")
	}
	n.refuse("expected an expression, but found a list in braces")
	return nil
}

func (s *scope) checking(n *node) (restore func()) {
	outer := s.checked
	s.checked = n.form == "checked"
	return func() { s.checked = outer }
}

func numberLiteral(n *node) *expr {
	digits, base := strings.TrimRight(n.text, "ul"), 10
	suffix := n.text[len(digits):]
	if rest, hex := strings.CutPrefix(digits, "0x"); hex {
		digits, base = rest, 16
	} else if rest, binary := strings.CutPrefix(digits, "0b"); binary {
		digits, base = rest, 2
	}
	if size, err := strconv.ParseUint(digits, base, 64); err == nil {
		for _, t := range operandTypes[:4] {
			if v, ok := t.holds(size, false); ok && (!t.signed || !strings.Contains(suffix, "u")) && (t.bits == 64 || !strings.Contains(suffix, "l")) {
				return constant(n.place, t, value{n: v})
			}
		}
	}
	t := doubleType
	if digits, ok := strings.CutSuffix(n.text, "m"); ok {
		if d, err := dotnet.ParseDecimal(digits, dotnet.Float, dotnet.Invariant); err == nil {
			return constant(n.place, decimalType, decimalValue(d))
		}
	} else if strings.HasSuffix(n.text, "f") {
		t = floatType
	}
	f, err := strconv.ParseFloat(strings.TrimRight(n.text, "df"), t.bits)
	if err != nil || !strings.ContainsAny(n.text, ".edf") {
		n.refuse("%s is not a number that C# can hold", n.text)
	}
	return constant(n.place, t, floatValue(f))
}

// common returns the type of one of some expressions that all of them convert to.
func common(at *place, all ...*expr) *typ {
	for _, byValue := range []bool{false, true} { // a constant's value decides only if the types do not
		for _, e := range all {
			if !slices.ContainsFunc(all, func(other *expr) bool {
				_, ok := implicit(other.t, nil, e.t)
				return !ok && (!byValue || !other.converts(e.t))
			}) {
				return e.t
			}
		}
	}
	at.refuse("there is no one type for %s; add a cast", joined(all, func(e *expr) string { return e.t.String() }))
	return nil
}

func (s *scope) condition(n *node) code {
	e := s.expr(n).as(boolType)
	n.constant = e.constant
	return e.eval
}

func (s *scope) conditional(n *node) *expr {
	test, branches := s.expr(n.parts[0]).as(boolType), s.exprs(n.parts[1:])
	t := common(n.place, branches...)
	condition, yes, no := test.eval, branches[0].as(t).eval, branches[1].as(t).eval
	return folded(n.place, t, func(m *Machine) value {
		if condition(m).bool() {
			return yes(m)
		}
		return no(m)
	}, test, branches[0], branches[1])
}

// withTested compiles something in which the name tested stands for a value.
func (s *scope) withTested(e *expr, compile func()) {
	s.locals = append(s.locals, local{tested, e})
	at := len(s.locals) - 1
	compile()
	s.locals = slices.Delete(s.locals, at, at+1)
}

func (s *scope) unlessNull(n *node) *expr {
	var setup []code
	var rest *expr
	subject := s.pin(s.expr(n.parts[0]), &setup)
	if subject.t.byValue() {
		n.refuse("the operator ?. does not apply to %s, which is never null", subject.t)
	}
	s.withTested(subject.cast(subject.t.plain(), false), func() { rest = s.expr(n.parts[1]) })
	if rest.t != voidType {
		rest = rest.as(rest.t.orNull())
	}
	return after(setup, &expr{place: n.place, t: rest.t, eval: func(m *Machine) value {
		if subject.eval(m).null() {
			return value{}
		}
		return rest.eval(m)
	}})
}

func (s *scope) typeTest(n *node) *expr {
	subject, t := s.expr(n.parts[0]).as(objectType).eval, s.resolve(n.typ)
	test := func(m *Machine) (v, inner value, ok bool) {
		v = subject(m)
		found, inner := actual(objectType, v)
		if !t.byValue() {
			inner = v
		}
		return v, inner, found.is(t.plain())
	}
	if n.form == "as" {
		if t.byValue() {
			n.refuse("as needs a type that can be null, but found %s", t)
		}
		return &expr{place: n.place, t: t, eval: func(m *Machine) value {
			if v, _, ok := test(m); ok {
				return v
			}
			return value{}
		}}
	}
	variable := s.declare(n.place, n.text, t).address
	return &expr{place: n.place, t: boolType, eval: func(m *Machine) value {
		_, inner, ok := test(m)
		if ok {
			*variable(m) = inner
		}
		return boolValue(ok)
	}}
}

func (s *scope) index(at *place, operands []*expr) *expr {
	subject := operands[0]
	if subject.t.generic != arrayOf {
		return s.callNamed(at, owner{subject.t, subject}, indexer, operands[1:])
	} else if len(operands) != 2 || !operands[1].t.whole() {
		at.refuse("the index of an array must be one whole number")
	}
	array, index := subject.eval, operands[1].eval
	return stored(at, subject.t.item, func(m *Machine) *value {
		items := listOf(nonNull(array(m))).items
		return &items[inBounds(index(m), len(items))]
	})
}

func inBounds(index value, length int) int {
	if uint64(index.n) >= uint64(length) {
		throw("IndexOutOfRangeException", "Index was outside the bounds of the array.")
	}
	return index.int()
}

// pin has setup evaluate an expression, and returns one that gives that value again.
func (s *scope) pin(e *expr, setup *[]code) *expr {
	if e == nil || e.constant != nil {
		return e
	}
	temporary := s.declare(e.place, "", e.t)
	*setup = append(*setup, store(temporary, e).eval)
	return temporary
}

func store(target, e *expr) *expr {
	address, eval := target.address, e.as(target.t).eval
	return &expr{place: target.place, t: target.t, eval: func(m *Machine) value {
		to := address(m)
		*to = eval(m)
		return *to
	}}
}

// target compiles what is assigned to, so that it can be read and written with its own operands evaluated only once, by setup.
func (s *scope) target(n *node, setup *[]code) (current *expr, write func(*expr) *expr) {
	var o owner
	var indices []*expr
	name := n.text
	switch n.form {
	case "()":
		return s.target(n.parts[0], setup)
	case "index":
		for _, part := range n.parts {
			indices = append(indices, s.pin(s.expr(part), setup))
		}
		current, o, indices, name = s.index(n.place, indices), owner{indices[0].t, indices[0]}, indices[1:], indexer
	case "name", ".":
		o = s.owner(n)
		o.value = s.pin(o.value, setup)
		current = s.read(n, o)
	default:
		n.refuse("only a variable, a property or an item can be assigned to")
	}
	if current.address != nil {
		return current, func(e *expr) *expr { return store(current, e) }
	} else if o.t == nil || len(s.members(o.t, name+"=")) == 0 {
		n.refuse("%s cannot be assigned to", name)
	}
	return current, func(e *expr) *expr {
		var steps []code
		e = s.pin(e.as(current.t), &steps)
		return after(append(steps, s.callNamed(n.place, o, name+"=", append(indices, e)).eval), e)
	}
}

func (s *scope) assignment(n *node) *expr {
	var setup []code
	current, write := s.target(n.parts[0], &setup)
	operand := constant(n.place, intType, intValue(1))
	if n.form == "=" {
		if operand = s.expr(n.parts[1]); n.text == "" {
			return after(setup, write(operand))
		}
	} else if t := current.t.plain(); !t.numeric() && t.kind != enumKind {
		n.refuse("the operator %s%[1]s does not apply to %s", n.text, current.t)
	} else if n.form == "postfix" {
		current = s.pin(current, &setup)
	}
	result := s.binary(n, n.text, current, operand)
	if result.t.plain().numeric() && (n.form != "=" || operand.converts(current.t) || among("<< >>", n.text)) {
		result = result.cast(current.t, s.checked)
	}
	if n.form == "postfix" {
		return after(append(setup, write(result).eval), current)
	}
	return after(setup, write(result))
}

// initial compiles the first value of a variable, which for an array may be a list in braces.
func (s *scope) initial(n *node, t *typ) *expr {
	if n.form == "{}" && t.generic == arrayOf {
		return arrayExpr(n.place, t, s.exprs(n.parts))
	}
	return s.expr(n).as(t)
}

func arrayExpr(at *place, t *typ, items []*expr) *expr {
	codes := make([]code, len(items))
	for i, item := range items {
		codes[i] = item.as(t.item).eval
	}
	return &expr{place: at, t: t, eval: func(m *Machine) value {
		array := m.newList(t, len(codes))
		mark := m.retain(value{r: array})
		for i, item := range codes {
			array.items[i] = item(m)
		}
		m.release(mark)
		return value{r: array}
	}}
}

func (s *scope) array(n *node) *expr {
	if n.typ == nil {
		items := s.exprs(n.parts[0].parts)
		return arrayExpr(n.place, arrayOf.of(common(n.place, items...)), items)
	}
	t := s.resolve(n.typ)
	if n.parts[0] != nil {
		return s.initial(n.parts[0], t)
	}
	length := s.expr(n.parts[1]).as(longType).eval
	return &expr{place: n.place, t: t, eval: func(m *Machine) value {
		size := length(m).n
		if size != int64(int32(size)) || size < 0 {
			overflow()
		}
		return value{r: m.newList(t, int(size))}
	}}
}

func (s *scope) creation(n *node) *expr {
	t, args := s.resolve(n.typ), s.arguments(n.parts[1:])
	made := constant(n.place, t, value{})
	if !t.byValue() || len(args) > 0 {
		made = s.construct(n.place, t, args)
	}
	if n.parts[0] == nil {
		return made
	}
	var setup []code
	made = s.pin(made, &setup)
	for _, item := range n.parts[0].parts {
		s.withTested(made, func() { setup = append(setup, s.initialise(made, item).eval) })
	}
	return after(setup, made)
}

// initialise compiles one of the things in braces after a new object.
func (s *scope) initialise(made *expr, item *node) *expr {
	switch {
	case item.form == "{}":
		return s.callNamed(item.place, owner{made.t, made}, "Add", s.exprs(item.parts))
	case item.form != "=":
		return s.callNamed(item.place, owner{made.t, made}, "Add", []*expr{s.expr(item)})
	case item.parts[0].form == "name":
		member := &node{form: ".", place: item.place, text: item.parts[0].text, parts: []*node{{form: "name", place: item.place, text: tested}}}
		item = &node{form: "=", place: item.place, parts: []*node{member, item.parts[1]}}
	}
	return s.expr(item)
}
