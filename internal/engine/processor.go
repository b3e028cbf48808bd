package engine

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sheaf-engine/sheaf/internal/crashpoint"
	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/messagebox"
)

// A processor is the worker of one process. It takes messages in order of publication, and shares them among the cores.
// As no step can be seen from outside until it is stored, a convoy's messages run together, and those behind a failure or a call are then put back.
type processor struct {
	worker
	of *process

	mu     sync.Mutex // guards the intake
	intake intake
}

func (e *engine) addProcessor(of *process) *worker {
	p := &processor{worker: worker{engine: e}, of: of, intake: intake{engine: e}}
	p.process = p.take
	p.duty = e.add(of.queue().String(), of.Name, func(ctx context.Context) (pause, error) {
		next, err := p.step(ctx)
		return next, errors.Join(err, p.intake.tidy())
	})
	p.intake.duty = p.duty
	return &p.worker
}

func (p *processor) step(ctx context.Context) (pause, error) {
	q := p.of.queue()
	if err := p.recover(ctx); err != nil {
		return pause{}, err
	}
	if err := p.duty.lease.Unblock(q, len(p.of.calls) > 0); err != nil {
		return pause{}, err
	}
	next, err := p.work(ctx, q, messagebox.Quota{Messages: mostAppended, Bytes: min(mostBytes, memoryForSending/2/int64(len(p.processes)))})
	if err != nil {
		return next, err
	}
	blocked, err := p.box.Blocked(q)
	if blocked {
		next.trouble = fmt.Errorf("in at least one convoy, %w", errBlocked)
	}
	return next, err
}

// onAllCores calls do for each number below n.
func onAllCores(n int, do func(i int) error) error {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := range n {
		group.Go(func() error { return do(i) })
	}
	return group.Wait()
}

// checkHops refuses a message that seems to be going round for ever.
func (a *App) checkHops(trail message.Trail) error {
	if trail.Len() < a.Config.MaxHops {
		return nil
	}
	hops := trail.Hops()
	return fmt.Errorf("it has made %d hops, which is max_hops, the latest through %s; if that is a loop, narrow a filter, or else raise the limit",
		len(hops), strings.Join(hops[max(0, len(hops)-4):], ", "))
}

// A load is the tasks of one delivery.
type load struct {
	*messagebox.Delivery
	tasks  []task
	damage error
}

func (p *processor) take(ctx context.Context, a *messagebox.Attempt) ([]messagebox.Outcome, error) {
	p.box.ReadAhead(a)
	loads := make([]load, len(a.Deliveries))
	err := onAllCores(len(loads), func(i int) error {
		loads[i].Delivery = &a.Deliveries[i]
		return p.load(&loads[i])
	})
	if err != nil {
		return nil, err
	}
	blockers := messagebox.Blockers{}
	if len(p.of.convoy) > 0 {
		if blockers, err = p.box.Blockers(a); err != nil {
			return nil, err
		}
	}
	var runs []load // each enough for a core
	for _, l := range loads {
		for run := range slices.Chunk(l.tasks, 512) {
			runs = append(runs, load{Delivery: l.Delivery, tasks: run})
		}
	}
	if err := onAllCores(len(runs), func(i int) error { return p.run(ctx, runs[i], blockers) }); err != nil {
		return nil, err
	}
	for _, l := range loads {
		for i := range l.tasks {
			if t := &l.tasks[i]; (t.Err != nil || t.call != nil) && t.convoy != "" {
				blockers.Add(t.convoy, l.Delivery, &t.Message.Message)
			}
		}
	}
	outcomes := make([]messagebox.Outcome, len(loads))
	defer crashpoint.Reach("processed")
	return outcomes, onAllCores(len(loads), func(i int) error {
		outcomes[i] = p.conclude(&loads[i], blockers)
		return nil
	})
}

func (p *processor) load(l *load) error {
	var key []byte
	l.tasks = make([]task, 0, l.Positions.Count())
	err := p.box.Read(l.Delivery, func(m message.Message) {
		var t task
		if key, t.Err = p.of.convoy.appendKey(key[:0], &m); t.Err == nil {
			t.convoy, t.Err = shorten(key), p.checkHops(m.Trail)
		}
		if t.Message.Message = enter(m); l.Step != "" {
			p.of.rejoin(&t, l.Delivery)
		}
		l.tasks = append(l.tasks, t)
	})
	if errors.Is(err, messagebox.ErrDamaged) {
		l.damage, err = err, nil
	}
	return err
}

// enter returns a message as a process's steps get it. One that was routed as failed keeps its error report, but is an ordinary record to them.
func enter(m message.Message) message.Message {
	if m.Fault != nil {
		record := *m.Record
		if m.Failure != nil {
			report := *m.Failure
			report.Description, m.Failure = m.Cause(report.Description), &report
		}
		record.Fault, m.Record = nil, &record
	}
	return m
}

