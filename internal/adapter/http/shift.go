package http

import (
	"context"
	"runtime"
	"sync"

	"github.com/sheaf-engine/sheaf/internal/adapter"
)

// A shift is one call of Listen.
type shift struct {
	ctx      context.Context // outlasts the call's, for the requests in flight
	inbox    adapter.Inbox
	requests sync.WaitGroup
	small    chan *entry
	large    chan struct{} // holds one for each that is in its pipeline
}

// An entry is an offer and, once it is done, what became of it.
type entry struct {
	offer    adapter.Offer
	done     chan struct{}
	accepted adapter.Acceptance
	err      error
}

// Small inputs that wait together are offered together, which halves the work for each. None waits for others to come.
const (
	smallBody   = 16 << 10
	mostGrouped = 256
)

// A large input keeps every core busy and may hold whole records in memory, so few go through the pipeline at once.
const (
	largeBody = 4 << 20
	mostLarge = 4
)

func newShift(ctx context.Context, inbox adapter.Inbox) *shift {
	s := &shift{ctx: ctx, inbox: inbox, small: make(chan *entry, mostGrouped), large: make(chan struct{}, mostLarge)}
	for range max(2, runtime.GOMAXPROCS(0)/2) {
		go func() {
			for first := range s.small {
				s.offer(s.gather(first))
			}
		}()
	}
	return s
}

// end waits for the requests in flight.
func (s *shift) end() {
	s.requests.Wait()
	close(s.small)
}

func (s *shift) gather(group ...*entry) []*entry {
	for len(group) < mostGrouped {
		select {
		case e := <-s.small: // which cannot close while the first waits
			group = append(group, e)
		default:
			return group
		}
	}
	return group
}

func (s *shift) offer(group []*entry) {
	offers := make([]adapter.Offer, len(group))
	for i, e := range group {
		offers[i] = e.offer
	}
	accepted, err := s.inbox.Accept(s.ctx, offers)
	for i, e := range group {
		if e.err = err; err == nil {
			e.accepted = accepted[i]
		}
		close(e.done)
	}
}

func (s *shift) accept(o adapter.Offer, size int64) (*adapter.Acceptance, error) {
	e := &entry{offer: o, done: make(chan struct{})}
	if size > largeBody {
		s.large <- struct{}{}
		defer func() { <-s.large }()
	}
	if size <= smallBody {
		s.small <- e
	} else {
		s.offer([]*entry{e})
	}
	<-e.done
	return &e.accepted, e.err
}
