package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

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

type engine struct {
	*App
	roster
	box  *messagebox.Box
	once bool
	stop context.CancelCauseFunc

	posts       []*post
	duties      []*duty
	byPort      map[string][]*duty
	receivers   []*receiver
	gatherers   []*gatherer
	housekeeper *duty
	controls    atomic.Pointer[map[messagebox.Subject]messagebox.Control]
	full        atomic.Bool // a receiver waits for room

	interchanges, records, delivered, suspended atomic.Int64
	warned                                      sync.Map
}

// shutdownPatience is how long a stop waits for a target or a folder that has hung. Leaving is as safe as a crash.
const shutdownPatience = 20 * time.Second

var errFinished = errors.New("finished")

// Run works until ctx ends or, with once, until all that can be finished now is.
func (a *App) Run(ctx context.Context, once bool) (*Summary, error) {
	store := a.Config.StoreAddress()
	box, err := messagebox.Own(store)
	if err != nil {
		return nil, err
	}
	if !a.Config.Has("store") {
		_ = os.WriteFile(filepath.Join(store, ".gitignore"), []byte("*\n"), 0o600) // only a courtesy
	}
	box.Counterpart = a.Counterpart
	e := &engine{App: a, box: box, once: once, byPort: map[string][]*duty{}}
	ctx, e.stop = context.WithCancelCause(ctx)
	defer e.stop(nil)
	defer a.closeAdapters()
	if err := cmp.Or(e.loadControls(), e.appoint()); err != nil {
		return nil, errors.Join(err, box.Close())
	}
	if e.busy = len(e.duties); once {
		e.finished = func() { e.stop(errFinished) }
	}

	var running sync.WaitGroup
	for _, d := range e.duties {
		running.Go(func() { e.serve(ctx, d) })
	}
	if !once {
		running.Go(func() { e.heedOperators(ctx) })
		for _, r := range e.receivers {
			if r.Enabled && r.schedule == nil {
				running.Go(func() { r.source.Watch(ctx, func() { e.wake(r.duty) }) })
			}
		}
		e.log.Info("started", "app", a.Config.Dir, "locations", len(a.locations), "ports", len(a.ports))
	}
	stopped := make(chan struct{})
	go func() {
		running.Wait()
		close(stopped)
	}()
	<-ctx.Done()
	select {
	case <-stopped:
	case <-time.After(shutdownPatience):
		return nil, errors.New("stopped without waiting for a folder or a database that does not answer; the next run will finish its work")
	}
	switch err = context.Cause(ctx); {
	case errors.Is(err, messagebox.ErrFenced):
	case once && !errors.Is(err, errFinished):
		err = errors.New("interrupted; the next run will go on from here")
	default:
		err = nil
	}
	summary, unread := e.summary()
	return summary, errors.Join(err, unread, box.Close())
}

// appoint makes the duties, and hands each what the last run left unfinished.
func (e *engine) appoint() error {
	receipts, err := e.box.Receipts()
	if err != nil {
		return err
	}
	attempts, err := e.box.Attempts()
	if err != nil {
		return err
	}
	for _, l := range e.locations {
		if l.source != nil {
			e.addReceiver(l, "")
		} else if l.listener != nil {
			e.addInbox(l)
		}
	}
	for _, receipt := range receipts {
		i := slices.IndexFunc(e.receivers, func(r *receiver) bool { return r.owns(receipt) })
		if i < 0 {
			i = len(e.receivers)
			former := e.formerLocation(receipt)
			e.addReceiver(former, ", as it was on "+former.adapter)
		}
		if receipt.State != messagebox.Taken {
			e.receivers[i].source.Hold(receipt.Data)
		}
	}

	workers := map[messagebox.Queue]*worker{}
	for _, name := range e.Ports(messagebox.Receiving) {
		q := messagebox.Queue{Stage: messagebox.Receiving, Port: name}
		workers[q] = e.addResumer(q)
	}
	for _, p := range e.ports {
		e.addSenders(p, workers)
	}
	for _, p := range e.processes {
		workers[p.queue()] = e.addProcessor(p)
	}
	for _, a := range e.aggregators {
		workers[a.queue()] = e.addGatherer(a)
	}
	strays := e.addStrays(func(q messagebox.Queue) bool { return workers[q] != nil })
	for _, a := range attempts {
		w := workers[a.Queue]
		if w == nil {
			w = strays
		}
		if w.unfinished = append(w.unfinished, a.ID); a.Plan != nil && !a.Settled {
			w.target.Hold(a.ID, a.Plan)
		}
	}
	e.housekeeper = e.add("MessageBox", "", e.keepHouse)

	names := make([]string, len(e.posts))
	for i, p := range e.posts {
		names[i] = p.name
	}
	leases, err := e.box.TakeOver(names)
	for i, p := range e.posts {
		p.lease = leases[i]
	}
	return err
}

