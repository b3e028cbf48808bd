package cli

import (
	"github.com/spf13/cobra"

	"github.com/sheaf-engine/sheaf/internal/operator"
)

func newTerminate() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "terminate APP [ID...]",
		Short: "Give up suspended messages for good",
		Long: `Terminate suspended messages or, with --state pending, waiting ones. They will never be delivered,
and cannot be resumed. They stay in the ledger, and can be read until their interchange is purged.`,
		Example: `  sheaf terminate billing --interchange 01A2B3C4-D5E6-8000-8000-000000000000 --dry-run
  sheaf terminate billing 01A2B3C4-D5E6-8000-8000-000000000002`,
		Args: takesApp(true),
	}
	new(operation).add(cmd, "terminated", (*operator.Operator).Terminate)
	return cmd
}
