package adaptertest

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf-engine/sheaf/internal/adapter"
	"github.com/sheaf-engine/sheaf/internal/message"
)

// A TargetRig is the outside of a send port.
type TargetRig struct {
	// Start returns the target as a new process would have it, and ends any connection that the last one had.
	Start func() adapter.Target
	// Take removes and returns the bodies that a consumer can see, in order.
	Take func() []string
	// TakeWithIDs stands in for Take where a crash may send a message twice, under an ID by which the consumer knows that.
	TakeWithIDs func() (ids, bodies []string)
	// Left counts what the target holds, temporary things included.
	Left func() int
	// Break makes the target unreachable, until mend is called.
	Break func() (mend func())
}

// Target tests a target. Setup must return a new, empty rig.
func Target(t *testing.T, setup func(*testing.T) TargetRig) {
	tests := map[string]func(targetTest){
		"DeliversInOrderAndTidiesUp":   deliversInOrder,
		"PassesOverWhatHasFailed":      passesOver,
		"StreamsALargeBody":            streamsLargeBody,
		"ShowsNothingBeforeTheCommit":  showsNothingEarly,
		"LosesNothingWhileItIsDown":    survivesOutage,
		"CommitsOnceThroughAnyCrashes": commitsOnce,
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			rig := setup(t)
			if rig.Take == nil {
				rig.Take = withoutRepeats(t, rig.TakeWithIDs)
			}
			test(targetTest{t, rig})
		})
	}
}

// withoutRepeats is a consumer that drops a message whose ID it has seen.
func withoutRepeats(t *testing.T, take func() (ids, bodies []string)) func() []string {
	seen := map[string]string{}
	return func() (fresh []string) {
		ids, bodies := take()
		for i, id := range ids {
			if before, repeat := seen[id]; id == "" || repeat && before != bodies[i] {
				t.Errorf("%.50q came with the ID %q, which does not tell it from others", bodies[i], id)
			} else if !repeat {
				seen[id], fresh = bodies[i], append(fresh, bodies[i])
			}
		}
		return fresh
	}
}

type targetTest struct {
	*testing.T
	TargetRig
}

// Batch returns a batch of one new interchange's messages.
func Batch(bodies ...string) *adapter.Batch {
	b, from := &adapter.Batch{ID: rand.Text()}, &message.Interchange{ID: message.NewInterchangeID()}
	for i, body := range bodies {
		m := message.Message{Record: &message.Record{Body: []byte(body)}, Interchange: from, Position: int64(i + 1)}
		b.Messages = append(b.Messages, adapter.Message{Message: m})
	}
	return b
}

// Again returns a batch as it is read back after a crash.
func Again(b *adapter.Batch) *adapter.Batch {
	again := *b
	again.Messages, again.Repeat = slices.Clone(b.Messages), true
	for i := range again.Messages {
		again.Messages[i].Err = nil
	}
	return &again
}

func (t targetTest) prepare(target adapter.Target, b *adapter.Batch) adapter.Plan {
	t.Helper()
	plan, err := target.Prepare(t.Context(), b)
	must(t.T, err)
	return plan
}

// deliver sends a batch to its end, and sends again whatever was not tried, as the engine would.
func (t targetTest) deliver(target adapter.Target, b *adapter.Batch, plan adapter.Plan) {
	t.Helper()
	if plan == nil {
		plan = t.prepare(target, b)
	}
	must(t.T, target.Commit(t.Context(), b, plan))
	for range 2 {
		must(t.T, target.Forget(t.Context(), b.ID, plan))
	}
	rest := &adapter.Batch{ID: rand.Text()}
	for _, m := range b.Messages {
		if b.Repeat && errors.Is(m.Err, adapter.ErrNotTried) {
			rest.Messages = append(rest.Messages, adapter.Message{Message: m.Message})
		} else {
			must(t.T, m.Err)
		}
	}
	if len(rest.Messages) > 0 {
		t.deliver(target, rest, nil)
	}
}

