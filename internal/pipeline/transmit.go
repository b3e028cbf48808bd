package pipeline

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/sheaf-engine/sheaf/internal/catalog"
	"github.com/sheaf-engine/sheaf/internal/envelope"
	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/xml/scan"
)

// A Transmitter is a send pipeline: it makes an XML document or a flat file of each message.
type Transmitter struct {
	catalog   *catalog.Catalog
	envelopes []*catalog.Spec
	head      string
	scan.Charset

	flat  *FlatOutput
	spare sync.Pool // of *sender
}

// Prolog is what a Transmitter begins a document with.
type Prolog struct {
	Encoding         string
	BOM, Declaration bool
}

// NewTransmitter returns one that wraps each message in the envelopes, outermost first.
func NewTransmitter(c *catalog.Catalog, envelopes []*catalog.Spec, p Prolog) (*Transmitter, error) {
	charset, err := scan.CharsetNamed(p.Encoding)
	if err != nil {
		return nil, err
	}
	t := &Transmitter{Charset: charset, catalog: c, envelopes: envelopes}
	if p.BOM && charset.Unicode() {
		t.head = "\uFEFF"
	}
	if p.Declaration {
		t.head += `<?xml version="1.0" encoding="` + p.Encoding + `"?>`
	}
	return t, nil
}

// NewFlatTransmitter returns one that writes each message as a flat file, with its own header and trailer.
func NewFlatTransmitter(o FlatOutput) *Transmitter {
	t := &Transmitter{catalog: o.Catalog, flat: &o}
	if o.Charset != nil {
		t.Charset = *o.Charset
	}
	return t
}

// Streams reports whether all that it does to a record is to put a prolog before it and encode it, so that a large one need not be held.
func (t *Transmitter) Streams() bool { return len(t.envelopes) == 0 && t.flat == nil }

// Assemble returns a message's document. Body is read if no receive pipeline has accepted it.
func (t *Transmitter) Assemble(ctx context.Context, m *message.Message, body io.Reader, warn func(string)) ([]byte, error) {
	s, _ := t.spare.Get().(*sender)
	if s == nil {
		s = &sender{demoter: envelope.NewDemoter(envelope.Options{Catalog: t.catalog, AllowUnrecognized: true, MaxRecordSize: scan.LargestMaxSize})}
	}
	defer t.spare.Put(s)
	r := m.Record
	if m.Type == "" || m.Fault != nil {
		var read message.Builder
		if err := Reread(ctx, Input{Reader: body}, envelope.Options{Catalog: t.catalog, AllowUnrecognized: true}, m.Envelope, &read); err != nil {
			return nil, fmt.Errorf("the send pipeline needs XML: %w", err)
		}
		r = read.Last()
	}
	if t.flat != nil {
		return s.assembleFlat(r, t.flat, warn)
	}
	root := message.Root(r.Type)
	spec, _ := t.catalog.Lookup(root, nil)
	if spec == nil {
		spec, _ = t.catalog.Lookup(root, t.catalog.Holder(root))
	} else if spec.Envelope {
		spec = nil // an aggregate has been filled already, and may be large
	}
	if err := s.demote(r, spec); err != nil {
		return nil, err
	}
	out := bytes.NewBufferString(t.head)
	switch {
	case len(t.envelopes) == 0:
		out.Write(s.one[0].Body)
	default:
		a := envelope.NewAssembler(out, envelope.AssembleOptions{Catalog: t.catalog, Envelopes: t.envelopes, Bare: true})
		defer a.Abandon()
		record := message.Chunk{Records: s.one[:], Lines: append(slices.Clip(s.one[0].Body), '\n')}
		if err := a.Add(&record); err != nil {
			return nil, err
		}
		if err := finish(a, warn); err != nil {
			return nil, err
		}
	}
	return t.Encode(out.Bytes())
}

func finish(a Assembly, warn func(string)) error {
	warnings, err := a.Close()
	for _, warning := range warnings {
		warn(warning)
	}
	return err
}

// A sender has the buffers for one message at a time.
type sender struct {
	flatAssembler
	demoter *envelope.Demoter
	context []message.Value
	one     [1]message.Record
	out     bytes.Buffer
}

// demote puts r in one, with its empty promoted elements filled from its context. Its spec may be nil.
func (s *sender) demote(r *message.Record, spec *catalog.Spec) (err error) {
	if s.one[0] = *r; spec == nil || len(spec.Fields) == 0 {
		return nil
	}
	s.context = r.Context(s.context[:0])
	s.one[0].Body, err = s.demoter.Fill(r.Body, s.context)
	return err
}

func (s *sender) assembleFlat(r *message.Record, o *FlatOutput, warn func(string)) ([]byte, error) {
	s.out.Reset()
	s.restart(*o, &s.out)
	spec, err := s.spec(r.Type)
	if err == nil {
		err = s.demote(r, spec)
	}
	if err == nil {
		err = s.Add(&message.Chunk{Records: s.one[:]})
	}
	if err == nil {
		err = finish(s, warn)
	}
	return bytes.Clone(s.out.Bytes()), err
}
