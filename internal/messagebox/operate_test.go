package messagebox

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/testkit"
)

// suspendApart suspends each pending message that has a cause in a row of its own, and delivers the rest.
func (r *rig) suspendApart(cause func(position int64) string) {
	for a := r.claim(unlimited); a != nil; a = r.claim(unlimited) {
		outcomes := make([]Outcome, len(a.Deliveries))
		for i, d := range a.Deliveries {
			bad, good := d.Positions.Partition(func(p int64) bool { return cause(p) != "" })
			for p := range bad.All {
				d.Positions, d.State, d.Event, d.Note = Span(p, 1), Suspended, "suspended", cause(p)
				outcomes[i].Parts = append(outcomes[i].Parts, d)
			}
			if d.Positions, d.State, d.Event, d.Note = good, Delivered, "", ""; len(good) > 0 {
				outcomes[i].Parts = append(outcomes[i].Parts, d)
			}
		}
		_, err := r.lease.Settle(a, outcomes)
		r.must(errors.Join(err, r.lease.End(a.ID)))
	}
}

func twoCauses(p int64) string {
	return []string{fmt.Sprintf("record %d is late", p), fmt.Sprintf("found %q", fmt.Sprint(p)), "", fmt.Sprintf("record %d is late", p)}[p%4]
}

var suspendedOnes = Query{States: []State{Suspended}}

func (r *rig) tally(q Query) *Tally {
	r.Helper()
	t, err := r.box.Tally(r.Context(), q, 10)
	r.must(err)
	return t
}

func (r *rig) apply(op *Operation, q Query) int64 {
	r.Helper()
	q.AsOf = r.tally(q).Mark
	r.must(r.box.Apply(r.Context(), op, q))
	return op.Count
}

func (r *rig) find(q Query) (ids []message.ID, last Cursor) {
	r.Helper()
	r.must(r.box.Search(r.Context(), q, func(d Delivery) error {
		for p := range d.Positions.All {
			ids, last = append(ids, message.ID{Interchange: d.Interchange, Position: p}), d.Cursor(p)
		}
		return nil
	}))
	return ids, last
}

func TestSumsOfCausesAgreeWithTheRows(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		random := testkit.Seed(1)
		counts := func(q Query) map[int64]int64 {
			all := map[int64]int64{}
			for _, c := range r.tally(q).Causes {
				all[c.Example.Kind()] = c.Messages
			}
			return all
		}
		var drafts []*Draft
		for round := range 12 {
			drafts = append(drafts, r.draft(2, 60, none))
			if d := drafts[round]; round%4 == 3 {
				r.must(r.lease.Store([]*Draft{d}))
				_, err := r.lease.Advance([]Receipt{{Interchange: d.Interchange.ID, State: Taken, Doubt: "in doubt"}})
				r.must(err)
			} else {
				r.publish(d)
			}
			r.suspendApart(twoCauses)
			modulus, op := 1+random.Int64N(5), []*Operation{Resume("a test", "", ""), Terminate("a test", "")}[random.IntN(2)]
			r.apply(op, Query{States: []State{Suspended}, Test: func(m *message.Message) bool { return m.Position%7 == modulus }})
			for _, q := range []Query{suspendedOnes, {States: []State{Suspended}, IDs: []message.ID{{Interchange: drafts[random.IntN(len(drafts))].Interchange.ID}}}} {
				summed := counts(q)
				if q.Test = func(*message.Message) bool { return true }; !maps.Equal(summed, counts(q)) || len(summed) > 3 {
					t.Fatalf("round %d: the sums are %v, and the rows %v", round, summed, counts(q))
				}
			}
		}
		before := counts(suspendedOnes)
		r.must(r.box.write(func(s *session) { // as an older format leaves it
			s.exec("DELETE FROM causes")
			s.exec("UPDATE deliveries SET kind = 0, way = 0, stamp = 1")
		}))
		if r.must(r.box.classifyAll()); !maps.Equal(before, counts(suspendedOnes)) {
			t.Errorf("got %v, want %v", counts(suspendedOnes), before)
		}
		if n := r.status().Suspended; r.apply(Terminate("a test", ""), suspendedOnes) != n || r.status().Suspended != 0 || len(counts(suspendedOnes)) != 0 {
			t.Errorf("of %d, %+v are left", n, r.status().Counts)
		}
	})
}

