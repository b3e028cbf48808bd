package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sort"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/sheaf-engine/sheaf/internal/adapter"
	"github.com/sheaf-engine/sheaf/internal/config"
	"github.com/sheaf-engine/sheaf/internal/crashpoint"
	"github.com/sheaf-engine/sheaf/internal/mapper"
	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/messagebox"
)

// A sender is a worker for one transport of a send port. A port has as many as its concurrency.
type sender struct {
	worker
	port      *sendPort
	transport *transport
	queue     messagebox.Queue
	limiter   *rate.Limiter // the port's, or nil
	sorter    *sorter
	mappers   []*mapper.Mapper
	intake    intake // of replies

	batch   sendBatch
	failing error // why messages wait for a retry
}

// sendBatch is a batch, and which of the attempt's deliveries each message is of.
type sendBatch struct {
	adapter.Batch
	of []int32
}

// What one attempt takes. All ports together keep to about memoryForSending.
const (
	memoryForSending = 36 << 20
	mostBytes        = 8 << 20
	mostFiles        = 8192
	mostAppended     = 1 << 16
)

func formerPort() *sendPort { return &sendPort{SendPort: new(config.SendPort)} }

func (e *engine) newSender(p *sendPort, t *transport) *sender {
	s := &sender{worker: worker{engine: e, target: t}, port: p, transport: t, intake: intake{engine: e}}
	s.process = s.send
	return s
}

// addSenders makes a port's workers.
func (e *engine) addSenders(p *sendPort) {
	var limiter *rate.Limiter
	if p.Rate > 0 { // a tenth of a second's worth goes at a time
		limiter = rate.NewLimiter(rate.Limit(p.Rate), int(max(1, min(p.Rate/10, mostAppended))))
	}
	for n, t := range p.transports() {
		for range p.Concurrency {
			s := e.newSender(p, t)
			s.queue, s.limiter = p.queue(n), limiter
			s.duty = e.add(s.queue.String(), p.Name, func(ctx context.Context) (pause, error) {
				next, err := s.step(ctx)
				return next, cmp.Or(err, s.intake.tidy())
			})
			s.duty.backOff, s.intake.duty = t.backOff(), s.duty
			e.appoint(s.queue, &s.worker, p.placement())
		}
	}
}

func (t *transport) backOff() backOff { return backOff{t.Retry.Interval, t.Retry.MaxInterval} }

func (s *sender) step(ctx context.Context) (pause, error) {
	if err := s.recover(ctx); err != nil {
		return pause{}, err
	}
	now := time.Now()
	switch opens := s.port.window.Opens(now); {
	case s.port.State == config.Stopped || s.port.State == config.Unenlisted:
		return s.closed(time.Time{}, "it is "+s.port.State)
	case s.control(s.port.subject()).Stopped:
		return s.closed(time.Time{}, errStopped.Error())
	case opens.IsZero():
		return s.closed(opens, "its service window has closed for good")
	case !opens.Equal(now):
		return s.closed(opens, "its service window opens at "+opens.Format(time.RFC3339))
	}
	quota := messagebox.Quota{
		Messages: int64(s.transport.most()), Bytes: min(mostBytes, memoryForSending/int64(len(s.ports)*s.port.Concurrency)),
		Ordered: s.port.Ordered, SkipFailed: s.port.SkipFailed, Traceless: s.transport.database != nil,
	}
	if s.limiter != nil {
		quota.Messages = min(quota.Messages, int64(s.limiter.Burst()))
		// Waiting before the claim leaves the messages free for an operator, and the port free to stop.
		if lack := float64(quota.Messages) - s.limiter.Tokens(); lack > 0 {
			waiting, err := s.box.Waiting(s.queue)
			wait := time.Duration(lack / float64(s.port.Rate) * float64(time.Second))
			return pause{until: now.Add(wait), awaited: waiting, trouble: s.failing}, err
		}
	}
	p, err := s.work(ctx, s.queue, quota)
	if !p.none && p.until.IsZero() {
		s.failing = nil
	} else if !p.none && s.failing == nil {
		s.failing = expected{error: errors.New("messages that failed wait for a retry; sheaf messages --state pending says why")}
	}
	p.trouble = cmp.Or(p.trouble, s.failing)
	return p, err
}

// closed pauses a port that may not send, and says why if any message waits for it.
func (s *sender) closed(until time.Time, why string) (pause, error) {
	waiting, err := s.box.Waiting(s.queue)
	if !waiting {
		return pause{until: until}, err
	}
	return pause{until: until, trouble: expected{errors.New(why), true}}, err
}

