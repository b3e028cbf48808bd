// Package dotnet follows .NET's rules for values. Nothing in it depends on the host's culture.
package dotnet

import (
	"bytes"
	"fmt"
	"strings"
	"time"
)

// A DateFormat is a custom date and time format, such as ddMMMyyyy.
type DateFormat struct {
	text    string
	parts   []datePart
	culture *Culture
}

// A datePart is a letter written count times, or else literal text.
type datePart struct {
	letter  byte
	count   int
	literal string
}

// ParseDateFormat reads a custom format. A lone letter is that component, not a standard format.
func ParseDateFormat(text string) (*DateFormat, error) { return Invariant.customDateFormat(text) }

func (c *Culture) customDateFormat(text string) (*DateFormat, error) {
	f := &DateFormat{text: text, culture: c}
	for rest := text; rest != ""; {
		part, length := datePart{literal: rest[:1]}, 1
		switch c := rest[0]; {
		case strings.IndexByte("yMdHhmsfFtzK", c) >= 0:
			length = len(rest) - len(strings.TrimLeft(rest, rest[:1]))
			if part = (datePart{letter: c, count: length}); length > 7 {
				return nil, fmt.Errorf("expected at most 7 of the letter %c together but found %d", c, length)
			}
		case c == '\'' || c == '"':
			var quoted []byte
			for ; length < len(rest) && rest[length] != c; length++ {
				if rest[length] == '\\' && length+1 < len(rest) {
					length++
				}
				quoted = append(quoted, rest[length])
			}
			if part.literal, length = string(quoted), length+1; length > len(rest) {
				return nil, fmt.Errorf("expected a closing %c", c)
			}
		case c == '\\' && len(rest) > 1:
			part.literal, length = rest[1:2], 2
		case c == '/':
			part.literal = f.culture.DateSeparator
		case c == ':':
			part.literal = f.culture.TimeSeparator
		case c == 'g':
			part.literal, length = "A.D.", len(rest)-len(strings.TrimLeft(rest, "g"))
		case c == '%':
			part.literal = ""
		}
		f.parts, rest = append(f.parts, part), rest[length:]
	}
	return f, nil
}

func (f *DateFormat) String() string { return f.text }

// A DateTime is a clock's reading, with its offset from UTC if that is known.
type DateTime struct {
	// Clock has the reading as its own, in UTC.
	Clock time.Time
	// Offset is in minutes east of UTC.
	Offset int
	Zoned  bool
	// Local means that the offset is in figures, even if it is zero.
	Local bool
}

// Parse reads text that fits the format exactly. What the format lacks is that of 2000-01-01T00:00:00.
func (f *DateFormat) Parse(text []byte) (d DateTime, ok bool) {
	return f.ParseOn(text, millennium, false)
}

var millennium = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

// ParseOn is Parse for a day, whose date a mere time gets, and whose year a date without one does.
// If it is spacious, any spaces may stand before each part.
func (f *DateFormat) ParseOn(text []byte, today time.Time, spacious bool) (d DateTime, ok bool) {
	r := dateReader{text, true}
	year, month, day, hour, minute, second, nanos, half, weekday := -1, -1, -1, -1, -1, -1, 0, -1, -1
	for i, p := range f.parts {
		if spacious {
			r.rest, p.literal = bytes.TrimLeft(r.rest, white), strings.TrimLeft(p.literal, white)
		}
		switch least := min(p.count, 2); {
		case p.letter == 'y' && p.count <= 2:
			r.set(&year, fullYear(r.number(least, 2)))
		case p.letter == 'y':
			r.set(&year, r.number(p.count, max(4, p.count)))
		case p.letter == 'M' && p.count > 2:
			r.set(&month, 1+r.name(p.names(f.culture)))
		case p.letter == 'M':
			r.set(&month, r.number(least, 2))
		case p.letter == 'd' && p.count > 2:
			weekday = r.name(p.names(f.culture))
		case p.letter == 'd':
			r.set(&day, r.number(least, 2))
		case p.letter == 'H':
			r.set(&hour, r.number(least, 2))
		case p.letter == 'h':
			r.set(&hour, r.number(least, 2))
			half = max(half, 0)
		case p.letter == 'm':
			r.set(&minute, r.number(least, 2))
		case p.letter == 's':
			r.set(&second, r.number(least, 2))
		case p.letter == 'f' || p.letter == 'F':
			nanos = r.fraction(p)
		case p.letter == 't':
			half = r.name([]string{p.half(f.culture, 0), p.half(f.culture, 1)})
		case p.letter == 'z' || p.letter == 'K':
			d.Local = !bytes.HasPrefix(r.rest, []byte("Z"))
			d.Offset, d.Zoned = r.zone(p)
		case !r.accept(p.literal):
			r.ok = r.ok && f.isOptionalPoint(i)
		}
	}
	hour, minute, second = hourOfDay(max(hour, 0), half), max(minute, 0), max(second, 0)
	year, month, day = completeDate(year, month, day, today)
	d.Clock, ok = Clock(year, month, day, hour, minute, second, nanos)
	return d, ok && r.ok && len(r.rest) == 0 && (weekday < 0 || weekday == int(d.Clock.Weekday()))
}

