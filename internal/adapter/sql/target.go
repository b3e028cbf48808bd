package sql

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/klauspost/compress/s2"

	"github.com/sheaf-engine/sheaf/internal/adapter"
	"github.com/sheaf-engine/sheaf/internal/config"
	"github.com/sheaf-engine/sheaf/internal/message"
)

// A Target gives messages to a database, each batch in one transaction.
type Target struct {
	*database
	// Layout is nil if replies have WCF-SQL's shapes.
	*Layout
	adapter *Adapter
	// act does what one element of a message asks for.
	act     func(w *work, e element) error
	examine func(w *work) error
	each    path
	// requests means that messages name their own tables and procedures.
	requests bool

	mu   sync.Mutex
	open map[string]*transaction // by batch
	most int
}

// mostAtOnce is how many messages share a transaction.
const mostAtOnce = 1 << 15

// A plan is what a batch came to, if its transaction was committed.
type plan struct {
	// Proof is nil if nothing is to be committed.
	Proof *proof
	// From Tried on, messages were left for another batch.
	Tried    int
	Failures []failure
	Replies  map[int][]byte // compressed
}

type failure struct {
	Index int
	Kind  adapter.Kind
	Cause string
}

// A Finder finds a property by the name that a filter would use.
type Finder func(name string) (*message.Property, error)

// Target checks a transport's settings.
func (a *Adapter) Target(settings *config.SQLTarget, find Finder) (*Target, error) {
	t := &Target{adapter: a, open: map[string]*transaction{}, most: mostAtOnce}
	var errs [2]error
	t.database, errs[0] = a.database(&settings.Database)
	t.Layout, errs[1] = newLayout(&settings.Place, settings.Rows, "")
	if err := errors.Join(errs[:]...); err != nil {
		return nil, err
	}
	t.setup = t.strict
	chosen := slices.DeleteFunc([]string{"statement", "procedure", "table", "requests"}, func(key string) bool { return !settings.Has(key) })
	if len(chosen) != 1 {
		return nil, settings.Errorf("", "expected one of statement, procedure, table and requests")
	}
	if settings.Has("key") && chosen[0] != "table" {
		return nil, settings.Errorf("key", "this is only for table")
	}
	bindings, err := newBindings(settings, find)
	if err != nil {
		return nil, err
	}
	if t.each, err = parsePath(settings.Each); err != nil || slices.ContainsFunc(t.each.steps, func(step string) bool { return step[0] == '@' }) {
		return nil, settings.Errorf("each", "expected a path of elements, such as /Order/Lines/Line, but found %q", settings.Each)
	}
	switch chosen[0] {
	case "statement":
		err = t.runStatements(settings, bindings, find)
	case "procedure":
		err = t.callProcedure(settings, bindings)
	case "table":
		err = t.fillTable(settings, bindings)
	default:
		err = t.serveRequests(settings)
	}
	return t, err
}

// FormerTarget stands in for a transport that is gone, to finish its last batches.
func (a *Adapter) FormerTarget() *Target { return &Target{adapter: a} }

// Most returns how many messages the next batch should have at most.
func (t *Target) Most() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.most
}

// limit sets what Most returns, which each commit then doubles.
func (t *Target) limit(most int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.most = max(1, min(most, mostAtOnce))
}

// narrow is for a refusal that takes the whole transaction with it, and so blames no one of the
// messages that were in it. They are sent again fewer at a time, until one is alone.
func (t *Target) narrow(b *adapter.Batch, suspects []int, err error) {
	for i := range b.Messages {
		b.Messages[i].Err = adapter.ErrNotTried
	}
	if len(suspects) == 1 {
		b.Messages[suspects[0]].Err = adapter.Refused.Wrap(t.blame(err))
	}
	t.limit(len(suspects) / 2)
}

// Hold implements adapter.Target.
func (*Target) Hold(string, adapter.Plan) {}

