package envelope

import (
	"bytes"
	"slices"

	"github.com/sheaf-engine/sheaf/internal/catalog"
	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/xml/scan"
	"github.com/sheaf-engine/sheaf/internal/xml/valid"
	"github.com/sheaf-engine/sheaf/internal/xml/xsd"
)

// A scope is an envelope or a record whose properties are being gathered.
type scope struct {
	spec    *catalog.Spec
	fields  []field // for each of spec.Fields
	pending int
	text    []byte
	places  message.Places // of its values

	validator  *valid.Validator
	validating bool

	sketch *sketch

	envelope *message.Envelope // nil for a record
	start    scan.Position
	bodies   int
	misnamed bool // the body XPath starts with another root's name
}

type field struct {
	found, valued bool
	from, to      int // in the scope's text
}

// claim reports whether this is a field's first occurrence, which is the one that counts.
func (sc *scope) claim(field int) bool {
	if sc.fields[field].found {
		return false
	}
	sc.fields[field].found = true
	sc.pending--
	return true
}

// promoteText is promote for an element. As in BizTalk, <f/> is promoted, with
// its default, and <f></f> is not.
func (sc *scope) promoteText(field int, text []byte, selfClosed bool) error {
	if len(text) == 0 {
		if !selfClosed {
			sc.claim(field)
		} else if fallback := sc.spec.Fields[field].Default; fallback != nil {
			text = []byte(fallback.Value)
		}
	}
	return sc.promote(field, text)
}

// promote gives a field its value, unless that is not of the property's type.
func (sc *scope) promote(field int, text []byte) error {
	if !sc.claim(field) {
		return nil
	}
	p, from := sc.spec.Fields[field].Property, len(sc.text)
	sc.text = append(sc.text, text...)
	text = p.Type.Normalize(sc.text[from:])
	if p.Type.Family != xsd.Textual {
		if len(text) == 0 {
			return nil
		}
		if err := p.Check(text); err != nil {
			return err
		}
	}
	if sc.envelope != nil {
		sc.envelope.Values = addValue(sc.envelope.Values, &sc.places, p, bytes.Clone(text))
	}
	f := &sc.fields[field]
	f.valued, f.from, f.to = true, from, from+len(text)
	return nil
}

// addValue adds a value for p, unless it already has one that is not empty.
func addValue(values []message.Value, places *message.Places, p *message.Property, text []byte) []message.Value {
	i := places.Index(values, p)
	if i < 0 {
		i, values = len(values), append(values, message.Value{})
	}
	if v := &values[i]; len(v.Text) == 0 {
		v.Property, v.Text = p, text
	}
	return values
}

func (w *walker) openScope(spec *catalog.Spec) *scope {
	if len(w.scopes) == cap(w.scopes) {
		w.scopes = slices.Grow(w.scopes, 1)
	}
	w.scopes = w.scopes[:len(w.scopes)+1] // with the buffers of the last scope to stand there
	sc := &w.scopes[len(w.scopes)-1]
	sc.spec, sc.pending, sc.bodies, sc.envelope = spec, len(spec.Fields), 0, nil
	sc.fields, sc.text, sc.validating = sc.fields[:0], sc.text[:0], false
	sc.places.Reset()
	for range spec.Fields {
		sc.fields = append(sc.fields, field{})
	}
	return sc
}
