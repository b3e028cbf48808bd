package csharp

import (
	"math"
	"math/big"
	"slices"

	"github.com/sheaf-engine/sheaf/internal/dotnet"
)

// promoted returns the type that an operator works in for some numbers, or nil.
func promoted(operands ...*expr) *typ {
	for _, t := range operandTypes {
		if !slices.ContainsFunc(operands, func(e *expr) bool { return !e.t.numeric() || !e.converts(t) }) {
			return t
		} else if t == ulongType && !slices.ContainsFunc(operands, func(e *expr) bool { return !e.t.whole() }) {
			break // a ulong and a signed number have none
		}
	}
	return nil
}

func (s *scope) unary(n *node, a *expr) *expr {
	t, eval := promoted(a), a.eval
	switch op := n.text; {
	case a.t.kind == nullableKind:
		return s.lift(n, func(operands []*expr) *expr { return s.unary(n, operands[0]) }, a)
	case op == "!" && a.t == boolType:
		return folded(n.place, boolType, func(m *Machine) value { return value{n: eval(m).n ^ 1} }, a)
	case op == "~" && a.t.kind == enumKind:
		return s.unary(n, a.cast(intType, false)).cast(a.t, false)
	case op == "-" && a.t == spanType:
		return folded(n.place, spanType, func(m *Machine) value { return value{n: -eval(m).n} }, a)
	case op == "-" && n.parts[0].text == "2147483648" && a.t == uintType:
		return constant(n.place, intType, value{n: math.MinInt32})
	case op == "-" && n.parts[0].form == "number" && a.t == ulongType && a.constant.n == math.MinInt64:
		return constant(n.place, longType, *a.constant)
	case t == nil:
	case op == "+":
		return a.as(t)
	case op == "~" && t.whole():
		return folded(n.place, t, func(m *Machine) value { return value{n: t.wrap(^eval(m).n)} }, a)
	case op == "-" && t.whole() && a.t != ulongType:
		if a.t == uintType {
			a = a.as(longType)
		}
		return s.binary(n, op, constant(n.place, intType, value{}), a)
	case op == "-" && t.kind == floatKind:
		return folded(n.place, t, func(m *Machine) value { return floatValue(-eval(m).float()) }, a)
	case op == "-" && t == decimalType:
		return folded(n.place, t, func(m *Machine) value { return decimalValue(eval(m).decimal().Neg()) }, a)
	}
	n.refuse("the operator %s does not apply to %s", n.text, a.t)
	return nil
}

func isComparison(op string) bool { return among("== != < > <= >=", op) }

func (s *scope) binary(n *node, op string, a, b *expr) (e *expr) {
	equality := op == "==" || op == "!="
	switch t := promoted(a, b); {
	case a.t == voidType || b.t == voidType:
	case op == "??":
		return coalesce(a, b)
	case op == "+" && (a.t == stringType || b.t == stringType):
		return s.concatenate(n.place, a, b)
	case equality && (a.t == nullType || b.t == nullType):
		x, y := a.as(objectType).eval, b.as(objectType).eval
		return comparison(n.place, op, func(m *Machine) int { return boolValue(x(m).null() != y(m).null()).int() })
	case a.t.kind == nullableKind || b.t.kind == nullableKind:
		return s.lift(&node{place: n.place, text: op}, func(operands []*expr) *expr { return s.binary(n, op, operands[0], operands[1]) }, a, b)
	case (op == "<<" || op == ">>") && a.t.whole() && b.converts(intType):
		t = promoted(a)
		e = &expr{t: t, eval: wholeOperator(op, t, a.as(t).eval, b.as(intType).eval)}
	case t != nil:
		e = s.arithmetic(n.place, op, t, a.as(t), b.as(t))
	case a.t == boolType && b.t == boolType:
		e = logical(n.place, op, a.eval, b.eval)
	case a.t.kind == enumKind || b.t.kind == enumKind:
		e = s.enumOperator(n, op, a, b)
	default:
		e = s.otherOperator(n, op, a, b)
	}
	if e == nil || e.eval == nil {
		n.refuse("the operator %s does not apply to %s and %s", op, a.t, b.t)
	}
	return folded(n.place, e.t, e.eval, a, b)
}

