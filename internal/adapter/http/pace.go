package http

import (
	"fmt"
	"sync"
	"time"

	"github.com/sheaf-engine/sheaf/internal/adapter"
	"github.com/sheaf-engine/sheaf/internal/config"
)

// A pace is what a port's workers have learnt of its target: how quick it is, and whether to leave it alone for now.
type pace struct {
	mu   sync.Mutex
	each time.Duration // a request, of late

	// failures counts those in a row that might be either the message's or the target's. Each is held against its message, so that a
	// poison one is suspended in the end. But a run of them slows the port, so that a broken target suspends few.
	failures int
	until    time.Time
	why      error
	// doubtful means that the last answer was ambiguous, so the next batch needs others to compare that with.
	doubtful bool
}

const (
	// batchTime is how much work is done between commits, so a slow target's messages are spread over workers and hosts.
	batchTime = 100 * time.Millisecond
	// suspicious is how many failures in a row point to the target.
	suspicious = 10
)

func (p *pace) most(limit int) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.doubtful {
		return min(suspicious, limit)
	} else if p.each == 0 || p.failures >= suspicious {
		return 1
	}
	return max(1, min(int(batchTime/p.each), limit))
}

func (p *pace) inDoubt() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.doubtful
}

// note takes in one request's outcome. Waits is nil if the user has said how soon to give up.
func (p *pace) note(took time.Duration, err error, waits *config.Retry) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.each == 0 {
		p.each = took
	}
	p.each += (took - p.each) / 8
	p.doubtful = doubtOf(err) != nil
	until := time.Time{}
	switch kind := adapter.KindOf(err); {
	case kind == adapter.Down:
		until = adapter.NotBefore(err)
	case err == nil || kind != 0:
		p.failures = 0
	case waits != nil:
		if p.failures++; p.failures >= suspicious {
			wait := min(float64(waits.Interval)*float64(int(1)<<min(p.failures-suspicious, 30)), float64(waits.MaxInterval))
			until, err = time.Now().Add(max(time.Duration(wait), waits.Interval)), fmt.Errorf("many requests in a row have failed: %w", err)
		}
	}
	if until.After(p.until) {
		p.until, p.why = until, err
	}
}

// resting returns an error if nothing is to be sent now.
func (p *pace) resting() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.why == nil || time.Now().After(p.until) {
		return nil
	}
	return &adapter.Failure{Err: notTried{p.why}, NotBefore: p.until}
}

// notTried is adapter.ErrNotTried in the words of its cause.
type notTried struct{ error }

func (notTried) Is(target error) bool { return target == adapter.ErrNotTried }
