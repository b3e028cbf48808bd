package http

import (
	"errors"
	"net/http"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/sheaf-engine/sheaf/internal/adapter"
	"github.com/sheaf-engine/sheaf/internal/config"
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

// A docket finds the messages for which a server is unavailable while it takes others.
type docket struct {
	mu       sync.Mutex
	suspects *lru.Cache[message.ID, *suspect]
	// taken is when the last request to be delivered began, since a server that is stopping finishes those that it has.
	// down is when the target last failed in a way that no suspect explains.
	taken, down time.Time
	// fickle means that a suspect has been delivered, so the server may be one that sheds load at random.
	fickle bool
}

// A suspect has a strike for each time that it has failed again after another message was delivered.
type suspect struct {
	first, struck time.Time
	strikes       int
}

// fickleStrikes are more than chance would give a message, even if most requests are shed.
const fickleStrikes = 30

func newDocket() *docket {
	suspects, _ := lru.New[message.ID, *suspect](1024) // fails only for no size
	return &docket{suspects: suspects}
}

// review returns the outcome of a request, as the message's own fault if it has proved to be that.
// While it may be, the message is put aside for a time, so that it neither holds up others nor uses up its retries.
func (d *docket) review(m *adapter.Message, began time.Time, err error, waits *config.Retry) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if err == nil {
		if d.fickle = d.suspects.Remove(m.ID()) || d.fickle; began.After(d.taken) {
			d.taken = began
		}
		return nil
	} else if adapter.KindOf(err) != adapter.Down {
		return err
	}
	now, a := time.Now(), doubtOf(err)
	var s *suspect
	if a != nil && !a.forbidden {
		s, _, _ = d.suspects.PeekOrAdd(m.ID(), &suspect{first: now, struck: now})
	}
	if s == nil {
		d.down = now
		return err
	} else if d.taken.After(s.struck) {
		s.struck, s.strikes = now, s.strikes+1
	}
	switch {
	case s.strikes == 0 || waits == nil:
		return err
	case d.taken.After(d.down) && (!d.fickle || s.strikes >= fickleStrikes):
		return a.blame()
	}
	return &adapter.Failure{Err: notTried{err}, NotBefore: now.Add(max(waits.Interval, min(now.Sub(s.first), waits.MaxInterval)))}
}

// adjourn is for the suspects that a batch ends with. If other messages may yet show whose
// fault it is, it names a time for the next try, which even a single run then waits for.
func (d *docket) adjourn(suspects []*adapter.Message, compared bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if compared && d.taken.IsZero() {
		return
	}
	for _, m := range suspects {
		m.Err = &adapter.Failure{Kind: adapter.Down, Err: m.Err, NotBefore: time.Now()}
	}
}
