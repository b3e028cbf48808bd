package engine

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/sheaf-engine/sheaf/internal/adapter"
	"github.com/sheaf-engine/sheaf/internal/adapter/file"
	"github.com/sheaf-engine/sheaf/internal/crashpoint"
	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/messagebox"
)

// A worker is a duty that claims messages from a queue, does something with them, and records the outcome.
type worker struct {
	*engine
	duty *duty
	// target is nil for a worker that sends nothing.
	target adapter.Target
	// process gives an outcome for each delivery. If the attempt has a plan, an earlier try was cut short.
	process func(context.Context, *messagebox.Attempt) ([]messagebox.Outcome, error)

	unfinished []string // attempts that the store may have
	portion    portion
	inheriting sync.Mutex
	inherited  []string // orphans, which another host may adopt first
	// settled is what process wants done once its outcomes are stored.
	settled func() error
}

// retryHorizon is how soon a retry must fall due for a single run to wait for it.
const retryHorizon = 10 * time.Second

var errBlocked = errors.New("its next message is suspended and it keeps order; resume or terminate that message")

func (w *worker) inherit(attempt string) {
	w.inheriting.Lock()
	defer w.inheriting.Unlock()
	if !slices.Contains(w.inherited, attempt) {
		w.inherited = append(w.inherited, attempt)
	}
}

// letGo is for a worker that has stopped. It returns the attempts that it leaves unfinished.
func (w *worker) letGo() []string {
	attempts := slices.Concat(w.unfinished, w.inherited)
	for _, id := range attempts {
		w.drop(id)
	}
	return attempts
}

func (w *worker) drop(attempt string) {
	if t, sends := w.target.(*transport); sends {
		for _, target := range []adapter.Target{t.target, t.former(file.Name)} {
			if keeper, ok := target.(adapter.BatchKeeper); ok {
				keeper.LetGo(attempt)
			}
		}
	}
}

// recover follows through the attempts that a crash or a failure cut short.
func (w *worker) recover(ctx context.Context) error {
	w.inheriting.Lock()
	for _, id := range w.inherited {
		if !slices.Contains(w.unfinished, id) {
			w.unfinished = append(w.unfinished, id)
		}
	}
	w.inherited = nil
	w.inheriting.Unlock()
	for len(w.unfinished) > 0 {
		a, err := w.duty.lease.Attempt(w.unfinished[0])
		if err != nil {
			return err
		} else if a == nil {
			w.drop(w.unfinished[0])
			w.unfinished = w.unfinished[1:]
		} else if err := w.finish(ctx, a, a.Plan != nil); err != nil {
			return err
		}
	}
	return nil
}

// work makes one attempt on a queue, if it has anything that is due.
func (w *worker) work(ctx context.Context, q messagebox.Queue, quota messagebox.Quota) (pause, error) {
	id := rand.Text()[:16]
	w.unfinished = append(w.unfinished, id)
	if w.duty.unit.shared {
		quota.Messages = min(quota.Messages, w.portion.most())
	}
	a, wait, err := w.duty.lease.Claim(id, q, quota)
	switch {
	case err != nil:
		return pause{}, err
	case a != nil:
		crashpoint.Reach("claimed")
		return pause{none: true}, w.finish(ctx, a, true)
	}
	if w.unfinished = nil; wait.Blocked {
		return pause{trouble: errBlocked}, nil
	}
	return pause{until: wait.Until, awaited: !wait.Until.IsZero() && time.Until(wait.Until) < retryHorizon}, nil
}

// finish takes the first unfinished attempt to its end. Unless it is to be processed, its messages go back as they were.
func (w *worker) finish(ctx context.Context, a *messagebox.Attempt, process bool) (err error) {
	w.settled = func() error { return nil }
	defer func() {
		if errors.Is(err, messagebox.ErrFenced) && a.Plan == nil && w.target != nil { // the host that took over may have tidied up too soon
			_ = w.target.Forget(context.WithoutCancel(ctx), a.ID, nil) // what is left is hidden, and harmless
		}
	}()
	if !a.Settled {
		outcomes := make([]messagebox.Outcome, len(a.Deliveries))
		if process {
			start := time.Now()
			if outcomes, err = w.process(ctx, a); err != nil {
				return err
			}
			w.portion.learn(count(a.Deliveries), time.Since(start))
		}
		ports, err := w.duty.lease.Settle(a, outcomes)
		w.wakePorts(ports) // even after a failure, which may be only that of the answer
		if w.wakeGatherers(a.Queue); err != nil {
			return err
		}
		crashpoint.Reach("settled")
		w.box.Uncache(a)
		w.tally(outcomes)
	}
	if w.target != nil {
		if err := w.target.Forget(ctx, a.ID, a.Plan); err != nil {
			w.log.Warn("temporary files or a receipt were left behind", "port", a.Port, "cause", err.Error())
		}
		crashpoint.Reach("forgotten")
	}
	if err := w.duty.lease.End(a.ID); err != nil {
		return err
	}
	w.unfinished = w.unfinished[1:]
	return w.settled()
}

