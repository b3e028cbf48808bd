package operator

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"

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
	// Preview, in a Request, leaves the message alone if anything has become of it since it was read.
	Preview string `json:"preview"`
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
	var r *Record
	err := o.with(func(box *messagebox.Box) (err error) {
		r, err = o.record(ctx, box, ref)
		return err
	})
	if err == nil && r == nil {
		err = errNoMessage
	}
	return r, err
}

func (o *Operator) record(ctx context.Context, box *messagebox.Box, ref Ref) (*Record, error) {
	troubles, err := box.Troubles()
	if err != nil {
		return nil, err
	}
	mark, err := box.Mark() // first, so that it covers nothing that is not shown
	if err != nil {
		return nil, err
	}
	app, _ := o.app() // without it no fault is found, but all else can be shown
	r := &Record{Preview: strconv.FormatInt(mark, 10)}
	f, err := only(ctx, box, Selection{IDs: []string{ref.ID}, Port: ref.Port}, ref.Original, func(d *messagebox.Delivery, m *message.Message) {
		if d.State != messagebox.Resolved || m.Position == 0 {
			r.Subscribers = append(r.Subscribers, view(d, m, m.Size(), troubles))
		}
	})
	if err != nil {
		return nil, err
	}
	r.Message = view(&f.Delivery, &f.message, f.message.Size(), troubles)
	if err := r.addDetail(ctx, box, &f.message); err != nil {
		return nil, err
	}
	r.Corrected = slices.ContainsFunc(r.History, func(e messagebox.Event) bool { return strings.HasSuffix(e.Detail, messagebox.CorrectedDetail) })
	if app != nil && (f.State == messagebox.Suspended || ref.Original && f.message.Fault != nil) {
		r.Fault = locate(ctx, app, f)
	}
	return r, nil
}

// WriteBody writes the body of the one message selected, byte for byte, whatever its size.
func (o *Operator) WriteBody(ctx context.Context, w io.Writer, s Selection, original bool) error {
	err := o.withStore(func(box *messagebox.Box) error {
		f, err := only(ctx, box, s, original, func(*messagebox.Delivery, *message.Message) {})
		if err != nil {
			return err
		}
		return f.message.WriteBody(w)
	})
	if errors.Is(err, messagebox.ErrNoStore) {
		return classified{err, ErrNotFound}
	}
	return err
}

// only visits each form of the one message selected, and returns the one to show.
func only(ctx context.Context, box *messagebox.Box, s Selection, original bool, visit func(*messagebox.Delivery, *message.Message)) (f *form, err error) {
	q, err := s.listingQuery()
	if err != nil {
		return nil, err
	}
	// The form that is suspended is the one to correct. Failing that, the latest has any correction.
	rank := func(d *messagebox.Delivery) int {
		return map[messagebox.State]int{messagebox.Suspended: 1, messagebox.Resolved: -1}[d.State]
	}
	err = each(ctx, box, q, original, func(d *messagebox.Delivery, m *message.Message) error {
		if f != nil && (f.Interchange != d.Interchange || f.message.Position != m.Position) {
			return errorf(ErrUsage, "this needs one message, but there are several; give its ID")
		}
		if visit(d, m); f == nil || cmp.Or(cmp.Compare(rank(d), rank(&f.Delivery)), d.CompareForms(&f.Delivery)) >= 0 {
			f = &form{*d, *m}
		}
		return nil
	})
	if err == nil && f == nil {
		err = errNoMessage
	}
	return f, err
}

func properties(m *message.Message) map[string]string {
	all := map[string]string{}
	for _, value := range m.Properties() {
		all[value.Property.Key] = string(value.AppendCanonical(nil))
	}
	return all
}

// mostShown is how much of a body is shown among other things.
const mostShown = 1 << 20

func (v *Message) addDetail(ctx context.Context, box *messagebox.Box, m *message.Message) error {
	v.Properties = properties(m)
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
