//go:build unix

package main

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/sheaf-engine/sheaf/internal/testkit"
	"github.com/sheaf-engine/sheaf/internal/testkit/dbtest"
)

// Nothing here has a unique key, so a row that went twice would stand twice. The poll is the kind that flags all, whatever it selected.
const sqlCrashApp = `
receive:
  RP:
    locations:
      Poll:
        sql: {url: "%[1]s", poll: SELECT number FROM t_in WHERE sent = 0, after: UPDATE t_in SET sent = 1 WHERE sent = 0, shape: attributes}
        schedule: {every: 10ms}
process:
  Book: {filter: BTS.ReceivePortName == "RP", steps: [{call: Call}]}
send:
  Journal: {filter: BTS.ReceivePortName == "RP", file: {path: journal, name: all, mode: append}}
  Copy: {filter: BTS.ReceivePortName == "RP", sql: {url: "%[1]s", table: t_copy}, retry: {interval: 20ms}}
  Ask:
    filter: BTS.ReceivePortName == "RP"
    sql: {url: "%[1]s", statement: "INSERT INTO t_asked VALUES (:number) RETURNING number", shape: attributes}
    retry: {interval: 20ms}
    response: {}
  Call: {sql: {url: "%[1]s", statement: "INSERT INTO t_called VALUES (:number) RETURNING number", shape: attributes}, retry: {interval: 20ms}}
  Replies: {filter: BTS.SPName == "Ask", file: {path: replies, name: all, mode: append}}
  Booked: {filter: Sheaf.Process == "Book", file: {path: booked, name: all, mode: append}}
`

type sqlTrial struct {
	*app
	db *dbtest.Database
}

func newSQLTrial(t *testing.T, db *dbtest.Database) *sqlTrial {
	db.Do("CREATE TABLE t_in ("+db.Serial("number")+", sent int)", "CREATE TABLE t_copy (number int CHECK (number % 50 <> 0))",
		"CREATE TABLE t_asked (number int)", "CREATE TABLE t_called (number int)")
	settings := fmt.Sprintf(sqlCrashApp, db.URL)
	if db.Engine == dbtest.MariaDB && dbtest.MySQLItself() != "" {
		settings = strings.ReplaceAll(settings, " RETURNING number", "; SELECT :number AS number")
	}
	return &sqlTrial{newApp(t, settings), db}
}

const insertRows = "INSERT INTO t_in (sent) VALUES (0), (0), (0)"

// write keeps inserting, from two connections so that rows commit out of order, until stop is called.
func (tr *sqlTrial) write() (stop func()) {
	var writers sync.WaitGroup
	done := make(chan struct{})
	for range 2 {
		writers.Go(func() {
			for {
				select {
				case <-done:
					return
				case <-time.After(5 * time.Millisecond):
					_, _ = tr.db.Exec(insertRows) // what the table holds at the end is what counts
				}
			}
		})
	}
	return func() {
		close(done)
		writers.Wait()
	}
}

func (tr *sqlTrial) finishAndCount() {
	tr.db.SetMaxIdleConns(0) // as the server may have been restarted
	for range 2 {
		tr.sheaf("run --once", 0, 3)
	}
	want := tr.db.Rows("SELECT number FROM t_in")
	good := slices.DeleteFunc(slices.Clone(want), func(text string) bool {
		n, _ := strconv.Atoi(text)
		return n%50 == 0
	})
	same := func(what string, got, want []string) {
		if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
			tr.Errorf("%s got %d rows, want %d", what, len(got), len(want))
		}
	}
	same("t_copy", tr.db.Rows("SELECT number FROM t_copy"), good)
	for _, table := range []string{"t_asked", "t_called"} {
		same(table, tr.db.Rows("SELECT number FROM "+table), want)
	}
	for _, folder := range []string{"journal", "replies", "booked"} {
		same(folder, tr.numbers(folder), want)
	}
	if got, want := tr.totals(), fmt.Sprint(5*len(want)+len(good), 0, len(want)-len(good), 0); got != want || len(good) == 0 {
		tr.Errorf("the totals are %s, want %s\n%s", got, want, tr.sheaf("messages --state suspended,pending --limit 10", 0).stdout)
	}
	if _, err := totals(tr.sheaf("status --json --limit 500", 0).stdout); err != nil {
		tr.Errorf("%.300v", err)
	}
	if tr.db.Engine != dbtest.Postgres {
		tr.db.Expect("SELECT COUNT(*) FROM sheaf_receipts", "0")
	}
}

func TestKillsAtRandomMomentsLoseAndDoubleNoRow(t *testing.T) {
	t.Parallel()
	for _, engine := range []string{dbtest.Postgres, dbtest.MariaDB, dbtest.SQLite} {
		t.Run(engine, func(t *testing.T) {
			property := func(t *testing.T, r testkit.Random) {
				tr := newSQLTrial(t, dbtest.New(t, engine))
				stop := tr.write()
				for range 15 {
					s := tr.start()
					time.Sleep(time.Duration(r.IntN(200_000)) * time.Microsecond)
					s.stop([]syscall.Signal{syscall.SIGTERM, syscall.SIGKILL}[min(1, r.IntN(5))])
				}
				stop()
				tr.finishAndCount()
			}
			if engine == dbtest.Postgres {
				testkit.Seeds(t, 5, property)
			} else {
				property(t, testkit.Seed(1))
			}
		})
	}
}

