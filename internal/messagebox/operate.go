package messagebox

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/sheaf-engine/sheaf/internal/message"
)

// An Operation is an operator's change to messages that are pending or suspended.
type Operation struct {
	// Change is its record, whose Count grows as it is applied.
	Change
	// event and detail are entered in the messages' history.
	event, detail string
	edit          func(*Delivery)
}

// Resume sends messages on from where they stopped, with their retries renewed. If port is not empty, it takes them over.
func Resume(who, subject, port string) *Operation {
	detail := "resumed by " + who
	if port != "" {
		detail, subject = detail+", to "+port, subject+", to "+port
	}
	return &Operation{Change{Who: who, What: "resumed", Subject: subject}, "resumed", detail, func(d *Delivery) {
		if d.State, d.Stage, d.Tries, d.Due = Pending, d.Direction(), 0, (time.Time{}); port != "" && port != d.Port {
			d.Port, d.Via = port, d.Port // so that it stays apart from the copy that the new port may have had
		}
	}}
}

// Terminate gives messages up.
func Terminate(who, subject string) *Operation {
	return &Operation{Change{Who: who, What: "terminated", Subject: subject}, "terminated", "terminated by " + who, func(d *Delivery) { d.State = Terminated }}
}

// A target is a row to be changed, in the order of publication.
type target struct {
	place
	id, chunk, messages int64
	// only is those of its positions that are selected, unless all are.
	only Positions
}

const (
	mostTargets = 1 << 15 // that are held at once
	mostApplied = 1024    // in one transaction, unless that would part a chunk
)

// Apply changes the messages that a query with a mark selects, in memory that does not grow with their number.
// It leaves out those that have moved on, are being sent, or are in a group that is not suspended.
func (b *Box) Apply(ctx context.Context, op *Operation, q Query) error {
	v, err := b.sieve(&q)
	if err != nil {
		return err
	}
	// A running engine starts on each page at once, so they go in order and never part a chunk.
	var page []target
	along := map[int64]bool{} // deliveries that have gone with another of their group
	for t, err := range v.targets {
		if err = cmp.Or(err, ctx.Err()); err == nil && len(page) >= mostApplied && t.chunk != page[len(page)-1].chunk {
			err, page = b.applyPage(op, page, q.AsOf, along), page[:0]
		}
		if page = append(page, t); err != nil {
			return err
		}
	}
	return b.applyPage(op, page, q.AsOf, along)
}

func (b *Box) applyPage(op *Operation, page []target, mark int64, along map[int64]bool) error {
	return b.operate(&op.Change, func(s *session, now time.Time) (n int64) {
		for _, t := range page {
			if whole, picked, rest := s.single(t.id, t.only, mark); len(picked.Positions) > 0 {
				for _, other := range s.change(&whole, op.on(picked), rest, now) {
					along[other.id] = true
				}
				n += picked.Positions.Count()
			} else if along[t.id] {
				n += t.messages
			}
		}
		return n
	})
}

// targets yields the rows that hold selected messages.
func (v *sieve) targets(yield func(target, error) bool) {
	all, err := v.inSequence()
	for _, where := range all {
		for after, more := (target{}), true; more && err == nil; {
			var found []target
			found, err = v.targetsAfter(where, after)
			for _, after = range found {
				if err = v.aim(&after); err != nil {
					break
				} else if after.messages > 0 && !yield(after, nil) {
					return
				}
			}
			more = len(found) == mostTargets
		}
	}
	if err != nil {
		yield(target{}, err)
	}
}