// leave returns a message as a process publishes it.
func leave(t *task, trail message.Trail) *message.Message {
	t.Trail, t.Failure = trail, nil
	return &t.Message.Message
}

var errBehind = errors.New("it waits behind an earlier message of its convoy; if that one is suspended, resume or terminate it")

// run takes some tasks through the steps, and fails those that would have no subscriber.
func (p *processor) run(ctx context.Context, l load, blockers messagebox.Blockers) error {
	for i := 0; len(blockers) > 0 && i < len(l.tasks); i++ {
		if t := &l.tasks[i]; blockers.Block(t.convoy, l.Delivery, &t.Message.Message) {
			t.Err = errBehind
		}
	}
	trail := l.Trail.Then(l.Queue.String())
	err := p.of.run(ctx, l.tasks, func(parent *task, child *message.Interchange) func([]task) error {
		return p.beget(parent, child, trail)
	})
	s := p.intake.sorter()
	defer p.intake.sorters.Put(s)
	for i := range l.tasks {
		if t := &l.tasks[i]; t.Err == nil && !t.split && t.call == nil && len(s.match(leave(t, trail))) == 0 {
			t.Err = errors.New("after the last step, " + s.unrouted())
		}
	}
	return err
}

// beget begins the interchange for the records of a message that is split.
func (p *processor) beget(parent *task, child *message.Interchange, trail message.Trail) func([]task) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	draft := p.intake.draft(*child)
	parent.offspring = draft
	return func(records []task) error {
		s := p.intake.sorter()
		c := message.Chunk{First: records[0].Position, Records: make([]message.Record, len(records))}
		for i := range records {
			if m := leave(&records[i], trail); !s.publish(m) {
				return laterFault(m, "after the last step, "+s.unrouted())
			}
			c.Records[i] = *records[i].Record
		}
		routed, _ := s.flush(messagebox.Delivery{Trail: trail})
		p.intake.sorters.Put(s)
		return draft.AddAll(routed, c)
	}
}

// conclude publishes what has passed, and says what becomes of the rest.
func (p *processor) conclude(l *load, blockers messagebox.Blockers) (o messagebox.Outcome) {
	if l.damage != nil {
		return suspend(*l.Delivery, l.damage.Error())
	}
	s, parts, like := p.intake.sorter(), division{whole: l.Delivery}, messagebox.Delivery{Trail: l.Trail.Then(l.Queue.String())}
	defer p.intake.sorters.Put(s)
	s.origin = p.origin(l.Delivery)
	defer func() { s.origin = 0 }()
	var calls requests
	behind := map[string]int{}
	var passed message.Chunk
	var positions messagebox.Positions
	for i := range l.tasks {
		t := &l.tasks[i]
		m, end := &t.Message.Message, ending{state: messagebox.Consumed}
		switch {
		case len(blockers) > 0 && blockers.Block(t.convoy, l.Delivery, m):
			end = ending{state: messagebox.Pending, convoy: t.convoy, note: errBehind.Error(), parked: true}
			if len(p.of.calls) > 0 {
				end.lot, behind[t.convoy] = behind[t.convoy]/parkedTogether, behind[t.convoy]+1
			}
		case t.Err != nil && p.of.Has("retry") && l.Tries < p.of.Retry.Count:
			end = ending{state: messagebox.Pending, convoy: t.convoy, note: t.Err.Error()}
		case t.Err != nil:
			end = ending{state: messagebox.Suspended, convoy: t.convoy, note: t.Err.Error()}
		case t.call != nil:
			end = ending{state: messagebox.Resolved, note: "passed to " + t.call.port.queue(0).String()}
			calls.add(l.Delivery, t)
		case t.split && t.offspring.Records == 0:
			end.note = "split into no records"
		case t.split:
			end.note, o.Offspring = "split into interchange "+t.offspring.Interchange.ID.GUID(), append(o.Offspring, t.offspring)
		case s.publish(m) && m.Large != nil: // which has its chunk to itself
			o.Parcels = append(o.Parcels, messagebox.PackOne(m))
		default:
			passed.Records = append(passed.Records, *m.Record)
			positions.Add(m.Position)
		}
		parts.add(end, m.Position)
	}
	if len(positions) > 0 {
		o.Parcels = append(o.Parcels, messagebox.Pack(positions, passed))
	}
	if len(o.Parcels) > 0 {
		o.Parcels[0].Deliveries, _ = s.flush(like)
	}
	for i, end := range parts.endings {
		if d := &parts.parts[i]; end.state == messagebox.Pending && !end.parked {
			d.Tries++
			d.Due, d.Event = time.Now().Add(backOff{p.of.Retry.Interval, p.of.Retry.MaxInterval}.after(d.Tries)), "failed, to be retried"
		}
	}
	o.Parts, o.Parcels = parts.parts, append(o.Parcels, calls.parcels()...)
	return o
}

// parkedTogether is the size of the lots in which a convoy waits behind a call, and so how many are taken up again after each.
const parkedTogether = 256
