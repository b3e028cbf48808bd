package messagebox

import (
	"cmp"
	"errors"
	"time"

	"github.com/sheaf-engine/sheaf/internal/message"
)

// An Event is something that happened to a message.
type Event struct {
	Time   time.Time `json:"time"`
	Port   string    `json:"port"`
	What   string    `json:"what"`
	Detail string    `json:"detail,omitzero"`
}

// History returns what has gone wrong with a message and what was done about it, oldest first.
func (b *Box) History(id message.ID) (events []Event, err error) {
	err = b.read(func(s *session) {
		var e Event
		var positions Positions
		for range s.rows("SELECT positions, at, port, what, detail FROM events WHERE interchange = ? AND first <= ? AND last >= ? ORDER BY id",
			with(id.Interchange, id.Position, id.Position), &positions, millis{&e.Time}, &e.Port, &e.What, &e.Detail) {
			if positions.Has(id.Position) {
				events = append(events, e)
			}
		}
	})
	return events, err
}

// ErrNoMessage means that an ID names nothing in the store.
var ErrNoMessage = errors.New("there is no such message; it may have been purged")

// CompareForms is above zero if d holds a form of its records that was stored after the other's.
func (d *Delivery) CompareForms(other *Delivery) int { return cmp.Compare(d.chunk.id, other.chunk.id) }

// Original returns a message as it was first stored, before any correction.
func (b *Box) Original(id message.ID) (original message.Message, err error) {
	d := Delivery{Positions: Span(id.Position, 1)}
	err = b.read(func(s *session) {
		var chunk int64
		var positions Positions
		for range s.rows("SELECT id, positions FROM chunks WHERE interchange = ? ORDER BY id", with(id.Interchange), &chunk, &positions) {
			if positions.Has(id.Position) {
				d.chunk.id = chunk
				break
			}
		}
	})
	if err != nil {
		return original, err
	} else if d.chunk.id == 0 {
		return original, ErrNoMessage
	}
	err = b.Read(&d, func(m message.Message) { original = m })
	return original, err
}
