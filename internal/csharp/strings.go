package csharp

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/sheaf-engine/sheaf/internal/dotnet"
)

var (
	_           = enum("System.StringSplitOptions", true, "None RemoveEmptyEntries")
	_           = enum("System.Text.NormalizationForm", false, "_ FormC FormD _ _ FormKC FormKD")
	environment = reference("System.Environment", objectType, nil)
)

// units returns a string's UTF-16, which must not be changed.
func (m *Machine) units(s value) []rune {
	if m.wide.of != s {
		m.spend(4 * s.length())
		m.wide.of, m.wide.units = s, dotnet.Units(s.string())
	}
	return m.wide.units
}

func (m *Machine) unit(s value, i int) rune {
	if s.ascii() {
		return rune(s.string()[i])
	}
	return m.units(s)[i]
}

// slice cuts a string by positions in UTF-16.
func (m *Machine) slice(s value, from, to int) value {
	if s.ascii() && s.n > 4<<10 && to-from < s.length()/2 { // a small part must not keep all of a long string alive
		return measured(view(append(m.room(to-from), s.string()[from:to]...)), to-from)
	}
	return m.window(s, from, to)
}

// window is slice for a part that is not kept.
func (m *Machine) window(s value, from, to int) value {
	if s.ascii() {
		return measured(s.string()[from:to], to-from)
	} else if to-from == s.length() {
		return s
	}
	return m.text(dotnet.FromUnits(m.units(s)[from:to]))
}

func (m *Machine) concat(parts ...value) value {
	size, length := 0, 0
	for _, part := range parts {
		size, length = size+part.int(), length+part.length()
	}
	text := m.room(size)
	for _, part := range parts {
		text = dotnet.AppendText(text, part.string())
	}
	return measured(view(text), length)
}

func (m *Machine) repeat(unit rune, count int) value {
	inRange(count >= 0)
	var room [4]byte
	one := dotnet.AppendUnit(room[:0], unit)
	text := m.room(count * len(one))
	if count > 0 {
		text = append(text, one...)
	}
	for len(text) < cap(text) {
		text = append(text, text[:min(len(text), cap(text)-len(text))]...)
	}
	return measured(view(text), count)
}

func (m *Machine) pad(s value, width int, with rune, left bool) value {
	if inRange(width >= 0); width <= s.length() {
		return s
	} else if left {
		return m.concat(m.repeat(with, width-s.length()), s)
	}
	return m.concat(s, m.repeat(with, width-s.length()))
}

func (m *Machine) mapped(s value, f func(rune) rune) value {
	text := m.room(s.int())
	if s.ascii() {
		for _, b := range []byte(s.string()) {
			text = append(text, byte(f(rune(b))))
		}
	} else {
		for _, unit := range m.units(s) {
			text = dotnet.AppendUnit(text, f(unit))
		}
	}
	return measured(view(text), s.length())
}

// titleCase leaves a word that is all in capitals.
func titleCase(s string) string {
	var text []byte
	for s != "" {
		word := strings.TrimLeftFunc(s, func(r rune) bool { return !unicode.IsLetter(r) })
		text = append(text, s[:len(s)-len(word)]...)
		s = strings.TrimLeftFunc(word, func(r rune) bool { return r == '\'' || unicode.In(r, unicode.L, unicode.M, unicode.N) })
		if word = word[:len(word)-len(s)]; strings.ContainsFunc(strings.Split(word, "'")[0], unicode.IsLower) {
			first, size := utf8.DecodeRuneInString(word)
			word = string(dotnet.Upper(first)) + strings.Map(dotnet.Lower, word[size:])
		} else if stem, rest, found := strings.Cut(word, "'"); found {
			word = stem + "'" + strings.Map(dotnet.Lower, rest)
		}
		text = append(text, word...)
	}
	return string(text)
}

// unitIn reports whether a unit is one of some or, if there are none, a space.
func unitIn(unit rune, set []value) bool {
	if len(set) == 0 {
		return unicode.IsSpace(unit)
	}
	return slices.Contains(set, intValue(int(unit)))
}

func (m *Machine) trim(s value, set []value, start, end bool) value {
	from, to := 0, s.length()
	for ; start && from < to && unitIn(m.unit(s, from), set); from++ {
		m.step(1 + len(set)>>4)
	}
	for ; end && from < to && unitIn(m.unit(s, to-1), set); to-- {
		m.step(1 + len(set)>>4)
	}
	return m.slice(s, from, to)
}

