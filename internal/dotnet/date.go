package dotnet

import (
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// DateFormat reads a format as DateTime.ToString does, for which a lone letter is a standard one.
func (c *Culture) DateFormat(format string) (*DateFormat, error) {
	switch format {
	case "d":
		format = c.ShortDate
	case "D":
		format = c.LongDate
	case "f":
		format = c.LongDate + " " + c.ShortTime
	case "F", "U":
		format = c.LongDate + " " + c.LongTime
	case "g":
		format = c.ShortDate + " " + c.ShortTime
	case "G", "":
		format = c.ShortDate + " " + c.LongTime
	case "m", "M":
		format = c.MonthDay
	case "t":
		format = c.ShortTime
	case "T":
		format = c.LongTime
	case "y", "Y":
		format = c.YearMonth
	case "o", "O":
		return ParseDateFormat("yyyy-MM-ddTHH:mm:ss.fffffffK")
	case "r", "R":
		return ParseDateFormat("ddd, dd MMM yyyy HH:mm:ss 'GMT'")
	case "s":
		return ParseDateFormat("yyyy-MM-ddTHH:mm:ss")
	case "u":
		return ParseDateFormat("yyyy-MM-dd HH:mm:ssZ")
	}
	f, err := c.customDateFormat(format)
	if err != nil || len(format) == 1 {
		return nil, errNumber
	}
	return f, nil
}

// Clock returns a reading, and whether there is such a one.
func Clock(year, month, day, hour, minute, second, nanos int) (t time.Time, exists bool) {
	t = time.Date(year, time.Month(month), day, hour, minute, second, nanos, time.UTC)
	return t, year > 0 && year < 10000 && month > 0 && month <= 12 && uint(day-1) < 31 && t.Day() == day &&
		uint(hour) < 24 && uint(minute) < 60 && uint(second) < 60
}

// hourOfDay applies a half of the day, unless that is -1. It returns -1 if the two disagree.
func hourOfDay(hour, half int) int {
	if half >= 0 && hour <= 12 {
		return hour%12 + 12*half
	} else if half == 0 {
		return -1
	}
	return hour
}

func fullYear(short int) int {
	if short < 30 {
		return 2000 + short
	}
	return 1900 + short
}

// completeDate fills in the parts that are -1.
func completeDate(year, month, day int, today time.Time) (int, int, int) {
	if year < 0 && month < 0 && day < 0 {
		return today.Year(), int(today.Month()), today.Day()
	} else if year < 0 {
		year = today.Year()
	}
	return year, max(month, -month), max(day, -day)
}

// looseDate is what has been found so far in a date of no set format.
type looseDate struct {
	dateReader
	DateTime
	culture              *Culture
	numbers              []int
	yearAt, monthAt      int // how many numbers came before one of three digits or more, and before a month's name; or -1
	month, weekday, half int
	clock                [4]int
	timed                bool
}

// ParseDate is DateTime.Parse, which takes most ways of writing a date or a time.
func ParseDate(text string, c *Culture) (DateTime, bool) {
	var room [4]int
	l := looseDate{dateReader: dateReader{[]byte(text), true}, culture: c, numbers: room[:0], yearAt: -1, monthAt: -1, weekday: -1, half: -1}
	for l.ok && len(l.rest) > 0 && len(l.numbers) <= 3 {
		switch first := l.rest[0]; {
		case first-'0' <= 9:
			l.figures()
		case first == '+' || first == '-' && (len(l.numbers) == 3 || l.timed && (len(l.numbers) == 0 || l.monthAt >= 0)):
			l.offset()
		case strings.IndexByte(white+",./-\x00", first) >= 0:
			l.rest = l.rest[1:]
			l.ok = first <= ' ' || !l.accept(string(first))
		default:
			l.word()
		}
	}
	year, month, day := l.date()
	if year < 0 {
		year, month, day = completeDate(year, month, day, time.Now())
	}
	clock, exists := Clock(year, month, max(day, -day), hourOfDay(l.clock[0], l.half), l.clock[1], l.clock[2], l.clock[3])
	l.Clock = clock
	return l.DateTime, l.ok && exists && (l.weekday < 0 || l.weekday == int(clock.Weekday()))
}

func (l *looseDate) figures() {
	before := len(l.rest)
	n := l.number(1, 9)
	digits := before - len(l.rest)
	next := strings.ToUpper(strings.TrimLeft(string(l.rest[:min(len(l.rest), 4)]), " "))
	switch {
	case strings.HasPrefix(next, ":") || strings.HasPrefix(next, "AM") || strings.HasPrefix(next, "PM"):
		l.ok, l.timed, l.clock[0] = !l.timed && digits <= 2, true, n
		for i := 1; i < 3 && l.accept(":"); i++ {
			if l.clock[i] = l.number(1, 2); i == 2 && l.accept(".") {
				l.fractionOfSecond()
			}
		}
	case digits > 2:
		l.ok, l.yearAt = l.yearAt < 0, len(l.numbers)
		fallthrough
	default:
		l.numbers = append(l.numbers, n)
	}
}

func (l *looseDate) fractionOfSecond() {
	size := len(l.rest) - len(strings.TrimLeft(string(l.rest), "0123456789"))
	fraction, _ := strconv.ParseFloat("0."+string(l.rest[:size]), 64)
	l.clock[3], l.rest, l.ok = int(fraction*1e7+0.5)*100, l.rest[size:], l.ok && size > 0
}

func (l *looseDate) offset() {
	west := l.rest[0] == '-'
	l.rest = l.rest[1:]
	before := len(l.rest)
	hours, minutes := l.number(1, 4), 0
	if before-len(l.rest) > 2 {
		hours, minutes = hours/100, hours%100
	} else if l.accept(":") {
		minutes = l.number(1, 2)
	}
	l.ok = l.ok && !l.Zoned && minutes < 60 && hours*60+minutes <= 14*60
	if l.Zoned, l.Local, l.Offset = true, true, hours*60+minutes; west {
		l.Offset = -l.Offset
	}
}

func (l *looseDate) word() {
	word := string(l.rest[:min(len(l.rest), 24)])
	if end := strings.IndexFunc(word, func(r rune) bool { return !unicode.IsLetter(r) }); end >= 0 {
		word = word[:end]
	}
	l.rest = l.rest[len(word):]
	among := func(lists ...[]string) int {
		for _, names := range lists {
			if i := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(strings.TrimSuffix(name, "."), word) }); i >= 0 {
				return i
			}
		}
		return -1
	}
	c := l.culture
	if among([]string{"T"}) == 0 {
		l.ok = !l.timed && len(l.rest) > 0 && l.rest[0]-'0' <= 9
	} else if among([]string{"Z", "GMT"}) >= 0 {
		l.ok, l.Zoned = !l.Zoned, true
	} else if half := among(Invariant.Halves); half >= 0 {
		l.ok, l.half = l.half < 0, half
	} else if month := among(c.Months, c.ShortMonths, Invariant.Months, Invariant.ShortMonths); month >= 0 {
		l.ok, l.month, l.monthAt = l.monthAt < 0, month+1, len(l.numbers)
	} else {
		l.weekday = among(c.Days, c.ShortDays, Invariant.Days, Invariant.ShortDays)
		l.ok = l.weekday >= 0
	}
}

