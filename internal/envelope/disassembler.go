// Package envelope is BizTalk's XML disassembler and assembler: it takes
// envelopes apart into records with properties, and builds them again.
package envelope

import (
	"io"
	"sync"

	"github.com/sheaf-engine/sheaf/internal/catalog"
	"github.com/sheaf-engine/sheaf/internal/inorder"
	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/xml/scan"
)

// Options configure the disassembler.
type Options struct {
	Catalog *catalog.Catalog
	// At makes records of the children at this path, whatever the schemas say.
	At catalog.Path
	// Allowed narrows the catalog to the types that a pipeline lists.
	Allowed catalog.AllowList
	// Recoverable passes on a bad record with its Fault, where standard mode would stop.
	Recoverable bool
	// AllowUnrecognized passes on a record that no schema describes.
	AllowUnrecognized bool
	// Validate checks each record against its schema, and each envelope but for the content of its body.
	Validate bool
	// Whole reads any number of documents, one after another, and unwraps none.
	Whole bool
	// Context is set by sinks that read Record.Envelope. Records then wait, on
	// disk if need be, until no property of their envelopes is still to come.
	Context bool
	// MaxRecordSize replaces scan.DefaultMaxSize when it is not zero.
	MaxRecordSize int
	scan.Sharing
}

func (o *Options) scanning() scan.Options {
	return scan.Options{MaxSize: o.MaxRecordSize, Sequence: o.Whole}
}

// A Summary counts what one input held.
type Summary struct {
	// Records includes the Rejected.
	Records, Rejected int64
}

// Disassemble splits the UTF-8 in text. It calls newSink once for each worker.
// Bad input gives a *message.Fault, after the records that precede it.
func Disassemble(text io.Reader, opts Options, newSink func() message.Sink) (Summary, error) {
	k := kits.Get().(*kit)
	defer k.release()
	d := k.begin(opts)
	err := scan.Run(text, opts.scanning(), opts.Sharing, func() scan.Lane[place] {
		l := &k.first
		if l.disassembler != nil {
			l = new(lane)
		}
		l.disassembler, l.sink = d, newSink()
		return l
	})
	if err == nil {
		err = d.walker.strays.check(d.types)
	}
	return Summary{d.walker.count, d.rejected}, err
}

// A kit is what even the smallest input needs. Making it afresh for each is much of the garbage of a flood of them.
type kit struct {
	opts         Options
	walker       walker
	disassembler disassembler
	first        lane
}

var kits = sync.Pool{New: func() any { return new(kit) }}

func (k *kit) begin(opts Options) *disassembler {
	k.opts = opts
	k.disassembler.walker = k.walker.begin(&k.opts)
	return &k.disassembler
}

// release keeps nothing of the input, and no buffer that a sink has seen.
func (k *kit) release() {
	k.disassembler.held.close()
	*k = kit{}
	kits.Put(k)
}

// disassembler is the state of the true document, which one lane has at a time.
type disassembler struct {
	walker   *walker
	held     holder
	rejected int64
	types    recordTypes
}

// laneBudget is how much output a lane gathers before it passes some on.
const laneBudget = 1 << 20

// A place is where a row of siblings stands.
type place struct {
	body   *catalog.Spec // the envelope whose body it is, or nil at the top level
	inside bool          // no body, but a part of a long record that is being skipped
}

// A lane turns one worker's blocks into chunks.
type lane struct {
	*disassembler
	sink message.Sink

	own   message.Builder // records that the true walker cut
	taken message.Mark    // how many of those are in ready
	ready []message.Chunk
	spare []message.Chunk

	fork    *walker
	skipper scan.Skipper
	guessed message.Builder
	guesses []guess
}

// A guess is what a fork found, numbered and located from the start of its run.
type guess struct {
	from, to  message.Mark
	strays    strays
	envelopes []*message.Envelope
}

