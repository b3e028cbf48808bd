package cli

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/sheaf-engine/sheaf/internal/operator"
)

func newChanges() *cobra.Command {
	var out output
	var page operator.Page
	cmd := &cobra.Command{
		Use:   "changes APP",
		Short: "List what operators have changed, with who and when",
		Long: `List every resume, correction, termination, release, cancellation, stop, start and poll, newest first,
whether it came from a command, the API or the console. The record is kept when messages are purged.`,
		Example: "  sheaf changes billing",
		Args:    takesApp(false),
		RunE: operate(func(_ context.Context, o *operator.Operator, _ []string) error {
			found, err := o.Changes(page)
			if err != nil {
				return err
			}
			return out.print(found, func() string { return describeChanges(found) })
		}),
	}
	out.add(cmd)
	cmd.Flags().IntVar(&page.Limit, "limit", 100, "stop after `N` changes, or with 0 never")
	return cmd
}

func describeChanges(found *operator.Changes) string {
	if len(found.Changes) == 0 {
		report(os.Stderr, "nothing has been changed")
		return ""
	} else if found.More {
		reportMore(len(found.Changes))
	}
	var t table
	t.row("TIME", "WHO", "WHAT", "COUNT", "SUBJECT")
	for _, c := range found.Changes {
		t.row(when(c.Time), c.Who, c.What, c.Count, c.Subject)
	}
	return t.String()
}