func (s *scope) enumOperator(n *node, op string, a, b *expr) *expr {
	t, other := a.t, b
	if t.kind != enumKind {
		t, other = b.t, a
	}
	if !other.converts(t) && (!other.converts(intType) || !among("+ -", op)) {
		return nil
	}
	e := s.binary(n, op, a.cast(intType, false), b.cast(intType, false))
	if isComparison(op) || op == "-" && a.t == b.t {
		return e
	}
	return e.cast(t, false)
}

func (s *scope) otherOperator(n *node, op string, a, b *expr) *expr {
	x, y, equality := a.eval, b.eval, op == "==" || op == "!="
	switch t := a.t; {
	case equality && t == stringType && b.t == stringType:
		want := op == "=="
		return &expr{t: boolType, eval: func(m *Machine) value {
			v, w := x(m), y(m)
			m.scan(min(v.int(), w.int()))
			return boolValue((v.string() == w.string() && v.null() == w.null()) == want)
		}}
	case equality && t.kind == referenceKind && (t.is(b.t) || b.t.is(t)) && !b.t.byValue():
		// Which strings are one object is an accident of .NET's, so those with the same text are.
		return comparison(n.place, op, func(m *Machine) int {
			v, w := x(m), y(m)
			_, text := v.r.(*byte)
			return boolValue(v != w && (!text || m.keyOf(t, v) != m.keyOf(t, w))).int()
		})
	case isComparison(op) && t.kind == structKind && (b.converts(t) || a.converts(b.t) && b.t.byValue()):
		if !b.converts(t) {
			t = b.t
		}
		x, y = a.as(t).eval, b.as(t).eval
		return comparison(n.place, op, func(m *Machine) int { return m.compare(t, x(m), y(m)) })
	case t.kind == structKind:
		if found, _ := s.choose(s.members(t, op), []*expr{a, b}); found != nil {
			return s.invoke(n.place, found, nil)
		}
	}
	return nil
}

// comparison makes an operator of a function that orders its operands.
func comparison(at *place, op string, order func(*Machine) int) *expr {
	var results [3]value
	for i, ops := range [...]string{"< <= !=", "== <= >=", "> >= !="} {
		results[i] = boolValue(among(ops, op))
	}
	return &expr{place: at, t: boolType, eval: func(m *Machine) value { return results[1+order(m)] }}
}

func logical(at *place, op string, a, b code) *expr {
	e := &expr{place: at, t: boolType}
	switch op {
	case "&&":
		e.eval = func(m *Machine) value { return boolValue(a(m).bool() && b(m).bool()) }
	case "||":
		e.eval = func(m *Machine) value { return boolValue(a(m).bool() || b(m).bool()) }
	case "&", "|", "^", "==", "!=":
		e.eval = wholeOperator(op, intType, a, b)
	}
	return e
}

func (s *scope) arithmetic(at *place, op string, t *typ, left, right *expr) *expr {
	a, b, e := left.eval, right.eval, &expr{t: t}
	if isComparison(op) {
		e.t = boolType
	}
	switch {
	case isComparison(op) && (t == decimalType || t == ulongType):
		return comparison(at, op, func(m *Machine) int { return m.compare(t, a(m), b(m)) })
	case t == decimalType:
		if f := decimalOperators[op]; f != nil {
			e.eval = func(m *Machine) value { return m.calculate(f, a(m), b(m)) }
		}
	case t.kind == floatKind:
		e.eval = floatOperator(op, t, a, b)
	case s.checked && bigOperators[op] != nil:
		e.eval = checkedOperator(bigOperators[op], t, a, b)
	case op != "<<" && op != ">>":
		e.eval = wholeOperator(op, t, a, b)
	}
	return e
}

