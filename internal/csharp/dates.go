package csharp

import (
	"math"
	"strings"
	"time"

	"github.com/sheaf-engine/sheaf/internal/dotnet"
)

// A DateTime has its ticks in n and its kind in x. A DateTimeOffset has those of its clock, and its offset in minutes.
var (
	dateType       = structure("System.DateTime")
	offsetDateType = structure("System.DateTimeOffset")
	calendarType   = reference("System.Globalization.Calendar", objectType, nil)
	gregorianType  = reference("System.Globalization.GregorianCalendar", calendarType, nil)

	_ = enum("System.DateTimeKind", false, "Unspecified Utc Local")
	_ = enum("System.DayOfWeek", false, "Sunday Monday Tuesday Wednesday Thursday Friday Saturday")
	_ = enum("System.Globalization.CalendarWeekRule", false, "FirstDay FirstFullWeek FirstFourDayWeek")
	_ = func() *typ {
		t := enum("System.Globalization.DateTimeStyles", true,
			"None AllowLeadingWhite AllowTrailingWhite AllowInnerWhite NoCurrentDateDefault AdjustToUniversal AssumeLocal AssumeUniversal RoundtripKind")
		t.constants = append(t.constants, enumConstant{"AllowWhiteSpaces", 7})
		return t
	}()
)

const (
	utcKind, localKind = 1, 2

	allowLeadingWhite, allowTrailingWhite, allowInnerWhite, noCurrentDate = 1, 2, 4, 8
	adjustToUniversal, assumeLocal, assumeUniversal, roundtripKind        = 16, 32, 64, 128

	unixSeconds = 62_135_596_800
	lastTick    = 3_155_378_975_999_999_999
)

func ticksOf(t time.Time) int64 {
	return (t.Unix()+unixSeconds)*dotnet.Second + int64(t.Nanosecond()/100)
}

func (v value) clock() time.Time {
	return time.Unix(v.n/dotnet.Second-unixSeconds, v.n%dotnet.Second*100).UTC()
}

func instant(offsetDate value) int64 { return offsetDate.n - offsetDate.x*dotnet.Minute }

func (v value) plus(ticks int64) value {
	if ticks < -v.n || ticks > lastTick-v.n {
		throw("ArgumentOutOfRangeException", "The added or subtracted value results in an un-representable DateTime.")
	}
	return value{n: v.n + ticks, x: v.x}
}

type dateFormatKey struct {
	text, culture, shortDate string
}

func (m *Machine) dateFormat(text string, culture *dotnet.Culture) (*dotnet.DateFormat, error) {
	if f := m.dates[dateFormatKey{text, culture.Name, culture.ShortDate}]; f != nil {
		return f, nil
	} else if m.spend(64 * len(text)); m.dates == nil || len(m.dates) > 100 {
		m.dates = map[dateFormatKey]*dotnet.DateFormat{}
	}
	text = strings.Clone(text)
	f, err := culture.DateFormat(text)
	if len(text) < 100 {
		m.dates[dateFormatKey{text, culture.Name, culture.ShortDate}] = f
	}
	return f, err
}

func (m *Machine) appendDate(dst []byte, t *typ, v value, format string, culture *dotnet.Culture) []byte {
	d := dotnet.DateTime{Clock: v.clock(), Zoned: v.x != 0, Local: v.x == localKind}
	switch {
	case t == offsetDateType:
		if d.Offset, d.Zoned, d.Local = int(v.x), true, true; format == "" {
			format = culture.ShortDate + " " + culture.LongTime + " zzz"
		} else if among("r R u", format) {
			d.Clock = value{n: instant(v)}.clock()
		}
	case format == "U":
		d.Clock = v.universal().clock()
	case len(format) == 1 || strings.ContainsAny(format, "zK"):
		d.Offset = int(v.inOwnZone().x)
	}
	return must(m.dateFormat(format, culture)).Append(dst, d)
}

// styled makes a value of what was parsed.
func styled(t *typ, d dotnet.DateTime, styles int) (v value, ok bool) {
	v = value{n: ticksOf(d.Clock), x: int64(d.Offset)}
	zoned := d.Zoned || styles&(assumeLocal|assumeUniversal) != 0
	local := !d.Zoned && styles&assumeUniversal == 0 && (zoned || t == offsetDateType)
	if local {
		v = value{n: v.n}.inOwnZone()
	}
	switch ok = instant(v) >= 0 && instant(v) <= lastTick; {
	case t == offsetDateType && styles&adjustToUniversal == 0:
		return v, ok
	case t == offsetDateType || !zoned:
		return value{n: instant(v)}, ok
	case styles&adjustToUniversal != 0 || styles&roundtripKind != 0 && !d.Local:
		return value{n: instant(v), x: utcKind}, ok
	}
	return value{n: instant(v)}.local(), ok
}

