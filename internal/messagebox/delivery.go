package messagebox

import (
	"database/sql/driver"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/sheaf-engine/sheaf/internal/message"
)

// A Stage is what a message waits for.
type Stage string

// The stages.
const (
	Receiving   Stage = "receive" // a receive port's pipeline and routing, once more
	Sending     Stage = "send"
	Backup      Stage = "backup"
	Processing  Stage = "process"
	Aggregating Stage = "aggregate"
)

// A State is how far a message has got with one subscriber.
//
//	pending ---> delivered, consumed, resolved or terminated
//	 |    ^                                         ^
//	 v    | resume                                  | terminate
//	suspended --------------------------------------+
type State string

// The states.
const (
	Pending    State = "pending"
	Suspended  State = "suspended"
	Delivered  State = "delivered"
	Terminated State = "terminated"
	// Consumed is for a process or an aggregator what Delivered is for a send port.
	Consumed State = "consumed"
	// Resolved ends the receiving stage, or a process's steps up to a call: other deliveries now account for the message.
	Resolved State = "resolved"

	// held goes before the state of a delivery whose interchange is not yet published.
	held = "held "
)

// A Queue is where messages wait for one transport of a port, a process or an aggregator.
type Queue struct {
	Stage Stage
	Port  string
}

// String is also the name of the lease under which the queue is served.
func (q Queue) String() string {
	switch q.Stage {
	case Backup:
		return "send port " + q.Port + ", backup"
	case Processing:
		return message.ProcessHop + q.Port
	case Aggregating:
		return message.AggregatorHop + q.Port
	default:
		return string(q.Stage) + " port " + q.Port
	}
}

// A Delivery is the records of one chunk that are in one state for one subscriber.
type Delivery struct {
	Interchange message.InterchangeID
	Positions   Positions
	Queue
	// Via is the send port group that subscribed, or empty.
	Via string
	// Copy is as in a message's ID.
	Copy  int
	Trail message.Trail
	// Convoy is the key under which a process has held it up, or names the suspended group that it is in.
	Convoy string
	// Step names the call of a process that it is the request or the reply of. A request has that process as its Caller.
	Step, Caller string
	State        State
	Tries        int
	Due          time.Time
	// Note is why it failed or, once delivered, the target's receipt.
	Note    string
	Failure *message.Failure
	// Event, if set, is entered in the history with the Note when the delivery is stored.
	Event string
	// Like is one of the causes for which a Note of OwnFault stands, if they have one pattern. Only its kind is stored.
	Like string
	// Words are those of all such causes. They are stored with a new row, whose records can then only become fewer, and are never read.
	Words string

	// These are set by the store.
	Sequence int64
	Changed  time.Time
	id       int64
	chunk    chunkRef
	ahead    *chunk // that, if it has been read ahead
	attempt  string
	row
}

// A row is what was stored of a delivery when it was read, whatever has been made of it since.
type row struct {
	first, records int64
	kind, stamp    int64
}

// parked stands in for the attempt of a pending delivery that none may claim.
const parked = "-"

// Park keeps a delivery pending, but out of its queue: it is in a group, or behind another message of its convoy.
func (d *Delivery) Park() { d.State, d.attempt = Pending, parked }

type chunkRef struct{ id, records, size int64 }

// share is about how many of its chunk's bytes n records take.
func (c chunkRef) share(n int64) int64 { return c.size * n / c.records }

// fields pairs with deliveryColumns, for reading and for writing.
func (d *Delivery) fields() []any {
	return []any{
		&d.Interchange, &d.chunk.id, &d.chunk.records, &d.chunk.size, &d.Sequence, &d.Positions, &d.Stage, &d.Port, &d.Via, &d.Copy,
		&d.Trail, &d.Convoy, &d.Step, &d.Caller,
		&d.State, &d.attempt, &d.Tries, millis{&d.Due}, millis{&d.Changed}, &d.Note, asJSON[*message.Failure]{&d.Failure},
		&d.kind, &d.stamp, &d.first, &d.records,
	}
}

const deliveryColumns = "interchange, chunk, chunk_records, chunk_size, sequence, positions, " +
	"stage, port, via, copy, trail, convoy, step, caller, state, attempt, tries, due, changed, note, failure, kind, stamp, first, records"

var (
	insertDelivery = "INSERT INTO deliveries (" + deliveryColumns + ", last, way, words, id) VALUES (?" + strings.Repeat(", ?", 28) + ")"
	updateDelivery = "UPDATE deliveries SET (" + deliveryColumns + ", last, way) = (?" + strings.Repeat(", ?", 26) + ") WHERE id = ?"
)

