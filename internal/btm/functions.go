package btm

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/sheaf-engine/sheaf/internal/dotnet"
	"github.com/sheaf-engine/sheaf/internal/xml/scan"
	"github.com/sheaf-engine/sheaf/internal/xml/tree"
	"github.com/sheaf-engine/sheaf/internal/xml/xpath"
)

// Function returns the function of a standard functoid, by the name that BizTalk gives it. Bad input makes most of them give "".
func Function(name tree.Name) (xpath.Function, bool) {
	if name.Space != bizTalk+"userCSharp" {
		return xpath.Function{}, false
	}
	for _, k := range kinds {
		if verb, ok := strings.CutSuffix(name.Local, k.function); ok && k.cumulative {
			return accumulator(verb, strings.TrimPrefix(k.function, "Cumulative"))
		} else if k.function == name.Local {
			return xpath.Function{Least: k.least, Most: k.most, Make: functions[k.function]}, true
		}
	}
	return xpath.Function{}, false
}

type maker = func(args []*xpath.Expr) *xpath.Expr

var functions = map[string]maker{
	"StringConcat": xpath.Concat,
	"StringFind": func(args []*xpath.Expr) *xpath.Expr {
		return xpath.NumberExpr(func(c *xpath.Context) float64 {
			s, sought := args[0].String(c), args[1].String(c)
			if i := strings.Index(s, sought); i >= 0 && sought != "" {
				return float64(dotnet.Length(s[:i]) + 1)
			}
			return 0
		})
	},
	"StringSize": func(args []*xpath.Expr) *xpath.Expr {
		return xpath.NumberExpr(func(c *xpath.Context) float64 { return float64(dotnet.Length(args[0].String(c))) })
	},
	"StringLeft":      ofTextAndCount(func(c *xpath.Context, s string, n int) string { return slice(c, s, 0, n) }),
	"StringRight":     ofTextAndCount(func(c *xpath.Context, s string, n int) string { return slice(c, s, max(dotnet.Length(s)-n, 0), n) }),
	"StringSubstring": substring,
	"StringLowerCase": recase(dotnet.Lower),
	"StringUpperCase": recase(dotnet.Upper),
	"StringTrimLeft":  ofText(func(_ *xpath.Context, s string) string { return strings.TrimLeftFunc(s, unicode.IsSpace) }),
	"StringTrimRight": ofText(func(_ *xpath.Context, s string) string { return strings.TrimRightFunc(s, unicode.IsSpace) }),

	"MathAdd":      fold(func(a, b float64) (float64, bool) { return a + b, true }),
	"MathSubtract": fold(func(a, b float64) (float64, bool) { return a - b, true }),
	"MathMultiply": fold(func(a, b float64) (float64, bool) { return a * b, true }),
	"MathDivide":   fold(func(a, b float64) (float64, bool) { return a / b, b != 0 }),
	"MathMod":      fold(func(a, b float64) (float64, bool) { return math.Mod(a, b), b != 0 }),
	"MathMax":      fold(func(a, b float64) (float64, bool) { return max(a, b), true }),
	"MathMin":      fold(func(a, b float64) (float64, bool) { return min(a, b), true }),
	"MathRound": func(args []*xpath.Expr) *xpath.Expr {
		return fold(round)(append(slices.Clip(args), xpath.Literal("0"))[:2])
	},
	"MathAbs":   ofNumber(math.Abs, anyNumber),
	"MathInt":   ofNumber(math.Floor, func(x float64) bool { return x >= math.MinInt32 && x < math.MaxInt32+0.5 }),
	"MathSqrt":  ofNumber(math.Sqrt, func(x float64) bool { return x >= 0 }),
	"SciArcTan": ofNumber(math.Atan, anyNumber),
	"SciCos":    ofNumber(math.Cos, anyNumber),
	"SciSin":    ofNumber(math.Sin, anyNumber),
	"SciTan":    ofNumber(math.Tan, anyNumber),
	"SciExp":    ofNumber(math.Exp, anyNumber),
	"SciExp10":  ofNumber(func(x float64) float64 { return dotnet.Pow(10, x) }, anyNumber),
	"SciLog":    ofNumber(math.Log, positive),
	"SciLog10":  ofNumber(dotnet.Log10, positive),
	"SciPow":    fold(func(a, b float64) (float64, bool) { x := dotnet.Pow(a, b); return x, !math.IsNaN(x) }),
	"SciLogn":   fold(func(a, b float64) (float64, bool) { return math.Log(a) / math.Log(b), a > 0 && b > 0 && b != 1 }),

	"DateAddDays":         addDays,
	"DateCurrentDate":     now(time.DateOnly),
	"DateCurrentTime":     now(time.TimeOnly),
	"DateCurrentDateTime": now("2006-01-02T15:04:05"),

	"ConvertAsc": ofText(func(_ *xpath.Context, s string) string {
		if unit, _, _ := dotnet.FirstUnits(s); s != "" {
			return strconv.Itoa(int(unit))
		}
		return ""
	}),
	"ConvertChr": ofText(func(c *xpath.Context, s string) string {
		n, ok := whole(s)
		if !ok || n < 1 || n > 127 {
			return ""
		}
		c.Halves = c.Halves || n < ' ' && !scan.IsSpace(byte(n))
		return string(rune(n))
	}),
	"ConvertHex": ofWhole(func(n int) string { return strings.ToUpper(strconv.FormatInt(int64(n)&math.MaxUint32, 16)) }),
	"ConvertOct": ofWhole(func(n int) string { return strconv.FormatInt(int64(n)&math.MaxUint32, 8) }),

	"LogicalGt":        compare(func(a, b float64) bool { return a > b }),
	"LogicalGte":       compare(func(a, b float64) bool { return a >= b }),
	"LogicalLt":        compare(func(a, b float64) bool { return a < b }),
	"LogicalLte":       compare(func(a, b float64) bool { return a <= b }),
	"LogicalEq":        compare(func(a, b float64) bool { return a == b }),
	"LogicalNe":        compare(func(a, b float64) bool { return a != b }),
	"LogicalIsString":  test(func(s string) bool { return s != "" }),
	"LogicalIsDate":    test(func(s string) bool { _, ok := dotnet.ParseDate(s, dotnet.Invariant); return ok }),
	"LogicalIsNumeric": test(func(s string) bool { _, ok := numeric(s); return ok }),
	"LogicalNot":       test(func(s string) bool { return !truth(s) }),
	"LogicalOr":        connective(true),
	"LogicalAnd":       connective(false),
	"LogicalExistence": func(args []*xpath.Expr) *xpath.Expr { return xpath.BoolExpr(args[0].Bool) },
}

