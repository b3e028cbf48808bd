package operator

import (
	"cmp"
	"context"
	"strconv"
	"time"

	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/messagebox"
)

// A Cause is the messages at one port whose failures differ only in position or value.
type Cause struct {
	// Kind selects them. It is empty for pending messages, which are grouped by port alone.
	Kind      string           `json:"kind"`
	Direction messagebox.Stage `json:"direction"`
	Port      string           `json:"port"`
	// Pattern is what their failures have in common, and Cause is that of the message whose ID is First.
	Pattern  string `json:"pattern"`
	Cause    string `json:"cause"`
	Messages int64  `json:"messages"`
	First    string `json:"first"`
	// Number is as in that Message.
	Number int64 `json:"record"`
	// Oldest is when that one was suspended, and Latest when one like it last was.
	Oldest time.Time `json:"oldest,omitzero"`
	Latest time.Time `json:"latest,omitzero"`
}

// Causes are those of suspended messages, the commonest first.
type Causes struct {
	// Messages counts all that are selected, though More says that there are further causes.
	Messages int64   `json:"messages"`
	Causes   []Cause `json:"causes"`
	More     bool    `json:"more"`
}

// kindBase is that in which a kind is written.
const kindBase = 36

// Causes groups the suspended messages that are selected, and returns up to limit of the groups.
func (o *Operator) Causes(ctx context.Context, s Selection, limit int) (*Causes, error) {
	q, err := s.query([]string{"suspended"}, "suspended")
	if err != nil {
		return nil, err
	}
	found := new(Causes)
	err = o.with(func(box *messagebox.Box) error {
		tally, err := box.Tally(ctx, q, cmp.Or(max(0, limit), messagebox.MostCauses))
		if err == nil {
			found.Messages, found.Causes = tally.Messages, viewCauses(box, tally.Causes)
		}
		return err
	})
	if found.More = beyond(found.Messages, found.Causes) > 0; err == nil && found.Messages == 0 {
		err = o.misspelt(&s)
	}
	return found, err
}

// beyond returns how many of some messages have none of the causes.
func beyond(messages int64, causes []Cause) int64 {
	for _, c := range causes {
		messages -= c.Messages
	}
	return messages
}

func viewCauses(box *messagebox.Box, causes []messagebox.Cause) (views []Cause) {
	skimmer := messagebox.Skimmer{Box: box}
	for _, c := range causes {
		d := c.Example
		d.Positions = messagebox.Span(d.Positions[0].From, 1)
		v := Cause{
			Direction: d.Direction(), Port: d.Port, Cause: d.Note, Messages: c.Messages, Latest: c.Latest,
			First: message.ID{Interchange: d.Interchange, Position: d.Positions[0].From, Copy: d.Copy}.String(),
		}
		if v.Number = d.Positions[0].From; d.Stage == messagebox.Receiving { // whose record may have the cause, or its place
			_ = skimmer.Skim(&d, func(m *message.Message, _ int64) { v.Cause, v.Number = m.Cause(d.Note), number(m) }) // the note will do
		}
		if v.Pattern = message.Pattern(v.Cause); d.Kind() != 0 {
			v.Kind, v.Oldest = strconv.FormatInt(d.Kind(), kindBase), d.Changed
		}
		if d.Assorted() { // so that nobody takes the first for a sample of them all
			v.Pattern, v.Cause = message.OwnFault, message.OwnFault+", for causes that may differ; the first is: "+v.Cause
		}
		views = append(views, v)
	}
	return views
}
