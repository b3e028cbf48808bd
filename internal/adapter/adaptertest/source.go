// Package adaptertest holds the tests that every adapter must pass. A crash is
// played by dropping an adapter and starting another on what the store would have.
package adaptertest

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/sheaf-engine/sheaf/internal/adapter"
)

// A SourceRig is the outside of a receive location.
type SourceRig struct {
	// Start returns the source as a new process would have it.
	Start func() adapter.Source
	// Put offers an input, replacing any of that name that has not been taken.
	Put func(name, content string)
	// Left counts what the source still holds, temporary things included.
	Left func() int
}

// Source tests a source. Setup must return a new, empty rig.
func Source(t *testing.T, setup func(*testing.T) SourceRig) {
	for name, test := range map[string]func(sourceTest){
		"OffersInputInOrderUntilItIsConfirmed": offersUntilConfirmed,
		"ConfirmsAgainAfterACrashAtEachStep":   confirmsAgain,
		"SameInputAgainIsNew":                  sameInputIsNew,
		"ConfirmsAmongSeveralHosts":            confirmsAmongHosts,
		"ChangedInputIsWithdrawn":              changedInputIsWithdrawn,
		"WatchAnnouncesInput":                  watchAnnounces,
	} {
		t.Run(name, func(t *testing.T) { test(sourceTest{t, setup(t)}) })
	}
}

type sourceTest struct {
	*testing.T
	SourceRig
}

// expect polls, and checks the content of what is offered.
func (t sourceTest) expect(s adapter.Source, want ...string) (receipts []adapter.Receipt) {
	t.Helper()
	inputs, more, err := s.Poll(t.Context())
	for ; err == nil && !more.IsZero(); inputs, more, err = s.Poll(t.Context()) {
		time.Sleep(time.Until(more))
	}
	must(t.T, err)
	var got []string
	for _, input := range inputs {
		if first, second := t.read(input), t.read(input); first != second {
			t.Errorf("%s read as %q and then as %q", input.Name, first, second)
		}
		got, receipts = append(got, t.read(input)), append(receipts, input.Receipt)
	}
	if !slices.Equal(got, want) {
		t.Fatalf("offered %q, want %q", got, want)
	}
	return receipts
}

func (t sourceTest) read(input adapter.Input) string {
	t.Helper()
	r, err := input.Open()
	must(t.T, err)
	defer r.Close()
	data, err := io.ReadAll(r)
	must(t.T, err)
	return string(data)
}

func (t sourceTest) confirm(s adapter.Source, receipts []adapter.Receipt) {
	t.Helper()
	verdicts, err := s.Confirm(t.Context(), receipts)
	must(t.T, errors.Join(append(verdicts, err)...))
}

func (t sourceTest) restart(receipts []adapter.Receipt) adapter.Source {
	s := t.Start()
	for _, r := range receipts {
		s.Hold(r)
	}
	return s
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func offersUntilConfirmed(t sourceTest) {
	s := t.Start()
	t.expect(s)
	t.Put("a", "first")
	t.Put("b", "second")
	t.expect(s, "first", "second")
	t.expect(t.Start(), "first", "second")
	receipts := t.expect(s, "first", "second")
	t.confirm(s, receipts[:1])
	t.expect(s, "second")
	t.confirm(s, receipts[1:])
	must(t.T, s.Release(t.Context(), receipts))
	if t.expect(s); t.Left() > 0 {
		t.Errorf("%d things were left", t.Left())
	}
}

func confirmsAgain(t sourceTest) {
	t.Put("a", "once")
	receipts := t.expect(t.Start(), "once")
	for range 2 { // before it was confirmed, and after
		s := t.restart(receipts)
		t.expect(s)
		t.confirm(s, receipts)
		t.expect(s)
	}
	for range 2 {
		must(t.T, t.Start().Release(t.Context(), receipts))
	}
	if t.expect(t.Start()); t.Left() > 0 {
		t.Errorf("%d things were left", t.Left())
	}
}

func sameInputIsNew(t sourceTest) {
	t.Put("a", "alike")
	s := t.Start()
	receipts := t.expect(s, "alike")
	t.confirm(s, receipts)
	t.Put("a", "alike")

	s = t.restart(receipts) // which cannot know that the first was confirmed
	t.confirm(s, receipts)
	must(t.T, s.Release(t.Context(), receipts))
	t.expect(s, "alike")

	s = t.Start() // nor that it was released
	must(t.T, s.Release(t.Context(), receipts))
	t.expect(s, "alike")
}

func confirmsAmongHosts(t sourceTest) {
	t.Put("a", "shared")
	s := t.Start()
	receipts := t.expect(s, "shared")
	for range 2 {
		verdicts, err := s.Confirm(adapter.WithFence(t.Context(), func() error { return nil }), receipts)
		must(t.T, errors.Join(append(verdicts, err)...))
		s = t.restart(receipts)
	}
	must(t.T, s.Release(t.Context(), receipts))
	if t.expect(s); t.Left() > 0 {
		t.Errorf("%d things were left", t.Left())
	}
}

func changedInputIsWithdrawn(t sourceTest) {
	t.Put("a", "half")
	s := t.Start()
	receipts := t.expect(s, "half")
	t.Put("a", "half and the rest")
	if verdicts, err := s.Confirm(t.Context(), receipts); err != nil || !errors.Is(verdicts[0], adapter.ErrWithdrawn) {
		t.Fatalf("confirmed with %v, %v", verdicts, err)
	}
	t.expect(s, "half and the rest")
}

func watchAnnounces(t sourceTest) {
	s, woken := t.Start(), make(chan struct{}, 1)
	t.expect(s)
	ctx, stop := context.WithTimeout(t.Context(), 20*time.Second)
	var watching sync.WaitGroup
	defer watching.Wait()
	defer stop()
	watching.Go(func() {
		s.Watch(ctx, func() {
			select {
			case woken <- struct{}{}:
			default:
			}
		})
	})
	for _, step := range []func(){func() { t.Put("a", "news") }, func() { t.expect(s, "news") }} {
		select {
		case <-woken:
			step()
		case <-ctx.Done():
			t.Fatal("nobody was woken")
		}
	}
}
