//go:build unix

package main

import (
	"errors"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/sheaf-engine/sheaf/internal/testkit/dbtest"
)

func TestABackupOfARunningApplicationRestoresWholeAndSendsNothingUnasked(t *testing.T) {
	a := newApp(t, keptApp)
	a.leaveWorkUndone()
	s := a.start()
	a.awaitStatus("Engine    running")
	backup := a.path("backups/monday")
	for _, status := range []int{0, 1} { // the second would replace the first
		if got := run(t, "", "store", "backup", a.dir, backup); got.status != status {
			t.Fatalf("%+v", got)
		}
	}
	s.stop(syscall.SIGKILL)
	if info, err := os.Stat(backup + "/messagebox.db"); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("others may read the backup: %v", err)
	}
	a.must(errors.Join(os.RemoveAll(a.path(".sheaf")), os.RemoveAll(a.path("sent")), os.Rename(backup, a.path(".sheaf"))))
	t.Setenv("STATE", "started")
	if a.sheaf("run --once", 0); a.exists("held") || a.exists("whole") {
		t.Fatal("a restored port sent messages")
	}
	for _, port := range []string{"Sent", "Held", "Whole", "Batches"} {
		a.sheaf("start "+port, 0)
	}
	a.finishKeptWork()
}

func TestADumpOfPostgreSQLRestoresWhole(t *testing.T) {
	from, to := dbtest.New(t, dbtest.Postgres), dbtest.New(t, dbtest.Postgres)
	a := newApp(t, "store: ${STORE}\n"+keptApp)
	t.Setenv("STORE", from.URL)
	a.leaveWorkUndone()
	if got := run(t, "", "store", "backup", a.dir, a.path("b")); got.status != 1 || !strings.Contains(got.stderr, "pg_dump") {
		t.Errorf("%+v", got)
	}
	for _, command := range [][]string{{"pg_dump", "--schema=sheaf", "-Fc", "-f", a.path("dump"), from.URL}, {"pg_restore", "-d", to.URL, a.path("dump")}} {
		program, err := dbtest.Program(command[0])
		a.must(err)
		if out, err := exec.CommandContext(t.Context(), program, command[1:]...).CombinedOutput(); err != nil {
			t.Fatalf("%s: %v: %s", program, err, out)
		}
	}
	t.Setenv("STORE", to.URL)
	a.must(os.RemoveAll(a.path("sent")))
	a.finishKeptWork()
}