func (f *DateFormat) isOptionalPoint(i int) bool {
	return f.parts[i].literal == "." && i+1 < len(f.parts) && f.parts[i+1].letter == 'F'
}

// names returns those of the months or the days.
func (p datePart) names(c *Culture) []string {
	switch {
	case p.letter == 'M' && p.count == 3:
		return c.ShortMonths
	case p.letter == 'M':
		return c.Months
	case p.count == 3:
		return c.ShortDays
	}
	return c.Days
}

func (p datePart) half(c *Culture, i int) string {
	if p.count == 1 {
		return c.Halves[i][:min(1, len(c.Halves[i]))]
	}
	return c.Halves[i]
}

type dateReader struct {
	rest []byte
	ok   bool
}

func (r *dateReader) accept(literal string) bool {
	found := len(r.rest) >= len(literal) && bytes.EqualFold(r.rest[:len(literal)], []byte(literal))
	if found {
		r.rest = r.rest[len(literal):]
	}
	return found
}

// set gives a part its value. One that the format has twice, as yyyymmddHHmm does, must have the same both times.
func (r *dateReader) set(part *int, n int) {
	r.ok, *part = r.ok && (*part < 0 || *part == n), n
}

func (r *dateReader) number(least, most int) (n int) {
	i := 0
	for ; i < min(most, len(r.rest)) && r.rest[i]-'0' <= 9; i++ {
		n = 10*n + int(r.rest[i]-'0')
	}
	r.rest, r.ok = r.rest[i:], r.ok && i >= least
	return n
}

func (r *dateReader) name(among []string) int {
	for i, name := range among {
		if r.accept(name) {
			return i
		}
	}
	r.ok = false
	return 0
}

func (r *dateReader) fraction(p datePart) int {
	before, least := len(r.rest), p.count
	if p.letter == 'F' {
		least = 0
	}
	n := r.number(least, p.count)
	for range 9 - (before - len(r.rest)) {
		n *= 10
	}
	return n
}

func (r *dateReader) zone(p datePart) (minutes int, zoned bool) {
	if r.accept("Z") {
		return 0, true
	}
	west := r.accept("-")
	if !west && !r.accept("+") {
		r.ok = r.ok && p.letter == 'K'
		return 0, false
	}
	if minutes = 60 * r.number(1, 2); p.letter == 'K' || p.count > 2 {
		r.accept(":")
		minutes += r.number(2, 2)
	}
	if r.ok = r.ok && minutes <= 14*60; west {
		return -minutes, true
	}
	return minutes, true
}

// Append writes a value. One with no offset is in UTC, on any host.
func (f *DateFormat) Append(dst []byte, d DateTime) []byte {
	year, month, day := d.Clock.Date()
	hour, minute, second := d.Clock.Clock()
	for i, p := range f.parts {
		switch width := min(p.count, 2); {
		case p.letter == 'y' && p.count <= 2:
			dst = appendPadded(dst, year%100, width)
		case p.letter == 'y':
			dst = appendPadded(dst, year, p.count)
		case p.letter == 'M' && p.count > 2:
			dst = append(dst, p.names(f.culture)[month-1]...)
		case p.letter == 'M':
			dst = appendPadded(dst, int(month), width)
		case p.letter == 'd' && p.count > 2:
			dst = append(dst, p.names(f.culture)[d.Clock.Weekday()]...)
		case p.letter == 'd':
			dst = appendPadded(dst, day, width)
		case p.letter == 'H':
			dst = appendPadded(dst, hour, width)
		case p.letter == 'h':
			dst = appendPadded(dst, (hour+11)%12+1, width)
		case p.letter == 'm':
			dst = appendPadded(dst, minute, width)
		case p.letter == 's':
			dst = appendPadded(dst, second, width)
		case p.letter == 'f' || p.letter == 'F':
			from := len(dst)
			for dst = appendPadded(dst, d.Clock.Nanosecond(), 9)[:from+p.count]; p.letter == 'F' && len(dst) > from && dst[len(dst)-1] == '0'; {
				dst = dst[:len(dst)-1]
			}
			if len(dst) == from && i > 0 && f.isOptionalPoint(i-1) {
				dst = dst[:from-1]
			}
		case p.letter == 't':
			dst = append(dst, p.half(f.culture, hour/12)...)
		case p.letter == 'z' || p.letter == 'K':
			dst = d.appendZone(dst, p)
		default:
			dst = append(dst, p.literal...)
		}
	}
	return dst
}

func (d DateTime) appendZone(dst []byte, p datePart) []byte {
	sign, minutes := byte('+'), d.Offset
	switch {
	case p.letter == 'K' && !d.Zoned:
		return dst
	case p.letter == 'K' && minutes == 0 && !d.Local:
		return append(dst, 'Z')
	case p.letter == 'K':
		p.count = 3
	}
	if minutes < 0 {
		sign, minutes = '-', -minutes
	}
	if dst = appendPadded(append(dst, sign), minutes/60, min(p.count, 2)); p.count > 2 {
		dst = appendPadded(append(dst, ':'), minutes%60, 2)
	}
	return dst
}

func appendPadded(dst []byte, n, width int) []byte {
	if n > 9 || width > 1 {
		dst = appendPadded(dst, n/10, width-1)
	}
	return append(dst, byte('0'+n%10))
}
