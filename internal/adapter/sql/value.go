package sql

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/sheaf-engine/sheaf/internal/lazy"
	"github.com/sheaf-engine/sheaf/internal/xml/scan"
)

// A value is spelt as XML Schema spells it, but for binary, which is the bytes themselves.
// No number or time passes through a type that could round it.
type value struct {
	text []byte // nil is NULL
	kind kind
}

type kind uint8

const (
	untyped kind = iota
	textual
	markup
	guid
	integer
	bits // an integer that MySQL gives as bytes
	decimal
	float
	boolean
	date
	clock
	dateTime
	zoned // a dateTime that has a zone
	binary
	cursor
)

var schemaTypes = map[kind]string{
	integer: "integer", bits: "integer", decimal: "decimal", float: "double", boolean: "boolean",
	date: "date", clock: "time", dateTime: "dateTime", zoned: "dateTime", binary: "base64Binary",
}

// schemaType names its type in XML Schema. WCF-SQL makes a time of day a duration.
func (k kind) schemaType(durations bool) string {
	if k == clock && durations {
		return "duration"
	}
	return cmp.Or(schemaTypes[k], "string")
}

// typeNames are those that mean the same wherever they are found.
var typeNames = map[kind]string{
	textual:  "text char varchar nchar nvarchar ntext varchar2 clob character tinytext mediumtext longtext",
	markup:   "xml",
	guid:     "uniqueidentifier",
	integer:  "int integer tinyint smallint mediumint bigint",
	decimal:  "decimal numeric number money smallmoney",
	float:    "float real double ibfloat ibdouble binary_float binary_double",
	boolean:  "boolean bool bit",
	date:     "date",
	clock:    "time",
	dateTime: "datetime datetime2 smalldatetime timestamp timestampdty",
	zoned:    "datetimeoffset timestamptz timestamptz_dty timestampltz_dty timestampeltz",
	binary:   "binary varbinary image blob tinyblob mediumblob longblob geometry geography hierarchyid vector raw longraw longvarraw varraw ocibloblocator",
	cursor:   "ref",
}

// kindOf reads a type's name, such as DECIMAL(9,2) or UNSIGNED INT.
func (d *dialect) kindOf(typeName string) kind {
	name := strings.TrimPrefix(strings.ToLower(typeName), "unsigned ")
	if k, ok := d.types[name]; ok {
		return k
	}
	name = name[:strings.IndexAny(name+" ", " (")]
	if k, ok := d.types[name]; ok {
		return k
	}
	for k, names := range typeNames {
		if strings.Contains(" "+names+" ", " "+name+" ") {
			return k
		}
	}
	return untyped
}

func textValue(text string) value { return value{append([]byte{}, text...), textual} }

// as converts a message's text for a column or parameter. What it does not recognise is left for the database to judge.
func (v value) as(k kind) (value, error) {
	if v.text == nil || k <= markup {
		if k != untyped {
			v.kind = k
		}
		return v, nil
	}
	if v.kind == binary {
		return v, nil
	}
	text := scan.TrimSpace(v.text)
	switch {
	case k == binary:
		data, err := base64.StdEncoding.AppendDecode([]byte{}, bytes.Join(bytes.Fields(text), nil))
		if err != nil {
			return v, badf("expected base64 but found %q", scan.Clip(text))
		}
		return value{data, binary}, nil
	case len(text) == 0: // as a flat file spells NULL
		text = nil
	case k == integer || k == bits || k == boolean:
		if string(text) == "true" {
			text = []byte("1")
		} else if string(text) == "false" {
			text = []byte("0")
		}
	case k == clock && text[0] == 'P':
		text = durationAsClock(text)
	case k == dateTime || k == date:
		text = withoutZone(text, k)
	}
	return value{text, k}, nil
}

const (
	dateLayout  = "2006-01-02"
	clockLayout = "15:04:05.999999999"
	localLayout = dateLayout + "T" + clockLayout
)

var midnight = lazy.Regexp(`^T00:00:00(\.0+)?($|[Z+-])`)

// withoutZone suits a time to a column that has no zone. As in BizTalk, one that has a zone becomes UTC.
func withoutZone(text []byte, k kind) []byte {
	const day = len(dateLayout)
	switch n := len(text); {
	case n < day || text[4] != '-':
	case n == day || text[day] == 'Z' || text[day] == '+' || text[day] == '-':
		if text = text[:day:day]; k == dateTime { // SQL Server reads a bare date by the session's language
			return append(text, "T00:00:00"...)
		}
	case k == date && midnight().Match(text[day:]):
		return text[:day]
	case text[n-1] == 'Z' || text[n-6] == '+' || text[n-6] == '-':
		if t, err := time.Parse(time.RFC3339Nano, string(text)); err == nil {
			return t.UTC().AppendFormat(nil, localLayout)
		}
	}
	return text
}

// WCF-SQL spells a time of day as a duration.
var durationOfDay = lazy.Regexp(`^PT(?:(\d\d?)H)?(?:(\d\d?)M)?(?:(\d\d?)(\.\d+)?S)?$`)

func durationAsClock(text []byte) []byte {
	if m := durationOfDay().FindSubmatch(text); m != nil {
		return fmt.Appendf(nil, "%02s:%02s:%02s%s", m[1], m[2], m[3], m[4])
	}
	return text
}

func clockAsDuration(text []byte) []byte {
	t, err := time.Parse(clockLayout, string(text))
	if err != nil {
		return text
	}
	return fmt.Appendf(nil, "PT%dH%dM%d%sS", t.Hour(), t.Minute(), t.Second(), t.Format(".999999999"))
}

// appendFloat uses an exponent only where it must, as XPath cannot read one.
func appendFloat(dst []byte, f float64, k kind, size int) []byte {
	switch abs := math.Abs(f); {
	case math.IsInf(f, 1):
		return append(dst, "INF"...)
	case math.IsInf(f, -1):
		return append(dst, "-INF"...)
	case k != decimal && (abs >= 1e21 || abs < 1e-7 && f != 0):
		return strconv.AppendFloat(dst, f, 'E', -1, size)
	}
	return strconv.AppendFloat(dst, f, 'f', -1, size)
}

// joinDateTime puts a T between date and time, in place.
func joinDateTime(text []byte) {
	if len(text) >= 19 && text[4] == '-' && text[10] == ' ' && text[16] == ':' {
		text[10] = 'T'
	}
}

func badf(format string, args ...any) error { return refusal{fmt.Errorf(format, args...), bad} }

func wrongf(format string, args ...any) error { return refusal{fmt.Errorf(format, args...), wrong} }