func TestChangeTouchesOnlyWhatWasCounted(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		first, late := r.draft(1, 8, none), r.draft(1, 8, none)
		r.publish(first)
		r.must(r.lease.Store([]*Draft{late}))
		r.suspendApart(twoCauses)
		q := suspendedOnes
		q.AsOf = r.tally(q).Mark

		// One that was counted fails anew, and an interchange that was stored before is published after.
		r.apply(Resume("another", "", ""), Query{States: q.States, IDs: []message.ID{{Interchange: first.Interchange.ID, Position: 1}}})
		_, err := r.lease.Advance([]Receipt{{Interchange: late.Interchange.ID, State: Taken, Doubt: "in doubt"}})
		r.must(err)
		r.suspendApart(twoCauses)

		op := Terminate("a test", "all")
		if r.must(r.box.Apply(t.Context(), op, q)); op.Count != 5 || r.status().Suspended != 9 {
			t.Errorf("terminated %d, leaving %+v", op.Count, r.status().Counts)
		}
		changes, err := r.box.Changes(0, 0)
		if r.must(err); len(changes) != 2 || changes[0].Who != "a test" || changes[0].Count != 5 || time.Since(changes[0].Time) > time.Minute {
			t.Errorf("the record is %+v", changes)
		}
	})
}

func TestChangeOfManyPagesIsOneRecordAndCanBeCalledOff(t *testing.T) {
	if testing.Short() {
		t.Skip("it has one goroutine, and many rows")
	}
	r := rigAt(t, t.TempDir())
	r.publish(r.draft(mostTargets/500+2, 500, none))
	r.suspendApart(func(p int64) string { return fmt.Sprint("record ", p) })
	total := r.status().Suspended

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	op, q := Terminate("a test", ""), suspendedOnes
	q.AsOf, q.Test = r.tally(q).Mark, func(m *message.Message) bool {
		if m.Position == 1600 {
			cancel()
		}
		return m.Position < 1700
	}
	if err := r.box.Apply(ctx, op, q); !errors.Is(err, context.Canceled) || op.Count != 1500 { // which is whole chunks
		t.Fatalf("got %v after %d", err, op.Count)
	}
	r.apply(Resume("a test", "", ""), Query{States: []State{Suspended}, Test: func(m *message.Message) bool { return m.Position == total }})
	r.publish(r.draft(4, 500, none))
	r.suspendApart(func(p int64) string { return fmt.Sprint("record ", p) })
	want := total + 500
	if n := r.apply(Resume("a test", "", ""), suspendedOnes); n != want || n <= mostTargets {
		t.Errorf("resumed %d, want %d", n, want)
	}
	changes, err := r.box.Changes(0, 0)
	if r.must(err); len(changes) != 3 || changes[0].Count != want || !r.status().Interchanges[1].Balanced {
		t.Errorf("the record is %+v, and the status %+v", changes, r.status())
	}
}

func TestPagesOfASearchMakeTheWhole(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		for range 5 {
			r.publish(r.draft(3, 10, none))
		}
		r.suspendApart(twoCauses)
		r.publish(r.draft(2, 9, none))
		r.publish(r.draft(1, 9, none))
		odd := func(m *message.Message) bool { return m.Position%2 == 1 }
		for i, c := range []struct {
			Query
			want int
		}{
			{Query{}, 177}, {suspendedOnes, 110}, {Query{States: []State{Pending}}, 27}, {Query{Cause: "IS LATE"}, 70}, {Query{Cause: "%"}, 0},
			{Query{Test: odd}, 89}, {Query{Kind: r.tally(suspendedOnes).Causes[1].Example.Kind()}, 40}, {Query{Port: "Other"}, 0},
		} {
			whole, _ := r.find(c.Query)
			for _, c.Limit = range []int64{1, 7} {
				var paged []message.ID
				for q, more := c.Query, true; more; {
					page, last := r.find(q)
					after, err := ParseCursor(last.String())
					if paged, q.After, more = append(paged, page...), after, len(page) > 0; more {
						r.must(err)
					}
				}
				if !slices.Equal(paged, whole) || len(whole) != c.want {
					t.Errorf("query %d: pages of %d have %d messages, and the whole %d; want %d", i, c.Limit, len(paged), len(whole), c.want)
				}
			}
		}
	})
}

