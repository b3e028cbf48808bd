package messagebox

import (
	"context"
	"fmt"
	"time"

	"github.com/sheaf-engine/sheaf/internal/message"
)

// A Round works through an aggregator's closed groups, oldest first and as many at a time as memory allows. Close it.
//
// Each helping reads the chunks that its members are in. Where those hold mostly other records, and more helpings would
// read them again, the members of all that are left are sorted once instead.
type Round struct {
	// Groups are the present helping.
	Groups []*Group
	// Waste is how many bytes it has read that were not its members'.
	Waste int64

	lease      *Lease
	aggregator string
	most       int
	after      int64 // the last group that it has had
	reader     *groupReader
	sorted     *sortedMembers // unless nil, stands in for the reader
}

const (
	mostInHelping, helpingSize = 24 << 10, 128 << 20
	// scattered is how many times their own size may be read for some members before sorting them is quicker.
	scattered = 8
)

// Round begins one.
func (l *Lease) Round(aggregator string) *Round {
	return &Round{lease: l, aggregator: aggregator, most: mostInHelping}
}

// Close discards its temporary files.
func (r *Round) Close() {
	if r.sorted != nil {
		r.sorted.byGroup.Close()
	}
}

// helping returns the closed groups that follow one, and whether others may follow those.
func (r *Round) helping(s *session, after int64) (groups []*Group, more bool) {
	groups = s.groups("aggregator = ? AND state = 'closed' AND due = 0 AND id > ? ORDER BY id LIMIT ?", r.aggregator, after, r.most)
	bytes := int64(0)
	for i, g := range groups {
		if bytes += g.Bytes; bytes > helpingSize {
			return groups[:i+1], i+1 < len(groups)
		}
	}
	return groups, len(groups) == r.most
}

// Next finds the next helping, if there is one.
func (r *Round) Next(ctx context.Context) (found bool, err error) {
	box, more := r.lease.box, false
	r.reader = &groupReader{box: box}
	err = box.snapshot(func(s *session) {
		if r.Groups, more = r.helping(s, r.after); r.sorted == nil {
			r.reader.plan(s.stretches(r.Groups))
		}
	})
	if err != nil || len(r.Groups) == 0 {
		return false, err
	}
	if r.Waste += r.reader.chunkBytes - r.reader.memberBytes; more && r.reader.chunkBytes > scattered*r.reader.memberBytes {
		r.reader, r.sorted = nil, newSortedMembers(box)
		err = r.sorted.fill(ctx, r.after, r.helping)
	}
	r.after = r.Groups[len(r.Groups)-1].ID
	return err == nil, err
}

// Read visits the members of the helping, a group at a time and each in order.
// A visitor that takes Lines may be given them for any lot but a group's first.
func (r *Round) Read(takesLines bool, visit func(Lot) error) (err error) {
	if r.sorted == nil {
		r.reader.takesLines = takesLines
		return r.reader.each(visit)
	}
	// One that was released since the sort waits for the next round.
	r.Groups, err = r.sorted.each(r.Groups, visit)
	return err
}

// Dispatch publishes the drafts that hold aggregates, and has them take their groups' members, all at once.
// If those were sorted, Consume must follow the round.
// A group that was not built into an aggregate is suspended, with its note as the cause. It returns the ports that have new messages.
func (r *Round) Dispatch(built map[*Group]message.ID, drafts []*Draft) (ports map[string]bool, err error) {
	if err := landAll(drafts); err != nil {
		return nil, err
	}
	ports = map[string]bool{}
	return ports, r.lease.write(func(s *session, now time.Time) {
		var sent, failed []*Group
		ids := map[*Group]message.ID{}
		for _, g := range r.Groups {
			own := new(*g) // as this may be run again
			if id, ok := built[g]; ok {
				sent, ids[own] = append(sent, own), id
			} else {
				failed = append(failed, own)
			}
		}
		if s.suspendGroups(failed, now); r.sorted != nil {
			s.spend(r.aggregator, sent)
		} else {
			s.unpark(sent, now, consumedBy(ids))
		}
		s.deleteGroups(sent...)
		for _, d := range drafts {
			s.publishDraft(d, now, ports)
		}
	})
}

// consumedBy is a divide that says which aggregate each portion is in.
func consumedBy(ids map[*Group]message.ID) func(Delivery, []portion) []Delivery {
	return func(like Delivery, portions []portion) []Delivery {
		if like.State = Consumed; len(portions) > 8 { // too many for a row each
			like.Positions, like.Note = merge(portions), fmt.Sprintf("in aggregate %s or one of those published with it", ids[portions[0].group])
			return []Delivery{like}
		}
		return apart(func(g *Group, d *Delivery) { d.Note = "in aggregate " + ids[g].String() })(like, portions)
	}
}
