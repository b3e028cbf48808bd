package pipeline

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/sheaf-engine/sheaf/internal/catalog"
	"github.com/sheaf-engine/sheaf/internal/envelope"
	"github.com/sheaf-engine/sheaf/internal/flatfile"
	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/xml/scan"
)

// A batchCheck finds a record with a value that would be lost, as a flat file's header or trailer has the first record's.
type batchCheck struct {
	taken   map[*message.Property][]byte
	context []message.Value
	// otherHeader is flatAssembler's.
	otherHeader func(record int64, context []message.Value) error
}

// newBatchCheck follows begin. It passes over fields that are given a value, and properties that the body holds itself.
func (a *flatAssembler) newBatchCheck(body *catalog.Spec) batchCheck {
	taken := map[*message.Property][]byte{catalog.HeaderDocument: nil}
	for _, frame := range []*catalog.Spec{a.Header, a.Trailer} {
		for i := 0; frame != nil && i < len(frame.Fields); i++ {
			if f := &frame.Fields[i]; !a.Names(frame, f.Path, a.chosen()...) {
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
	return batchCheck{taken: taken, otherHeader: a.otherHeader}
}

// otherHeader refuses a record whose preserved header would not be written as the first record's is.
func (a *flatAssembler) otherHeader(record int64, context []message.Value) error {
	head := a.headOf(context)
	first, _ := a.appendHeader(nil, a.head) // writeHead reports a failure
	if other, err := a.appendHeader(nil, head); err == nil && bytes.Equal(first, other) {
		return nil
	}
	had, _ := a.copiedFields(a.head)
	has, _ := a.copiedFields(head)
	where := "in which rows it has"
	for i, f := range has {
		if i < len(had) && f.Name() == had[i].Name() && bytes.Equal(f.Value, had[i].Value) {
			continue
		} else if f.Place.Named(f.Name()) {
			return envelope.OtherHeader(record, new(valueOf(f)))
		}
		where = fmt.Sprintf("at %s=%q", f.Place, scan.Clip(f.Value))
		break
	}
	return fmt.Errorf("the header of record %d differs from the first record's %s; join each batch on its own", record, where)
}

// check is given the position of the first of the records.
func (b *batchCheck) check(records []message.Record, first int64) error {
	for i := 0; len(b.taken) > 0 && i < len(records); i++ {
		b.context = records[i].Context(b.context[:0])
		for j, v := range b.context {
			if text, ok := b.taken[v.Property]; !ok || len(v.Text) == 0 || bytes.Equal(text, v.Text) {
				continue
			} else if v.Property != catalog.HeaderDocument {
				return envelope.OtherHeader(first+int64(i), &b.context[j])
			} else if err := b.otherHeader(first+int64(i), b.context); err != nil {
				return err
			}
			b.taken[v.Property] = bytes.Clone(v.Text) // so that the rest of its batch need only be compared
		}
	}
	return nil
}

// checkCounts refuses a count that was copied from the first record and is not true.
func (a *flatAssembler) checkCounts() (warnings []string, err error) {
	if !a.oneBatch && !a.aggregate {
		return nil, nil
	}
	copied, err := a.preservedValues()
	if err != nil {
		return nil, err
	}
	for _, v := range a.context {
		if a.batch.taken[v.Property] != nil {
			copied = append(copied, v)
		}
	}
	tally := envelope.Tally{Records: a.records(), Groups: a.messages, Batches: a.batches, Counted: len(a.Counts) > 0}
	if !a.aggregate {
		return tally.Judge(copied)
	} else if stale := tally.Stale(copied); len(stale) > 0 { // nobody is there to heed a warning
		return nil, fmt.Errorf("the preserved header says %s=%s but the records number %d; name that field in the aggregator's count if it counts them, "+
			"and in its keep if not", stale[0].Property.Key, stale[0].Text, tally.Records)
	}
	return nil, nil
}

// preservedValues returns what a preserved header copies once, and by no property that is checked.
func (a *flatAssembler) preservedValues() (copied []message.Value, err error) {
	fields, err := a.copiedFields(a.head)
	for _, field := range fields {
		checked := slices.ContainsFunc(a.head.spec.Fields, func(f catalog.Field) bool {
			return f.Path.Leads(field.Place) && (a.oneBatch || message.Index(a.given, f.Property) >= 0)
		})
		if !checked && !field.Repeats {
			copied = append(copied, valueOf(field))
		}
	}
	return copied, err
}

// copiedFields returns the fields of a preserved header for which no value has been chosen.
func (a *flatAssembler) copiedFields(h flatHead) ([]flatfile.HeadField, error) {
	if h.preserved == nil {
		return nil, nil
	}
	fields, err := a.frame.Fields(h.spec.Flat, h.preserved)
	return slices.DeleteFunc(fields, func(f flatfile.HeadField) bool { return a.names(h.spec, f.Place, a.chosen()...) }), err
}

// valueOf gives a field as the value of a property that has its name.
func valueOf(f flatfile.HeadField) message.Value {
	return message.Value{Property: &message.Property{Key: f.Name(), MayCount: message.LooksLikeCount(f.Name(), f.Type)}, Text: f.Value}
}
