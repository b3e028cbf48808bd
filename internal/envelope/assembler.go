package envelope

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/sheaf-engine/sheaf/internal/catalog"
	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/spool"
)

// AssembleOptions configure an Assembler.
type AssembleOptions struct {
	Catalog *catalog.Catalog
	// Envelopes are the ones to build, outermost first. With none, the records decide.
	Envelopes []*catalog.Spec
	// Set holds values that outrank the records' own.
	Set []message.Value
	// Counts take the number of records. If there are any, the records wait until Close.
	Counts []*message.Property
	// Bare leaves out the XML declaration.
	Bare bool
	// CheckCounts refuses a header that has copied a count which is not true.
	CheckCounts bool
}

// An Assembler wraps records in an envelope. As in BizTalk, the first record's
// context fills the header. An inner envelope starts afresh whenever its header changes.
type Assembler struct {
	opts AssembleOptions
	out  *bufio.Writer
	body io.Writer // out, or waiting if there are Counts

	waiting spool.Spool
	open    []building
	wanted  []building
	records int64
	inner   int64 // envelopes that stand in the outermost
	batches int64 // whose first records it has had

	warnings []string
	conflict bool
	copied   map[*message.Property]bool // into the outermost header, once that has been asked
	// given are the places of the values at hand, and own says which properties a type of record holds in its body.
	given message.Places
	own   map[string]map[*message.Property]bool
}

// building is an envelope being written.
type building struct {
	spec   *catalog.Spec
	source *message.Envelope // that the record came out of, if it says
	values []message.Value
	places message.Places
	tail   []byte
}

// NewAssembler returns an assembler that writes to w. Close or Abandon it.
func NewAssembler(w io.Writer, opts AssembleOptions) *Assembler {
	a := &Assembler{opts: opts, out: bufio.NewWriterSize(w, 32<<10), own: map[string]map[*message.Property]bool{}}
	if a.body = a.out; len(opts.Counts) > 0 {
		a.body = &a.waiting
	}
	return a
}

// Add appends records to the body.
func (a *Assembler) Add(c *message.Chunk) error {
	from, to := 0, 0 // of the lines not yet written
	for i := range c.Records {
		r := &c.Records[i]
		if a.records++; r.Opens {
			a.batches++
		}
		if err := a.want(r); err != nil {
			return err
		}
		if err := a.checkHeader(r); err != nil {
			return err
		}
		if keep := a.stillOpen(r); keep < len(a.open) || keep < len(a.wanted) {
			if _, err := a.body.Write(c.Lines[from:to]); err != nil {
				return err
			}
			if err := a.reopen(keep, r); err != nil {
				return err
			}
			from = to
		}
		to += len(r.Body) + 1
	}
	_, err := a.body.Write(c.Lines[from:to])
	return err
}

// want works out the envelopes that belong around r.
func (a *Assembler) want(r *message.Record) error {
	a.wanted = a.wanted[:0]
	for e := r.Envelope; e != nil; e = e.Outer {
		a.wanted = append(a.wanted, building{source: e})
	}
	slices.Reverse(a.wanted)
	named := a.opts.Envelopes
	if len(named) > 1 || len(named) == 1 && (len(a.wanted) == 0 || a.wanted[0].source.Type != named[0].Type) {
		a.wanted = a.wanted[:0]
		for _, spec := range named {
			source := r.Envelope
			for source != nil && source.Type != spec.Type {
				source = source.Outer
			}
			a.wanted = append(a.wanted, building{spec: spec, source: source})
		}
		return nil
	}
	if len(a.wanted) == 0 {
		a.wanted = append(a.wanted, building{})
	}
	var err error
	for i := 0; i < len(a.wanted) && err == nil; i++ {
		switch b := &a.wanted[i]; {
		case i < len(a.open) && (b.source == nil || b.source.Type == a.open[i].spec.Type):
			b.spec = a.open[i].spec
		case b.source == nil:
			b.spec, err = a.opts.Catalog.EnvelopeFor(r.Type)
		case i == 0 && len(a.open) > 0:
			err = fmt.Errorf("record %d came out of %s, but the envelope being built is %s; name the one to build with --envelope",
				a.records, b.source.Type, a.open[0].spec.Type)
		default:
			b.spec, err = a.opts.Catalog.Envelope(b.source.Type)
		}
	}
	return err
}

// stillOpen counts the open envelopes that r belongs in. The outermost always is one.
func (a *Assembler) stillOpen(r *message.Record) int {
	for i := 1; i < min(len(a.open), len(a.wanted)); i++ {
		open, wanted := &a.open[i], &a.wanted[i]
		if open.spec != wanted.spec || open.first() != wanted.first() {
			return i
		}
		for range a.differences(open, wanted, r) {
			return i
		}
	}
	return min(len(a.open), len(a.wanted))
}

func (b *building) first() int64 {
	if b.source == nil {
		return 0
	}
	return b.source.First
}