func (m *Machine) parseDate(t *typ, text value, culture *dotnet.Culture, styles int) (value, bool) {
	m.step(text.int())
	if d, ok := dotnet.ParseDate(text.string(), culture); ok {
		return styled(t, d, styles)
	}
	return value{}, false
}

func (m *Machine) parseExact(t *typ, text string, formats []value, culture *dotnet.Culture, styles int) (value, bool) {
	var today time.Time
	if styles&noCurrentDate == 0 {
		today = time.Now()
	}
	if styles&(allowLeadingWhite|allowInnerWhite) != 0 {
		text = strings.TrimLeft(text, " \t\r\n")
	}
	if styles&allowTrailingWhite != 0 {
		text = strings.TrimRight(text, " \t\r\n")
	}
	for _, format := range formats {
		m.step(1 + len(text))
		f, err := m.dateFormat(format.string(), culture)
		if err != nil || format.length() == 0 {
			continue
		}
		if d, ok := f.ParseOn([]byte(text), today, styles&allowInnerWhite != 0); ok {
			d.Zoned = d.Zoned || strings.HasSuffix(format.string(), "Z") && !strings.HasSuffix(format.string(), `\Z`)
			return styled(t, d, styles)
		}
	}
	return value{}, false
}

func mustDate(v value, ok bool) value {
	if !ok {
		throw("FormatException", "String was not recognized as a valid DateTime.")
	}
	return v
}

func daysIn(year, month int) int {
	return time.Date(year, time.Month(month+1), 0, 0, 0, 0, 0, time.UTC).Day()
}

func addMonths(v value, months int) value {
	year, month, day := v.clock().Date()
	months += year*12 + int(month) - 1
	inRange(months >= 12 && months < 120_000)
	date, _ := dotnet.Clock(months/12, months%12+1, min(day, daysIn(months/12, months%12+1)), 0, 0, 0, 0)
	return value{n: ticksOf(date) + v.n%dotnet.Day, x: v.x}
}

// interval is a number of some unit, to the nearest millisecond.
func interval(count float64, unit int64) (ticks int64, ok bool) {
	milliseconds := math.Round(count * float64(unit/dotnet.Millisecond))
	return int64(milliseconds) * dotnet.Millisecond, math.Abs(milliseconds) <= math.MaxInt64/dotnet.Millisecond
}

var timeUnits = map[string]int64{
	"Days": dotnet.Day, "Hours": dotnet.Hour, "Minutes": dotnet.Minute, "Seconds": dotnet.Second, "Milliseconds": dotnet.Millisecond,
}

// dateAt reads the numbers of a constructor.
func (c call) dateAt() value {
	clock, exists := dotnet.Clock(c.int(0), c.int(1), c.int(2), c.int(3), c.int(4), c.int(5), c.int(6)*1e6)
	if !exists || uint(c.int(6)) > 999 {
		throw("ArgumentOutOfRangeException", "Year, Month, and Day parameters describe an un-representable DateTime.")
	}
	return value{n: ticksOf(clock)}
}

func now() int64 { return ticksOf(time.Now()) }

