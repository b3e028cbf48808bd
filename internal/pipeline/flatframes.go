package pipeline

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sheaf-engine/sheaf/internal/catalog"
	"github.com/sheaf-engine/sheaf/internal/flatfile"
	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/xml/tree"
)

// names reports whether a name is that of a field of a frame, or of a property that it promotes.
func (o *FlatOutput) names(name string, frame *catalog.Spec, place flatfile.Place) bool {
	return place.Named(name) || slices.ContainsFunc(frame.Fields, func(f catalog.Field) bool {
		return f.Property == o.Catalog.Property(name) && f.Path.Leads(place)
	})
}

// Has reports whether the header or the trailer has a field for a name.
func (o *FlatOutput) Has(name string) bool {
	return o.hasField(o.Header, name) || o.hasField(o.Trailer, name)
}

func (o *FlatOutput) hasField(frame *catalog.Spec, name string) (has bool) {
	if frame != nil && name != "" {
		ask := func(place flatfile.Place) ([]byte, bool) {
			has = has || o.names(name, frame, place)
			return nil, false
		}
		_, _ = new(flatfile.Writer).AppendFrame(nil, frame.Flat, flatfile.Values{At: ask, Last: frame.LastPosition}) // it is only the asking that counts
	}
	return has
}

// values gives a frame's fields the count, what is set, and otherwise what the context has.
func (a *flatAssembler) values(frame *catalog.Spec, context []message.Value) flatfile.Values {
	return flatfile.Values{Last: frame.LastPosition, At: func(place flatfile.Place) ([]byte, bool) {
		if a.names(a.Count, frame, place) {
			return strconv.AppendInt(nil, a.records(), 10), true
		}
		for name, value := range a.Set {
			if a.names(name, frame, place) {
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
	text, err := a.appendHeader(text, a.context)
	if err != nil {
		return fmt.Errorf("in the header, %w", err)
	}
	return a.write(a.out, text)
}

// headerOf returns the schema of a context's header, which may be nil, and its XML if that was preserved.
func (a *flatAssembler) headerOf(context []message.Value) (header *catalog.Spec, preserved []byte) {
	header = a.Header
	if i := message.Index(context, catalog.HeaderDocument); i >= 0 {
		if root, err := tree.Parse(strings.NewReader(string(context[i].Text))); err == nil {
			own, _ := a.Catalog.Lookup(root.Name, nil)
			if header = cmp.Or(header, own); header != nil && header.Flat != nil && header.Element.Name == root.Name {
				preserved = context[i].Text
			}
		}
	}
	return header, preserved
}

// appendHeader appends the header for a context. One that was preserved changes only where a value has been chosen.
func (a *flatAssembler) appendHeader(text []byte, context []message.Value) (_ []byte, err error) {
	header, preserved := a.headerOf(context)
	switch {
	case header == nil || header.Flat == nil:
		return text, nil
	case preserved != nil:
		text, err = a.frame.AppendPreserved(text, header.Flat, preserved, a.values(header, a.changed))
	default:
		text, err = a.frame.AppendFrame(text, header.Flat, a.values(header, context))
	}
	joint, _ := header.Flat.Joint() // a line break will do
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
	if o.Header = nil; !o.Has(o.Count) {
		o.Count = ""
	}
	return &o
}
