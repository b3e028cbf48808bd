package csharp

import (
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // for a host that has none

	"github.com/sheaf-engine/sheaf/internal/dotnet"
)

var zoneType = reference("System.TimeZoneInfo", objectType, nil)

var zones sync.Map

// localZone is the host's, as in .NET.
var localZone = time.Local

func namedZone(name string) *time.Location {
	if zone, ok := zones.Load(name); ok {
		return zone.(*time.Location)
	}
	iana := dotnet.ZoneName(name)
	if name == "UTC" || strings.Contains(name, "/") {
		iana = name
	}
	zone, err := time.LoadLocation(iana)
	if err != nil || iana == "" {
		fail("sheaf has no time zone %q; give its name in the tz database, such as Europe/Oslo", name)
	}
	zones.Store(strings.Clone(name), zone)
	return zone
}

func zoneOf(v value) *time.Location { return *held[*time.Location](v) }

// offsetAt is in ticks.
func offsetAt(zone *time.Location, utc value) int64 {
	_, seconds := utc.clock().In(zone).Zone()
	return int64(seconds) * dotnet.Second
}

// toUTC takes a reading that comes twice for standard time, as .NET does, and reports whether it comes at all.
func toUTC(clock value, zone *time.Location) (utc value, exists bool) {
	before, after := offsetAt(zone, value{n: clock.n - dotnet.Day}), offsetAt(zone, value{n: clock.n + dotnet.Day})
	for _, offset := range []int64{min(before, after), max(before, after)} {
		if utc = (value{n: clock.n - offset, x: utcKind}); offsetAt(zone, utc) == offset {
			return utc, true
		}
	}
	return value{n: clock.n - min(before, after), x: utcKind}, false
}

func convertTime(clock value, from, to *time.Location) value {
	utc, exists := toUTC(clock, from)
	switch {
	case !exists:
		throw("ArgumentException", "The supplied DateTime represents an invalid time.")
	case to == localZone:
		utc.x = localKind
	case to != time.UTC:
		utc.x = 0
	}
	return utc.plus(offsetAt(to, utc))
}

// zone is the one that a DateTime's clock is in, unless a method is told of another.
func (v value) zone() *time.Location {
	if v.x == utcKind {
		return time.UTC
	}
	return localZone
}

// universal is ToUniversalTime.
func (v value) universal() value {
	utc, _ := toUTC(v, v.zone())
	return value{n: max(0, min(utc.n, lastTick)), x: utcKind}
}

// local is ToLocalTime.
func (v value) local() value {
	if v.x == localKind {
		return v
	}
	return value{n: max(0, min(v.n+offsetAt(localZone, v), lastTick)), x: localKind}
}

// inOwnZone makes a DateTimeOffset of a DateTime.
func (v value) inOwnZone() value {
	utc, _ := toUTC(v, v.zone())
	return value{n: v.n, x: (v.n - utc.n) / dotnet.Minute}
}

// inZone returns the same instant as a DateTimeOffset, on another clock.
func (v value) inZone(zone *time.Location) value {
	utc := value{n: instant(v)}
	minutes := offsetAt(zone, utc) / dotnet.Minute
	return value{n: utc.plus(minutes * dotnet.Minute).n, x: minutes}
}

func (l library) zones() {
	t := zoneType
	l.add(t, "static $ Utc", func(call) value { return hold(t, time.UTC) })
	l.add(t, "static $ Local", func(call) value { return hold(t, localZone) })
	l.add(t, "static $ FindSystemTimeZoneById(string)", func(c call) value { return hold(t, namedZone(c.string(0))) })
	l.add(t, "static DateTime ConvertTimeFromUtc(DateTime,$)", func(c call) value { return convertTime(c.at(0), time.UTC, zoneOf(c.given(1))) })
	l.add(t, "static DateTime ConvertTime(DateTime,$)", func(c call) value { return convertTime(c.at(0), c.at(0).zone(), zoneOf(c.given(1))) })
	l.add(t, "static DateTime ConvertTime(DateTime,$,$)", func(c call) value { return convertTime(c.at(0), zoneOf(c.given(1)), zoneOf(c.given(2))) })
	l.add(t, "static DateTime ConvertTimeToUtc(DateTime)", func(c call) value { return convertTime(c.at(0), c.at(0).zone(), time.UTC) })
	l.add(t, "static DateTime ConvertTimeToUtc(DateTime,$)", func(c call) value { return convertTime(c.at(0), zoneOf(c.given(1)), time.UTC) })
	l.add(t, "static DateTime ConvertTimeBySystemTimeZoneId(DateTime,string)", func(c call) value {
		return convertTime(c.at(0), c.at(0).zone(), namedZone(c.string(1)))
	})
	l.add(t, "static DateTime ConvertTimeBySystemTimeZoneId(DateTime,string,string)", func(c call) value {
		return convertTime(c.at(0), namedZone(c.string(1)), namedZone(c.string(2)))
	})
	l.add(t, "static DateTimeOffset ConvertTime(DateTimeOffset,$)", func(c call) value { return c.at(0).inZone(zoneOf(c.given(1))) })
	moment := func(c call) (utc value) {
		if c.at(1).x != 0 {
			return c.at(1).universal()
		}
		utc, _ = toUTC(c.at(1), zoneOf(c.at(0)))
		return utc
	}
	l.add(t, "TimeSpan GetUtcOffset(DateTime)", func(c call) value { return value{n: offsetAt(zoneOf(c.at(0)), moment(c))} })
	l.add(t, "bool IsDaylightSavingTime(DateTime)", func(c call) value { return boolValue(moment(c).clock().In(zoneOf(c.at(0))).IsDST()) })
}
