package operator

import (
	"bytes"
	"context"
	"io"
	"slices"

	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/messagebox"
	"github.com/sheaf-engine/sheaf/internal/pipeline"
)

// A Record is all that is known of one message.
type Record struct {
	// Message is its form that is suspended, if any is, or else its latest, with detail.
	Message
	// Subscribers are where it stands with each, without detail.
	Subscribers []Message `json:"subscribers"`
	// Corrected means that it has an original which differs.
	Corrected bool `json:"corrected"`
	// Fault is what is wrong with the body of a suspended message, if its pipeline can say.
	Fault *Fault `json:"fault,omitzero"`
}

// A Ref names one message.
type Ref struct {
	ID string
	// Port, unless empty, chooses among its subscribers.
	Port string
	// Original asks for it as it was before any correction.
	Original bool
}

// Record returns one message. The ID of an interchange names its input, if that was kept whole.
func (o *Operator) Record(ctx context.Context, ref Ref) (*Record, error) {
	r := new(Record)
	box, err := o.store()
	if err != nil {
		return nil, errNoMessage
	}
	troubles, err := box.Troubles()
	if err != nil {
		return nil, err
	}
	d, m, err := only(box, Selection{IDs: []string{ref.ID}, Port: ref.Port}, ref.Original, func(d *messagebox.Delivery, m *message.Message) {
		if d.State != messagebox.Resolved || m.Position == 0 {
			r.Subscribers = append(r.Subscribers, view(d, m, m.Size(), troubles))
		}
	})
	if err != nil {
		return nil, err
	}
	r.Message = view(d, m, m.Size(), troubles)
	if err := r.addDetail(ctx, box, m); err != nil {
		return nil, err
	}
	r.Corrected = slices.ContainsFunc(r.History, func(e messagebox.Event) bool { return bytes.HasSuffix([]byte(e.Detail), []byte("corrected body")) })
	if d.State == messagebox.Suspended {
		r.Fault = o.locate(ctx, &r.Message, m)
	}
	return r, nil
}

// WriteBody writes the body of the one message selected, byte for byte, whatever its size.
func (o *Operator) WriteBody(_ context.Context, w io.Writer, s Selection, original bool) error {
	box, err := o.store()
	if err != nil {
		return err
	}
	_, m, err := only(box, s, original, func(*messagebox.Delivery, *message.Message) {})
	if err != nil {
		return err
	}
	return m.WriteBody(w)
}

// only visits each form of the one message selected, and returns the one to show.
func only(box *messagebox.Box, s Selection, original bool, visit func(*messagebox.Delivery, *message.Message)) (
	at *messagebox.Delivery, one *message.Message, err error,
) {
	q, err := s.listingQuery()
	if err != nil {
		return nil, nil, err
	}
	err = each(box, q, original, func(d *messagebox.Delivery, m *message.Message) error {
		if one != nil && (one.Interchange.ID != m.Interchange.ID || one.Position != m.Position) {
			return errorf(ErrUsage, "this needs one message, but there are several; give its ID")
		}
		// The last has any correction, but the form that is suspended is the one to correct.
		if visit(d, m); one == nil || at.State != messagebox.Suspended {
			at, one = d, m
		}
		return nil
	})
	if err == nil && one == nil {
		err = errNoMessage
	}
	return at, one, err
}

// mostShown is how much of a body is shown among other things.
const mostShown = 1 << 20

func (v *Message) addDetail(ctx context.Context, box *messagebox.Box, m *message.Message) error {
	v.Properties = map[string]string{}
	for _, value := range m.Properties() {
		v.Properties[value.Property.Key] = string(value.AppendCanonical(nil))
	}
	events, err := box.History(m.ID())
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(events, func(e messagebox.Event) bool { return e.Detail == message.OwnFault }); i >= 0 {
		original, err := box.Original(m.ID())
		if err != nil {
			return err
		}
		events[i].Detail = original.Cause(message.OwnFault)
	}
	v.History = append([]messagebox.Event{{Time: v.Received, Port: m.Interchange.Port, What: "received", Detail: "received from " + v.Source}}, events...)
	if m.Interchange.Location == "" { // an aggregate
		v.History[0].What, v.History[0].Detail = "aggregated", v.Source
	}
	if v.State == messagebox.Delivered {
		v.History = append(v.History, messagebox.Event{Time: v.Changed, Port: v.Port, What: "delivered", Detail: "delivered to " + v.Receipt})
	}
	if v.State == messagebox.Consumed {
		v.History = append(v.History, messagebox.Event{Time: v.Changed, Port: v.Port, What: "consumed", Detail: v.Receipt})
	}
	body := m.Open()
	defer body.Close()
	text, _ := pipeline.Input{Reader: body}.Text(ctx)
	start, err := io.ReadAll(io.LimitReader(text, mostShown))
	if v.Cut = err != nil || len(start) == mostShown; bytes.IndexByte(start, 0) >= 0 {
		start, v.Cut = nil, true
	}
	v.Body = new(string(start))
	return nil
}
