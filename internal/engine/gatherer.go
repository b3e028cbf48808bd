package engine

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/sheaf-engine/sheaf/internal/crashpoint"
	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/messagebox"
)

// A gatherer is the worker of one aggregator. It alone admits members, closes groups and publishes them, so none of those can race.
type gatherer struct {
	worker
	of     *aggregator
	intake intake
	// scheduled means that the groups of earlier runs have their deadlines.
	scheduled bool
	// owed is how many bytes it admits, if they are waiting, before it assembles again. Scattered groups close
	// a few at a time, and this keeps the cost of reading around their members in proportion to the input.
	owed int64
}

// Admission keeps no bodies, and costs a row for each group in an attempt, so attempts are large.
var admissionQuota = messagebox.Quota{Messages: 1 << 19, Bytes: 256 << 20}

func (e *engine) addGatherer(of *aggregator) *worker {
	g := &gatherer{worker: worker{engine: e}, of: of, intake: intake{engine: e}}
	g.process = g.admit
	g.duty = e.add(of.queue().String(), of.Name, func(ctx context.Context) (pause, error) {
		p, err := g.step(ctx)
		return p, errors.Join(err, g.intake.tidy())
	})
	g.intake.duty, e.gatherers = g.duty, append(e.gatherers, g)
	return &g.worker
}

func (g *gatherer) step(ctx context.Context) (pause, error) {
	if err := g.recover(ctx); err != nil {
		return pause{}, err
	}
	if !g.scheduled {
		if err := g.duty.lease.Schedule(&g.of.rules); err != nil {
			return pause{}, err
		}
		g.scheduled = true
	}
	if consumed, err := g.duty.lease.Consume(g.of.Name); err != nil { // which ends the last round, even one that a crash cut short
		return pause{}, err
	} else if consumed {
		g.wakeGatherers(g.of.queue())
	}
	x, err := g.duty.lease.Expire(&g.of.rules)
	if err != nil {
		return pause{}, err
	} else if g.announceSuspended(x.Suspended); x.More { // so that all that are due are assembled together
		return pause{none: true}, nil
	}
	if g.owed > 0 {
		if p, err := g.work(ctx, g.of.queue(), admissionQuota); p.none || err != nil {
			return p, err
		}
	}
	if found, err := g.assemble(ctx); found || err != nil {
		return pause{none: found}, err
	}
	p, err := g.work(ctx, g.of.queue(), admissionQuota)
	p.until, p.awaited = x.Next, !x.Next.IsZero() && time.Until(x.Next) < retryHorizon
	return p, err
}

// assemble publishes all the groups that are closed, and reports whether there were any.
func (g *gatherer) assemble(ctx context.Context) (found bool, err error) {
	round := g.duty.lease.Round(g.of.Name)
	defer round.Close()
	for {
		more, err := round.Next(ctx)
		if g.owed = round.Waste / 2; err != nil || !more {
			return found, err
		}
		crashpoint.Reach("closed")
		found = true
		if err := errors.Join(g.dispatch(ctx, round), g.intake.tidy()); err != nil {
			return found, err
		}
	}
}

// wakeGatherers lets those that wait for a queue to be worked off look again.
func (e *engine) wakeGatherers(after messagebox.Queue) {
	for _, g := range e.gatherers {
		if slices.Contains(g.of.rules.Upstream, after) {
			e.wake(g.duty)
			if e.Config.Shared() && after != g.of.queue() {
				e.tell(map[string]bool{g.of.Name: true})
			}
		}
	}
}

func (e *engine) announceSuspended(groups []*messagebox.Group) {
	members := int64(0)
	for _, g := range groups {
		members += g.Members
	}
	if e.suspended.Add(members); len(groups) > 0 {
		e.log.Warn("suspended", "aggregator", groups[0].Aggregator, "groups", len(groups), "messages", members, "cause", groups[0].Note)
	}
}

var joined = ending{state: messagebox.Pending, parked: true, note: "it waits in a group; see sheaf groups"}

var errRepeated = errors.New("the aggregator has had this record already, by another way, and counts it once; terminate this copy, and narrow a filter")

// An admission sorts the messages of one attempt into groups.
type admission struct {
	identifier
	messagebox.Skimmer
	all   []*messagebox.Arrivals
	byKey map[string]*messagebox.Arrivals
	// earlier are the records that other attempts took, and admitted those that it has taken so far.
	earlier, admitted map[message.InterchangeID]messagebox.Positions
}

// mostArriving bounds the groups of one attempt. The deliveries that would exceed it go back to the queue.
const mostArriving = 1 << 17

func (g *gatherer) admit(_ context.Context, a *messagebox.Attempt) ([]messagebox.Outcome, error) {
	earlier, err := g.box.Admitted(a)
	if err != nil {
		return nil, err
	}
	x := admission{
		identifier: identifier{aggregator: g.of}, Skimmer: messagebox.Skimmer{Box: g.box}, earlier: earlier,
		byKey: map[string]*messagebox.Arrivals{}, admitted: map[message.InterchangeID]messagebox.Positions{},
	}
	outcomes := make([]messagebox.Outcome, len(a.Deliveries))
	for i := 0; i < len(outcomes) && len(x.all) < mostArriving; i++ {
		if outcomes[i], err = g.sift(&x, &a.Deliveries[i], i); errors.Is(err, messagebox.ErrDamaged) {
			outcomes[i] = suspend(a.Deliveries[i], err.Error())
		} else if err != nil {
			return nil, err
		}
	}
	g.of.rules.Admit(a, x.all)
	return outcomes, nil
}

// sift parks those of a delivery's messages that belong in a group, and suspends the rest.
func (g *gatherer) sift(x *admission, d *messagebox.Delivery, index int) (o messagebox.Outcome, err error) {
	parts, looping := division{whole: d}, g.checkHops(d.Trail)
	earlier, lately := x.earlier[d.Interchange], x.admitted[d.Interchange]
	parts.part(joined)
	var arrivals *messagebox.Arrivals
	err = x.Skim(d, func(m *message.Message, size int64) {
		g.owed -= size
		id, err := x.identify(m)
		if looping != nil {
			err = looping
		} else if err == nil && (earlier.Has(m.Position) || lately.Has(m.Position)) {
			err = errRepeated
		}
		if err != nil {
			parts.add(ending{state: messagebox.Suspended, note: err.Error()}, m.Position)
			return
		}
		if arrivals == nil || arrivals.Key != string(x.key) {
			arrivals = x.arrivals(id, m)
		}
		arrivals.Members = append(arrivals.Members, messagebox.Member{Delivery: index, Position: m.Position, Size: size})
		parts.add(joined, m.Position)
	})
	x.admitted[d.Interchange] = messagebox.Merge(append(lately, parts.parts[0].Positions...))
	return messagebox.Outcome{Parts: parts.parts}, err
}

// arrivals returns those with the key of the message that was last identified.
func (x *admission) arrivals(id messagebox.Identity, m *message.Message) *messagebox.Arrivals {
	id.Key = shorten(x.key)
	arrivals := x.byKey[id.Key]
	if arrivals == nil {
		id.Label = x.correlate.label(m)
		arrivals = &messagebox.Arrivals{Identity: id}
		x.byKey[id.Key], x.all = arrivals, append(x.all, arrivals)
	}
	return arrivals
}
