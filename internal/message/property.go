package message

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sheaf-engine/sheaf/internal/xml/scan"
	"github.com/sheaf-engine/sheaf/internal/xml/tree"
	"github.com/sheaf-engine/sheaf/internal/xml/xsd"
)

// DistinguishedNamespace is where BizTalk files distinguished fields, each under its XPath.
const DistinguishedNamespace = "http://schemas.microsoft.com/BizTalk/2003/btsDistinguishedFields"

// A Property is a promoted property or a distinguished field. A catalog has one
// of each, so they compare by pointer.
type Property struct {
	Name tree.Name
	// Key is the short name that people use, which is unique in its catalog.
	Key  string
	Type *xsd.Builtin
	// MayCount is set if it, or a field that feeds it, looks like a count.
	MayCount bool

	read func(dst []byte, m *Message) []byte // of a system property; appends nothing if there is no value
}

// Distinguished reports whether p is a distinguished field, which cannot be routed on.
func (p *Property) Distinguished() bool { return p.Name.Space == DistinguishedNamespace }

// LooksLikeCount reports whether a header's field may say how many records follow, and so would go out untrue if it were copied.
// It may well be text.
func LooksLikeCount(name string, of *xsd.Builtin) bool {
	if of.Family == xsd.Boolean || of.Family == xsd.Temporal {
		return false
	}
	plain := strings.ToLower(separators.Replace(name))
	ends := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.HasSuffix(plain, word) })
	}
	return strings.HasSuffix(name, "Count") || ends("count") && !ends("account", "discount") ||
		ends("recordcnt", "reccnt", "rowcnt", "ofrecords", "ofrows", "numrecords", "numrecs", "numrows", "totalrecords", "totalrows")
}

var separators = strings.NewReplacer("_", "", "-", "", ".", "")

// Check refuses normalised text that is not a value of the property's type.
func (p *Property) Check(text []byte) error {
	if p.Type.Parses(text) {
		return nil
	}
	advice := "correct the value"
	if p.read == nil {
		advice += ", or the type in the property schema"
	}
	return fmt.Errorf("expected %s for property %s but found %q; %s", p.Type.Describe(), p.Key, scan.Clip(text), advice)
}

// Parse turns text from outside any message into a value. It may change text in place.
func (p *Property) Parse(text []byte) (Value, error) {
	if !scan.IsText(text) {
		return Value{}, fmt.Errorf("property %s has the value %q, with a character that XML cannot carry; remove it", p.Key, scan.Clip(text))
	}
	text = p.Type.Normalize(text)
	return Value{p, text}, p.Check(text)
}

// A Value is a property's text as the message spelt it, with whitespace
// normalised. It has passed Check.
type Value struct {
	Property *Property
	Text     []byte
}

// Index returns the place of p among values, or -1.
func Index(values []Value, p *Property) int {
	for i := range values {
		if values[i].Property == p {
			return i
		}
	}
	return -1
}

// Places is Index for a list that may be long, and is only appended to. The zero value is ready.
type Places struct {
	of   map[*Property]int
	read int
}

// shortList is the length up to which a search is quicker than a table.
const shortList = 32

// Index returns the place of p among values, or -1.
func (x *Places) Index(values []Value, p *Property) int {
	if len(values) <= shortList {
		return Index(values, p)
	}
	return x.lookUp(values, p)
}

func (x *Places) lookUp(values []Value, p *Property) int {
	if x.of == nil {
		x.of = make(map[*Property]int, len(values))
	}
	for ; x.read < len(values); x.read++ {
		if q := values[x.read].Property; x.of[q] == 0 {
			x.of[q] = x.read + 1
		}
	}
	return x.of[p] - 1
}

// Reset readies it for another list.
func (x *Places) Reset() {
	if x.read > 0 {
		clear(x.of)
		x.read = 0
	}
}

// AppendCanonical appends the one spelling that stands for the value: true or
// false, a numeral that is also valid JSON, a dateTime in UTC if it has a zone,
// or else its text. No digit is rounded.
func (v Value) AppendCanonical(dst []byte) []byte {
	switch t := v.Property.Type; t.Family {
	case xsd.Boolean:
		return strconv.AppendBool(dst, xsd.IsTrue(v.Text))
	case xsd.Integer, xsd.Decimal, xsd.Float:
		if n, finite := xsd.ParseNumber(v.Text); finite {
			return appendNumber(dst, n)
		}
	case xsd.Temporal:
		if m, _ := t.ParseMoment(v.Text); t.Name == "dateTime" && m.Offset != 0 && m.Time().Year() > 0 {
			if dst = m.Time().AppendFormat(dst, "2006-01-02T15:04:05"); len(m.Fraction) > 0 {
				dst = append(append(dst, '.'), m.Fraction...)
			}
			return append(dst, 'Z')
		}
	default:
	}
	return append(dst, v.Text...)
}

func appendNumber(dst []byte, n xsd.Number) []byte {
	if n.Negative {
		dst = append(dst, '-')
	}
	if dst = append(dst, n.Whole...); len(n.Whole) == 0 {
		dst = append(dst, '0')
	}
	if len(n.Fraction) > 0 {
		dst = append(append(dst, '.'), n.Fraction...)
	}
	return append(dst, n.Exponent...)
}
