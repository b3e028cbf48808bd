package messagebox

import (
	"time"

	"github.com/sheaf-engine/sheaf/internal/message"
)

// A Receipt ties a stored interchange to its input for as long as the source has any trace of that.
type Receipt struct {
	Interchange    message.InterchangeID
	Port, Location string
	State          ReceiptState
	Data           []byte
	// Doubt, when the interchange is published, suspends all of it with this cause.
	Doubt string
}

// A ReceiptState is how far an input has been handed over.
type ReceiptState string

// The states. Only Stored is unpublished.
const (
	Stored    ReceiptState = "stored"    // the source has not been asked
	Kept      ReceiptState = "kept"      // the source cannot give it up yet
	Taken     ReceiptState = "taken"     // the source has only to tidy up
	Withdrawn ReceiptState = "withdrawn" // the source no longer has what was read
	Released  ReceiptState = "released"
)

// Receipts returns all that are outstanding, oldest first.
func (b *Box) Receipts() (all []Receipt, err error) {
	err = b.read(func(s *session) {
		var r Receipt
		for range s.rows("SELECT interchange, port, location, state, receipt FROM receipts ORDER BY interchange", nil,
			&r.Interchange, &r.Port, &r.Location, &r.State, &r.Data) {
			all = append(all, r)
		}
	})
	return all, err
}

// Advance records receipts' new states. An unpublished interchange is published, in the
// order given, or if it was withdrawn discarded. It returns the ports that have new messages.
func (l *Lease) Advance(receipts []Receipt) (ports map[string]bool, err error) {
	ports = map[string]bool{}
	return ports, l.write(func(s *session, now time.Time) {
		for _, r := range receipts {
			if r.State == Kept || r.State == Taken {
				s.publish(r.Interchange, r.Doubt, now, ports)
				s.exec("UPDATE receipts SET state = ? WHERE interchange = ?", r.State, r.Interchange)
				continue
			}
			if s.exec("DELETE FROM receipts WHERE interchange = ?", r.Interchange); r.State == Withdrawn {
				s.exec("UPDATE interchanges SET state = 'discarded' WHERE id = ? AND state = 'stored'", r.Interchange)
			}
		}
	})
}

// publish is finished, and ports filled in, by the end of the transaction.
func (s *session) publish(id message.InterchangeID, doubt string, now time.Time, ports map[string]bool) {
	var a Arrival
	var parent, root string
	found := false
	s.ask("UPDATE interchanges SET state = 'published' WHERE id = ? AND state = 'stored' RETURNING port, location, records, parent, root",
		with(id), with(&a.Port, &a.Location, &a.Records, &parent, &root), func() { found = true })
	s.then(func() {
		if !found {
			return
		}
		s.meterArrival(a, parent, root)
		if doubt != "" {
			s.exec("UPDATE deliveries SET state = ?, note = ? WHERE interchange = ? AND state = ?", held+Suspended, doubt, id, held+Pending)
		}
		s.exec("UPDATE deliveries SET state = replace(state, ?, ''), sequence = ?, changed = ? WHERE interchange = ?", held, s.serial(), millis{&now}, id)
		d := Delivery{Interchange: id}
		s.ask("SELECT stage, port, state, kind, records FROM deliveries WHERE interchange = ?",
			with(id), with(&d.Stage, &d.Port, &d.State, &d.kind, &d.records), func() {
				if ports[d.Port] = true; d.State == Suspended {
					s.meter.Suspended += d.records
				}
				if d.kind != 0 {
					s.meter.count(&d, d.records)
				}
			})
		for more := doubt != ""; more; {
			more = s.classify()
		}
	})
}

func (s *session) meterArrival(a Arrival, parent, root string) {
	if parent == "" {
		a.Interchanges = 1
	}
	if root == "" {
		s.meter.arrive(a)
	}
}
