package pipeline

import (
	"bytes"
	"fmt"
	"maps"
	"slices"

	"github.com/sheaf-engine/sheaf/internal/catalog"
	"github.com/sheaf-engine/sheaf/internal/envelope"
	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/xml/tree"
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
	first, _ := a.appendHeader(nil, a.context) // writeHead reports a failure
	other, err := a.appendHeader(nil, context)
	return err == nil && bytes.Equal(first, other)
}

// isChosen reports whether a field of a frame is given a value, by its own name or that of any property that it feeds.
func (a *flatAssembler) isChosen(frame *catalog.Spec, field catalog.Path) bool {
	path := make([]tree.Name, len(field))
	for i, t := range field {
		path[i] = t.Name
	}
	return slices.ContainsFunc(append(slices.Collect(maps.Keys(a.Set)), a.Count), func(name string) bool {
		return name != "" && a.names(name, frame, path, field[len(field)-1].Attribute)
	})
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

// checkCounts refuses a count that was copied from the first record and is not true, unless another field has been named as the count.
func (a *flatAssembler) checkCounts() error {
	if a.Count != "" || !a.oneBatch && !a.aggregate {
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

// preservedValues returns what a preserved header copies by no property, each as one that has its field's name.
func (a *flatAssembler) preservedValues() (copied []message.Value, err error) {
	header, preserved := a.headerOf(a.context)
	if preserved == nil {
		return nil, nil
	}
	chosen := a.values(header, nil)
	err = a.frame.EachField(header.Flat, preserved, func(path []tree.Name, attribute bool, value []byte) {
		promoted := a.Header != nil && slices.ContainsFunc(header.Fields, func(f catalog.Field) bool { return f.Path.Leads(path, attribute) })
		if _, set := chosen(path, attribute); !set && !promoted {
			name := path[len(path)-1].Local
			copied = append(copied, message.Value{Property: &message.Property{Key: name, Bare: name, Type: xsd.String}, Text: bytes.Clone(value)})
		}
	})
	return copied, err
}