// split cuts a string where separator gives a length other than 0.
func (c call) split(separator func(at int) int) value {
	s, most, dropEmpty := c.at(0), c.intOr(2, 1<<31-1), c.at(3).bool()
	inRange(most >= 0)
	c.scan(s.int() * 4)
	pieces, start := c.newList(c.method.result, 0), 0
	for at := 0; at < s.length() && most > 1; {
		size := separator(at)
		switch {
		case size == 0:
			at++
			continue
		case at == start && dropEmpty:
		case len(pieces.items) == most-1:
			most = 1
			continue
		default:
			c.append(pieces, c.slice(s, start, at))
		}
		at += size
		start = at
	}
	if most > 0 && (start < s.length() || !dropEmpty) {
		c.append(pieces, c.slice(s, start, s.length()))
	}
	return value{r: pieces}
}

func (m *Machine) join(separator value, t *typ, items []value) value {
	m.spend(2 * len(items) * valueSize)
	parts, size := make([]value, 0, 2*len(items)), 0
	for _, item := range items {
		parts = append(parts, separator, m.format(t, item, "", dotnet.Invariant))
		size += parts[len(parts)-1].int()
		m.afford(size)
	}
	return m.concat(parts[min(1, len(parts)):]...)
}

func (m *Machine) replace(s value, old, with string) value {
	if old == "" {
		throw("ArgumentException", "String cannot be of zero length.")
	}
	rest := s.string()
	m.scan(len(rest))
	count := strings.Count(rest, old)
	if count == 0 {
		return s
	}
	text := m.room(len(rest) + count*(len(with)-len(old)))
	for range count {
		at := strings.Index(rest, old)
		text, rest = append(append(text, rest[:at]...), with...), rest[at+len(old):]
	}
	return stringValue(view(append(text, rest...)))
}

// rewritten changes a long text in pieces, so that one which grows many times over meets the limit before it has taken the memory.
// The pieces end where next says that a unit of the text does.
func (m *Machine) rewritten(text string, next func(text string, atEnd bool) int, change func(string) string) value {
	const piece = 64 << 10
	mark := len(m.pending)
	for text != "" {
		end := len(text)
		if end > piece {
			for end = 0; end < piece; {
				end += next(text[end:], true)
			}
		}
		m.step(end >> 2)
		m.retain(m.text(change(text[:end])))
		text = text[end:]
	}
	return m.concatPending(mark)
}

func (m *Machine) fromChars(chars []value) value {
	text := m.room(len(chars))
	for _, char := range chars {
		text = dotnet.AppendUnit(text, rune(char.n))
	}
	return stringValue(view(text))
}

// spanAt reads a start and a count, either of which may have been left out.
func (c call) spanAt(i, length int) (from, to int) {
	return span(c.int(i), c.intOr(i+1, length-c.int(i)), length)
}

