package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sheaf-engine/sheaf/internal/messagebox"
)

// An engine is the duties of one host. Which of them run is decided in hosts.go.
type engine struct {
	*run
	roster
	box  *messagebox.Box
	host *messagebox.Host
	stop context.CancelCauseFunc

	byPort      map[string][]*duty
	workers     map[messagebox.Queue]*worker // the first of each queue
	strays      *worker
	receivers   []*receiver
	gatherers   []*gatherer
	housekeeper *duty
	controls    atomic.Pointer[map[messagebox.Subject]messagebox.Control]
	operated    chan struct{}
	full        atomic.Bool // a receiver waits for room
	warned      sync.Map
	survey      atomic.Pointer[messagebox.Survey] // the latest
	helpers     sync.WaitGroup                    // all its goroutines

	// These are the coordinator's.
	posts     []*post
	units     []*unit
	remainder *unit // that of the strays
	cutOff    bool
}

// newEngine makes the duties.
func newEngine(r *run, box *messagebox.Box) *engine {
	e := &engine{run: r, box: box, byPort: map[string][]*duty{}, workers: map[messagebox.Queue]*worker{}, operated: make(chan struct{}, 1)}
	e.single, e.stirred = r.once, make(chan struct{}, 1)
	for _, l := range e.locations {
		if l.source != nil {
			e.receivers = append(e.receivers, e.addReceiver(l, ""))
		} else if l.listener != nil {
			e.addInbox(l)
		}
	}
	for _, name := range e.Ports(messagebox.Receiving) {
		q := messagebox.Queue{Stage: messagebox.Receiving, Port: name}
		e.appoint(q, e.addResumer(q), oneHost)
	}
	for _, p := range e.ports {
		e.addSenders(p)
	}
	for _, p := range e.processes {
		e.appoint(p.queue(), e.addProcessor(p), e.placementOf(p))
	}
	for _, a := range e.aggregators {
		e.appoint(a.queue(), e.addGatherer(a), oneHost)
	}
	e.addStrays()
	e.housekeeper = e.add(housekeeping, "", e.keepHouse)
	return e
}

// appoint enters a worker for a queue.
func (e *engine) appoint(q messagebox.Queue, w *worker, where placement) {
	if w.duty.workers, w.duty.placement = append(w.duty.workers, w), where; e.workers[q] == nil {
		e.workers[q] = w
	}
}

// add makes a duty, which is woken by messages for port. Duties that are added in a row under one name share a post.
func (e *engine) add(name, port string, step func(context.Context) (pause, error)) *duty {
	if len(e.posts) == 0 || e.posts[len(e.posts)-1].name != name {
		e.posts = append(e.posts, &post{name: name})
	}
	d := &duty{post: e.posts[len(e.posts)-1], step: step, backOff: usualBackOff, signal: make(chan struct{}, 1)}
	d.post.duties = append(d.post.duties, d)
	if e.enter(d); port != "" {
		e.byPort[port] = append(e.byPort[port], d)
	}
	return d
}

// wakePorts announces new messages, here and to the other hosts.
func (e *engine) wakePorts(ports map[string]bool) {
	for port := range ports {
		e.wakePort(port)
	}
	e.tell(ports)
}

func (e *engine) wakePort(port string) {
	duties := e.byPort[port]
	if duties == nil {
		duties = e.byPort[strayPorts]
	}
	for _, d := range duties {
		e.wake(d)
	}
}

// tell says nothing if it is alone. When it learns otherwise, it has the others look at everything.
func (e *engine) tell(ports map[string]bool) {
	if len(ports) > 0 && len(e.survey.Load().Hosts) > 1 {
		e.host.Tell(ports)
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
