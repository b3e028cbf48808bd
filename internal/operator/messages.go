package operator

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/messagebox"
)

// A Message is one message for one subscriber.
type Message struct {
	ID          string `json:"id"`
	Interchange string `json:"interchange"`
	// Position is its record's number, or 0 for an input that is kept whole.
	Position int64  `json:"position"`
	Source   string `json:"source"`
	// Line and Column are where in the source its fault is, if that is known.
	Line      int64            `json:"line,omitzero"`
	Column    int64            `json:"column,omitzero"`
	Received  time.Time        `json:"received"`
	Type      string           `json:"type"`
	Size      int64            `json:"size"`
	Direction messagebox.Stage `json:"direction"`
	Port      string           `json:"port"`
	// Trail is the processes and aggregators that it has come through.
	Trail   []string         `json:"trail,omitzero"`
	Via     string           `json:"via,omitzero"`
	State   messagebox.State `json:"state"`
	Changed time.Time        `json:"changed"`
	Due     time.Time        `json:"due,omitzero"`
	// Cause is why it has not been delivered, and Receipt where it was.
	Cause   string `json:"cause,omitzero"`
	Receipt string `json:"receipt,omitzero"`

	// The rest are there only if detail was asked for.
	Properties map[string]string  `json:"properties,omitzero"`
	History    []messagebox.Event `json:"history,omitzero"`
	Body       *string            `json:"body,omitzero"`
	// Cut means that Body, which has been decoded to UTF-8, is only the start.
	Cut bool `json:"cut,omitzero"`
}

// A Listing asks for messages: the newest interchange first, and each in order.
type Listing struct {
	Selection
	Page
	// Detail adds context, history and body. Original gives messages as they were before any correction.
	Detail, Original bool
	// Progress, unless nil, is told several times a second how far a search has got.
	Progress func(Progress)
}

// Progress counts the messages that a search has looked at, out of about how many, and those that it has found.
type Progress struct {
	Read  int64 `json:"read"`
	Total int64 `json:"total"`
	Found int64 `json:"found"`
}

// Messages are a page of them.
type Messages struct {
	Messages []Message `json:"messages"`
	Paging
}

// Messages returns what Search visits.
func (o *Operator) Messages(ctx context.Context, l Listing) (page *Messages, err error) {
	page = new(Messages)
	page.Paging, err = o.Search(ctx, l, func(m *Message) error {
		page.Messages = append(page.Messages, *m)
		return nil
	})
	return page, err
}

// Search visits messages as it finds them, until the page is full or ctx ends.
func (o *Operator) Search(ctx context.Context, l Listing, visit func(*Message) error) (paging Paging, err error) {
	q, err := l.listingQuery()
	if err != nil {
		return paging, err
	}
	skip, _ := strconv.Atoi(l.After)
	if l.Limit > 0 {
		q.Limit = int64(skip + l.probe())
	}
	found := 0
	err = o.with(func(box *messagebox.Box) error {
		troubles, err := box.Troubles()
		if err != nil {
			return err
		}
		return each(box, q, l.Original, func(d *messagebox.Delivery, m *message.Message) error {
			if found++; found <= skip || d.State == messagebox.Resolved && m.Position > 0 {
				return nil
			} else if l.Limit > 0 && found > skip+l.Limit {
				paging = Paging{true, strconv.Itoa(skip + l.Limit)}
				return nil
			}
			v := view(d, m, m.Size(), troubles)
			if l.Detail {
				if err := v.addDetail(ctx, box, m); err != nil {
					return err
				}
			}
			return visit(&v)
		})
	})
	if err == nil && found == 0 && len(l.IDs) > 0 {
		err = errNoMessage
	} else if err == nil && found == 0 {
		err = o.misspelt(&l.Selection)
	}
	return paging, err
}

func (s *Selection) listingQuery() (messagebox.Query, error) {
	q, err := s.query(ListedStates(), ListedStates()...)
	if len(s.IDs) > 0 && len(s.States) == 0 {
		q.States = append(q.States, messagebox.Resolved) // an input that was resumed is still there to see
	}
	return q, err
}

func each(box *messagebox.Box, q messagebox.Query, original bool, visit func(*messagebox.Delivery, *message.Message) error) error {
	return box.Search(q, func(d messagebox.Delivery) (err error) {
		readErr := box.Read(&d, func(m message.Message) {
			if err == nil && original {
				m, err = box.Original(m.ID())
				m.Failure, m.Copy = d.Failure, d.Copy
			}
			if err == nil {
				err = visit(&d, &m)
			}
		})
		return errors.Join(readErr, err)
	})
}

func view(d *messagebox.Delivery, m *message.Message, size int64, troubles []messagebox.Trouble) Message {
	v := Message{
		ID: m.ID().String(), Interchange: d.Interchange.GUID(), Position: m.Position, Source: m.Interchange.Source, Received: m.Interchange.Received,
		Type: m.Type, Size: size, Direction: d.Direction(), Port: d.Port, Via: d.Via, State: d.State, Changed: d.Changed, Cause: m.Cause(d.Note),
	}
	if m.Fault != nil && m.Fault.Located {
		v.Line, v.Column = m.Fault.Line(), m.Fault.Column()
	}
	if d.Trail != "" {
		v.Trail = d.Trail.Hops()
	}
	if d.State == messagebox.Delivered || d.State == messagebox.Consumed {
		v.Cause, v.Receipt = "", d.Note
	}
	if d.State == messagebox.Pending {
		v.Due = d.Due
	}
	for _, t := range troubles {
		if d.State == messagebox.Pending && d.Tries == 0 && d.Convoy == "" && t.Of == d.Queue.String() {
			v.Cause = t.Of + ": " + t.Cause
		}
	}
	return v
}
