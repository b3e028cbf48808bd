package xsd

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/sheaf-engine/sheaf/internal/xml/scan"
	"github.com/sheaf-engine/sheaf/internal/xml/tree"
)

// Family groups the built-in types whose values are read in the same way.
type Family uint8

// The families. Textual covers every type whose value is simply its text.
const (
	Textual Family = iota
	Boolean
	Integer
	Decimal
	Float
	Temporal
)

// A Builtin is one of XML Schema's own simple types.
type Builtin struct {
	Name   string
	Family Family
	// Example is a value that messages can show.
	Example string

	whitespace whitespace
	min, max   string // of an Integer, if bounded
	layout     string // of a Temporal
}

type whitespace uint8

const (
	collapse whitespace = iota
	replace
	preserve
)

var (
	// AnyType is the type of an element that declares none.
	AnyType = &Type{
		Name: tree.Name{Space: Namespace, Local: "anyType"}, Complex: true, Mixed: true,
		Content:       &Particle{Max: Unbounded, Any: &Wildcard{Except: true, Process: "lax"}},
		AnyAttributes: []*Wildcard{{Except: true, Process: "lax"}},
	}
	builtins = defineBuiltins()
	// String is xs:string.
	String = BuiltinNamed("string")
)

// BuiltinNamed returns the built-in simple type with this local name, or nil.
func BuiltinNamed(local string) *Builtin {
	if t := builtins[local]; t != nil {
		return t.Builtin
	}
	return nil
}

// BuiltinType returns the built-in type with this local name, or nil.
func BuiltinType(local string) *Type { return builtins[local] }

// BuiltinTypes returns every built-in type.
func BuiltinTypes() []*Type { return slices.Collect(maps.Values(builtins)) }

// Range returns the least and greatest values of an Integer type, each empty if there is none.
func (b *Builtin) Range() (least, greatest string) { return b.min, b.max }

func defineBuiltins() map[string]*Type {
	types := map[string]*Type{"anyType": AnyType}
	define := func(base string, b Builtin) {
		types[b.Name] = &Type{Name: tree.Name{Space: Namespace, Local: b.Name}, Base: types[base], Builtin: &b}
	}
	const simple = "anySimpleType"
	define("anyType", Builtin{Name: simple, whitespace: preserve})
	define(simple, Builtin{Name: "string", whitespace: preserve})
	define("string", Builtin{Name: "normalizedString", whitespace: replace})
	for _, family := range [][2]string{
		{simple, "anyURI QName NOTATION hexBinary base64Binary NMTOKENS IDREFS ENTITIES"},
		{"normalizedString", "token"},
		{"token", "language NMTOKEN Name"},
		{"Name", "NCName"},
		{"NCName", "ID IDREF ENTITY"},
	} {
		for name := range strings.FieldsSeq(family[1]) {
			define(family[0], Builtin{Name: name})
		}
	}
	define(simple, Builtin{Name: "duration", Example: "P1DT12H"})
	define(simple, Builtin{Name: "boolean", Family: Boolean, Example: "true"})
	define(simple, Builtin{Name: "float", Family: Float, Example: "1.5E3"})
	define(simple, Builtin{Name: "double", Family: Float, Example: "1.5E3"})
	define(simple, Builtin{Name: "decimal", Family: Decimal, Example: "1234.50"})
	for _, t := range []struct{ name, base, min, max string }{
		{"integer", "decimal", "", ""},
		{"nonPositiveInteger", "integer", "", "0"},
		{"negativeInteger", "nonPositiveInteger", "", "-1"},
		{"long", "integer", "-9223372036854775808", "9223372036854775807"},
		{"int", "long", "-2147483648", "2147483647"},
		{"short", "int", "-32768", "32767"},
		{"byte", "short", "-128", "127"},
		{"nonNegativeInteger", "integer", "0", ""},
		{"positiveInteger", "nonNegativeInteger", "1", ""},
		{"unsignedLong", "nonNegativeInteger", "0", "18446744073709551615"},
		{"unsignedInt", "unsignedLong", "0", "4294967295"},
		{"unsignedShort", "unsignedInt", "0", "65535"},
		{"unsignedByte", "unsignedShort", "0", "255"},
	} {
		define(t.base, Builtin{Name: t.name, Family: Integer, min: t.min, max: t.max})
	}
	for _, t := range [][3]string{
		{"dateTime", "Y-M-DTh:m:s", "2026-01-31T17:30:00"},
		{"date", "Y-M-D", "2026-01-31"},
		{"time", "h:m:s", "17:30:00"},
		{"gYearMonth", "Y-M", "2026-01"},
		{"gYear", "Y", "2026"},
		{"gMonthDay", "--M-D", "--01-31"},
		{"gDay", "---D", "---31"},
		{"gMonth", "--M", "--01"},
	} {
		define(simple, Builtin{Name: t[0], Family: Temporal, layout: t[1], Example: t[2]})
	}
	return types
}

