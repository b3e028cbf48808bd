package cli

import (
	"errors"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/sheaf-engine/sheaf/internal/config"
	"github.com/sheaf-engine/sheaf/internal/engine"
	"github.com/sheaf-engine/sheaf/internal/messagebox"
)

// takesApp checks that a command's first argument is there, and that there are no more unless it takes IDs.
func takesApp(ids bool) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return usagef("name the application's folder, as in: sheaf %s .", cmd.Name())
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

// withBox opens an application's MessageBox for use. If it has never run, it gives messagebox.ErrNoStore.
func withBox(app string, use func(*messagebox.Box) error) error {
	store, err := config.StoreOf(app)
	if err != nil {
		return err
	}
	box, err := messagebox.Open(store)
	if err != nil {
		return err
	}
	err = use(box)
	if closeErr := box.Close(); err == nil {
		return closeErr
	}
	return err
}

// orEmpty takes an application that has never run for one with no messages.
func orEmpty(err error) error {
	if errors.Is(err, messagebox.ErrNoStore) {
		return nil
	}
	return err
}