func numeric(s string) (float64, bool) {
	f, err := dotnet.ParseDouble(s, dotnet.Float|dotnet.AllowThousands, dotnet.Invariant)
	return f, err == nil
}

// truncate casts as C# does to an int.
func truncate(f float64) int {
	if f > math.MinInt32 && f < math.MaxInt32+1 {
		return int(f)
	}
	return math.MinInt32
}

func whole(s string) (int, bool) {
	f, ok := numeric(s)
	return truncate(f), ok
}

func truth(s string) bool {
	if s = strings.TrimSpace(s); s == "false" || strings.EqualFold(s, "true") {
		return s != "false"
	}
	f, ok := numeric(s)
	return ok && f > 0
}

// numberOf reads an argument as a number: once, if it is a constant.
func numberOf(arg *xpath.Expr) func(*xpath.Context) (float64, bool) {
	if arg.Constant != nil && arg.Type == xpath.String {
		f, ok := numeric(arg.Constant.Text)
		return func(*xpath.Context) (float64, bool) { return f, ok }
	}
	return func(c *xpath.Context) (float64, bool) { return numeric(arg.String(c)) }
}

func spell(c *xpath.Context, f float64, ok bool) string {
	if !ok {
		return ""
	}
	return c.Keep(dotnet.AppendDouble(c.Buffer(32), f))
}

func ofText(f func(*xpath.Context, string) string) maker {
	return func(args []*xpath.Expr) *xpath.Expr {
		return xpath.StringExpr(func(c *xpath.Context) string { return f(c, args[0].String(c)) })
	}
}

func ofWhole(f func(int) string) maker {
	return ofText(func(_ *xpath.Context, s string) string {
		if n, ok := whole(s); ok {
			return f(n)
		}
		return ""
	})
}

func anyNumber(float64) bool  { return true }
func positive(x float64) bool { return x > 0 }

func ofNumber(f func(float64) float64, domain func(float64) bool) maker {
	return ofText(func(c *xpath.Context, s string) string {
		x, ok := numeric(s)
		return spell(c, f(x), ok && domain(x))
	})
}

// fold combines numbers from the left. Like the rest, it evaluates all of its arguments whatever they are.
func fold(combine func(a, b float64) (float64, bool)) maker {
	return func(args []*xpath.Expr) *xpath.Expr {
		numbers := make([]func(*xpath.Context) (float64, bool), len(args))
		for i, arg := range args {
			numbers[i] = numberOf(arg)
		}
		return xpath.StringExpr(func(c *xpath.Context) string {
			result, ok := numbers[0](c)
			for _, next := range numbers[1:] {
				if x, sound := next(c); ok && sound {
					result, ok = combine(result, x)
				} else {
					ok = false
				}
			}
			return spell(c, result, ok)
		})
	}
}

func round(x, decimals float64) (float64, bool) {
	n := truncate(decimals)
	if scale := math.Pow10(n); math.Abs(x) < 1e16 {
		x = math.RoundToEven(x*scale) / scale
	}
	return x, n >= 0 && n <= 15
}

