package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/sheaf-engine/sheaf/internal/config"
	"github.com/sheaf-engine/sheaf/internal/messagebox"
)

func newStore() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "store",
		Short: "Look after an application's MessageBox",
		Args:  cobra.NoArgs,
		RunE:  func(*cobra.Command, []string) error { return usagef("say what to do, as in: sheaf store move APP") },
	}
	cmd.AddCommand(newStoreBackup(), newStoreMove())
	return cmd
}

type moveCommand struct {
	output
	from, to string
}

func newStoreMove() *cobra.Command {
	c := new(moveCommand)
	cmd := &cobra.Command{
		Use:   "move APP",
		Short: "Move a stopped application's MessageBox from SQLite to PostgreSQL",
		Long: `Copy all of the MessageBox into PostgreSQL, read it back to compare, and mark the old one so that it can never
run again. Either set store to the URL in sheaf.yaml first, or give --to and set it afterwards.
If the move is interrupted, nothing is lost: run it again.`,
		Example: `  sheaf store move billing
  sheaf store move billing --to postgres://sheaf@db/billing`,
		Args: takesApp(false),
		RunE: action(func(_ *cobra.Command, args []string) error { return c.run(args[0]) }),
	}
	c.add(cmd)
	cmd.Flags().StringVar(&c.to, "to", "", "the `URL` of the new store, if sheaf.yaml does not have it yet")
	cmd.Flags().StringVar(&c.from, "from", "", "the `FOLDER` of the old store, if sheaf.yaml no longer has it and it is not .sheaf")
	return cmd
}

func (c *moveCommand) run(path string) error {
	app, err := config.LoadStore(path)
	if err != nil {
		return err
	}
	from, to, next := app.StoreAddress(), c.to, "; now set store to the URL in "+app.File
	if app.Shared() {
		if from, to = app.Path(config.UsualStore), cmp.Or(to, app.Store); to == app.Store {
			next = ""
		}
	}
	if !strings.Contains(to, "://") {
		return usagef("say where to, with --to postgres://user@host/database or with store in %s", app.File)
	} else if strings.Contains(c.from, "://") {
		return usagef("expected a folder for --from; to move from one PostgreSQL to another, use pg_dump")
	}
	moved, err := messagebox.Move(cmp.Or(c.from, from), to)
	if err != nil {
		return err
	}
	return c.print(moved, func() string {
		if moved.Rows == 0 {
			return fmt.Sprintf("the move to %s is finished%s\n", moved.To, next)
		}
		return fmt.Sprintf("moved to %s, and compared: %s, %s%s\n", moved.To, plural(moved.Rows, "row"), humanize.IBytes(uint64(moved.Bytes)), next)
	})
}