// date settles which number is which. What is missing is -1.
func (l *looseDate) date() (year, month, day int) {
	n, short := l.numbers, l.culture.ShortDate
	dayFirst, yearFirst := strings.IndexByte(short, 'd') < strings.IndexByte(short, 'M'), short[0] == 'y'
	if year = -1; l.yearAt >= 0 {
		year = n[l.yearAt]
		n = slices.Delete(n, l.yearAt, l.yearAt+1)
	} else if last := len(n) - 1; last == 2 || last == 1 && l.monthAt >= 0 {
		if yearFirst || l.monthAt >= 0 && n[0] > 31 {
			year, n, l.yearAt = fullYear(n[0]), n[1:], 0
		} else {
			year, n = fullYear(n[last]), n[:last]
		}
	}
	switch named := l.monthAt >= 0; {
	case named && len(n) == 1 && year < 0 && n[0] > 31:
		return fullYear(n[0]), l.month, -1
	case named && len(n) == 1:
		return year, l.month, n[0]
	case named && len(n) == 0 && year >= 0:
		return year, l.month, -1
	case named:
	case len(n) == 2 && dayFirst && l.yearAt != 0:
		return year, n[1], n[0]
	case len(n) == 2:
		return year, n[0], n[1]
	case len(n) == 1 && year >= 0:
		return year, n[0], -1
	case len(n) == 0 && year < 0 && l.timed:
		return -1, -1, -1
	}
	return 0, 0, 0
}