// deliveries yields those that a condition selects.
func (s *session) deliveries(where string, args ...any) func(yield func(Delivery) bool) {
	return func(yield func(Delivery) bool) {
		var d Delivery
		for range s.rows("SELECT "+deliveryColumns+", id FROM deliveries WHERE "+where, args, append(d.fields(), &d.id)...) {
			if !yield(d) {
				return
			}
		}
	}
}

// askDelivery fills in a delivery, by the next drain.
func (s *session) askDelivery(id int64, d *Delivery) {
	s.ask("SELECT "+deliveryColumns+", id FROM deliveries WHERE id = ?", with(id), append(d.fields(), &d.id), nil)
}

// put writes a delivery, over the row with its id if it has one. For operators, the row has its Kind,
// its way, and a stamp: the serial number at which it came to its state, which a retry does not change.
func (s *session) put(d Delivery, now time.Time) {
	if d.Event != "" {
		d.Changed = now
		s.exec("INSERT INTO events (interchange, first, last, positions, at, port, what, detail) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
			d.Interchange, d.Positions[0].From, d.Positions.last(), d.Positions, millis{new(now)}, d.Port, d.Event, d.Note)
	}
	if d.State == Delivered || d.State == Consumed || d.State == Terminated {
		d.Changed, d.Convoy = now, ""
		s.tally(d.Queue, d.State, d.Positions.Count())
	}
	if d.State == Suspended && d.Event == "suspended" {
		s.meter.Suspended += d.Positions.Count()
	}
	if d.stamp == 0 || d.Event != "" && (d.State != Pending || d.Tries == 0) {
		d.stamp = s.serial()
	}
	if d.id != 0 && d.kind != 0 {
		s.meter.count(&d, -d.records)
	}
	if d.kind, d.first, d.records = d.Kind(), d.Positions[0].From, d.Positions.Count(); d.State == Suspended {
		s.meter.count(&d, d.records)
	}
	if s.putting == nil {
		s.putting = newDeliveryRow()
	}
	r := s.putting
	if r.Delivery, r.last, r.way = d, d.Positions.last(), d.way(); d.id == 0 {
		r.id = s.serial()
		s.exec(insertDelivery, r.insert...)
	} else {
		s.exec(updateDelivery, r.update...)
	}
	r.Delivery = Delivery{}
}

// A deliveryRow has the values of the two statements ready, so that a row allocates nothing.
type deliveryRow struct {
	Delivery
	last, way      int64
	insert, update []any
}

func newDeliveryRow() *deliveryRow {
	r := new(deliveryRow)
	r.insert, r.update = append(r.fields(), &r.last, &r.way, &r.Words, &r.id), append(r.fields(), &r.last, &r.way, &r.id)
	return r
}

func (s *session) tally(q Queue, state State, n int64) {
	if state == Delivered {
		s.meter.Delivered += n
	}
	s.exec("INSERT INTO tallies VALUES (?, ?, ?, ?) ON CONFLICT (stage, port, state) DO UPDATE SET records = tallies.records + excluded.records",
		q.Stage, q.Port, state, n)
}

// replace puts in a delivery's place the parts that it has split into. It refuses to lose or add a record.
func (s *session) replace(whole *Delivery, parts []Delivery, now time.Time) {
	id, count := whole.id, whole.Positions.Count()
	for _, part := range parts {
		if n := part.Positions.Count(); n > 0 {
			part.id, part.records, id, count = id, whole.records, 0, count-n
			s.put(part, now)
		}
	}
	if count != 0 {
		s.fail(fmt.Errorf("the ledger of interchange %s would be out by %d", whole.Interchange.GUID(), count))
	}
}

// millis stores a time, and the zero time as 0.
type millis struct{ *time.Time }

func (m millis) Value() (driver.Value, error) { return m.stored(), nil }

func (m millis) stored() int64 { return max(0, m.UnixMilli()) }

func (m millis) Scan(stored any) error {
	if *m.Time = (time.Time{}); stored != nil && stored != int64(0) {
		n, _ := stored.(int64)
		*m.Time = time.UnixMilli(n).UTC()
	}
	return nil
}

type asJSON[T any] struct{ value *T }

const jsonNull = "null"

func (j asJSON[T]) Value() (driver.Value, error) {
	if v := reflect.ValueOf(j.value).Elem(); v.IsZero() { // as most are
		switch v.Kind() { //nolint:exhaustive // the others are marshalled
		case reflect.Pointer:
			return jsonNull, nil
		case reflect.Slice:
			return "[]", nil
		}
	}
	text, err := json.Marshal(j.value, jsontext.AllowInvalidUTF8(true))
	return string(text), err
}

func (j asJSON[T]) Scan(stored any) error {
	text, _ := stored.(string)
	if *j.value = *new(T); text == jsonNull {
		return nil
	}
	return json.Unmarshal([]byte(text), j.value)
}
