package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sheaf-engine/sheaf/internal/operator"
)

const controlNames = `

NAME is a send port, a receive location, which may be written as PORT/LOCATION, or a receive port,
which stands for all its locations.`

func newStop() *cobra.Command {
	return newControl(&cobra.Command{
		Use:   "stop APP NAME",
		Short: "Stop a send port or a receive location",
		Long: `Stop a send port, whose messages then wait, or a receive location, whose input then stays at its
source. What has been begun is finished. It stays stopped, on every host and through restarts, until
sheaf start.` + controlNames,
		Example: "  sheaf stop billing Invoices",
	}, (*operator.Operator).Stop, "stopped", "")
}

func newStart() *cobra.Command {
	return newControl(&cobra.Command{
		Use:     "start APP NAME",
		Short:   "Start a send port or a receive location that was stopped",
		Long:    "Undo sheaf stop. What sheaf.yaml stops or disables can be started only there." + controlNames,
		Example: "  sheaf start billing Invoices",
	}, (*operator.Operator).Start, "started", ", from the next sheaf run")
}

func newPoll() *cobra.Command {
	return newControl(&cobra.Command{
		Use:   "poll APP NAME",
		Short: "Have a receive location look for input now",
		Long: `Have a receive location look for input now, whatever its schedule and window. NAME may be written as
PORT/LOCATION, or be a receive port, which stands for all its locations.`,
		Example: "  sheaf poll billing Nightly",
	}, (*operator.Operator).Poll, "will be polled", ", at the next sheaf run")
}

func newControl(cmd *cobra.Command, act func(*operator.Operator, context.Context, string) (*operator.Controlled, error), done, later string) *cobra.Command {
	var out output
	out.add(cmd)
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if len(args) != 2 {
			return usagef("expected an application and one name, as in: %s", strings.TrimSpace(cmd.Example))
		}
		return nil
	}
	cmd.RunE = operate(func(ctx context.Context, o *operator.Operator, names []string) error {
		result, err := act(o, ctx, names[0])
		if err != nil {
			return err
		} else if !result.Running {
			done += later
		}
		return out.print(result, func() string { return strings.Join(result.Nodes, " and ") + " " + done + "\n" })
	})
	return cmd
}