// calendar gives a type what DateTime and DateTimeOffset both have.
func (l library) calendar(t *typ) {
	l.constant(t, "MinValue", t, value{})
	l.constant(t, "MaxValue", t, value{n: lastTick})
	for name, part := range map[string]func(time.Time) int{
		"int Year": time.Time.Year, "int Day": time.Time.Day, "int Hour": time.Time.Hour, "int Minute": time.Time.Minute, "int Second": time.Time.Second,
		"int DayOfYear": time.Time.YearDay, "int Month": func(t time.Time) int { return int(t.Month()) },
		"int Millisecond": func(t time.Time) int { return t.Nanosecond() / 1e6 }, "DayOfWeek DayOfWeek": func(t time.Time) int { return int(t.Weekday()) },
	} {
		l.add(t, name, func(c call) value { return intValue(part(c.at(0).clock())) })
	}
	l.add(t, "long Ticks", func(c call) value { return value{n: c.at(0).n} })
	l.add(t, "TimeSpan TimeOfDay", func(c call) value { return value{n: c.at(0).n % dotnet.Day} })
	for name, unit := range timeUnits {
		l.add(t, "$ Add"+name+"(double)", func(c call) value {
			ticks, ok := interval(c.float(1), unit)
			inRange(ok)
			return c.at(0).plus(ticks)
		})
	}
	l.add(t, "$ AddMonths(int)", func(c call) value { return addMonths(c.at(0), c.int(1)) })
	l.add(t, "$ AddYears(int)", func(c call) value { return addMonths(c.at(0), 12*c.int(1)) })
	l.add(t, "$ AddTicks(long)", func(c call) value { return c.at(0).plus(c.at(1).n) })
	l.operator(t, "$", "+", "Add", "TimeSpan", func(c call) value { return c.at(0).plus(c.at(1).n) })
	l.operator(t, "$", "-", "Subtract", "TimeSpan", func(c call) value { return c.at(0).plus(-c.at(1).n) })
	l.operator(t, "TimeSpan", "-", "Subtract", "$", func(c call) value {
		if t == offsetDateType {
			return value{n: instant(c.at(0)) - instant(c.at(1))}
		}
		return value{n: c.at(0).n - c.at(1).n}
	})
	l.add(t, "static $ Parse(string,[IFormatProvider],[DateTimeStyles])", func(c call) value {
		return mustDate(c.parseDate(t, c.given(0), cultureOf(c.at(1)), c.int(2)))
	})
	l.add(t, "static bool TryParse(string,[IFormatProvider],[DateTimeStyles],out $)", func(c call) value {
		return c.tried(c.parseDate(t, c.at(0), cultureOf(c.at(1)), c.int(2)))
	})
	for _, formats := range []string{"string", "string[]"} {
		read := func(c call) (value, bool) {
			if formats == "string" {
				return c.parseExact(t, c.at(0).string(), []value{c.at(1)}, cultureOf(c.at(2)), c.int(3))
			}
			return c.parseExact(t, c.at(0).string(), itemsOf(c.at(1)), cultureOf(c.at(2)), c.int(3))
		}
		l.add(t, "static $ ParseExact(string,"+formats+",IFormatProvider,[DateTimeStyles])", func(c call) value {
			c.given(0)
			return mustDate(read(c))
		})
		l.add(t, "static bool TryParseExact(string,"+formats+",IFormatProvider,DateTimeStyles,out $)", func(c call) value { return c.tried(read(c)) })
	}
}

// operator gives a type one, and the method that does the same.
func (l library) operator(t *typ, result, op, name, operand string, native func(call) value) {
	l.add(t, "static "+result+" "+op+"($,"+operand+")", native)
	l.add(t, result+" "+name+"("+operand+")", native)
}

func (l library) dates() {
	t := dateType
	l.calendar(t)
	l.add(t, "new(int,int,int,[int],[int],[int],[int],[DateTimeKind])", func(c call) value { return value{n: c.dateAt().n, x: c.at(7).n} })
	l.add(t, "new(long,[DateTimeKind])", func(c call) value { return value{x: c.at(1).n}.plus(c.at(0).n) })
	l.add(t, "static $ Now", func(call) value { return value{n: now()}.local() })
	l.add(t, "static $ UtcNow", func(call) value { return value{n: now(), x: utcKind} })
	l.add(t, "static $ Today", func(call) value { return value{n: value{n: now()}.local().n / dotnet.Day * dotnet.Day, x: localKind} })
	l.add(t, "$ Date", func(c call) value { return c.at(0).plus(-c.at(0).n % dotnet.Day) })
	l.add(t, "bool IsDaylightSavingTime()", func(c call) value { return boolValue(c.at(0).universal().clock().In(c.at(0).zone()).IsDST()) })
	l.add(t, "DateTimeKind Kind", func(c call) value { return value{n: c.at(0).x} })
	l.add(t, "$ ToUniversalTime()", func(c call) value { return c.at(0).universal() })
	l.add(t, "$ ToLocalTime()", func(c call) value { return c.at(0).local() })
	l.add(t, "static $ SpecifyKind($,DateTimeKind)", func(c call) value { return value{n: c.at(0).n, x: c.at(1).n} })
	l.add(t, "static bool IsLeapYear(int)", func(c call) value { return boolValue(daysIn(c.int(0), 2) == 29) })
	l.add(t, "static int DaysInMonth(int,int)", func(c call) value {
		inRange(c.int(0) >= 1 && c.int(0) <= 9999 && c.int(1) >= 1 && c.int(1) <= 12)
		return intValue(daysIn(c.int(0), c.int(1)))
	})
	for name, format := range map[string]string{"ShortDate": "d", "LongDate": "D", "ShortTime": "t", "LongTime": "T"} {
		l.add(t, "string To"+name+"String()", func(c call) value { return c.format(t, c.at(0), format, dotnet.Invariant) })
	}
	const oleEpoch = 693_593 * dotnet.Day
	l.add(t, "static $ FromOADate(double)", func(c call) value {
		days, part := math.Modf(c.float(0))
		ticks, ok := interval(days+math.Abs(part), dotnet.Day)
		inRange(ok)
		return value{n: oleEpoch}.plus(ticks)
	})
	l.add(t, "double ToOADate()", func(c call) value {
		days, part := (c.at(0).n/dotnet.Day*dotnet.Day-oleEpoch)/dotnet.Millisecond, c.at(0).n%dotnet.Day/dotnet.Millisecond
		if days < 0 {
			part = -part
		}
		return floatValue(float64(days+part) / (dotnet.Day / dotnet.Millisecond))
	})
	l.add(cultureType, "Calendar Calendar", func(call) value { return hold(gregorianType, 0) })
	l.add(gregorianType, "new()", func(call) value { return hold(gregorianType, 0) })
	l.add(calendarType, "int GetDayOfYear(DateTime)", func(c call) value { return intValue(c.at(1).clock().YearDay()) })
	l.add(calendarType, "DayOfWeek GetDayOfWeek(DateTime)", func(c call) value { return intValue(int(c.at(1).clock().Weekday())) })
	l.add(calendarType, "int GetWeekOfYear(DateTime,CalendarWeekRule,DayOfWeek)", func(c call) value {
		inRange(uint(c.int(2)) < 3 && uint(c.int(3)) < 7)
		return intValue(weekOfYear(c.at(1).clock(), [...]int{1, 7, 4}[c.int(2)], c.int(3)))
	})
	l.offsetDates()
}

