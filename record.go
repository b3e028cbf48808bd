package sheaf

import (
	"math/big"
	"strconv"
	"time"

	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/xml/xsd"
)

// A Record is one message. The caller may keep it, though it shares memory with
// up to a megabyte of its neighbours. For Join, a Record with only a Body will do.
type Record struct {
	// Seq is its position in the input, from 1.
	Seq int64
	// Type is its message type: namespace#root, or the bare root name.
	Type string
	// Body is a standalone document in UTF-8.
	Body []byte

	context *message.Record
}

// Properties returns the record's properties, those of its envelopes first.
func (r Record) Properties() []Property {
	var buf [16]message.Value
	values := r.values(buf[:0])
	properties := make([]Property, len(values))
	for i, v := range values {
		properties[i] = newProperty(v)
	}
	return properties
}

// Property returns the property with this Name.
func (r Record) Property(name string) (p Property, ok bool) {
	if r.context == nil {
		return Property{}, false
	}
	var found *message.Value // the innermost that is not empty, as in Properties
	for values, e := r.context.Values, r.context.Envelope; ; values, e = e.Values, e.Outer {
		for i := range values {
			if v := &values[i]; v.Property.Key == name {
				if found = v; len(v.Text) > 0 {
					return newProperty(*v), true
				}
			}
		}
		if e == nil && found == nil {
			return Property{}, false
		} else if e == nil {
			return newProperty(*found), true
		}
	}
}

func (r Record) values(dst []message.Value) []message.Value {
	if r.context == nil {
		return nil
	}
	return r.context.Context(dst)
}

// A Property is a promoted property or a distinguished field, and its value.
type Property struct {
	// Name is the local name where that is unique among the schemas, and otherwise
	// prefix:name or, for a distinguished field, its path.
	Name      string
	Namespace string
	// Type is the XML Schema type, such as "int". A distinguished field's is "string".
	Type          string
	Distinguished bool

	value message.Value
}

func newProperty(v message.Value) Property {
	p := v.Property
	return Property{p.Key, p.Name.Space, p.Type.Name, p.Distinguished(), v}
}

func (p Property) is(family xsd.Family) bool {
	return p.value.Property != nil && p.value.Property.Type.Family == family
}

// String returns the value as split's jsonl format has it.
func (p Property) String() string {
	if p.value.Property == nil {
		return ""
	}
	var buf [64]byte
	return string(p.value.AppendCanonical(buf[:0]))
}

// Int returns the value of an integer type, if it fits.
func (p Property) Int() (n int64, ok bool) {
	if !p.is(xsd.Integer) {
		return 0, false
	}
	n, err := strconv.ParseInt(string(p.value.Text), 10, 64)
	return n, err == nil
}

// Decimal returns the exact value of xs:decimal or an integer type.
func (p Property) Decimal() (n *big.Rat, ok bool) {
	if !p.is(xsd.Integer) && !p.is(xsd.Decimal) {
		return nil, false
	}
	return new(big.Rat).SetString(p.String())
}

// Float returns the value of xs:float or xs:double.
func (p Property) Float() (f float64, ok bool) {
	if !p.is(xsd.Float) {
		return 0, false
	}
	f, _ = strconv.ParseFloat(string(p.value.Text), 64) // out of range gives an infinity, as XML Schema has it
	return f, true
}

// Bool returns the value of xs:boolean.
func (p Property) Bool() (b, ok bool) {
	ok = p.is(xsd.Boolean)
	return ok && p.String() == "true", ok
}

// Time returns the value of a date or time type, in UTC. One with no zone is read as UTC.
func (p Property) Time() (t time.Time, ok bool) {
	if !p.is(xsd.Temporal) {
		return time.Time{}, false
	}
	m, _ := p.value.Property.Type.ParseMoment(p.value.Text)
	return m.Time(), true
}