var decimalOperators = map[string]func(a, b dotnet.Decimal) (dotnet.Decimal, error){
	"+": dotnet.Decimal.Add, "-": dotnet.Decimal.Sub, "*": dotnet.Decimal.Mul, "/": dotnet.Decimal.Div, "%": dotnet.Decimal.Rem,
}

// calculate counts a long result as the many steps that it takes.
func (m *Machine) calculate(f func(a, b dotnet.Decimal) (dotnet.Decimal, error), a, b value) value {
	d := must(f(a.decimal(), b.decimal()))
	if d.High != 0 {
		m.step(slowSteps)
	}
	return decimalValue(d)
}

var bigOperators = map[string]func(z, a, b *big.Int) *big.Int{"+": (*big.Int).Add, "-": (*big.Int).Sub, "*": (*big.Int).Mul}

func overflow() { throw("OverflowException", "Arithmetic operation resulted in an overflow.") }

func checkedOperator(f func(z, a, b *big.Int) *big.Int, t *typ, a, b code) code {
	wide := func(v value) *big.Int {
		if t.signed {
			return big.NewInt(v.n)
		}
		return new(big.Int).SetUint64(uint64(v.n))
	}
	return func(m *Machine) value {
		m.step(slowSteps / 3)
		exact := f(new(big.Int), wide(a(m)), wide(b(m)))
		negative := exact.Sign() < 0
		n, ok := t.holds(exact.Abs(exact).Uint64(), negative)
		if !ok || !exact.IsUint64() {
			overflow()
		}
		return value{n: n}
	}
}

func (t *typ) divide(x, y int64) (quotient, remainder int64) {
	switch {
	case y == 0:
		raise(dotnet.ErrDivideByZero)
	case !t.signed:
		return int64(uint64(x) / uint64(y)), int64(uint64(x) % uint64(y))
	case y == -1 && x == -1<<(t.bits-1):
		overflow()
	}
	return x / y, x % y
}

func wholeOperator(op string, t *typ, a, b code) code {
	places := int64(t.bits - 1)
	switch op {
	case "+":
		return func(m *Machine) value { return value{n: t.wrap(a(m).n + b(m).n)} }
	case "-":
		return func(m *Machine) value { return value{n: t.wrap(a(m).n - b(m).n)} }
	case "*":
		return func(m *Machine) value { return value{n: t.wrap(a(m).n * b(m).n)} }
	case "/":
		return func(m *Machine) (v value) { v.n, _ = t.divide(a(m).n, b(m).n); return v }
	case "%":
		return func(m *Machine) (v value) { _, v.n = t.divide(a(m).n, b(m).n); return v }
	case "&":
		return func(m *Machine) value { return value{n: a(m).n & b(m).n} }
	case "|":
		return func(m *Machine) value { return value{n: a(m).n | b(m).n} }
	case "^":
		return func(m *Machine) value { return value{n: a(m).n ^ b(m).n} }
	case "<<":
		return func(m *Machine) value { return value{n: t.wrap(a(m).n << (b(m).n & places))} }
	case ">>":
		if !t.signed {
			return func(m *Machine) value { return value{n: int64(uint64(a(m).n) >> (b(m).n & places))} }
		}
		return func(m *Machine) value { return value{n: a(m).n >> (b(m).n & places)} }
	case "==":
		return func(m *Machine) value { return boolValue(a(m).n == b(m).n) }
	case "!=":
		return func(m *Machine) value { return boolValue(a(m).n != b(m).n) }
	case "<":
		return func(m *Machine) value { return boolValue(a(m).n < b(m).n) }
	case ">":
		return func(m *Machine) value { return boolValue(a(m).n > b(m).n) }
	case "<=":
		return func(m *Machine) value { return boolValue(a(m).n <= b(m).n) }
	case ">=":
		return func(m *Machine) value { return boolValue(a(m).n >= b(m).n) }
	}
	return nil
}

