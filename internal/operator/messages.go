package operator

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/messagebox"
)

// A Message is one message for one subscriber.
type Message struct {
	ID          string `json:"id"`
	Interchange string `json:"interchange"`
	// Position is its record's number, or 0 for an input that is kept whole.
	Position int64 `json:"position"`
	// Number is Position, but for a bad record that had another in its source, as one that is rejected ahead of grouping does.
	Number int64  `json:"record"`
	Source string `json:"source"`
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
	if q.After, err = messagebox.ParseCursor(l.After); err != nil && l.After != "" {
		return paging, l.misread()
	}
	if len(l.IDs) == 0 { // or else some of what is found is not listed
		q.Limit = int64(l.probe())
	}
	var last messagebox.Cursor
	var progress Progress
	err = o.with(func(box *messagebox.Box) error {
		troubles, err := box.Troubles()
		if err != nil {
			return err
		}
		list := func(d *messagebox.Delivery, m *message.Message, size int64) error {
			if d.State == messagebox.Resolved && m.Position > 0 {
				return nil
			} else if l.Limit > 0 && progress.Found == int64(l.Limit) {
				return errPageFull
			}
			v := view(d, m, size, troubles)
			if l.Detail {
				if err := v.addDetail(ctx, box, m); err != nil {
					return err
				}
			}
			progress.Found, last = progress.Found+1, d.Cursor(m.Position)
			return visit(&v)
		}
		if q.Passed = reporter(box, q, &progress, l.Progress); l.Detail || l.Original {
			return each(ctx, box, q, l.Original, func(d *messagebox.Delivery, m *message.Message) error { return list(d, m, m.Size()) })
		}
		return skim(ctx, box, q, list)
	})
	if errors.Is(err, errPageFull) {
		return Paging{true, last.String()}, nil
	}
	if err == nil && progress.Found == 0 && l.After == "" {
		if len(l.IDs) > 0 {
			return paging, errNoMessage
		}
		err = o.misspelt(&l.Selection)
	}
	return paging, err
}

var errPageFull = errors.New("the page is full")

// reporter keeps count of a search, and tells of it. One that is soon over is spared working out its total.
func reporter(box *messagebox.Box, q messagebox.Query, p *Progress, tell func(Progress)) func(passed int64) {
	const interval = 150 * time.Millisecond
	told := time.Now()
	return func(passed int64) {
		if tell != nil && time.Since(told) > interval {
			if p.Total == 0 {
				p.Total, _ = box.Extent(q) // the search will meet any failure too
			}
			p.Total, told = max(p.Total, p.Read+passed), time.Now()
			tell(*p)
		}
		p.Read += passed
	}
}

func (s *Selection) listingQuery() (messagebox.Query, error) {
	q, err := s.query(ListedStates(), ListedStates()...)
	if len(s.IDs) > 0 && len(s.States) == 0 {
		q.States = append(q.States, messagebox.Resolved) // an input that was resumed is still there to see
	}
	return q, err
}

// each visits the selected messages, whole.
func each(ctx context.Context, box *messagebox.Box, q messagebox.Query, original bool, visit func(*messagebox.Delivery, *message.Message) error) error {
	return box.Search(ctx, q, func(d messagebox.Delivery) (err error) {
		readErr := box.Read(&d, func(m message.Message) {
			if err == nil && original {
				m, err = box.Original(m.ID())
				m.Failure, m.Copy = d.Failure, d.Copy
			}
			if err == nil {
				err = visit(&d, &m)
			}
		})
		return cmp.Or(err, box.UnlessPurged(&d, readErr))
	})
}

// skim is each without the bodies.
func skim(ctx context.Context, box *messagebox.Box, q messagebox.Query, visit func(d *messagebox.Delivery, m *message.Message, size int64) error) error {
	skimmer := messagebox.Skimmer{Box: box}
	return box.Search(ctx, q, func(d messagebox.Delivery) (err error) {
		readErr := skimmer.Skim(&d, func(m *message.Message, size int64) {
			if err == nil {
				err = visit(&d, m, size)
			}
		})
		return cmp.Or(err, box.UnlessPurged(&d, readErr))
	})
}

func number(m *message.Message) int64 {
	if m.Position > 0 && m.Fault != nil && m.Fault.Record > 0 {
		return m.Fault.Record
	}
	return m.Position
}

func view(d *messagebox.Delivery, m *message.Message, size int64, troubles []messagebox.Trouble) Message {
	v := Message{
		ID: m.ID().String(), Interchange: d.Interchange.GUID(), Position: m.Position, Number: number(m),
		Source: m.Interchange.Source, Received: m.Interchange.Received,
		Type: m.Type, Size: size, Direction: d.Direction(), Port: d.Port, Via: d.Via, State: d.State, Changed: d.Changed, Cause: m.Cause(d.Note),
	}
	fault := m.Fault
	if m.Position == 0 && d.State == messagebox.Suspended {
		fault = parseFault(strings.TrimPrefix(d.Note, v.Source+":"))
	}
	if fault != nil && fault.Located {
		v.Line, v.Column = fault.Line(), fault.Column()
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
