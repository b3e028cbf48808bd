package dotnet

import (
	"strconv"
	"strings"

	"github.com/sheaf-engine/sheaf/internal/lazy"
)

// The units of a TimeSpan, in ticks.
const (
	Millisecond = 10_000
	Second      = 1000 * Millisecond
	Minute      = 60 * Second
	Hour        = 60 * Minute
	Day         = 24 * Hour
)

// FormatTimeSpan is TimeSpan.ToString.
func FormatTimeSpan(dst []byte, ticks int64, format string) ([]byte, error) {
	size := uint64(max(ticks, -ticks))
	if len(format) <= 1 {
		days, fraction := `d\.`, `\.fffffff`
		switch format {
		case "", "c", "t", "T":
			format = `hh\:mm\:ss`
		case "g":
			days, format, fraction = `d\:`, `h\:mm\:ss`, `\.FFFFFFF`
		case "G":
			days, format, fraction = "", `d\:hh\:mm\:ss\.fffffff`, ""
		default:
			return dst, errNumber
		}
		if size >= Day {
			format = days + format
		}
		if size%Second != 0 {
			format += fraction
		}
		if ticks < 0 {
			dst = append(dst, '-')
		}
	}
	for format != "" {
		first, t := format[0], token(format)
		count := len(format) - len(strings.TrimLeft(format, format[:1]))
		switch unit := strings.IndexByte("hms", first); {
		case first == 'd' && count <= 8:
			dst = appendPadded(dst, int(size/Day), count)
		case unit >= 0 && count <= 2:
			dst = appendPadded(dst, int([...]uint64{size % Day / Hour, size % Hour / Minute, size % Minute / Second}[unit]), count)
		case first == 'f' && count <= 7:
			dst = append(dst, appendPadded(nil, int(size%Second), 7)[:count]...)
		case first == 'F' && count <= 7:
			dst = append(dst, strings.TrimRight(string(appendPadded(nil, int(size%Second), 7)[:count]), "0")...)
		case first == '\\' || first == '%':
			dst, count = append(dst, t[1:]...), len(t)
		case first == '\'' || first == '"':
			dst, count = append(dst, strings.TrimSuffix(t[1:], t[:1])...), len(t)
		default:
			return dst, errNumber
		}
		format = format[count:]
	}
	return dst, nil
}

var timeSpan = lazy.Regexp(`^\s*(-)?(?:(\d+)|(?:(\d+)[.:])??(\d+):(\d+)(?::(\d+)(?:\.(\d{1,7}))?)?)\s*$`)

// ParseTimeSpan is TimeSpan.Parse.
func ParseTimeSpan(text string) (ticks int64, err error) {
	found := timeSpan().FindStringSubmatch(text)
	if found == nil {
		return 0, &Exception{"FormatException", "String was not recognized as a valid TimeSpan."}
	}
	parts := []string{found[2] + found[3], found[4], found[5], found[6], (found[7] + "0000000")[:7]}
	if hours, _ := strconv.Atoi(parts[1]); hours > 23 && parts[0] == "" && parts[3] != "" && found[7] == "" { // 24:00:00 is 24 days
		parts = []string{parts[1], parts[2], parts[3]}
	}
	for i, part := range parts {
		n, _ := strconv.ParseInt(part, 10, 64)
		if n >= [...]int64{10_675_199, 24, 60, 60, Second}[i] {
			return 0, &Exception{"OverflowException", "The TimeSpan could not be parsed because a part of it is out of range."}
		}
		ticks += n * [...]int64{Day, Hour, Minute, Second, 1}[i]
	}
	if found[1] != "" {
		ticks = -ticks
	}
	return ticks, nil
}
