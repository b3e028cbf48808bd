package importer

import (
	"fmt"
	"strings"
	"time"

	"github.com/sheaf-engine/sheaf/internal/dotnet"
	"github.com/sheaf-engine/sheaf/internal/schedule"
)

// moment reads an xs:dateTime. One with no offset is in UTC.
func (s settings) moment(name string) time.Time {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05"} {
		if t, err := time.Parse(layout, s.text(name)); err == nil {
			return t
		}
	}
	s.unreadable(name, "a date and a time")
	return time.Time{}
}

// hours converts the times of a window, whose dates are filler. They are in its zone if it has one, and otherwise become UTC.
func (s settings) hours(from, to string) []*node {
	clock := func(key, name string) *node {
		t := s.moment(name)
		if zone := s.text("ScheduleTimeZone"); zone == "" || zone == "UTC" {
			t = t.UTC()
		}
		return text(key, strings.TrimSuffix(t.Format(time.TimeOnly), ":00"))
	}
	return []*node{clock("from", from), clock("to", to)}
}

const inUTC = "its service window is in UTC, as the binding file names no zone; compare it with BizTalk's console, and add zone to follow daylight saving"

func sendWindow(s settings) *node {
	if !s.flag("ServiceWindowEnabled", false) {
		return nil
	}
	s.part.note(inUTC)
	return group("window", s.hours("FromTime", "ToTime")...)
}

func receiveWindow(s settings) *node {
	n, first := group("window"), ""
	if s.flag("ReceiveLocationStartDateEnabled", false) {
		first = s.moment("ReceiveLocationStartDate").Format(time.DateOnly)
	}
	recurrence, every := s.text("ScheduleRecurrenceType"), max(1, s.number("ScheduleRecurrenceInterval", 1))
	recurs, daily := recurrence != "" && recurrence != "None", recurrence == "Day" && every == 1
	if s.flag("ReceiveLocationServiceWindowEnabled", false) {
		n.add(s.hours("ReceiveLocationFromTime", "ReceiveLocationToTime")...)
		if recurs && s.text("ScheduleRecurenceFrom") != "" && s.moment("ScheduleRecurenceFrom").Year() > 2000 {
			first = max(first, s.moment("ScheduleRecurenceFrom").Format(time.DateOnly))
		}
		if days := weekdays(s.text("ScheduleDaysOfWeek")); recurrence == "Week" && every == 1 && len(days) > 0 {
			n.add(list("days", days))
		} else if recurs && !daily {
			s.part.hold("its window recurs by %.10s with an interval of %d%s, which sheaf's cannot; choose the days with cron, under schedule",
				strings.ToLower(recurrence), every, s.chosenDays())
		}
	} else if recurs && !daily {
		s.part.note("its recurrence is left out, as its service window is not enabled")
	}
	if n.add(optional("first", first)); s.flag("ReceiveLocationEndDateEnabled", false) {
		n.add(text("last", s.moment("ReceiveLocationEndDate").Format(time.DateOnly)))
	}
	if len(n.keys) == 0 {
		return nil
	}
	n.add(optional("zone", s.zone()))
	return n
}

func weekdays(flags string) (days []string) {
	for day := range time.Weekday(7) {
		if name := ((day + 1) % 7).String(); strings.Contains(flags, name) {
			days = append(days, name[:3])
		}
	}
	return days
}

func (s settings) chosenDays() (chosen string) {
	for _, name := range []string{"Months", "MonthDays", "DaysOfWeek", "OrdinalType", "OrdinalDayOfWeek", "LastDayOfMonth"} {
		if value := s.text("Schedule" + name); value != "" && value != "None" && value != "false" {
			chosen += fmt.Sprintf(" (%s %.200s)", name, value)
		}
	}
	return chosen
}

// zone returns the IANA name of a location's, or "" for UTC.
func (s settings) zone() string {
	id := s.text("ScheduleTimeZone")
	if id == "" {
		s.part.note(inUTC)
	}
	if id == "" || id == "UTC" {
		return ""
	}
	name := dotnet.ZoneName(id)
	zone, err := schedule.Zone(name)
	if name == "" || err != nil {
		s.part.hold("its time zone, %.60s, is not known; give window.zone its IANA name", id)
		return ""
	}
	year := time.Now().Year()
	_, winter := time.Date(year, time.January, 1, 0, 0, 0, 0, zone).Zone()
	_, summer := time.Date(year, time.July, 1, 0, 0, 0, 0, zone).Zone()
	switch standard := min(winter, summer); {
	case winter == summer || s.flag("ScheduleAutoAdjustToDaylightSaving", false):
	case standard%3600 == 0:
		return fmt.Sprintf("Etc/GMT%+d", -standard/3600) // whose sign is the reverse of the offset's
	default:
		s.part.hold("its window ignored daylight saving, which %s follows; give its times in UTC, or accept that", name)
	}
	return name
}
