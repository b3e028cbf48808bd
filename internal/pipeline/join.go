package pipeline

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/sheaf-engine/sheaf/internal/catalog"
	"github.com/sheaf-engine/sheaf/internal/envelope"
	"github.com/sheaf-engine/sheaf/internal/inorder"
	"github.com/sheaf-engine/sheaf/internal/jsonl"
	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/xml/scan"
)

// Header names what a user wants of the envelope that a join builds.
type Header struct {
	// Envelopes are message types or root names, outermost first.
	Envelopes []string
	// Set gives properties their values.
	Set map[string]string
	// Counts name the properties that take the number of records.
	Counts []string
	// Flat is for records that a flat-file schema describes, of which it needs only the frames and the encoding.
	Flat FlatOutput
}

// countNames takes apart any that are several, with commas between. A namespace may have a comma of its own.
func countNames(c *catalog.Catalog, given []string) (names []string) {
	for _, text := range given {
		if c.Property(text) != nil {
			names = append(names, text)
		} else {
			names = append(names, strings.Fields(strings.ReplaceAll(text, ",", " "))...)
		}
	}
	return names
}

// Assembler returns one that writes to w: a flat file if that is what the first record's schema describes, or else an envelope.
func (h Header) Assembler(w io.Writer, c *catalog.Catalog) (Assembly, error) {
	h.Counts = countNames(c, h.Counts)
	h.Flat.Catalog, h.Flat.Set, h.Flat.Counts, h.Flat.oneBatch = c, h.Set, h.Counts, true
	asksFlat := h.Flat.Frames != Frames{} || h.Flat.Charset != nil || h.Flat.BOM
	switch {
	case asksFlat && len(h.Envelopes) > 0:
		return nil, errors.New("an envelope is for XML, and a header, a trailer and an encoding are for a flat file; give only those of one")
	case asksFlat:
		return h.Flat.assembler(w), nil
	case len(h.Envelopes) > 0 || len(c.FlatBodies(nil)) == 0:
		return h.xmlAssembler(w, c)
	}
	return &undecided{choose: func(messageType string) (Assembly, error) {
		name := message.Root(messageType)
		if spec, _ := c.Lookup(name, nil); spec != nil && spec.Flat != nil && c.Holder(name) == nil || !c.HasXML() {
			return h.Flat.assembler(w), nil
		}
		return h.xmlAssembler(w, c)
	}}, nil
}

// An undecided assembly waits for its first record.
type undecided struct {
	chosen Assembly
	choose func(messageType string) (Assembly, error)
}

func (u *undecided) Add(c *message.Chunk) (err error) {
	if u.chosen == nil && len(c.Records) > 0 {
		u.chosen, err = u.choose(c.Records[0].Type)
	}
	if u.chosen == nil {
		return err
	}
	return u.chosen.Add(c)
}

func (u *undecided) Close() (warnings []string, err error) {
	if u.chosen == nil {
		if u.chosen, err = u.choose(""); err != nil {
			return nil, err
		}
	}
	return u.chosen.Close()
}

func (u *undecided) Abandon() {
	if u.chosen != nil {
		u.chosen.Abandon()
	}
}

func (h Header) xmlAssembler(w io.Writer, c *catalog.Catalog) (Assembly, error) {
	opts := envelope.AssembleOptions{Catalog: c, CheckCounts: true}
	for _, name := range h.Envelopes {
		spec, err := c.Envelope(name)
		if err != nil {
			return nil, err
		}
		opts.Envelopes = append(opts.Envelopes, spec)
	}
	for _, name := range slices.Sorted(maps.Keys(h.Set)) {
		p, err := c.NeedProperty(name)
		if err != nil {
			return nil, err
		}
		value, err := p.Parse([]byte(h.Set[name]))
		if err != nil {
			return nil, err
		}
		opts.Set = append(opts.Set, value)
	}
	for _, name := range h.Counts {
		p, err := c.NeedProperty(name)
		if err != nil {
			return nil, err
		}
		opts.Counts = append(opts.Counts, p)
	}
	return envelope.NewAssembler(w, opts), nil
}

// An Opener opens one of a join's inputs.
type Opener func(name string) (io.ReadCloser, error)

// filesPerPiece is how many inputs a worker takes at a time, since most hold one record.
const filesPerPiece = 64

// Join adds the records of the named inputs to an assembler, in order. An input
// holds XML documents, one after another, or the lines of split's jsonl format.
func Join(ctx context.Context, a Assembly, names []string, open Opener, opts envelope.Options) error {
	opts.Whole = true
	workers := inorder.Workers(opts.Cores)
	perPiece := filesPerPiece
	if len(names) < 2*filesPerPiece { // few inputs may be large ones, so the cores go to each in turn
		workers, perPiece = 1, 1
	} else {
		opts.Cores = 1
	}
	queue := names
	return inorder.Run(workers, 0, func() inorder.Worker {
		return &joinWorker{ctx: ctx, assembler: a, opts: opts, open: open, queue: &queue, perPiece: perPiece, alone: len(names) == 1}
	})
}

type joinWorker struct {
	ctx       context.Context
	assembler Assembly
	opts      envelope.Options
	open      Opener
	queue     *[]string
	perPiece  int
	alone     bool // a sole input may be an empty batch

	names    []string
	gathered message.Builder
}

func (w *joinWorker) Take() (last bool) {
	n := min(w.perPiece, len(*w.queue))
	w.names, *w.queue = (*w.queue)[:n], (*w.queue)[n:]
	return len(*w.queue) == 0
}

func (w *joinWorker) Process(_ int, turn inorder.Turn) error {
	flush := func() error {
		if err := turn(); err != nil {
			return err
		}
		defer w.gathered.Reset()
		c := w.gathered.All()
		return w.assembler.Add(&c)
	}
	sink := func(chunks []message.Chunk, inputTurn inorder.Turn) error {
		if err := inputTurn(); err != nil {
			return err
		}
		for i := range chunks {
			c := &chunks[i]
			if w.perPiece > 1 && w.gathered.Size()+len(c.Lines) < 1<<20 {
				for j := range c.Records {
					w.gathered.Copy(&c.Records[j])
				}
			} else if err := flush(); err != nil {
				return err
			} else if err := w.assembler.Add(c); err != nil {
				return err
			}
		}
		return nil
	}
	for _, name := range w.names {
		if err := w.read(name, sink); err != nil {
			return err
		}
	}
	return flush()
}

func (w *joinWorker) read(name string, sink message.Sink) error {
	f, err := w.open(name)
	if err != nil {
		return err
	}
	defer f.Close()
	in := Input{name, f}
	decoded, _ := in.Text(w.ctx)
	start, text := scan.Peek(decoded, 256)
	newSink := func() message.Sink { return sink }
	if start = scan.TrimSpace(start); len(start) > 0 && (start[0] == '{' || start[0] == '[') {
		return in.Blame(jsonl.Read(text, w.opts, newSink))
	}
	summary, err := envelope.Disassemble(text, w.opts, newSink)
	if err == nil && summary.Records == 0 && !w.alone {
		return fmt.Errorf("%s: expected a record but the file has none; it may have been cut short", name)
	}
	return in.Blame(err)
}
