package schedule

import (
	"slices"
	"time"
)

// A Window is BizTalk's service window. A nil one is always open.
type Window struct {
	Zone *time.Location
	// From and To are times on the clock. If To is not after From, it is on the next day.
	From, To time.Duration
	// Days are those on which it opens; none means all.
	Days []time.Weekday
	// First and Last, unless zero, are the first and last dates on which it opens, at midnight UTC.
	First, Last time.Time
}

// Opens returns now if the window is open, or else when it next opens, or zero if it never will.
func (w *Window) Opens(now time.Time) time.Time {
	opens, _ := w.Next(now)
	return opens
}

// Next returns what Opens does, and when that spell ends, or zero if there is no window.
func (w *Window) Next(now time.Time) (opens, closes time.Time) {
	if w == nil {
		return now, time.Time{}
	}
	y, m, d := now.In(w.Zone).Date()
	day := time.Date(y, m, d-1, 0, 0, 0, 0, time.UTC) // yesterday's may still be open
	if day.Before(w.First) {
		day = w.First
	}
	length := w.To
	if w.To <= w.From {
		length += 24 * time.Hour
	}
	for ; w.Last.IsZero() || !day.After(w.Last); day = day.AddDate(0, 0, 1) {
		if len(w.Days) > 0 && !slices.Contains(w.Days, day.Weekday()) {
			continue
		}
		if opens, closes = w.onClock(day.Add(w.From)), w.onClock(day.Add(length)); now.Before(opens) {
			return opens, closes
		} else if now.Before(closes) {
			return now, closes
		}
	}
	return time.Time{}, time.Time{}
}

// onClock returns when the zone's clocks read what t does in UTC.
func (w *Window) onClock(t time.Time) time.Time {
	return time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), 0, w.Zone)
}
