package nats

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/sheaf-engine/sheaf/internal/adapter"
	"github.com/sheaf-engine/sheaf/internal/adapter/broker"
)

// A publisher sends one batch.
type publisher struct {
	*connection
	stream jetstream.Stream
	began  time.Time // before any of the batch was sent
	queue  []outgoing
	// chained has the server store each message only straight after the one before, so that many can be on their way and keep their order.
	chained bool
}

type outgoing struct {
	*nats.Msg
	index int // in the batch
}

// inWindow reports whether the server would still drop a repeat, with time to spare.
func (p *publisher) inWindow() bool {
	return time.Since(p.began) < p.stream.CachedInfo().Config.Duplicates*3/4
}

// The server's codes for a message that is too large, or whose headers are, and for a chain that another publisher has broken.
const (
	codeTooLarge, codeHeadersTooLarge = 10054, 10097
	codeWrongLastID                   = 10070
)

// publish fails, with nothing known, unless the server has answered for each message.
func (p *publisher) publish(ctx context.Context, b *adapter.Batch) error {
	defer context.AfterFunc(ctx, func() { p.close(ctx.Err()) })()
	for most := broker.MostMessages; len(p.queue) > 0; {
		if err := adapter.Fenced(ctx); err != nil {
			return err
		}
		if b.Ordered && !p.chained {
			most = 1
		}
		run := p.queue[:min(most, len(p.queue))]
		answers, err := p.send(run)
		if err != nil {
			p.close(err)
			return err
		}
		done, err := p.judge(b, run, answers)
		if err != nil {
			return err
		}
		for p.queue, most = p.queue[done:], min(2*done, broker.MostMessages); len(p.queue) > 0 && b.Messages[p.queue[0].index].Err != nil; {
			p.queue = p.queue[1:] // it is behind one that failed
		}
	}
	return nil
}

// send returns for each message nil, or why the server did not store it.
func (p *publisher) send(run []outgoing) (answers []error, err error) {
	futures := make([]jetstream.PubAckFuture, len(run))
	for i, m := range run {
		if delete(m.Header, jetstream.ExpectedLastMsgIDHeader); p.chained && i > 0 {
			m.Header[jetstream.ExpectedLastMsgIDHeader] = run[i-1].Header[jetstream.MsgIDHeader]
		}
		m.Reply = ""
		if futures[i], err = p.js.PublishMsgAsync(m.Msg, jetstream.WithRetryAttempts(0)); err != nil {
			return nil, err
		}
	}
	timeout := time.NewTimer(p.Timeout)
	defer timeout.Stop()
	for _, f := range futures {
		select {
		case <-f.Ok():
			answers = append(answers, nil)
		case err := <-f.Err():
			if _, answered := errors.AsType[*jetstream.APIError](err); !answered {
				return nil, err
			}
			answers = append(answers, err)
		case <-timeout.C:
			return nil, fmt.Errorf("no answer came within %v", p.Timeout)
		case <-p.life.Done():
			return nil, context.Cause(p.life)
		}
		timeout.Reset(p.Timeout)
	}
	return answers, nil
}

// judge gives messages their errors, and returns how many of the run need not be sent again now.
func (p *publisher) judge(b *adapter.Batch, run []outgoing, answers []error) (done int, err error) {
	for i, answer := range answers {
		refusal, failed := errors.AsType[*jetstream.APIError](answer)
		switch {
		case !failed:
			continue
		case refusal.ErrorCode == codeWrongLastID && i > 0:
			return i, nil
		case refusal.ErrorCode == codeTooLarge || refusal.ErrorCode == codeHeadersTooLarge:
			b.Fail(run[i].index, adapter.Refused.Wrap(p.explain(answer)))
		case b.Repeat: // which says nothing of the try before
			return 0, answer
		case refusal.Code >= 500 || refusal.Code == 429: // as when the stream is full
			b.Fail(run[i].index, adapter.Down.Wrap(p.explain(answer)))
		default:
			b.Fail(run[i].index, p.explain(answer))
		}
		if b.Ordered {
			return i + 1, nil
		}
	}
	return len(run), nil
}
