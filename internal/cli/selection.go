package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/sheaf-engine/sheaf/internal/operator"
)

// addSelection adds the flags that pick messages out of a MessageBox, and offers the states in choices.
func addSelection(cmd *cobra.Command, s *operator.Selection, choices []string, defaults ...string) {
	cmd.Flags().StringSliceVar(&s.States, "state", defaults, "only messages in this `STATE`: "+strings.Join(choices, ", "))
	cmd.Flags().StringVar(&s.Port, "port", "", "only messages for the send port, process or aggregator, or from the receive port, `NAME`")
	cmd.Flags().StringVar(&s.Interchange, "interchange", "", "only messages of the interchange with this `ID`")
	cmd.Flags().StringArrayVar(&s.Properties, "property", nil, "only messages whose context has `NAME=VALUE`; may be repeated")
	cmd.Flags().StringVar(&s.Cause, "cause", "", "only messages whose failure mentions `TEXT`")
	cmd.Flags().StringVar(&s.Kind, "kind", "", "only suspended messages whose failure is of this `KIND`, as messages --causes lists them")
	_ = cmd.RegisterFlagCompletionFunc("state", cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)) // it exists
}
