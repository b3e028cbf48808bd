package http

import (
	"errors"
	"net/http"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/sheaf-engine/sheaf/internal/adapter"
	"github.com/sheaf-engine/sheaf/internal/message"
)

// An ambiguous answer usually means that the target is down, but one message may cause it: a firewall
// objects to that, or it crashes the server behind a proxy. What becomes of other messages shows which.
type ambiguous struct {
	error
	said      string
	forbidden bool
}

func isAmbiguous(status int) bool {
	return status == http.StatusForbidden || status == http.StatusBadGateway || status == http.StatusServiceUnavailable
}

func doubtOf(err error) *ambiguous {
	a, _ := errors.AsType[*ambiguous](err)
	return a
}

func (a *ambiguous) blame() error {
	return errors.New(a.said + "; it takes other messages, so correct this one or ask its owner")
}

// witnessed is the fate of a message with an ambiguous answer, once a later one has been delivered.
// The credential is then good. But a server may just have come back, so the message is sent again.
func (a *ambiguous) witnessed() error {
	if a.forbidden {
		return adapter.Refused.Wrap(a.blame())
	}
	return adapter.ErrNotTried
}

// A docket finds the messages for which a server is unavailable both before and after it has taken another.
type docket struct {
	delivered atomic.Int64
	// first has how many had been delivered when each suspect first failed.
	first *lru.Cache[message.ID, int64]
}

func newDocket() *docket {
	first, _ := lru.New[message.ID, int64](1024) // fails only for no size
	return &docket{first: first}
}

// review returns the outcome of a request, as the message's own fault if it has proved to be that.
func (d *docket) review(m *adapter.Message, err error) error {
	if err == nil {
		d.delivered.Add(1)
	} else if a := doubtOf(err); a != nil && !a.forbidden {
		now := d.delivered.Load()
		if then, known, _ := d.first.PeekOrAdd(m.ID(), now); known && then < now {
			return a.blame()
		}
	}
	return err
}

// adjourn is for the suspects that a batch ends with. If other messages may yet show whose
// fault it is, it names a time for the next try, which even a single run then waits for.
func (d *docket) adjourn(suspects []*adapter.Message, compared bool) {
	if compared && d.delivered.Load() == 0 {
		return
	}
	for _, m := range suspects {
		m.Err = &adapter.Failure{Kind: adapter.Down, Err: m.Err, NotBefore: time.Now()}
	}
}
