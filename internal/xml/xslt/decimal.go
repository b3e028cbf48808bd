package xslt

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"unicode/utf8"

	"github.com/sheaf-engine/sheaf/internal/xml/tree"
	"github.com/sheaf-engine/sheaf/internal/xml/xpath"
)

type decimalFormat struct {
	point, group, minus, percent, perMille, zero, digit, separator rune
	infinity, nan                                                  string
}

var usualFormat = decimalFormat{'.', ',', '-', '%', '‰', '0', '#', ';', "Infinity", "NaN"}

func (c *compiler) decimalFormat(e element) {
	f, name := usualFormat, e.optionalName("name")
	e.empty()
	for attribute, symbol := range map[string]*rune{
		"decimal-separator": &f.point, "grouping-separator": &f.group, "minus-sign": &f.minus, "percent": &f.percent, "per-mille": &f.perMille,
		"zero-digit": &f.zero, "digit": &f.digit, "pattern-separator": &f.separator,
	} {
		if text, ok := e.attr(attribute); ok && utf8.RuneCountInString(text) == 1 {
			*symbol, _ = utf8.DecodeRuneInString(text)
		} else if ok {
			e.object("expected one character for %s but found %q", attribute, text)
		}
	}
	for attribute, word := range map[string]*string{"infinity": &f.infinity, "NaN": &f.nan} {
		if text, ok := e.attr(attribute); ok {
			*word = text
		}
	}
	symbols := []rune{f.point, f.group, f.percent, f.perMille, f.zero, f.digit, f.separator}
	if slices.Sort(symbols); len(slices.Compact(symbols)) < 7 {
		e.fail("two of its symbols are the same character; if decimal-separator is a comma, set grouping-separator too")
	}
	if other := c.formats[name]; other != nil && *other != f {
		e.fail("this decimal format is already declared, with other symbols")
	}
	c.formats[name] = &f
}

// A picture is one half of a format-number pattern. As in .NET, text may stand between its digits.
type picture struct {
	// whole and fraction have the text before each place for a digit, and suffix what follows the last.
	whole, fraction []string
	beforePoint     string
	suffix          string

	leastWhole, leastFraction int
	groupSize, shift          int
}

// A numberFormat is a pattern, read with its symbols.
type numberFormat struct {
	*decimalFormat
	pattern  string
	pictures []picture // for negative numbers too, if there are two
}

func (f *decimalFormat) parse(pattern string) (*numberFormat, error) {
	n := &numberFormat{decimalFormat: f, pattern: strings.Clone(pattern)}
	for rest, more := n.pattern, true; more; {
		var p picture
		var problem string
		if rest, more, problem = p.parse(f, rest); problem == "" && len(n.pictures) == 2 {
			problem = "has more than two parts"
		}
		if n.pictures = append(n.pictures, p); problem != "" {
			return nil, fmt.Errorf("the number pattern %q %s; write one such as #,##0.00", pattern, problem)
		}
	}
	return n, nil
}

func (p *picture) parse(f *decimalFormat, pattern string) (rest string, more bool, problem string) {
	var text []rune
	quoted, pointed, groupAt := false, false, 0
	for i, r := range pattern {
		switch {
		case r == '\'':
			quoted = !quoted
		case quoted:
			text = append(text, r)
		case r == f.separator:
			rest, more = pattern[i+utf8.RuneLen(r):], true
		case r == f.point && pointed:
			return "", false, "has two decimal separators"
		case r == f.point:
			pointed, p.beforePoint, text = true, string(text), nil
		case r == f.group && !pointed:
			groupAt = len(p.whole)
		case r == f.group:
		case r == f.zero || r == f.digit:
			if problem = p.addDigit(string(text), r == f.zero, pointed); problem != "" {
				return "", false, problem
			}
			text = nil
		case r == f.percent:
			text, p.shift = append(text, r), p.shift+2
		case r == f.perMille:
			text, p.shift = append(text, r), p.shift+3
		default:
			text = append(text, r)
		}
		if more {
			break
		}
	}
	if p.suffix = string(text); groupAt > 0 {
		p.groupSize = len(p.whole) - groupAt
	}
	if len(p.whole)+len(p.fraction) == 0 {
		problem = "has no place for a digit"
	}
	return rest, more, problem
}

