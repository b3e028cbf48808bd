package envelope

import (
	"encoding/binary"
	"fmt"
	"io"
	"slices"

	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/spool"
)

// A holder is a queue for records whose envelope may still give them a property,
// such as a count in a trailer. Only envelopes that were open stay in memory.
type holder struct {
	spool      spool.Spool
	queue      []heldChunk
	properties []*message.Property
	buf        []byte
	written    map[*message.Envelope]int64 // the closed envelopes of this chunk, numbered
}

type heldChunk struct {
	offset, length int64
	first, next    int64 // next is its first record not yet released
	records        int
	open           []*message.Envelope
}

// How a record's envelope is stored.
const (
	sameEnvelope = iota // as the record before
	noEnvelope
	openEnvelope    // by index
	closedEnvelope  // in full
	writtenEnvelope // by its number among the closed
)

func (h *holder) close() { h.spool.Close() }

func (h *holder) hasBefore(frontier int64) bool {
	return len(h.queue) > 0 && h.queue[0].next < frontier
}

func (h *holder) hold(c *message.Chunk, isOpen func(*message.Envelope) bool) error {
	held := heldChunk{offset: h.spool.Size(), first: c.First, next: c.First, records: len(c.Records)}
	h.buf, h.written = h.buf[:0], map[*message.Envelope]int64{}
	h.text(c.Lines)
	var previous message.Record
	for i := range c.Records {
		r := &c.Records[i]
		h.number(int64(len(r.Body)))
		if h.flag(r.Type != previous.Type) {
			h.text([]byte(r.Type))
		}
		h.values(r.Values)
		if r.Envelope == previous.Envelope {
			h.number(sameEnvelope)
		} else {
			h.envelope(r.Envelope, &held, isOpen)
		}
		if f := r.Fault; h.flag(f != nil) {
			h.number(f.Offset, f.Lines, f.Columns, f.Record)
			h.text([]byte(f.Cause))
		}
		previous.Type, previous.Envelope = r.Type, r.Envelope
	}
	held.length = int64(len(h.buf))
	h.queue = append(h.queue, held)
	_, err := h.spool.Write(h.buf)
	return err
}

func (h *holder) number(numbers ...int64) {
	for _, n := range numbers {
		h.buf = binary.AppendUvarint(h.buf, uint64(n))
	}
}

func (h *holder) flag(set bool) bool {
	if h.buf = append(h.buf, 0); set {
		h.buf[len(h.buf)-1] = 1
	}
	return set
}

func (h *holder) text(b []byte) {
	h.number(int64(len(b)))
	h.buf = append(h.buf, b...)
}

func (h *holder) values(values []message.Value) {
	h.number(int64(len(values)))
	for _, v := range values {
		h.number(indexOf(&h.properties, v.Property))
		h.text(v.Text)
	}
}

func (h *holder) envelope(e *message.Envelope, held *heldChunk, isOpen func(*message.Envelope) bool) {
	for ; e != nil; e = e.Outer {
		if isOpen(e) {
			h.number(openEnvelope, indexOf(&held.open, e))
			return
		}
		if n, ok := h.written[e]; ok {
			h.number(writtenEnvelope, n)
			return
		}
		h.written[e] = int64(len(h.written))
		h.number(closedEnvelope, e.First)
		h.text([]byte(e.Type))
		h.values(e.Values)
		h.number(int64(len(e.Promotes)))
		for _, p := range e.Promotes {
			h.number(indexOf(&h.properties, p))
		}
	}
	h.number(noEnvelope)
}

// indexOf returns the place of item in list, adding it if it is new.
func indexOf[T comparable](list *[]T, item T) int64 {
	i := slices.Index(*list, item)
	if i < 0 {
		i, *list = len(*list), append(*list, item)
	}
	return int64(i)
}

// release returns the next held records that precede frontier.
func (h *holder) release(frontier int64) (message.Chunk, error) {
	held := &h.queue[0]
	d := heldReader{rest: make([]byte, held.length), properties: h.properties, open: held.open}
	if _, err := io.ReadFull(h.spool.Section(held.offset, held.length), d.rest); err != nil {
		return message.Chunk{}, fmt.Errorf("cannot read held records back: %w", err)
	}
	c := d.chunk(held.first, held.records)
	from, to := int(held.next-held.first), int(min(frontier-held.first, int64(held.records)))
	if held.next = held.first + int64(to); to == held.records {
		if h.queue = h.queue[1:]; len(h.queue) == 0 {
			h.spool.Close()
		}
	}
	return c.Slice(from, to), nil
}

type heldReader struct {
	rest         []byte
	properties   []*message.Property
	open, closed []*message.Envelope
	all          []message.Value
}

func (d *heldReader) chunk(first int64, records int) message.Chunk {
	c := message.Chunk{First: first, Records: make([]message.Record, records), Lines: d.text()}
	lines, previous := c.Lines, new(message.Record)
	for i := range c.Records {
		r, length := &c.Records[i], d.number()
		r.Body, lines = lines[:length:length], lines[length+1:]
		if r.Type = previous.Type; d.number() != 0 {
			r.Type = string(d.text())
		}
		r.Values = d.values()
		r.Envelope = d.envelope(previous.Envelope)
		if d.number() != 0 {
			f := &message.Fault{Located: true}
			f.Offset, f.Lines, f.Columns, f.Record = d.number(), d.number(), d.number(), d.number()
			f.Cause, r.Fault = string(d.text()), f
		}
		previous = r
	}
	return c
}

func (d *heldReader) number() int64 {
	n, size := binary.Uvarint(d.rest)
	d.rest = d.rest[size:]
	return int64(n)
}

func (d *heldReader) text() (b []byte) {
	n := d.number()
	b, d.rest = d.rest[:n:n], d.rest[n:]
	return b
}

func (d *heldReader) values() []message.Value {
	from := len(d.all)
	for range d.number() {
		p := d.properties[d.number()]
		d.all = append(d.all, message.Value{Property: p, Text: d.text()})
	}
	return slices.Clip(d.all[from:])
}

func (d *heldReader) envelope(previous *message.Envelope) *message.Envelope {
	switch d.number() {
	case sameEnvelope:
		return previous
	case openEnvelope:
		return d.open[d.number()]
	case writtenEnvelope:
		return d.closed[d.number()]
	case closedEnvelope:
		e := &message.Envelope{First: d.number(), Type: string(d.text()), Values: d.values()}
		for range d.number() {
			e.Promotes = append(e.Promotes, d.properties[d.number()])
		}
		d.closed = append(d.closed, e)
		e.Outer = d.envelope(nil)
		return e
	}
	return nil
}
