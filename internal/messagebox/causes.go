package messagebox

import (
	"cmp"
	"context"
	"hash/fnv"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/sheaf-engine/sheaf/internal/message"
)

// digest is stored, so it must stay as it is. It is above zero.
func digest(texts ...string) int64 {
	h := fnv.New64a()
	for _, text := range texts {
		_, _ = io.WriteString(h, text+"\x00") // to memory
	}
	return int64(h.Sum64()>>1 | 1)
}

// Kind is shared by the suspended deliveries of one subscriber whose causes have one pattern. It is 0 for any other.
func (d *Delivery) Kind() int64 {
	switch {
	case d.State != Suspended && d.State != held+Suspended:
		return 0
	case d.Note == message.OwnFault && d.Like == "" && d.kind != 0:
		return d.kind
	}
	return digest(string(d.Direction()), d.Port, message.Pattern(cmp.Or(d.Like, d.Note)))
}

// classify gives a kind to the suspended deliveries that have none: those of an older format, and those published in doubt.
func (b *Box) classify() (err error) {
	const unclassified = "state = 'suspended' AND kind = 0 LIMIT ?"
	for {
		var found []Delivery
		if err = b.read(func(s *session) { found = slices.Collect(s.deliveries(unclassified, 4096)) }); err != nil || len(found) == 0 {
			return err
		}
		err = b.write(func(s *session) {
			for _, d := range found {
				s.exec("UPDATE deliveries SET kind = ? WHERE id = ? AND state = 'suspended' AND kind = 0", d.Kind(), d.id)
			}
		})
		if err != nil {
			return err
		}
	}
}

// A Cause counts the suspended messages of one kind, or the pending messages of one queue.
type Cause struct {
	// Example holds one of them.
	Example        Delivery
	Messages       int64
	Oldest, Latest time.Time
}

// A Tally sums up a selection.
type Tally struct {
	Messages int64
	// Causes are the commonest first.
	Causes []Cause
	// Mark, as a query's AsOf, selects no message that this did not count.
	Mark int64
	// Missed are the query's IDs that selected nothing.
	Missed []message.ID
}

// FirstMark is that of a store which has had no message.
const FirstMark = 1

// Tally counts pending or suspended messages, and returns up to limit of their causes.
func (b *Box) Tally(ctx context.Context, q Query, limit int) (*Tally, error) {
	t := &Tally{Mark: q.AsOf}
	if err := b.classify(); err != nil {
		return nil, err
	}
	wholeRows := q.Test == nil && q.Cause == "" && (len(q.IDs) == 0 || len(q.IDs) == 1 && q.IDs[0].Position == 0)
	err := b.snapshot(func(s *session) {
		if t.Mark == 0 {
			s.row("SELECT serial FROM counters", nil, &t.Mark)
			t.Mark = max(t.Mark, FirstMark)
		}
		if wholeRows {
			s.sumRows(q, limit, t)
		}
	})
	if q.AsOf = t.Mark; err == nil && !wholeRows {
		err = b.sumMessages(ctx, q, t)
	}
	slices.SortFunc(t.Causes, func(a, b Cause) int {
		return cmp.Or(cmp.Compare(b.Messages, a.Messages), cmp.Compare(a.Example.id, b.Example.id))
	})
	t.Causes = t.Causes[:min(limit, len(t.Causes))]
	return t, err
}

// sumRows leaves the counting to the database, which has an index for it.
func (s *session) sumRows(q Query, limit int, t *Tally) {
	for _, state := range slices.Compact(slices.Sorted(slices.Values(q.States))) {
		q.States = []State{state}
		where, times, groups := q.where(s), "min(changed), max(changed)", "kind"
		if state == Pending {
			times, groups = "0, 0", "stage, port"
		}
		if len(q.IDs) > 0 {
			where.and("interchange = ?", q.IDs[0].Interchange)
		}
		var c Cause
		var id, all int64
		for range s.rows("SELECT min(id), sum(records), sum(sum(records)) OVER (), "+times+" FROM deliveries WHERE "+where.text+
			" GROUP BY "+groups+" ORDER BY 2 DESC, 1 LIMIT ?", append(where.args, limit), &id, &c.Messages, &all, millis{&c.Oldest}, millis{&c.Latest}) {
			c.Example = s.delivery(id)
			t.Causes = append(t.Causes, c)
		}
		t.Messages += all
	}
	if t.Messages == 0 {
		t.Missed = q.IDs
	}
}

// MostCauses bounds the memory of a tally. Messages of further causes count only towards its total.
const MostCauses = 4096

func (b *Box) sumMessages(ctx context.Context, q Query, t *Tally) error {
	type key struct {
		Queue
		kind int64
	}
	causes, missed := map[key]Cause{}, q.named()
	err := b.Search(ctx, q, func(d Delivery) error {
		n, k := d.Positions.Count(), key{Queue{d.Direction(), d.Port}, d.kind}
		t.Messages += n
		if sought, named := missed[d.Interchange]; named {
			missed[d.Interchange] = sought.Minus(Span(0, 1)).Minus(d.Positions)
		}
		c, known := causes[k]
		if !known {
			c = Cause{Example: d, Oldest: d.Changed}
		}
		if c.Messages += n; d.Changed.Before(c.Oldest) {
			c.Oldest = d.Changed
		}
		if d.Changed.After(c.Latest) {
			c.Latest = d.Changed
		}
		if known || len(causes) < MostCauses {
			causes[k] = c
		}
		return nil
	})
	t.Causes = slices.Collect(maps.Values(causes))
	t.Missed = slices.DeleteFunc(slices.Clone(q.IDs), func(id message.ID) bool { return !missed[id.Interchange].Has(id.Position) })
	return err
}
