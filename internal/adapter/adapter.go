// Package adapter is the contract between the engine and the outside. Both
// directions take three steps with a store commit between each, so that whatever
// a crash interrupts can be finished from what was stored:
//
//	Source: Poll    | store with receipt | Confirm | publish       | Release
//	Target: Prepare | store the plan     | Commit  | store outcome | Forget
//
// Package adaptertest holds the tests that every adapter must pass.
package adapter

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/sheaf-engine/sheaf/internal/message"
)

// A Source is the adapter of one receive location. Only Watch overlaps its other calls.
type Source interface {
	// Hold is called at start, before any source polls, with each stored input that is
	// not known to have been taken. It must not be offered until it has been confirmed.
	Hold(r Receipt)
	// Watch calls wake whenever there may be input, until ctx ends.
	Watch(ctx context.Context, wake func())
	// Poll returns what is ready, oldest first, and when more will be if it knows.
	// An input is offered again until it is confirmed.
	Poll(ctx context.Context) (ready []Input, more time.Time, err error)
	// Confirm takes stored inputs from the source, and may be repeated. For each it
	// gives nil, ErrWithdrawn, an InDoubt error, or the reason why an input that may be
	// published cannot be taken yet. A withdrawal of the kind Down is a failure to report.
	// If err is set, nothing is known.
	Confirm(ctx context.Context, receipts []Receipt) (verdicts []error, err error)
	// Release tidies up after inputs that were taken and published. It may be repeated.
	Release(ctx context.Context, receipts []Receipt) error
}

// An Input is one interchange as its source offers it.
type Input struct {
	Name       string
	Properties map[string]string
	Receipt    Receipt
	// Empty means that it has no bytes, and so holds no message.
	Empty bool
	// Open reads it from the start, as often as needed. It may give ErrWithdrawn.
	Open func() (io.ReadCloser, error)
	// Finish, unless nil, is for an input that is offered while it is still arriving. It waits
	// for the end, and gives the Receipt. If it fails, nothing that was read may be stored.
	Finish func() (Receipt, error)
	// Locks means that the source holds locks until it is confirmed, so no slow work should come before that.
	Locks bool
	// Close, unless nil, is called when it is no longer wanted, whether or not it was confirmed.
	Close func()
}

// A Receipt is what a source needs to find an input again, in another process too. Encode writes it.
type Receipt []byte

// ErrWithdrawn means that an input changed or went before it was taken, so what was read must not be published.
var ErrWithdrawn = errors.New("it changed or went while it was being read")

// ErrAway is part of an InDoubt verdict when the place that held an input is not there. The input
// is not offered, should it come back, until it has been released.
var ErrAway = errors.New("its folder is another one now, as when a share is not mounted")

// A Target is the adapter of one send port's transport. Calls for different batches may overlap.
type Target interface {
	// Hold is called at start, before any target prepares, with each plan that the store still has.
	Hold(batchID string, plan Plan)
	// Prepare does what no reader can see, and says what Commit is to do. It passes
	// over messages that have an Err already. If it fails, the target is down
	// or, with ErrNotTried, busy.
	Prepare(ctx context.Context, b *Batch) (Plan, error)
	// Commit carries out a plan, and sets Err on each message that it did not deliver: on
	// all, with ErrNotTried, if what Prepare did has been undone by a crash.
	// If it fails, nothing is known, and it is repeated.
	Commit(ctx context.Context, b *Batch, plan Plan) error
	// Forget tidies up after a batch, whose plan is nil if none was stored. It may be repeated.
	Forget(ctx context.Context, batchID string, plan Plan) error
}

// A Plan is what a target needs to finish a batch, in another process too. Encode writes it.
type Plan []byte

// A Batch is messages that are sent together.
type Batch struct {
	// ID is unique, and safe in a file name.
	ID       string
	Messages []Message
	// Ordered forbids a message to overtake one that failed, unless that was Refused and SkipFailed is set.
	Ordered, SkipFailed bool
	// Repeat means that an earlier Commit may have done any part of the plan.
	Repeat bool
	// Receipt is for the target to say where the messages went.
	Receipt string
}

// A Message is one of a batch.
type Message struct {
	message.Message
	// Call tells apart the requests that a process makes of one port with the same message.
	Call string
	// Err is why it was not delivered. Unless it is a Failure or ErrNotTried, it is tried again a few times.
	Err error
	// ReplyLimit, unless zero, asks for a reply of up to so many bytes. If Commit delivers
	// the message it sets Reply, which reads that from the start as often as needed.
	ReplyLimit int
	Reply      func() (io.ReadCloser, error)
}

// Fail gives a message an error before any later one has been delivered.
func (b *Batch) Fail(i int, err error) {
	b.Messages[i].Err = err
	if !b.Ordered || b.SkipFailed && KindOf(err) == Refused {
		return
	}
	for j := i + 1; j < len(b.Messages); j++ {
		b.Messages[j].Err = ErrNotTried
	}
}

// A Checker is an adapter that can try its server, without changing anything there, and say what it found.
type Checker interface {
	Check(ctx context.Context) (string, error)
}

// ErrNotTried returns a message to its queue as it was, to wait there for any NotBefore.
var ErrNotTried = errors.New("not tried")

// ErrContended is part of an error that is nobody's fault and soon passes, such as a deadlock.
var ErrContended = errors.New("it gave way to another transaction, and will try again")

// A Kind says what the engine should do about an error.
type Kind int

// The kinds. The zero value is an error that a few retries may cure.
const (
	// Refused will fail in the same way every time.
	Refused Kind = iota + 1
	// Down is the target's fault, and nothing to do with the message.
	Down
	// InDoubt may have succeeded, so only a person can decide.
	InDoubt
)

// A Failure is an error of a known kind.
type Failure struct {
	Kind Kind
	Err  error
	// NotBefore, unless zero, is when the other side has asked to be tried again.
	NotBefore time.Time
}

func (f *Failure) Error() string { return f.Err.Error() }

func (f *Failure) Unwrap() error { return f.Err }

// Wrap gives an error this kind.
func (k Kind) Wrap(err error) error { return &Failure{Kind: k, Err: err} }

// KindOf returns an error's kind, or zero.
func KindOf(err error) Kind {
	if f, ok := errors.AsType[*Failure](err); ok {
		return f.Kind
	}
	return 0
}

// NotBefore returns that of a Failure, or zero.
func NotBefore(err error) time.Time {
	if f, ok := errors.AsType[*Failure](err); ok {
		return f.NotBefore
	}
	return time.Time{}
}