// Normalize applies the type's whitespace rule to text, in place.
func (b *Builtin) Normalize(text []byte) []byte {
	if b.whitespace == preserve {
		return text
	}
	spaces := false
	for i, c := range text {
		if scan.IsSpace(c) {
			text[i], spaces = ' ', true
		}
	}
	if b.whitespace == replace || !spaces {
		return text
	}
	return scan.AppendCollapsed(text[:0], text)
}

// Parses reports whether normalised text spells a boolean, number or time of
// this type. Any text parses as a Textual type.
func (b *Builtin) Parses(text []byte) bool {
	switch b.Family {
	case Boolean:
		return IsTrue(text) || string(text) == "false" || string(text) == "0"
	case Integer:
		if digits, rest := cutDigits(text); len(rest) == 0 && len(digits) > 0 && len(digits) < len(b.max) && len(b.max) > len("-1") {
			return true // these types all start at or below 0
		}
		n, ok := ParseNumber(text)
		return ok && !n.Point && n.Exponent == nil && (b.min == "" || n.compare(b.min) >= 0) && (b.max == "" || n.compare(b.max) <= 0)
	case Decimal:
		n, ok := ParseNumber(text)
		return ok && n.Exponent == nil
	case Float:
		_, ok := ParseNumber(text)
		return ok || string(text) == "INF" || string(text) == "-INF" || string(text) == "NaN"
	case Temporal:
		return new(Moment).Read(b, text)
	default:
		return true
	}
}

// IsTrue reports whether normalised text is one of xs:boolean's spellings of true.
func IsTrue[T string | []byte](text T) bool { return string(text) == "true" || string(text) == "1" }

// Describe says what Parses wants, for a message.
func (b *Builtin) Describe() string {
	switch name := "xs:" + b.Name; {
	case b.min != "" && b.max != "":
		return name + " (a whole number from " + b.min + " to " + b.max + ")"
	case b.min != "":
		return name + " (a whole number from " + b.min + ")"
	case b.max != "":
		return name + " (a whole number up to " + b.max + ")"
	case b.Family == Integer:
		return name + " (a whole number)"
	case b.Example == "":
		return name
	default:
		return name + " (such as " + b.Example + ")"
	}
}

// A Number is the parts of a numeral, of any size.
type Number struct {
	Negative bool
	Whole    []byte // without leading zeros
	Fraction []byte
	Exponent []byte // with its letter and sign
	Point    bool
}

// ParseNumber reads an integer, decimal or finite float.
func ParseNumber(text []byte) (n Number, ok bool) {
	n.Negative, text = cutSign(text)
	whole, text := cutDigits(text)
	if text, n.Point = bytes.CutPrefix(text, []byte{'.'}); n.Point {
		n.Fraction, text = cutDigits(text)
	}
	ok = len(whole)+len(n.Fraction) > 0
	for len(whole) > 0 && whole[0] == '0' {
		whole = whole[1:]
	}
	n.Whole = whole
	if len(text) > 0 && text[0]|0x20 == 'e' {
		_, unsigned := cutSign(text[1:])
		digits, rest := cutDigits(unsigned)
		n.Exponent, text, ok = text, rest, ok && len(digits) > 0
	}
	return n, ok && len(text) == 0
}

// Compare orders two numbers that have no exponent, exactly.
func (n *Number) Compare(other *Number) int {
	fraction, otherFraction := bytes.TrimRight(n.Fraction, "0"), bytes.TrimRight(other.Fraction, "0")
	sign := 1
	if n.Negative && len(n.Whole)+len(fraction) > 0 {
		sign = -1
	}
	if otherNegative := other.Negative && len(other.Whole)+len(otherFraction) > 0; otherNegative != (sign < 0) {
		return sign
	}
	if len(n.Whole) != len(other.Whole) {
		return sign * cmp.Compare(len(n.Whole), len(other.Whole))
	}
	if order := bytes.Compare(n.Whole, other.Whole); order != 0 {
		return sign * order
	}
	return sign * bytes.Compare(fraction, otherFraction)
}

// compare orders a number against a type's bound.
func (n *Number) compare(bound string) int {
	other, _ := ParseNumber([]byte(bound))
	return n.Compare(&other)
}

func cutSign(text []byte) (negative bool, rest []byte) {
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		return text[0] == '-', text[1:]
	}
	return false, text
}

func cutDigits(text []byte) (digits, rest []byte) {
	i := 0
	for i < len(text) && text[i]-'0' <= 9 {
		i++
	}
	return text[:i], text[i:]
}
