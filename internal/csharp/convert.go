package csharp

import (
	"math"

	"github.com/sheaf-engine/sheaf/internal/dotnet"
)

// A conversion changes a value's type. It is nil if the value stays as it is.
type conversion func(value) value

func (f conversion) then(g conversion) conversion {
	if f == nil {
		return g
	} else if g == nil {
		return f
	}
	return func(v value) value { return g(f(v)) }
}

func (f conversion) apply(v value) value {
	if f == nil {
		return v
	}
	return f(v)
}

// wrap keeps the bits that a whole type has.
func (t *typ) wrap(n int64) int64 {
	spare := uint(64-t.bits) & 63
	if t.signed {
		return n << spare >> spare
	}
	return int64(uint64(n) << spare >> spare)
}

// holds reports whether a whole type has a number of this size and sign, and returns it.
func (t *typ) holds(size uint64, negative bool) (int64, bool) {
	n := int64(size)
	if negative {
		n = -n
	}
	return n, t.wrap(n) == n && (n == 0 || negative == (t.signed && n < 0))
}

func (t *typ) magnitude(n int64) (size uint64, negative bool) {
	if t.signed && n < 0 {
		return -uint64(n), true
	}
	return uint64(n), false
}

func (t *typ) fit(size uint64, negative bool) value {
	n, ok := t.holds(size, negative)
	if !ok {
		raise(dotnet.Overflow(t.short()))
	}
	return value{n: n}
}

// narrow rounds a number to a floating type.
func (t *typ) narrow(f float64) value {
	if t.bits == 32 {
		f = float64(float32(f))
	}
	return floatValue(f)
}

// truncate gives what x64 does, where C# leaves it open.
func (t *typ) truncate(f float64) value {
	switch {
	case t == ulongType && f >= 1<<63 && f < 1<<64:
		return value{n: int64(uint64(f))}
	case t.bits <= 32 && t != uintType && !(math.Abs(f) < 1<<31):
		return value{n: t.wrap(math.MinInt32)}
	case !(math.Abs(f) < 1<<63):
		return value{n: t.wrap(math.MinInt64)}
	}
	return value{n: t.wrap(int64(f))}
}

// numberConversion is a cast between two numbers or enums.
func numberConversion(from, to *typ, checked bool) conversion {
	if from.kind == enumKind {
		from = intType
	}
	if to.kind == enumKind {
		to = intType
	}
	switch [2]kind{from.kind, to.kind} {
	case [2]kind{wholeKind, wholeKind}:
		if from == to || from.widens(to) {
			return nil
		} else if checked {
			return func(v value) value { return to.fit(from.magnitude(v.n)) }
		}
		return func(v value) value { return value{n: to.wrap(v.n)} }
	case [2]kind{wholeKind, floatKind}:
		if !from.signed {
			return func(v value) value { return to.narrow(float64(uint64(v.n))) }
		}
		return func(v value) value { return to.narrow(float64(v.n)) }
	case [2]kind{wholeKind, decimalKind}:
		return func(v value) value {
			size, negative := from.magnitude(v.n)
			return decimalValue(dotnet.Decimal{Low: size, Negative: negative})
		}
	case [2]kind{floatKind, wholeKind}:
		return func(v value) value {
			if f := v.float(); !checked {
				return to.truncate(f)
			} else if !(math.Abs(f) < 1<<64) {
				raise(dotnet.Overflow(to.short()))
			}
			return to.fit(uint64(math.Abs(v.float())), v.float() < 0)
		}
	case [2]kind{floatKind, floatKind}:
		return func(v value) value { return to.narrow(v.float()) }
	case [2]kind{floatKind, decimalKind}:
		return func(v value) value { return decimalValue(must(dotnet.DecimalOfFloat(v.float(), from.bits/4-1))) }
	case [2]kind{decimalKind, wholeKind}:
		return func(v value) value {
			d := v.decimal().Round(0, dotnet.Truncate)
			if d.High != 0 {
				raise(dotnet.Overflow(to.short()))
			}
			return to.fit(d.Low, d.Negative)
		}
	case [2]kind{decimalKind, floatKind}:
		return func(v value) value { return to.narrow(v.decimal().Float()) }
	}
	return nil
}

func boxing(t *typ) conversion { return func(v value) value { return boxed(t, v) } }

