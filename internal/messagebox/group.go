package messagebox

import (
	"encoding/binary"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sheaf-engine/sheaf/internal/message"
)

// A GroupState is how far a group has got. A group is deleted once it is published or cancelled.
//
//	open ---> closed ---> published
//	 | ^       | ^
//	 | | member| | release
//	 v |       v |
//	  suspended
type GroupState string

// The states.
const (
	GroupOpen      GroupState = "open"
	GroupClosed    GroupState = "closed" // it takes no more, and waits to be assembled
	GroupSuspended GroupState = "suspended"
)

// A Group is the messages that an aggregator will publish as one. While it is open or closed they
// are in parked deliveries, which many groups may share. While it is suspended they have deliveries of their own.
type Group struct {
	ID         int64
	Aggregator string
	State      GroupState
	Identity
	// Sent counts those of the Expected that earlier groups took, which closed by their size.
	Sent, Members, Bytes int64
	Opened, Due          time.Time
	// Note is what will close it at Due, what did close it, or why it is suspended.
	Note string
	// Partial means that it closed with members missing.
	Partial bool

	pieces  []byte // of its latest members
	spilled bool   // the members table has earlier ones
}

// An Identity is what the members of one group have in common.
type Identity struct {
	// Key tells it from the aggregator's other groups. It is empty once no member may join.
	Key string
	// Label is for people.
	Label string
	// Origin is the interchange that its members come from, unless they may come from any.
	Origin message.InterchangeID
	// Expected is how many it needs, and First the position of the first of them. Zero is unknown.
	First, Expected int64
	// Whole means that it needs all that is to come of its origin.
	Whole bool
}

// Short reports whether a group that has not closed lacks members that it needs.
func (g *Group) Short() bool { return g.Whole || g.Sent+g.Members < g.Expected }

// continues reports whether it waits for the rest of a batch that is cut into parts. It then holds their count, even with no members.
func (g *Group) continues() bool { return g.Key != "" && g.Sent > 0 }

func (g *Group) queue() Queue { return Queue{Aggregating, g.Aggregator} }

// convoy marks the deliveries of a group that is suspended.
func (g *Group) convoy() string { return strconv.FormatInt(g.ID, 10) }

func (g *Group) close(why string) {
	g.State, g.Key, g.Due, g.Note = GroupClosed, "", time.Time{}, why
}

// fields pairs with groupColumns, for reading and for writing.
func (g *Group) fields() []any {
	return []any{
		&g.Aggregator, &g.State, &g.Key, &g.Label, &g.Origin, &g.First, &g.Expected, &g.Whole,
		&g.Sent, &g.Members, &g.Bytes, millis{&g.Opened}, millis{&g.Due}, &g.Note, &g.Partial, &g.pieces, &g.spilled, &g.ID,
	}
}

const groupColumns = "aggregator, state, correlation, label, origin, first, expected, whole, sent, members, bytes, opened, due, note, partial, pieces, spilled"

var (
	insertGroup = "INSERT INTO message_groups (" + groupColumns + ", id) VALUES (?" + strings.Repeat(", ?", 17) + ")"
	updateGroup = "UPDATE message_groups SET (" + groupColumns + ") = (?" + strings.Repeat(", ?", 16) + ") WHERE id = ?"
)

// groups returns those that a condition selects.
func (s *session) groups(where string, args ...any) (all []*Group) {
	var g Group
	for range s.rows("SELECT "+groupColumns+", id FROM message_groups WHERE "+where, args, g.fields()...) {
		all = append(all, new(g))
	}
	return all
}

// mostInline is how many bytes of pieces a group's row holds, so that a member costs the same however many came before.
const mostInline = 512

// putGroup writes a group, over the row with its ID if it has one.
func (s *session) putGroup(g *Group) {
	statement := updateGroup
	if g.ID == 0 {
		g.ID, statement = s.serial(), insertGroup
	}
	if len(g.pieces) > mostInline {
		s.exec("INSERT INTO members (message_group, pieces) VALUES (?, ?)", g.ID, g.pieces)
		g.pieces, g.spilled = nil, true
	}
	s.exec(statement, g.fields()...)
}

func (s *session) deleteGroups(groups ...*Group) {
	ids := make([]any, len(groups))
	for i, g := range groups {
		s.forgetPieces(g)
		ids[i] = g.ID
	}
	for list, some := range inLists(ids) {
		s.exec("DELETE FROM message_groups WHERE id IN "+list, some...)
	}
}

