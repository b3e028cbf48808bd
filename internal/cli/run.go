package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/sheaf-engine/sheaf/internal/config"
	"github.com/sheaf-engine/sheaf/internal/console"
	"github.com/sheaf-engine/sheaf/internal/console/api"
	"github.com/sheaf-engine/sheaf/internal/console/metrics"
	"github.com/sheaf-engine/sheaf/internal/engine"
	"github.com/sheaf-engine/sheaf/internal/operator"
)

type runCommand struct {
	output
	once     bool
	logLevel string
	console  console.Options
}

func newRun() *cobra.Command {
	c := new(runCommand)
	cmd := &cobra.Command{
		Use:   "run APP",
		Short: "Run an application",
		Long: `Take input from an application's receive locations, through its MessageBox, to its send ports,
until a signal stops it. The log goes to standard error.

With --once, read each location now, finish all that can be finished, and exit: with 3 if anything
was suspended, or with 1 if a location or a port is held up. The next run goes on from there.`,
		Example: `  sheaf run billing
  sheaf run billing --once --json
  sheaf run billing --console 127.0.0.1:8470`,
		Args: takesApp(false),
		RunE: action(func(cmd *cobra.Command, args []string) error { return c.run(cmd.Context(), args[0]) }),
	}
	c.add(cmd)
	cmd.Flags().BoolVar(&c.once, "once", false, "do what can be done now, and exit")
	cmd.Flags().StringVar(&c.logLevel, "log-level", "info", "log at `LEVEL` and above: debug, info, warn or error")
	cmd.Flags().StringVar(&c.console.Address, "console", "", "serve the console, the API and metrics at `ADDRESS`, such as 127.0.0.1:8470")
	cmd.Flags().StringVar(&c.console.CertFile, "console-cert", "", "serve the console over TLS, with the PEM certificate in `FILE`; needed off loopback")
	cmd.Flags().StringVar(&c.console.KeyFile, "console-key", "", "the certificate's PEM key is in `FILE`")
	cmd.Flags().StringVar(&c.console.TokenFile, "console-token-file", "", "the console's token is in `FILE` (default: $SHEAF_CONSOLE_TOKEN, or one is generated)")
	cmd.Flags().StringVar(&c.console.ReadTokenFile, "console-read-token-file", "", "a read-only token is in `FILE` (default: $SHEAF_CONSOLE_READ_TOKEN)")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if c.console.Address == "" && c.console != (console.Options{}) {
			return usagef("the console's other flags need --console ADDRESS")
		}
		return nil
	}
	return cmd
}

func (c *runCommand) logger() (*slog.Logger, error) {
	var level slog.Level
	if level.UnmarshalText([]byte(c.logLevel)) != nil {
		return nil, usagef("expected debug, info, warn or error for --log-level but found %q", c.logLevel)
	}
	if c.json {
		return slog.New(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: level})), nil
	}
	return slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: level})), nil
}

func (c *runCommand) run(ctx context.Context, path string) error {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	signal.Ignore(syscall.SIGPIPE) // the work goes on if whatever reads the log has gone
	ctx, stop := signal.NotifyContext(ctx, signals...)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal kills at once, which is safe too
	log, err := c.logger()
	if err != nil {
		return err
	}
	app, err := engine.Load(path, log)
	if err != nil {
		return err
	}
	for _, warning := range app.Warnings() {
		log.Warn("check this", "finding", warning)
	}
	if c.console.Address != "" {
		closeConsole, err := c.serveConsole(app, log)
		if err != nil {
			return err
		}
		defer closeConsole()
	}
	summary, err := app.Run(ctx, c.once)
	if err != nil {
		return err
	}
	if err := c.print(summary, func() string { return describeRun(summary) }); err != nil || !c.once {
		return err
	}
	exit := &exitError{exitRejected, errors.New(strings.Join(summary.Blocked, "\n"))}
	switch {
	case len(summary.Troubles) > 0:
		exit = &exitError{exitFailed, fmt.Errorf("%s\ninput and messages wait where they are; run again once that is mended", strings.Join(summary.Troubles, "\n"))}
	case summary.Suspended > 0:
		exit.err = fmt.Errorf("%s suspended; to see why: sheaf messages %s --state suspended", plural(summary.Suspended, "message"), path)
	case len(summary.Blocked) == 0:
		return nil
	}
	if c.json { // standard error stays JSON, and the summary has said it
		exit.err = nil
	}
	return exit
}

func (c *runCommand) serveConsole(app *engine.App, log *slog.Logger) (stop func(), err error) {
	if c.console.Log, c.console.Folder = log, app.Config.StoreAddress(); app.Config.Shared() {
		c.console.Folder = app.Config.Path(config.UsualStore)
	}
	server, err := console.Listen(c.console)
	if err != nil {
		return nil, err
	}
	o := operator.Of(app)
	server.Serve(o, api.New(o), metrics.New(o))
	return func() {
		server.Close()
		_ = o.Close() // all that it changed has been synced
	}, nil
}

func describeRun(s *engine.Summary) string {
	text := fmt.Sprintf("%s with %s received, %s delivered, %d suspended",
		plural(s.Interchanges, "interchange"), plural(s.Records, "record"), plural(s.Delivered, "message"), s.Suspended)
	if s.Groups.Open > 0 {
		text += ", " + plural(s.Groups.Open, "group") + " still open"
	}
	return text + "\n"
}
