// Package cli is the sheaf command: a file for each subcommand.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"

	"github.com/spf13/cobra"
)

// Exit statuses.
const (
	exitDone     = 0
	exitFailed   = 1
	exitUsage    = 2
	exitRejected = 3
)

// An exitError is a failure of the work itself. Any other error is wrong usage.
type exitError struct {
	status int
	err    error // nil if it has been reported
}

func (e *exitError) Error() string { return fmt.Sprint(e.err) }

type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// action wraps a command's work, so that its errors are not taken for wrong usage.
func action(work func(cmd *cobra.Command, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		err := work(cmd, args)
		_, usage := errors.AsType[usageError](err)
		if _, classified := errors.AsType[*exitError](err); err == nil || usage || classified {
			return err
		}
		return &exitError{exitFailed, err}
	}
}

// Main runs the command line and returns its exit status.
func Main(ctx context.Context) int {
	root := newRoot()
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return exitDone
	}
	if exit, ok := errors.AsType[*exitError](err); ok {
		if exit.err != nil {
			report(root.ErrOrStderr(), exit.err.Error())
		}
		return exit.status
	}
	report(root.ErrOrStderr(), fmt.Sprintf("%s\nSee '%s --help'.", strings.TrimSpace(err.Error()), cmd.CommandPath()))
	return exitUsage
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "sheaf",
		Short: "Split batches into messages and put them back together, with BizTalk's schemas",
		Long: `sheaf splits XML batches into records and joins them again, using schemas written for
BizTalk Server as they are. As a service it routes each record, exactly once, through a durable
MessageBox to the send ports that subscribe to it.

Exit status: 0 done, 1 input refused or failure, 2 wrong usage, 3 done but some records were
rejected or suspended.`,
		Example: `  sheaf split -s schemas orders.xml -o out
  sheaf explain -s schemas orders.xml
  sheaf split -s schemas --format jsonl orders.xml | sheaf join -s schemas
  sheaf init billing && sheaf run billing --once`,
		Version:       thisBuild().Version,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	cobra.EnableCommandSorting = false
	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Files:", []*cobra.Command{newSplit(), newJoin(), newValidate(), newMap(), newExplain(), newSchema()}},
		{"Applications:", []*cobra.Command{
			newInit(), newImport(), newCheck(), newRun(), newStatus(), newMessages(), newResume(), newTerminate(), newGroups(),
			newStop(), newStart(), newPoll(), newChanges(), newStore(),
		}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, cmd := range group.commands {
			cmd.GroupID = group.title
			root.AddCommand(cmd)
		}
	}
	root.AddCommand(newVersion())
	return root
}

// report writes a message for a person. Input is quoted in messages, so anything
// that a terminal would act on is made harmless.
func report(w io.Writer, text string) {
	_, _ = io.WriteString(w, "sheaf: "+strings.ReplaceAll(printable(text), "\n", "\n  ")+"\n") // there is nowhere else to say it
}

func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}
