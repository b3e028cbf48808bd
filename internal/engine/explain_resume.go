package engine

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/sheaf-engine/sheaf/internal/envelope"
	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/messagebox"
	"github.com/sheaf-engine/sheaf/internal/pipeline"
)

// Rehearse says why a message that Reread has passed would fail again where it waits, and changes nothing.
// It returns the subscribers that would take it next. No target is asked, so one may still refuse it.
func (a *App) Rehearse(ctx context.Context, d *messagebox.Delivery, m *message.Message) (next []string, err error) {
	x, t := a.newExplainer(ctx), &trial{routes: map[int]*Interest{}}
	at := slices.IndexFunc(a.subscriptions, func(s subscription) bool { return s.queue == d.Queue })
	switch {
	case d.Stage == messagebox.Receiving:
		if l := a.locationOf(d.Port, m.Interchange.Location); l != nil && l.options.Maps != nil && !m.Mapped {
			if m.Record, err = mapOne(ctx, l.options.Maps.Mapper(), m); err != nil {
				return nil, err
			} else if m.Fault != nil {
				return nil, errors.New(m.Fault.Cause)
			}
		}
		err = x.republish(t, m)
	case d.Direction() == messagebox.Sending && a.port(d.Port) != nil:
		_, err = x.send(a.port(d.Port), *m, true)
	case at < 0 || d.Step != "":
	case d.Stage == messagebox.Processing:
		p := a.subscriptions[at].process
		if err = x.tryProcess(p, t, new(enter(*m))); err != nil && p.validates {
			err = a.placeInvalid(ctx, m, err)
		}
	default:
		ids := identifier{aggregator: a.subscriptions[at].aggregator}
		_, err = ids.identify(m)
	}
	for i := range a.subscriptions {
		if t.routes[i] != nil {
			next = append(next, a.subscriptions[i].queue.String())
		}
	}
	return slices.Compact(next), err
}

// placeInvalid gives a step's failure its place in the body, if it is that the body as it came to the process is not valid.
func (a *App) placeInvalid(ctx context.Context, m *message.Message, failure error) error {
	body := m.Open()
	defer body.Close()
	err := pipeline.Reread(ctx, pipeline.Input{Reader: body}, envelope.Options{Catalog: a.Catalog, Validate: true}, m.Envelope, new(message.Builder))
	if fault, is := errors.AsType[*message.Fault](err); is && strings.Contains(failure.Error(), fault.Cause) {
		fault.Cause = failure.Error()
		return fault
	}
	return failure
}
