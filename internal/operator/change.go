package operator

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/sheaf-engine/sheaf/internal/messagebox"
	"github.com/sheaf-engine/sheaf/internal/spelling"
)

// A Request is to resume or terminate messages.
type Request struct {
	Selection
	// All must be set to act on a selection that is not narrowed.
	All bool `json:"all,omitzero"`
	// DryRun asks for a preview, and changes nothing.
	DryRun bool `json:"dryRun,omitzero"`
	// Preview, from the outcome of a dry run of the same selection, leaves out whatever has come since.
	Preview string `json:"preview,omitzero"`
	// To hands resumed messages to another port of the same kind.
	To string `json:"to,omitzero"`
	// Body, unless nil, corrects the one message that is resumed. The original is kept.
	Body Correction `json:"-"`
}

// An Outcome is what a request did or, in a dry run, would do.
type Outcome struct {
	DryRun bool `json:"dryRun"`
	// Selected counts messages once for each subscriber. Changed is fewer if some moved on meanwhile.
	Selected int64 `json:"selected"`
	Changed  int64 `json:"changed"`
	// Missed are the IDs that named no message in the right state.
	Missed []string `json:"missed"`
	// Groups are the twenty commonest causes among those selected.
	Groups  []Cause `json:"groups"`
	Running bool    `json:"running"`
	Preview string  `json:"preview,omitzero"`
}

const previewedCauses = 20

// Others counts the messages selected that are in none of the Groups.
func (o *Outcome) Others() int64 { return beyond(o.Selected, o.Groups) }

// Left says what became of the messages that were selected but not changed, if there are any.
func (o *Outcome) Left() string {
	if o.Changed >= o.Selected {
		return ""
	}
	return fmt.Sprintf("%d more had moved on, were being sent, or wait in a group", o.Selected-o.Changed)
}

// Resume sends messages on from where they stopped.
func (o *Operator) Resume(ctx context.Context, r Request) (*Outcome, error) {
	return o.change(ctx, &r, messagebox.Resume(actor(ctx), r.String(), r.To))
}

// Terminate gives messages up for good.
func (o *Operator) Terminate(ctx context.Context, r Request) (*Outcome, error) {
	if r.To != "" || r.Body != nil {
		return nil, errorf(ErrUsage, "only messages that are resumed can be given another port or body")
	}
	return o.change(ctx, &r, messagebox.Terminate(actor(ctx), r.String()))
}

func (r *Request) query() (q messagebox.Query, err error) {
	if !r.All && !r.Narrowed() && !r.DryRun {
		return q, errorf(ErrUsage, "say which messages: give their IDs, or select by port, interchange, property, cause or kind, or ask for all")
	}
	if q, err = r.Selection.query(ChangedStates(), "suspended"); err == nil && r.Preview != "" {
		if q.AsOf, err = strconv.ParseInt(r.Preview, 10, 64); err != nil || q.AsOf <= 0 {
			err = errorf(ErrUsage, "expected the preview that a dry run gave but found %q", r.Preview)
		}
	}
	return q, err
}

// change always counts first, and then touches only what it counted.
func (o *Operator) change(ctx context.Context, r *Request, op *messagebox.Operation) (*Outcome, error) {
	q, err := r.query()
	if err != nil {
		return nil, err
	}
	out, tally := &Outcome{DryRun: r.DryRun}, &messagebox.Tally{Mark: messagebox.FirstMark, Missed: q.IDs}
	err = o.with(func(box *messagebox.Box) (err error) {
		limit := previewedCauses
		if r.To != "" {
			limit = messagebox.MostCauses
		}
		if tally, err = box.Tally(ctx, q, limit); err != nil {
			return err
		}
		q.AsOf, out.Selected, out.Running = tally.Mark, tally.Messages, box.Running()
		out.Groups = viewCauses(box, tally.Causes[:min(len(tally.Causes), previewedCauses)])
		switch err = o.checkHeir(r.To, tally.Causes); {
		case err != nil:
			return err
		case out.Selected == 0:
		case r.Body != nil:
			return o.correct(ctx, box, op, q, r)
		case !r.DryRun:
			return box.Apply(ctx, op, q)
		}
		return nil
	})
	if out.Changed = op.Count; err != nil && out.Changed > 0 {
		return out, fmt.Errorf("%w\n%s had been %s before that", err, spelling.Plural(out.Changed, "message"), op.What)
	} else if err == nil && out.Selected == 0 {
		err = o.misspelt(&r.Selection)
	}
	if err != nil {
		return out, err
	}
	if r.DryRun {
		out.Preview = strconv.FormatInt(tally.Mark, 10)
	}
	for i := 0; r.Interchange == "" && i < len(tally.Missed); i++ {
		out.Missed = append(out.Missed, tally.Missed[i].String())
	}
	return out, nil
}

// checkHeir refuses to hand messages to a port that could not take them.
func (o *Operator) checkHeir(port string, causes []messagebox.Cause) error {
	for i := 0; port != "" && i < len(causes); i++ {
		app, err := o.app()
		if err != nil {
			return err
		} else if d := &causes[i].Example; !slices.Contains(app.Ports(d.Direction()), port) {
			return errorf(ErrRefused, "a message at %s can only go to another of that kind, and there is none named %s; %s",
				messagebox.Queue{Stage: d.Direction(), Port: d.Port}, port, spelling.Advice(port, app.Ports(d.Direction())))
		}
	}
	return nil
}
