package operator

import (
	"bytes"
	"context"
	"errors"
	"io"

	"github.com/sheaf-engine/sheaf/internal/engine"
	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/messagebox"
	"github.com/sheaf-engine/sheaf/internal/pipeline"
	"github.com/sheaf-engine/sheaf/internal/spelling"
)

// A Correction gives use a new body. It is called once for each subscriber that the message waits at, which uses counts.
type Correction func(uses int, use func(pipeline.Input) error) error

// Edited is a correction that is held in memory.
func Edited(body []byte) Correction {
	return func(_ int, use func(pipeline.Input) error) error {
		return use(pipeline.Input{Reader: bytes.NewReader(body)})
	}
}

// Correct resumes the one message selected with an edited body, and fails if there is none. A preview is as in a Request.
func (o *Operator) Correct(ctx context.Context, s Selection, preview string, body []byte) (*Outcome, error) {
	out, err := o.Resume(ctx, Request{Selection: s, Preview: preview, Body: Edited(body)})
	if err == nil && out.Changed == 0 && preview != "" {
		err = classified{messagebox.ErrMovedOn, ErrRefused}
	} else if err == nil && out.Changed == 0 {
		err = errNothingToCorrect
	}
	return out, err
}

var errNothingToCorrect = classified{errors.New("found no such message waiting to be corrected; it may have been resumed or terminated"), ErrNotFound}

// A form is a message as it waits at one subscriber.
type form struct {
	messagebox.Delivery
	message message.Message
}

// forms returns those of the one message that is to be corrected.
func forms(ctx context.Context, box *messagebox.Box, q messagebox.Query) (all []form, err error) {
	err = each(ctx, box, q, false, func(d *messagebox.Delivery, m *message.Message) error {
		switch all = append(all, form{*d, *m}); {
		case d.Interchange != all[0].Interchange || m.Position != all[0].message.Position:
			return errorf(ErrUsage, "a corrected body is for one message, but several are selected; give its ID")
		case d.Trail != all[0].Trail:
			return errorf(ErrUsage, "the message is selected in several forms, as a process has published it again; choose one by its port")
		}
		return nil
	})
	return all, err
}

func (o *Operator) correct(ctx context.Context, box *messagebox.Box, op *messagebox.Operation, q messagebox.Query, r *Request) error {
	app, err := o.app()
	if err != nil {
		return err
	}
	selected, err := forms(ctx, box, q)
	for i := 0; err == nil && i < len(selected); i++ {
		f := &selected[i]
		op.Subject = "message " + f.message.ID().String() + " at " + f.Port + spelling.Prefixed(", to ", r.To)
		err = r.Body(len(selected), func(body pipeline.Input) error {
			record, err := app.Reread(ctx, &f.message, body)
			if err != nil {
				return errorf(ErrRefused, "%w\nthe message was left as it was", err)
			} else if r.DryRun {
				return nil
			}
			return box.Correct(op, f.Delivery, record, body)
		})
	}
	if errors.Is(err, messagebox.ErrMovedOn) {
		return classified{err, ErrRefused}
	}
	return err
}

// A Verdict is what would become of an edited body.
type Verdict struct {
	Valid bool   `json:"valid"`
	Fault *Fault `json:"fault,omitzero"`
	// Properties are those that it would have, and Subscribers those that would take it next.
	Properties  map[string]string `json:"properties,omitzero"`
	Subscribers []string          `json:"subscribers,omitzero"`
}

// Validate tries an edited body for the one message selected, in its pipeline and then where it waits, and
// changes nothing. A body that is wrong is no error. No target is asked, so one may still refuse it.
func (o *Operator) Validate(ctx context.Context, s Selection, body []byte) (*Verdict, error) {
	q, err := s.query(ChangedStates(), "suspended")
	if err != nil {
		return nil, err
	}
	app, err := o.app()
	if err != nil {
		return nil, err
	}
	var selected []form
	err = o.with(func(box *messagebox.Box) (err error) {
		selected, err = forms(ctx, box, q)
		return err
	})
	if err != nil {
		return nil, err
	} else if len(selected) == 0 {
		return nil, errNothingToCorrect
	}
	v := new(Verdict)
	for _, f := range selected {
		if v = judge(ctx, app, &f, body); !v.Valid {
			break
		}
	}
	return v, ctx.Err()
}

func judge(ctx context.Context, app *engine.App, f *form, body []byte) *Verdict {
	v, m := new(Verdict), f.message
	open := func() io.ReadCloser { return io.NopCloser(bytes.NewReader(body)) }
	record, err := app.Reread(ctx, &m, pipeline.Input{Reader: open()})
	switch m.Large = nil; {
	case err != nil:
	case m.Position == 0 && f.Stage == messagebox.Receiving:
		v.Subscribers, err = judgeInput(ctx, app, f.Port+"/"+m.Interchange.Location, open())
	default:
		if m.Record = (&message.Record{Body: body}); record != nil {
			m.Record = &record.Records[0]
		}
		v.Properties = properties(&m)
		v.Subscribers, err = app.Rehearse(ctx, &f.Delivery, &m)
	}
	if v.Valid = err == nil; err != nil {
		v.Fault = place(ctx, err, open)
	}
	return v
}

// judgeInput is for an input that was suspended whole.
func judgeInput(ctx context.Context, app *engine.App, location string, body io.Reader) (subscribers []string, err error) {
	x, err := app.Explain(ctx, pipeline.Input{Reader: body}, "", location)
	switch {
	case err != nil:
		return nil, err
	case x.Refusal != "":
		return nil, parseFault(x.Refusal)
	case len(x.Faults) > 0:
		return nil, parseFault(x.Faults[0])
	}
	for _, s := range x.Subscriptions {
		if s.Hit > 0 {
			subscribers = append(subscribers, messagebox.Queue{Stage: s.Direction, Port: s.Port}.String())
		}
	}
	return subscribers, nil
}
