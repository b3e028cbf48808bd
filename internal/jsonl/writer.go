// Package jsonl writes and reads records as JSON, one to a line.
package jsonl

import (
	"bytes"
	"io"
	"strconv"

	"github.com/sheaf-engine/sheaf/internal/catalog"
	"github.com/sheaf-engine/sheaf/internal/inorder"
	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/xml/xsd"
)

// flushAt bounds a worker's buffer, since every line repeats its inherited properties.
const flushAt = 1 << 20

// NewSink returns one worker's sink, which leaves out rejected records. If source
// is not empty, each line names it.
func NewSink(w io.Writer, c *catalog.Catalog, source string) message.Sink {
	e := &encoder{catalog: c, implied: map[[2]string]bool{}}
	if source != "" {
		e.source = appendString([]byte(`,"source":`), bytes.ToValidUTF8([]byte(source), []byte("\uFFFD")))
	}
	flush := func(turn inorder.Turn) error {
		if err := turn(); err != nil {
			return err
		}
		_, err := w.Write(e.out)
		e.out = e.out[:0]
		return err
	}
	return func(chunks []message.Chunk, turn inorder.Turn) error {
		for _, c := range chunks {
			for i := range c.Records {
				if c.Records[i].Fault == nil {
					e.record(c.First+int64(i), &c.Records[i])
				}
				if len(e.out) > flushAt {
					if err := flush(turn); err != nil {
						return err
					}
				}
			}
		}
		return flush(turn)
	}
}

type encoder struct {
	out, source, scratch []byte
	context              []message.Value
	catalog              *catalog.Catalog
	implied              map[[2]string]bool // by record type and envelope type

	// What follows seq up to a record's own properties, for this type and envelope.
	messageType string
	envelope    *message.Envelope
	prefix      []byte
	promoted    []message.Value // with no text: all that the envelopes have a field for
	places      message.Places
	inherited   int  // where its inherited properties start
	exact       bool // they and the type are enough to rebuild the envelope
}

func (e *encoder) record(seq int64, r *message.Record) {
	if r.Envelope != e.envelope || r.Type != e.messageType || e.prefix == nil {
		e.prepare(r)
	}
	out := strconv.AppendInt(append(e.out, `{"seq":`...), seq, 10)
	exact := e.exact
	if e.overrides(r) {
		e.context, exact = r.Context(e.context[:0]), false
		out = e.properties(append(out, e.prefix[:e.inherited]...), e.context)
	} else {
		out = e.properties(append(out, e.prefix...), r.Values)
	}
	if out = append(out, '}'); !exact {
		out = append(appendEnvelopes(append(out, `,"envelopes":[`...), r.Envelope), ']')
	}
	e.out = append(appendString(append(out, `,"body":`...), r.Body), "}\n"...)
}

func (e *encoder) prepare(r *message.Record) {
	e.messageType, e.envelope = r.Type, r.Envelope
	e.prefix = append(append(e.prefix[:0], e.source...), `,"type":`...)
	e.prefix = append(appendString(e.prefix, []byte(r.Type)), `,"properties":{`...)
	e.inherited, e.promoted = len(e.prefix), e.promoted[:0]
	e.places.Reset()
	for envelope := r.Envelope; envelope != nil; envelope = envelope.Outer {
		for _, p := range envelope.Promotes {
			e.promoted = append(e.promoted, message.Value{Property: p})
		}
	}
	e.context = (&message.Record{Envelope: r.Envelope}).Context(e.context[:0])
	e.prefix = e.properties(e.prefix, e.context)
	e.exact = r.Envelope == nil || r.Envelope.Outer == nil && e.implies(r)
	for _, v := range e.context {
		e.scratch = v.AppendCanonical(e.scratch[:0])
		e.exact = e.exact && bytes.Equal(e.scratch, v.Text)
	}
}

func (e *encoder) implies(r *message.Record) bool {
	key := [2]string{r.Type, r.Envelope.Type}
	implied, known := e.implied[key]
	if !known {
		if implied = e.catalog.Implies(key[0], key[1]); len(e.implied) < 1000 {
			e.implied[key] = implied
		}
	}
	return implied
}

// overrides reports whether a record has a property that one of its envelopes promotes too.
func (e *encoder) overrides(r *message.Record) bool {
	for _, v := range r.Values {
		if e.places.Index(e.promoted, v.Property) >= 0 {
			return true
		}
	}
	return false
}

// properties appends members to an open object.
func (e *encoder) properties(out []byte, values []message.Value) []byte {
	for _, v := range values {
		out = appendKey(out, v.Property)
		family := v.Property.Type.Family
		if family == xsd.Textual {
			out = appendString(out, v.Text)
			continue
		}
		e.scratch = v.AppendCanonical(e.scratch[:0])
		if last := e.scratch[len(e.scratch)-1]; family == xsd.Temporal || last == 'F' || last == 'N' {
			out = appendString(out, e.scratch) // JSON has no INF or NaN
		} else {
			out = append(out, e.scratch...)
		}
	}
	return out
}

func appendKey(out []byte, p *message.Property) []byte {
	if out[len(out)-1] != '{' {
		out = append(out, ',')
	}
	return append(appendString(out, []byte(p.Key)), ':')
}

// appendEnvelopes lists the envelopes around a record, outermost first, with their values as spelt.
func appendEnvelopes(out []byte, e *message.Envelope) []byte {
	if e.Outer != nil {
		out = append(appendEnvelopes(out, e.Outer), ',')
	}
	out = appendString(append(out, `{"type":`...), []byte(e.Type))
	out = append(strconv.AppendInt(append(out, `,"first":`...), e.First, 10), `,"properties":{`...)
	for _, v := range e.Values {
		out = appendString(appendKey(out, v.Property), v.Text)
	}
	return append(out, "}}"...)
}
