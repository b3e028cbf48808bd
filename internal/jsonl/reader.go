package jsonl

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/sheaf-engine/sheaf/internal/envelope"
	"github.com/sheaf-engine/sheaf/internal/inorder"
	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/xml/scan"
)

// Read passes the records in r to sinks, one for each worker. Each body is checked
// and has its properties demoted. A chunk's First means nothing here.
func Read(r io.Reader, opts envelope.Options, newSink func() message.Sink) error {
	// Escapes may double a body, and the properties may repeat it.
	in := &lines{src: r, block: cmp.Or(opts.Block, 256<<10), longest: 4*cmp.Or(opts.MaxRecordSize, scan.DefaultMaxSize) + 1<<20}
	return inorder.Run(inorder.Workers(opts.Cores), 1, func() inorder.Worker {
		return &worker{in: in, sink: newSink(), demoter: envelope.NewDemoter(opts), decoder: decoder{catalog: opts.Catalog}}
	})
}

// lines cuts the input into blocks of whole lines.
type lines struct {
	src            io.Reader
	block, longest int
	rest           []byte
	passed         int64
}

type worker struct {
	in      *lines
	sink    message.Sink
	demoter *envelope.Demoter
	decoder decoder
	out     message.Builder

	block  []byte
	passed int64 // lines before the block
	err    error // what follows the block
}

func (w *worker) Take() (last bool) {
	in := w.in
	w.block, w.passed = append(w.block[:0], in.rest...), in.passed
	cut := 0
	for w.err = nil; cut == 0 && w.err == nil; {
		from := len(w.block)
		w.block = slices.Grow(w.block, in.block)
		var n int
		n, w.err = scan.ReadBlock(in.src, w.block[from:from+in.block])
		w.block = w.block[:from+n]
		if i := bytes.LastIndexByte(w.block[from:], '\n'); i >= 0 {
			cut = from + i + 1
		} else if len(w.block) > in.longest {
			w.err = errors.New("the line is too long for the limit on a record; raise the record size limit")
		}
	}
	if scan.IsEnd(w.err) {
		w.err = nil
		return true
	}
	w.block, in.rest = w.block[:cut], append(in.rest[:0], w.block[cut:]...)
	in.passed += int64(bytes.Count(w.block, []byte{'\n'}))
	return w.err != nil
}

func (w *worker) Process(_ int, turn inorder.Turn) error {
	w.out.Reset()
	number, err := w.passed, error(nil)
	for line := range bytes.Lines(w.block) {
		if err = w.add(line); err != nil {
			break
		}
		number++
	}
	if err = cmp.Or(err, w.err); err != nil {
		return &message.Fault{Position: scan.Position{Lines: number}, Located: true, Cause: err.Error(), Err: w.err}
	}
	return w.sink([]message.Chunk{w.out.All()}, turn)
}

func (w *worker) add(line []byte) error {
	if len(scan.TrimSpace(line)) == 0 {
		return nil
	}
	d := &w.decoder
	if err := d.line(line); err != nil {
		return err
	}
	err := w.demoter.Add(&w.out, d.body, d.values, d.envelope)
	if f, ok := errors.AsType[*message.Fault](err); ok {
		return fmt.Errorf("in the body, at line %d, column %d: %s", f.Line(), f.Column(), f.Cause)
	} else if err == nil {
		w.out.Last().Opens = d.opens
	}
	return err
}
