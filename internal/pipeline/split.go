package pipeline

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/sheaf-engine/sheaf/internal/diagnose"
	"github.com/sheaf-engine/sheaf/internal/envelope"
	"github.com/sheaf-engine/sheaf/internal/flatfile"
	"github.com/sheaf-engine/sheaf/internal/group"
	"github.com/sheaf-engine/sheaf/internal/inorder"
	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/xml/outline"
	"github.com/sheaf-engine/sheaf/internal/xml/scan"
)

// How much of the start of an input is compared with the schemas: a glance when
// all went well, a longer look when it did not.
const (
	glance = 32 << 10
	look   = 1 << 20
)

// A Result is what a split that ran to its end has to report.
type Result struct {
	envelope.Summary
	// Warnings are likely mistakes that did not stop it, each with its fix.
	Warnings []string
}

// Split disassembles one interchange into sinks. When the input is refused, the
// error is a *message.Fault that carries the diagnosis.
func Split(ctx context.Context, in Input, opts Stages, newSink func() message.Sink) (Result, error) {
	return split(ctx, in, opts, glance, newSink).result()
}

// SplitQuietly is Split without the search for mistakes that let all the records through.
func SplitQuietly(ctx context.Context, in Input, opts Stages, newSink func() message.Sink) (Result, error) {
	return split(ctx, in, opts, 0, newSink).result()
}

func (run *splitRun) result() (Result, error) {
	result := Result{Summary: run.Summary}
	for _, f := range run.findings {
		if f.Weight >= diagnose.Warning && run.err == nil {
			result.Warnings = append(result.Warnings, f.Text)
		}
	}
	return result, run.err
}

type splitRun struct {
	envelope.Summary
	format   Format
	findings []diagnose.Finding
	err      error

	// flat is nil unless the input is a flat file, and xml unless XML has been split.
	flat    *flatInput
	report  flatfile.Report
	xml     *sampler
	outline outline.Outline
	// grouped counts the records that went into groups.
	grouped int64
}

func (run *splitRun) warn(text string) {
	if text != "" {
		run.findings = append(run.findings, diagnose.Finding{Weight: diagnose.Warning, Text: text})
	}
}

func split(ctx context.Context, in Input, opts Stages, sampleSize int, newSink func() message.Sink) *splitRun {
	run := new(splitRun)
	var text io.Reader
	if text, run.flat, run.format, run.err = opts.open(ctx, in); run.err != nil {
		run.err = in.Blame(run.err)
	} else {
		run.split(ctx, in, text, opts, sampleSize, newSink)
	}
	return run
}

// split reads the text of an input that has been opened.
func (run *splitRun) split(ctx context.Context, in Input, text io.Reader, opts Stages, sampleSize int, newSink func() message.Sink) {
	source := in
	maps := mapping{Stages: &opts}
	out := &aside{recoverable: opts.Recoverable, newSink: func() message.Sink { return maps.around(ctx, named(in.Name, newSink())) }}
	var header *message.Envelope
	if opts.Batch != nil {
		whole := opts.Batch.Whole(true)
		defer whole.Release()
		var mapped []byte
		if mapped, header, run.err = mapWhole(ctx, whole, text, run.flat, in.Name, out); run.err != nil {
			run.err = in.Blame(run.err)
			return
		}
		run.warn(whole.Doubt)
		in.Name, text = strings.TrimSpace(in.Name+" (as "+opts.Batch.Path+" maps it)"), bytes.NewReader(mapped)
		opts.afterBatch()
	}
	disassemble := run.flat.disassemble
	if run.flat == nil || opts.Batch != nil {
		run.xml = &sampler{src: text}
		disassemble = func(newSink func() message.Sink) (envelope.Summary, error) {
			return envelope.Disassemble(run.xml, opts.Options, func() message.Sink { return inheriting(header, newSink()) })
		}
	}
	if len(opts.GroupBy) > 0 {
		run.group(ctx, &opts, disassemble, out)
	} else {
		run.Summary, run.err = disassemble(out.after)
	}
	if opts.Maps != nil && run.Records > run.Rejected {
		run.warn(opts.Maps.Unused(maps.mappers))
	}
	run.Records, run.Rejected, run.err = run.Records+out.count, run.Rejected+out.count+maps.failed, in.Blame(run.err)
	if run.flat != nil {
		var findings []diagnose.Finding
		run.report, findings = run.flat.inspect(source.Name, sampleSize)
		run.findings = append(run.findings, findings...)
	}
	if run.xml != nil {
		run.diagnose(in, &opts, sampleSize)
	}
}

