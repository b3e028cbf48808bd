package engine

import (
	"errors"
	"slices"
	"time"

	"github.com/sheaf-engine/sheaf/internal/adapter"
	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/messagebox"
)

// A fate is what happens next to a message that a target was given.
type fate struct {
	verdict verdict
	cause   string
	// notBefore is as in adapter.Failure.
	notBefore time.Time
}

type verdict int

const (
	delivered verdict = iota
	unchanged
	retried
	backedUp
	rerouted
	suspended
)

// judge turns the batch's errors into an outcome for each delivery.
func (s *sender) judge(a *messagebox.Attempt) []messagebox.Outcome {
	b, outcomes := &s.batch, make([]messagebox.Outcome, len(a.Deliveries))
	failed := map[int32][]*adapter.Message{}
	for i := range b.Messages {
		if b.Messages[i].Err != nil {
			failed[b.of[i]] = append(failed[b.of[i]], &b.Messages[i])
		}
	}
	s.failing = nil
	for i, d := range a.Deliveries {
		if messages := failed[int32(i)]; messages == nil {
			outcomes[i].Parts = []messagebox.Delivery{s.part(d, fate{verdict: delivered, cause: b.Receipt})}
		} else {
			outcomes[i] = s.divide(d, messages)
		}
	}
	return outcomes
}

// divide splits a delivery by the fates of its messages that failed.
func (s *sender) divide(d messagebox.Delivery, messages []*adapter.Message) (o messagebox.Outcome) {
	var all messagebox.Positions
	parts := map[fate]int{}
	for _, m := range messages {
		f := s.fateOf(&d, m)
		i, known := parts[f]
		if !known {
			i, parts[f], o.Parts = len(o.Parts), len(o.Parts), append(o.Parts, s.part(d, f))
			o.Parts[i].Positions = nil
		}
		o.Parts[i].Positions.Add(m.Position)
		all.Add(m.Position)
	}
	if s.sorter != nil {
		o.Clones, _ = s.sorter.flush(d)
	}
	if _, d.Positions = d.Positions.Partition(all.Has); len(d.Positions) > 0 {
		o.Parts = slices.Insert(o.Parts, 0, s.part(d, fate{verdict: delivered, cause: s.batch.Receipt}))
	}
	return o
}

// backsUp reports whether the port has another transport for what fails on this one.
func (p *sendPort) backsUp(t *transport) bool { return p.Backup != nil && p.Backup != t.Transport }

// waitsFor reports whether a target that is down is waited for, however long that takes. It is, unless the user has said what else to do.
func (p *sendPort) waitsFor(t *transport) bool {
	return !t.Retry.Has("count") && !p.backsUp(t) && !p.RouteFailed
}

func (s *sender) fateOf(d *messagebox.Delivery, m *adapter.Message) fate {
	if errors.Is(m.Err, adapter.ErrNotTried) {
		if until := adapter.NotBefore(m.Err); !until.IsZero() {
			return fate{unchanged, m.Err.Error(), until}
		}
		return fate{verdict: unchanged}
	} else if lost := m.Err; errors.Is(lost, messagebox.ErrUnreachable) && adapter.KindOf(lost) != adapter.InDoubt { // while a large body was read
		s.settled = func() error { return lost }
		return fate{verdict: unchanged}
	}
	switch kind := adapter.KindOf(m.Err); {
	case kind == adapter.InDoubt:
		return fate{verdict: suspended, cause: m.Err.Error()}
	case kind == adapter.Down && s.port.waitsFor(s.transport) && !errors.Is(m.Err, messagebox.ErrDamaged):
		down := m.Err
		s.settled = func() error { return down }
		return fate{verdict: unchanged}
	case kind != adapter.Refused && d.Tries < s.transport.Retry.Count:
		if s.failing == nil {
			s.failing = expected{error: m.Err}
		}
		return fate{retried, m.Err.Error(), adapter.NotBefore(m.Err)}
	case s.port.backsUp(s.transport):
		return fate{verdict: backedUp, cause: m.Err.Error()}
	case s.port.RouteFailed:
		if s.sorter == nil {
			s.sorter = s.newSorter()
		}
		s.sorter.origin = s.origin(d)
		report := message.Failure{Code: transmissionFailure, Description: m.Err.Error(), SendPort: d.Port, Address: s.transport.address}
		if s.sorter.fail(m.Message, report, true) {
			return fate{verdict: rerouted, cause: report.Description}
		}
	}
	return fate{verdict: suspended, cause: m.Err.Error()}
}

// part returns a delivery as a fate leaves it.
func (s *sender) part(d messagebox.Delivery, f fate) messagebox.Delivery {
	if d.State = messagebox.Pending; f.verdict != unchanged || f.cause != "" {
		d.Note = f.cause
	}
	switch f.verdict {
	case delivered:
		d.State = messagebox.Delivered
	case retried:
		d.Tries++
		d.Due, d.Event = time.Now().Add(s.transport.backOff().after(d.Tries)), "failed, to be retried"
	case backedUp:
		d.Stage, d.Tries, d.Event = messagebox.Backup, 0, "failed, passed to the backup transport"
	case rerouted:
		d.State, d.Event = messagebox.Terminated, "failed, routed as a failed message"
	case suspended:
		d.State, d.Event = messagebox.Suspended, "suspended"
	case unchanged:
	}
	if d.Due.Before(f.notBefore) {
		d.Due = f.notBefore
	}
	return d
}
