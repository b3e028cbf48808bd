package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/sheaf-engine/sheaf/internal/adapter"
	"github.com/sheaf-engine/sheaf/internal/crashpoint"
	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/messagebox"
)

// A receiver is the duty of one receive location.
type receiver struct {
	intake
	*location

	// recovered is cleared by a failure, after which only the store knows the receipts.
	recovered bool
	// lingering are receipts of published inputs that the source could not yet let go.
	lingering []messagebox.Receipt
	lingerErr error
	retryAt   time.Time

	// A round is the inputs of one poll.
	queue    []adapter.Input
	progress bool
	more     time.Time
	skipped  error // why an input of this round could not be read
	unread   error // the same, of the last whole round

	due    time.Time // of the next scheduled poll
	noted  time.Time // the same, as the store has it
	polled bool      // a round has ended
	asked  bool      // for a poll, by an operator
	missed bool      // it has been stopped, so a time that has passed does not count
}

// How many inputs share their commits, and for how long the first may wait for the rest.
const (
	groupSize     = 512
	groupPatience = 50 * time.Millisecond
)

func (l *location) post() string { return "receive location " + l.String() }

func (e *engine) addReceiver(l *location, remark string) *receiver {
	r := &receiver{intake: intake{engine: e}, location: l}
	r.duty = e.add(l.post()+remark, "", r.step)
	r.duty.receiver = r
	return r
}

// takeUp readies it to go on from where the location's last owner stopped.
func (r *receiver) takeUp(receipts []messagebox.Receipt) {
	for _, receipt := range receipts {
		if r.owns(receipt) && receipt.State != messagebox.Taken {
			r.source.Hold(receipt.Data)
		}
	}
	r.recovered, r.lingering, r.lingerErr, r.unread, r.asked = false, nil, nil, nil, false
	r.due, r.noted = r.duty.lease.Due, r.duty.lease.Due
	if r.schedule == nil {
		r.due = time.Time{}
	} else if next := r.schedule(time.Now()); r.due.After(next) || r.due.IsZero() && r.Schedule != nil && r.Schedule.Cron != "" {
		r.due = next
	}
}

func (r *receiver) letGo() {
	r.dropQueue()
	if keeper, ok := r.source.(adapter.InputKeeper); ok {
		keeper.LetGo()
	}
}

// noteDue keeps the store up to date with the time of the next poll, for the host that may take over.
func (r *receiver) noteDue() (err error) {
	if r.Config.Shared() && !r.once && !r.due.Equal(r.noted) {
		if err = r.duty.lease.SetDue(r.due); err == nil {
			r.noted = r.due
		}
	}
	return err
}

func (r *receiver) owns(receipt messagebox.Receipt) bool {
	return receipt.Port == r.location.port.Name && receipt.Location == r.Name && adapter.WriterOf(receipt.Data) == r.adapter
}

func (r *receiver) step(ctx context.Context) (p pause, err error) {
	if err = r.recover(ctx); err == nil {
		p, err = r.receive(ctx)
	}
	if err = errors.Join(err, r.tidy(), r.noteDue()); err != nil {
		r.dropQueue()
		r.recovered = false
	}
	if len(r.lingering) > 0 && (p.until.IsZero() || r.retryAt.Before(p.until)) {
		p.until = r.retryAt
	}
	p.trouble = cmp.Or(r.lingerErr, r.unread)
	return p, err
}

// recover takes up the hand-overs that a crash, a failure or an unwilling source left unfinished.
func (r *receiver) recover(ctx context.Context) (err error) {
	receipts := r.lingering
	if !r.recovered {
		if receipts, err = r.box.Receipts(); err != nil {
			return err
		}
		receipts = slices.DeleteFunc(receipts, func(receipt messagebox.Receipt) bool { return !r.owns(receipt) })
	} else if time.Now().Before(r.retryAt) {
		return nil
	}
	start := time.Now()
	r.lingering, r.lingerErr, r.recovered = nil, nil, true
	err = r.handOver(ctx, receipts, nil)
	r.retryAt = time.Now().Add(time.Second + 10*time.Since(start))
	return err
}

