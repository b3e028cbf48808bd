package pipeline

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/sheaf-engine/sheaf/internal/catalog"
	"github.com/sheaf-engine/sheaf/internal/flatfile"
	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/xml/tree"
)

// names is Names, for a field that need feed no property.
func (o *FlatOutput) names(frame *catalog.Spec, place flatfile.Place, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		return place.Named(name) || slices.ContainsFunc(frame.Fields, func(f catalog.Field) bool {
			return f.Property == o.Catalog.Property(name) && f.Path.Leads(place)
		})
	})
}

// Names reports whether any name is that of a field of a frame, or of any property that it feeds.
func (o *FlatOutput) Names(frame *catalog.Spec, field catalog.Path, names ...string) bool {
	place := make(flatfile.Place, len(field))
	for i, t := range field {
		if place[i] = (flatfile.Step{Name: t.Name, Attribute: t.Attribute, Position: 1}); !t.OfAll {
			place[i].Position = max(t.Position, 1)
		}
	}
	return o.names(frame, place, names...)
}

// chosen returns the names of the fields that are given a value or kept.
func (o *FlatOutput) chosen() []string {
	return slices.Concat(slices.Collect(maps.Keys(o.Set)), o.Counts, o.Kept)
}

// CheckField refuses a name that neither the header nor the trailer has a field for.
func (o *FlatOutput) CheckField(name string) error {
	if o.hasField(o.Header, name) || o.hasField(o.Trailer, name) {
		return nil
	}
	return fmt.Errorf("expected %s to be a field of the header or trailer, or a property that one of them promotes; "+
		"correct the name, or give their schemas", name)
}

func (o *FlatOutput) hasField(frame *catalog.Spec, name string) (has bool) {
	if frame != nil {
		ask := func(place flatfile.Place) ([]byte, bool) {
			has = has || o.names(frame, place, name)
			return nil, false
		}
		_, _ = new(flatfile.Writer).AppendFrame(nil, frame.Flat, flatfile.Values{At: ask, Last: frame.LastPosition}) // it is only the asking that counts
	}
	return has
}

// values gives a frame's fields the count, what is set, and otherwise what the context has.
func (a *flatAssembler) values(frame *catalog.Spec, context []message.Value) flatfile.Values {
	return flatfile.Values{Last: frame.LastPosition, At: func(place flatfile.Place) ([]byte, bool) {
		if a.names(frame, place, a.Counts...) {
			return strconv.AppendInt(nil, a.records(), 10), true
		}
		for name, value := range a.Set {
			if a.names(frame, place, name) {
				return []byte(value), true
			}
		}
		for _, f := range frame.Fields {
			if i := message.Index(context, f.Property); i >= 0 && f.Path.Leads(place) {
				return context[i].Text, true
			}
		}
		return nil, false
	}}
}

// unlike returns the values that an envelope does not have.
func unlike(values []message.Value, e *message.Envelope) []message.Value {
	return slices.DeleteFunc(slices.Clone(values), func(v message.Value) bool {
		return e != nil && slices.ContainsFunc(e.Values, func(had message.Value) bool { return had.Property == v.Property && bytes.Equal(had.Text, v.Text) })
	})
}

func (a *flatAssembler) writeHead() error {
	text := a.buffer[:0]
	if a.BOM && a.charset.Unicode() {
		text = append(text, "\uFEFF"...)
	}
	text, err := a.appendHeader(text, a.head)
	if err != nil {
		return fmt.Errorf("in the header, %w", err)
	}
	return a.write(a.out, text)
}

// A flatHead is what a record's context makes of the header.
type flatHead struct {
	spec      *catalog.Spec // may be nil
	context   []message.Value
	preserved []byte // its XML, if the context has that
}

func (a *flatAssembler) headOf(context []message.Value) flatHead {
	h := flatHead{spec: a.Header, context: context}
	if i := message.Index(context, catalog.HeaderDocument); i >= 0 {
		if root, err := tree.Parse(strings.NewReader(string(context[i].Text))); err == nil {
			own, _ := a.Catalog.Lookup(root.Name, nil)
			if h.spec = cmp.Or(h.spec, own); h.spec != nil && h.spec.Flat != nil && h.spec.Element.Name == root.Name {
				h.preserved = context[i].Text
			}
		}
	}
	return h
}

// appendHeader changes one that was preserved only where a value has been chosen.
func (a *flatAssembler) appendHeader(text []byte, h flatHead) (_ []byte, err error) {
	switch {
	case h.spec == nil || h.spec.Flat == nil:
		return text, nil
	case h.preserved != nil:
		text, err = a.frame.AppendPreserved(text, h.spec.Flat, h.preserved, a.values(h.spec, a.changed))
	default:
		text, err = a.frame.AppendFrame(text, h.spec.Flat, a.values(h.spec, h.context))
	}
	joint, _ := h.spec.Flat.Joint() // a line break will do
	return append(text, joint...), err
}

func (a *flatAssembler) writeTail() (err error) {
	text, last := a.buffer[:0], a.last
	part := func() {
		if last != nil {
			joint, _ := last.Flat.Joint() // a line break will do
			text = append(text, joint...)
		}
	}
	if a.Trailer != nil {
		part()
		if text, err = a.frame.AppendFrame(text, a.Trailer.Flat, a.values(a.Trailer, a.context)); err != nil {
			return fmt.Errorf("in the trailer, %w", err)
		}
		last = a.Trailer
	}
	if a.Appended {
		part()
	}
	return a.write(a.out, text)
}

// WithoutHeader returns the settings for what follows the header.
func (o FlatOutput) WithoutHeader() *FlatOutput {
	o.Header, o.Counts = nil, slices.DeleteFunc(slices.Clone(o.Counts), func(name string) bool { return !o.hasField(o.Trailer, name) })
	return &o
}