func unwrap(v value) value {
	if v.null() {
		throw("InvalidOperationException", "Nullable object must have a value.")
	}
	return v.r.(*box).value
}

// lifted converts one nullable to another.
func lifted(f conversion, to *typ) conversion {
	return func(v value) value {
		if v.null() {
			return v
		}
		return boxed(to.plain(), f.apply(unwrap(v)))
	}
}

// implicit finds the conversion that needs no cast. A constant may have more of them than its type does.
func implicit(from *typ, constant *value, to *typ) (f conversion, ok bool) {
	switch {
	case from == to || from == neverType:
		return nil, to.kind < voidKind
	case from == nullType:
		return nil, to.kind == nullableKind || to.kind == referenceKind
	case from.kind >= voidKind:
		return nil, false
	case from.widens(to):
		return numberConversion(from, to, false), true
	case constant != nil && to.whole() && to != charType && (from == intType || from == longType && to == ulongType):
		_, ok = to.holds(from.magnitude(constant.n))
		return nil, ok
	case constant != nil && to.kind == enumKind && from == intType:
		return nil, constant.n == 0
	case from == dateType && to == offsetDateType:
		return value.inOwnZone, true
	case to.kind == nullableKind && from.kind == nullableKind:
		f, ok = implicit(from.plain(), nil, to.plain())
		return lifted(f, to), ok
	case to.kind == nullableKind:
		f, ok = implicit(from, constant, to.plain())
		return f.then(boxing(to.plain())), ok
	case from.byValue():
		return boxing(from), to == objectType
	}
	return nil, from.is(to)
}

// explicit finds the conversion that a cast makes.
func explicit(from, to *typ, checked bool) (f conversion, ok bool) {
	if f, ok = implicit(from, nil, to); ok {
		return f, true
	}
	switch {
	case (from.numeric() || from.kind == enumKind) && (to.numeric() || to.kind == enumKind):
		return numberConversion(from, to, checked), true
	case from.kind == nullableKind:
		if f, ok = explicit(from.plain(), to.plain(), checked); to.kind == nullableKind {
			return lifted(f, to), ok
		}
		return conversion(unwrap).then(f), ok
	case to.kind == nullableKind && from.byValue():
		f, ok = explicit(from, to.plain(), checked)
		return f.then(boxing(to.plain())), ok
	}
	return func(v value) value {
		if v.null() && !to.byValue() {
			return v
		}
		t, inner := actual(from, nonNull(v))
		if !t.is(to.plain()) && (t.kind != enumKind || to != intType) {
			throw("InvalidCastException", "Unable to cast object of type '"+t.fullName()+"' to type '"+to.fullName()+"'.")
		} else if to.byValue() {
			return inner
		}
		return v
	}, from.kind == referenceKind && to.is(from)
}

// better reports whether an argument goes better to a parameter of type a than to one of type b.
func better(arg, a, b *typ) bool {
	if a == b || arg == b || arg == a {
		return a != b && arg == a
	}
	_, forth := implicit(a, nil, b)
	_, back := implicit(b, nil, a)
	a, b = a.plain(), b.plain()
	return forth && !back || !forth && !back && a.whole() && b.whole() && a.signed && !b.signed
}

func (e *expr) converts(to *typ) bool {
	_, ok := implicit(e.t, e.constant, to)
	return ok
}

func (e *expr) through(f conversion, to *typ) *expr {
	if f == nil {
		return &expr{t: to, eval: e.eval, constant: e.constant, place: e.place}
	}
	eval := e.eval
	return folded(e.place, to, func(m *Machine) value { return f(eval(m)) }, e)
}

// as converts an expression with no cast, or refuses it.
func (e *expr) as(to *typ) *expr {
	f, ok := implicit(e.t, e.constant, to)
	if _, castable := explicit(e.t, to, false); !ok && castable {
		e.refuse("expected %s but found %s; add a cast", to, e.t)
	} else if !ok {
		e.refuse("expected %s but found %s", to, e.t)
	}
	return e.through(f, to)
}

func (e *expr) cast(to *typ, checked bool) *expr {
	f, ok := explicit(e.t, to, checked)
	if !ok {
		e.refuse("%s cannot be cast to %s; use Convert or Parse", e.t, to)
	}
	return e.through(f, to)
}
