package main

import (
	"bytes"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/sheaf-engine/sheaf/internal/testkit"
)

const toJournal = dropFolder + "send: {Journal: {filter: true, file: {path: journal, name: all, mode: append}}}"

func TestInputWaitsWhileTheStoreIsGone(t *testing.T) {
	t.Parallel()
	a := newApp(t, toJournal)
	s := a.start()
	a.drop("empty.xml", "") // status says that it runs before start-up is over
	a.await("the first input to be taken", func() bool { return !a.exists("in/empty.xml") })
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

func TestADamagedStoreTakesNoMoreInput(t *testing.T) {
	t.Parallel()
	a := newApp(t, toJournal)
	a.sheaf("run --once", 0)
	a.sheaf("stop Journal", 0)
	batch, _ := invoices("a", 300, bulky(testkit.Seed(1)))
	a.drop("a.xml", batch)
	a.sheaf("run --once", 0)
	a.sheaf("start Journal", 0)
	store, err := os.ReadFile(a.path(".sheaf/messagebox.db"))
	a.must(err)
	copy(store[len(store)-100_000:], bytes.Repeat([]byte{0xFF}, 100_000)) // the pages of the batch's chunk
	a.must(os.WriteFile(a.path(".sheaf/messagebox.db"), store, 0o600))

	s := a.start()
	a.await("the port's complaint", func() bool { return strings.Contains(s.log.String(), "is damaged") })
	a.drop("b.xml", batch)
	a.await("the location's complaint", func() bool { return strings.Contains(s.log.String(), `RP/Drop" cause="the MessageBox in`) })
	if s.stop(syscall.SIGTERM); !a.exists("in/b.xml") {
		t.Error("the input was taken")
	}

	a.must(os.WriteFile(a.path(".sheaf/messagebox.db"), store[:len(store)/2], 0o600))
	if got := a.sheaf("run --once", 1); !strings.Contains(got.stderr, "restore a backup") {
		t.Errorf("cut short: %+v", got)
	}
}
