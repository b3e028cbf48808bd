package messagebox

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/spool"
)

// sortedMembers holds the members of many closed groups in temporary files, in the order in which they go out. Each chunk
// is read once to make it, and nothing in the store depends on it.
//
// An entry is a run of one group's members. Its key is the group and then what stretch.before compares. Its value is a delivery, the
// run, and the records. Without records, they are read from that delivery; with them, it is just one that gives the same context.
type sortedMembers struct {
	box     *Box
	byGroup spool.Sorter
	next    spool.Source
	entry   spool.Entry // the first that has not been visited
	// contexts are those of the deliveries that were met lately.
	contexts map[int64]*holder

	// These serve while it is filled.
	like       *holder
	loaded     int64
	chunk      *chunk // of that ID, or nil if it is damaged
	bodies     []byte
	key, value []byte
}

const mostContexts = 4096

func newSortedMembers(box *Box) *sortedMembers {
	return &sortedMembers{box: box, byGroup: spool.Sorter{Budget: sortBudget}, contexts: map[int64]*holder{}}
}

// fill sorts the members of all the helpings that follow a group.
func (m *sortedMembers) fill(ctx context.Context, after int64, helping func(*session, int64) ([]*Group, bool)) (err error) {
	pieces := newPieceSorter()
	defer pieces.Close()
	for more := true; more && err == nil; {
		err = cmp.Or(ctx.Err(), m.box.snapshot(func(s *session) {
			var groups []*Group
			groups, more = helping(s, after)
			for _, g := range groups {
				s.fail(pieces.add(g.ID, s.pieces(g)))
				after = g.ID
			}
		}))
	}
	if err == nil {
		err = m.addAll(ctx, pieces)
	}
	if m.chunk, m.bodies = nil, nil; err == nil {
		m.next, err = m.byGroup.Sorted()
	}
	if err == nil {
		m.entry, err = m.next()
	}
	return err
}

func (m *sortedMembers) holder(delivery int64) (h *holder, err error) {
	err = m.box.read(func(s *session) { h = s.holders([][]piece{{{delivery: delivery}}})[delivery] })
	return h, err
}

// addAll takes small deliveries last, a chunk at a time: groups that were suspended have one each in every chunk.
func (m *sortedMembers) addAll(ctx context.Context, pieces *pieceSorter) error {
	small := newPieceSorter()
	defer small.Close()
	err := pieces.each(func(delivery int64, claims []claim) error {
		h, err := m.holder(delivery)
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		} else if scattered*h.Positions.Count() >= h.chunk.records {
			return m.add(h, claims)
		}
		for _, c := range claims {
			err = cmp.Or(err, small.Add(appendNumbers(nil, h.chunk.id, delivery), appendNumbers(nil, c.group), c.positions.encode()))
		}
		return err
	})
	if err != nil {
		return err
	}
	return small.each(func(delivery int64, claims []claim) error {
		h, err := m.holder(delivery)
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		return m.add(h, claims)
	})
}

// add sorts the members that are in one delivery.
func (m *sortedMembers) add(h *holder, claims []claim) (err error) {
	if l := m.like; l == nil || l.Interchange != h.Interchange || l.Copy != h.Copy || l.Trail != h.Trail || l.Failure != h.Failure {
		m.like = h
	}
	if m.loaded != h.chunk.id && slices.ContainsFunc(claims, func(c claim) bool { return slices.ContainsFunc(c.positions, h.isSliver) }) {
		if m.chunk, err = m.box.load(h.chunk.id, &m.bodies); err != nil && !errors.Is(err, ErrDamaged) { // damage is met again, and blamed on its groups
			return err
		}
		m.loaded = h.chunk.id
	}
	for _, claim := range claims {
		for _, run := range claim.positions {
			m.key = append(append(appendNumbers(m.key[:0], claim.group), cmp.Or(h.origin.Root, h.Interchange)...), 0)
			m.key = appendNumbers(appendNumbers(m.key, h.origin.Place...), run.From)
			if m.value = appendNumbers(m.value[:0], h.id, run.From, run.To); m.chunk != nil && h.isSliver(run) {
				from, _ := slices.BinarySearch(m.chunk.positions, run.From)
				m.value = appendNumbers(m.value[:0], m.like.id, run.From, run.To)
				m.value = message.Codec{}.Append(m.value, message.Chunk{Records: m.chunk.records[from:][:run.To-run.From]})
			}
			if err := m.byGroup.Add(m.key, m.value); err != nil {
				return err
			}
		}
	}
	return nil
}

