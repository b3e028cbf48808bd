package engine

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sheaf-engine/sheaf/internal/adapter"
	"github.com/sheaf-engine/sheaf/internal/crashpoint"
	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/messagebox"
)

// An inbox is the duty of a receive location that has a listener.
type inbox struct {
	*engine
	*location
	duty    *duty
	drained bool

	mu    sync.Mutex
	spare []*intake // each call of Accept has one to itself
}

// leastKeyLife is how long a repeat is known for one, however short the retention.
const leastKeyLife = 7 * 24 * time.Hour

func (e *engine) addInbox(l *location) {
	in := &inbox{engine: e, location: l}
	in.duty = e.add(l.post(), "", in.step)
	if in.duty.endless = true; l.HTTP != nil {
		in.duty.placement = everyHost
	}
}

// closed says whether it may not listen now, and what to wait for if so.
func (in *inbox) closed() (pause, bool) {
	now := time.Now()
	switch opens := in.window.Opens(now); {
	case !in.Enabled || in.drained:
		return pause{}, true
	case in.control(in.subject()).Stopped:
		return pause{trouble: errStopped}, true
	default:
		return pause{until: opens}, !in.once && !opens.Equal(now)
	}
}

func (in *inbox) step(ctx context.Context) (pause, error) {
	if p, closed := in.closed(); closed {
		return p, nil
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	done := make(chan error)
	go func() { done <- in.listener.Listen(ctx, in, in.once) }()
	for {
		_, closes := in.window.Next(time.Now())
		if _, closed := in.closed(); closed {
			stop()
		}
		select {
		case err := <-done:
			if ctx.Err() != nil {
				return pause{none: true}, nil
			}
			in.drained = in.once && err == nil
			return pause{}, err
		case <-in.duty.signal: // an operator may have stopped it
		case <-alarmAt(closes):
		}
	}
}

// Reached is for adapter.Inbox.
func (in *inbox) Reached(log string) (int64, error) { return in.box.Reached(log) }

// Report is for adapter.Inbox.
func (in *inbox) Report(trouble error) { in.note(in.duty, trouble) }

func (in *inbox) borrow() *intake {
	in.mu.Lock()
	defer in.mu.Unlock()
	if len(in.spare) == 0 {
		return &intake{engine: in.engine, duty: in.duty}
	}
	last := in.spare[len(in.spare)-1]
	in.spare = in.spare[:len(in.spare)-1]
	return last
}

func (in *inbox) giveBack(i *intake) {
	_ = i.tidy() // it keeps what it could not discard, for its next turn
	in.mu.Lock()
	defer in.mu.Unlock()
	in.spare = append(in.spare, i)
}

// Accept is for adapter.Inbox.
func (in *inbox) Accept(ctx context.Context, offers []adapter.Offer) ([]adapter.Acceptance, error) {
	return in.AcceptAfter(ctx, offers, func() error { return nil })
}

// AcceptAfter is for adapter.Inbox.
func (in *inbox) AcceptAfter(ctx context.Context, offers []adapter.Offer, turn func() error) ([]adapter.Acceptance, error) {
	if len(offers) == 0 {
		return nil, turn()
	}
	intakes := make([]*intake, min(runtime.GOMAXPROCS(0), 1+len(offers)/fairShare))
	for n := range intakes {
		intakes[n] = in.borrow()
	}
	accepted, err := in.accept(ctx, intakes, offers, turn)
	for _, i := range intakes {
		in.giveBack(i)
	}
	if u, unread := errors.AsType[unreadable](err); unread {
		return nil, u.error
	} else if ctx.Err() == nil {
		in.Report(err)
	}
	if err != nil {
		return nil, adapter.Down.Wrap(err)
	}
	return accepted, nil
}

func (in *inbox) accept(ctx context.Context, intakes []*intake, offers []adapter.Offer, turn func() error) ([]adapter.Acceptance, error) {
	if limit := int64(in.Config.MaxStoreSize); limit > 0 { // the disk is looked at before each write
		if err := in.makeRoom(in.duty.lease, limit, 0); err != nil {
			return nil, err
		}
	}
	arrivals, err := in.readAll(ctx, intakes, offers)
	if err != nil {
		return nil, err
	}
	drafts := make([]messagebox.Keyed, len(offers))
	for n, o := range offers {
		if drafts[n] = (messagebox.Keyed{Key: o.Key, Log: o.Log, Sequence: o.Sequence}); arrivals[n] != nil {
			drafts[n].Draft = arrivals[n].Draft
		}
		if o.Digest != nil {
			drafts[n].Digest = o.Digest()
		}
	}
	if err := turn(); err != nil {
		return nil, err
	}
	crashpoint.Reach("read")
	ports, err := in.duty.lease.Publish(drafts)
	if in.wakePorts(ports); err != nil {
		return nil, err
	}
	crashpoint.Reach("published")
	accepted, published := make([]adapter.Acceptance, len(offers)), arrivals[:0]
	repeats := 0
	for n, a := range arrivals {
		if d := &drafts[n]; a == nil {
			continue
		} else if d.Repeat {
			accepted[n], repeats = adapter.Acceptance{Interchange: d.First, Repeat: true, Differs: d.Differs}, repeats+1
			continue
		}
		accepted[n] = adapter.Acceptance{Interchange: a.Interchange.ID, Records: a.Records, Suspended: a.suspended, Cause: a.cause}
		published = append(published, a)
	}
	if in.announceAll(published, "interchanges"); repeats > 0 {
		in.log.Info("repeats were dropped", "port", in.location.port.Name, "inputs", repeats)
	}
	return accepted, nil
}

// fairShare is how many offers make another core worth waking.
const fairShare = 32

// readAll takes offers through the pipeline, with each intake on a core of its own. One that is only a mark has no arrival.
func (in *inbox) readAll(ctx context.Context, intakes []*intake, offers []adapter.Offer) ([]*arrival, error) {
	arrivals, ids := make([]*arrival, len(offers)), make([]message.InterchangeID, len(offers))
	for n := range ids {
		ids[n] = message.NewInterchangeID()
	}
	var taken atomic.Int64
	read := func(i *intake) (err error) {
		for n := taken.Add(1) - 1; n < int64(len(offers)) && err == nil; n = taken.Add(1) - 1 {
			if o := &offers[n]; o.Open != nil || o.Empty {
				i.nextID = ids[n]
				input := adapter.Input{Name: o.Name, Properties: o.Properties, Empty: o.Empty, Open: o.Open}
				if arrivals[n], err = i.arrive(ctx, in.location, input); err == nil {
					arrivals[n].Seal()
				}
			}
		}
		return err
	}
	var others errgroup.Group
	for _, i := range intakes[1:] {
		others.Go(func() error { return read(i) })
	}
	return arrivals, cmp.Or(read(intakes[0]), others.Wait())
}
