package sheaf

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"iter"
	"slices"

	"github.com/sheaf-engine/sheaf/internal/catalog"
	"github.com/sheaf-engine/sheaf/internal/envelope"
	"github.com/sheaf-engine/sheaf/internal/inorder"
	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/pipeline"
)

// JoinOptions say how to join. They need Schemas.
type JoinOptions struct {
	Schemas *Schemas
	// Envelopes are the ones to build, by message type or root name, outermost first.
	// With none, records go back into the envelopes they came from, or else into
	// the one envelope that can hold them.
	Envelopes []string
	// Set gives header properties their values, in place of the first record's.
	Set map[string]string
	// Count names a header property that takes the number of records, or several with commas between.
	// Without it, Join fails rather than copy a field named like Count that is not their number,
	// unless Set has it.
	Count string
	// Header and Trailer name the schemas of those of a flat file, each by its root, its message type or its file.
	Header, Trailer string
	// Encoding is the IANA name or code page of a flat file, in place of its schema's.
	Encoding string
	// AllowUnrecognized accepts records that no schema describes.
	AllowUnrecognized bool
	// Warn, if not nil, is told of header fields that are empty or may be wrong.
	Warn func(warning string)
	Limits
}

// Join writes one envelope to w, around records such as Split yields, or a flat file if that is what their
// schema describes. Each body is checked, and may be reused once it has been yielded. The first error, from
// records or from a body, ends the join and leaves the envelope unclosed.
func Join(ctx context.Context, w io.Writer, records iter.Seq2[Record, error], opts JoinOptions) error {
	if opts.Schemas == nil {
		return errors.New("JoinOptions needs Schemas")
	}
	reading, err := opts.options(opts.Schemas)
	if err != nil {
		return err
	}
	reading.AllowUnrecognized = opts.AllowUnrecognized
	header := pipeline.Header{Envelopes: opts.Envelopes, Set: opts.Set, Counts: []string{opts.Count}, Flat: pipeline.FlatOutput{Cores: opts.Cores}}
	if header.Flat.Frames, err = pipeline.FindFrames(reading.Catalog, opts.Header, opts.Trailer); err == nil {
		err = header.Flat.SetEncoding(opts.Encoding)
	}
	if err != nil {
		return err
	}
	assembler, err := header.Assembler(w, reading.Catalog)
	if err != nil {
		return err
	}
	defer assembler.Abandon()
	if err := joinAll(ctx, assembler, records, reading); err != nil {
		return publicError(err)
	}
	warnings, err := assembler.Close()
	for _, warning := range warnings {
		if opts.Warn != nil {
			opts.Warn(warning)
		}
	}
	return err
}

// joinAll ranges over records on the caller's goroutine, and has workers check them.
func joinAll(ctx context.Context, a pipeline.Assembly, records iter.Seq2[Record, error], opts envelope.Options) (err error) {
	full, done := make(chan *joinBatch), make(chan struct{})
	free := make(chan *joinBatch, inorder.Workers(opts.Cores)+1)
	var failure error
	go func() {
		defer close(done)
		failure = inorder.Run(inorder.Workers(opts.Cores), 1, func() inorder.Worker {
			return &joinWorker{full: full, free: free, assembler: a, demoter: envelope.NewDemoter(opts)}
		})
	}()
	defer func() {
		close(full)
		<-done
		err = cmp.Or(failure, err)
	}()

	batch, adopt, count := &joinBatch{first: 1}, adopter{catalog: opts.Catalog}, int64(0)
	send := func() bool {
		select {
		case full <- batch:
		case <-done:
			return false
		}
		select {
		case batch = <-free:
		default:
			batch = new(joinBatch)
		}
		batch.first = count + 1
		return true
	}
	for r, err := range records {
		values, source, adoptErr := adopt.context(r)
		if err = cmp.Or(err, adoptErr); err != nil {
			send() // an earlier body may hold an earlier error
			return err
		}
		batch.Add(append(batch.Lines(), r.Body...), "", values, source, nil)
		batch.Last().Opens = r.Seq == 1
		if count++; batch.Size() >= 256<<10 && (!send() || ctx.Err() != nil) {
			return ctx.Err()
		}
	}
	send()
	return ctx.Err()
}

// A joinBatch holds copies of records that have yet to be checked.
type joinBatch struct {
	message.Builder
	first int64
}

type joinWorker struct {
	full      <-chan *joinBatch
	free      chan<- *joinBatch
	assembler pipeline.Assembly
	demoter   *envelope.Demoter

	batch *joinBatch
	out   message.Builder
}

func (w *joinWorker) Take() (last bool) {
	w.batch = <-w.full
	return w.batch == nil
}

func (w *joinWorker) Process(_ int, turn inorder.Turn) error {
	if w.batch == nil {
		return nil
	}
	w.out.Reset()
	for i, r := range w.batch.All().Records {
		if err := w.demoter.Add(&w.out, r.Body, r.Values, r.Envelope); err != nil {
			if f, ok := errors.AsType[*message.Fault](err); ok {
				f.Record = w.batch.first + int64(i)
			}
			return err
		}
		w.out.Last().Opens = r.Opens
	}
	w.batch.Reset()
	select {
	case w.free <- w.batch:
	default:
	}
	if err := turn(); err != nil {
		return err
	}
	c := w.out.All()
	return w.assembler.Add(&c)
}

// adopter restates a record's context in the properties of the join's own
// schemas, which need not be those that split it.
type adopter struct {
	catalog  *catalog.Catalog
	values   []message.Value
	from, to *message.Envelope // the last envelope, and its restatement
}

func (a *adopter) context(r Record) (values []message.Value, source *message.Envelope, err error) {
	if r.context == nil {
		return nil, nil, nil
	}
	if r.context.Envelope != a.from {
		a.from = r.context.Envelope
		if a.to, err = a.envelope(a.from); err != nil {
			return nil, nil, err
		}
	}
	a.values, err = a.restate(r.values(a.values[:0]))
	return a.values, a.to, err
}

// envelope leaves out those that the join's schemas do not have.
func (a *adopter) envelope(e *message.Envelope) (*message.Envelope, error) {
	if e == nil {
		return nil, nil //nolint:nilnil // no envelope is a valid context
	}
	outer, err := a.envelope(e.Outer)
	if err != nil || !a.catalog.HasEnvelope(e.Type) {
		return outer, err
	}
	values, err := a.restate(slices.Clone(e.Values))
	return &message.Envelope{Outer: outer, Type: e.Type, First: e.First, Values: values}, err
}

func (a *adopter) restate(values []message.Value) (kept []message.Value, err error) {
	kept = values[:0]
	for _, v := range values {
		switch p := a.catalog.Counterpart(v.Property); {
		case p == nil:
			continue
		case p.Type == v.Property.Type:
			v.Property = p
		default:
			if v, err = p.Parse(bytes.Clone(v.Text)); err != nil {
				return nil, err
			}
		}
		kept = append(kept, v)
	}
	return kept, nil
}
