package adapter

import (
	"context"
	"io"

	"github.com/sheaf-engine/sheaf/internal/message"
)

// A Listener is the adapter of a receive location whose senders keep each input until they are told that
// it is stored, and otherwise offer it again. It needs no receipt, as one commit publishes an input and
// stores the key by which a repeat is known:
//
//	Listener: offer | publish with key | acknowledge
type Listener interface {
	// Listen gives inputs to the inbox until ctx ends, or it fails and is called again. With
	// drain it returns nil once it has given what was waiting, which may be nothing.
	Listen(ctx context.Context, inbox Inbox, drain bool) error
}

// An Inbox is the engine, as a listener sees it. Its calls may overlap.
type Inbox interface {
	// Accept publishes inputs in order, all or none. One that its pipeline refuses is kept, suspended.
	// After an error they must be offered again, though they may have been published. The error
	// is of the kind Down, unless it came from reading an input.
	Accept(ctx context.Context, offers []Offer) ([]Acceptance, error)
	// AcceptAfter calls turn between reading the inputs and publishing them, and publishes none if that fails.
	AcceptAfter(ctx context.Context, offers []Offer, turn func() error) ([]Acceptance, error)
	// Reached returns the last place that was accepted in a log, or zero.
	Reached(log string) (int64, error)
	// Report tells status what keeps a listener that is still trying from its work, or with nil that nothing does.
	Report(trouble error)
}

// An Offer is one interchange as its sender gives it.
type Offer struct {
	Name       string
	Properties map[string]string
	// Empty means that it has no bytes, and so holds no message.
	Empty bool
	// Open reads it from the start, as often as needed. An offer with neither this nor Empty only marks a place in a log.
	Open func() (io.ReadCloser, error)
	// Key, unless empty, makes it a repeat if an input to any location has had the same.
	Key string
	// Log, unless empty, names the log in which Sequence is its place, from 1. It is a repeat if that place or a later one has been reached.
	Log      string
	Sequence int64
	// Digest, unless nil, is called once it has been read, for a fingerprint that is kept with the key.
	Digest func() []byte
}

// An Acceptance is what became of an offer.
type Acceptance struct {
	// Interchange is the one that it became or, for a repeat by key, that the key first did.
	Interchange message.InterchangeID
	// Repeat means that nothing was published. Differs means too that the key came with another digest before.
	Repeat, Differs bool
	// The rest is not known of a repeat. Cause is why one of those suspended was.
	Records, Suspended int64
	Cause              string
}
