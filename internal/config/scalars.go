package config

import (
	"errors"
	"math"
	"reflect"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/sheaf-engine/sheaf/internal/lazy"
)

type (
	// A Size is a number of bytes.
	Size int64
	// A Rate is in messages a second.
	Rate float64
	// A Clock is a time of day, since midnight.
	Clock time.Duration
	// A Date is a day, at midnight UTC.
	Date time.Time
	// A Weekday is a day of the week.
	Weekday time.Weekday
)

// A scalar is a type that is written as one piece of text.
type scalar struct {
	expected string   // for messages
	json     []string // the JSON types that may spell it
	parse    func(text string) (reflect.Value, error)
}

func define[T any](all map[reflect.Type]scalar, expected, json string, parse func(string) (T, error)) {
	all[reflect.TypeFor[T]()] = scalar{expected, strings.Fields(json), func(text string) (reflect.Value, error) {
		v, err := parse(text)
		return reflect.ValueOf(v), err
	}}
}

var errScalar = errors.New("not a value of this type")

var scalars = sync.OnceValue(func() map[reflect.Type]scalar {
	all := map[reflect.Type]scalar{}
	define(all, "text", "string number boolean", func(text string) (string, error) { return text, nil })
	define(all, "true or false", "boolean", parseBool)
	define(all, "a whole number", "integer", func(text string) (int, error) {
		n, err := strconv.ParseUint(text, 10, 31)
		return int(n), err
	})
	define(all, "a duration with its unit, such as 500ms, 30s, 10m, 2h or 7d", "string integer", parseDuration)
	define(all, "a size, such as 256MiB or 10GB", "string integer", func(text string) (Size, error) {
		n, err := humanize.ParseBytes(text)
		if n == 0 || n > math.MaxInt64 || strings.Contains(text, ",") {
			return 0, errScalar
		}
		return Size(n), err
	})
	define(all, "a rate, such as 100/s, 600/m or 5/10s", "string", parseRate)
	define(all, "a time on the 24-hour clock, such as 08:30", "string", parseClock)
	define(all, "a date, such as 2031-03-09", "string", func(text string) (Date, error) {
		t, err := time.Parse(time.DateOnly, text)
		return Date(t), err
	})
	define(all, "a day of the week, such as Mon", "string", func(text string) (Weekday, error) {
		for day := range time.Weekday(7) {
			if len(text) >= 3 && strings.HasPrefix(strings.ToLower(day.String()), strings.ToLower(text)) {
				return Weekday(day), nil
			}
		}
		return 0, errScalar
	})
	return all
})

func parseBool(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		return true, nil
	case "false", "no", "off":
		return false, nil
	}
	return false, errScalar
}

var days = lazy.Regexp(`^(\d{1,5})d(.*)$`)

func parseDuration(text string) (d time.Duration, err error) {
	if text = strings.ReplaceAll(text, " ", ""); strings.HasPrefix(text, "-") {
		return 0, errScalar
	}
	if m := days().FindStringSubmatch(text); m != nil {
		n, _ := strconv.Atoi(m[1])
		text = strconv.Itoa(24*n) + "h" + m[2]
	}
	return time.ParseDuration(text)
}

func parseRate(text string) (Rate, error) {
	count, per, _ := strings.Cut(strings.ReplaceAll(text, " ", ""), "/")
	if per != "" && per[0] > '9' {
		per = "1" + per
	}
	n, _ := strconv.ParseUint(count, 10, 63)
	d, err := parseDuration(per)
	if n == 0 || d == 0 {
		return 0, errScalar
	}
	return Rate(float64(n) / d.Seconds()), err
}

func parseClock(text string) (Clock, error) {
	if strings.Count(text, ":") == 1 {
		text += ":00"
	}
	if text == "24:00:00" {
		return 0, nil
	}
	t, err := time.Parse(time.TimeOnly, text)
	return Clock(t.Sub(t.Truncate(24 * time.Hour))), err
}
