package messagebox

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/testkit"
)

// scatter puts two interchanges' records into open groups at random, but for a chunk that goes whole into the last. It returns each one's members.
func (r *rig) scatter(groups int) map[string][]message.ID {
	rules := Rules{Aggregator: "A", Deadline: func(_, _ time.Time) (time.Time, string) { return time.Time{}, "" }}
	for range 2 {
		d := r.draft(5, 200, none)
		for _, p := range d.waiting.parcels {
			p.Deliveries[0].Queue = rules.queue()
		}
		r.publish(d)
	}
	a, _, err := r.lease.Claim("admission", rules.queue(), unlimited)
	r.must(err)
	random, want := testkit.Seed(1), map[string][]message.ID{}
	all, outcomes := make([]*Arrivals, groups), make([]Outcome, len(a.Deliveries))
	for i := range all {
		all[i] = &Arrivals{Identity: Identity{Key: strconv.Itoa(i), Label: strconv.Itoa(i)}}
	}
	for i, d := range a.Deliveries {
		for position := range d.Positions.All {
			to := all[random.IntN(groups)]
			if i == 3 {
				to = all[groups-1]
			}
			to.Members = append(to.Members, Member{Delivery: i, Position: position})
			want[to.Label] = append(want[to.Label], message.ID{Interchange: d.Interchange, Position: position})
		}
		d.Park()
		outcomes[i].Parts = []Delivery{d}
	}
	rules.Admit(a, all)
	_, err = r.lease.Settle(a, outcomes)
	r.must(err)
	return want
}

// dispatch notes the members of a helping, and has its groups all published or all suspended.
func (r *rig) dispatch(round *Round, got map[string][]message.ID, fails bool) {
	built := map[*Group]message.ID{}
	r.must(round.Read(false, func(lot Lot) error {
		for _, m := range lot.Members {
			if got[lot.Group.Label] = append(got[lot.Group.Label], m.ID()); !bytes.Equal(m.Body, fmt.Appendf(nil, "%d ", m.Position)) {
				return fmt.Errorf("position %d has the body %q", m.Position, m.Body)
			}
		}
		if !fails {
			built[lot.Group] = message.ID{Interchange: message.NewInterchangeID()}
		}
		return lot.Damage
	}))
	_, err := round.Dispatch(built, nil)
	r.must(err)
}

func TestScatteredGroupsGoOutWholeAndOnceThroughACrash(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		want := r.scatter(100)
		ids, err := r.box.GroupIDs(GroupQuery{})
		r.must(err)
		release := func(ids ...int64) { r.must(r.box.Release(&Change{}, GroupQuery{IDs: ids})) }
		release(slices.Delete(slices.Clone(ids), 20, 21)...)
		got, sorted := map[string][]message.ID{}, 0
		work := func(helpings int, meanwhile func()) {
			round := r.lease.Round("A")
			defer round.Close()
			round.most = 5
			for range helpings {
				more, err := round.Next(t.Context())
				if r.must(err); !more {
					return
				} else if meanwhile(); round.sorted != nil {
					sorted++
				}
				r.dispatch(round, got, false)
			}
		}
		work(7, func() { release(ids[20]) }) // which the sort has missed
		r.takeOver()
		work(100, func() {})
		for range 2 {
			_, err := r.lease.Consume("A")
			r.must(err)
		}
		for label, members := range want {
			if !slices.Equal(got[label], members) {
				t.Errorf("group %s had %v, want %v", label, got[label], members)
			}
		}
		status := r.status()
		if sorted < 15 || status.Pending != 0 || status.Groups.Open != 0 || status.Ports[0].Consumed != 2000 {
			t.Errorf("%d helpings were sorted, and the status is %+v", sorted, status)
		}
	})
}

func TestSortedGroupsThatAllFailAreSuspendedAndCanBeReleased(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		want := r.scatter(100)
		for _, fails := range []bool{true, false} {
			ids, err := r.box.GroupIDs(GroupQuery{})
			r.must(err)
			r.must(r.box.Release(&Change{}, GroupQuery{IDs: ids}))
			round, got := r.lease.Round("A"), map[string][]message.ID{}
			defer round.Close()
			for round.most = 5; ; {
				more, err := round.Next(t.Context())
				if r.must(err); !more {
					break
				}
				r.dispatch(round, got, fails)
			}
			_, err = r.lease.Consume("A")
			r.must(err)
			if status := r.status(); round.sorted == nil || !reflect.DeepEqual(got, want) || status.Pending != 0 || (status.Suspended == 2000) != fails {
				t.Errorf("%d groups were read, and the status is %+v", len(got), status)
			}
		}
	})
}