// inSequence returns one condition or, if interchanges are named, one for each in the order of their publication.
func (v *sieve) inSequence() (all []condition, err error) {
	if len(v.names) == 0 {
		return []condition{v.where}, nil
	}
	sequences := map[message.InterchangeID]int64{}
	err = v.Box.read(func(s *session) {
		for id := range v.names {
			var sequence int64
			s.row("SELECT sequence FROM deliveries WHERE interchange = ? LIMIT 1", with(id), &sequence)
			sequences[id] = sequence
		}
	})
	for _, id := range slices.SortedFunc(maps.Keys(sequences), func(a, b message.InterchangeID) int { return cmp.Compare(sequences[a], sequences[b]) }) {
		all = append(all, v.within(id))
	}
	return all, err
}

func (v *sieve) targetsAfter(where condition, after target) (found []target, err error) {
	where.and("(sequence, first, id) > (?, ?, ?)"+inOrder+" LIMIT ?", after.sequence, after.position, after.id, mostTargets)
	err = v.Box.read(func(s *session) {
		var t target
		for range s.rows("SELECT sequence, first, id, chunk, records FROM deliveries WHERE "+where.text, where.args,
			&t.sequence, &t.position, &t.id, &t.chunk, &t.messages) {
			found = append(found, t)
		}
	})
	return found, err
}

// aim narrows a target to what is selected of it.
func (v *sieve) aim(t *target) error {
	if v.Test == nil && v.Cause == "" && !slices.ContainsFunc(v.IDs, func(id message.ID) bool { return id.Position > 0 }) {
		return nil
	}
	var d Delivery
	err := v.Box.read(func(s *session) { d = s.delivery(t.id) })
	if err == nil {
		err = v.sift(&d)
	}
	t.only, t.messages = d.Positions, d.Positions.Count()
	return err
}

func (op *Operation) on(d Delivery) Delivery {
	if d.attempt = ""; d.Stage == Aggregating {
		d.Convoy = ""
	}
	op.edit(&d)
	d.Event, d.Note = op.event, op.detail
	return d
}

// single reads a selected row again, and splits off what is still there to change: some positions, or with nil all.
func (s *session) single(id int64, only Positions, mark int64) (whole, picked, rest Delivery) {
	whole = s.delivery(id)
	free := whole.attempt == "" || whole.attempt == parked && whole.Stage == Processing
	if whole.stamp > mark || whole.State != Pending && whole.State != Suspended || !free {
		return whole, picked, rest
	}
	picked, rest = whole, whole
	if rest.Positions = nil; only != nil {
		rest.Positions = whole.Positions.Minus(only)
		picked.Positions = whole.Positions.Minus(rest.Positions)
	}
	return whole, picked, rest
}

// ErrMovedOn means that a message is no longer as it was found.
var ErrMovedOn = errors.New("the message has moved on since it was found; look at it again")

// CorrectedDetail ends the detail of the event of a correction.
const CorrectedDetail = ", with a corrected body"

// Correct applies an operation to one message and gives it a new form. The old one is kept.
// That is a record or, for a message that no pipeline has read, the bytes of body.
func (b *Box) Correct(op *Operation, selected Delivery, record *message.Chunk, body io.Reader) (err error) {
	d := &Draft{
		Interchange: message.Interchange{ID: selected.Interchange},
		lease:       &Lease{box: b},
		room:        func(need int) error { return b.Room(0, need) },
	}
	var p *Parcel
	if record != nil {
		p = Pack(selected.Positions, *record)
	} else {
		p, err = d.PackBody(selected.Positions[0].From, body)
	}
	if err = errors.Join(err, d.land()); err != nil {
		return err
	}
	moved := false
	op.What = "corrected"
	err = b.operate(&op.Change, func(s *session, now time.Time) int64 {
		whole, picked, rest := s.single(selected.id, selected.Positions, selected.stamp)
		if moved = len(picked.Positions) == 0; moved {
			return 0
		}
		d.put(s, d.waiting, "storing", 0, now)
		picked = op.on(picked)
		picked.Note += CorrectedDetail
		picked.chunk = s.store(p, whole, "")
		s.change(&whole, picked, rest, now)
		return 1
	})
	if err == nil && moved {
		return ErrMovedOn
	}
	return err
}
