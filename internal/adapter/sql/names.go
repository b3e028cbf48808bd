package sql

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/sheaf-engine/sheaf/internal/lazy"
	"github.com/sheaf-engine/sheaf/internal/xml/scan"
)

// elementName spells a column's name as SQL Server does in XML: Unit Price is Unit_x0020_Price.
func elementName(name string) string {
	var out []byte
	for i, r := range name {
		legal := scan.IsName(string(r)) || i > 0 && scan.IsName("_"+string(r))
		switch {
		case legal && !escapedChar().MatchString(name[i:]) && (i > 0 || name != "xmlns"):
			out = append(out, string(r)...)
		case r > 0xFFFF:
			out = fmt.Appendf(out, "_x%06X_", r)
		default:
			out = fmt.Appendf(out, "_x%04X_", r)
		}
	}
	return string(out)
}

var escapedChar = lazy.Regexp(`^_x([0-9A-Fa-f]{4}(?:[0-9A-Fa-f]{2}){0,2})`)

// columnName is the inverse of elementName.
func columnName(name string) string {
	if !strings.Contains(name, "_x") {
		return name
	}
	var out []byte
	for name != "" {
		if m := escapedChar().FindStringSubmatch(name); m != nil && strings.HasPrefix(name[len(m[0]):], "_") {
			r, _ := strconv.ParseInt(m[1], 16, 32) // one out of range becomes U+FFFD
			out, name = append(out, string(rune(r))...), name[len(m[0])+1:]
		} else {
			out, name = append(out, name[0]), name[1:]
		}
	}
	return string(out)
}

// An object is a table or a procedure that the configuration names. Only such names are ever put into SQL.
type object struct {
	written string
	parts   [3]string // catalog, schema and name, without brackets
}

var namePart = lazy.Regexp("^(?:([\\pL_#][\\pL\\pN_$#]*)|\"((?:[^\"]|\"\")+)\"|\\[((?:[^]]|]])+)]|`((?:[^`]|``)+)`)(\\.|$)")

// object reads a name as the database would. Any of the three kinds of bracket may quote a part.
func (d *dialect) object(name string) (o object, err error) {
	var written []string
	for rest, more := name, true; more; {
		m := namePart().FindStringSubmatch(rest)
		if m == nil || len(written) == len(o.parts) {
			return o, fmt.Errorf(`expected a name such as orders, dbo.Orders or "Order Lines" but found %q`, name)
		}
		part, spelt := m[1], m[1]
		if part == "" {
			part = strings.ReplaceAll(m[2], `""`, `"`) + strings.ReplaceAll(m[3], "]]", "]") + strings.ReplaceAll(m[4], "``", "`")
			spelt = d.quoted(part)
		} else if d.upper {
			part = strings.ToUpper(part)
		}
		o.parts, written = [3]string{o.parts[1], o.parts[2], part}, append(written, spelt)
		rest, more = rest[len(m[0]):], m[5] != ""
	}
	o.written = strings.Join(written, ".")
	return o, nil
}

// is reports whether a message means this object. A schema counts only if both have one.
func (o *object) is(schema, name string) bool {
	return strings.EqualFold(o.parts[2], name) && (schema == "" || o.parts[1] == "" || strings.EqualFold(o.parts[1], schema))
}

// index finds a name exactly, or else in any letter case.
func index[T any](items []T, name string, nameOf func(*T) string) int {
	found := -1
	for i := range items {
		if other := nameOf(&items[i]); other == name {
			return i
		} else if found < 0 && len(other) == len(name) && strings.EqualFold(other, name) {
			found = i
		}
	}
	return found
}
