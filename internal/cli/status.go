package cli

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/sheaf-engine/sheaf/internal/messagebox"
	"github.com/sheaf-engine/sheaf/internal/operator"
	"github.com/sheaf-engine/sheaf/internal/spelling"
)

type statusCommand struct {
	output
	interchange string
	limit       int
}

func newStatus() *cobra.Command {
	c := new(statusCommand)
	cmd := &cobra.Command{
		Use:   "status APP",
		Short: "Show totals, what is held up, and each interchange's ledger",
		Long: `Show how many messages are delivered, pending, suspended and terminated: in all, for each port,
and for the latest interchanges. A record counts once for each subscriber. Works whether or not the
application is running.`,
		Example: `  sheaf status billing
  sheaf status billing --json | jq .suspended`,
		Args: takesApp(false),
		RunE: operate(c.run),
	}
	c.add(cmd)
	cmd.Flags().StringVar(&c.interchange, "interchange", "", "show the ledger of the interchange with this `ID`")
	cmd.Flags().IntVar(&c.limit, "limit", 10, "show the ledgers of the latest `N` interchanges, or with 0 of all")
	return cmd
}

func (c *statusCommand) run(_ context.Context, o *operator.Operator, _ []string) error {
	if c.limit <= 0 {
		c.limit = math.MaxInt32
	}
	status, err := o.Status(c.limit, c.interchange)
	if err != nil {
		return err
	}
	return c.print(status, func() string { return c.describe(status) })
}

func (c *statusCommand) describe(st *operator.Status) string {
	var s sheet
	if c.interchange != "" {
		l := &st.Interchanges[0]
		s.row("ID", l.ID)
		s.row("Source", fmt.Sprintf("%s, at %s/%s, %s", l.Source, l.Port, l.Location, when(l.Received)))
		if l.Parent != "" {
			s.row("Source", "comes from interchange "+l.Parent)
		}
		s.row("Records", fmt.Sprintf("%d, %s", l.Records, balance(l)))
		return s.String() + describeAccounts(l.Subscribers)
	}
	s.row("Messages", fmt.Sprintf("%d delivered, %d pending, %d suspended, %d terminated", st.Delivered, st.Pending, st.Suspended, st.Terminated))
	if st.Consumed > 0 {
		s.row("Messages", fmt.Sprintf("%d consumed by processes and aggregators", st.Consumed))
	}
	if st.Groups != (messagebox.GroupCounts{}) {
		s.row("Groups", fmt.Sprintf("%d open, %d suspended", st.Groups.Open, st.Groups.Suspended))
	}
	engine := "not running"
	if st.Running {
		engine = "running"
	}
	if engine += ", " + humanize.IBytes(uint64(st.StoreBytes)) + " stored"; st.Unpublished > 0 {
		engine += ", " + plural(st.Unpublished, "interchange") + " not yet published"
	}
	s.row("Engine", engine)
	for _, h := range st.Hosts {
		text := fmt.Sprintf("%s, process %d, since %s", h.Name, h.PID, when(h.Started))
		if len(st.Hosts) > 1 {
			text += spelling.Prefixed(", alone for ", strings.Join(h.Owns, ", "))
		}
		s.row("Hosts", text)
	}
	for _, name := range st.Stopped {
		s.row("Stopped", name)
	}
	for _, t := range st.Troubles {
		s.row("Held up", fmt.Sprintf("%s, since %s: %s", t.Of, when(t.Since), t.Cause))
	}
	s.WriteString(describeAccounts(st.Ports))
	if len(st.Interchanges) > 0 {
		var t table
		heads, cells := countColumns(st.Consumed > 0)
		t.row("INTERCHANGE", "RECEIVED", "RECORDS", heads, "LEDGER", "SOURCE")
		for _, l := range st.Interchanges {
			t.row(l.ID, when(l.Received), l.Records, cells(l.Counts), balance(&l), l.Source)
		}
		s.WriteString("\n" + t.String())
	}
	return s.String()
}

func balance(l *messagebox.Ledger) string {
	if l.Balanced {
		return "balanced"
	}
	return "NOT BALANCED"
}

func countColumns(consumed bool) (heads []any, cells func(messagebox.Counts) []any) {
	n := 4
	if consumed {
		n++
	}
	return []any{"DELIVERED", "PENDING", "SUSPENDED", "TERMINATED", "CONSUMED"}[:n], func(c messagebox.Counts) []any {
		return []any{c.Delivered, c.Pending, c.Suspended, c.Terminated, c.Consumed}[:n]
	}
}

func describeAccounts(accounts []messagebox.Account) string {
	if len(accounts) == 0 {
		return ""
	}
	var t table
	heads, cells := countColumns(slices.ContainsFunc(accounts, func(a messagebox.Account) bool { return a.Consumed > 0 }))
	t.row("PORT", heads)
	for _, a := range accounts {
		t.row(string(a.Direction)+" "+a.Port, cells(a.Counts))
	}
	return "\n" + t.String()
}
