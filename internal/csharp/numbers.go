package csharp

import (
	"math"
	"strings"

	"github.com/sheaf-engine/sheaf/internal/dotnet"
)

var (
	_ = func() *typ {
		t := enum("System.Globalization.NumberStyles", true, "None AllowLeadingWhite AllowTrailingWhite AllowLeadingSign AllowTrailingSign "+
			"AllowParentheses AllowDecimalPoint AllowThousands AllowExponent AllowCurrencySymbol AllowHexSpecifier")
		t.constants = append(t.constants, []enumConstant{{"Integer", 7}, {"Number", 111}, {"Float", 167}, {"Currency", 383}, {"Any", 511}, {"HexNumber", 515}}...)
		return t
	}()
	_        = enum("System.MidpointRounding", false, "ToEven AwayFromZero")
	mathType = reference("System.Math", objectType, nil)
)

// styles are those that Parse takes unless it is told.
func (t *typ) styles() dotnet.NumberStyles {
	switch t.kind {
	case floatKind:
		return dotnet.Float | dotnet.AllowThousands
	case decimalKind:
		return dotnet.Number
	default:
		return dotnet.Integer
	}
}

var (
	errNotBool = &dotnet.Exception{Type: "FormatException", Message: "String was not recognized as a valid Boolean."}
	errNotChar = &dotnet.Exception{Type: "FormatException", Message: "String must be exactly one character long."}
)

// parse is Parse for a number, a bool or a char.
func parse(t *typ, text string, styles dotnet.NumberStyles, culture *dotnet.Culture) (value, error) {
	switch {
	case t == boolType:
		word := strings.TrimSpace(text)
		if yes := strings.EqualFold(word, "true"); yes || strings.EqualFold(word, "false") {
			return boolValue(yes), nil
		}
		return value{}, errNotBool
	case t == charType && dotnet.Length(text) == 1:
		return intValue(int(dotnet.Units(text)[0])), nil
	case t == charType:
		return value{}, errNotChar
	case t == decimalType:
		d, err := dotnet.ParseDecimal(text, styles, culture)
		return decimalValue(d), err
	case t.kind == floatKind:
		f, err := dotnet.ParseDouble(text, styles, culture)
		if math.IsInf(t.narrow(f).float(), 0) && !math.IsInf(f, 0) {
			err = dotnet.Overflow(t.short())
		}
		return t.narrow(f), err
	}
	size, negative, fits, err := dotnet.ParseWhole(text, styles, culture)
	n, holds := t.holds(size, negative)
	if styles&dotnet.AllowHexSpecifier != 0 {
		n, holds = t.wrap(int64(size)), size>>t.bits == 0
	}
	if err == nil && (!fits || !holds) {
		err = dotnet.Overflow(t.short())
	}
	return value{n: n}, err
}

func (l library) numbers() {
	for _, t := range append([]*typ{boolType, charType}, numberTypes...) {
		read := func(c call) (value, error) {
			c.scan(c.int(0))
			return parse(t, c.at(0).string(), dotnet.NumberStyles(c.intOr(1, int(t.styles()))), cultureOf(c.at(2)))
		}
		l.add(t, "static $ Parse(string,[NumberStyles],[IFormatProvider])", func(c call) value {
			c.given(0)
			return must(read(c))
		})
		l.add(t, "static bool TryParse(string,[NumberStyles],[IFormatProvider],out $)", func(c call) value {
			v, err := read(c)
			return c.tried(v, err == nil)
		})
		if t.whole() {
			least := t.wrap(boolValue(t.signed).n << (t.bits - 1))
			l.constant(t, "MinValue", t, value{n: least})
			l.constant(t, "MaxValue", t, value{n: t.wrap(least - 1)})
		}
	}
	for t, limits := range map[*typ][2]float64{
		floatType: {math.MaxFloat32, math.SmallestNonzeroFloat32}, doubleType: {math.MaxFloat64, math.SmallestNonzeroFloat64},
	} {
		for name, f := range map[string]float64{
			"MaxValue": limits[0], "MinValue": -limits[0], "Epsilon": limits[1], "NaN": math.NaN(), "PositiveInfinity": math.Inf(1), "NegativeInfinity": math.Inf(-1),
		} {
			l.constant(t, name, t, floatValue(f))
		}
		l.add(t, "static bool IsNaN($)", func(c call) value { return boolValue(math.IsNaN(c.float(0))) })
		for name, sign := range map[string]int{"IsInfinity": 0, "IsPositiveInfinity": 1, "IsNegativeInfinity": -1} {
			l.add(t, "static bool "+name+"($)", func(c call) value { return boolValue(math.IsInf(c.float(0), sign)) })
		}
	}
	l.constant(boolType, "TrueString", stringType, stringValue("True"))
	l.constant(boolType, "FalseString", stringType, stringValue("False"))
	l.decimals()
}

