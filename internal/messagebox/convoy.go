package messagebox

import (
	"time"

	"github.com/sheaf-engine/sheaf/internal/message"
)

// inConvoy selects the deliveries of a queue that have a convoy, by its index.
const inConvoy = "convoy <> '' AND stage = ? AND port = ?"

// onCall selects a process's requests that have a convoy, while they are at a send port.
const onCall = "convoy <> '' AND stage IN ('send', 'backup') AND caller = ?"

// Blockers has, for each convoy of a process that is held up, the place of its first message that no attempt has.
type Blockers map[string]place

// Blockers reads those that may come before a message of an attempt.
func (b *Box) Blockers(a *Attempt) (Blockers, error) {
	const (
		places = "SELECT convoy, sequence, first FROM deliveries WHERE "
		before = " AND convoy || '' <> '' AND (sequence, first) <= (?, ?) UNION ALL " // spelt so as to choose the index that is in that order
	)
	all, end := Blockers{}, place{}
	for i := range a.Deliveries {
		if last := (place{a.Deliveries[i].Sequence, a.Deliveries[i].Positions.last()}); end.before(last) {
			end = last
		}
	}
	return all, b.read(func(s *session) {
		var convoy string
		var at place
		for range s.rows(places+suspendedIn+before+places+pendingIn+before+places+pendingIn+before+places+onCall, with(
			a.Stage, a.Port, end.sequence, end.position,
			a.Stage, a.Port, "", end.sequence, end.position,
			a.Stage, a.Port, parked, end.sequence, end.position,
			a.Port,
		), &convoy, &at.sequence, &at.position) {
			all.add(convoy, at)
		}
	})
}

func (b Blockers) add(convoy string, at place) {
	if first, blocked := b[convoy]; !blocked || at.before(first) {
		b[convoy] = at
	}
}

// Add enters a message of a delivery that has just failed.
func (b Blockers) Add(convoy string, d *Delivery, m *message.Message) {
	b.add(convoy, place{d.Sequence, m.Position})
}

// Block reports whether a message of a delivery must wait for an earlier one of its convoy.
func (b Blockers) Block(convoy string, d *Delivery, m *message.Message) bool {
	first, blocked := b[convoy]
	return blocked && first.before(place{d.Sequence, m.Position})
}

// Blocked reports whether any message of a process's queue is parked behind one that is suspended.
func (b *Box) Blocked(q Queue) (found bool, err error) {
	const behind = pendingIn + " AND convoy IN (SELECT convoy FROM deliveries WHERE " + inConvoy + " AND state = 'suspended')"
	err = b.read(func(s *session) {
		found = s.row("SELECT id FROM deliveries WHERE "+behind+" LIMIT 1", with(q.Stage, q.Port, parked, q.Stage, q.Port), new(int64))
	})
	return found, err
}

// Unblock returns to a queue the parked messages of convoys in which nothing is suspended or waits for a retry or a reply any longer.
// If a convoy is likely to stop again at its next message, headOnly saves taking up all the rest in vain.
func (l *Lease) Unblock(q Queue, headOnly bool) error {
	free := pendingIn + " AND convoy NOT IN (SELECT convoy FROM deliveries WHERE " + inConvoy + " AND (state = 'suspended' OR due > ?)" +
		" UNION ALL SELECT convoy FROM deliveries WHERE " + onCall + ")"
	now, found := time.Now(), false
	args := with(q.Stage, q.Port, parked, q.Stage, q.Port, millis{&now}, q.Port)
	if headOnly { // two, as the first may be a reply
		free += " AND id IN (SELECT id FROM (SELECT id, row_number() OVER (PARTITION BY convoy ORDER BY sequence, first) AS n " +
			"FROM deliveries WHERE " + inConvoy + ") AS ranked WHERE n <= 2)"
		args = append(args, q.Stage, q.Port)
	}
	err := l.box.read(func(s *session) { found = s.row("SELECT id FROM deliveries WHERE "+free+" LIMIT 1", args, new(int64)) })
	if err != nil || !found {
		return err
	}
	return l.jot(func(s *session, _ time.Time) {
		s.exec("UPDATE deliveries SET attempt = '', note = '' WHERE "+free, args...)
	})
}

// loosenConvoys returns to its queue all that is parked at a process with no owner, as the next may have other convoys, or
// no such process. One that has an owner is left alone: nothing would wake it, and what is in its queue holds up aggregators.
func (s *session) loosenConvoys() {
	s.exec("UPDATE deliveries SET attempt = '' WHERE state = 'pending' AND stage = 'process' AND attempt = ? "+
		"AND ? || port NOT IN (SELECT name FROM leases WHERE sharer = '' AND host <> '')", parked, message.ProcessHop)
}