func (r *receiver) receive(ctx context.Context) (pause, error) {
	now := time.Now()
	if !r.Enabled || r.once && r.database != nil && r.polled {
		return pause{}, nil
	}
	control := r.control(r.subject())
	if control.Stopped {
		r.dropQueue()
		r.asked, r.missed = false, true
		return pause{trouble: errStopped}, nil
	}
	if r.missed && r.Schedule != nil && r.Schedule.Cron != "" {
		r.reschedule()
	}
	if r.missed = false; control.Poll && !r.asked && len(r.queue) == 0 {
		var err error
		if r.asked, err = r.duty.lease.TakePoll(r.subject()); err != nil {
			return pause{}, err
		}
	}
	if !r.once && !r.asked {
		if now.Before(r.due) {
			return pause{until: r.due}, nil
		}
		if opens := r.window.Opens(now); !opens.Equal(now) {
			if r.dropQueue(); r.Schedule != nil && r.Schedule.Cron != "" { // that time is missed, where an interval just waits
				opens = r.reschedule()
			}
			return pause{until: opens}, nil
		}
	}
	if len(r.queue) == 0 {
		var err error
		if r.database != nil { // whose poll would be in vain
			if err = r.makeRoom(r.duty.lease, int64(r.Config.MaxStoreSize), 0); err != nil {
				return pause{}, err
			}
		}
		if r.queue, r.more, err = r.source.Poll(ctx); err != nil {
			return pause{}, err
		}
		r.progress, r.skipped = false, nil
	}
	if len(r.queue) > 0 {
		if err := r.take(ctx); err != nil || len(r.queue) > 0 {
			return pause{none: true}, err
		}
	}
	// A folder is emptied, but a database might give the same rows for ever, so it says if it has more.
	again := r.progress && r.database == nil
	if r.unread = r.skipped; again || !r.more.IsZero() {
		return pause{none: again, until: r.more, awaited: true}, nil
	}
	r.polled, r.asked = true, false
	return pause{until: r.reschedule()}, nil
}

func (r *receiver) dropQueue() {
	closeAll(r.queue)
	r.queue = nil
}

func closeAll(inputs []adapter.Input) {
	for _, input := range inputs {
		if input.Close != nil {
			input.Close()
		}
	}
}

// reschedule ends a scheduled poll and returns the time of the next, or zero for a location with no schedule.
func (r *receiver) reschedule() time.Time {
	if r.schedule != nil {
		r.due = r.schedule(time.Now())
	}
	return r.due
}

// awayPatience is how long a published input is watched for, in case the place that it was in comes back.
const awayPatience = 30 * 24 * time.Hour

type arrivals map[message.InterchangeID]*arrival

// take stores and publishes the next few inputs.
func (r *receiver) take(ctx context.Context) error {
	if err := r.makeRoom(r.duty.lease, int64(r.Config.MaxStoreSize), 0); err != nil {
		return err
	}
	var (
		arrived  = arrivals{}
		drafts   []*messagebox.Draft
		receipts []messagebox.Receipt
		queue    = r.queue
	)
	defer func() { closeAll(queue[:len(queue)-len(r.queue)]) }()
	for start, size := time.Now(), 0; len(r.queue) > 0 && len(drafts) < groupSize && size < messagebox.LoadSize && time.Since(start) < groupPatience; {
		input := r.queue[0]
		r.queue = r.queue[1:]
		a, err := r.arrive(ctx, r.location, input)
		if _, unread := errors.AsType[unreadable](err); input.Finish != nil && (err == nil || unread) {
			var cause error
			if input.Receipt, cause = input.Finish(); cause != nil {
				return cause
			}
		}
		if _, skip := errors.AsType[unreadable](err); errors.Is(err, adapter.ErrWithdrawn) {
			r.more = time.Now().Add(20 * time.Millisecond)
			continue
		} else if skip {
			r.skipped = cmp.Or(r.skipped, err)
			continue
		} else if err != nil {
			return err
		}
		a.Receipt, r.progress, size = input.Receipt, true, size+a.Size()
		arrived[a.Interchange.ID], drafts = a, append(drafts, a.Draft)
		receipts = append(receipts, messagebox.Receipt{Interchange: a.Interchange.ID, State: messagebox.Stored, Data: input.Receipt})
	}
	if len(drafts) == 0 {
		return nil
	}
	crashpoint.Reach("read")
	if err := r.duty.lease.Store(drafts); err != nil {
		return err
	}
	crashpoint.Reach("stored")
	return r.handOver(context.WithoutCancel(ctx), receipts, arrived)
}

