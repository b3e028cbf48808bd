package adaptertest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/sheaf-engine/sheaf/internal/adapter"
)

// A ListenerRig is the outside of a receive location that has a listener.
type ListenerRig struct {
	// Start returns the listener as a new process would have it.
	Start func() adapter.Listener
	// Send hands an input to a sender, and does not wait. The sender offers its inputs in order,
	// each under its ID, again and again until it is told that the input is stored.
	Send func(id, content string)
	// Unacknowledged counts the inputs of which the sender has not been told that.
	Unacknowledged func() int
	// Queues means that inputs wait in a broker, from which they can be drained.
	Queues bool
}

// Listener tests a listener. Setup must return a new, empty rig.
func Listener(t *testing.T, setup func(*testing.T) ListenerRig) {
	for name, test := range map[string]func(listenerTest){
		"GivesInputsInOrder":               givesInOrder,
		"AcknowledgesOnlyWhatIsStored":     acknowledgesOnlyStored,
		"PublishesOnceThroughFailures":     publishesOnce,
		"PublishesOnceThroughCrashes":      publishesOnceThroughCrashes,
		"KnowsARepeatByItsIDAndNotItsBody": knowsRepeats,
		"ListensAgainAfterItWasStopped":    listensAgain,
		"DrainsWhatWaitsAndReturns":        drains,
	} {
		t.Run(name, func(t *testing.T) { test(listenerTest{t, setup(t), new(Inbox)}) })
	}
}

type listenerTest struct {
	*testing.T
	ListenerRig
	inbox *Inbox
}

var errStore = errors.New("the store is away")

// send sends inputs numbered from one number up to another.
func (t listenerTest) send(from, to int) (contents []string) {
	for n := from; n < to; n++ {
		contents = append(contents, fmt.Sprintf("<n>%d</n>", n))
		t.Send(fmt.Sprint("id-", n), contents[n-from])
	}
	return contents
}

// expect waits until the sender is content, and checks all that has been published.
func (t listenerTest) expect(want ...string) {
	t.Helper()
	Await(t.T, "every input to be acknowledged", func() bool { return t.Unacknowledged() == 0 })
	if got := t.inbox.Contents(); !slices.Equal(got, want) {
		t.Fatalf("published %.100q, want %.100q; trouble: %v", got, want, t.inbox.Trouble())
	}
}

func givesInOrder(t listenerTest) {
	t.inbox.Serve(t.T, t.Start())
	want := append(t.send(0, 100), strings.Repeat("0123456789", 50_000))
	t.Send("large", want[100])
	t.expect(want...)
}

func acknowledgesOnlyStored(t listenerTest) {
	var tries atomic.Int32
	t.inbox.Before = func(context.Context) error {
		if n := t.Unacknowledged(); n != 1 {
			t.Errorf("%d inputs were unacknowledged before the only one was stored", n)
		}
		if tries.Add(1) < 3 {
			return errStore
		}
		return nil
	}
	want := t.send(0, 1)
	t.inbox.Serve(t.T, t.Start())
	t.expect(want...)
}

func publishesOnce(t listenerTest) {
	var calls atomic.Int32
	t.inbox.Before = func(context.Context) error {
		if calls.Add(1)%5 == 1 {
			return errStore
		}
		return nil
	}
	t.inbox.After = func(context.Context) error {
		if calls.Load()%5 == 2 {
			return errStore
		}
		return nil
	}
	t.inbox.Serve(t.T, t.Start())
	var want []string
	for round := range 3 {
		want = append(want, t.send(5*round, 5*round+5)...)
		t.expect(want...)
	}
}

func publishesOnceThroughCrashes(t listenerTest) {
	var want []string
	for round, hook := range []*func(context.Context) error{&t.inbox.Before, &t.inbox.After, &t.inbox.Before} {
		var reached atomic.Bool
		*hook = func(ctx context.Context) error {
			reached.Store(true)
			<-ctx.Done()
			return ctx.Err()
		}
		want = append(want, t.send(3*round, 3*round+3)...)
		crash := t.inbox.Serve(t.T, t.Start())
		Await(t.T, "an offer", reached.Load)
		crash()
		*hook = nil
	}
	t.inbox.Serve(t.T, t.Start())
	t.expect(append(want, t.send(9, 12)...)...)
}

func knowsRepeats(t listenerTest) {
	t.inbox.Serve(t.T, t.Start())
	t.Send("a", "<alike/>")
	t.Send("b", "<alike/>")
	t.expect("<alike/>", "<alike/>")
	t.Send("a", "<alike/>")
	t.Send("c", "<last/>")
	t.expect("<alike/>", "<alike/>", "<last/>")
}

func listensAgain(t listenerTest) {
	var want []string
	l := t.Start()
	for round := range 3 {
		want = append(want, t.send(2*round, 2*round+2)...)
		stop := t.inbox.Serve(t.T, l)
		t.expect(want...)
		stop()
	}
}

func drains(t listenerTest) {
	must(t.T, t.Start().Listen(t.Context(), t.inbox, true))
	if t.expect(); !t.Queues {
		return
	}
	want := t.send(0, 50)
	t.inbox.After = func(context.Context) error { return errStore }
	if err := t.Start().Listen(t.Context(), t.inbox, true); !errors.Is(err, errStore) {
		t.Fatalf("draining into a store that fails gave %v", err)
	}
	t.inbox.After = nil
	for range 2 {
		must(t.T, t.Start().Listen(t.Context(), t.inbox, true))
		t.expect(want...)
	}
}
