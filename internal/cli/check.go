package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sheaf-engine/sheaf/internal/config"
	"github.com/sheaf-engine/sheaf/internal/engine"
	"github.com/sheaf-engine/sheaf/internal/messagebox"
	"github.com/sheaf-engine/sheaf/internal/operator"
)

type checkResult struct {
	OK           bool           `json:"ok"`
	Errors       []config.Error `json:"errors"`
	Warnings     []string       `json:"warnings"`
	ReceivePorts []string       `json:"receivePorts"`
	SendPorts    []string       `json:"sendPorts"`
	Processes    []string       `json:"processes"`
	Aggregators  []string       `json:"aggregators"`
	// Connections are tried only on request.
	Connections []engine.Connection `json:"connections,omitzero"`
}

func newCheck() *cobra.Command {
	var out output
	var connect bool
	cmd := &cobra.Command{
		Use:   "check APP",
		Short: "Check an application without running it",
		Long: `Load an application's sheaf.yaml and schemas as run would, and name each mistake with its line and
key. Also warns of what is allowed but probably wrong. With --connect it also tries each database, and has
it examine the statements, tables and procedures. Changes nothing.`,
		Example: "  sheaf check billing",
		Args:    takesApp(false),
		RunE:    action(func(cmd *cobra.Command, args []string) error { return check(cmd.Context(), args[0], connect, out) }),
	}
	out.add(cmd)
	cmd.Flags().BoolVar(&connect, "connect", false, "also try each database")
	return cmd
}

func check(ctx context.Context, path string, connect bool, out output) error {
	var result checkResult
	app, err := loadApp(path)
	if err == nil {
		result = checkResult{
			Warnings: app.Warnings(), ReceivePorts: app.ReceivePorts(), SendPorts: app.SendPorts(),
			Processes: app.Ports(messagebox.Processing), Aggregators: app.Ports(messagebox.Aggregating),
		}
		err = result.addStrays(app)
	}
	if result.OK, result.Errors = err == nil, config.Mistakes(err); err != nil && !out.json {
		return err
	}
	if result.OK && connect {
		result.Connections = app.Connect(ctx)
		result.OK = !slices.ContainsFunc(result.Connections, func(c engine.Connection) bool { return !c.OK })
	}
	if err := out.print(&result, result.describe); err != nil || result.OK {
		return err
	}
	return &exitError{status: exitFailed}
}

func (r *checkResult) addStrays(app *engine.App) error {
	o := operator.Of(app)
	status, err := o.Status(0, "")
	for _, stray := range app.Strays(&status.Status) {
		r.Warnings = append(r.Warnings, fmt.Sprintf("%s is gone but still has %s, which will stay suspended; put it back, or use: "+
			"sheaf resume %s --port %s --to PORT",
			messagebox.Queue{Stage: stray.Direction, Port: stray.Port}, plural(stray.Pending+stray.Suspended, "message"), app.Config.Dir, stray.Port))
	}
	return errors.Join(err, o.Close())
}

func (r *checkResult) describe() string {
	var text strings.Builder
	for _, warning := range r.Warnings {
		fmt.Fprintf(&text, "warning: %s\n", warning)
	}
	for _, c := range r.Connections {
		fmt.Fprintf(&text, "%s: %s: %s\n", map[bool]string{true: "connected", false: "failed"}[c.OK], c.Of, c.Detail)
	}
	if !r.OK {
		return text.String()
	}
	fmt.Fprintf(&text, "ok: %s, %s", plural(int64(len(r.ReceivePorts)), "receive port"), plural(int64(len(r.SendPorts)), "send port"))
	if n := int64(len(r.Processes)); n > 0 {
		text.WriteString(", " + plural(n, "process"))
	}
	if n := int64(len(r.Aggregators)); n > 0 {
		text.WriteString(", " + plural(n, "aggregator"))
	}
	return text.String() + "\n"
}