func killSQLAt(t *testing.T, binary, point string) {
	tr := newSQLTrial(t, dbtest.New(t, dbtest.Postgres))
	stop := tr.write()
	for round, arrival := range []int{1, 2, 1, 3, 5} {
		tr.db.Do(insertRows)
		tr.runToKill(binary, point, arrival, round == 0)
	}
	stop()
	tr.finishAndCount()
}

func TestServiceOutlastsCrashesOfItsDatabase(t *testing.T) {
	t.Parallel()
	server := dbtest.OwnServer(t, dbtest.Postgres)
	tr := newSQLTrial(t, server.New(t))
	stop, s := tr.write(), tr.start()
	var shown string
	for range 3 {
		before := len(tr.numbers("journal"))
		tr.await("more rows", func() bool { return len(tr.numbers("journal")) > before+30 })
		server.Crash()
		tr.await("status to show the outage", func() bool {
			shown = tr.sheaf("status", 0).stdout
			return strings.Contains(shown, "receive location RP/Poll, since")
		})
		tr.must(server.Start())
	}
	stop()
	s.stop(syscall.SIGTERM)
	tr.finishAndCount()
	store, err := os.ReadFile(tr.path(".sheaf/messagebox.db"))
	if tr.must(err); strings.Contains(shown+s.log.String()+tr.sheaf("messages --show", 0).stdout+string(store), server.Password) {
		t.Error("the password was shown or stored")
	}
}

func TestARunWaitsOutASerialisationFailure(t *testing.T) {
	t.Parallel()
	tr := newSQLTrial(t, dbtest.New(t, dbtest.Postgres))
	tr.db.Do(insertRows)
	rival, err := tr.db.Begin()
	tr.must(err)
	_, err = rival.Exec("UPDATE t_in SET sent = 0")
	tr.must(err)
	ended := make(chan outcome)
	go func() { ended <- run(t, "", "run", tr.dir, "--once") }()
	tr.await("the poll to wait for the lock", func() bool {
		return len(tr.db.Rows("SELECT 1 FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND datname = current_database()")) > 0
	})
	tr.must(rival.Commit())
	if got := <-ended; got.status != 0 || !strings.Contains(got.stderr, "could not serialize") {
		t.Errorf("%+v", got)
	}
	tr.finishAndCount()
}

const sqlMoveApp = "receive: {RP: {locations: {L: {sql: {url: %[1]q, %[2]s poll: DELETE FROM t_in RETURNING number, shape: attributes}}}}}\n" +
	"send: {P: {filter: true, sql: {url: %[1]q, %[2]s table: t_asked}}}\n"

// Without receipts, what was under way is suspended until an operator has looked.
func doubtAfterKill(t *testing.T, binary string) {
	for point, operation := range map[string]string{"confirmed": "resume", "planned": "resume", "stored": "terminate", "committed": "terminate"} {
		tr := newSQLTrial(t, dbtest.New(t, dbtest.SQLite))
		tr.db.Do(insertRows)
		a := newApp(t, fmt.Sprintf(sqlMoveApp, tr.db.URL, "receipts: none,"))
		a.runToKill(binary, point, 1, true)
		a.sheaf("run --once", 3)
		if listed := a.sheaf("messages --state suspended --show", 0).stdout; strings.Count(listed, "Cause     in doubt: ") != 3 {
			t.Errorf("after a kill at %s: %s", point, listed)
		}
		a.sheaf(operation+" --all", 0)
		a.sheaf("run --once", 0)
		tr.db.Expect("SELECT number FROM t_asked", "1", "2", "3")
	}
}

// A location or a port may be renamed, or given to another adapter, between a crash and the next start.
func changeAfterKill(t *testing.T, binary string) {
	for _, c := range []struct{ point, from, to string }{
		{"stored", "L:", "M:"}, {"confirmed", "L:", "M:"}, {"committed", "P:", "Q:"},
		{"confirmed", "L: {sql", "L: {file: {path: in}}, M: {sql"},
		{"committed", "P: {filter: true,", "P: {filter: true, file: {path: out}}, Q: {"},
		{"confirmed", "sqlite:", "sqlite:/."},
	} {
		tr := newSQLTrial(t, dbtest.New(t, dbtest.SQLite))
		tr.db.Do(insertRows)
		a := newApp(t, fmt.Sprintf(sqlMoveApp, tr.db.URL, ""))
		a.runToKill(binary, c.point, 1, true)
		a.must(os.WriteFile(a.path("sheaf.yaml"), []byte(strings.ReplaceAll(string(testkit.Read(t, a.path("sheaf.yaml"))), c.from, c.to)), 0o644))
		if a.sheaf("run --once", 0, 3); a.totals() != "3 0 0 0" {
			t.Errorf("%+v: the totals are %s", c, a.totals())
		}
		tr.db.Expect("SELECT number FROM t_asked", "1", "2", "3")
	}
}
