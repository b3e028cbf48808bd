package pipeline

import (
	"bytes"
	"fmt"
	"maps"
	"slices"

	"github.com/sheaf-engine/sheaf/internal/catalog"
	"github.com/sheaf-engine/sheaf/internal/envelope"
	"github.com/sheaf-engine/sheaf/internal/flatfile"
	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/xml/xsd"
)

// A batchCheck finds a record with a value that would be lost, as a flat file's header or trailer has the first record's.
type batchCheck struct {
	taken   map[*message.Property][]byte
	context []message.Value
	// sameHeader reports whether a context's preserved header would be written as the first record's is.
	sameHeader func(context []message.Value) bool
}

// newBatchCheck follows begin. It passes over fields that are given a value, and properties that the body holds itself.
func (a *flatAssembler) newBatchCheck(body *catalog.Spec) batchCheck {
	taken := map[*message.Property][]byte{catalog.HeaderDocument: nil}
	for _, frame := range []*catalog.Spec{a.Header, a.Trailer} {
		for i := 0; frame != nil && i < len(frame.Fields); i++ {
			if f := &frame.Fields[i]; !a.isChosen(frame, f.Path) {
				taken[f.Property] = nil
			}
		}
	}
	for _, v := range a.context {
		if _, ok := taken[v.Property]; ok {
			taken[v.Property] = v.Text
		}
	}
	for _, p := range body.Properties {
		delete(taken, p)
	}
	return batchCheck{taken: taken, sameHeader: a.sameHeader}
}

func (a *flatAssembler) sameHeader(context []message.Value) bool {
	first, _ := a.appendHeader(nil, a.head) // writeHead reports a failure
	other, err := a.appendHeader(nil, a.headOf(context))
	return err == nil && bytes.Equal(first, other)
}

// isChosen reports whether a field of a frame is given a value, by its own name or that of any property that it feeds.
func (a *flatAssembler) isChosen(frame *catalog.Spec, field catalog.Path) bool {
	place := make(flatfile.Place, len(field))
	for i, t := range field {
		if place[i] = (flatfile.Step{Name: t.Name, Attribute: t.Attribute, Position: 1}); !t.OfAll {
			place[i].Position = max(t.Position, 1)
		}
	}
	return a.chooses(frame, place)
}

func (a *flatAssembler) chooses(frame *catalog.Spec, place flatfile.Place) bool {
	return slices.ContainsFunc(append(slices.Collect(maps.Keys(a.Set)), a.Count), func(name string) bool { return name != "" && a.names(name, frame, place) })
}

// check is given the position of the first of the records.
func (b *batchCheck) check(records []message.Record, first int64) error {
	for i := 0; len(b.taken) > 0 && i < len(records); i++ {
		b.context = records[i].Context(b.context[:0])
		for j, v := range b.context {
			if text, ok := b.taken[v.Property]; !ok || len(v.Text) == 0 || bytes.Equal(text, v.Text) {
				continue
			} else if v.Property != catalog.HeaderDocument || !b.sameHeader(b.context) {
				return envelope.OtherHeader(first+int64(i), &b.context[j])
			}
			b.taken[v.Property] = bytes.Clone(v.Text) // so that the rest of its batch need only be compared
		}
	}
	return nil
}

// checkCounts refuses a count that was copied from the first record and is not true.
func (a *flatAssembler) checkCounts() error {
	if !a.oneBatch && !a.aggregate {
		return nil
	}
	copied, err := a.preservedValues()
	if err != nil {
		return err
	}
	for _, v := range a.context {
		if a.batch.taken[v.Property] != nil {
			copied = append(copied, v)
		}
	}
	stale := envelope.StaleCount(copied, a.records(), a.messages)
	switch {
	case stale == nil:
		return nil
	case a.aggregate:
		return fmt.Errorf("the preserved header says %s=%s but the records number %d; if that field counts them, give the aggregator that header's schema "+
			"and count: %[1]s, and if not, promote it and add header: {%[1]s: {property: %[1]s}}", stale.Property.Key, stale.Text, a.records())
	default:
		return envelope.UntrueCount(stale, a.records())
	}
}

// preservedValues returns what a preserved header copies by no property that is checked, each as one that has its field's name.
func (a *flatAssembler) preservedValues() (copied []message.Value, err error) {
	header, preserved := a.head.spec, a.head.preserved
	if preserved == nil {
		return nil, nil
	}
	err = a.frame.EachField(header.Flat, preserved, func(place flatfile.Place, value []byte) {
		checked := slices.ContainsFunc(header.Fields, func(f catalog.Field) bool {
			return f.Path.Leads(place) && (a.oneBatch || message.Index(a.given, f.Property) >= 0)
		})
		if name := place[len(place)-1].Name.Local; !checked && !a.chooses(header, place) {
			p := &message.Property{Key: name, MayCount: message.LooksLikeCount(name, xsd.String)}
			copied = append(copied, message.Value{Property: p, Text: bytes.Clone(value)})
		}
	})
	return copied, err
}
