package csharp

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sheaf-engine/sheaf/internal/dotnet"
)

var enumType = reference("System.Enum", objectType, nil)

func (t *typ) enumText(n int64, format string) string {
	var names []string
	left := n
	for _, c := range t.constants {
		if c.value == n {
			names, left = []string{c.name}, 0
			break
		} else if t.flags && c.value != 0 && left&c.value == c.value {
			names, left = append(names, c.name), left&^c.value
		}
	}
	if strings.EqualFold(format, "X") {
		return fmt.Sprintf("%08X", uint32(n))
	} else if left != 0 || names == nil || strings.EqualFold(format, "D") {
		return strconv.FormatInt(n, 10)
	}
	return strings.Join(names, ", ")
}

func mustBeEnum(t *typ) *typ {
	if t.kind != enumKind {
		throw("ArgumentException", "Type provided must be an Enum.")
	}
	return t
}

// parseEnum reads a number, or names with commas between.
func (m *Machine) parseEnum(t *typ, text value, ignoreCase bool) (v value, ok bool) {
	m.step(text.int())
	if n, err := strconv.ParseInt(strings.TrimSpace(text.string()), 10, 32); err == nil {
		return value{n: n}, true
	}
	for name := range strings.SplitSeq(text.string(), ",") {
		name = strings.TrimSpace(name)
		at := slices.IndexFunc(t.constants, func(c enumConstant) bool { return c.name == name || ignoreCase && strings.EqualFold(c.name, name) })
		if at < 0 {
			return value{}, false
		}
		v.n |= t.constants[at].value
	}
	return v, true
}

func (l library) enums() {
	t := enumType
	named := func(c call) *typ { return mustBeEnum(*held[*typ](c.given(0))) }
	// find returns the name of the constant that slot 1 has the name or the value of, or null.
	find := func(c call) value {
		of, wanted := actual(objectType, c.given(1))
		for _, constant := range named(c).constants {
			if of == stringType && constant.name == wanted.string() || of.byValue() && constant.value == wanted.n {
				return stringValue(constant.name)
			}
		}
		return value{}
	}
	l.add(t, "string ToString(string)", func(c call) value { return c.format(c.this, c.at(0), c.at(1).string(), dotnet.Invariant) })
	l.add(t, "static string GetName(Type,object)", find)
	l.add(t, "static bool IsDefined(Type,object)", func(c call) value { return boolValue(!find(c).null()) })
	l.add(t, "static object Parse(Type,string,[bool])", func(c call) value {
		v, ok := c.parseEnum(named(c), c.given(1), c.at(2).bool())
		if !ok {
			throw("ArgumentException", "Requested value '"+c.string(1)+"' was not found.")
		}
		return boxed(named(c), v)
	})
	l.add(t, "static bool TryParse(string,[bool],out R)", func(c call) value {
		return c.tried(c.parseEnum(mustBeEnum(c.bound("R")), c.at(0), c.at(1).bool()))
	})
}