// differences yields the values of r's that are not those in an open envelope's header.
func (a *Assembler) differences(open, wanted *building, r *message.Record) iter.Seq[*message.Value] {
	return func(yield func(*message.Value) bool) {
		if wanted.source != nil && wanted.source == open.source {
			return
		}
		a.given.Reset()
		for _, p := range open.spec.Properties {
			if v := a.value(p, wanted.source, r); v != nil && !slices.Contains(a.opts.Counts, p) {
				if j := open.places.Index(open.values, p); (j < 0 || !bytes.Equal(open.values[j].Text, v.Text)) && !yield(v) {
					return
				}
			}
		}
	}
}

// value returns what p should be in an envelope around r. Reset given between records.
func (a *Assembler) value(p *message.Property, source *message.Envelope, r *message.Record) *message.Value {
	values := r.Values
	if source != nil {
		values = source.Values
	}
	if i := message.Index(a.opts.Set, p); i >= 0 {
		return &a.opts.Set[i]
	}
	if i := a.given.Index(values, p); i >= 0 {
		return &values[i]
	}
	return nil
}

// reopen closes all but keep envelopes and opens the rest of those wanted.
func (a *Assembler) reopen(keep int, r *message.Record) error {
	if err := a.closeTo(keep); err != nil {
		return err
	}
	if keep == 0 {
		if err := a.checkOptions(); err != nil {
			return err
		}
	}
	for _, b := range a.wanted[keep:] {
		for _, v := range a.opts.Set { // first, so that they outrank the rest
			if slices.Contains(b.spec.Properties, v.Property) {
				b.values = append(b.values, v)
			}
		}
		a.given.Reset()
		for _, p := range b.spec.Properties {
			if v := a.value(p, b.source, r); v != nil && b.places.Index(b.values, p) < 0 {
				b.values = append(b.values, message.Value{Property: v.Property, Text: bytes.Clone(v.Text)})
			}
		}
		if a.open = append(a.open, b); len(a.open) == 2 {
			a.inner++
		}
		if len(a.open) > 1 || len(a.opts.Counts) == 0 {
			if err := a.writeHead(a.body, len(a.open)-1); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkOptions refuses a value that has nowhere to go.
func (a *Assembler) checkOptions() error {
	check := func(p *message.Property, among []building) error {
		for _, b := range among {
			if slices.Contains(b.spec.Properties, p) {
				return nil
			}
		}
		return fmt.Errorf("envelope %s has no field for property %s; promote one in its schema", among[0].spec.Type, p.Key)
	}
	var errs []error
	for _, v := range a.opts.Set {
		errs = append(errs, check(v.Property, a.wanted))
	}
	for _, p := range a.opts.Counts {
		errs = append(errs, check(p, a.wanted[:1]))
	}
	return errors.Join(errs...)
}

func (a *Assembler) writeHead(w io.Writer, level int) error {
	b := &a.open[level]
	parts, err := buildSkeleton(b.spec, b.values)
	if err != nil {
		return err
	}
	if b.tail = parts.tail; len(parts.blank) > 0 {
		warning := fmt.Sprintf("%s had no value and went out empty; a header field gets one only if its schema promotes it, "+
			"and then from the record's context, which for join is the lines of split --format jsonl, --set and --count", strings.Join(parts.blank, ", "))
		if !slices.Contains(a.warnings, warning) {
			a.warnings = append(a.warnings, warning)
		}
	}
	if level == 0 && !a.opts.Bare {
		parts.head = append([]byte(`<?xml version="1.0" encoding="utf-8"?>`+"\n"), parts.head...)
	}
	_, err = w.Write(parts.head)
	return err
}

func (a *Assembler) closeTo(keep int) error {
	for ; len(a.open) > keep; a.open = a.open[:len(a.open)-1] {
		if _, err := a.body.Write(a.open[len(a.open)-1].tail); err != nil {
			return err
		}
	}
	return nil
}

// Close finishes the envelope. It returns anything about its header that its sender should know.
func (a *Assembler) Close() (warnings []string, err error) {
	defer a.Abandon()
	if len(a.open) == 0 {
		none := new(message.Record)
		if err = a.want(none); err == nil {
			err = a.reopen(0, none)
		}
	}
	if err == nil {
		err = a.closeTo(1)
	}
	if err == nil && a.opts.CheckCounts {
		err = a.checkCounts()
	}
	if err == nil && len(a.opts.Counts) > 0 {
		err = a.writeCounted()
	}
	if err != nil {
		return nil, err
	}
	_, _ = a.out.Write(a.open[0].tail) // Flush reports a failure
	return a.warnings, a.out.Flush()
}

// Abandon releases an assembler and leaves its envelope unclosed, so that nobody takes it for whole.
func (a *Assembler) Abandon() { a.waiting.Close() }

func (a *Assembler) writeCounted() (err error) {
	if a.open[0].values, err = Counts(a.opts.Counts, a.records, a.open[0].values); err != nil {
		return err
	} else if err = a.writeHead(a.out, 0); err != nil {
		return err
	}
	_, err = io.Copy(a.out, a.waiting.Section(0, a.waiting.Size()))
	return err
}
