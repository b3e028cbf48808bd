package engine

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"time"

	"github.com/sheaf-engine/sheaf/internal/config"
	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/messagebox"
	"github.com/sheaf-engine/sheaf/internal/pipeline"
	"github.com/sheaf-engine/sheaf/internal/spelling"
)

// An Explanation says what the application would do with an input, and why.
type Explanation struct {
	pipeline.Explanation
	// Location is port/location.
	Location      string     `json:"location"`
	PassThrough   bool       `json:"passThrough"`
	Subscriptions []Interest `json:"subscriptions"`
	Passages      []Passage  `json:"passages"`
	// Unrouted counts the records that no subscription matches, and Doubled those that reach one address twice.
	Unrouted int64 `json:"unrouted"`
	Doubled  int64 `json:"doubled"`
}

// SuspendedLater counts the messages that processes and aggregators would suspend.
func (x *Explanation) SuspendedLater() (n int64) {
	for _, p := range x.Passages {
		n += p.Suspended
	}
	return n
}

// An Interest is what one subscription makes of an input's records.
type Interest struct {
	Direction messagebox.Stage `json:"direction"`
	Port      string           `json:"port"`
	Via       string           `json:"via,omitzero"`
	Hit       int64            `json:"hit"`
	Missed    int64            `json:"missed"`
	// To is where the first hit would go, and Why is why the first miss missed.
	To  string `json:"to,omitzero"`
	Why string `json:"why,omitzero"`
}

func (s *subscription) interest() Interest {
	return Interest{Direction: s.queue.Stage, Port: s.queue.Port, Via: s.via}
}

// Explain reads the whole input and changes nothing. Path is the input's, if it has one,
// and at names a location as port/location, port or location, or is empty.
func (a *App) Explain(ctx context.Context, in pipeline.Input, path, at string) (*Explanation, error) {
	x := a.newExplainer(ctx)
	l, err := x.choose(path, at)
	if err != nil {
		return nil, err
	}
	x.Location, x.PassThrough = l.String(), l.Pipeline.PassThrough
	x.interchange = l.interchange(in.Name)
	if x.interchange.ID = message.NewInterchangeID(); l.folder != nil {
		x.interchange.Properties = l.folder.Properties(filepath.Base(cmp.Or(path, "input.xml")), time.Now())
	}
	for _, s := range a.subscriptions {
		x.Subscriptions = append(x.Subscriptions, s.interest())
	}
	observe := x.route
	if x.PassThrough {
		observe = nil
	}
	var whole bytes.Buffer // for a process to read
	if x.PassThrough && len(a.processes) > 0 {
		in.Reader = io.TeeReader(in.Reader, &whole)
	}
	split, err := pipeline.Explain(ctx, in, l.options, observe)
	if err != nil && !x.PassThrough {
		return nil, err
	}
	if x.PassThrough {
		x.passThrough(in, split, &whole)
	} else {
		x.Explanation.Explanation = *split
		x.conclude(l)
	}
	x.endTrials()
	for _, finding := range append(x.findings, a.Warnings()...) {
		if !slices.Contains(x.Findings, finding) {
			x.Findings = append(x.Findings, finding)
		}
	}
	return &x.Explanation, nil
}

type explainer struct {
	Explanation
	*sorter
	interchange message.Interchange
	findings    []string
	clashes     map[string]bool
	firstLost   *message.Fault

	ctx    context.Context
	onward *sorter        // for what processes and aggregators publish
	trials map[int]*trial // by subscription
	kept   int64
	looped bool
}

func (a *App) newExplainer(ctx context.Context) *explainer {
	return &explainer{ctx: ctx, sorter: a.newSorter(), onward: a.newSorter(), trials: map[int]*trial{}, clashes: map[string]bool{}}
}

func (x *explainer) find(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(x.findings, text) && len(x.findings) < 20 {
		x.findings = append(x.findings, text)
	}
}

// choose prefers the location that would take the file where it is, then one whose mask fits.
func (x *explainer) choose(path, at string) (*location, error) {
	var names []string
	var candidates []*location
	for _, l := range x.locations {
		if names = append(names, l.String()); at == "" || at == l.String() || at == l.Name || at == l.port.Name {
			candidates = append(candidates, l)
		}
	}
	if len(candidates) == 0 {
		return nil, fmt.Errorf("there is no receive location %s; %s", at, spelling.Advice(at, names))
	}
	takes := func(l *location) bool { return path == "" || l.folder == nil || l.folder.Takes(filepath.Base(path)) }
	for _, test := range []func(*location) bool{
		func(l *location) bool { return path != "" && l.folder != nil && l.folder.Holds(path) }, takes,
		func(l *location) bool { return l.Enabled }, func(l *location) bool { return l.source != nil },
	} {
		if slices.ContainsFunc(candidates, test) {
			candidates = slices.DeleteFunc(candidates, func(l *location) bool { return !test(l) })
		}
	}
	l := candidates[0]
	if len(candidates) > 1 {
		x.find("this is for location %s, but %s could take it too; choose with --location", l, candidates[1])
	}
	if !takes(l) {
		x.find("location %s would leave a file named %s where it is, as its mask is %s; rename the file, or change the mask", l, filepath.Base(path), l.File.Mask)
	}
	if !l.Enabled {
		x.find("location %s is not enabled, so it takes nothing", l)
	}
	return l, nil
}

