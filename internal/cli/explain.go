package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sheaf-engine/sheaf/internal/operator"
	"github.com/sheaf-engine/sheaf/internal/pipeline"
)

type explainCommand struct {
	readFlags
	mapFlags
	output
	app, location string
}

func newExplain() *cobra.Command {
	c := new(explainCommand)
	cmd := &cobra.Command{
		Use:   "explain {-s SCHEMAS | --at PATH | --app APP} [FILE]",
		Short: "Say what split, or an application, would do with an input, and why",
		Long: `Say which schema matches an input and why, where the cut falls, which records come out and
with what properties, and name likely mistakes with their fixes. With --app, also say which
subscriptions they hit and miss. Changes nothing. The exit status is the one that split would give.`,
		Example: `  sheaf explain -s schemas orders.xml
  sheaf explain -s schemas --recoverable --json orders.xml
  sheaf explain --app billing orders.xml`,
		Args: cobra.MaximumNArgs(1),
		RunE: action(func(cmd *cobra.Command, args []string) error {
			if c.app != "" {
				return c.runApp(cmd.Context(), args)
			}
			return c.run(cmd.Context(), args)
		}),
	}
	c.addDisassembler(cmd)
	c.addMaps(cmd)
	c.add(cmd)
	cmd.Flags().StringVar(&c.app, "app", "", "use the pipeline and the subscriptions of the application in `APP`")
	cmd.Flags().StringVar(&c.location, "location", "", "with --app, drop the input at the receive location `NAME` (default: one that would take it)")
	for flag := range strings.FieldsSeq("schema at recoverable validate allow-unrecognized max-record-size cores map map-batch param map-folder " +
		"group-by header trailer document preserve-header exact-line-breaks") {
		cmd.MarkFlagsMutuallyExclusive("app", flag)
	}
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if c.app == "" && c.location != "" {
			return usagef("--location needs --app")
		} else if c.app == "" && len(c.schemas) == 0 && c.at == "" && c.document == "" {
			return usagef("give the schemas with -s, or say where to cut with --at, or name an application with --app")
		}
		return nil
	}
	return cmd
}

func (c *explainCommand) run(ctx context.Context, args []string) error {
	names, stages, err := c.prepare(args)
	if err != nil {
		return err
	}
	if err := c.addTo(&stages); err != nil {
		return err
	}
	var x *pipeline.Explanation
	err = withProgress(names[0], func(in pipeline.Input) (err error) {
		x, err = pipeline.Explain(ctx, in, stages, nil)
		return err
	})
	if err != nil {
		return err
	}
	return cmp.Or(c.print(x, func() string { return sheetOf(operator.DescribeSplit(x)) }), verdict(x, x.Rejected))
}

// verdict gives the exit status for an input of which some records would fail.
func verdict(x *pipeline.Explanation, failed int64) error {
	switch {
	case x.Refusal != "":
		return &exitError{status: exitFailed}
	case failed > 0:
		return &exitError{status: exitRejected}
	}
	return nil
}

func sheetOf(rows operator.Rows) string {
	var s sheet
	for _, r := range rows {
		s.row(r.Label, r.Text)
	}
	return s.String()
}
