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
		var published []Receipt
		byState := map[ReceiptState][]any{}
		for _, r := range receipts {
			if byState[r.State] = append(byState[r.State], r.Interchange); r.State == Kept || r.State == Taken {
				published = append(published, r)
			}
		}
		s.publish(published, now, ports)
		for state, ids := range byState {
			for list, some := range inLists(ids) {
				if state == Kept || state == Taken {
					s.exec("UPDATE receipts SET state = ? WHERE interchange IN "+list, append(with(state), some...)...)
				} else if s.exec("DELETE FROM receipts WHERE interchange IN "+list, some...); state == Withdrawn {
					s.exec("UPDATE interchanges SET state = 'discarded' WHERE state = 'stored' AND id IN "+list, some...)
				}
			}
		}
	})
}

// publish publishes, in order, those of the receipts' interchanges that are stored. It is finished, and ports filled in, by the end of the transaction.
func (s *session) publish(receipts []Receipt, now time.Time, ports map[string]bool) {
	ids, stored := make([]any, len(receipts)), map[message.InterchangeID]bool{}
	for i := range receipts {
		ids[i] = receipts[i].Interchange
	}
	var a Arrival
	var id message.InterchangeID
	var parent, root string
	for list, some := range inLists(ids) {
		s.ask("UPDATE interchanges SET state = 'published' WHERE state = 'stored' AND id IN "+list+" RETURNING id, port, location, records, parent, root",
			some, with(&id, &a.Port, &a.Location, &a.Records, &parent, &root), func() {
				stored[id] = true
				s.meterArrival(a, parent, root)
			})
	}
	s.then(func() {
		var released []any
		doubted := false
		for _, r := range receipts {
			if !stored[r.Interchange] {
				continue
			} else if r.Doubt != "" {
				s.exec("UPDATE deliveries SET state = ?, note = ? WHERE interchange = ? AND state = ?", held+Suspended, r.Doubt, r.Interchange, held+Pending)
			}
			s.exec("UPDATE deliveries SET state = replace(state, ?, ''), sequence = ?, changed = ? WHERE interchange = ?", held, s.serial(), millis{&now}, r.Interchange)
			released, doubted = append(released, r.Interchange), doubted || r.Doubt != ""
		}
		s.meterDeliveries(released, ports)
		for more := doubted; more; {
			more = s.classify()
		}
	})
}

// meterDeliveries counts those of interchanges that have just been published, and notes their ports.
func (s *session) meterDeliveries(interchanges []any, ports map[string]bool) {
	var d Delivery
	for list, some := range inLists(interchanges) {
		s.ask("SELECT interchange, stage, port, state, kind, records FROM deliveries WHERE interchange IN "+list,
			some, with(&d.Interchange, &d.Stage, &d.Port, &d.State, &d.kind, &d.records), func() {
				if ports[d.Port] = true; d.State == Suspended {
					s.meter.Suspended += d.records
				}
				if d.kind != 0 {
					s.meter.count(&d, d.records)
				}
			})
	}
}

func (s *session) meterArrival(a Arrival, parent, root string) {
	if parent == "" {
		a.Interchanges = 1
	}
	if root == "" {
		s.meter.arrive(a)
	}
}
