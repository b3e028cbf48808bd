package engine

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/sheaf-engine/sheaf/internal/catalog"
	"github.com/sheaf-engine/sheaf/internal/config"
	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/messagebox"
	"github.com/sheaf-engine/sheaf/internal/pipeline"
	"github.com/sheaf-engine/sheaf/internal/schedule"
	"github.com/sheaf-engine/sheaf/internal/xml/scan"
)

// An aggregator knows which group a message belongs in, when that closes, and what goes around its members.
type aggregator struct {
	*config.Aggregator
	rules     messagebox.Rules
	correlate correlation
	// expected, unless nil, says how many members a group needs.
	expected *message.Property
	// counts take how many it has.
	counts   []*message.Property
	envelope *catalog.Spec // for a flat file, it has only the properties of the header and trailer
	flat     *pipeline.FlatOutput
	header   []assignment
	// verbatim means that its assembly only writes each member and a newline, so stored ones can be copied as they are.
	verbatim bool
}

func (a *aggregator) queue() messagebox.Queue {
	return messagebox.Queue{Stage: messagebox.Aggregating, Port: a.Name}
}

func (c *compiler) aggregator(settings *config.Aggregator) {
	at := &settings.Place
	a := &aggregator{Aggregator: settings, correlate: c.correlation(at, settings.Correlate), header: c.assignments(settings.Header)}
	c.aggregators = append(c.aggregators, a)
	c.subscriptions = append(c.subscriptions, subscription{queue: a.queue(), aggregator: a, filter: c.filter(at, settings.Filter), place: at})
	c.completion(a)
	var err error
	if (settings.Envelope == "") == (settings.FlatFile == nil) {
		c.fail(at, "", "expected either envelope or flat_file, to say what goes around the members")
		return
	} else if settings.FlatFile != nil {
		a.flat = new(c.flatOutput(settings.FlatFile))
		a.envelope = &catalog.Spec{Properties: a.flat.Properties()}
	} else if a.envelope, err = c.Catalog.Envelope(settings.Envelope); err != nil {
		c.check(at, "envelope", err)
		return
	}
	c.layout(a)
}

func (c *compiler) completion(a *aggregator) {
	when := &a.Complete
	if when.Count != "" {
		a.expected = c.property(&when.Place, "count", when.Count)
	}
	var next schedule.Schedule
	if when.Schedule != nil {
		next = c.schedule(when.Schedule)
	}
	a.rules = messagebox.Rules{Aggregator: a.Name, Size: int64(when.Size), Bytes: int64(when.Bytes), SendShort: a.Incomplete == config.SendIncomplete}
	a.rules.Deadline = func(opened, now time.Time) (due time.Time, rule string) {
		earliest := func(applies bool, at time.Time, name string) {
			if applies && !at.IsZero() && (due.IsZero() || at.Before(due)) {
				due, rule = at, name
			}
		}
		earliest(when.Timeout > 0, opened.Add(when.Timeout), "timeout")
		if earliest(when.Idle > 0, now.Add(when.Idle), "idle"); next != nil {
			earliest(true, next(opened), "schedule")
		}
		return due, rule
	}
	needs, timed := when.Count != "" || when.Interchange, when.Timeout > 0 || when.Idle > 0 || when.Schedule != nil
	switch {
	case !needs && !timed && when.Size == 0 && when.Bytes == 0:
		c.fail(&when.Place, "", "no group would ever close; add count, interchange, size, bytes, timeout, idle or schedule")
	case a.rules.SendShort && (!needs || !timed):
		c.fail(&a.Place, "incomplete", "a group is incomplete only if it needs a count or an interchange, and its time is up; add both to complete, or remove this")
	case a.AcrossEnvelopes && when.Interchange:
		c.fail(&a.Place, "across_envelopes", "a group that closes with its interchange takes nothing from another; remove this, or complete.interchange")
	}
}

// An identifier works out which group each message belongs in, for one goroutine.
type identifier struct {
	*aggregator
	key, text []byte
}

