package cli

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sheaf-engine/sheaf/internal/operator"
)

type groupsCommand struct {
	output
	operator.GroupRequest
	release, cancel bool
}

func newGroups() *cobra.Command {
	c := new(groupsCommand)
	cmd := &cobra.Command{
		Use:   "groups APP [GROUP...]",
		Short: "List the groups that aggregators hold, and release or cancel them",
		Long: `List the groups that have not been published, oldest first, with their members, what they lack and
their age. --release publishes groups as they stand, marked as partial if they lack members, and
--cancel terminates their members. Works whether or not the application is running.`,
		Example: `  sheaf groups billing
  sheaf groups billing 17 --release
  sheaf groups billing --state suspended --cancel --dry-run`,
		Args: takesApp(true),
		RunE: operate(c.run),
	}
	c.add(cmd)
	cmd.Flags().StringVar(&c.Aggregator, "aggregator", "", "only the groups of the aggregator `NAME`")
	cmd.Flags().StringVar(&c.State, "state", "", "only groups in this `STATE`: "+strings.Join(operator.GroupStates(), ", "))
	cmd.Flags().StringVar(&c.Interchange, "interchange", "", "only groups whose members all come from the interchange with this `ID`")
	cmd.Flags().IntVar(&c.Limit, "limit", 100, "stop listing after `N` groups, or with 0 never")
	cmd.Flags().BoolVar(&c.release, "release", false, "publish the groups as they stand")
	cmd.Flags().BoolVar(&c.cancel, "cancel", false, "terminate the groups' members")
	cmd.Flags().BoolVar(&c.All, "all", false, "release or cancel every group")
	cmd.Flags().BoolVarP(&c.DryRun, "dry-run", "n", false, "list what would be released or cancelled, and change nothing")
	cmd.MarkFlagsMutuallyExclusive("release", "cancel")
	return cmd
}

func (c *groupsCommand) run(ctx context.Context, o *operator.Operator, ids []string) (err error) {
	for _, text := range ids {
		id, err := strconv.ParseInt(text, 10, 64)
		if c.IDs = append(c.IDs, id); err != nil {
			return usagef("expected a group's number, as sheaf groups lists it, but found %q; to act on one, write: sheaf groups APP 17 --release", text)
		}
	}
	var result *operator.Groups
	switch {
	case !c.release && !c.cancel:
		result, err = o.Groups(c.GroupRequest)
	case !c.All && !c.Narrowed():
		return usagef("say which groups: give their numbers, or select with --aggregator, --interchange or --state, or use --all")
	case c.release:
		result, err = o.Release(ctx, c.GroupRequest)
	default:
		result, err = o.Cancel(ctx, c.GroupRequest)
	}
	if err != nil {
		return err
	}
	return c.print(result, func() string { return c.describe(result) })
}

func (c *groupsCommand) describe(r *operator.Groups) string {
	verb := map[bool]string{true: "released", false: "cancelled"}[c.release]
	switch acts := c.release || c.cancel; {
	case acts && c.DryRun:
		return describeGroups(r) + plural(r.Selected, "group") + " would be " + verb + "\n"
	case acts:
		text := plural(r.Changed, "group") + " " + verb
		if c.release && r.Changed > 0 && !r.Running {
			text += ", to be published at the next sheaf run"
		}
		if r.Changed < r.Selected {
			text += fmt.Sprintf("; %d more had closed or changed meanwhile", r.Selected-r.Changed)
		}
		return text + "\n"
	case len(r.Groups) == 0:
		report(os.Stderr, "no group was found")
	case r.More:
		reportMore(c.Limit)
	}
	return describeGroups(r)
}

func describeGroups(r *operator.Groups) string {
	if len(r.Groups) == 0 {
		return ""
	}
	var t table
	t.row("GROUP", "AGGREGATOR", "STATE", "CORRELATION", "MEMBERS", "MISSING", "AGE", "DUE", "INTERCHANGE", "CAUSE")
	for _, g := range r.Groups {
		members, due := fmt.Sprint(g.Members), ""
		if g.Expected > 0 {
			members += fmt.Sprint(" of ", g.Expected)
		}
		if !g.Due.IsZero() {
			due = when(g.Due)
		}
		t.row(g.ID, g.Aggregator, g.State, g.Correlation, members, g.Gaps, time.Since(g.Opened).Round(time.Second), due, g.Interchange, g.Cause)
	}
	return t.String()
}
