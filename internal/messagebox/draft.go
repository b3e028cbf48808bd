package messagebox

import (
	"cmp"
	"errors"
	"sync"
	"time"

	"github.com/sheaf-engine/sheaf/internal/message"
)

// A Draft is an interchange on its way in. It is written as it grows, but no
// subscriber sees any of it until all of it is published.
type Draft struct {
	Interchange message.Interchange
	// Receipt is its source's.
	Receipt []byte
	Records int64

	lease  *Lease // whose host is empty for an operator
	room   func(need int) error
	fields []any // once it is sealed

	mu      sync.Mutex
	size    int
	waiting load
	flight  chan error // of the load that is being written
}

// A load is what a draft writes in one transaction.
type load struct {
	parcels []*Parcel
	parts   []part
	size    int
}

type part struct {
	body   string
	number int
	data   []byte
}

const (
	// LoadSize is about how many bytes are gathered before they are written.
	LoadSize = 4 << 20
	partSize = 1 << 20
)

// Draft begins an interchange. Room is asked before each load is written.
func (l *Lease) Draft(i message.Interchange, room func(need int) error) *Draft {
	return &Draft{Interchange: i, lease: l, room: room}
}

// Add adds a parcel. Goroutines may add at once, in any order.
func (d *Draft) Add(p *Parcel) error {
	size := len(p.context)
	for _, segment := range p.data {
		size += len(segment)
	}
	for i := range p.Deliveries {
		size += 512 + 16*len(p.Deliveries[i].Positions) + len(p.Deliveries[i].Note)
	}
	return d.grow(size, func() { d.waiting.parcels = append(d.waiting.parcels, p) })
}

// AddAll adds consecutive chunks, together with their deliveries.
func (d *Draft) AddAll(deliveries []Delivery, chunks ...message.Chunk) error {
	for _, p := range PackFor(deliveries, chunks) {
		if err := d.Add(p); err != nil {
			return err
		}
	}
	return nil
}

func (d *Draft) grow(size int, add func()) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	add()
	d.size += size
	if d.waiting.size += size; d.waiting.size < LoadSize {
		return nil
	}
	if err := d.land(); err != nil {
		return err
	}
	if err := d.room(d.waiting.size); err != nil {
		return err
	}
	full, flight := d.waiting, make(chan error, 1)
	d.waiting, d.flight = load{}, flight
	go func() {
		flight <- d.lease.submit(&write{stash: func(s *session) { d.putBytes(s, full) }}, func(s *session, now time.Time) { d.put(s, full, "storing", 0, now) })
	}()
	return nil
}

// land waits for what is being written.
func (d *Draft) land() (err error) {
	if d.flight != nil {
		err = <-d.flight
		d.flight <- err
	}
	return err
}

// Size returns about how many bytes it takes in the store.
func (d *Draft) Size() int { return d.size }

const interchangeColumns = "i.id, i.port, i.location, i.adapter, i.address, i.source, i.properties, i.received, i.parent, i.root, i.place"

const insertInterchange = `INSERT INTO interchanges
	(id, port, location, adapter, address, source, properties, received, parent, root, place, state, records, host)
	VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`

func interchangeFields(i *message.Interchange) []any {
	return []any{
		&i.ID, &i.Port, &i.Location, &i.Adapter, &i.Address, &i.Source, asJSON[map[string]string]{&i.Properties}, millis{&i.Received},
		&i.Parent, &i.Root, asJSON[[]int64]{&i.Place},
	}
}

// row returns the values of insertInterchange.
func (d *Draft) row(state string, records int64) []any {
	if d.fields == nil {
		return append(interchangeFields(&d.Interchange), state, records, d.lease.host)
	}
	return append(d.fields, state, records, &d.lease.host)
}

// Seal does some of the work of storing it, so that the one writer need not. The Interchange must not change afterwards.
func (d *Draft) Seal() {
	if d.flight != nil { // whose load may be using it, and beside which this is nothing
		return
	}
	d.fields = append(make([]any, 0, 14), interchangeFields(&d.Interchange)...)
	for i, field := range d.fields {
		if properties, ok := field.(asJSON[map[string]string]); ok {
			d.fields[i], _ = properties.Value() // text cannot fail
		}
	}
}

// put writes a load and moves the interchange on from storing. One that was published or discarded stays so.
func (d *Draft) put(s *session, l load, state string, records int64, now time.Time) {
	s.exec(insertInterchange+` ON CONFLICT (id) DO UPDATE SET state = excluded.state, records = excluded.records WHERE interchanges.state = 'storing'`,
		d.row(state, records)...)
	d.putParts(s, l)
	for _, p := range l.parcels {
		s.store(p, Delivery{Interchange: d.Interchange.ID, Changed: now}, held)
	}
}

// A stash is the bytes that a transaction has stored ahead of the rows that name them.
type stash struct {
	chunks map[*Parcel]chunkRef
	parts  map[*part]bool // the first of each load
}

func (d *Draft) putBytes(s *session, l load) {
	d.putParts(s, l)
	for _, p := range l.parcels {
		s.putChunk(p, d.Interchange.ID)
	}
}

func (d *Draft) putParts(s *session, l load) {
	if len(l.parts) == 0 || s.stashed != nil && s.stashed.parts[&l.parts[0]] {
		return
	} else if s.stashed != nil {
		s.stashed.parts[&l.parts[0]] = true
	}
	for _, p := range l.parts {
		s.putPart(d.Interchange.ID, p)
	}
}

func landAll(drafts []*Draft) (err error) {
	for _, d := range drafts {
		err = errors.Join(err, d.land())
	}
	return err
}

// Store writes the rest of each draft, with its receipt. From then on, only its source's word can discard it.
func (l *Lease) Store(drafts []*Draft) error {
	need := 0
	for _, d := range drafts {
		need += d.waiting.size
	}
	if err := cmp.Or(landAll(drafts), drafts[0].room(need)); err != nil {
		return err
	}
	stash := func(s *session) {
		for _, d := range drafts {
			d.putBytes(s, d.waiting)
		}
	}
	return l.submit(&write{stash: stash}, func(s *session, now time.Time) {
		for _, d := range drafts {
			d.put(s, d.waiting, "stored", d.Records, now)
			s.exec("INSERT INTO receipts VALUES (?, ?, ?, ?, ?)", d.Interchange.ID, d.Interchange.Port, d.Interchange.Location, Stored, d.Receipt)
		}
	})
}

// Abandon discards what was written of drafts that were not stored whole, and reports whether there may be any.
func (l *Lease) Abandon(drafts []*Draft) (written bool, err error) {
	for _, d := range drafts {
		_ = d.land() // whatever it wrote is discarded
		written = written || d.flight != nil
	}
	if !written {
		return false, nil
	}
	return true, l.write(func(s *session, _ time.Time) {
		for _, d := range drafts {
			s.exec("UPDATE interchanges SET state = 'discarded' WHERE id = ? AND state = 'storing'", d.Interchange.ID)
		}
	})
}
