package messagebox

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/sheaf-engine/sheaf/internal/message"
)

// A GroupQuery selects groups. What is left zero selects all.
type GroupQuery struct {
	IDs        []int64
	Aggregator string
	State      GroupState
	// Origin is the interchange that all their members come from.
	Origin message.InterchangeID
	// MostMembers leaves out of a change those that have more.
	MostMembers int64
	// After is the ID at which the last page ended.
	After int64
	// Limit is the most to select.
	Limit int
}

// A GroupReport is a group, and the positions in its origin that it is known to lack.
type GroupReport struct {
	*Group
	Gaps Positions
}

const chosenGroups = "? IN ('', aggregator) AND ? IN ('', state) AND ? IN ('', origin) AND id > ?"

// Groups returns those that are selected, oldest first.
func (b *Box) Groups(q GroupQuery) (reports []GroupReport, err error) {
	err = b.snapshot(func(s *session) {
		var groups []*Group
		for _, id := range s.groupIDs(q) {
			groups = append(groups, s.groups("id = ?", id)...)
		}
		finder := s.gapFinder(func(q Queue) bool { return q.Stage != Aggregating })
		for _, g := range groups {
			reports = append(reports, GroupReport{g, finder.gaps(g)})
		}
	})
	return reports, err
}

// GroupIDs is Groups for when there may be too many to hold.
func (b *Box) GroupIDs(q GroupQuery) (ids []int64, err error) {
	err = b.snapshot(func(s *session) { ids = s.groupIDs(q) })
	return ids, err
}

func (s *session) groupIDs(q GroupQuery) (ids []int64) {
	var id int64
	for _, id := range slices.Compact(slices.Sorted(slices.Values(q.IDs))) {
		if s.row("SELECT 1 FROM message_groups WHERE "+chosenGroups+" AND id = ?", with(q.Aggregator, q.State, q.Origin, q.After, id), new(int64)) {
			ids = append(ids, id)
		}
	}
	if len(q.IDs) > 0 {
		return ids[:min(len(ids), cmp.Or(q.Limit, math.MaxInt))]
	}
	for range s.rows("SELECT id FROM message_groups WHERE "+chosenGroups+" ORDER BY id LIMIT ?",
		with(q.Aggregator, q.State, q.Origin, q.After, cmp.Or(q.Limit, math.MaxInt)), &id) {
		ids = append(ids, id)
	}
	return ids
}

// Release closes the groups that a query names as they stand, to be published. The change counts those that had not moved on.
func (b *Box) Release(c *Change, q GroupQuery) error {
	return b.changeGroups(c, q, func(s *session, groups []*Group, now time.Time) {
		for _, g := range groups {
			s.release(g, "released by "+c.Who, now)
		}
	})
}

func (s *session) release(g *Group, note string, now time.Time) {
	for _, d := range s.suspendedIn(g) {
		d.Park()
		d.Convoy, d.Event, d.Note = "", "released", note
		s.put(d, now)
		g.addPiece(piece{d.id, d.Positions})
	}
	if g.Key != "" { // one that had closed has been marked already
		g.Partial = g.Short()
	}
	g.close("release")
	s.putGroup(g)
}

// change replaces a delivery with the part that an operator has changed, and the rest. If that resumes a member of
// a group that had closed, the others go along, or it would come out as a group of its own. It returns their deliveries.
func (s *session) change(whole *Delivery, changed, rest Delivery, now time.Time) (along []Delivery) {
	g, returns := s.groupOf(whole), changed.State == Pending && changed.Queue == whole.Queue
	// Part of a count cannot be admitted again, as the count has gone on without it.
	stays := g != nil && g.Key == "" && returns && g.Members < g.Expected
	if stays {
		changed.State, changed.Convoy = Suspended, whole.Convoy
	}
	if s.replace(whole, []Delivery{changed, rest}, now); g == nil {
		return nil
	}
	switch {
	case stays:
		along = s.suspendedIn(g)
		s.release(g, "released, as a member was resumed", now)
	case g.Key == "" && returns:
		along = s.suspendedIn(g)
		s.reopen(g, "resumed, with another member of its group", now)
		s.deleteGroups(g)
	case g.Members == changed.Positions.Count() && (!returns || !g.continues()):
		s.deleteGroups(g)
	default:
		s.exec("UPDATE message_groups SET members = members - ?, partial = ? WHERE id = ?", changed.Positions.Count(), g.Key == "", g.ID)
	}
	return along
}

// Cancel terminates the members of the groups that a query names. The change counts the groups that had not moved on.
func (b *Box) Cancel(c *Change, q GroupQuery) error {
	terminate := func(g *Group, d *Delivery) {
		d.State, d.Event, d.Note = Terminated, "terminated", "terminated by "+c.Who+", who cancelled "+g.String()
	}
	return b.changeGroups(c, q, func(s *session, groups []*Group, now time.Time) {
		for _, g := range groups {
			for _, d := range s.suspendedIn(g) {
				terminate(g, &d)
				s.put(d, now)
			}
		}
		s.unpark(groups, now, apart(terminate))
		s.deleteGroups(groups...)
	})
}

// changeGroups leaves out those that are closed, which an engine may be assembling, and those that the query no longer selects.
func (b *Box) changeGroups(c *Change, q GroupQuery, change func(*session, []*Group, time.Time)) error {
	for page := range slices.Chunk(q.IDs, mostGroups) {
		err := b.operate(c, func(s *session, now time.Time) int64 {
			var groups []*Group
			for _, id := range page {
				groups = append(groups, s.groups("id = ? AND state <> 'closed' AND ? IN ('', state) AND members <= ?",
					id, q.State, cmp.Or(q.MostMembers, math.MaxInt64))...)
			}
			change(s, groups, now)
			return int64(len(groups))
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// SuspendStrays suspends some of the groups of aggregators that are not served, and returns them.
func (l *Lease) SuspendStrays(served func(Queue) bool, cause func(Queue) string) (groups []*Group, err error) {
	var names []string
	err = l.box.read(func(s *session) {
		var name string
		for range s.rows("SELECT DISTINCT aggregator FROM message_groups WHERE state <> 'suspended'", nil, &name) {
			names = append(names, name)
		}
	})
	if names = slices.DeleteFunc(names, func(name string) bool { return served(Queue{Aggregating, name}) }); err != nil || len(names) == 0 {
		return nil, err
	}
	gone := names[0]
	err = l.write(func(s *session, now time.Time) {
		groups = s.groups("aggregator = ? AND state <> 'suspended' LIMIT ?", gone, mostGroups)
		for _, g := range groups {
			g.Note = cause(g.queue())
		}
		s.suspendGroups(groups, now)
	})
	return groups, err
}

// GroupCounts are of all aggregators. Those that wait to be assembled count as open.
type GroupCounts struct {
	Open      int64 `json:"open"`
	Suspended int64 `json:"suspended"`
}

// GroupCounts counts them.
func (b *Box) GroupCounts() (c GroupCounts, err error) {
	err = b.read(func(s *session) { c = s.groupCounts() })
	return c, err
}

func (s *session) groupCounts() (c GroupCounts) {
	s.row("SELECT count(*) FILTER (WHERE state <> 'suspended'), count(*) FILTER (WHERE state = 'suspended') FROM message_groups", nil, &c.Open, &c.Suspended)
	return c
}
