package engine

import (
	"context"
	"slices"
	"sync"

	"github.com/sheaf-engine/sheaf/internal/adapter"
	"github.com/sheaf-engine/sheaf/internal/adapter/file"
	"github.com/sheaf-engine/sheaf/internal/messagebox"
)

// A unit is the posts that start and stop together: on one host at a time or, if it is shared, on all.
type unit struct {
	name   string
	shared bool
	posts  []*post

	state unitState
	// quit asks its duties to stop after the step that they are in, and done is closed when they have.
	quit    context.CancelFunc
	leaving context.Context
	done    chan struct{}
}

type unitState int

const (
	vacant unitState = iota
	taken
)

func (u *unit) running() bool { return u.state == taken && u.leaving.Err() == nil }

func (u *unit) stopped() bool {
	select {
	case <-u.done:
		return u.state == taken
	default:
		return false
	}
}

func (u *unit) leases() (all []*messagebox.Lease) {
	for _, p := range u.posts {
		all = append(all, p.lease)
	}
	return all
}

// A placement is which hosts work for a post.
type placement int

const (
	oneHost placement = iota
	everyHost
	// withStrays is one host for all such posts. Ports that write in place, or that once did, may have a file in common.
	withStrays
)

// The posts that every application has.
const (
	housekeeping = "MessageBox"
	strays       = "ports that are gone"
)

// placement keeps to one host a port whose order, rate or files need that.
func (p *sendPort) placement() placement {
	switch {
	case slices.ContainsFunc(p.transports(), func(t *transport) bool { return t.inTurn }):
		return withStrays
	case p.Ordered || p.Rate > 0 || p.Concurrency == 1 && !p.Has("concurrency"):
		return oneHost
	case slices.ContainsFunc(p.transports(), func(t *transport) bool { return t.folder != nil && t.folder.MayClash() }):
		return oneHost // on NFS, the second host's file might replace the first's
	}
	return everyHost
}

// placementOf keeps to one host a process whose order matters, to itself or to anything that it may feed.
func (a *App) placementOf(p *process) placement {
	ordered := func(port *sendPort) bool { return port.Ordered || port.placement() == withStrays }
	i := slices.IndexFunc(a.subscriptions, func(s subscription) bool { return s.process == p })
	for _, s := range a.reach([]*subscription{&a.subscriptions[i]}, mayFeed) {
		switch {
		case s.port != nil && ordered(s.port),
			s.aggregator != nil && (s.aggregator.rules.Size > 0 || s.aggregator.rules.Bytes > 0),
			s.process != nil && (len(s.process.convoy) > 0 || slices.ContainsFunc(s.process.calls, func(c *call) bool { return ordered(c.port) })):
			return oneHost
		}
	}
	return everyHost
}

// formUnits groups the posts, and returns what this host has to offer.
func (e *engine) formUnits() messagebox.Offer {
	offer := messagebox.Offer{Settings: e.Config.Digest, Once: e.once, Units: []string{strays}}
	shared := &unit{shared: true}
	e.remainder = &unit{name: strays}
	e.units = []*unit{e.remainder, shared}
	for _, p := range e.posts {
		switch {
		case p.placement == withStrays:
			p.unit = e.remainder
		case p.placement == everyHost && e.Config.Shared():
			p.unit = shared
		default:
			p.unit = &unit{name: p.name}
			e.units, offer.Units = append(e.units, p.unit), append(offer.Units, p.name)
		}
		if p.unit.posts = append(p.unit.posts, p); p.name != housekeeping && p.name != strays {
			offer.Posts = append(offer.Posts, p.name)
		}
	}
	e.units = slices.DeleteFunc(e.units, func(u *unit) bool { return len(u.posts) == 0 })
	slices.Sort(offer.Units)
	return offer
}

func (e *engine) grant(p *post) {
	if p.lease = e.host.Lease(p.name); p.unit.shared {
		p.lease = e.host.Share(p.name)
	}
}

