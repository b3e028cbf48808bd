package envelope

import (
	"slices"

	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/xml/scan"
)

// A Demoter prepares records that come with a context of their own for the assembler.
type Demoter struct {
	walker  *walker
	scanner scan.Scanner
	scratch message.Builder
}

// NewDemoter returns a Demoter for one goroutine.
func NewDemoter(opts Options) *Demoter {
	opts.Whole, opts.Recoverable = true, false
	return &Demoter{walker: newWalker(&opts)}
}

// Add checks that body is one document and adds it to out. As in BizTalk, a promoted
// element that is present, empty and has no default takes its value from the context.
func (d *Demoter) Add(out *message.Builder, body []byte, context []message.Value, envelope *message.Envelope) error {
	w := d.walker
	w.givenEnvelope = envelope
	w.givenPlaces.Reset()
	if w.given = context; len(context) == 0 {
		w.given = nil
	}
	d.scanner.ResetBytes(body, scan.Options{MaxSize: w.maxSize})
	return w.walkAll(&d.scanner, out)
}

// Fill returns a whole message with those elements filled, and all else as it was, such as comments around its root.
func (d *Demoter) Fill(body []byte, context []message.Value) ([]byte, error) {
	w := d.walker
	d.scratch.Reset()
	w.filledFrom, w.filledTo = 0, 0
	if err := d.Add(&d.scratch, body, context, nil); err != nil || w.filledTo == 0 {
		return body, err
	}
	return slices.Concat(body[:w.filledFrom], w.filled, body[w.filledTo:]), nil
}

// demoter is the walker's state for filling in a record from a given context.
type demoter struct {
	given         []message.Value
	givenPlaces   message.Places
	givenEnvelope *message.Envelope
	blanks        []blank

	tagEnd  int // of the last promoted element's start tag, in its record
	tagName []byte
	// filled is the last record that had blanks, which stood between these offsets.
	filled               []byte
	filledFrom, filledTo int64
}

// A blank replaces record[from:to] with text.
type blank struct {
	from, to int
	text     []byte
}

func (d *demoter) noteStartTag(s *scan.Scanner) {
	d.tagEnd, d.tagName = s.KeptLen(), append(d.tagName[:0], s.Name()...)
}

func (d *demoter) noteBlank(p *message.Property, selfClosed bool) {
	i := d.givenPlaces.Index(d.given, p)
	if i < 0 || len(d.given[i].Text) == 0 || len(d.blanks) > 0 && d.blanks[len(d.blanks)-1].to == d.tagEnd {
		return
	}
	b := blank{d.tagEnd, d.tagEnd, scan.EscapeText(nil, d.given[i].Text)}
	if selfClosed {
		b.from -= len("/>")
		b.text = slices.Concat([]byte(">"), b.text, []byte("</"), d.tagName, []byte(">"))
	}
	d.blanks = append(d.blanks, b)
}

// fillBlanks fills in the record at lines[start:], whose end tag is the current token.
func (w *walker) fillBlanks(s *scan.Scanner, lines []byte, start int) []byte {
	d := &w.demoter
	if len(d.blanks) == 0 {
		return lines
	}
	record, at := lines[start:], 0
	d.filled, d.filledFrom, d.filledTo = d.filled[:0], w.record.offset, s.Offset()+int64(len(s.Raw()))
	for _, b := range d.blanks {
		d.filled, at = append(append(d.filled, record[at:b.from]...), b.text...), b.to
	}
	d.filled = append(d.filled, record[at:]...)
	return append(lines[:start], d.filled...)
}
