package cli

import (
	"bufio"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/sheaf-engine/sheaf/internal/messagebox"
	"github.com/sheaf-engine/sheaf/internal/operator"
	"github.com/sheaf-engine/sheaf/internal/spelling"
)

type messagesCommand struct {
	output
	operator.Listing
	body, causes bool

	out     *bufio.Writer
	listing table
	written int64
}

func newMessages() *cobra.Command {
	c := new(messagesCommand)
	cmd := &cobra.Command{
		Use:   "messages APP [ID...]",
		Short: "Find messages, and show their bodies, context and history",
		Long: `List messages, a line for each subscriber of each, newest interchange first. Given IDs, or with
--show, also show context, history and body. Works whether or not the application is running.`,
		Example: `  sheaf messages billing --state suspended
  sheaf messages billing --causes
  sheaf messages billing --property BatchID=B7 --json
  sheaf messages billing 01A2B3C4-D5E6-8000-8000-000000000002 --body > record.xml`,
		Args: takesApp(true),
		RunE: operate(c.run),
	}
	c.add(cmd)
	addSelection(cmd, &c.Selection, operator.ListedStates())
	cmd.Flags().IntVar(&c.Limit, "limit", 100, "stop after `N` messages, or with 0 never")
	cmd.Flags().BoolVar(&c.Detail, "show", false, "show each message's context, history and body")
	cmd.Flags().BoolVar(&c.body, "body", false, "write only the body of the one message found, byte for byte")
	cmd.Flags().BoolVar(&c.Original, "original", false, "show messages as they were before any correction")
	cmd.Flags().BoolVar(&c.causes, "causes", false, "count suspended messages by cause, where those that differ only in position or value are one")
	cmd.MarkFlagsMutuallyExclusive("body", "json")
	cmd.MarkFlagsMutuallyExclusive("body", "causes")
	cmd.MarkFlagsMutuallyExclusive("show", "causes")
	return cmd
}

func (c *messagesCommand) run(ctx context.Context, o *operator.Operator, ids []string) error {
	c.IDs, c.Detail, c.out = ids, c.Detail || len(ids) > 0, bufio.NewWriter(os.Stdout)
	if c.body {
		return o.WriteBody(ctx, os.Stdout, c.Selection, c.Original)
	} else if c.causes {
		return c.countCauses(ctx, o)
	}
	const wipe = "\r\x1b[K"
	shown := false
	if isTerminal(os.Stderr) {
		c.Progress = func(p operator.Progress) {
			_, _ = fmt.Fprintf(os.Stderr, wipe+"read %d of about %d messages, found %d\r", p.Read, p.Total, p.Found) // only a courtesy
			shown = true
		}
	}
	unshow := func() {
		if shown {
			_, _ = os.Stderr.WriteString(wipe) // likewise
		}
		shown = false
	}
	paging, err := o.Search(ctx, c.Listing, func(m *operator.Message) error {
		unshow()
		return c.write(m)
	})
	if unshow(); err != nil {
		return err
	}
	return c.finish(paging.More)
}

func (c *messagesCommand) countCauses(ctx context.Context, o *operator.Operator) error {
	found, err := o.Causes(ctx, c.Selection, c.Limit)
	if err != nil {
		return err
	} else if found.More && !c.json {
		reportMore(c.Limit)
	}
	return c.print(found, func() string {
		return describeCauses(found.Causes) + plural(found.Messages, "message") + " suspended\n"
	})
}

func describeCauses(causes []operator.Cause) string {
	if len(causes) == 0 {
		return ""
	}
	var t table
	t.row("MESSAGES", "PORT", "FIRST", "KIND", "CAUSE")
	for _, g := range causes {
		t.row(g.Messages, g.Port, g.First, g.Kind, g.Cause)
	}
	return t.String()
}

func (c *messagesCommand) write(v *operator.Message) error {
	switch c.written++; {
	case c.json:
		opening := ",\n    "
		if c.written == 1 {
			opening = "{\n  \"messages\": [\n    "
		}
		_, _ = c.out.WriteString(opening) // Flush reports it
		return json.MarshalWrite(c.out, v, jsonStyle, jsontext.WithIndentPrefix("    "))
	case c.Detail:
		if c.written > 1 {
			_ = c.out.WriteByte('\n')
		}
		_, _ = c.out.WriteString(printable(describeMessage(v)))
	default:
		if len(c.listing.rows) == 1000 { // columns are lined up a page at a time
			c.flushListing()
		} else if c.written == 1 {
			c.listing.row("MESSAGE", "STATE", "PORT", "SOURCE", "RECORD", "CAUSE")
		}
		c.listing.row(v.ID, v.State, v.Port, filepath.Base(v.Source), recordNumber(v), v.Cause)
	}
	return nil
}

func (c *messagesCommand) flushListing() {
	_, _ = c.out.WriteString(printable(c.listing.String())) // Flush reports it
	c.listing = table{}
}

func (c *messagesCommand) finish(more bool) error {
	switch {
	case c.json && c.written == 0:
		_, _ = c.out.WriteString("{\n  \"messages\": [],\n  \"more\": false\n}\n")
	case c.json:
		_, _ = fmt.Fprintf(c.out, "\n  ],\n  \"more\": %t\n}\n", more)
	case c.written == 0:
		report(os.Stderr, "no message was found")
	case !c.Detail:
		c.flushListing()
	}
	err := c.out.Flush()
	if more && !c.json {
		reportMore(c.Limit)
	}
	return err
}

func recordNumber(v *operator.Message) string {
	if v.Position == 0 {
		return "whole"
	}
	return fmt.Sprint(v.Number)
}

func describeMessage(v *operator.Message) string {
	var s sheet
	s.row("Message", v.ID)
	if v.Position == 0 {
		s.row("Source", v.Source+", whole")
	} else {
		s.row("Source", fmt.Sprintf("%s, record %d of interchange %s", v.Source, v.Number, v.Interchange))
	}
	state := fmt.Sprintf("%s at %s", v.State, messagebox.Queue{Stage: v.Direction, Port: v.Port})
	if v.Via != "" {
		state += " (through " + v.Via + ")"
	}
	if state += spelling.Prefixed(", after ", strings.Join(v.Trail, " and ")); !v.Due.IsZero() {
		state += ", to be tried at " + when(v.Due)
	}
	if s.row("State", state); v.Cause != "" {
		s.row("Cause", v.Cause)
	}
	for _, key := range slices.Sorted(maps.Keys(v.Properties)) {
		s.row("Context", fmt.Sprintf("%s = %q", key, v.Properties[key]))
	}
	for _, e := range v.History {
		if !strings.HasPrefix(e.Detail, e.What) {
			e.Detail = e.What + spelling.Prefixed(": ", e.Detail)
		}
		s.row("History", oneLine.Replace(when(e.Time)+" "+e.Port+" "+e.Detail))
	}
	if s.row("Body", *v.Body); v.Cut {
		s.row("Body", fmt.Sprintf("(no more can be shown as text; --body writes all %d bytes)", v.Size))
	}
	return s.String()
}