// add makes a duty, which is woken by messages for port. Duties that are added in a row under one name share a post.
func (e *engine) add(name, port string, step func(context.Context) (pause, error)) *duty {
	if len(e.posts) == 0 || e.posts[len(e.posts)-1].name != name {
		e.posts = append(e.posts, &post{name: name})
	}
	d := &duty{post: e.posts[len(e.posts)-1], step: step, backOff: usualBackOff, signal: make(chan struct{}, 1)}
	d.post.duties = append(d.post.duties, d)
	if e.duties = append(e.duties, d); port != "" {
		e.byPort[port] = append(e.byPort[port], d)
	}
	return d
}

func (e *engine) wakePorts(ports map[string]bool) {
	for port := range ports {
		duties := e.byPort[port]
		if duties == nil {
			duties = e.byPort[strayPorts]
		}
		for _, d := range duties {
			e.wake(d)
		}
	}
}

func (e *engine) keepHouse(context.Context) (pause, error) {
	const most = 1000
	purged, err := e.housekeeper.lease.Purge(time.Now().Add(-e.Config.Retention), most)
	if purged > 0 {
		e.log.Debug("purged", "interchanges", purged)
	}
	forgotten, cause := e.housekeeper.lease.ForgetKeys(time.Now().Add(-max(e.Config.Retention, leastKeyLife)), most)
	next := time.Now().Add(max(time.Second, min(e.Config.Retention/4, time.Minute)))
	return pause{none: purged == most || forgotten == most, until: next}, cmp.Or(err, cause)
}

// makeRoom gives up finished interchanges before their time, if that lets new ones in.
func (e *engine) makeRoom(lease *messagebox.Lease, limit int64, need int) error {
	for most, spent := 1, false; ; most *= 2 {
		full := e.box.Room(limit, need)
		if !errors.Is(full, messagebox.ErrFull) {
			return full
		} else if spent {
			if groups, _ := e.box.GroupCounts(); groups.Open > 0 { // a failure to count loses only the advice
				return fmt.Errorf("%w; open groups hold their members, so if they wait for this input, make more room or release them with sheaf groups", full)
			}
			return full
		}
		e.full.Store(true) // before looking, so that no delivery goes unnoticed
		purged, err := lease.Purge(time.Now().Add(time.Millisecond), most)
		if spent = purged == 0; err != nil {
			return err
		} else if purged > 0 {
			e.log.Warn("purged before the end of their retention, as the MessageBox is full", "interchanges", purged)
		}
	}
}

// madeProgress lets receivers that wait for room look again.
func (e *engine) madeProgress() {
	if e.full.CompareAndSwap(true, false) {
		for _, r := range e.receivers {
			e.rouse(r.duty)
		}
	}
}

// warn logs a text once, however many inputs give rise to it.
func (e *engine) warn(kind, name, text string) {
	if _, said := e.warned.LoadOrStore(kind+name+text[:min(len(text), 40)], true); !said {
		e.log.Warn("check this", kind, name, "finding", text)
	}
}

func (e *engine) summary() (s *Summary, err error) {
	s = &Summary{Interchanges: e.interchanges.Load(), Records: e.records.Load(), Delivered: e.delivered.Load(), Suspended: e.suspended.Load()}
	for _, p := range e.posts {
		trouble := p.trouble()
		if wait, _ := errors.AsType[expected](trouble); errors.Is(trouble, errBlocked) {
			s.Blocked = append(s.Blocked, p.name+": "+trouble.Error())
		} else if trouble != nil && !wait.planned {
			s.Troubles = append(s.Troubles, p.name+": "+trouble.Error())
		}
	}
	s.Groups, err = e.box.GroupCounts()
	return s, err
}
