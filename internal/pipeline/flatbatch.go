package pipeline

import (
	"bytes"

	"github.com/sheaf-engine/sheaf/internal/catalog"
	"github.com/sheaf-engine/sheaf/internal/envelope"
	"github.com/sheaf-engine/sheaf/internal/message"
)

// A batchCheck finds a record with a value that would be lost, as a flat file's header or trailer has the first record's.
type batchCheck struct {
	taken   map[*message.Property][]byte
	context []message.Value
}

// newBatchCheck follows begin. It passes over fields that are given a value, and properties that the body holds itself.
func (a *flatAssembler) newBatchCheck(body *catalog.Spec) batchCheck {
	taken := map[*message.Property][]byte{}
	if len(a.Set) == 0 && !a.hasField(a.Header, a.Count) {
		taken[catalog.HeaderDocument] = nil
	}
	for _, frame := range []*catalog.Spec{a.Header, a.Trailer} {
		for i := 0; frame != nil && i < len(frame.Fields); i++ {
			f := &frame.Fields[i]
			name := f.Path[len(f.Path)-1].Name.Local
			if _, set := a.Set[name]; !set && name != a.Count {
				taken[f.Property] = nil
			}
		}
	}
	for _, v := range a.context {
		if _, ok := taken[v.Property]; ok {
			taken[v.Property] = v.Text
		}
	}
	for name := range a.Set {
		delete(taken, a.Catalog.Property(name))
	}
	delete(taken, a.Catalog.Property(a.Count))
	for _, p := range body.Properties {
		delete(taken, p)
	}
	return batchCheck{taken: taken}
}

// check is given the position of the first of the records.
func (b *batchCheck) check(records []message.Record, first int64) error {
	for i := 0; len(b.taken) > 0 && i < len(records); i++ {
		b.context = records[i].Context(b.context[:0])
		for j, v := range b.context {
			if text, ok := b.taken[v.Property]; ok && len(v.Text) > 0 && !bytes.Equal(text, v.Text) {
				return envelope.OtherHeader(first+int64(i), &b.context[j])
			}
		}
	}
	return nil
}
