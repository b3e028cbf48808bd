package messagebox

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/sheaf-engine/sheaf/internal/message"
)

// A Query selects messages. What is left zero selects all.
type Query struct {
	// IDs at position zero stand for all of their interchange.
	IDs    []message.ID
	States []State
	// Port is the send port that a message is for, or the receive port that it came through.
	Port string
	// Cause is part of why it failed, in any letter case.
	Cause string
	// Kind is a Delivery's.
	Kind int64
	// AsOf is a Tally's mark. It leaves out the messages that have come to their state since.
	AsOf int64
	// Test needs each message's context to be read, so it comes last. It gets no body.
	Test func(*message.Message) bool

	// The rest are only for Search. Limit is the most to select.
	After Cursor
	Limit int64
	// Passed, unless nil, is told how many messages each step has looked at.
	Passed func(messages int64)

	certainty certainty // of the Cause
}

// A Cursor is the place of a message in a search, which stays valid whatever changes.
type Cursor struct {
	Interchange          message.InterchangeID
	First, Row, Position int64
}

// Cursor returns the place of one of its messages.
func (d *Delivery) Cursor(position int64) Cursor {
	return Cursor{d.Interchange, d.first, d.id, position}
}

func (c Cursor) String() string {
	return fmt.Sprintf("%d.%d.%d.%s", c.First, c.Row, c.Position, c.Interchange)
}

// ParseCursor is the inverse of String.
func ParseCursor(text string) (c Cursor, err error) {
	_, err = fmt.Sscanf(text, "%d.%d.%d.%s", &c.First, &c.Row, &c.Position, &c.Interchange)
	return c, err
}

// A condition is SQL and its values. Users' text is only ever among the values.
type condition struct {
	text string
	args []any
}

func (c *condition) and(text string, args ...any) {
	c.text, c.args = c.text+" AND "+text, append(slices.Clip(c.args), args...)
}

// where has all of the query that a row can answer, but for its IDs.
func (q *Query) where(s *session) condition {
	var states []string // spelt out, since only then is a partial index used
	for _, state := range []State{Pending, Suspended, Delivered, Terminated, Consumed, Resolved} {
		noted := state != Delivered && state != Consumed // whose note is a receipt
		if (len(q.States) == 0 || slices.Contains(q.States, state)) && (q.Kind == 0 || state == Suspended) && (q.Cause == "" || noted) {
			states = append(states, "'"+string(state)+"'")
		}
	}
	where := condition{text: "state IN (" + strings.Join(states, ", ") + ")"}
	if len(states) <= 1 {
		where.text = "state = " + append(states, "''")[0]
	}
	if q.Kind != 0 {
		where.and("kind = ?", q.Kind)
	}
	if q.AsOf != 0 {
		where.and("stamp <= ? AND sequence + 0 <= ?", q.AsOf, q.AsOf)
	}
	if s.receives(q.Port) {
		where.and("(port = ? OR (SELECT i.port FROM interchanges i WHERE i.id = interchange) = ?)", q.Port, q.Port)
	} else if q.Port != "" {
		where.and("port = ?", q.Port)
	}
	if q.Cause != "" {
		cause := s.mayMention(q.Cause, q.certainty)
		where.and(cause.text, cause.args...)
	}
	return where
}

// receives reports whether a port may have interchanges: it has had input, or has a name that an aggregator has had.
func (s *session) receives(port string) bool {
	return port != "" && s.row(`SELECT 1 FROM arrivals WHERE port = ? UNION ALL SELECT 1 FROM tallies WHERE stage = 'aggregate' AND port = ? LIMIT 1`,
		with(port, port), new(int64))
}

// named returns the positions that the IDs name in each interchange.
func (q *Query) named() map[message.InterchangeID]Positions {
	all := map[message.InterchangeID]Positions{}
	for _, id := range q.IDs {
		all[id.Interchange] = append(all[id.Interchange], Run{id.Position, id.Position + 1})
	}
	for id, runs := range all {
		all[id] = Merge(runs)
	}
	return all
}

// A sieve does the part of a query that needs more than a row, for one goroutine.
type sieve struct {
	*Query
	Skimmer
	where condition
	names map[message.InterchangeID]Positions
}

func (b *Box) sieve(q *Query) (*sieve, error) {
	v := &sieve{Query: q, Skimmer: Skimmer{Box: b}, names: q.named()}
	return v, b.read(func(s *session) { v.where = q.where(s) })
}

// within is the condition for the rows of one interchange.
func (v *sieve) within(id message.InterchangeID) condition {
	where := v.where
	if where.and("interchange = ?", id); v.singlesOut(id) {
		where.and("first <= ? AND last >= ?", v.names[id].last(), v.names[id][0].From)
	}
	return where
}

func (v *sieve) singlesOut(id message.InterchangeID) bool {
	return len(v.names[id]) > 0 && !v.names[id].Has(0)
}

// sift leaves a delivery only the positions that are selected.
func (v *sieve) sift(d *Delivery) error {
	if v.singlesOut(d.Interchange) {
		d.Positions = d.Positions.Minus(d.Positions.Minus(v.names[d.Interchange]))
	}
	ownFaults := v.Cause != "" && d.Note == message.OwnFault
	if v.Test == nil && !ownFaults || len(d.Positions) == 0 {
		return nil
	}
	var passed Positions
	err := v.Skim(d, func(m *message.Message, _ int64) {
		if (!ownFaults || strings.Contains(strings.ToLower(m.Cause(d.Note)), strings.ToLower(v.Cause))) && (v.Test == nil || v.Test(m)) {
			passed.Add(m.Position)
		}
	})
	d.Positions = passed
	return v.Box.UnlessPurged(d, err)
}