// identify leaves a message's key in the identifier, and returns its identity but for the key and the label.
func (x *identifier) identify(m *message.Message) (id messagebox.Identity, err error) {
	if m.Type == "" {
		return id, errors.New("it has not been read as XML, so it cannot go in an envelope; give its location a pipeline that disassembles")
	}
	if x.key, err = x.correlate.appendKey(x.key[:0], m); err != nil {
		return id, err
	}
	if x.expected != nil {
		if id.Expected, err = x.expects(m); err != nil {
			return id, err
		}
	}
	root := cmp.Or(m.Interchange.Root, m.Interchange.ID)
	if scope := x.scope(m); scope != nil && scope.First > 0 {
		id.Origin, id.First = m.Interchange.ID, scope.First
	} else if scope != nil || x.Complete.Interchange { // an envelope with no first record held a message that was split
		id.Origin = root
	}
	x.key = strconv.AppendInt(append(append(x.key, id.Origin...), '|'), id.First, 10)
	x.key = strconv.AppendInt(append(x.key, '|'), id.Expected, 10)
	if id.Whole = x.Complete.Interchange; id.Whole && id.Origin != root {
		id.Origin, id.First = root, 0
	}
	return id, nil
}

func (x *identifier) expects(m *message.Message) (int64, error) {
	var found bool
	if x.text, found = m.AppendValue(x.text[:0], x.expected); !found {
		return 0, fmt.Errorf("it has no %s to say how many members its group has; terminate it and send its batch again with one, "+
			"or complete groups another way", x.expected.Key)
	}
	n, err := strconv.ParseInt(string(scan.TrimSpace(x.text)), 10, 64)
	if err != nil || n < 1 {
		return 0, fmt.Errorf("expected %s to be the number of members in its group, which is at least 1, but found %q; "+
			"terminate it and send its batch again, or complete groups another way", x.expected.Key, scan.Clip(x.text))
	}
	return n, nil
}

// scope returns the innermost envelope that gives a message its count or a value that it is correlated by. A group is of one such envelope.
func (a *aggregator) scope(m *message.Message) *message.Envelope {
	for e := m.Envelope; e != nil && !a.AcrossEnvelopes; e = e.Outer {
		for _, v := range e.Values {
			// One with no type holds the values of the message that this was split out of, which were that message's own.
			if e.Type != "" && (v.Property == a.expected || slices.Contains(a.correlate, v.Property)) {
				return e
			}
		}
	}
	return nil
}

// shorten returns a key that any database can index.
func shorten(key []byte) string {
	if len(key) <= 256 {
		return string(key)
	}
	sum := sha256.Sum256(key)
	return hex.EncodeToString(sum[:])
}

// describe returns an aggregate with no body yet, and what goes around its members. The first of them fills the header.
func (a *aggregator) describe(x *assigner, g *messagebox.Group, first *message.Message) (*message.Record, pipeline.Layout, error) {
	var values []message.Value
	for _, p := range slices.Concat(a.correlate, a.envelope.Properties) {
		text, found := first.Value(p)
		for e := first.Envelope; e != nil && !slices.Contains(a.correlate, p); e = e.Outer { // a member may have a value of its own
			if i := message.Index(e.Values, p); i >= 0 && (e.Type == a.envelope.Type || a.flat != nil) {
				text, found = e.Values[i].Text, true
				break
			}
		}
		if found && !slices.Contains(a.counts, p) && message.Index(values, p) < 0 {
			values = append(values, message.Value{Property: p, Text: slices.Clone(text)})
		}
	}
	values, err := x.assign(values, a.header, first)
	layout, members := a.layoutOf(slices.Clip(values), g.Members), strconv.AppendInt(nil, g.Members, 10)
	for _, p := range a.counts {
		values = append(values, message.Value{Property: p, Text: members})
	}
	return &message.Record{Type: a.envelope.Type, Values: append(values,
		message.Value{Property: message.Partial, Text: strconv.AppendBool(nil, g.Partial)},
		message.Value{Property: message.Completion, Text: []byte(g.Note)},
		message.Value{Property: message.Members, Text: members},
	)}, layout, err
}
