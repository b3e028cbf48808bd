package pipeline

import (
	"context"
	"errors"
	"slices"

	"github.com/sheaf-engine/sheaf/internal/catalog"
	"github.com/sheaf-engine/sheaf/internal/diagnose"
	"github.com/sheaf-engine/sheaf/internal/envelope"
	"github.com/sheaf-engine/sheaf/internal/flatfile"
	"github.com/sheaf-engine/sheaf/internal/group"
	"github.com/sheaf-engine/sheaf/internal/inorder"
	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/xml/tree"
)

// An Explanation says what a split would do with an input, and why.
type Explanation struct {
	Source string `json:"source"`
	Format
	// Root is nil if the input has no root element.
	Root *Match `json:"root"`
	// Envelopes are those that held records, outermost first.
	Envelopes []Match `json:"envelopes"`
	// Flat is set for a flat file.
	Flat *FlatExplanation `json:"flat,omitempty"`
	// Grouped counts the records that went into groups, which are then the Records.
	Grouped int64 `json:"grouped,omitempty"`
	// Types are the first hundred record types, in order of appearance.
	Types []TypeCount `json:"types"`

	Records  int64 `json:"records"`
	Rejected int64 `json:"rejected"`
	// Faults are the first ten different causes of rejection, each with its first record.
	Faults []string `json:"faults"`
	// Refusal is why the split would fail, or empty.
	Refusal string `json:"refusal"`
	// Recoverable means that the split would not fail in recoverable mode.
	Recoverable bool `json:"recoverable"`
	// Findings are likely mistakes, each with its fix.
	Findings []string `json:"findings"`
}

// A FlatExplanation says how a flat file was read.
type FlatExplanation struct {
	// Each schema is a file and a line, or empty.
	Header  string `json:"header"`
	Body    string `json:"body"`
	Trailer string `json:"trailer"`
	Cut     string `json:"cut"`
	// Lines are the first to have each kind of record, and the first that is bad.
	Lines []flatfile.Line `json:"lines"`
}

func explainFlat(run *splitRun) *FlatExplanation {
	where := func(spec *catalog.Spec) string {
		if spec == nil {
			return ""
		}
		return spec.Element.Where()
	}
	f := run.flat
	return &FlatExplanation{where(f.Frames.Header), where(f.body), where(f.Frames.Trailer), run.report.Cut, run.report.Lines}
}

// A Match is a message type and the schema that it was matched with.
type Match struct {
	Type string `json:"type"`
	// Schema is the file and line of its declaration, or empty.
	Schema string `json:"schema"`
	Why    string `json:"why"`
	// Body is the path whose children are records, for an envelope.
	Body string `json:"body,omitempty"`
}

// A TypeCount sums up the records of one type.
type TypeCount struct {
	Match
	Count int64 `json:"count"`
	// Properties are those of the first of them.
	Properties []PropertySample `json:"properties"`
}

// A PropertySample is one property of a record.
type PropertySample struct {
	Name          string `json:"name"`
	Type          string `json:"type"`
	Value         string `json:"value"`
	Distinguished bool   `json:"distinguished"`
	// From is the type of the envelope that it is inherited from, or empty.
	From string `json:"from,omitempty"`
}

const (
	mostTypes  = 100
	mostFaults = 10
)

// Explain reads the whole input and writes nothing. It fails only if it cannot read.
// Observe, unless nil, is shown each record in order.
func Explain(ctx context.Context, in Input, opts Stages, observe func(position int64, r *message.Record)) (*Explanation, error) {
	x := explainer{Explanation: &Explanation{Source: in.Name}, opts: opts.Options, observe: observe, types: map[string]int{}}
	standard := !opts.Recoverable
	opts.Recoverable, opts.Context = true, true // to count past the first bad record
	run := split(ctx, in, opts, look, func() message.Sink { return x.take })

	if x.Format, x.Records, x.Rejected, x.Grouped = run.format, run.Records, run.Rejected, run.grouped; run.flat != nil {
		x.Flat = explainFlat(run)
	}
	if root := run.outline.Root(); root != nil {
		match, _ := x.match(root.Name, nil)
		x.Root = &match
	}
	fatal, refused := errors.AsType[*message.Fault](run.err)
	if run.err != nil && (!refused || fatal.Err != nil) {
		return nil, run.err
	}
	var said []string
	for _, fault := range x.faults {
		for _, f := range run.findings {
			if slices.Contains(f.Explains, fault.Cause) {
				fault.Cause = f.Text
			}
		}
		if !slices.Contains(said, fault.Cause) {
			x.Faults, said = append(x.Faults, fault.Error()), append(said, fault.Cause)
		}
	}
	if refused {
		fatal.Findings = nil
		x.Refusal, said = fatal.Error(), append(said, fatal.Cause)
	}
	if standard && len(x.Faults) > 0 {
		if x.Refusal != "" {
			x.Faults = append(x.Faults, x.Refusal)
		}
		x.Refusal, x.Recoverable = x.Faults[0], !refused
	}
	for _, f := range run.findings {
		if !slices.Contains(said, f.Text) {
			x.Findings = append(x.Findings, f.Text)
		}
	}
	for _, problem := range opts.Catalog.Problems[:min(mostFaults, len(opts.Catalog.Problems))] {
		if text := diagnose.SchemaFault(problem); !slices.Contains(x.Findings, text) {
			x.Findings = append(x.Findings, text)
		}
	}
	return x.Explanation, nil
}