// UnlessPurged returns a failure to read a delivery, unless that has been purged since it was found.
func (b *Box) UnlessPurged(d *Delivery, err error) error {
	there := true
	if err != nil && b.read(func(s *session) { there = s.delivery(d.id).id != 0 }) == nil && !there {
		return nil
	}
	return err
}

// Search visits the deliveries that hold selected messages, with only their positions: the newest
// interchange first, and each in order. No transaction is open meanwhile, so visit may take its time.
func (b *Box) Search(ctx context.Context, q Query, visit func(Delivery) error) error {
	v, err := b.sieve(&q)
	if err != nil {
		return err
	}
	left := cmp.Or(q.Limit, math.MaxInt64)
	for d, err := range v.rows {
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		if q.Passed != nil {
			q.Passed(d.Positions.Count())
		}
		if d.id == q.After.Row {
			d.Positions = d.Positions.Minus(Span(0, q.After.Position+1))
		}
		if err := v.sift(&d); err != nil {
			return err
		} else if len(d.Positions) == 0 {
			continue
		} else if d.Positions.Count() > left {
			d.Positions, _ = d.Positions.Cut(left)
		}
		left -= d.Positions.Count()
		if err := visit(d); err != nil || left == 0 {
			return err
		}
	}
	return nil
}

// rows yields those that may hold what is selected, reading a few at a time.
func (v *sieve) rows(yield func(Delivery, error) bool) {
	most := min(cmp.Or(v.Limit, math.MaxInt64), 1024)
	if v.Test != nil {
		most = 1024
	}
	for l, err := range v.leads(most) {
		first, row := l.from, int64(0)
		if l.interchange == v.After.Interchange {
			first, row = v.After.First, v.After.Row-1
		}
		for more := true; more; {
			var page []Delivery
			where := v.within(l.interchange)
			where.and("first >= ? AND first <= ? AND (first > ? OR id > ?) ORDER BY first, id LIMIT ?", first, l.to, first, row, most)
			if err == nil {
				err = v.Box.read(func(s *session) { page = slices.Collect(s.deliveries(where.text, where.args...)) })
			}
			if err != nil {
				yield(Delivery{}, err)
				return
			}
			for _, d := range page {
				if first, row = d.first, d.id; !yield(d, nil) {
					return
				}
			}
			more = int64(len(page)) == most
		}
	}
}

// A lead is an interchange that may hold what is selected, and the positions between which those rows begin.
type lead struct {
	interchange message.InterchangeID
	from, to    int64
}

// leads yields them newest first. It looks at so many rows at first, and then more.
func (v *sieve) leads(most int64) func(func(lead, error) bool) {
	column := "interchange"
	if slices.Equal(v.States, []State{Pending}) {
		column += " || ''" // so that the index of pending rows is chosen, though it is in another order
	}
	return func(yield func(lead, error) bool) {
		before := v.After.Interchange + "~" // which sorts after it or, if there is none, after all
		for _, id := range slices.Backward(slices.Sorted(maps.Keys(v.names))) {
			if id < before && !yield(lead{id, 0, math.MaxInt64}, nil) {
				return
			}
		}
		for more := len(v.names) == 0; more; most = min(8*most, 1<<14) {
			var found []lead
			var rows int64
			err := v.Box.read(func(s *session) {
				var l lead
				for range s.rows("SELECT interchange, first FROM deliveries WHERE "+v.where.text+" AND "+column+" < ? ORDER BY "+column+" DESC LIMIT ?",
					append(slices.Clip(v.where.args), before, most), &l.interchange, &l.from) {
					if rows++; len(found) == 0 || found[len(found)-1].interchange != l.interchange {
						found = append(found, l)
					}
					last := &found[len(found)-1]
					last.from, last.to = min(last.from, l.from), max(last.to, l.from)
				}
			})
			if more = rows == most; err != nil {
				yield(lead{}, err)
				return
			}
			for i, l := range found {
				// Only a search by cause is worth bounding, as rows may part meanwhile. The last may have more than was seen.
				if v.Cause == "" || more && i == len(found)-1 {
					l.from, l.to = 0, math.MaxInt64
				}
				if before = l.interchange; !yield(l, nil) {
					return
				}
			}
		}
	}
}

// Extent returns how many messages a search would look at.
func (b *Box) Extent(q Query) (total int64, err error) {
	v, err := b.sieve(&q)
	if err != nil {
		return 0, err
	}
	if q.After.Interchange != "" {
		v.where.and("interchange <= ?", q.After.Interchange)
	}
	all := []condition{v.where}
	if len(v.names) > 0 {
		all = nil
	}
	for id := range v.names {
		all = append(all, v.within(id))
	}
	err = b.read(func(s *session) {
		for _, where := range all {
			var n int64
			s.row("SELECT coalesce(sum(records), 0) FROM deliveries WHERE "+where.text, where.args, &n)
			total += n
		}
	})
	return total, err
}

// delivery returns the row with this id, or one with no positions if it has been purged.
func (s *session) delivery(id int64) Delivery {
	for d := range s.deliveries("id = ?", id) {
		return d
	}
	return Delivery{}
}
