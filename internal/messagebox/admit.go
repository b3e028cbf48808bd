package messagebox

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/sheaf-engine/sheaf/internal/message"
)

// Rules are when an aggregator closes a group, besides when it has all that it needs.
type Rules struct {
	Aggregator string
	// Size and Bytes are the most that a group holds, unless zero.
	Size, Bytes int64
	// Deadline returns when a group that has just had a member is due, or zero for never, and the name of that rule.
	Deadline func(opened, now time.Time) (time.Time, string)
	// SendShort closes a group that is due and short, where it would be suspended.
	SendShort bool
	// Upstream are the queues whose messages may come to the aggregator.
	Upstream []Queue
}

func (r *Rules) queue() Queue { return Queue{Aggregating, r.Aggregator} }

func (r *Rules) upstream(q Queue) bool { return slices.Contains(r.Upstream, q) }

// Take counts a member of this size into an open group, which that may close. If there is no room, it closes the group without.
func (r *Rules) Take(g *Group, size int64) (taken bool) {
	if r.Bytes > 0 && g.Members > 0 && g.Bytes+size > r.Bytes {
		g.close("bytes")
		return false
	}
	switch g.Members, g.Bytes = g.Members+1, g.Bytes+size; {
	case g.Sent+g.Members == g.Expected:
		g.close("count")
	case r.Size > 0 && g.Members >= r.Size:
		g.close("size")
	case r.Bytes > 0 && g.Bytes >= r.Bytes:
		g.close("bytes")
	}
	return true
}

// Open returns a new group. If another of that identity has just closed, it goes on with that one's count.
func (r *Rules) Open(id *Identity, after *Group, now time.Time) *Group {
	g := &Group{Aggregator: r.Aggregator, State: GroupOpen, Identity: *id, Opened: now}
	if after != nil && after.Sent+after.Members < after.Expected {
		g.Sent = after.Sent + after.Members
	}
	return g
}

// Arrivals are the messages of an attempt that have one identity, in order.
type Arrivals struct {
	Identity
	Members []Member
}

// A Member is a message in the attempt's delivery of that index.
type Member struct {
	Delivery       int
	Position, Size int64
}

// Admit puts messages into groups, and closes those that they complete, as it settles their attempt.
// Whatever it is given of a delivery must be the first part of that delivery's outcome, and parked.
func (r *Rules) Admit(a *Attempt, all []*Arrivals) {
	a.also = func(s *session, now time.Time) {
		for page := range slices.Chunk(s.joinings(r.Aggregator, all), 256) {
			for _, j := range page {
				g := r.Open(&j.Identity, nil, now)
				if j.group != newGroup { // with many groups open this is most of the work, so it reads and writes no more than it must
					s.ask("SELECT id, state, sent, members, bytes, opened, due, pieces, spilled FROM message_groups WHERE id = ?", with(j.group),
						with(&g.ID, &g.State, &g.Sent, &g.Members, &g.Bytes, millis{&g.Opened}, millis{&g.Due}, &g.pieces, &g.spilled), nil)
				}
				s.then(func() { s.admit(r, a, j.Arrivals, g, now) })
			}
			s.drain()
		}
	}
}

// A joining is arrivals, and the group that has their key.
type joining struct {
	*Arrivals
	group int64
	turn  int
}

const newGroup = math.MaxInt64

// joinings finds the groups in the order of their index, and returns them in that of their table, with new ones last. Where
// there are more than the database's cache holds, any other order would read and write a page for each.
func (s *session) joinings(aggregator string, all []*Arrivals) []joining {
	js := make([]joining, len(all))
	for i, arrivals := range all {
		js[i] = joining{arrivals, newGroup, i}
	}
	slices.SortFunc(js, func(a, b joining) int { return strings.Compare(a.Key, b.Key) })
	for page := range slices.Chunk(js, 256) {
		for i := range page {
			s.ask("SELECT id FROM message_groups WHERE correlation <> '' AND aggregator = ? AND correlation = ?",
				with(aggregator, page[i].Key), with(&page[i].group), nil)
		}
		s.drain()
	}
	slices.SortFunc(js, func(a, b joining) int { return cmp.Or(cmp.Compare(a.group, b.group), a.turn-b.turn) })
	return js
}

