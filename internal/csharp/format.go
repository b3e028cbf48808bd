package csharp

import (
	"strconv"
	"strings"

	"github.com/sheaf-engine/sheaf/internal/dotnet"
)

// format is ToString, with an empty string for null.
func (m *Machine) format(t *typ, v value, format string, culture *dotnet.Culture) value {
	var err error
	text := m.scratch[:0]
	if t, v = actual(t, v); t.kind == structKind || t.kind == floatKind || t == decimalType {
		m.step(slowSteps)
	}
	switch {
	case t == stringType:
		return v
	case t == nullType:
	case t == charType:
		text = dotnet.AppendUnit(text, rune(v.n))
	case t == boolType:
		return stringValue([...]string{"False", "True"}[v.n])
	case t.whole():
		text, err = dotnet.FormatWhole(text, v.n, t.bits, t.signed, format, culture)
	case t.kind == floatKind:
		text, err = dotnet.FormatFloat(text, v.float(), t.bits, format, culture)
	case t == decimalType:
		text, err = v.decimal().Format(text, format, culture)
	case t == dateType || t == offsetDateType:
		text = m.appendDate(text, t, v, format, culture)
	case t == spanType:
		text, err = dotnet.FormatTimeSpan(text, v.n, format)
	case t == guidType:
		return m.text(guidText(v, format))
	case t.kind == enumKind:
		return m.text(t.enumText(v.n, format))
	case t.generic == pairOf:
		m.enter(0) // as pairs may hold pairs
		k, item := m.format(t.args[0], pairFields(v)[0], "", culture), m.format(t.args[1], pairFields(v)[1], "", culture)
		m.depth--
		return m.concat(stringValue("["), k, stringValue(", "), item, stringValue("]"))
	case t == typeType:
		return m.text((*held[*typ](v)).fullName())
	case t == cultureType:
		return stringValue(cultureOf(v).Name)
	default:
		if printable, ok := v.r.(interface{ String() string }); ok {
			return m.text(printable.String())
		}
		return m.text(t.fullName())
	}
	m.scratch = must(text, err)
	return m.keep(text)
}

// composite is String.Format.
func (m *Machine) composite(culture *dotnet.Culture, format value, args []value) value {
	mark := len(m.pending)
	for rest := format.string(); rest != ""; {
		m.spend(2 * valueSize)
		switch i := strings.IndexAny(rest, "{}"); {
		case i < 0:
			m.pending, rest = append(m.pending, stringValue(rest)), ""
		case i+1 < len(rest) && rest[i+1] == rest[i]:
			m.pending, rest = append(m.pending, stringValue(rest[:i+1])), rest[i+2:]
		default:
			hole, following, closed := strings.Cut(rest[i+1:], "}")
			if rest[i] == '}' || !closed {
				badFormat()
			}
			m.retain(stringValue(rest[:i]))
			m.retain(m.hole(culture, hole, args))
			rest = following
		}
	}
	return m.concatPending(mark)
}

func badFormat() { throw("FormatException", "Input string was not in a correct format.") }

func (m *Machine) hole(culture *dotnet.Culture, hole string, args []value) value {
	hole, format, _ := strings.Cut(hole, ":")
	number, alignment, aligned := strings.Cut(hole, ",")
	index, err := strconv.Atoi(strings.TrimRight(number, " "))
	width := 0
	if aligned && err == nil {
		width, err = strconv.Atoi(strings.Trim(alignment, " "))
	}
	if err != nil || !isDigit(number) || max(width, -width) >= 1_000_000 {
		badFormat()
	} else if index >= len(args) {
		throw("FormatException", "Index (zero based) must be greater than or equal to zero and less than the size of the argument list.")
	}
	return m.pad(m.format(objectType, args[index], format, culture), max(width, -width), ' ', width > 0)
}

var (
	providerType     = reference("System.IFormatProvider", objectType, nil)
	cultureType      = reference("System.Globalization.CultureInfo", providerType, nil)
	numberFormatType = reference("System.Globalization.NumberFormatInfo", providerType, nil)
	dateFormatType   = reference("System.Globalization.DateTimeFormatInfo", providerType, nil)
	textInfoType     = reference("System.Globalization.TextInfo", objectType, nil)
	threadType       = reference("System.Threading.Thread", objectType, nil)
)

// cultureOf returns a provider's. The current one, for which null stands, is the invariant one.
func cultureOf(provider value) *dotnet.Culture {
	if provider.null() {
		return dotnet.Invariant
	}
	return *held[*dotnet.Culture](provider)
}

// copyOf makes a provider that a script may change.
func copyOf(t *typ, culture *dotnet.Culture) value { return hold(t, new(*culture)) }

func writable(provider value) *dotnet.Culture {
	if cultureOf(provider) == dotnet.Invariant {
		throw("InvalidOperationException", "Instance is read-only.")
	}
	return cultureOf(provider)
}

