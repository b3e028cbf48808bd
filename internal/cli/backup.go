package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/sheaf-engine/sheaf/internal/operator"
)

func newStoreBackup() *cobra.Command {
	var out output
	cmd := &cobra.Command{
		Use:   "backup APP FOLDER",
		Short: "Copy a MessageBox in SQLite, whether or not the application is running",
		Long: `Copy the MessageBox, as it is at one moment, to a new folder. To restore it, stop the application and put that
folder in the place of .sheaf. Its send ports are then stopped, so that nothing is sent again before you have looked.`,
		Example: "  sheaf store backup billing /backups/billing-monday",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 2 {
				return usagef("name the application's folder and a new one, as in: sheaf store backup . ../backup")
			}
			return nil
		},
		RunE: operate(func(ctx context.Context, o *operator.Operator, args []string) error {
			if err := o.Backup(ctx, args[0]); err != nil {
				return err
			}
			return out.print(map[string]string{"folder": args[0]}, func() string { return "backed up to " + args[0] + "\n" })
		}),
	}
	out.add(cmd)
	return cmd
}
