package engine

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/sheaf-engine/sheaf/internal/messagebox"
)

// coordinate starts and stops units as hosts come and go, until ctx ends or a single run is over.
func (e *engine) coordinate(ctx context.Context) error {
	var end finish
	for started := false; ; {
		idle := e.idle()
		wanting, err := e.reconcile(ctx)
		switch {
		case errors.Is(err, messagebox.ErrFenced) || err != nil && !started && !messagebox.Passing(err):
			return err
		case !started && err == nil && !e.once:
			e.announceStart()
		}
		started = started || err == nil
		if e.noteContact(err); e.once && idle && e.idle() {
			if err := end.reached(e, wanting, err); err != nil {
				return err
			}
		} else {
			end.asked = time.Time{}
		}
		var soon <-chan time.Time
		if err != nil {
			soon = time.After(500 * time.Millisecond)
		} else if wanting || e.once && e.idle() {
			soon = time.After(50 * time.Millisecond)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-e.stirred:
		case <-soon:
		}
	}
}

// stir has the hosts surveyed again.
func (e *engine) stir() { nudge(e.stirred) }

func (e *engine) hear(n messagebox.News) {
	switch {
	case n.Missed:
		e.rouseAll()
	case len(n.Ports) > 0:
		for _, port := range n.Ports {
			e.wakePort(port)
		}
		return
	}
	if v := e.survey.Load(); v != nil && len(v.Hosts) > 1 { // others may have made room
		e.madeProgress()
	}
	e.stir()
	nudge(e.operated)
}

func (e *engine) noteContact(err error) {
	if err != nil && !e.cutOff {
		e.log.Error("lost the MessageBox, and waiting for it", "cause", err.Error())
	} else if err == nil && e.cutOff {
		e.log.Info("found the MessageBox again")
	}
	e.cutOff = err != nil
}

// reconcile brings the units that run here into line with a new survey. It reports whether it waits for one.
func (e *engine) reconcile(ctx context.Context) (wanting bool, err error) {
	v, err := e.host.Survey()
	if err != nil {
		return false, err
	}
	turnover := e.noteTurnover(ctx, v)
	owners, settled := assign(v.Hosts), !slices.ContainsFunc(v.Hosts, func(p messagebox.Peer) bool { return !p.Well })
	var free []*unit
	for _, u := range e.units {
		mine := u.shared || owners[u.name] == e.host.ID
		if u.running() && !mine && settled {
			u.quit()
		}
		if u.stopped() || u.state == vacant && !mine && v.Held[u.name] == e.host.ID { // as when the answer to taking it was lost
			if err := e.release(u); err != nil {
				return false, err
			}
		}
		anothers := func(p *post) bool { return v.Held[p.name] != "" && v.Held[p.name] != e.host.ID }
		if u.state == vacant && mine && (u.shared || !slices.ContainsFunc(u.posts, anothers)) {
			free = append(free, u)
		}
	}
	if err := e.take(ctx, free); err != nil {
		return false, err
	}
	if turnover || v.Orphans {
		err = e.shareOutLeftovers(free)
	}
	return slices.ContainsFunc(e.units, func(u *unit) bool { return !u.running() && (e.once || owners[u.name] == e.host.ID) }), err
}

// assign says which host should have each unit. Every host works it out alike. They are dealt out in
// turn, but a single run gets all that it can work for, as it is to read each location and see the work through.
func assign(hosts []messagebox.Peer) (owners map[string]string) {
	var names []string
	for _, p := range hosts {
		names = append(names, p.Offer.Units...)
	}
	slices.Sort(names)
	owners = map[string]string{}
	for i, name := range slices.Compact(names) {
		able := slices.DeleteFunc(slices.Clone(hosts), func(p messagebox.Peer) bool {
			_, offered := slices.BinarySearch(p.Offer.Units, name)
			return !offered || !p.Well
		})
		if single := slices.IndexFunc(able, func(p messagebox.Peer) bool { return p.Offer.Once }); single >= 0 {
			owners[name] = able[single].ID
		} else if len(able) > 0 {
			owners[name] = able[i%len(able)].ID
		}
	}
	return owners
}

// noteTurnover keeps a survey, and reports whether hosts have come or gone since the last.
func (e *engine) noteTurnover(ctx context.Context, v *messagebox.Survey) bool {
	last, dead := e.survey.Swap(v), v.Dismissed
	among := func(hosts []messagebox.Peer, id string) bool {
		return slices.ContainsFunc(hosts, func(p messagebox.Peer) bool { return p.ID == id })
	}
	for _, p := range v.Dismissed {
		e.log.Warn("taking over from a host that has gone silent", "host", p.String())
	}
	turnover := last == nil || !slices.EqualFunc(last.Hosts, v.Hosts, func(a, b messagebox.Peer) bool { return a.ID == b.ID })
	if turnover && last != nil {
		for _, p := range last.Hosts {
			if !p.Well && !among(v.Hosts, p.ID) && !among(dead, p.ID) {
				dead = append(dead, p)
			}
		}
		e.wakeAll() // one that has gone may have had news to tell, or a retry to make
		everything := map[string]bool{}
		for port := range e.byPort {
			everything[port] = true
		}
		e.tell(everything)
	}
	for _, p := range dead {
		e.helpers.Go(func() { e.databases.Evict(ctx, p.ID) })
	}
	return turnover
}

// othersServe reports whether a host that runs with other settings has a post of this name.
func (e *engine) othersServe(name string) bool {
	return slices.ContainsFunc(e.survey.Load().Hosts, func(p messagebox.Peer) bool {
		return p.Settings != e.Config.Digest && slices.Contains(p.Offer.Posts, name)
	})
}

// A finish decides when a single run that has nothing to do is over. Beside other hosts, their work may yet bring it more.
type finish struct {
	// waited leaves out the run's own work. Asked is when it was last added to, or zero if there has been work since.
	waited time.Duration
	asked  time.Time
	serial int64
	quiet  bool
}

// othersPatience is how long a single run waits for other hosts, or for a database that has gone.
const othersPatience = 30 * time.Second

func (f *finish) reached(e *engine, wanting bool, unsurveyed error) error {
	v := e.survey.Load()
	if !f.asked.IsZero() {
		f.waited += time.Since(f.asked)
	}
	if f.asked = time.Now(); unsurveyed == nil && assign(v.Hosts)[housekeeping] != e.host.ID { // an earlier single run goes first
		f.waited = 0
	}
	if late := f.waited > othersPatience; late && unsurveyed != nil {
		return unsurveyed
	} else if late {
		return errFinished
	}
	quiet := unsurveyed == nil && !wanting && !v.Busy && !slices.ContainsFunc(v.Hosts, func(p messagebox.Peer) bool { return !p.Well })
	if quiet && (len(v.Hosts) == 1 || f.quiet && f.serial == v.Serial) {
		return errFinished
	}
	if f.quiet = quiet; quiet {
		f.serial = v.Serial
		e.wakeAll()
		e.madeProgress()
	}
	return nil
}
