package broker

import (
	"cmp"
	"context"

	"github.com/sheaf-engine/sheaf/internal/adapter"
)

// A Relay gives lots to an inbox in order, so that each goes through its pipeline while the one before is stored.
// Once one has failed, no later one is published.
type Relay struct {
	storing chan error // of the latest lot, or nil
	err     error
}

// Put returns once a lot has been read and the one before is done, or else with the failure of either.
// Once the lot is published acknowledge is called, beside whatever the caller does next.
func (r *Relay) Put(ctx context.Context, inbox adapter.Inbox, offers []adapter.Offer, acknowledge func() error) error {
	storing, read, turn := make(chan error, 1), make(chan struct{}), make(chan error)
	go func() {
		_, err := inbox.AcceptAfter(ctx, offers, func() error {
			close(read)
			return <-turn
		})
		if err == nil {
			err = acknowledge()
		}
		storing <- err
	}()
	before := r.Wait()
	select {
	case <-read:
		turn <- before
		if r.storing = storing; before == nil {
			return nil
		}
	case err := <-storing:
		r.err = cmp.Or(before, err)
	}
	return r.Wait()
}

// Wait waits for the lot that is being stored, and returns the first failure of any.
func (r *Relay) Wait() error {
	if r.storing != nil {
		r.err, r.storing = cmp.Or(r.err, <-r.storing), nil
	}
	return r.err
}
