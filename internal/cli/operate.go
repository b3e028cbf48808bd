package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sheaf-engine/sheaf/internal/operator"
)

// operation is what resume and terminate share.
type operation struct {
	output
	operator.Request
	verb string // in the past tense
}

type change func(*operator.Operator, context.Context, operator.Request) (*operator.Outcome, error)

func (o *operation) add(cmd *cobra.Command, verb string, apply change) {
	o.verb = verb
	o.output.add(cmd)
	addSelection(cmd, &o.Selection, operator.ChangedStates(), "suspended")
	cmd.Flags().BoolVar(&o.All, "all", false, "select every message in the state")
	cmd.Flags().BoolVarP(&o.DryRun, "dry-run", "n", false, "say what would be "+verb+", and change nothing")
	cmd.Flags().StringVar(&o.Preview, "preview", "", "leave out what has come since the dry run that gave this `MARK`")
	cmd.RunE = operate(func(ctx context.Context, op *operator.Operator, ids []string) error {
		o.IDs, o.All = ids, o.All || cmd.Flags().Changed("state")
		if !o.All && !o.Narrowed() {
			return usagef("say which messages: give their IDs, or select with --port, --interchange, --property or --cause, or use --all")
		}
		return o.conclude(apply(op, ctx, o.Request))
	})
}

func (o *operation) conclude(r *operator.Outcome, err error) error {
	if err != nil {
		return err
	}
	if err := o.print(r, func() string { return o.describe(r) }); err != nil || len(r.Missed) == 0 {
		return err
	}
	return fmt.Errorf("found no %s message for %s; sheaf messages shows where each stands", strings.Join(o.States, " or "), strings.Join(r.Missed, ", "))
}

func (o *operation) describe(r *operator.Outcome) string {
	if r.DryRun {
		if r.Selected == 0 {
			return "no message would be " + o.verb + "\n"
		}
		causes := describeCauses(r.Groups)
		if others := r.Others(); others > 0 {
			causes += fmt.Sprintf("and %d with other causes\n", others)
		}
		return fmt.Sprintf("%s%s would be %s\nto leave out any that come later, add --preview %s\n", causes, plural(r.Selected, "message"), o.verb, r.Preview)
	}
	text := plural(r.Changed, "message") + " " + o.verb
	if left := r.Left(); left != "" {
		text += "; " + left + ", for which there is sheaf groups"
	}
	if o.verb == "resumed" && r.Changed > 0 && !r.Running {
		text += ", to go on at the next sheaf run"
	}
	return text + "\n"
}