func (run *splitRun) group(ctx context.Context, opts *Stages, disassemble func(func() message.Sink) (envelope.Summary, error), out *aside) {
	g := group.New(group.Options{
		Fields: opts.GroupBy, Flat: run.xml == nil, Merge: run.xml == nil && run.flat.body.Flat.IsList(), Reject: out.reject,
		MaxSize: cmp.Or(opts.MaxRecordSize, scan.DefaultMaxSize), Cores: opts.Cores,
	})
	defer g.Close()
	before := out.count
	run.Summary, run.err = disassemble(g.NewSink)
	if run.grouped, run.Records, run.Rejected = run.Records-(out.count-before), 0, 0; run.err == nil {
		run.Records, run.err = g.Emit(ctx, out.after)
	}
}

// diagnose compares the start of the XML with the schemas, and adds what that shows to a refusal.
func (run *splitRun) diagnose(in Input, opts *Stages, sampleSize int) {
	fault, refused := errors.AsType[*message.Fault](run.err)
	if run.err != nil && (!refused || fault.Err != nil) {
		return
	}
	if refused || run.Records == 0 {
		sampleSize = look
	} else if sampleSize == 0 {
		return
	}

	s := scan.New(bytes.NewReader(run.xml.start(sampleSize)), scan.Options{MaxSize: opts.MaxRecordSize})
	_ = run.outline.Read(s) // a sample ends anywhere
	run.findings = append(run.findings, diagnose.Input(&opts.Options, &run.outline)...)
	lost := slices.ContainsFunc(run.findings, func(f diagnose.Finding) bool { return f.Weight == diagnose.Loss })
	if !refused && lost && run.Records == 0 {
		fault = &message.Fault{Source: in.Name, Cause: "the input holds data, but no record came out of it"}
		run.err = fault
	}
	for _, f := range run.findings {
		switch {
		case fault == nil || f.Weight < diagnose.Refusal || f.Text == fault.Cause:
		case slices.Contains(f.Explains, fault.Cause):
			fault.Cause = f.Text
		default:
			fault.Findings = append(fault.Findings, f.Text)
		}
	}
}

// named puts the input's name on the faults of rejected records.
func named(name string, sink message.Sink) message.Sink {
	return func(chunks []message.Chunk, turn inorder.Turn) error {
		for _, c := range chunks {
			for i := 0; c.Rejected > 0 && i < len(c.Records); i++ {
				if f := c.Records[i].Fault; f != nil {
					f.Source = name
				}
			}
		}
		return sink(chunks, turn)
	}
}

// sampler keeps the start of what is read through it, since a pipe cannot be read twice.
type sampler struct {
	src   io.Reader
	head  []byte
	ended bool
}

func (s *sampler) Read(p []byte) (int, error) {
	n, err := s.src.Read(p)
	if need := len(s.head) + n; need > look/8 && cap(s.head) < look {
		s.head = append(make([]byte, 0, look), s.head...)
	}
	s.head, s.ended = append(s.head, p[:min(n, look-len(s.head))]...), err != nil
	return n, err
}

// start returns the first size bytes, however many the split itself had read.
func (s *sampler) start(size int) []byte {
	if missing := size - len(s.head); missing > 0 && !s.ended {
		_, _ = io.CopyN(io.Discard, s, int64(missing)) // a shorter sample will do
	}
	return s.head[:min(size, len(s.head))]
}