func (s *session) admit(r *Rules, a *Attempt, arrivals *Arrivals, g *Group, now time.Time) {
	was := *g
	if g.State == GroupSuspended {
		s.reopen(g, "resumed, as its group has had another member", now)
	}
	for members := arrivals.Members; len(members) > 0 || g.Sent > 0; g = r.Open(&arrivals.Identity, g, now) {
		for len(members) > 0 && g.State == GroupOpen {
			from := members[0].Delivery
			p := piece{delivery: a.Deliveries[from].id}
			for ; len(members) > 0 && members[0].Delivery == from && g.State == GroupOpen && r.Take(g, members[0].Size); members = members[1:] {
				p.positions.Add(members[0].Position)
			}
			if len(p.positions) > 0 {
				g.addPiece(p)
			}
		}
		if g.State == GroupOpen {
			g.Due, g.Note = r.Deadline(g.Opened, now)
		}
		if g.ID != 0 && g.State == was.State && g.Due.UnixMilli() == was.Due.UnixMilli() && len(g.pieces) <= mostInline {
			s.exec("UPDATE message_groups SET members = ?, bytes = ?, pieces = ? WHERE id = ?", g.Members, g.Bytes, g.pieces, g.ID)
		} else {
			s.putGroup(g)
		}
		if g.State == GroupOpen {
			return
		}
	}
}

// reopen empties a suspended group and returns its members to the queue, from which they will join it again.
func (s *session) reopen(g *Group, why string, now time.Time) {
	for _, d := range s.suspendedIn(g) {
		d.State, d.Convoy, d.Event, d.Note = Pending, "", "resumed", why
		s.put(d, now)
	}
	g.State, g.Members, g.Bytes, g.Opened = GroupOpen, 0, 0, now
}

// Admitted returns the positions, among or between those of an attempt, that its aggregator has had already.
func (b *Box) Admitted(a *Attempt) (map[message.InterchangeID]Positions, error) {
	spans, all := map[message.InterchangeID]Run{}, map[message.InterchangeID]Positions{}
	for i := range a.Deliveries {
		d := &a.Deliveries[i]
		span, known := spans[d.Interchange]
		if !known {
			span = d.Positions[0]
		}
		spans[d.Interchange] = Run{min(span.From, d.Positions[0].From), max(span.To, d.Positions.last()+1)}
	}
	return all, b.read(func(s *session) {
		for interchange, span := range spans {
			var runs, p Positions
			s.ask("SELECT positions FROM deliveries WHERE stage = 'aggregate' AND (attempt = '"+parked+"' OR state = 'consumed') "+
				"AND interchange = ? AND port = ? AND last >= ? AND first < ?", with(interchange, a.Port, span.From, span.To),
				with(&p), func() { runs = append(runs, p...) })
			s.then(func() { all[interchange] = Merge(runs) })
		}
		s.drain()
	})
}

// mostGroups is how many are dealt with in one transaction.
const mostGroups = 1 << 14

// An Expiry is what Expire did.
type Expiry struct {
	Suspended []*Group
	// More means that other groups may be due already.
	More bool
	// Next is when to look again, unless something upstream has to finish first.
	Next time.Time
}

// Expire closes the groups whose interchange has nothing more for them, and closes or suspends some that are due.
func (l *Lease) Expire(r *Rules) (x Expiry, err error) {
	const due = "aggregator = ? AND state = 'open' AND due > 0"
	var finished []message.InterchangeID
	var next, horizon time.Time
	now := time.Now()
	err = l.box.snapshot(func(s *session) {
		finished = s.finishedOrigins(r)
		if s.row("SELECT due FROM message_groups WHERE "+due+" ORDER BY due LIMIT 1", with(r.Aggregator), millis{&next}) && !next.After(now) {
			if horizon = s.horizon(r, now); next.After(horizon) {
				next = time.Time{}
			}
		}
	})
	if err != nil || len(finished) == 0 && (next.IsZero() || next.After(now)) {
		return Expiry{Next: next}, err
	}
	err = l.write(func(s *session, now time.Time) {
		for _, origin := range finished {
			s.exec("UPDATE message_groups SET state = 'closed', correlation = '', due = 0, note = 'interchange', partial = sent + members < expected "+
				"WHERE whole AND state = 'open' AND aggregator = ? AND origin = ?", r.Aggregator, origin)
		}
		finder, groups := s.gapFinder(r.upstream), s.groups(due+" AND due <= ? ORDER BY due LIMIT ?", r.Aggregator, millis{&horizon}, mostGroups)
		x = Expiry{More: len(groups) == mostGroups}
		for _, g := range groups {
			if g.Partial = g.Short() && r.SendShort; g.Short() && !r.SendShort {
				g.Note, x.Suspended = shortfall(g, finder.gaps(g)), append(x.Suspended, g)
			} else {
				g.close(g.Note)
				s.putGroup(g)
			}
		}
		s.suspendGroups(x.Suspended, now)
	})
	x.Next = now
	return x, err
}

