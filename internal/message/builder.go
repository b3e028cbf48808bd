package message

import "unsafe"

// A Builder gathers records in buffers that it reuses. The zero value is ready.
type Builder struct {
	lines, text []byte
	values      []Value
	records     []Record
	rejected    int
}

// A Mark is a point between two records of a Builder.
type Mark struct{ lines, records, rejected int }

// Lines returns the buffer to append the next body to.
func (b *Builder) Lines() []byte { return b.lines }

// Add adds a record whose body the caller has appended to Lines, and copies its values.
func (b *Builder) Add(lines []byte, messageType string, values []Value, envelope *Envelope, fault *Fault) {
	start := len(b.lines)
	b.lines = append(lines, '\n')
	b.records = append(b.records, Record{})
	r := &b.records[len(b.records)-1]
	r.Type, r.Body, r.Envelope = messageType, b.lines[start:len(lines):len(lines)], envelope
	if len(values) > 0 {
		first := len(b.values)
		for _, v := range values {
			b.text = append(b.text, v.Text...)
			b.values = append(b.values, Value{v.Property, b.text[len(b.text)-len(v.Text) : len(b.text) : len(b.text)]})
		}
		r.Values = b.values[first:len(b.values):len(b.values)]
	}
	if fault != nil {
		r.Fault = fault
		b.rejected++
	}
}

// Copy adds a copy of r.
func (b *Builder) Copy(r *Record) {
	b.Add(append(b.lines, r.Body...), r.Type, r.Values, r.Envelope, r.Fault)
	b.Last().Mapped, b.Last().Opens = r.Mapped, r.Opens
}

// Last returns the record that was last added.
func (b *Builder) Last() *Record { return &b.records[len(b.records)-1] }

// Mark returns the point after the last record.
func (b *Builder) Mark() Mark { return Mark{len(b.lines), len(b.records), b.rejected} }

// Chunk returns the records between two marks, which are valid until Reset.
func (b *Builder) Chunk(from, to Mark, first int64) Chunk {
	return Chunk{first, b.records[from.records:to.records], b.lines[from.lines:to.lines], to.rejected - from.rejected}
}

// All returns every record, as a chunk whose First means nothing.
func (b *Builder) All() Chunk { return b.Chunk(Mark{}, b.Mark(), 0) }

// Size is about how much memory the records take.
func (b *Builder) Size() int {
	return len(b.lines) + len(b.text) + len(b.records)*int(unsafe.Sizeof(Record{})) + len(b.values)*int(unsafe.Sizeof(Value{}))
}

// Reset forgets the records. It gives up buffers that one huge record has swollen.
func (b *Builder) Reset() {
	if cap(b.lines)+cap(b.text) > 16<<20 {
		*b = Builder{}
	}
	b.lines, b.text, b.values, b.records, b.rejected = b.lines[:0], b.text[:0], b.values[:0], b.records[:0], 0
}
