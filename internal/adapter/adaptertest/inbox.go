package adaptertest

import (
	"bytes"
	"context"
	"io"
	"maps"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/sheaf-engine/sheaf/internal/adapter"
	"github.com/sheaf-engine/sheaf/internal/message"
)

// An Inbox plays the engine and its store for listeners. Its zero value is ready.
type Inbox struct {
	// Before and After, unless nil, are called on each side of the commit, and fail Accept with their error.
	Before, After func(ctx context.Context) error

	mu      sync.Mutex
	inputs  []Input
	keys    map[string]Input
	reached map[string]int64
	trouble error
}

// An Input is an offer that was published.
type Input struct {
	Name, Content string
	Properties    map[string]string

	id     message.InterchangeID
	digest []byte
}

// Accept is for adapter.Inbox.
func (in *Inbox) Accept(ctx context.Context, offers []adapter.Offer) ([]adapter.Acceptance, error) {
	return in.AcceptAfter(ctx, offers, func() error { return nil })
}

// AcceptAfter is for adapter.Inbox.
func (in *Inbox) AcceptAfter(ctx context.Context, offers []adapter.Offer, turn func() error) (accepted []adapter.Acceptance, err error) {
	inputs := make([]Input, len(offers))
	for i, o := range offers {
		if inputs[i], err = read(o); err != nil {
			return nil, err
		}
	}
	if err := turn(); err != nil {
		return nil, err
	} else if err := call(ctx, in.Before); err != nil {
		return nil, err
	}
	in.mu.Lock()
	if in.keys == nil {
		in.keys, in.reached = map[string]Input{}, map[string]int64{}
	}
	for i, o := range offers {
		accepted = append(accepted, in.publish(o, inputs[i]))
	}
	in.mu.Unlock()
	if err := call(ctx, in.After); err != nil {
		return nil, err
	}
	return accepted, nil
}

func call(ctx context.Context, hook func(context.Context) error) error {
	if hook == nil {
		return nil
	}
	if err := hook(ctx); err != nil {
		return adapter.Down.Wrap(err)
	}
	return nil
}

func read(o adapter.Offer) (Input, error) {
	input := Input{Name: o.Name, Properties: maps.Clone(o.Properties), id: message.NewInterchangeID()}
	for n := 0; n < 2 && o.Open != nil && !o.Empty; n++ { // twice, as the engine does with what it refuses
		r, err := o.Open()
		if err != nil {
			return input, err
		}
		content, err := io.ReadAll(r)
		if input.Content = string(content); r.Close() != nil || err != nil {
			return input, err
		}
	}
	if o.Digest != nil {
		input.digest = o.Digest()
	}
	return input, nil
}

func (in *Inbox) publish(o adapter.Offer, input Input) adapter.Acceptance {
	if o.Log != "" {
		if o.Sequence <= in.reached[o.Log] {
			return adapter.Acceptance{Repeat: true}
		}
		in.reached[o.Log] = o.Sequence
	}
	if o.Open == nil && !o.Empty {
		return adapter.Acceptance{}
	}
	if first, repeat := in.keys[o.Key]; repeat {
		return adapter.Acceptance{Interchange: first.id, Repeat: true, Differs: !bytes.Equal(first.digest, input.digest)}
	}
	if in.inputs = append(in.inputs, input); o.Key != "" {
		in.keys[o.Key] = input
	}
	return adapter.Acceptance{Interchange: input.id, Records: 1}
}

// Reached is for adapter.Inbox.
func (in *Inbox) Reached(log string) (int64, error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.reached[log], nil
}

// Report is for adapter.Inbox.
func (in *Inbox) Report(trouble error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.trouble = trouble
}

// Trouble returns what was last reported.
func (in *Inbox) Trouble() error {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.trouble
}

// Inputs returns all that have been published, in order.
func (in *Inbox) Inputs() []Input {
	in.mu.Lock()
	defer in.mu.Unlock()
	return slices.Clone(in.inputs)
}

// Contents returns those of Inputs.
func (in *Inbox) Contents() (contents []string) {
	for _, input := range in.Inputs() {
		contents = append(contents, input.Content)
	}
	return contents
}

// Serve has a listener listen, and again after each failure, until stop is called or the test ends.
func (in *Inbox) Serve(t *testing.T, l adapter.Listener) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var listening sync.WaitGroup
	listening.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
			if err := l.Listen(ctx, in, false); ctx.Err() == nil {
				in.Report(err)
			}
		}
	})
	stop = func() { cancel(); listening.Wait() }
	t.Cleanup(stop)
	return stop
}

// Await fails the test unless something comes true within a minute.
func Await(t *testing.T, what string, done func() bool) {
	t.Helper()
	for start := time.Now(); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Since(start) > time.Minute {
			t.Fatalf("waited in vain for %s", what)
		}
	}
}
