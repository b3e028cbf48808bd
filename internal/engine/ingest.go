package engine

import (
	"cmp"
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/sheaf-engine/sheaf/internal/adapter"
	"github.com/sheaf-engine/sheaf/internal/inorder"
	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/messagebox"
	"github.com/sheaf-engine/sheaf/internal/pipeline"
)

// An intake takes inputs through a location's pipeline into drafts, for one duty.
type intake struct {
	*engine
	duty      *duty
	sorters   sync.Pool
	diagnosed time.Time
	// nextID, unless empty, is for the next interchange, so that those which are read side by side have their IDs in order.
	nextID message.InterchangeID
	// abandoned are drafts that may have left something in the store.
	abandoned []*messagebox.Draft
}

// An arrival is an input that has been read.
type arrival struct {
	*messagebox.Draft
	mu        sync.Mutex
	suspended int64
	cause     string // of one that was suspended
	// refusal is why none of it was published, or nil.
	refusal *message.Failure
	// postponed means that it is stored unread.
	postponed bool
}

// An unreadable input is its source's fault, and is left there.
type unreadable struct{ error }

func (u unreadable) Unwrap() error { return u.error }

type opener func() (io.ReadCloser, error)

func (in *intake) begin(i message.Interchange) *arrival {
	if i.ID, i.Received, in.nextID = in.nextID, time.Now(), ""; i.ID == "" {
		i.ID = message.NewInterchangeID()
	}
	return &arrival{Draft: in.draft(i)}
}

func (in *intake) draft(i message.Interchange) *messagebox.Draft {
	d := in.duty.lease.Draft(i, func(need int) error { return in.makeRoom(in.duty.lease, 0, need) })
	in.abandoned = append(in.abandoned, d)
	return d
}

// tidy discards the drafts that were begun and not stored whole.
func (in *intake) tidy() error {
	written, err := in.duty.lease.Abandon(in.abandoned)
	if err == nil {
		in.abandoned = nil
	}
	if written {
		in.wake(in.housekeeper)
	}
	return err
}

func (in *intake) sorter() *sorter {
	if s, ok := in.sorters.Get().(*sorter); ok {
		return s
	}
	return in.newSorter()
}

// arrive reads what a location's adapter offers.
func (in *intake) arrive(ctx context.Context, l *location, input adapter.Input) (*arrival, error) {
	i := l.interchange(input.Name)
	i.Properties = input.Properties
	if input.Empty {
		in.log.Warn("an empty input holds no message", "source", input.Name)
		return in.begin(i), nil
	}
	if input.Locks && (len(l.port.Maps) > 0 || l.Pipeline.MapBatch != nil) {
		return in.postpone(ctx, i, input.Open)
	}
	return in.readOrKeep(ctx, l, i, input.Open)
}

// read runs an input through the pipeline. If that refuses it, nothing of the arrival may be stored.
func (in *intake) read(ctx context.Context, l *location, i message.Interchange, open opener) (*arrival, error) {
	a := in.begin(i)
	if !l.Pipeline.PassThrough {
		return a, withReader(ctx, open, func(r io.Reader) error { return in.disassemble(ctx, l, a, r) })
	}
	s := in.sorter()
	defer in.sorters.Put(s)
	if !s.publish(&message.Message{Record: new(message.Record), Interchange: &a.Interchange, Position: 1}) {
		a.refusal = &message.Failure{Code: routingFailure, Description: i.Source + ": " + s.unrouted()}
		return a, nil
	}
	a.Records = 1
	return a, a.addWhole(ctx, a.flush(s), 1, open)
}

// readOrKeep is read, but that an input which is refused is kept whole.
func (in *intake) readOrKeep(ctx context.Context, l *location, i message.Interchange, open opener) (*arrival, error) {
	a, err := in.read(ctx, l, i, open)
	if err != nil || a.refusal == nil {
		return a, err
	}
	return in.keepWhole(ctx, l, a, open)
}

const postponedNote = "it waits for its pipeline and maps"

// postpone stores an input as it is, so that its source is not kept waiting. The port's resumer then reads it.
func (in *intake) postpone(ctx context.Context, i message.Interchange, open opener) (*arrival, error) {
	a := in.begin(i)
	a.postponed = true
	return a, a.addWhole(ctx, []messagebox.Delivery{{
		Positions: messagebox.Span(0, 1), Queue: messagebox.Queue{Stage: messagebox.Receiving, Port: i.Port}, State: messagebox.Pending, Note: postponedNote,
	}}, 0, open)
}

// keepWhole stores the original bytes of an input that was refused.
func (in *intake) keepWhole(ctx context.Context, l *location, refused *arrival, open opener) (*arrival, error) {
	a, s := in.begin(refused.Interchange), in.sorter()
	defer in.sorters.Put(s)
	s.fail(message.Message{Record: new(message.Record), Interchange: &a.Interchange}, *refused.refusal, l.port.RouteFailed)
	a.refusal = refused.refusal
	return a, a.addWhole(ctx, a.flush(s), 0, open)
}

