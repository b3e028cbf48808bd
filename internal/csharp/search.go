package csharp

import (
	"cmp"
	"slices"
	"strings"

	"golang.org/x/text/collate"
	"golang.org/x/text/language"

	"github.com/sheaf-engine/sheaf/internal/dotnet"
)

// A StringComparison is odd if it ignores case.
const (
	currentCulture = 0
	ordinal        = 4
)

var (
	comparisonType = enum("System.StringComparison", false,
		"CurrentCulture CurrentCultureIgnoreCase InvariantCulture InvariantCultureIgnoreCase Ordinal OrdinalIgnoreCase")
	comparerType = reference("System.StringComparer", objectType, nil)
)

// folded returns a string as a comparison sees it.
func (m *Machine) folded(s value, how int) value {
	if m.scan(s.int()); how&1 == 0 || s.null() {
		return s
	}
	return m.mapped(s, dotnet.Upper)
}

func (m *Machine) compareText(a, b value, how int) int {
	if a.null() || b.null() {
		return boolValue(b.null()).int() - boolValue(a.null()).int()
	} else if how >= ordinal {
		x, y := m.folded(a, how).string(), m.folded(b, how).string()
		for x != "" && y != "" {
			high, low, size := dotnet.FirstUnits(x)
			otherHigh, otherLow, _ := dotnet.FirstUnits(y)
			if difference := cmp.Or(high-otherHigh, low-otherLow); difference != 0 {
				return int(difference)
			}
			x, y = x[size:], y[size:]
		}
		return dotnet.Length(x) - dotnet.Length(y)
	} else if m.step(1 + min(a.int(), b.int())); a.string() == b.string() {
		return 0
	}
	if m.collators[0] == nil {
		m.collators = [2]*collate.Collator{collate.New(language.English), collate.New(language.English, collate.IgnoreCase)}
	}
	collator, x, y := m.collators[how&1], unhyphenated.Replace(a.string()), unhyphenated.Replace(b.string())
	if order := cmp.Or(collator.CompareString(x, y), cmp.Compare(a.int()-len(x), b.int()-len(y))); order != 0 {
		return order
	}
	return collator.CompareString(a.string(), b.string())
}

// Windows sorts by words, in which hyphens and apostrophes only settle a tie.
var unhyphenated = strings.NewReplacer("-", "", "'", "")

func (m *Machine) sameText(a, b value, how int) bool {
	return a.null() == b.null() && a.length() == b.length() && m.folded(a, how).string() == m.folded(b, how).string()
}

// searched returns the part of a string that IndexOf or LastIndexOf is to look in, by slots 2 and 3.
func (c call) searched() (from, to int, backwards bool) {
	length := c.at(0).length()
	if c.method.name[0] != 'L' {
		from, to = c.spanAt(2, length)
		return from, to, false
	} else if length == 0 {
		return 0, 0, true
	}
	to = c.intOr(2, length-1) + 1
	inRange(to > 0 && to <= length+1)
	from, _ = span(to-c.intOr(3, to), c.intOr(3, to), to)
	return min(from, length), min(to, length), true
}

func (c call) indexOfUnit(set ...value) value {
	s := c.at(0)
	from, to, backwards := c.searched()
	for i := range to - from {
		at := from + i
		if backwards {
			at = to - 1 - i
		}
		if slices.Contains(set, intValue(int(c.unit(s, at)))) {
			c.scan(4 * i * len(set))
			return intValue(at)
		}
	}
	c.scan(4 * (to - from) * len(set))
	return intValue(-1)
}

func (l library) searches() {
	t := stringType
	l.add(t, "int IndexOf|LastIndexOf(char,[int],[int])", func(c call) value { return c.indexOfUnit(c.at(1)) })
	l.add(t, "int IndexOfAny|LastIndexOfAny(char[],[int],[int])", func(c call) value { return c.indexOfUnit(itemsOf(c.given(1))...) })
	l.add(t, "int IndexOf|LastIndexOf(string,[int],[int],[StringComparison])", func(c call) value {
		from, to, backwards := c.searched()
		within, wanted, index := c.window(c.at(0), from, to), c.folded(c.given(1), c.int(4)).string(), strings.Index
		if c.int(4)&1 != 0 {
			within = c.mapped(within, dotnet.Upper)
		}
		if backwards && wanted == "" {
			return intValue(max(0, to-1))
		} else if backwards {
			index = strings.LastIndex
		}
		at := index(within.string(), wanted)
		if at < 0 {
			c.scan(within.int())
			return intValue(-1)
		}
		c.scan(at)
		return intValue(from + dotnet.Length(within.string()[:at]))
	})
	l.add(t, "bool Contains(string)", func(c call) value { return boolValue(strings.Contains(c.string(0), c.string(1))) })
	for name, has := range map[string]func(s, part string) bool{"StartsWith": strings.HasPrefix, "EndsWith": strings.HasSuffix} {
		test := func(c call) value {
			return boolValue(has(c.folded(c.at(0), c.int(2)).string(), c.folded(c.given(1), c.int(2)).string()))
		}
		l.add(t, "bool "+name+"(string,[StringComparison])", test)
		l.add(t, "bool "+name+"(string,bool,CultureInfo)", test)
	}
	equals := func(c call) value { return boolValue(c.sameText(c.at(0), c.at(1), c.int(2))) }
	l.add(t, "bool Equals(string,StringComparison)", equals)
	l.add(t, "static bool Equals(string,string,[StringComparison])", equals)
	compare := func(c call) value { return intValue(c.compareText(c.at(0), c.at(1), c.int(2))) }
	l.add(t, "static int Compare(string,string,StringComparison)", compare)
	l.add(t, "static int Compare(string,string,[bool],[CultureInfo])", compare)
	for _, how := range []string{"[bool]", "StringComparison"} {
		l.add(t, "static int Compare(string,int,string,int,int,"+how+")", func(c call) value {
			part := func(i int) value {
				from, to := span(c.int(i+1), min(c.int(4), c.at(i).length()-c.int(i+1)), c.at(i).length())
				return c.window(c.at(i), from, to)
			}
			return intValue(c.compareText(part(0), part(2), c.int(5)))
		})
	}
	l.add(t, "static int CompareOrdinal(string,string)", func(c call) value { return intValue(c.compareText(c.at(0), c.at(1), ordinal)) })

	for _, how := range comparisonType.constants { // a comparer has its comparison in n
		comparer := hold(comparerType, how.value)
		comparer.n = how.value
		l.add(comparerType, "static $ "+how.name, func(call) value { return comparer })
	}
	l.add(comparerType, "int Compare(string,string)", func(c call) value { return intValue(c.compareText(c.at(1), c.at(2), c.int(0))) })
	l.add(comparerType, "bool Equals(string,string)", func(c call) value { return boolValue(c.sameText(c.at(1), c.at(2), c.int(0))) })
}
