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

// Assorted reports whether its kind is of records that each have a fault of their own, of any pattern.
func (d *Delivery) Assorted() bool {
	return d.Kind() == (&Delivery{State: Suspended, Queue: d.Queue, Note: message.OwnFault}).Kind()
}

// A causeKey is a row of the table of causes.
type causeKey struct {
	interchange message.InterchangeID
	kind        int64
}

type causeCount struct {
	Queue
	added, removed int64
}

// count notes that some messages of a kind have come to be suspended, or with a negative number have ceased to be.
func (m *meter) count(d *Delivery, n int64) {
	if m.causes == nil {
		m.causes = map[causeKey]causeCount{}
	}
	for _, key := range []causeKey{{d.Interchange, d.kind}, {"", d.kind}} {
		c := m.causes[key]
		if n > 0 {
			c.Queue, c.added = Queue{d.Direction(), d.Port}, c.added+n
		} else {
			c.removed -= n
		}
		m.causes[key] = c
	}
}

func (s *session) putCauses(now time.Time) {
	for key, c := range s.meter.causes {
		if c.added > c.removed {
			s.exec(`INSERT INTO causes VALUES (?, ?, ?, ?, ?, ?)
				ON CONFLICT (interchange, kind) DO UPDATE SET records = causes.records + excluded.records, changed = excluded.changed`,
				key.interchange, key.kind, c.Stage, c.Port, c.added-c.removed, millis{&now})
		} else if fewer := c.removed - c.added; fewer > 0 {
			s.exec("DELETE FROM causes WHERE interchange = ? AND kind = ? AND records = ?", key.interchange, key.kind, fewer)
			s.exec("UPDATE causes SET records = records - ? WHERE interchange = ? AND kind = ?", fewer, key.interchange, key.kind)
		}
	}
}

// unclassified is spelt so that only the index of kinds will do, however old the database's statistics.
const unclassified = "state = 'suspended' AND kind < 1 ORDER BY kind"

// classify gives a kind to some suspended deliveries that have none, and reports whether there were any.
func (s *session) classify() bool {
	found := slices.Collect(s.deliveries(unclassified+" LIMIT ?", 4096))
	for _, d := range found {
		s.put(d, d.Changed)
	}
	return len(found) > 0
}

// classifyAll is for the deliveries of an older format.
func (b *Box) classifyAll() error {
	more := false
	err := b.read(func(s *session) {
		more = s.row("SELECT 1 FROM deliveries WHERE "+unclassified+" LIMIT 1", nil, new(int64))
	})
	for more && err == nil {
		err = b.write(func(s *session) { more = s.classify() })
	}
	return err
}

// A Cause counts the suspended messages of one kind, or the pending messages of one queue.
type Cause struct {
	// Example holds the first of them, and Latest is when the last was suspended.
	Example  Delivery
	Messages int64
	Latest   time.Time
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

// Mark returns what a Tally's would be now.
func (b *Box) Mark() (mark int64, err error) {
	err = b.read(func(s *session) { mark = s.present() })
	return mark, err
}

func (s *session) present() (mark int64) {
	s.row("SELECT serial FROM counters", nil, &mark)
	return max(mark, FirstMark)
}

// Tally counts pending or suspended messages, and returns up to limit of their causes.
func (b *Box) Tally(ctx context.Context, q Query, limit int) (*Tally, error) {
	t := &Tally{Mark: q.AsOf}
	wholeRows := q.Test == nil && (len(q.IDs) == 0 || len(q.IDs) == 1 && q.IDs[0].Position == 0)
	err := b.snapshot(func(s *session) {
		if t.Mark == 0 {
			t.Mark = s.present()
		}
		if wholeRows && q.Cause == "" {
			s.sumRows(q, limit, t)
		} else if wholeRows {
			q.certainty = sure
			s.sumRows(q, MostCauses, t)
			q.certainty = unsure
		}
	})
	if q.AsOf = t.Mark; err == nil && (!wholeRows || q.Cause != "") {
		err = b.sumMessages(ctx, q, t)
	}
	slices.SortFunc(t.Causes, func(a, b Cause) int {
		return cmp.Or(cmp.Compare(b.Messages, a.Messages), cmp.Compare(a.Example.id, b.Example.id))
	})
	t.Causes = t.Causes[:min(limit, len(t.Causes))]
	return t, err
}

// sumRows leaves the counting to the database, which mostly has it done already.
func (s *session) sumRows(q Query, limit int, t *Tally) {
	for _, state := range slices.Compact(slices.Sorted(slices.Values(q.States))) {
		q.States = []State{state}
		where := q.where(s)
		if len(q.IDs) > 0 {
			where.and("interchange = ?", q.IDs[0].Interchange)
		}
		from, summed, columns, groups := "deliveries", where, "kind, '', '', max(changed)", "kind"
		if state == Pending {
			columns, groups = "0, stage, port, 0", "stage, port"
		} else if q.AsOf == 0 && q.Cause == "" {
			from = "(SELECT causes.*, 'suspended' AS state FROM causes) c"
			if len(q.IDs) == 0 && s.receives(q.Port) {
				summed.and("interchange > ''")
			} else if len(q.IDs) == 0 {
				summed.and("interchange = ''")
			}
		}
		var c Cause
		var like Delivery
		var all int64
		for range s.rows("SELECT sum(records), sum(sum(records)) OVER (), "+columns+" FROM "+from+" WHERE "+summed.text+" GROUP BY "+groups+
			" ORDER BY 1 DESC, 3, 4, 5 LIMIT ?", append(slices.Clip(summed.args), limit), &c.Messages, &all, &like.kind, &like.Stage, &like.Port, millis{&c.Latest}) {
			first := where
			if state == Pending {
				first.and("stage = ? AND port = ? LIMIT 1", like.Stage, like.Port)
			} else {
				first.and("kind = ? ORDER BY interchange, first LIMIT 1", like.kind)
			}
			for c.Example = range s.deliveries(first.text, first.args...) {
				t.Causes = append(t.Causes, c)
			}
		}
		t.Messages += all
	}
	if t.Messages == 0 {
		t.Missed = q.IDs
	}
}

// MostCauses bounds the memory of a tally. Messages of further causes count only towards its total.
const MostCauses = 4096

// sumMessages adds to a tally.
func (b *Box) sumMessages(ctx context.Context, q Query, t *Tally) error {
	type key struct {
		Queue
		kind int64
	}
	keyOf := func(d *Delivery) key { return key{Queue{d.Direction(), d.Port}, d.kind} }
	causes, missed := map[key]Cause{}, q.named()
	for _, c := range t.Causes {
		c.Messages += causes[keyOf(&c.Example)].Messages // a port's two transports are one
		causes[keyOf(&c.Example)] = c
		clear(missed) // as rows are summed for one interchange at most
	}
	err := b.Search(ctx, q, func(d Delivery) error {
		n, k := d.Positions.Count(), keyOf(&d)
		t.Messages += n
		if sought, named := missed[d.Interchange]; named {
			missed[d.Interchange] = sought.Minus(Span(0, 1)).Minus(d.Positions)
		}
		c, known := causes[k]
		if !known || cmp.Or(cmp.Compare(d.Interchange, c.Example.Interchange), cmp.Compare(d.first, c.Example.first)) < 0 {
			c.Example = d
		}
		if c.Messages += n; d.State == Suspended && d.Changed.After(c.Latest) {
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