func namedCulture(name string) *dotnet.Culture {
	culture := dotnet.Cultures()[strings.ToLower(name)]
	if culture == nil {
		fail("sheaf has no culture %q; use the invariant one, or a NumberFormatInfo with its separators", name)
	}
	return culture
}

func (l library) cultures() {
	for t, names := range map[*typ]string{
		cultureType: "InvariantCulture|CurrentCulture|CurrentUICulture", numberFormatType: "InvariantInfo|CurrentInfo", dateFormatType: "InvariantInfo|CurrentInfo",
	} {
		invariant := hold(t, dotnet.Invariant)
		l.add(t, "static $ "+names, func(call) value { return invariant })
		l.add(t, "object Clone()", func(c call) value { return copyOf(t, cultureOf(c.at(0))) })
	}
	named := func(c call) value { return copyOf(cultureType, namedCulture(c.string(0))) }
	l.add(cultureType, "new(string,[bool])", named)
	l.add(cultureType, "static $ GetCultureInfo|CreateSpecificCulture(string)", named)
	l.add(cultureType, "string Name", func(c call) value { return stringValue(cultureOf(c.at(0)).Name) })
	for name, t := range map[string]*typ{"NumberFormat": numberFormatType, "DateTimeFormat": dateFormatType, "TextInfo": textInfoType} {
		l.add(cultureType, t.short()+" "+name, func(c call) value { return hold(t, cultureOf(c.at(0))) })
	}
	l.add(threadType, "static $ CurrentThread", func(call) value { return hold(threadType, 0) })
	l.add(threadType, "CultureInfo CurrentCulture", func(call) value { return hold(cultureType, dotnet.Invariant) })
	for _, t := range []*typ{numberFormatType, dateFormatType} {
		l.add(t, "new()", func(call) value { return copyOf(t, dotnet.Invariant) })
	}
	l.add(numberFormatType, "void NumberDecimalDigits=(int)", func(c call) value {
		inRange(uint(c.int(1)) < 100)
		writable(c.at(0)).Decimals = c.int(1)
		return value{}
	})
	l.add(numberFormatType, "int NumberDecimalDigits", func(c call) value { return intValue(cultureOf(c.at(0)).Decimals) })
	l.add(dateFormatType, "string SortableDateTimePattern", func(call) value { return stringValue("yyyy'-'MM'-'dd'T'HH':'mm':'ss") })
	l.add(dateFormatType, "string ShortDatePattern", func(c call) value { return stringValue(cultureOf(c.at(0)).ShortDate) })
	l.add(dateFormatType, "void ShortDatePattern=(string)", func(c call) value {
		if size := len(c.string(1)); size == 0 || size > 64 {
			fail("a ShortDatePattern must have from 1 to 64 bytes")
		}
		writable(c.at(0)).ShortDate = strings.Clone(c.string(1)) // as the formats that are remembered outlast the message
		return value{}
	})
	for name, field := range map[string]func(*dotnet.Culture) *string{
		"NumberDecimalSeparator":   func(c *dotnet.Culture) *string { return &c.Point },
		"NumberGroupSeparator":     func(c *dotnet.Culture) *string { return &c.Group },
		"CurrencyDecimalSeparator": func(c *dotnet.Culture) *string { return &c.CurrencyPoint },
		"CurrencyGroupSeparator":   func(c *dotnet.Culture) *string { return &c.CurrencyGroup },
		"CurrencySymbol":           func(c *dotnet.Culture) *string { return &c.Currency },
	} {
		l.add(numberFormatType, "string "+name, func(c call) value { return stringValue(*field(cultureOf(c.at(0)))) })
		l.add(numberFormatType, "void "+name+"=(string)", func(c call) value {
			if len(c.string(1)) > 16 {
				fail("a separator or a symbol may have 16 bytes at most")
			}
			*field(writable(c.at(0))) = c.string(1)
			return value{}
		})
	}
	l.add(dateFormatType, "string GetMonthName|GetAbbreviatedMonthName(int)", func(c call) value {
		names := cultureOf(c.at(0)).ShortMonths
		if inRange(c.int(1) >= 1 && c.int(1) <= 12); c.method.name == "GetMonthName" {
			names = cultureOf(c.at(0)).Months
		}
		return stringValue(names[c.int(1)-1])
	})
	l.add(textInfoType, "string ToTitleCase(string)", func(c call) value { return c.text(titleCase(c.string(1))) })
}

// precheck refuses at load a call whose constant argument names a culture, a zone or an encoding that sheaf lacks.
func precheck(at *place, c *choice) {
	if c.result != cultureType && c.result != zoneType && c.result != encodingType || len(c.args) == 0 || c.args[0].constant == nil {
		return
	}
	name := new(Machine).format(c.args[0].t, *c.args[0].constant, "", dotnet.Invariant).string()
	if cause, failed := recovered(func() {
		switch c.result {
		case cultureType:
			namedCulture(name)
		case zoneType:
			namedZone(name)
		default:
			namedEncoding(name)
		}
	}).(failure); failed {
		at.refuse("%s", cause)
	}
}
