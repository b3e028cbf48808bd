package main

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
)

const toJournal = dropFolder + "send: {Journal: {filter: true, file: {path: journal, name: all, mode: append}}}"

func TestInputWaitsWhileTheStoreIsGone(t *testing.T) {
	t.Parallel()
	a := newApp(t, toJournal)
	s := a.start()
	a.awaitStatus("Engine    running")
	a.must(os.Rename(a.path(".sheaf"), a.path("aside")))
	batch, numbers := invoices("a", 3, plain)
	a.drop("a.xml", batch)
	a.await("the cause in the log", func() bool {
		return strings.Contains(s.log.String(), "deleted or replaced while it was open; put it back")
	})
	if !a.exists("in/a.xml") || a.exists("journal") {
		t.Fatal("the input was taken")
	}
	a.must(os.Rename(a.path("aside"), a.path(".sheaf")))
	a.awaitTotals("3 0 0 0")
	if status := s.stop(syscall.SIGTERM); status != 0 || !slices.Equal(a.numbers("journal"), numbers) {
		t.Errorf("exit status %d, with %q delivered", status, a.numbers("journal"))
	}
}

func TestWorkGoesOnWhenNothingReadsTheLog(t *testing.T) {
	t.Parallel()
	a := newApp(t, toJournal)
	batch, _ := invoices("a", 3, plain)
	a.drop("a.xml", batch)
	reader, log, err := os.Pipe()
	a.must(err)
	a.must(reader.Close())
	cmd := exec.CommandContext(t.Context(), "sheaf", "run", "--once", a.dir)
	cmd.Stderr = log
	if err := cmd.Run(); err != nil || log.Close() != nil || a.totals() != "3 0 0 0" {
		t.Errorf("%v, with totals of %s", err, a.totals())
	}
}