func TestLedgerChecksRecordsThatFailedApart(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		r.publish(r.draft(2, 1100, none))
		r.suspendApart(twoCauses)
		if l := r.status().Interchanges[0]; !l.Balanced || l.Suspended != 1650 || l.Delivered != 550 {
			t.Fatalf("got %+v", l)
		}
		for _, move := range []struct {
			from, to int64
			balanced bool
		}{{2000, 2001, false}, {2001, 2000, true}, {2000, 2002, false}, {2002, 2201, false}} {
			r.must(r.box.write(func(s *session) {
				for _, d := range slices.Collect(s.deliveries("first = ? AND state = 'suspended' LIMIT 1", move.from)) {
					d.Positions = Span(move.to, 1)
					s.put(d, time.Now())
				}
			}))
			if got := r.status().Interchanges[0].Balanced; got != move.balanced {
				t.Errorf("after %+v, balanced is %t", move, got)
			}
		}
	})
}

func TestThroughputAndArrivalsOutlastAPurge(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		for range 2 {
			r.publish(r.draft(1, 8, none))
		}
		r.must(r.lease.Store([]*Draft{r.draft(1, 8, none)})) // which is never published
		if st := r.status(); len(st.Backlogs) != 1 || st.Backlogs[0].Messages != 16 {
			t.Errorf("the backlogs are %+v", st.Backlogs)
		}
		r.suspendApart(twoCauses)
		r.apply(Terminate("a test", ""), suspendedOnes)
		_, err := r.lease.Purge(time.Now().Add(time.Hour), 10)
		r.must(err)
		periods, err := r.box.Throughput(Tick, 30)
		r.must(err)
		var sum Period
		for _, p := range periods[20:] {
			sum = Period{Received: sum.Received + p.Received, Delivered: sum.Delivered + p.Delivered, Suspended: sum.Suspended + p.Suspended}
		}
		st := r.status()
		if sum != (Period{Received: 16, Delivered: 4, Suspended: 12}) || len(st.Interchanges) > 0 ||
			st.Locations[0].Interchanges != 2 || st.Locations[0].Records != 16 {
			t.Errorf("got %+v and %+v", sum, st)
		}
	})
}

func TestCountByCauseAgreesWithReadingEachFault(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		d := r.lease.Draft(message.Interchange{ID: message.NewInterchangeID()}, func(int) error { return nil })
		var causes []string
		for chunk := range 4 {
			c := message.Chunk{First: d.Records + 1}
			var faults []*message.Fault
			for range 10 {
				d.Records++
				cause := fmt.Sprintf(`Field Größe%d: expected 100%% but found "x%d"; mend it`, chunk/2, d.Records)
				f := &message.Fault{Source: "a.xml", Record: d.Records, Cause: cause}
				c.Records, faults, causes = append(c.Records, message.Record{Fault: f}), append(faults, f), append(causes, strings.ToLower(f.Error()))
			}
			own := Delivery{Positions: Span(c.First, 10), Queue: Queue{Receiving, "In"}, State: Suspended, Note: message.OwnFault, Like: faults[0].Cause}
			if chunk > 0 { // the first is as an older release stored it
				own.Words = Words(faults)
			}
			r.must(d.AddAll([]Delivery{own}, c))
		}
		d.Receipt = []byte("receipt")
		r.publish(d)
		for _, text := range []string{"EXPECTED 100% but", "größe1:", `"x2`, "found mend", "found \nmend", "e_pected", "record 3", message.OwnFault, "it"} {
			want := int64(len(slices.DeleteFunc(slices.Clone(causes), func(c string) bool { return !strings.Contains(c, strings.ToLower(text)) })))
			got := r.tally(Query{States: []State{Suspended}, Cause: text, IDs: []message.ID{{Interchange: d.Interchange.ID}}})
			byKind := int64(0)
			for _, c := range got.Causes {
				byKind += c.Messages
			}
			if got.Messages != want || byKind != want || len(got.Causes) > 2 || (len(got.Missed) == 0) != (want > 0) {
				t.Errorf("%q: got %+v, want %d", text, got, want)
			}
		}
		if unread, _ := r.find(Query{Cause: "expected 100% but", certainty: sure}); len(unread) != 30 {
			t.Errorf("%d can be counted without being read", len(unread))
		}
	})
}
