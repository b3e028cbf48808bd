package messagebox

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// offer publishes a record under each key or place, and returns the indexes of the repeats.
func (r *rig) offer(drafts ...Keyed) (repeats []int) {
	r.Helper()
	for i := range drafts {
		drafts[i].Draft = r.draft(1, 1, none)
	}
	_, err := r.lease.Publish(drafts)
	r.must(err)
	for i, d := range drafts {
		if d.Repeat {
			repeats = append(repeats, i)
		}
	}
	return repeats
}

func (r *rig) expectRepeats(got []int, want ...int) {
	r.Helper()
	if !slices.Equal(got, want) {
		r.Fatalf("the repeats are %v, want %v", got, want)
	}
}

func (r *rig) expectPending(want int64) {
	r.Helper()
	status, err := r.box.Status(0, "")
	if r.must(err); status.Pending != want {
		r.Fatalf("%d are pending, want %d", status.Pending, want)
	}
}

func TestKeyPublishesOnlyItsFirstInput(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		long := string(noise()) + string(noise()) + string(noise()) + string(noise())
		first := []Keyed{{Key: "a", Digest: []byte{1}}, {Key: "a", Digest: []byte{1}}, {Key: long + "1"}, {Key: long + "2"}, {Key: "\x00\xff"}, {}, {}}
		r.expectRepeats(r.offer(first...), 1)
		again := []Keyed{{Key: "a", Digest: []byte{1}}, {Key: "a", Digest: []byte{2}}, {Key: long + "2"}, {Key: "\x00\xff"}, {Log: "a", Sequence: 1}}
		r.expectRepeats(r.offer(again...), 0, 1, 2, 3)
		if again[0].First != first[0].Interchange.ID || again[0].Differs || !again[1].Differs || again[2].Differs {
			t.Errorf("%+v", again)
		}
		r.expectPending(7)

		many := make([]Keyed, 150)
		for i := range many {
			many[i].Key = fmt.Sprint(i)
		}
		r.expectRepeats(r.offer(many[:100]...))
		if repeats := r.offer(many...); len(repeats) != 100 || repeats[99] != 99 {
			t.Errorf("the repeats are %v", repeats)
		}
	})
}

func TestLogIsMarkedAtItsHighestPlace(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		at := func(log string, sequence int64, key string) Keyed {
			return Keyed{Log: log, Sequence: sequence, Key: key}
		}
		r.expectRepeats(r.offer(at("a", 1, "k"), at("a", 5, ""), at("a", 3, ""), at("b", 1, ""), at("a", 6, "k")), 2, 4)
		r.expectRepeats(r.offer(at("a", 6, "new"), at("b", 2, "new")), 0)
		_, err := r.lease.Publish([]Keyed{at("a", 9, ""), at("b", 1, ""), at("c", 0, "")})
		r.must(err)
		forgotten, err := r.lease.ForgetKeys(time.Now().Add(time.Hour), 100)
		if r.must(err); forgotten != 2 {
			t.Errorf("%d keys were forgotten", forgotten)
		}
		for log, want := range map[string]int64{"a": 9, "b": 2, "c": 0, strings.Repeat("d", 5000): 0} {
			if got, err := r.box.Reached(log); err != nil || got != want {
				t.Errorf("log %.9s has reached %d, want %d: %v", log, got, want, err)
			}
		}
		r.expectRepeats(r.offer(at("a", 9, ""), at("a", 10, "k")), 0)
		r.expectPending(5)
	})
}

func TestInputsThatRaceForAKeyPublishOnce(t *testing.T) {
	eachStore(t, func(_ *testing.T, r *rig) {
		var racers sync.WaitGroup
		for range 8 {
			racers.Go(func() { r.offer(Keyed{Key: "a"}, Keyed{Log: "b", Sequence: 1}) })
		}
		racers.Wait()
		r.expectPending(2)
	})
}

func TestFencedHostTakesNoKey(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		old, d := r.lease, r.draft(1, 1, none)
		r.takeOver()
		if _, err := old.Publish([]Keyed{{Draft: d, Key: "a", Log: "b", Sequence: 1}}); !errors.Is(err, ErrFenced) {
			t.Fatalf("it published with %v", err)
		}
		r.expectRepeats(r.offer(Keyed{Key: "a", Log: "b", Sequence: 1}))
		r.expectPending(1)
	})
}

func TestLargeInputIsPublishedWholeOrAsARepeatNotAtAll(t *testing.T) {
	eachStore(t, func(_ *testing.T, r *rig) {
		for range 2 {
			d := r.draft(6, 1000, noise)
			_, err := r.lease.Publish([]Keyed{{Draft: d, Key: "a"}})
			r.must(err)
			_, err = r.lease.Abandon([]*Draft{d})
			r.must(err)
			r.expectPending(6000)
		}
	})
}