func (x *explainer) route(position int64, r *message.Record) {
	if r.Fault != nil {
		return
	}
	m := &message.Message{Record: r, Interchange: &x.interchange, Position: position}
	hits, doubled := x.matcher.Match(m), false
	for n, i := range hits {
		x.hit(&x.Subscriptions[i], i, m)
		for _, j := range hits[:n] {
			if one, other := &x.subscriptions[min(i, j)], &x.subscriptions[max(i, j)]; one.port.meets(other.port) {
				if key := one.String() + other.String(); !x.clashes[key] {
					x.clashes[key] = true
					x.find("double delivery: record %d matches both %s and %s, which write to %s, so it arrives there twice; narrow one filter",
						position, one, other, one.port.File.Path)
				}
				doubled = true
			}
		}
	}
	if doubled {
		x.Doubled++
	}
	for i := range x.Subscriptions {
		if s := &x.Subscriptions[i]; s.Why == "" && !slices.Contains(hits, i) {
			s.Why = "it takes no ordinary messages"
			if miss, offered := x.matcher.Miss(i); offered {
				s.Why = fmt.Sprintf("for record %d it %s", position, x.matcher.AppendNeeds(nil, miss, true))
			}
		}
	}
	if len(hits) == 0 {
		if x.Unrouted++; x.firstLost == nil {
			x.firstLost = unroutedFault(m, x.unrouted())
		}
	}
}

// meets reports whether both are ports that write to the same place.
func (p *sendPort) meets(other *sendPort) bool {
	return p != nil && other != nil && p.File != nil && other.File != nil && p.primary.folder.Meets(other.primary.folder)
}

func (x *explainer) hit(s *Interest, i int, m *message.Message) {
	port := x.subscriptions[i].port
	if s.Hit++; port == nil {
		x.follow(i, m)
		return
	}
	if s.Hit > 1 && x.clashes[port.Name] {
		return
	}
	if port.maps != nil && s.Hit > mostTried {
		return
	}
	name, err := x.send(port, *m, s.Hit <= mostTried)
	switch {
	case err != nil:
		x.clashes[port.Name] = true
		x.find("send port %s would suspend record %d: %v", port.Name, m.Position, err)
	case s.To == "":
		if s.To = name; port.State == config.Stopped {
			x.find("send port %s is stopped, so its messages would wait", port.Name)
		}
	case s.To == name && port.File != nil && port.File.Mode != config.Append:
		x.clashes[port.Name] = true
		x.find("send port %s gives more than one record the name %s; add %%MessageID%% to its name, or choose mode: append", port.Name, name)
	}
}

// mostTried is how many of a subscription's messages go through its port's maps and pipeline.
const mostTried = 1000

// send returns where a port would put a message, or why it would fail.
func (x *explainer) send(port *sendPort, m message.Message, assemble bool) (name string, err error) {
	if port.maps != nil {
		if m.Record, err = mapOne(x.ctx, port.maps.Mapper(), &m); err != nil {
			return "", err
		} else if m.Fault != nil {
			return "", errors.New(m.Fault.Cause)
		}
	}
	if name = port.primary.address; port.File != nil {
		name, err = port.primary.folder.Name(&m)
	}
	if err == nil && assemble && port.pipeline != nil && m.Type != "" {
		_, err = port.pipeline.Assemble(x.ctx, &m, nil, func(warning string) { x.find("at send port %s, %s", port.Name, warning) })
	}
	return name, err
}

func (x *explainer) passThrough(in pipeline.Input, split *pipeline.Explanation, whole *bytes.Buffer) {
	_, _ = io.Copy(io.Discard, in) // so that a writer to a pipe can finish
	x.Source, x.Records = in.Name, 1
	x.route(1, &message.Record{Body: whole.Bytes()})
	if split != nil && split.Root != nil && split.Root.Body != "" && len(x.trials) == 0 {
		x.find("this is an envelope, %s, with %d records, but location %s has a pass-through pipeline, so it goes out unsplit as one message; "+
			"remove pass_through to split it", split.Root.Type, split.Records, x.Location)
	}
	if x.countMisses(); x.firstLost != nil {
		x.Refusal = in.Name + ": " + x.firstLost.Cause
	}
}

func (x *explainer) countMisses() {
	for i := range x.Subscriptions {
		x.Subscriptions[i].Missed = x.Records - x.Rejected - x.Subscriptions[i].Hit
	}
}

func (x *explainer) conclude(l *location) {
	if x.countMisses(); x.Root != nil && x.Root.Body == "" && x.Root.Schema == "" && x.Records == 1 {
		x.find("no schema describes %s, so if it is an envelope it goes out unsplit as one message; add its schema, or set at in the pipeline", x.Root.Type)
	}
	if x.firstLost == nil {
		return
	}
	x.firstLost.Findings = nil
	if x.Faults = append(x.Faults, x.firstLost.Error()); !l.options.Recoverable && x.Refusal == "" {
		x.Refusal, x.Recoverable = x.firstLost.Error(), true
	}
}
