package engine

import (
	"slices"
	"time"

	"github.com/sheaf-engine/sheaf/internal/filter"
	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/messagebox"
)

// The values of ErrorReport.FailureCode.
const (
	pipelineFailure     = "pipeline"
	routingFailure      = "routing"
	transmissionFailure = "transmission"
)

// A sorter finds the subscribers of one chunk's messages, which it is given in order.
type sorter struct {
	*App
	matcher *filter.Matcher

	// origin is that of the messages, unless they are as they were received.
	origin int
	// publisher numbers, from 1, the subscription that the latest message's trail ends in.
	trail     message.Trail
	publisher int

	matched []messagebox.Positions // by subscription
	hit     []int                  // those that are not empty
	causes  map[string]*failed
	failed  []*failed
	misses  []filter.Miss
	text    []byte
}

// failed is the messages that share a cause.
type failed struct {
	report    message.Failure
	like      string           // as in a Delivery
	faults    []*message.Fault // for which OwnFault stands
	suspended messagebox.Positions
	clones    map[int]*messagebox.Positions // by subscription
}

func (a *App) newSorter() *sorter {
	return &sorter{App: a, matcher: a.router.Matcher(), matched: make([]messagebox.Positions, len(a.subscriptions))}
}

// copyModulus is the largest prime below message.MaxCopies, so that a long way round forgets none of its start.
const copyModulus = 4093

// origin numbers the way by which a record has reached a subscriber that publishes it again,
// as a failed message or through a process, so that each form of it has an ID of its own.
func (a *App) origin(d *messagebox.Delivery) int {
	n := 1 + slices.IndexFunc(a.subscriptions, func(s subscription) bool {
		return s.queue.Stage == d.Direction() && s.queue.Port == d.Port && s.via == d.Via
	})
	if d.Trail != "" || d.Failure != nil {
		n += len(a.subscriptions) * d.Copy
	}
	return n % copyModulus
}

// match returns a message's subscribers, among which its publisher never is.
func (s *sorter) match(m *message.Message) []int {
	hits := s.matcher.Match(m)
	if m.Trail != s.trail {
		s.trail = m.Trail
		s.publisher = 1 + slices.IndexFunc(s.subscriptions, func(own subscription) bool { return own.queue.String() == m.Trail.Last() })
	}
	if s.publisher > 0 {
		hits = slices.DeleteFunc(hits, func(i int) bool { return i == s.publisher-1 })
	}
	return hits
}

// publish reports whether the message has a subscriber.
func (s *sorter) publish(m *message.Message) bool {
	hits := s.match(m)
	for _, i := range hits {
		if len(s.matched[i]) == 0 {
			s.hit = append(s.hit, i)
		}
		s.matched[i].Add(m.Position)
	}
	return len(hits) > 0
}

// mostCauses is how many causes in one chunk quote values, since each different one costs a row.
const mostCauses = 16

// unrouted says why the message that publish last refused has no subscriber.
func (s *sorter) unrouted() string {
	s.misses = slices.DeleteFunc(s.matcher.Nearest(s.misses[:0], 3), func(m filter.Miss) bool { return m.Filter == s.publisher-1 })
	for _, values := range []bool{true, false} {
		s.text = append(s.text[:0], "no subscription matches it: "...)
		for _, miss := range s.misses {
			s.text = append(s.matcher.AppendNeeds(append(append(s.text, s.subscriptions[miss.Filter].String()...), ' '), miss, values), "; "...)
		}
		if len(s.misses) == 0 {
			s.text = append(s.text, "no enlisted send port has a filter for ordinary messages; "...)
		}
		s.text = append(s.text, "add or correct a filter, restart, and resume it"...)
		if f := s.causes[string(s.text)]; f != nil {
			return f.report.Description
		} else if len(s.failed) < mostCauses {
			break
		}
	}
	return string(s.text)
}

// fail suspends a message or, with reroute, publishes its clone if anyone subscribes to that.
func (s *sorter) fail(m message.Message, report message.Failure, reroute bool) (rerouted bool) {
	key, like := report.Description, ""
	if s.causes[key] == nil && len(s.failed) >= mostCauses && m.Fault != nil && m.Fault.Cause == key {
		// Those of one pattern share a row, so that operators see them under their cause.
		report.Description, key, like = message.OwnFault, message.OwnFault+message.Pattern(key), key
		if s.causes[key] == nil && len(s.failed) >= 4*mostCauses {
			key, like = message.OwnFault, message.OwnFault
		}
	}
	f := s.causes[key]
	if f == nil {
		if s.causes == nil {
			s.causes = map[string]*failed{}
		}
		f = &failed{report: report, like: like}
		f.report.Time = time.Now()
		s.causes[key], s.failed = f, append(s.failed, f)
	}
	var hits []int
	if reroute && m.Failure == nil { // a clone that fails is not cloned again, or it could go round for ever
		m.Failure = &f.report
		hits = s.match(&m)
	}
	if len(hits) == 0 {
		if f.suspended.Add(m.Position); f.like != "" {
			f.faults = append(f.faults, m.Fault)
		}
	} else if f.clones == nil {
		f.clones = map[int]*messagebox.Positions{}
	}
	for _, i := range hits {
		if f.clones[i] == nil {
			f.clones[i] = new(messagebox.Positions)
		}
		f.clones[i].Add(m.Position)
	}
	return len(hits) > 0
}

// admit is what recoverable mode does with a record.
func (s *sorter) admit(m *message.Message, l *location) {
	if m.Fault != nil {
		s.fail(*m, message.Failure{Code: pipelineFailure, Description: m.Fault.Cause}, l.port.RouteFailed)
	} else if !s.publish(m) {
		s.fail(*m, message.Failure{Code: routingFailure, Description: s.unrouted()}, l.port.RouteFailed)
	}
}

// flush returns the deliveries of the messages so far. They have the trail of the one given, and those that are suspended are like it.
func (s *sorter) flush(like messagebox.Delivery) (routed, suspended []messagebox.Delivery) {
	pending := func(i int, positions messagebox.Positions, report *message.Failure) {
		to := &s.subscriptions[i]
		routed = append(routed, messagebox.Delivery{
			Positions: positions, Queue: to.queue, Via: to.via, Trail: like.Trail,
			State: messagebox.Pending, Failure: report, Copy: (to.copy + s.copies*s.origin%copyModulus) % message.MaxCopies,
		})
	}
	for _, i := range s.hit {
		pending(i, s.matched[i], nil)
		s.matched[i] = nil
	}
	for _, f := range s.failed {
		for i, positions := range f.clones {
			pending(i, *positions, &f.report)
		}
		if like.Positions, like.State, like.Event, like.Note = f.suspended, messagebox.Suspended, "suspended", f.report.Description; len(f.suspended) > 0 {
			like.Like, like.Words = f.like, messagebox.Words(f.faults)
			suspended = append(suspended, like)
		}
	}
	s.hit, s.failed, s.causes = s.hit[:0], nil, nil
	return routed, suspended
}

func count(deliveries []messagebox.Delivery) (n int64) {
	for i := range deliveries {
		n += deliveries[i].Positions.Count()
	}
	return n
}