// take starts the units whose leases it can get. Each adapter first hears of all that was left unfinished.
func (e *engine) take(ctx context.Context, units []*unit) error {
	if len(units) == 0 {
		return nil
	}
	if slices.Contains(units, e.remainder) {
		if _, err := e.addFormerReceivers(); err != nil {
			return err
		}
	}
	sets := make([][]*messagebox.Lease, len(units))
	for i, u := range units {
		sets[i] = u.leases()
	}
	got, err := e.host.Take(sets)
	if err != nil {
		return err
	}
	receipts, err := e.box.Receipts()
	if err != nil {
		return err
	}
	orphans, err := e.box.Orphans()
	if err != nil {
		return err
	}
	for i, u := range units {
		for j := 0; got[i] && j < len(u.posts); j++ {
			if r := u.posts[j].receiver; r != nil {
				r.takeUp(receipts)
			}
		}
	}
	for _, a := range orphans {
		w := e.heir(&a)
		if w == nil {
			continue
		} else if i := slices.Index(units, w.duty.unit); i >= 0 && got[i] {
			if w.inherit(a.ID); a.Plan != nil && !a.Settled && !w.duty.unit.shared {
				w.target.Hold(a.ID, a.Plan)
			}
		}
	}
	for i, u := range units {
		if got[i] {
			e.start(ctx, u)
		}
	}
	return nil
}

// heir returns the worker that is to finish an attempt which has no host, or nil if that is another host's business.
func (e *engine) heir(a *messagebox.Attempt) *worker {
	if w := e.workers[a.Queue]; w != nil {
		return w
	} else if e.othersServe(a.String()) && (a.Plan == nil || adapter.WriterOf(a.Plan) != file.Name) { // an append cannot wait for its port
		return nil
	}
	return e.strays
}

// shareOutLeftovers finds those who are to finish what other hosts began, but for the units that have just started.
func (e *engine) shareOutLeftovers(started []*unit) error {
	if !e.Config.Shared() {
		return nil
	}
	orphans, err := e.box.Orphans()
	for _, a := range orphans {
		if w := e.heir(&a); w != nil && w.duty.unit.running() && !slices.Contains(started, w.duty.unit) {
			w.inherit(a.ID)
			e.wake(w.duty)
		}
	}
	if err != nil || !e.remainder.running() {
		return err
	}
	added, err := e.addFormerReceivers()
	if added {
		e.remainder.quit() // to start again with them
	}
	return err
}

// addFormerReceivers makes posts to finish taking the inputs of locations that are gone.
func (e *engine) addFormerReceivers() (added bool, err error) {
	receipts, err := e.box.Receipts()
	for _, receipt := range receipts {
		if slices.ContainsFunc(e.posts, func(p *post) bool { return p.receiver != nil && p.receiver.owns(receipt) }) {
			continue
		}
		if former := e.formerLocation(receipt); !e.othersServe(former.post()) {
			p := e.addReceiver(former, ", as it was on "+former.adapter).duty.post
			p.unit, e.remainder.posts, added = e.remainder, append(e.remainder.posts, p), true
			e.grant(p)
		}
	}
	return added, err
}

func (e *engine) start(ctx context.Context, u *unit) {
	u.state, u.done = taken, make(chan struct{})
	u.leaving, u.quit = context.WithCancel(ctx)
	leaving, done := u.leaving, u.done
	for _, g := range e.gatherers {
		if g.duty.unit == u {
			g.scheduled = false // its last owner may have had other rules
		}
	}
	var running sync.WaitGroup
	for _, p := range u.posts {
		p.reset()
		for _, d := range p.duties {
			e.enlist()
			running.Go(func() { e.serve(ctx, leaving, d) })
		}
		if r := p.receiver; r != nil && r.Enabled && r.schedule == nil && !e.once {
			running.Go(func() { r.source.Watch(leaving, func() { e.wake(r.duty) }) })
		}
		if !u.shared && len(e.survey.Load().Hosts) > 1 {
			e.log.Debug("now owns", "what", p.name)
		}
	}
	e.helpers.Go(func() {
		running.Wait()
		close(done)
		e.stir()
	})
}

// letGo has the adapters of a unit that has stopped drop what they keep, and returns the attempts that are unfinished.
func (u *unit) letGo() (attempts []string) {
	for _, p := range u.posts {
		if p.receiver != nil {
			p.receiver.letGo()
		}
		for _, w := range p.workers {
			attempts = append(attempts, w.letGo()...)
		}
	}
	return attempts
}

// release gives up a unit that is not running.
func (e *engine) release(u *unit) error {
	if err := e.host.Release(u.leases(), u.letGo()); err != nil {
		return err
	}
	u.state = vacant
	for _, p := range u.posts {
		for _, w := range p.workers {
			w.unfinished, w.inherited = nil, nil
		}
	}
	return nil
}
