package operator

import (
	"bytes"
	"context"
	"errors"
	"io"

	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/messagebox"
	"github.com/sheaf-engine/sheaf/internal/pipeline"
)

// A Verdict is what a message's pipeline makes of an edited body.
type Verdict struct {
	Valid bool   `json:"valid"`
	Fault *Fault `json:"fault,omitzero"`
	// Properties are those that it would have, and Subscribers those that would take it, if it has yet to be routed.
	Properties  map[string]string `json:"properties,omitzero"`
	Subscribers []string          `json:"subscribers,omitzero"`
}

// Validate tries an edited body for the one message selected, and changes nothing. A body that is wrong is no error.
func (o *Operator) Validate(ctx context.Context, s Selection, body []byte) (*Verdict, error) {
	open := func() io.ReadCloser { return io.NopCloser(bytes.NewReader(body)) }
	_, err := o.Resume(ctx, Request{Selection: s, DryRun: true, Body: func(use func(pipeline.Input) error) error { return use(pipeline.Input{Reader: open()}) }})
	if fault, is := errors.AsType[*message.Fault](err); is {
		return &Verdict{Fault: place(ctx, fault, open)}, nil
	}
	return &Verdict{Valid: err == nil}, err
}

// A Correction gives use a new body, once for each subscriber that the message waits at.
type Correction func(use func(pipeline.Input) error) error

// Edited is a correction that is held in memory.
func Edited(body []byte) Correction {
	return func(use func(pipeline.Input) error) error { return use(pipeline.Input{Reader: bytes.NewReader(body)}) }
}

func (o *Operator) correct(ctx context.Context, box *messagebox.Box, op messagebox.Operation, r *Request, selected []messagebox.Delivery) (changed int64, err error) {
	app, err := o.app()
	if err != nil {
		return 0, err
	}
	for _, d := range selected {
		var old message.Message
		if err := box.Read(&d, func(m message.Message) { old = m }); err != nil {
			return changed, err
		}
		err = r.Body(func(body pipeline.Input) error {
			record, err := app.Reread(ctx, &old, body)
			if err != nil {
				return errorf(ErrRefused, "%w\nthe message was left as it was", err)
			} else if r.DryRun {
				return nil
			}
			return box.Correct(op, d, record, body)
		})
		if err != nil {
			return changed, err
		} else if !r.DryRun {
			changed++
		}
	}
	return changed, nil
}