func (l library) strings() {
	t := stringType
	l.constant(t, "Empty", t, stringValue(""))
	l.constant(environment, "NewLine", t, stringValue("\r\n"))
	l.add(t, "new(char,int)", func(c call) value { return c.repeat(rune(c.int(0)), c.int(1)) })
	l.add(t, "new(char[],[int],[int])", func(c call) value {
		from, to := c.spanAt(1, len(itemsOf(c.at(0))))
		return c.fromChars(itemsOf(c.at(0))[from:to])
	})
	l.add(t, "int Length", func(c call) value { return intValue(c.at(0).length()) })
	l.add(t, "char this(int)", func(c call) value { return intValue(int(c.unit(c.at(0), inBounds(c.at(1), c.at(0).length())))) })
	l.add(t, "string ToString([IFormatProvider])", func(c call) value { return c.at(0) })
	l.add(t, "static string Copy|Intern(string)", func(c call) value { return c.given(0) })
	l.add(t, "static bool IsNullOrEmpty(string)", func(c call) value { return boolValue(c.at(0).length() == 0) })
	l.add(t, "static bool IsNullOrWhiteSpace(string)", func(c call) value { return boolValue(c.trim(c.at(0), nil, true, false).length() == 0) })
	l.add(t, "string Substring(int,[int])", func(c call) value {
		from, to := c.spanAt(1, c.at(0).length())
		return c.slice(c.at(0), from, to)
	})
	l.add(t, "string Remove(int,[int])", func(c call) value {
		s := c.at(0)
		from, to := c.spanAt(1, s.length())
		inRange(c.has(2) || from < to)
		return c.concat(c.window(s, 0, from), c.window(s, to, s.length()))
	})
	l.add(t, "string Insert(int,string)", func(c call) value {
		s := c.at(0)
		at, end := span(c.int(1), s.length()-c.int(1), s.length())
		return c.concat(c.window(s, 0, at), c.given(2), c.window(s, at, end))
	})
	l.add(t, "string Replace(string,string)", func(c call) value { return c.replace(c.at(0), c.string(1), c.at(2).string()) })
	l.add(t, "string Replace(char,char)", func(c call) value {
		return c.replace(c.at(0), c.repeat(rune(c.int(1)), 1).string(), c.repeat(rune(c.int(2)), 1).string())
	})
	l.add(t, "string ToUpper|ToUpperInvariant([CultureInfo])", func(c call) value { return c.mapped(c.at(0), dotnet.Upper) })
	l.add(t, "string ToLower|ToLowerInvariant([CultureInfo])", func(c call) value { return c.mapped(c.at(0), dotnet.Lower) })
	for _, name := range []string{"Trim", "TrimStart", "TrimEnd"} {
		trim := func(c call) value { return c.trim(c.at(0), itemsOf(c.at(1)), name != "TrimEnd", name != "TrimStart") }
		l.add(t, "string "+name+"([char[]])", trim) // which makes no array for no arguments
		l.add(t, "string "+name+"(char,params char[])", func(c call) value {
			return c.trim(c.at(0), append(itemsOf(c.at(2)), c.at(1)), name != "TrimEnd", name != "TrimStart")
		})
	}
	l.add(t, "string PadLeft|PadRight(int,[char])", func(c call) value {
		return c.pad(c.at(0), c.int(1), rune(c.intOr(2, ' ')), c.method.name == "PadLeft")
	})
	l.add(t, "char[] ToCharArray([int],[int])", func(c call) value {
		from, to := c.spanAt(1, c.at(0).length())
		return c.collected(c.items(c.slice(c.at(0), from, to)))
	})
	l.add(t, "string Normalize([NormalizationForm])", func(c call) value {
		form := map[int]norm.Form{2: norm.NFD, 5: norm.NFKC, 6: norm.NFKD}[c.int(1)]
		return c.rewritten(c.string(0), form.NextBoundaryInString, form.String)
	})
	l.splitsAndJoins()
}

func (l library) splitsAndJoins() {
	t := stringType
	atChars := func(c call) value {
		s, set := c.at(0), itemsOf(c.at(1))
		c.scan(s.int() * len(set))
		return c.split(func(at int) int { return boolValue(unitIn(c.unit(s, at), set)).int() })
	}
	l.add(t, "string[] Split(params char[])", atChars)
	l.add(t, "string[] Split(char[],[int],[StringSplitOptions])", atChars)
	l.add(t, "string[] Split(string[],[int],StringSplitOptions)", func(c call) value {
		s, separators := c.at(0), itemsOf(c.at(1))
		if len(separators) == 0 {
			return atChars(c)
		}
		return c.split(func(at int) int {
			for _, separator := range separators {
				if end := at + separator.length(); end > at && end <= s.length() && c.window(s, at, end).string() == separator.string() {
					return end - at
				}
				c.step(1 + separator.int()>>5)
			}
			return 0
		})
	})
	for _, list := range []string{"params object[]", "params string[]", "IEnumerable<T>"} {
		item := func(c call) *typ { return c.method.params[len(c.method.params)-1].t.item }
		l.add(t, "static string Join(string,"+list+")", func(c call) value {
			if of, _ := actual(objectType, c.given(1)); of == arrayListType || of == stringsType || of == hashtableType { // which are not generic, so are one object
				return c.format(of, c.at(1), "", dotnet.Invariant)
			}
			return c.join(c.at(0), item(c), c.items(c.at(1)))
		})
		if list != "IEnumerable<T>" {
			l.add(t, "static string Concat("+list+")", func(c call) value { return c.join(value{}, objectType, c.items(c.given(0))) })
		}
	}
	l.add(t, "static string Concat(IEnumerable<T>)", func(c call) value {
		if c.method.params[0].t.item == charType {
			return c.fromChars(c.items(c.at(0)))
		}
		return c.join(value{}, c.bound("T"), c.items(c.given(0)))
	})
	l.add(t, "static string Concat(string)", func(c call) value { return c.concat(c.at(0)) })
	l.add(t, "static string Join(string,string[],int,int)", func(c call) value {
		from, to := c.spanAt(2, len(itemsOf(c.given(1))))
		return c.join(c.at(0), t, itemsOf(c.at(1))[from:to])
	})
	l.add(t, "static string Format([IFormatProvider],string,params object[])", func(c call) value {
		return c.composite(cultureOf(c.at(0)), c.given(1), itemsOf(c.given(2)))
	})
}