func (t targetTest) expect(got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("a consumer got %.200q, want %.200q", got, want)
	}
}

func deliversInOrder(t targetTest) {
	target := t.Start()
	var want []string
	for _, size := range []int{1, 3, 100} {
		var bodies []string
		for range size {
			bodies = append(bodies, fmt.Sprintf("<n>%d</n>", len(want)+len(bodies)))
		}
		t.deliver(target, Batch(bodies...), nil)
		want = append(want, bodies...)
	}
	if t.expect(t.Take(), want...); t.Left() > 0 {
		t.Errorf("%d things were left", t.Left())
	}
}

func passesOver(t targetTest) {
	b, refusal := Batch("<a/>", "<b/>", "<c/>"), errors.New("refused by the pipeline")
	b.Messages[1].Err = refusal
	target := t.Start()
	plan := t.prepare(target, b)
	for _, b := range []*adapter.Batch{b, Again(b)} {
		must(t.T, target.Commit(t.Context(), b, plan))
		target = t.Start()
		if m := b.Messages; m[0].Err != nil || m[1].Err == nil || m[2].Err != nil {
			t.Errorf("outcomes: %v, %v, %v", m[0].Err, m[1].Err, m[2].Err)
		}
	}
	t.expect(t.Take(), "<a/>", "<c/>")
}

func streamsLargeBody(t targetTest) {
	b, body := Batch("<a/>", ""), strings.Repeat("0123456789", 300_000)
	b.Messages[1].Large = &message.LargeBody{Size: int64(len(body)), Write: func(w io.Writer) error {
		_, err := io.WriteString(w, body)
		return err
	}}
	t.deliver(t.Start(), b, nil)
	t.expect(t.Take(), "<a/>", body)
}

func showsNothingEarly(t targetTest) {
	t.deliver(t.Start(), Batch("<old/>"), nil)
	b := Batch("<a/>", "<b/>")
	t.prepare(t.Start(), b)
	t.expect(t.Take(), "<old/>")
	must(t.T, t.Start().Forget(t.Context(), b.ID, nil))
	if t.expect(t.Take()); t.Left() > 0 {
		t.Errorf("%d things were left", t.Left())
	}
}

func survivesOutage(t targetTest) {
	target, mend, b := t.Start(), t.Break(), Batch("<a/>")
	plan, err := target.Prepare(t.Context(), b)
	if err == nil { // one that has nothing to prepare finds out later
		if must(t.T, target.Commit(t.Context(), b, plan)); adapter.KindOf(b.Messages[0].Err) != adapter.Down {
			t.Fatalf("sending to a target that is down gave %v", b.Messages[0].Err)
		}
	}
	must(t.T, target.Forget(t.Context(), b.ID, plan))
	mend()
	t.deliver(target, Batch("<a/>"), nil)
	t.expect(t.Take(), "<a/>")
}

func commitsOnce(t targetTest) {
	for choice := range 16 {
		earlier, committed, takenEarly, twice := choice&1 > 0, choice&2 > 0, choice&4 > 0, choice&8 > 0
		var got, want []string
		if earlier {
			want = []string{"<old/>"}
			t.deliver(t.Start(), Batch(want...), nil)
		}
		b, target := Batch("<a/>", "<b/>", "<b/>"), t.Start()
		plan := t.prepare(target, b)
		if committed {
			must(t.T, target.Commit(t.Context(), b, plan))
		}
		if takenEarly {
			got = t.Take()
		}
		if twice {
			must(t.T, t.Start().Commit(t.Context(), Again(b), plan))
			got = append(got, t.Take()...)
		}
		target = t.Start()
		target.Hold(b.ID, plan)
		t.deliver(target, Again(b), plan)
		t.Logf("earlier %t, committed %t, taken early %t, twice %t", earlier, committed, takenEarly, twice)
		t.expect(append(got, t.Take()...), append(want, "<a/>", "<b/>", "<b/>")...)
	}
}