func floatOperator(op string, t *typ, a, b code) code {
	switch op {
	case "+":
		return func(m *Machine) value { return t.narrow(a(m).float() + b(m).float()) }
	case "-":
		return func(m *Machine) value { return t.narrow(a(m).float() - b(m).float()) }
	case "*":
		return func(m *Machine) value { return t.narrow(a(m).float() * b(m).float()) }
	case "/":
		return func(m *Machine) value { return t.narrow(a(m).float() / b(m).float()) }
	case "%":
		return func(m *Machine) value { return t.narrow(math.Mod(a(m).float(), b(m).float())) }
	case "==":
		return func(m *Machine) value { return boolValue(a(m).float() == b(m).float()) }
	case "!=":
		return func(m *Machine) value { return boolValue(a(m).float() != b(m).float()) }
	case "<":
		return func(m *Machine) value { return boolValue(a(m).float() < b(m).float()) }
	case ">":
		return func(m *Machine) value { return boolValue(a(m).float() > b(m).float()) }
	case "<=":
		return func(m *Machine) value { return boolValue(a(m).float() <= b(m).float()) }
	case ">=":
		return func(m *Machine) value { return boolValue(a(m).float() >= b(m).float()) }
	}
	return nil
}

// lift applies an operator to operands that may be null.
func (s *scope) lift(n *node, operate func([]*expr) *expr, operands ...*expr) *expr {
	var setup []code
	var nullables []code
	plain := make([]*expr, len(operands))
	for i, e := range operands {
		if plain[i] = s.pin(e, &setup); e.t.kind == nullableKind {
			nullables, plain[i] = append(nullables, plain[i].eval), plain[i].through(unwrap, e.t.plain())
		}
	}
	e, results := operate(plain), [3]value{} // by how many are null
	switch {
	case n.text == "==" || n.text == "!=":
		results[1], results[2] = boolValue(n.text == "!="), boolValue(n.text == "==")
	case e.t == boolType && len(operands) == 2 && !isComparison(n.text):
		n.unsupported(n.text + " of a bool?")
	case !isComparison(n.text):
		e = e.as(e.t.orNull())
	}
	return after(setup, &expr{place: n.place, t: e.t, eval: func(m *Machine) value {
		nulls := 0
		for _, operand := range nullables {
			nulls += boolValue(operand(m).null()).int()
		}
		if nulls > 0 {
			return results[nulls]
		}
		return e.eval(m)
	}})
}

func coalesce(a, b *expr) *expr {
	t, first := a.t, a.eval
	switch {
	case t.byValue():
		a.refuse("the operator ?? does not apply to %s, which is never null", t)
	case b.converts(t.plain()) && t != nullType:
		t = t.plain()
	case !b.converts(t):
		t = b.t
	}
	f, ok := implicit(a.t.plain(), nil, t)
	if a.t.kind == nullableKind {
		f = conversion(unwrap).then(f)
	}
	if !ok {
		a.refuse("the operator ?? does not apply to %s and %s", a.t, b.t)
	}
	second := b.as(t).eval
	return &expr{place: a.place, t: t, eval: func(m *Machine) value {
		if v := first(m); !v.null() {
			return f.apply(v)
		}
		return second(m)
	}}
}

// concatenate joins a whole row of + at once.
func (s *scope) concatenate(at *place, a, b *expr) *expr {
	var parts []code
	for _, e := range []*expr{a, b} {
		switch t, eval := e.t, e.eval; {
		case e.parts != nil:
			parts = append(parts, e.parts...)
		case t == stringType:
			parts = append(parts, eval)
		default:
			parts = append(parts, func(m *Machine) value { return m.format(t, eval(m), "", dotnet.Invariant) })
		}
	}
	e := folded(at, stringType, func(m *Machine) value {
		mark := len(m.pending)
		for _, part := range parts {
			m.retain(part(m))
		}
		return m.concatPending(mark)
	}, a, b)
	if e.constant == nil {
		e.parts = parts
	} else if s.constants += e.constant.int(); s.constants > MaxMemory {
		at.refuse("this constant is too large: with the others, it passes the limit of %d MiB", MaxMemory>>20)
	}
	return e
}
