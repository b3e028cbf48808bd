package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/sheaf-engine/sheaf/internal/operator"
	"github.com/sheaf-engine/sheaf/internal/pipeline"
)

func newResume() *cobra.Command {
	var body string
	cmd := &cobra.Command{
		Use:   "resume APP [ID...]",
		Short: "Send suspended messages on from where they stopped",
		Long: `Resume suspended messages. One that failed on its way in goes through its pipeline and routing
again; one that failed at a send port goes to that port alone. A record keeps its place in its batch.
A running application takes them up at once, and a stopped one at its next run.`,
		Example: `  sheaf resume billing --all --dry-run
  sheaf resume billing --port Invoices --cause exists
  sheaf resume billing 01A2B3C4-D5E6-8000-8000-000000000002 --body corrected.xml
  sheaf resume billing --port OldName --to NewName`,
		Args: takesApp(true),
	}
	c := new(operation)
	c.add(cmd, "resumed", func(o *operator.Operator, ctx context.Context, r operator.Request) (*operator.Outcome, error) {
		if body != "" {
			r.Body = correctionIn(body)
		}
		return o.Resume(ctx, r)
	})
	cmd.Flags().StringVar(&body, "body", "", "give the one message selected the corrected body in `FILE`; the original is kept")
	cmd.Flags().StringVar(&c.To, "to", "", "hand the messages to the port `NAME`, as after a port is renamed")
	return cmd
}

func correctionIn(file string) operator.Correction {
	names, _ := inputNames([]string{file}) // fails only with no argument
	return func(uses int, use func(pipeline.Input) error) error {
		if names[0] == stdinName && uses > 1 {
			return usagef("the message waits at several ports, and standard input can be read once; give a file, or choose with --port")
		}
		return withProgress(names[0], use)
	}
}
