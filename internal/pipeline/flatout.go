package pipeline

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/sheaf-engine/sheaf/internal/catalog"
	"github.com/sheaf-engine/sheaf/internal/flatfile"
	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/spool"
	"github.com/sheaf-engine/sheaf/internal/xml/scan"
)

// A FlatOutput holds the settings of BizTalk's flat-file assembler.
type FlatOutput struct {
	Catalog *catalog.Catalog
	Frames
	// Charset, unless nil, replaces the schemas' code page.
	Charset *scan.Charset
	BOM     bool
	// Set gives values, and Counts the number of records, to fields of the header and trailer: each by a property's name or its own.
	// Kept are copied as they are, though they look like counts.
	Set          map[string]string
	Counts, Kept []string
	// Appended ends the file so that another can follow it.
	Appended bool
	Cores    int

	// oneBatch refuses a record that came with another header than the first.
	oneBatch bool
}

// SetEncoding takes an IANA name or the number of a code page. An empty one leaves it to the schemas.
func (o *FlatOutput) SetEncoding(name string) (err error) {
	find := scan.CharsetNamed
	if name == "" {
		return nil
	} else if strings.Trim(name, "0123456789") == "" {
		find = scan.CodePage
	}
	o.Charset = new(scan.Charset)
	*o.Charset, err = find(name)
	return err
}

// A flatAssembler writes one flat file. As in BizTalk, the first record's context fills its header and trailer.
type flatAssembler struct {
	FlatOutput
	out     io.Writer
	body    io.Writer // out, or waiting if the header holds the count
	waiting spool.Spool

	begun     bool
	charset   scan.Charset
	aggregate bool            // its records are a group's members
	given     []message.Value // outrank the first record's
	changed   []message.Value // those of them that are not as its header had them
	context   []message.Value
	head      flatHead // of that context
	batch     batchCheck
	last      *catalog.Spec // of the last record
	messages  int64
	batches   int64 // whose first records it has had
	parts     []*flatPart
	frame     flatfile.Writer
	buffer    []byte
}

// A flatPart is one core's share of a chunk.
type flatPart struct {
	flatfile.Writer
	text []byte
	spec *catalog.Spec
	err  error
}

// Properties returns those that the header and the trailer have fields for.
func (f Frames) Properties() (all []*message.Property) {
	for _, spec := range []*catalog.Spec{f.Header, f.Trailer} {
		if spec != nil {
			all = append(all, spec.Properties...)
		}
	}
	return all
}

func (o FlatOutput) assembler(w io.Writer) *flatAssembler {
	return &flatAssembler{FlatOutput: o, out: w}
}

func (a *flatAssembler) spec(messageType string) (*catalog.Spec, error) {
	if a.last != nil && a.last.Type == messageType {
		return a.last, nil
	}
	spec, err := a.Catalog.Lookup(message.Root(messageType), nil)
	if err == nil && (spec == nil || spec.Flat == nil) {
		err = fmt.Errorf("expected a record that a flat-file schema describes but found %s; map it to one first", cmp.Or(messageType, "one with no type"))
	}
	return spec, err
}

// begin writes what comes before the first record, which is nil if there is none.
func (a *flatAssembler) begin(first *message.Record, body *catalog.Spec) (err error) {
	a.begun, a.body = true, a.out
	if first != nil {
		if !a.Appended { // a row of names is for the top of a file
			a.Header = cmp.Or(a.Header, body.Header)
		}
		a.context, a.changed = first.Context(a.context[:0]), unlike(a.given, first.Envelope)
	}
	a.context = message.Overlay(a.context, a.given)
	for i := range a.context {
		a.context[i].Text = slices.Clone(a.context[i].Text)
	}
	if a.head = a.headOf(a.context); a.head.preserved != nil {
		a.Header = a.head.spec
	}
	if a.Charset != nil {
		a.charset = *a.Charset
	} else if a.charset, err = (&flatfile.Options{Header: schemaOf(a.Header), Body: schemaOf(cmp.Or(body, a.Trailer))}).CodePage(); err != nil {
		return err
	}
	if a.frame.Charset != a.charset {
		a.frame, a.parts = flatfile.Writer{Charset: a.charset}, nil
	}
	if len(a.Counts) == 0 && len(a.Set) == 0 {
		return a.writeHead()
	}
	for _, name := range append(slices.Sorted(maps.Keys(a.Set)), a.Counts...) {
		if err := a.CheckField(name); err != nil {
			return err
		}
	}
	if slices.ContainsFunc(a.Counts, func(name string) bool { return a.hasField(a.Header, name) }) {
		a.body = &a.waiting
		return nil
	}
	return a.writeHead()
}

func schemaOf(spec *catalog.Spec) (p flatfile.Part) {
	if spec != nil {
		p.Schema = spec.Flat
	}
	return p
}

func (a *flatAssembler) records() (n int64) {
	for _, p := range a.parts {
		n += p.Records
	}
	return n
}