func ofTextAndCount(f func(*xpath.Context, string, int) string) maker {
	return func(args []*xpath.Expr) *xpath.Expr {
		count := numberOf(args[1])
		return xpath.StringExpr(func(c *xpath.Context) string {
			s := args[0].String(c)
			if n, ok := count(c); ok && truncate(n) > 0 {
				return f(c, s, truncate(n))
			}
			return ""
		})
	}
}

func substring(args []*xpath.Expr) *xpath.Expr {
	first, last := numberOf(args[1]), numberOf(args[2])
	return xpath.StringExpr(func(c *xpath.Context) string {
		s := args[0].String(c)
		from, fromOK := first(c)
		to, toOK := last(c)
		if i, j := truncate(from), truncate(to); fromOK && toOK && i >= 1 && j >= i {
			return slice(c, s, i-1, j-i+1)
		}
		return ""
	})
}

// slice returns as many as there are of n units of UTF-16, after skipping some.
func slice(c *xpath.Context, s string, skip, n int) string {
	_, torn, rest := dotnet.Cut(s, skip)
	if part, tornAgain, _ := dotnet.Cut(rest, n); torn == 0 && tornAgain == 0 {
		return part
	}
	units := dotnet.Units(s)[skip:]
	c.Halves = true
	return dotnet.FromUnits(units[:min(n, len(units))])
}

func recase(change func(rune) rune) maker {
	return ofText(func(c *xpath.Context, s string) string {
		text := c.Buffer(len(s) + len(s)/2)
		for s != "" {
			r, size := utf8.DecodeRuneInString(s)
			if r == utf8.RuneError {
				text = append(text, s[:size]...)
			} else {
				text = utf8.AppendRune(text, change(r))
			}
			s = s[size:]
		}
		return c.Keep(text)
	})
}

func now(layout string) maker {
	return func([]*xpath.Expr) *xpath.Expr {
		return xpath.StringExpr(func(c *xpath.Context) string { return c.Keep(time.Now().AppendFormat(c.Buffer(len(layout)), layout)) })
	}
}

func addDays(args []*xpath.Expr) *xpath.Expr {
	count := numberOf(args[1])
	return xpath.StringExpr(func(c *xpath.Context) string {
		text := args[0].String(c)
		d, isDate := dotnet.ParseDate(text, dotnet.Invariant)
		days, ok := count(c)
		if !isDate || !ok {
			return ""
		}
		t := d.Clock
		if d.Zoned {
			t = t.Add(-time.Duration(d.Offset) * time.Minute).Local()
		}
		if t = t.AddDate(0, 0, truncate(days)); t.Year() < 1 || t.Year() > 9999 {
			xpath.Fail("%v days after %s is outside the years 1 to 9999", days, text)
		}
		return c.Keep(t.AppendFormat(c.Buffer(len(time.DateOnly)), time.DateOnly))
	})
}

func test(holds func(string) bool) maker {
	return func(args []*xpath.Expr) *xpath.Expr {
		return xpath.BoolExpr(func(c *xpath.Context) bool { return holds(args[0].String(c)) })
	}
}

// connective is decided by any argument whose truth is the one given.
func connective(deciding bool) maker {
	return func(args []*xpath.Expr) *xpath.Expr {
		return xpath.BoolExpr(func(c *xpath.Context) bool {
			decided := false
			for _, arg := range args {
				decided = truth(arg.String(c)) == deciding || decided
			}
			return decided == deciding
		})
	}
}

// compare takes its arguments as numbers if both are, and otherwise as text.
func compare(holds func(a, b float64) bool) maker {
	return func(args []*xpath.Expr) *xpath.Expr {
		var second func(*xpath.Context) (float64, bool)
		if args[1].Constant != nil {
			second = numberOf(args[1])
		}
		return xpath.BoolExpr(func(c *xpath.Context) bool {
			a, b := args[0].String(c), args[1].String(c)
			var y float64
			var ok bool
			if second != nil {
				y, ok = second(c)
			} else {
				y, ok = numeric(b)
			}
			if ok {
				if x, ok := numeric(a); ok {
					return holds(x, y)
				}
			}
			return holds(float64(ordinal(a, b)), 0)
		})
	}
}

// ordinal orders text by its UTF-16, which differs from UTF-8 only beyond U+D7FF.
func ordinal(a, b string) int {
	for i := range min(len(a), len(b)) {
		if a[i] != b[i] && min(a[i], b[i]) >= 0xED {
			return slices.Compare(dotnet.Units(a), dotnet.Units(b))
		} else if a[i] != b[i] {
			return cmp.Compare(a[i], b[i])
		}
	}
	return cmp.Compare(len(a), len(b))
}