// handOver takes stored inputs from their source, publishes them, and has the source tidy up.
func (r *receiver) handOver(ctx context.Context, receipts []messagebox.Receipt, arrived arrivals) error {
	var asked, taken []messagebox.Receipt
	for _, receipt := range receipts {
		if receipt.State == messagebox.Taken {
			taken = append(taken, receipt)
		} else {
			asked = append(asked, receipt)
		}
	}
	if len(asked) > 0 {
		confirmed, err := r.confirm(ctx, asked, arrived)
		if taken = append(taken, confirmed...); err != nil {
			return err
		}
	}
	if len(taken) == 0 {
		return nil
	}
	if err := r.source.Release(ctx, dataOf(taken)); err != nil {
		r.lingering, r.lingerErr = append(r.lingering, taken...), err
		return nil //nolint:nilerr // it is tried again later, and holds up no other input
	}
	crashpoint.Reach("released")
	for i := range taken {
		taken[i].State = messagebox.Released
	}
	_, err := r.duty.lease.Advance(taken)
	return err
}

func (r *receiver) confirm(ctx context.Context, asked []messagebox.Receipt, arrived arrivals) (taken []messagebox.Receipt, err error) {
	if err := adapter.Fenced(ctx); err != nil {
		return nil, err
	}
	verdicts, err := r.source.Confirm(ctx, dataOf(asked))
	if err != nil {
		return nil, err
	}
	crashpoint.Reach("confirmed")
	var changed, published []messagebox.Receipt
	var refused error
	for i, receipt := range asked {
		was := receipt.State
		switch verdict := verdicts[i]; {
		case verdict == nil:
			receipt.State = messagebox.Taken
		case was == messagebox.Kept && errors.Is(verdict, adapter.ErrAway) && receipt.Interchange > message.IDsAfter(time.Now().Add(-awayPatience)):
			r.lingering = append(r.lingering, receipt)
		case adapter.KindOf(verdict) == adapter.InDoubt:
			receipt.State, receipt.Doubt = messagebox.Taken, "in doubt: "+verdict.Error()
		case errors.Is(verdict, adapter.ErrWithdrawn):
			receipt.State = messagebox.Withdrawn
			if r.wake(r.housekeeper); r.database != nil { // its rows are still to be had
				r.due, r.more, r.polled = time.Time{}, time.Now(), false
			}
			if adapter.KindOf(verdict) == adapter.Down {
				refused = verdict
			}
		default:
			receipt.State, r.lingerErr = messagebox.Kept, verdict
			r.lingering = append(r.lingering, receipt)
		}
		if receipt.State != was {
			changed = append(changed, receipt)
		}
		if receipt.State == messagebox.Taken {
			taken = append(taken, receipt)
		}
		if was == messagebox.Stored && receipt.State != messagebox.Withdrawn {
			published = append(published, receipt)
		}
	}
	if len(changed) == 0 {
		return nil, nil
	}
	ports, err := r.duty.lease.Advance(changed)
	if r.wakePorts(ports); err != nil {
		return nil, err
	}
	crashpoint.Reach("published")
	for _, receipt := range published {
		if a := arrived[receipt.Interchange]; a != nil && receipt.Doubt == "" {
			r.announce(a)
		} else if err := r.announceRecovered(receipt); err != nil {
			return nil, err
		}
	}
	return taken, refused
}

// announceRecovered is announce for an interchange that was stored before a crash.
func (r *receiver) announceRecovered(receipt messagebox.Receipt) error {
	status, err := r.box.Status(1, receipt.Interchange)
	if err != nil || len(status.Interchanges) == 0 {
		return err
	}
	l := status.Interchanges[0]
	r.announce(&arrival{
		postponed: l.Records == 0 && l.Suspended == 0 && r.database != nil,
		Draft:     &messagebox.Draft{Interchange: message.Interchange{ID: receipt.Interchange, Port: l.Port, Source: l.Source}, Records: l.Records},
		suspended: l.Suspended, cause: cmp.Or(receipt.Doubt, "see sheaf messages"),
	})
	return nil
}

func dataOf(receipts []messagebox.Receipt) []adapter.Receipt {
	data := make([]adapter.Receipt, len(receipts))
	for i := range receipts {
		data[i] = receipts[i].Data
	}
	return data
}