// Schedule gives a deadline to the open groups that have none, as they were opened under rules that set none.
func (l *Lease) Schedule(r *Rules) (err error) {
	const undated = "aggregator = ? AND state = 'open' AND due = 0 AND id > ? ORDER BY id LIMIT ?"
	if due, _ := r.Deadline(time.Now(), time.Now()); due.IsZero() {
		return nil
	}
	for after := int64(0); err == nil; {
		var groups []*Group
		if err := l.box.read(func(s *session) { groups = s.groups(undated, r.Aggregator, after, mostGroups) }); err != nil || len(groups) == 0 {
			return err
		}
		after = groups[len(groups)-1].ID
		err = l.write(func(s *session, now time.Time) {
			for _, g := range groups {
				due, rule := r.Deadline(g.Opened, now)
				s.exec("UPDATE message_groups SET due = ?, note = ? WHERE id = ? AND state = 'open'", millis{&due}, rule, g.ID)
			}
		})
	}
	return err
}

func (g *Group) String() string {
	if g.Label == "" {
		return fmt.Sprint("group ", g.ID)
	}
	return fmt.Sprintf("group %d (%s)", g.ID, g.Label)
}

// horizon is the time up to which all that was received has reached the aggregator's groups. No group
// is due before that has passed its deadline, so a backlog or a restart leaves none short.
func (s *session) horizon(r *Rules, now time.Time) time.Time {
	const received = "SELECT (SELECT received FROM interchanges i WHERE i.id = interchange) FROM deliveries WHERE "
	horizon := now
	for _, q := range append([]Queue{r.queue()}, r.Upstream...) {
		attempts, attempt := []string{""}, ""
		for range s.rows("SELECT id FROM attempts WHERE stage = ? AND port = ?", with(q.Stage, q.Port), &attempt) {
			attempts = append(attempts, attempt)
		}
		for _, attempt := range attempts {
			var at time.Time
			if s.row(received+pendingIn+" AND due <= ?"+inOrder+" LIMIT 1", with(q.Stage, q.Port, attempt, millis{&now}), millis{&at}) && at.Before(horizon) {
				horizon = at
			}
		}
	}
	return horizon
}

// finishedOrigins returns the interchanges that open groups wait for, and of which nothing more is on its way.
func (s *session) finishedOrigins(r *Rules) (origins []message.InterchangeID) {
	var origin message.InterchangeID
	for range s.rows("SELECT DISTINCT origin FROM message_groups WHERE whole AND state = 'open' AND aggregator = ?", with(r.Aggregator), &origin) {
		origins = append(origins, origin)
	}
	coming := func(id message.InterchangeID) bool {
		var q Queue
		const inOtherGroups = "state IN ('pending', 'suspended') AND stage = 'aggregate' AND port <> ?"
		for range s.rows("SELECT stage, port FROM deliveries WHERE interchange = ? AND ("+onItsWay+" OR "+inOtherGroups+")",
			with(id, r.Aggregator), &q.Stage, &q.Port) {
			if q == r.queue() || r.upstream(q) {
				return true
			}
		}
		return false
	}
	return slices.DeleteFunc(origins, func(origin message.InterchangeID) bool {
		if coming(origin) {
			return true
		}
		var part message.InterchangeID // that has been split or aggregated out of it; the last is the likeliest
		for range s.rows("SELECT id FROM interchanges WHERE root <> '' AND root = ? AND state = 'published' ORDER BY id DESC", with(origin), &part) {
			if coming(part) {
				return true
			}
		}
		return false
	})
}