func (p *picture) addDigit(before string, required, inFraction bool) (problem string) {
	switch {
	case !inFraction && !required && p.leastWhole > 0:
		return "has an optional digit after a required one"
	case inFraction && required && p.leastFraction < len(p.fraction):
		return "has a required digit after an optional one"
	case inFraction:
		if p.fraction = append(p.fraction, before); required {
			p.leastFraction++
		}
	default:
		if p.whole = append(p.whole, before); required {
			p.leastWhole++
		}
	}
	return ""
}

// decimals returns a number's digits, and how many stand before the point. Like .NET it takes
// fifteen, and rounds those half away from zero.
func decimals(buf []byte, x float64, shift, places int) (digits []byte, point int) {
	// Away from a half, where the digits beyond the fifteenth could tell, rounding the scaled number is the same.
	if scaled := x * math.Pow10(shift+places); scaled < 1e9 && math.Abs(scaled-math.Floor(scaled)-0.5) > 1e-5 {
		if scaled < 0.5 {
			return nil, 0
		}
		digits = strconv.AppendInt(buf, int64(scaled+0.5), 10)
		return trimZeros(digits), len(digits) - places
	} else if x == 0 {
		return nil, 0
	}
	digits = strconv.AppendFloat(buf, x, 'e', 14, 64)
	exponent, _ := strconv.Atoi(string(digits[17:]))
	digits[1] = digits[0]
	digits, point = digits[1:16], exponent+1+shift
	if keep := point + places; keep < 0 {
		return nil, 0
	} else if keep < len(digits) {
		up := digits[keep] >= '5'
		if digits = digits[:keep]; up {
			if digits = bytes.TrimRight(digits, "9"); len(digits) == 0 {
				return append(buf, '1'), point + 1
			}
			digits[len(digits)-1]++
		}
	}
	return trimZeros(digits), point
}

func trimZeros(digits []byte) []byte { return bytes.TrimRight(digits, "0") }

func (n *numberFormat) append(dst []byte, x float64) []byte {
	p := &n.pictures[0]
	switch {
	case math.IsNaN(x):
		return append(dst, n.nan...)
	case x < 0 && len(n.pictures) == 2 && !math.IsInf(x, 0):
		p = &n.pictures[1]
	case math.Signbit(x) && (x != 0 || len(n.pictures) == 1):
		dst = utf8.AppendRune(dst, n.minus)
	}
	if math.IsInf(x, 0) {
		return append(dst, n.infinity...)
	}
	var buf [32]byte
	digits, point := decimals(buf[:0], math.Abs(x), p.shift, len(p.fraction))
	digit := func(i int) rune {
		if i < 0 || i >= len(digits) {
			return n.zero
		}
		return n.zero + rune(digits[i]-'0')
	}
	shown := max(point, p.leastWhole)
	if len(p.whole) > 0 {
		dst = append(dst, p.whole[0]...)
	} else {
		dst = append(dst, p.beforePoint...)
	}
	for place := max(shown, len(p.whole)); place > 0; place-- {
		if place < len(p.whole) {
			dst = append(dst, p.whole[len(p.whole)-place]...)
		}
		if place <= shown {
			if dst = utf8.AppendRune(dst, digit(point-place)); p.groupSize > 0 && place > 1 && (place-1)%p.groupSize == 0 {
				dst = utf8.AppendRune(dst, n.group)
			}
		}
	}
	if len(p.whole) > 0 {
		dst = append(dst, p.beforePoint...)
	}
	if shown = max(len(digits)-point, p.leastFraction); shown > 0 {
		dst = utf8.AppendRune(dst, n.point)
	}
	for i, before := range p.fraction {
		if dst = append(dst, before...); i < shown {
			dst = utf8.AppendRune(dst, digit(point+i))
		}
	}
	return append(dst, p.suffix...)
}

func formatNumber(c *compiler, e element, args []*xpath.Expr) *xpath.Expr {
	usual := c.formats[tree.Name{}]
	symbols := func(*xpath.Context) *decimalFormat { return usual }
	if len(args) == 3 {
		symbols = lookUp(e, "decimal format", args[2], c.formats)
	}
	var last atomic.Pointer[numberFormat] // a pattern seldom changes, even where it could
	return xpath.StringExpr(func(c *xpath.Context) string {
		x, pattern, f := args[0].Number(c), args[1].String(c), symbols(c)
		format := last.Load()
		if format == nil || format.decimalFormat != f || format.pattern != pattern {
			var err error
			if format, err = f.parse(setting(pattern)); err != nil {
				xpath.Fail("%v", err)
			}
			last.Store(format)
		}
		return c.Keep(format.append(c.Buffer(32), x))
	})
}