func (l library) decimals() {
	t, most := decimalType, dotnet.Decimal{Low: math.MaxUint64, High: math.MaxUint32}
	for name, d := range map[string]dotnet.Decimal{"Zero": {}, "One": {Low: 1}, "MinusOne": dotnet.DecimalOf(-1), "MaxValue": most, "MinValue": most.Neg()} {
		l.constant(t, name, t, decimalValue(d))
	}
	for name, op := range map[string]string{"Add": "+", "Subtract": "-", "Multiply": "*", "Divide": "/", "Remainder": "%"} {
		f := decimalOperators[op]
		l.add(t, "static $ "+name+"($,$)", func(c call) value { return c.calculate(f, c.at(0), c.at(1)) })
	}
	l.add(t, "static $ Negate($)", func(c call) value { return decimalValue(c.at(0).decimal().Neg()) })
	for _, other := range numberTypes[:len(numberTypes)-1] {
		from, to := numberConversion(other, t, true), numberConversion(t, other, true)
		l.add(t, "new("+other.alias+")", func(c call) value { return from(c.at(0)) })
		l.add(t, "static "+other.alias+" To"+other.short()+"($)", func(c call) value { return to(c.at(0)) })
	}
	for _, owner := range []*typ{t, mathType} {
		l.add(owner, "static decimal Round(decimal,[int],[MidpointRounding])", func(c call) value {
			inRange(c.int(1) >= 0 && c.int(1) <= 28)
			return decimalValue(c.at(0).decimal().Round(c.int(1), dotnet.Rounding(c.int(2)&1)))
		})
		for name, mode := range map[string]dotnet.Rounding{"Truncate": dotnet.Truncate, "Floor": dotnet.Floor, "Ceiling": dotnet.Ceiling} {
			l.add(owner, "static decimal "+name+"(decimal)", func(c call) value { return decimalValue(c.at(0).decimal().Round(0, mode)) })
		}
	}
}

func (l library) maths() {
	t := mathType
	l.constant(t, "PI", doubleType, floatValue(math.Pi))
	l.constant(t, "E", doubleType, floatValue(math.E))
	for name, f := range map[string]func(float64) float64{
		"Sqrt": math.Sqrt, "Floor": math.Floor, "Ceiling": math.Ceil, "Truncate": math.Trunc, "Exp": math.Exp, "Log": math.Log, "Log10": dotnet.Log10,
		"Sin": math.Sin, "Cos": math.Cos, "Tan": math.Tan, "Asin": math.Asin, "Acos": math.Acos, "Atan": math.Atan,
		"Sinh": math.Sinh, "Cosh": math.Cosh, "Tanh": math.Tanh,
	} {
		l.add(t, "static double "+name+"(double)", func(c call) value { return floatValue(f(c.float(0))) })
	}
	for name, f := range map[string]func(x, y float64) float64{
		"Pow": dotnet.Pow, "Atan2": math.Atan2, "IEEERemainder": math.Remainder,
		"Log": func(x, base float64) float64 {
			if base == 1 || x != 1 && (base == 0 || math.IsInf(base, 1)) {
				return math.NaN()
			}
			return math.Log(x) / math.Log(base)
		},
	} {
		l.add(t, "static double "+name+"(double,double)", func(c call) value {
			c.step(slowSteps)
			return floatValue(f(c.float(0), c.float(1)))
		})
	}
	l.add(t, "static double Round(double,[int],[MidpointRounding])", func(c call) value {
		inRange(c.int(1) >= 0 && c.int(1) <= 15)
		scale, round := math.Pow10(c.int(1)), math.RoundToEven
		if math.Abs(c.float(0)) >= 1e16 {
			return c.at(0)
		} else if c.at(2).bool() {
			round = math.Round
		}
		return floatValue(round(c.float(0)*scale) / scale)
	})
	l.add(t, "static int DivRem(int,int,out int)", func(c call) value {
		quotient, remainder := intType.divide(c.at(0).n, c.at(1).n)
		*c.out(2) = value{n: remainder}
		return value{n: quotient}
	})
	for _, of := range numberTypes {
		l.extremes(of)
	}
}

func (l library) extremes(of *typ) {
	name := of.alias
	nan := func(v value) bool { return of.kind == floatKind && math.IsNaN(v.float()) }
	for method, sign := range map[string]int{"Max": 1, "Min": -1} {
		l.add(mathType, "static "+name+" "+method+"("+name+","+name+")", func(c call) value {
			order := c.compare(of, c.at(0), c.at(1))
			if nan(c.at(0)) || !nan(c.at(1)) && (order == sign || order == 0 && sign > 0) {
				return c.at(0)
			}
			return c.at(1)
		})
	}
	if !of.signed {
		return
	}
	l.add(mathType, "static int Sign("+name+")", func(c call) value {
		if nan(c.at(0)) {
			throw("ArithmeticException", "Function does not accept floating point Not-a-Number values.")
		}
		return intValue(c.compare(of, c.at(0), value{}))
	})
	l.add(mathType, "static "+name+" Abs("+name+")", func(c call) value {
		switch v := c.at(0); of.kind {
		case floatKind:
			return floatValue(math.Abs(v.float()))
		case decimalKind:
			d := v.decimal()
			d.Negative = false
			return decimalValue(d)
		default:
			size, _ := of.magnitude(v.n)
			return of.fit(size, false)
		}
	})
}
