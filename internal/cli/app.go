package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/user"

	"github.com/spf13/cobra"

	"github.com/sheaf-engine/sheaf/internal/engine"
	"github.com/sheaf-engine/sheaf/internal/operator"
)

// takesApp checks that a command's first argument is there, and that there are no more unless it takes IDs.
func takesApp(ids bool) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return usagef("name the application's folder, as in: %s .", cmd.CommandPath())
		}
		if !ids && len(args) > 1 {
			return usagef("expected one application but found %d", len(args))
		}
		return nil
	}
}

// loadApp is for commands that do not run the application.
func loadApp(path string) (*engine.App, error) {
	return engine.Load(path, slog.New(slog.DiscardHandler))
}

// operate is the action of a command that works on the application named first, as the operating system's user.
func operate(work func(ctx context.Context, o *operator.Operator, args []string) error) func(*cobra.Command, []string) error {
	return action(func(cmd *cobra.Command, args []string) error {
		ctx, o := cmd.Context(), operator.At(args[0])
		if u, err := user.Current(); err == nil {
			ctx = operator.WithActor(ctx, u.Username)
		} else { // as in a container that has no list of users
			ctx = operator.WithActor(ctx, fmt.Sprint("user ", os.Getuid()))
		}
		err := work(ctx, o, args[1:])
		if errors.Is(err, operator.ErrUsage) {
			err = usageError{err}
		}
		return cmp.Or(err, o.Close())
	})
}

// reportMore says that a listing has stopped at its limit.
func reportMore(limit int) {
	report(os.Stderr, fmt.Sprintf("there are more than these %d; narrow the search, or use --limit 0", limit))
}