// Prepare implements adapter.Target. It does all the work, in a transaction that it leaves open.
func (t *Target) Prepare(ctx context.Context, b *adapter.Batch) (adapter.Plan, error) {
	ctx, cancel := context.WithTimeout(ctx, t.settings.Timeout)
	defer cancel()
	receipts, err := t.readyReceipts(ctx)
	if err != nil {
		return nil, t.blame(timely(ctx, err))
	}
	tx, err := t.begin(ctx, t.level)
	if err != nil {
		return nil, t.blame(timely(ctx, err))
	}
	w := newWork(ctx, t, tx)
	p := &plan{Replies: w.replies}
	if err = w.sendAll(b); err == nil && len(delivered(b)) > 0 {
		p.Proof, err = tx.prove(ctx, receipts)
	}
	if err != nil || p.Proof == nil {
		tx.rollback()
	}
	if err = timely(ctx, err); errors.Is(err, context.DeadlineExceeded) {
		t.limit(len(b.Messages) / 16)
	}
	if err != nil {
		return nil, t.blame(err)
	}
	for p.Tried = len(b.Messages); p.Tried > 0 && errors.Is(b.Messages[p.Tried-1].Err, adapter.ErrNotTried); {
		p.Tried--
	}
	for i, m := range b.Messages[:p.Tried] {
		if errors.Is(m.Err, adapter.ErrNotTried) {
			p.Failures = append(p.Failures, failure{Index: i})
		} else if m.Err != nil {
			p.Failures = append(p.Failures, failure{i, adapter.KindOf(m.Err), m.Err.Error()})
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.open[b.ID] = tx
	return adapter.Encode(Name, p), nil
}

// delivered lists the messages that have no error.
func delivered(b *adapter.Batch) (indexes []int) {
	for i := range b.Messages {
		if b.Messages[i].Err == nil {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// release gives up a batch's transaction, if this process has it.
func (t *Target) release(batchID string) *transaction {
	t.mu.Lock()
	defer t.mu.Unlock()
	defer delete(t.open, batchID)
	return t.open[batchID]
}

// Commit implements adapter.Target. If the transaction proves to have been rolled back, no message was tried.
func (t *Target) Commit(ctx context.Context, b *adapter.Batch, stored adapter.Plan) error {
	p := new(plan)
	err := adapter.Decode(stored, p)
	if err != nil {
		return err
	}
	for i := min(p.Tried, len(b.Messages)); i < len(b.Messages); i++ {
		b.Messages[i].Err = adapter.ErrNotTried
	}
	for _, f := range p.Failures {
		if b.Messages[f.Index].Err = adapter.ErrNotTried; f.Cause != "" {
			b.Messages[f.Index].Err = f.Kind.Wrap(errors.New(f.Cause))
		}
	}
	if p.Proof == nil {
		return nil
	}
	verdict, err := t.settle(ctx, b, p.Proof)
	for _, i := range delivered(b) {
		if b.Messages[i].Err = verdict; verdict == nil && p.Replies[i] != nil {
			b.Messages[i].Reply = func() (io.ReadCloser, error) {
				return io.NopCloser(s2.NewReader(bytes.NewReader(p.Replies[i]), s2.ReaderMaxBlockSize(replyBlock), s2.ReaderAllocBlock(1024))), nil
			}
		}
	}
	b.Receipt = p.Proof.Address
	return err
}

// settle commits, or finds out whether that was done. The verdict is for all the messages that were in the transaction.
func (t *Target) settle(ctx context.Context, b *adapter.Batch, p *proof) (verdict, err error) {
	if tx := t.release(b.ID); tx != nil {
		switch err := tx.finish(true); {
		case err == nil:
			t.limit(2 * t.Most())
			return nil, nil
		case t.troubleOf(err) == bad: // as with a deferred constraint
			t.narrow(b, delivered(b), err)
			return nil, nil
		case t.troubleOf(err) != lost:
			return adapter.Down.Wrap(t.blame(err)), nil
		}
	}
	switch done, err := t.adapter.committed(ctx, p, t.database); {
	case adapter.KindOf(err) == adapter.InDoubt:
		return fmt.Errorf("in doubt: its transaction may or may not have been committed, and %w; "+
			"if %s has the message, terminate it, and if not, resume it", err, p.Address), nil
	case err != nil || done:
		return nil, err
	}
	return adapter.ErrNotTried, nil
}

// Forget implements adapter.Target.
func (t *Target) Forget(ctx context.Context, batchID string, stored adapter.Plan) error {
	if t.release(batchID).rollback(); stored == nil {
		return nil
	}
	p := new(plan)
	err := adapter.Decode(stored, p)
	if err != nil || p.Proof == nil {
		return err
	}
	return t.adapter.dropReceipt(context.WithoutCancel(ctx), p.Proof, t.database)
}

// Check connects, has the database examine what it can, and changes nothing. It returns a summary.
func (t *Target) Check(ctx context.Context) (string, error) {
	return t.check(ctx, func(tx *transaction) error { return t.examine(newWork(ctx, t, tx)) })
}