// weekOfYear counts from the first week that has some days in the year.
func weekOfYear(t time.Time, least, firstDay int) int {
	day := t.YearDay() - 1
	start := -((int(t.Weekday())-firstDay-day)%7 + 7) % 7
	if 7+start < least {
		start += 7
	}
	if day < start {
		return weekOfYear(t.AddDate(0, 0, -day-1), least, firstDay)
	}
	return (day-start)/7 + 1
}

func withOffset(clock, offset value) value {
	inRange(offset.n%dotnet.Minute == 0 && max(offset.n, -offset.n) <= 14*dotnet.Hour)
	return value{n: clock.n, x: offset.n / dotnet.Minute}
}

func (l library) offsetDates() {
	t := offsetDateType
	l.calendar(t)
	l.add(t, "new(DateTime)", func(c call) value { return c.at(0).inOwnZone() })
	l.add(t, "new(DateTime,TimeSpan)", func(c call) value { return withOffset(c.at(0), c.at(1)) })
	l.add(t, "new(int,int,int,int,int,int,[int],TimeSpan)", func(c call) value { return withOffset(c.dateAt(), c.at(7)) })
	l.add(t, "static $ Now", func(call) value { return value{n: now()}.inZone(localZone) })
	l.add(t, "static $ UtcNow", func(call) value { return value{n: now()} })
	l.add(t, "DateTime DateTime", func(c call) value { return value{n: c.at(0).n} })
	l.add(t, "DateTime Date", func(c call) value { return value{n: c.at(0).n / dotnet.Day * dotnet.Day} })
	l.add(t, "DateTime UtcDateTime", func(c call) value { return value{n: instant(c.at(0)), x: utcKind} })
	l.add(t, "DateTime LocalDateTime", func(c call) value { return value{n: instant(c.at(0))}.local() })
	l.add(t, "TimeSpan Offset", func(c call) value { return value{n: c.at(0).x * dotnet.Minute} })
	l.add(t, "$ ToLocalTime()", func(c call) value { return c.at(0).inZone(localZone) })
	l.add(t, "$ ToUniversalTime()", func(c call) value { return value{n: instant(c.at(0))} })
	l.add(t, "$ ToOffset(TimeSpan)", func(c call) value { return withOffset(value{n: instant(c.at(0))}.plus(c.at(1).n), c.at(1)) })
	for _, name := range []string{"Seconds", "Milliseconds"} {
		unit := timeUnits[name]
		epoch := unixSeconds * dotnet.Second / unit
		l.add(t, "long ToUnixTime"+name+"()", func(c call) value { return value{n: instant(c.at(0))/unit - epoch} })
		l.add(t, "static $ FromUnixTime"+name+"(long)", func(c call) value {
			inRange(c.at(0).n >= -epoch && c.at(0).n <= lastTick/unit-epoch)
			return value{n: (c.at(0).n + epoch) * unit}
		})
	}
}
