package csharp

import (
	"math"
	"strconv"
	"strings"

	"github.com/sheaf-engine/sheaf/internal/dotnet"
)

var (
	convertType    = reference("System.Convert", objectType, nil)
	xmlConvertType = reference("System.Xml.XmlConvert", objectType, nil)
)

// change is what the class Convert does, which rounds where a cast would truncate.
func (m *Machine) change(from *typ, v value, to *typ, culture *dotnet.Culture) value {
	switch from, v = actual(from, v); {
	case from == to || from == nullType && to != stringType:
		return v
	case to == stringType:
		return m.format(from, v, "", culture)
	case from == stringType && to == dateType:
		return mustDate(m.parseDate(dateType, v, culture, 0))
	case from == stringType:
		m.scan(v.int())
		return must(parse(to, v.string(), to.styles(), culture))
	case from == boolType && to.numeric() && to != charType, from.kind == enumKind:
		return m.change(intType, v, to, culture)
	case !from.numeric() || to == dateType || (from == charType || to == charType) && from.kind != to.kind:
		throw("InvalidCastException", "Invalid cast from '"+from.short()+"' to '"+to.short()+"'.")
	case to == boolType:
		return boolValue(m.compare(from, v, value{}) != 0)
	case to.whole() && from.kind == floatKind:
		v = floatValue(math.RoundToEven(v.float()))
	case to.whole() && from == decimalType:
		v = decimalValue(v.decimal().Round(0, dotnet.ToEven))
	}
	return numberConversion(from, to, true).apply(v)
}

func radix(base int) int {
	if base != 2 && base != 8 && base != 10 && base != 16 {
		throw("ArgumentException", "Invalid Base.")
	}
	return base
}

func parseInBase(t *typ, text value, base int) value {
	digits := text.string()
	if text.null() || radix(base) == 10 {
		return new(Machine).change(stringType, text, t, dotnet.Invariant)
	} else if inRange(digits != ""); base == 16 {
		digits = strings.TrimPrefix(strings.ToLower(digits), "0x")
	}
	size, err := strconv.ParseUint(digits, base, t.bits)
	if err != nil && size == 0 {
		badFormat()
	} else if err != nil {
		raise(dotnet.Overflow(t.short()))
	}
	return value{n: t.wrap(int64(size))}
}

func (l library) conversions() {
	for _, to := range append([]*typ{boolType, charType, stringType, dateType}, numberTypes...) {
		head := "static " + to.String() + " To" + to.short()
		l.add(convertType, head+"(object,[IFormatProvider])", func(c call) value { return c.change(objectType, c.at(0), to, cultureOf(c.at(1))) })
		if to.whole() && to != charType {
			l.add(convertType, head+"(string,int)", func(c call) value { return parseInBase(to, c.at(0), c.int(1)) })
		}
	}
	for _, from := range []*typ{byteType, shortType, intType, longType} {
		l.add(convertType, "static string ToString("+from.alias+",int)", func(c call) value {
			if radix(c.int(1)) == 10 {
				return c.format(from, c.at(0), "", dotnet.Invariant)
			}
			return c.text(strconv.FormatUint(uint64(c.at(0).n)<<(64-from.bits)>>(64-from.bits), c.int(1)))
		})
	}
	l.add(convertType, "static string ToString(string)", func(c call) value { return c.at(0) })
	l.add(convertType, "static object ChangeType(object,Type,[IFormatProvider])", func(c call) value {
		to := *held[*typ](c.given(1))
		if from, _ := actual(objectType, c.at(0)); from.is(to) || from == nullType && !to.byValue() {
			return c.at(0)
		} else if from == nullType || to.kind > boolKind && to != stringType && to != dateType {
			throw("InvalidCastException", "Invalid cast from '"+from.fullName()+"' to '"+to.fullName()+"'.")
		}
		return boxed(to, c.change(objectType, c.at(0), to, cultureOf(c.at(2))))
	})
	l.xmlConversions()
}

func (l library) xmlConversions() {
	t := xmlConvertType
	for _, of := range numberTypes {
		l.add(t, "static "+of.alias+" To"+of.short()+"(string)", func(c call) value {
			text := c.string(0)
			if of.kind == floatKind {
				text = strings.Replace(text, "INF", "Infinity", 1)
			}
			return must(parse(of, text, of.styles()&^(dotnet.AllowThousands|dotnet.AllowTrailingSign), dotnet.Invariant))
		})
		l.add(t, "static string ToString("+of.alias+")", func(c call) value {
			if of.kind == floatKind {
				return c.replace(c.format(of, c.at(0), "R", dotnet.Invariant), "Infinity", "INF")
			}
			return c.format(of, c.at(0), "", dotnet.Invariant)
		})
	}
	l.add(t, "static string ToString(bool)", func(c call) value { return stringValue(strconv.FormatBool(c.at(0).bool())) })
	l.add(t, "static bool ToBoolean(string)", func(c call) value {
		word := strings.TrimSpace(c.string(0))
		if !among("true 1 false 0", word) {
			raise(errNotBool)
		}
		return boolValue(among("true 1", word))
	})
	l.add(t, "static string ToString(DateTime)", func(c call) value {
		return c.format(dateType, c.at(0), "yyyy-MM-ddTHH:mm:ss.fffffffzzz", dotnet.Invariant)
	})
	l.add(t, "static DateTime ToDateTime(string,string)", func(c call) value {
		return mustDate(c.parseExact(dateType, c.string(0), []value{c.at(1)}, dotnet.Invariant, allowLeadingWhite|allowTrailingWhite))
	})
	l.add(t, "static bool IsXmlChar(char)", func(c call) value {
		r := c.int(0)
		return boolValue(r == '\t' || r == '\n' || r == '\r' || r >= ' ' && r < 0xD800 || r >= 0xE000 && r < 0xFFFE)
	})
	l.add(t, "static string ToString(DateTime,string)", func(c call) value { return c.format(dateType, c.at(0), c.string(1), dotnet.Invariant) })
	l.add(t, "static string ToString(DateTime,XmlDateTimeSerializationMode)", func(c call) value {
		return c.format(dateType, inMode(c.at(0), c.int(1)), xmlDateFormat, dotnet.Invariant)
	})
	l.add(t, "static DateTime ToDateTime(string,[XmlDateTimeSerializationMode])", func(c call) value {
		date := c.xmlDate(c.string(0))
		if !c.has(1) && date.x == 0 {
			return date
		}
		return inMode(date, c.int(1))
	})
}

var _ = enum("System.Xml.XmlDateTimeSerializationMode", false, "Local Utc Unspecified RoundtripKind")

const xmlDateFormat = "yyyy-MM-ddTHH:mm:ss.FFFFFFFK"

// xmlDate reads one of XML Schema's.
func (m *Machine) xmlDate(text string) value {
	if text = strings.TrimSpace(text); len(text) >= 19 && text[10] == 'T' {
		return mustDate(m.parseDate(dateType, stringValue(text), dotnet.Invariant, roundtripKind))
	}
	formats := []value{stringValue("yyyy-MM-ddK"), stringValue("HH:mm:ss.FFFFFFFK"), stringValue("yyyy-MMK"), stringValue("yyyyK")}
	return mustDate(m.parseExact(dateType, text, formats, dotnet.Invariant, roundtripKind))
}

func inMode(date value, mode int) value {
	switch kind := [...]int64{localKind, utcKind, 0, date.x}[mode&3]; {
	case kind == localKind && date.x == utcKind:
		date = date.local()
	case kind == utcKind && date.x == localKind:
		date = date.universal()
	default:
		date.x = kind
	}
	return date
}