// send is process for a port.
func (s *sender) send(ctx context.Context, a *messagebox.Attempt) ([]messagebox.Outcome, error) {
	b := &s.batch
	defer func() { clear(b.Messages) }()
	var prefetch sync.WaitGroup
	defer prefetch.Wait()
	prefetch.Go(func() { s.box.Prefetch(a) })
	if outcomes, err := s.load(ctx, a); outcomes != nil || err != nil {
		return outcomes, err
	}
	if b.Repeat {
		for i := range b.Messages {
			b.Messages[i].Err = nil // the plan knows what was passed over
		}
	} else if outcomes, err := s.prepare(ctx, a); outcomes != nil || err != nil {
		return outcomes, err
	}
	if err := adapter.Fenced(ctx); err != nil {
		return nil, err
	} else if err := s.target.Commit(context.WithoutCancel(ctx), &b.Batch, a.Plan); err != nil {
		return nil, err
	}
	crashpoint.Reach("committed")
	outcomes := s.judge(a)
	return outcomes, s.takeReplies(context.WithoutCancel(ctx), a, outcomes)
}

// prepare stores a plan for the batch. If the target will make none, it returns outcomes instead.
func (s *sender) prepare(ctx context.Context, a *messagebox.Attempt) ([]messagebox.Outcome, error) {
	b := &s.batch
	if s.limiter != nil {
		if err := s.limiter.WaitN(ctx, len(b.Messages)); err != nil { // only another worker can have spent the tokens
			return nil, err
		}
	}
	s.askReplies(a)
	plan, err := s.target.Prepare(ctx, &b.Batch)
	if ctx.Err() != nil || errors.Is(err, adapter.ErrNotTried) {
		s.settled = func() error { return err }
		return make([]messagebox.Outcome, len(a.Deliveries)), nil
	} else if err != nil {
		for i := range b.Messages {
			if b.Messages[i].Err == nil {
				b.Fail(i, adapter.Down.Wrap(err))
			}
		}
		return s.judge(a), nil
	}
	crashpoint.Reach("prepared")
	a.Plan = plan
	defer crashpoint.Reach("planned")
	if err = s.duty.lease.Plan(a); errors.Is(err, messagebox.ErrFenced) {
		a.Plan = nil
	}
	return nil, err
}

// load fills the batch. If stored bytes are damaged, it returns outcomes instead.
func (s *sender) load(ctx context.Context, a *messagebox.Attempt) ([]messagebox.Outcome, error) {
	b := &s.batch
	b.Batch = adapter.Batch{ID: a.ID, Messages: b.Messages[:0], Ordered: s.port.Ordered, SkipFailed: s.port.SkipFailed, Repeat: a.Plan != nil}
	n := int(count(a.Deliveries))
	b.Messages, b.of = slices.Grow(b.Messages, n), slices.Grow(b.of[:0], n)
	s.box.ReadAhead(a)
	for i := range a.Deliveries {
		d := &a.Deliveries[i]
		err := s.box.Read(d, func(m message.Message) {
			b.Messages, b.of = append(b.Messages, adapter.Message{Message: m, Call: d.Step}), append(b.of, int32(i))
		})
		if errors.Is(err, messagebox.ErrDamaged) {
			outcomes := make([]messagebox.Outcome, len(a.Deliveries))
			for j := range outcomes {
				if b.Repeat {
					outcomes[j] = suspend(a.Deliveries[j], "in doubt: it was being sent when sheaf stopped, and the MessageBox is damaged; ask the receiver")
				} else if j == i {
					outcomes[j] = suspend(a.Deliveries[j], err.Error())
				}
			}
			return outcomes, nil
		} else if err != nil {
			return nil, err
		}
	}
	// A record that was resumed takes its place among those of its chunk that still wait.
	if order := (inOrder{b, a}); len(a.Deliveries) > 1 && !sort.IsSorted(order) {
		sort.Stable(order)
	}
	for i := range b.Messages { // an aggregate may be large
		if m := &b.Messages[i]; m.Large != nil && m.Type != "" && (s.port.pipeline != nil && !s.port.pipeline.Streams() || s.port.maps.For(m.Type) != nil) {
			if err := inflate(m); err != nil {
				return nil, err
			} else if m.Err != nil {
				b.Fail(i, m.Err)
			}
		}
	}
	if s.port.maps != nil {
		if err := s.mapBatch(ctx); err != nil {
			return nil, err
		}
	}
	if s.port.pipeline != nil {
		return nil, s.assembleBatch(context.WithoutCancel(ctx))
	}
	return nil, nil
}

type inOrder struct {
	*sendBatch
	attempt *messagebox.Attempt
}

func (o inOrder) Len() int { return len(o.of) }

func (o inOrder) Less(i, j int) bool {
	if a, b := o.attempt.Deliveries[o.of[i]].Sequence, o.attempt.Deliveries[o.of[j]].Sequence; a != b {
		return a < b
	}
	return o.Messages[i].Position < o.Messages[j].Position
}

func (o inOrder) Swap(i, j int) {
	o.Messages[i], o.Messages[j], o.of[i], o.of[j] = o.Messages[j], o.Messages[i], o.of[j], o.of[i]
}