// tally counts and logs what an attempt came to, a line for each kind of outcome.
func (w *worker) tally(outcomes []messagebox.Outcome) {
	type total struct {
		first *messagebox.Delivery
		n     int64
	}
	var totals []total
	add := func(d *messagebox.Delivery) {
		i := slices.IndexFunc(totals, func(t total) bool { return t.first.State == d.State && t.first.Event == d.Event })
		if i < 0 {
			i, totals = len(totals), append(totals, total{first: d})
		}
		totals[i].n += d.Positions.Count()
	}
	for i := range outcomes {
		for j := range outcomes[i].Parts {
			if d := &outcomes[i].Parts[j]; len(d.Positions) > 0 {
				add(d)
			}
		}
	}
	for _, t := range totals {
		switch d := t.first; {
		case d.State == messagebox.Delivered:
			w.delivered.Add(t.n)
			w.log.Debug("delivered", "port", d.Port, "messages", t.n, "to", d.Note)
		case d.State == messagebox.Resolved:
			if d.Event == resumedEvent {
				w.log.Info("resumed", "port", d.Port, "messages", t.n)
			}
		case d.Event != "":
			if d.State == messagebox.Suspended {
				w.suspended.Add(t.n)
			}
			first := message.ID{Interchange: d.Interchange, Position: d.Positions[0].From}
			w.log.Warn(d.Event, "port", d.Port, "messages", t.n, "first", first.String(), "cause", d.Note)
		}
		if state := t.first.State; state != messagebox.Pending && state != messagebox.Suspended {
			w.madeProgress()
		}
	}
}

// suspend is the outcome that suspends all of a delivery.
func suspend(d messagebox.Delivery, cause string) messagebox.Outcome {
	d.State, d.Event, d.Note = messagebox.Suspended, "suspended", cause
	return messagebox.Outcome{Parts: []messagebox.Delivery{d}}
}

func gone(q messagebox.Queue) string {
	return fmt.Sprintf("there is no %s any more; put it back and resume the message, or resume it with --to PORT", q)
}

// strayPorts is the name under which the worker for ports that are gone is woken.
const strayPorts = "\x00"

// addStrays makes the worker for queues that no port serves any longer. It finishes what
// was being sent, and suspends what was waiting: no message is dropped with its port.
func (e *engine) addStrays() {
	served := func(q messagebox.Queue) bool {
		return e.workers[q] != nil || e.Config.Shared() && e.box.Offered(q.String())
	}
	s := e.newSender(formerPort(), e.formerTransport())
	s.process = func(ctx context.Context, a *messagebox.Attempt) ([]messagebox.Outcome, error) {
		if a.Plan != nil {
			return s.send(ctx, a)
		}
		outcomes := make([]messagebox.Outcome, len(a.Deliveries))
		for i, d := range a.Deliveries {
			outcomes[i] = suspend(d, gone(messagebox.Queue{Stage: d.Direction(), Port: d.Port}))
			if d.Stage == messagebox.Backup && e.port(d.Port) != nil {
				d.Stage, d.State, d.Tries, d.Event, d.Note = messagebox.Sending, messagebox.Pending, 0, "returned", "the port has no backup transport any more"
				outcomes[i].Parts[0] = d
			}
		}
		return outcomes, nil
	}
	s.duty = e.add(strays, strayPorts, func(ctx context.Context) (pause, error) {
		if err := s.recover(ctx); err != nil {
			return pause{}, err
		}
		if err := s.duty.lease.ConsumeStrays(e.Ports(messagebox.Aggregating)); err != nil { // for an aggregator that was removed in mid-round
			return pause{}, err
		}
		groups, err := s.duty.lease.SuspendStrays(served, gone)
		if e.announceSuspended(groups); err != nil || len(groups) > 0 {
			return pause{none: true}, err
		}
		queues, err := e.box.Queues()
		if queues = slices.DeleteFunc(queues, served); err != nil || len(queues) == 0 {
			return pause{}, err
		}
		return s.work(ctx, queues[0], messagebox.Quota{Messages: 1 << 20, Bytes: 1 << 40, Early: true})
	})
	s.intake.duty, e.strays = s.duty, &s.worker
	s.duty.placement, s.duty.workers = withStrays, []*worker{e.strays}
}
