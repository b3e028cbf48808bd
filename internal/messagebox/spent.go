package messagebox

import (
	"slices"
	"time"
)

// Members that are scattered share their deliveries with those of every other helping. So that each helping need not
// rewrite them all, it only lists its pieces as spent: in the table of members, under a negative number that no group has.
// They stay parked, and so out of any queue, until Consume rewrites each delivery once.

// A list's number ends in a mark of its aggregator, so that others leave it until its round is over. If two share a mark, that costs only time.
const marks = 1 << 16

func markOf(aggregator string) int64 { return digest(aggregator) % marks }

// spend lists the members of groups as being in aggregates.
func (s *session) spend(aggregator string, groups []*Group) {
	var all Group
	for _, g := range groups {
		for _, p := range s.pieces(g) {
			all.addPiece(p)
		}
	}
	if len(all.pieces) > 0 {
		s.exec("INSERT INTO members (message_group, pieces) VALUES (?, ?)", -(s.serial()*marks + markOf(aggregator)), all.pieces)
	}
}

// Consume marks as consumed the members that an aggregator has spent, and reports whether there were any. It may be repeated.
func (l *Lease) Consume(aggregator string) (found bool, err error) {
	return l.consumeMarked(func(mark int64) bool { return mark == markOf(aggregator) })
}

// ConsumeStrays is Consume for all aggregators but these.
func (l *Lease) ConsumeStrays(served []string) error {
	_, err := l.consumeMarked(func(mark int64) bool {
		return !slices.ContainsFunc(served, func(aggregator string) bool { return mark == markOf(aggregator) })
	})
	return err
}

func (l *Lease) consumeMarked(wanted func(mark int64) bool) (found bool, err error) {
	var lists []int64
	err = l.box.read(func(s *session) {
		var id int64
		for range s.rows("SELECT message_group FROM members WHERE message_group < 0", nil, &id) {
			if wanted(-id % marks) {
				lists = append(lists, id)
			}
		}
	})
	if err != nil || len(lists) == 0 {
		return false, err
	}
	sorter := newPieceSorter()
	defer sorter.Close()
	for _, id := range lists {
		if err := l.box.read(func(s *session) { s.fail(sorter.add(0, s.pieces(&Group{ID: id, spilled: true}))) }); err != nil {
			return false, err
		}
	}
	var page []piece
	err = sorter.each(func(delivery int64, claims []claim) error {
		if page = append(page, piece{delivery, claimed(claims)}); len(page) < mostDeliveries {
			return nil
		}
		full := page
		page = nil
		return l.write(func(s *session, now time.Time) { s.consume(full, now) })
	})
	if err != nil {
		return false, err
	}
	return true, l.write(func(s *session, now time.Time) {
		s.consume(page, now)
		for _, id := range lists {
			s.forgetPieces(&Group{ID: id, spilled: true})
		}
	})
}

// consume leaves alone what has been consumed already, which is then in another delivery or another state.
func (s *session) consume(pieces []piece, now time.Time) {
	for _, p := range pieces {
		var whole Delivery
		s.askDelivery(p.delivery, &whole)
		s.then(func() {
			rest, spent := whole, whole
			rest.Positions = whole.Positions.Minus(p.positions)
			spent.Positions, spent.State, spent.attempt = whole.Positions.Minus(rest.Positions), Consumed, ""
			if spent.Note = "in one of many aggregates that were assembled together"; whole.attempt == parked && len(spent.Positions) > 0 {
				s.replace(&whole, []Delivery{rest, spent}, now)
			}
		})
	}
	s.drain()
}