func (a *flatAssembler) write(w io.Writer, text []byte) (err error) {
	if a.buffer = text; len(text) > 0 {
		if text, err = a.charset.Encode(text); err == nil {
			_, err = w.Write(text)
		}
	}
	return err
}

// Add writes records, on all cores if there are many.
func (a *flatAssembler) Add(c *message.Chunk) error {
	if len(c.Records) == 0 {
		return nil
	} else if !a.begun {
		spec, err := a.spec(c.Records[0].Type)
		if err != nil {
			return &RecordError{Err: err}
		} else if err = a.begin(&c.Records[0], spec); err != nil {
			return err
		} else if a.oneBatch {
			a.batch = a.newBatchCheck(spec)
		}
	}
	if err := a.batch.check(c.Records, a.messages+1); err != nil {
		return err
	}
	for i := range c.Records {
		if c.Records[i].Opens {
			a.batches++
		}
	}
	n := min(cmp.Or(a.Cores, runtime.GOMAXPROCS(0)), 1+len(c.Records)/256)
	for len(a.parts) < n {
		a.parts = append(a.parts, &flatPart{Writer: flatfile.Writer{Charset: a.charset}})
	}
	var wg sync.WaitGroup
	for i, p := range slices.Backward(a.parts[:n]) {
		if from, to := i*len(c.Records)/n, (i+1)*len(c.Records)/n; i > 0 {
			wg.Go(func() { p.err = a.serialise(p, c.Records, from, to) })
		} else {
			p.err = a.serialise(p, c.Records, from, to)
		}
	}
	wg.Wait()
	for _, p := range a.parts[:n] {
		if p.err != nil {
			return p.err
		} else if _, err := a.body.Write(p.text); err != nil {
			return err
		}
	}
	a.last, a.messages = a.parts[n-1].spec, a.messages+int64(len(c.Records))
	return nil
}

// serialise leaves records[from:to] in p, encoded.
func (a *flatAssembler) serialise(p *flatPart, records []message.Record, from, to int) (err error) {
	if p.text, p.spec = p.text[:0], a.last; from > 0 {
		if p.spec, err = a.spec(records[from-1].Type); err != nil {
			return &RecordError{Index: from - 1, Err: err}
		}
	}
	var joint string
	var jointErr error
	for i, jointOf := from, (*catalog.Spec)(nil); i < to; i++ {
		if p.spec != jointOf {
			joint, jointErr = p.spec.Flat.Joint()
			jointOf = p.spec
		}
		r, start := &records[i], len(p.text)
		if err = jointErr; err == nil && (p.spec == nil || p.spec.Type != r.Type) {
			p.spec, err = a.spec(r.Type)
		}
		if err == nil {
			p.text, err = p.Append(append(p.text, joint...), p.spec.Flat, r.Body)
		}
		if err == nil && !a.charset.IsUTF8() {
			var encoded []byte
			encoded, err = a.charset.Encode(p.text[start:])
			p.text = append(p.text[:start], encoded...)
		}
		if err != nil && len(records) == 1 && a.messages == 0 {
			return &RecordError{Index: i, Err: err}
		} else if err != nil {
			return fmt.Errorf("record %d: %w", a.messages+int64(i)+1, &RecordError{Index: i, Err: err})
		}
	}
	return nil
}

// A RecordError is why the record at that index of a chunk cannot be written.
type RecordError struct {
	Index int
	Err   error
}

func (e *RecordError) Error() string { return e.Err.Error() }
func (e *RecordError) Unwrap() error { return e.Err }

func (a *flatAssembler) Close() (warnings []string, err error) {
	defer a.Abandon()
	if !a.begun {
		var body *catalog.Spec
		if bodies := a.Catalog.FlatBodies(nil, a.Header, a.Trailer); len(bodies) == 1 {
			body, a.Header = bodies[0], cmp.Or(a.Header, bodies[0].Header)
		}
		err = a.begin(nil, body)
	} else {
		warnings, err = a.checkCounts()
	}
	if err == nil && a.body != a.out {
		if err = a.writeHead(); err == nil {
			_, err = io.Copy(a.out, a.waiting.Section(0, a.waiting.Size()))
		}
	}
	if err == nil {
		err = a.writeTail()
	}
	if len(a.frame.Blank) > 0 {
		warnings = append(warnings, strings.Join(a.frame.Blank, ", ")+" had no value and went out empty; a field of a header or trailer "+
			"gets one from its default, from a property that it promotes or, in a join or an aggregate, as the count")
	}
	if i := slices.IndexFunc(a.parts, func(p *flatPart) bool { return p.Warning != "" }); i >= 0 {
		warnings = append(warnings, a.parts[i].Warning)
	}
	return warnings, err
}

func (a *flatAssembler) Abandon() { a.waiting.Close() }

// restart readies the assembler for another file.
func (a *flatAssembler) restart(o FlatOutput, w io.Writer) {
	a.FlatOutput, a.out, a.begun, a.last, a.messages, a.batches = o, w, false, nil, 0, 0
	for _, p := range a.parts {
		p.Records = 0
	}
}
