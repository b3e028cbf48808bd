package operator

import (
	"context"
	"slices"
	"time"

	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/messagebox"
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

// A Cause is the messages at one port whose failures differ only in position or value.
type Cause struct {
	// Kind selects them.
	Kind      string           `json:"kind"`
	Direction messagebox.Stage `json:"direction"`
	Port      string           `json:"port"`
	// Pattern is what their failures have in common, and Cause is that of the message whose ID is First.
	Pattern  string `json:"pattern"`
	Cause    string `json:"cause"`
	Messages int64  `json:"messages"`
	First    string `json:"first"`
	// Oldest and Latest are when they came to their state.
	Oldest time.Time `json:"oldest"`
	Latest time.Time `json:"latest"`
}

// Causes are those of suspended messages, the commonest first.
type Causes struct {
	// Messages counts all that are selected, though More says that there are further causes.
	Messages int64   `json:"messages"`
	Causes   []Cause `json:"causes"`
	More     bool    `json:"more"`
}

// Causes groups the suspended messages that are selected, and returns up to limit of the groups.
func (o *Operator) Causes(ctx context.Context, s Selection, _ int) (*Causes, error) {
	out, err := o.Terminate(ctx, Request{Selection: s, All: true, DryRun: true})
	return &Causes{Messages: out.Selected, Causes: out.Groups}, err
}

// Resume sends messages on from where they stopped. With an error, the outcome says how many had been.
func (o *Operator) Resume(ctx context.Context, r Request) (*Outcome, error) {
	return o.change(ctx, &r, messagebox.Resume(actor(ctx), r.To))
}

// Terminate gives messages up for good.
func (o *Operator) Terminate(ctx context.Context, r Request) (*Outcome, error) {
	return o.change(ctx, &r, messagebox.Terminate(actor(ctx)))
}

func (o *Operator) change(ctx context.Context, r *Request, op messagebox.Operation) (*Outcome, error) {
	out := &Outcome{DryRun: r.DryRun}
	q, err := r.query(ChangedStates(), "suspended")
	if err != nil {
		return out, err
	}
	return out, o.with(func(box *messagebox.Box) error {
		var selected []messagebox.Delivery
		err := box.Search(q, func(d messagebox.Delivery) error {
			n := d.Positions.Count()
			selected, out.Selected = append(selected, d), out.Selected+n
			if i := slices.IndexFunc(out.Groups, func(g Cause) bool { return g.Port == d.Port && g.Cause == d.Note }); i >= 0 {
				out.Groups[i].Messages += n
			} else if len(out.Groups) < 20 {
				out.Groups = append(out.Groups, Cause{"", d.Direction(), d.Port, d.Note, d.Note, n,
					message.ID{Interchange: d.Interchange, Position: d.Positions[0].From}.String(), d.Changed, d.Changed})
			}
			return nil
		})
		switch out.Running = box.Running(); {
		case err != nil:
		case r.Body != nil:
			out.Changed, err = o.correct(ctx, box, op, r, selected)
		case !r.DryRun:
			out.Changed, err = box.Apply(op, selected)
		}
		return err
	})
}
