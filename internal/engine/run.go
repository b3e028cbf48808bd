package engine

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/sheaf-engine/sheaf/internal/adapter"
	"github.com/sheaf-engine/sheaf/internal/messagebox"
)

// A Summary is what one run did.
type Summary struct {
	Interchanges int64 `json:"interchanges"`
	Records      int64 `json:"records"`
	Delivered    int64 `json:"delivered"`
	Suspended    int64 `json:"suspended"`
	// Groups are those that are left at the end, whichever run began them.
	Groups messagebox.GroupCounts `json:"groups"`
	// Troubles are what was still held up at the end, and Blocked the ordered ports and convoys that wait behind a suspended message.
	Troubles []string `json:"troubles"`
	Blocked  []string `json:"blocked"`
}

// A run has one engine after another: a new one each time that the other hosts have given the last up for dead.
type run struct {
	*App
	once bool

	interchanges, records, delivered, suspended atomic.Int64
}

// shutdownPatience is how long a stop waits for a target or a folder that has hung. Leaving is as safe as a crash.
const shutdownPatience = 20 * time.Second

var (
	errFinished    = errors.New("finished")
	errInterrupted = errors.New("interrupted; the next run will go on from here")
	errNotJoined   = errors.New("the engine is starting or stopping, or waits for its MessageBox")
)

// Run works until ctx ends or, with once, until all that can be finished now is.
func (a *App) Run(ctx context.Context, once bool) (*Summary, error) {
	defer a.closeAdapters()
	defer a.line.endAfter(ctx)()
	r := &run{App: a, once: once}
	if err := a.checkFormerStore(); err != nil {
		return r.totals(), err
	}
	for i := 0; !once && i < len(a.openers); i++ {
		a.openers[i]()
	}
	for again := false; ; again = true {
		e, err := r.await(ctx, again)
		if e == nil {
			return r.totals(), err
		}
		summary, err := e.work(ctx)
		if !errors.Is(err, messagebox.ErrFenced) || !a.Config.Shared() {
			return summary, err
		}
		a.log.Warn("the other hosts have taken over, as this one was silent for too long; joining again")
	}
}

// Ready says why the application cannot take or send messages now, or gives nil if Run is at work and hears from its store.
func (a *App) Ready() error {
	if host := a.joined.Load(); host != nil {
		return host.Check()
	}
	return errNotJoined
}

// await joins, waiting if need be for a database that is down. It returns no engine if it fails or is stopped.
func (r *run) await(ctx context.Context, again bool) (*engine, error) {
	for start, said := time.Now(), ""; ; {
		e, err := r.join(again)
		waits := errors.Is(err, messagebox.ErrUnreachable) || again && messagebox.Passing(err)
		if !waits || r.once && (!again || time.Since(start) > othersPatience) {
			return e, err
		} else if err.Error() != said {
			said = err.Error()
			r.log.Error("waiting for the MessageBox", "cause", said)
		}
		select {
		case <-time.After(500 * time.Millisecond):
		case <-ctx.Done():
			if r.once {
				return nil, errInterrupted
			}
			return nil, nil //nolint:nilnil // as documented
		}
	}
}

func (r *run) join(again bool) (*engine, error) {
	store := r.Config.StoreAddress()
	box, err := messagebox.Own(store)
	if err != nil {
		return nil, err
	}
	if !r.Config.Has("store") {
		_ = os.WriteFile(filepath.Join(store, ".gitignore"), []byte("*\n"), 0o600) // only a courtesy
	}
	box.Counterpart = r.Counterpart
	e := newEngine(r, box)
	offer := e.formUnits()
	if offer.Again, err = again, e.loadControls(); err == nil {
		e.host, err = box.Join(offer)
	}
	if err != nil {
		return nil, errors.Join(err, box.Close())
	}
	for _, p := range e.posts {
		e.grant(p)
	}
	if r.Config.Shared() {
		r.databases.Sign(e.host.ID)
	}
	return e, nil
}

// work is an engine's life.
func (e *engine) work(outer context.Context) (*Summary, error) {
	ctx, stop := context.WithCancelCause(outer)
	if e.stop = stop; e.Config.Shared() {
		ctx = adapter.WithFence(ctx, e.host.Check)
	}
	e.host.Listen(e.hear)
	if !e.once {
		e.helpers.Go(func() { e.heedOperators(ctx) })
	}
	stop(e.coordinate(ctx))
	e.joined.Store(nil)
	stopped := make(chan struct{})
	go func() {
		e.helpers.Wait()
		close(stopped)
	}()
	if !ends(outer, context.Cause(ctx), stopped) {
		return nil, errors.New("stopped without waiting for a folder or a database that does not answer; the next run will finish its work")
	}
	for _, u := range e.units {
		u.letGo()
	}
	err := context.Cause(ctx)
	switch {
	case errors.Is(err, errFinished):
		err = nil
	case outer.Err() != nil && e.once:
		err = errInterrupted
	case outer.Err() != nil:
		err = nil
	}
	summary, unread := e.summary()
	if left := e.host.Leave(); left != nil {
		e.log.Warn("could not hand over; the other hosts will take over in a few seconds", "cause", left.Error())
	}
	if !e.once && errors.Is(unread, messagebox.ErrUnreachable) { // which has been logged
		unread = nil
	}
	return summary, errors.Join(cmp.Or(err, unread), e.box.Close())
}

// ends waits for an engine's duties to stop. One that is to join again must wait however long that takes, unless it is stopped.
func ends(outer context.Context, cause error, stopped <-chan struct{}) bool {
	if errors.Is(cause, messagebox.ErrFenced) {
		select {
		case <-stopped:
		case <-outer.Done():
		}
	}
	select {
	case <-stopped:
		return true
	case <-time.After(shutdownPatience):
		return false
	}
}

func (e *engine) announceStart() {
	e.joined.Store(e.host)
	about := []any{"app", e.Config.Dir, "locations", len(e.locations), "ports", len(e.ports)}
	if e.Config.Shared() {
		about = append(about, "store", e.box.String(), "hosts", len(e.survey.Load().Hosts))
	}
	e.log.Info("started", about...)
}

func (r *run) totals() *Summary {
	return &Summary{Interchanges: r.interchanges.Load(), Records: r.records.Load(), Delivered: r.delivered.Load(), Suspended: r.suspended.Load()}
}

func (e *engine) summary() (s *Summary, err error) {
	s = e.totals()
	for _, p := range e.posts {
		trouble := p.trouble()
		if p.unit.state == vacant {
			if trouble = nil; e.once {
				trouble = errors.New("another host has not handed it over")
			}
		}
		if wait, _ := errors.AsType[expected](trouble); errors.Is(trouble, errBlocked) {
			s.Blocked = append(s.Blocked, p.name+": "+trouble.Error())
		} else if trouble != nil && !wait.planned {
			s.Troubles = append(s.Troubles, p.name+": "+trouble.Error())
		}
	}
	s.Groups, err = e.box.GroupCounts()
	return s, err
}