type explainer struct {
	*Explanation
	opts    envelope.Options
	observe func(int64, *message.Record)
	types   map[string]int
	faults  []*message.Fault
	last    *message.Envelope
	within  *catalog.Spec // of last
}

func (x *explainer) take(chunks []message.Chunk, turn inorder.Turn) error {
	if err := turn(); err != nil {
		return err
	}
	for _, c := range chunks {
		for i := range c.Records {
			if x.record(&c.Records[i]); x.observe != nil {
				x.observe(c.First+int64(i), &c.Records[i])
			}
		}
	}
	return nil
}

func (x *explainer) record(r *message.Record) {
	if r.Envelope != x.last {
		x.last, x.within = r.Envelope, x.envelope(r.Envelope)
	}
	if r.Fault != nil && len(x.faults) < mostFaults &&
		!slices.ContainsFunc(x.faults, func(f *message.Fault) bool { return f.Cause == r.Fault.Cause }) {
		x.faults = append(x.faults, r.Fault)
	}
	if i, known := x.types[r.Type]; known {
		x.Types[i].Count++
		return
	}
	if len(x.Types) == mostTypes || r.Type == "" {
		return
	}
	t := TypeCount{Count: 1}
	t.Match, _ = x.match(message.Root(r.Type), x.within)
	from := origins(r)
	for _, v := range r.Context(nil) {
		p := v.Property
		t.Properties = append(t.Properties,
			PropertySample{p.Key, "xs:" + p.Type.Name, string(v.AppendCanonical(nil)), p.Distinguished(), from[p]})
	}
	x.types[r.Type], x.Types = len(x.Types), append(x.Types, t)
}

// origins returns the type of the envelope that gave a record each value, or nothing for its own.
func origins(r *message.Record) map[*message.Property]string {
	from, filled := map[*message.Property]string{}, map[*message.Property]bool{}
	note := func(values []message.Value, giver string) {
		for _, v := range values {
			if _, known := from[v.Property]; !known || !filled[v.Property] && len(v.Text) > 0 {
				from[v.Property], filled[v.Property] = giver, len(v.Text) > 0
			}
		}
	}
	note(r.Values, "")
	for e := r.Envelope; e != nil; e = e.Outer {
		note(e.Values, e.Type)
	}
	return from
}

// envelope notes e and those around it, and returns its spec.
func (x *explainer) envelope(e *message.Envelope) *catalog.Spec {
	if e == nil {
		return nil
	}
	match, spec := x.match(message.Root(e.Type), x.envelope(e.Outer))
	if isHeader := spec == nil || spec.Flat != nil && !spec.Envelope; !isHeader && !slices.Contains(x.Envelopes, match) {
		x.Envelopes = append(x.Envelopes, match)
	}
	return spec
}

func (x *explainer) match(name tree.Name, within *catalog.Spec) (Match, *catalog.Spec) {
	found := x.opts.Resolve(name, within)
	m, spec := Match{Type: message.Type(name), Why: "no schema has this message type"}, found.Spec
	if m.Type == group.Type {
		return Match{Type: m.Type, Why: "sheaf's wrapper for the members of a group"}, nil
	} else if spec == nil {
		if _, err := x.opts.Catalog.Lookup(name, within); err != nil {
			m.Why = "several schemas have this message type"
		}
		return m, nil
	}
	if spec.Element != nil {
		m.Schema, m.Why = spec.Element.Where(), "the only schema with this namespace and root name"
		if global, _ := x.opts.Catalog.Lookup(name, nil); global == nil {
			m.Why = "declared inside the envelope's schema"
		}
	}
	if spec.Envelope {
		m.Body = spec.Body.String()
	}
	return m, spec
}