// isSliver reports whether a run is so little of its chunk that it is worth copying. A large body never is, as it has its chunk to itself.
func (h *holder) isSliver(run Run) bool { return scattered*(run.To-run.From) < h.chunk.records }

// each visits the members of the next groups, and returns those groups that it has any of.
func (m *sortedMembers) each(groups []*Group, visit func(Lot) error) (known []*Group, err error) {
	for _, g := range groups {
		for m.entry != nil && number(m.entry.Key()) <= g.ID && err == nil {
			if number(m.entry.Key()) == g.ID {
				if len(known) == 0 || known[len(known)-1] != g {
					known = append(known, g)
				}
				err = m.visit(g, visit)
			}
			if err == nil {
				m.entry, err = m.next()
			}
		}
	}
	return known, err
}

func (m *sortedMembers) visit(g *Group, visit func(Lot) error) error {
	value := m.entry.Value()
	h, err := m.context(number(value))
	if err != nil {
		return err
	}
	lot, d := Lot{Group: g}, h.Delivery
	if d.Positions = (Positions{{number(value[8:]), number(value[16:])}}); len(value) > 24 {
		records := message.Codec{Counterpart: m.box.Counterpart}.Read(slices.Clone(value[24:])).Records
		for i := range records {
			lot.Members = append(lot.Members, d.message(&records[i], &h.origin, d.Positions[0].From+int64(i), nil))
		}
	} else if err := m.box.Read(&d, func(m message.Message) { lot.Members = append(lot.Members, m) }); errors.Is(err, ErrDamaged) {
		lot.Damage = err
	} else if err != nil {
		return err
	}
	return visit(lot)
}

func (m *sortedMembers) context(delivery int64) (h *holder, err error) {
	if h = m.contexts[delivery]; h != nil {
		return h, nil
	} else if len(m.contexts) == mostContexts {
		clear(m.contexts)
	}
	if h, err = m.holder(delivery); err == nil {
		h.Positions, m.contexts[delivery] = nil, h
	}
	return h, err
}

// A pieceSorter brings together the pieces of each delivery, however many there are. A key ends in the delivery.
type pieceSorter struct{ spool.Sorter }

// sortBudget is the memory of each sort.
const sortBudget = 16 << 20

func newPieceSorter() *pieceSorter { return &pieceSorter{spool.Sorter{Budget: sortBudget}} }

func (p *pieceSorter) add(group int64, pieces []piece) (err error) {
	var key, owner [8]byte
	binary.BigEndian.PutUint64(owner[:], uint64(group))
	for _, piece := range pieces {
		binary.BigEndian.PutUint64(key[:], uint64(piece.delivery))
		err = cmp.Or(err, p.Add(key[:], owner[:], piece.positions.encode()))
	}
	return err
}

// A claim is the positions that a group has in a delivery.
type claim struct {
	group     int64
	positions Positions
}

func claimed(claims []claim) Positions {
	var runs []Run
	for _, c := range claims {
		runs = append(runs, c.positions...)
	}
	return Merge(runs)
}

func (p *pieceSorter) each(visit func(delivery int64, claims []claim) error) error {
	next, err := p.Sorted()
	if err != nil {
		return err
	}
	var claims []claim
	e, err := next()
	for e != nil && err == nil {
		delivery, c := deliveryOf(e), claim{group: number(e.Value())}
		if err = c.positions.Scan(e.Value()[8:]); err != nil {
			return err
		}
		claims = append(claims, c)
		if e, err = next(); err == nil && (e == nil || deliveryOf(e) != delivery) {
			err, claims = visit(delivery, claims), claims[:0]
		}
	}
	return err
}

func deliveryOf(e spool.Entry) int64 { return number(e.Key()[len(e.Key())-8:]) }

func number(data []byte) int64 { return int64(binary.BigEndian.Uint64(data)) }

func appendNumbers(data []byte, numbers ...int64) []byte {
	for _, n := range numbers {
		data = binary.BigEndian.AppendUint64(data, uint64(n))
	}
	return data
}