func (a *arrival) addWhole(ctx context.Context, deliveries []messagebox.Delivery, position int64, open opener) error {
	return withReader(ctx, open, func(r io.Reader) error {
		p, err := a.PackBody(position, r)
		if err != nil {
			return err
		}
		p.Deliveries = deliveries
		return a.Add(p)
	})
}

func (a *arrival) flush(s *sorter) []messagebox.Delivery {
	routed, suspended := s.flush(messagebox.Delivery{Queue: messagebox.Queue{Stage: messagebox.Receiving, Port: a.Interchange.Port}})
	if len(suspended) > 0 {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.suspended, a.cause = a.suspended+count(suspended), cmp.Or(a.cause, suspended[0].Note)
	}
	return append(routed, suspended...)
}

// withReader tells a failure to read from whatever use then makes of it.
func withReader(ctx context.Context, open opener, use func(io.Reader) error) error {
	f, err := open()
	if err != nil {
		return unreadable{err}
	}
	defer f.Close()
	r := &watchedReader{ctx: ctx, src: f}
	if err = use(r); ctx.Err() != nil {
		return ctx.Err()
	} else if r.err != nil {
		return unreadable{r.err}
	}
	return err
}

type watchedReader struct {
	ctx context.Context
	src io.Reader
	err error
}

func (w *watchedReader) Read(p []byte) (n int, err error) {
	if err = w.ctx.Err(); err == nil {
		n, err = w.src.Read(p)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		w.err = err
	}
	return n, err
}

var errUnrouted = errors.New("no subscriber")

func (in *intake) disassemble(ctx context.Context, l *location, a *arrival, r io.Reader) error {
	sink := func(chunks []message.Chunk, _ inorder.Turn) error {
		s, m := in.sorter(), message.Message{Interchange: &a.Interchange, Position: chunks[0].First}
		for i := range chunks {
			for j := range chunks[i].Records {
				if m.Record = &chunks[i].Records[j]; l.options.Recoverable {
					s.admit(&m, l)
				} else if !s.publish(&m) {
					return unroutedFault(&m, s.unrouted())
				}
				m.Position++
			}
		}
		deliveries := a.flush(s)
		in.sorters.Put(s)
		return a.AddAll(deliveries, chunks...)
	}
	split := pipeline.Split
	if time.Since(in.diagnosed) < 20*time.Millisecond { // of a flood of small inputs, a sample will show the same mistakes
		split = pipeline.SplitQuietly
	} else {
		in.diagnosed = time.Now()
	}
	result, err := split(ctx, pipeline.Input{Name: a.Interchange.Source, Reader: r}, l.options, func() message.Sink { return sink })
	for _, warning := range result.Warnings {
		in.warn("location", l.String(), warning)
	}
	fault, refused := errors.AsType[*message.Fault](err)
	if a.Records = result.Records; !refused {
		return err
	}
	if a.refusal = (&message.Failure{Code: pipelineFailure, Description: fault.Error()}); errors.Is(fault, errUnrouted) {
		a.refusal.Code = routingFailure
	}
	return nil
}

// unroutedFault fails a whole interchange, as a record with no subscriber does in BizTalk's standard mode.
func unroutedFault(m *message.Message, cause string) *message.Fault {
	return &message.Fault{
		Source: m.Interchange.Source, Record: m.Position, Cause: cause, Err: errUnrouted,
		Findings: []string{"no record of this input was published; with pipeline: {recoverable: true} only those with no subscriber are suspended"},
	}
}

// announce counts and logs an arrival that has been published.
func (e *engine) announce(a *arrival) {
	if a.postponed {
		return
	}
	e.interchanges.Add(1)
	e.records.Add(a.Records)
	e.suspended.Add(a.suspended)
	i := &a.Interchange
	about := []any{"interchange", i.ID.GUID(), "port", i.Port, "source", i.Source}
	switch {
	case a.refusal != nil && a.suspended == 0:
		e.log.Warn("routed whole as a failed message", append(about, "cause", a.refusal.Description)...)
	case a.refusal != nil:
		e.log.Warn("suspended whole", append(about, "cause", a.refusal.Description)...)
	case a.suspended > 0:
		e.log.Warn("received", append(about, "records", a.Records, "suspended", a.suspended, "cause", a.cause)...)
	default:
		e.log.Info("received", append(about, "records", a.Records)...)
	}
}

// announceAll gives one line to all that went well, as there may be thousands.
func (e *engine) announceAll(arrivals []*arrival, what string) {
	var plain, records int64
	for _, a := range arrivals {
		if a.refusal != nil || a.suspended > 0 || len(arrivals) == 1 {
			e.announce(a)
		} else {
			plain, records = plain+1, records+a.Records
		}
	}
	if plain > 0 {
		e.interchanges.Add(plain)
		e.records.Add(records)
		e.log.Info("received", "port", arrivals[0].Interchange.Port, what, plain, "records", records)
	}
}