func (l *lane) Guess(s *scan.Scanner, at place) {
	if at.inside {
		l.skipper.Guess(s)
		return
	}
	if l.fork == nil {
		l.fork = newWalker(l.walker.opts)
	}
	w := l.fork
	w.assume(at.body)
	w.out, w.budget = &l.guessed, laneBudget+2*s.WindowSize()
	from := l.guessed.Mark()
	w.reached = guess{from: from, to: from}
	if _, err := w.walk(s, nil); err == nil {
		s.Enough()
	}
	w.reached.envelopes = w.envelopes
	l.guesses = append(l.guesses, w.reached)
}

func (l *lane) Scan(s *scan.Scanner, marks *scan.Marks[place], turn inorder.Turn) error {
	l.walker.out, l.walker.budget = &l.own, laneBudget
	for {
		full, err := l.walker.walk(s, marks)
		if l.add(l.own.Chunk(l.taken, l.own.Mark(), 0)); !full {
			l.taken = l.own.Mark()
			return err
		}
		if err := l.Settle(nil, turn); err != nil {
			return err
		}
		if err := l.flush(turn); err != nil {
			return err
		}
	}
}

// add queues the records that the walker has most recently counted.
func (l *lane) add(c message.Chunk) {
	if c.First = l.walker.count - int64(len(c.Records)) + 1; len(c.Records) > 0 {
		l.ready = append(l.ready, c)
		l.rejected += int64(c.Rejected)
		l.types.note(c.Records)
	}
}

func (l *lane) Accept(number int, at place, start scan.Position) bool {
	w := l.walker
	if at.inside {
		return w.record.open && w.skipTo >= 0
	}
	if !w.between(at.body) {
		return false
	}
	g := &l.guesses[number]
	c, before := l.guessed.Chunk(g.from, g.to, 0), w.count
	w.count += int64(len(c.Records))
	w.strays.include(g.strays, start)
	w.levels[len(w.levels)-1].hasChild = true
	for i := 0; c.Rejected > 0 && i < len(c.Records); i++ {
		if f := c.Records[i].Fault; f != nil {
			f.Position, f.Record = start.Add(f.Position), before+f.Record
		}
	}
	if w.opts.Context {
		outer := w.envelope()
		for i := range c.Records {
			if c.Records[i].Envelope == nil {
				c.Records[i].Envelope = outer
			}
		}
		for _, e := range g.envelopes {
			if e.First += before; e.Outer == nil {
				e.Outer = outer
			}
		}
	}
	l.add(c)
	return true
}

// Settle holds back the records whose context is incomplete, and releases those
// whose context no longer is.
func (l *lane) Settle(err error, turn inorder.Turn) error {
	if !l.walker.opts.Context {
		return err
	}
	fresh, frontier := l.ready, l.walker.frontier()
	l.ready, l.spare = l.spare[:0], fresh
	for size := 0; l.held.hasBefore(frontier); {
		c, err := l.held.release(frontier)
		if err != nil {
			return err
		}
		if l.ready, size = append(l.ready, c), size+len(c.Lines); size > laneBudget {
			if err := l.send(turn); err != nil {
				return err
			}
			size = 0
		}
	}
	for _, c := range fresh {
		if c.First+int64(len(c.Records)) <= frontier {
			l.ready = append(l.ready, c)
			continue
		}
		if n := int(frontier - c.First); n > 0 {
			l.ready, c = append(l.ready, c.Slice(0, n)), c.Slice(n, len(c.Records))
		}
		if err := l.held.hold(c, message.Codec{Pinned: l.walker.openEnvelopes(), Counterpart: l.walker.opts.Catalog.Counterpart}); err != nil {
			return err
		}
	}
	return err
}

func (l *lane) Deliver(turn inorder.Turn) error {
	err := l.flush(turn)
	l.guessed.Reset()
	l.guesses = l.guesses[:0]
	return err
}

func (l *lane) flush(turn inorder.Turn) error {
	err := l.send(turn)
	l.own.Reset()
	l.taken = message.Mark{}
	return err
}

func (l *lane) send(turn inorder.Turn) error {
	chunks := l.ready
	if l.ready = l.ready[:0]; len(chunks) == 0 {
		return nil
	}
	defer clear(chunks) // they may hold a huge record
	return l.sink(chunks, turn)
}