// A piece is the members that a group has in one delivery.
type piece struct {
	delivery  int64
	positions Positions
}

func (g *Group) addPiece(p piece) {
	data := p.positions.encode()
	g.pieces = append(binary.AppendUvarint(binary.AppendUvarint(g.pieces, uint64(p.delivery)), uint64(len(data))), data...)
}

func (s *session) forgetPieces(g *Group) {
	if g.spilled {
		s.exec("DELETE FROM members WHERE message_group = ?", g.ID)
	}
	g.pieces, g.spilled = nil, false
}

// pieces returns a group's members, in no order.
func (s *session) pieces(g *Group) (all []piece) {
	decode := func(data []byte) {
		for len(data) > 0 && s.err == nil {
			delivery, n := binary.Uvarint(data)
			size, m := binary.Uvarint(data[max(n, 0):])
			if n <= 0 || m <= 0 || size > uint64(len(data)-n-m) {
				s.fail(errors.New("the members of a group are damaged"))
				return
			}
			p := piece{delivery: int64(delivery)}
			s.fail(p.positions.Scan(data[n+m:][:size]))
			all, data = append(all, p), data[n+m:][size:]
		}
	}
	for _, d := range s.suspendedIn(g) {
		all = append(all, piece{d.id, d.Positions})
	}
	if g.spilled {
		var data []byte
		for range s.rows("SELECT pieces FROM members WHERE message_group = ?", with(g.ID), &data) {
			decode(data)
		}
	}
	decode(g.pieces)
	return all
}

// suspendedIn returns the deliveries of a group, if it is suspended.
func (s *session) suspendedIn(g *Group) []Delivery {
	if g.State != GroupSuspended {
		return nil
	}
	return slices.Collect(s.deliveries(inConvoy+" AND convoy = ?", Aggregating, g.Aggregator, g.convoy()))
}

// groupOf returns the suspended group that a delivery is in, or nil.
func (s *session) groupOf(d *Delivery) *Group {
	if id, err := strconv.ParseInt(d.Convoy, 10, 64); err == nil && d.Stage == Aggregating {
		for _, g := range s.groups("id = ?", id) {
			return g
		}
	}
	return nil
}

// A portion is a piece, and whose it is.
type portion struct {
	group     *Group
	positions Positions
}

// unpark takes the members of groups out of the deliveries that they are parked in.
// For each of those, divide says what becomes of the groups' portions of it.
func (s *session) unpark(groups []*Group, now time.Time, divide func(like Delivery, portions []portion) []Delivery) {
	byDelivery := map[int64][]portion{}
	for _, g := range groups {
		for _, p := range s.pieces(g) {
			byDelivery[p.delivery] = append(byDelivery[p.delivery], portion{g, p.positions})
		}
		s.forgetPieces(g)
	}
	for _, id := range slices.Sorted(maps.Keys(byDelivery)) {
		var whole Delivery
		s.askDelivery(id, &whole)
		s.then(func() {
			rest, like := whole, whole
			rest.Positions, like.attempt = whole.Positions.Minus(merge(byDelivery[id])), ""
			s.replace(&whole, append([]Delivery{rest}, divide(like, byDelivery[id])...), now) // what stays keeps its id
		})
	}
	s.drain()
}

func merge(portions []portion) Positions {
	var runs []Run
	for _, p := range portions {
		runs = append(runs, p.positions...)
	}
	return Merge(runs)
}

// apart is a divide that gives each portion a delivery of its own.
func apart(fate func(*Group, *Delivery)) func(Delivery, []portion) []Delivery {
	return func(like Delivery, portions []portion) []Delivery {
		parts := make([]Delivery, len(portions))
		for i, p := range portions {
			parts[i] = like
			parts[i].Positions = p.positions
			fate(p.group, &parts[i])
		}
		return parts
	}
}

// suspendGroups suspends the members of each group, with its note as their cause.
func (s *session) suspendGroups(groups []*Group, now time.Time) {
	s.unpark(groups, now, apart(func(g *Group, d *Delivery) {
		d.State, d.Convoy, d.Event, d.Note = Suspended, g.convoy(), "suspended", g.Note
	}))
	for _, g := range groups {
		if g.State, g.Due = GroupSuspended, (time.Time{}); g.Members > 0 || g.continues() {
			s.putGroup(g)
		} else {
			s.deleteGroups(g)
		}
	}
}
