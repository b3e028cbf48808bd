//go:build unix

package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sheaf-engine/sheaf/internal/config"
	"github.com/sheaf-engine/sheaf/internal/messagebox"
	"github.com/sheaf-engine/sheaf/internal/testkit"
	"github.com/sheaf-engine/sheaf/internal/testkit/dbtest"
)

// keepIn gives the application a store.
func (a *app) keepIn(url string) {
	a.must(os.WriteFile(a.path("sheaf.yaml"), append(testkit.Read(a.T, a.path("sheaf.yaml")), "\nstore: "+strconv.Quote(url)+"\n"...), 0o600))
}

// host returns what the store says of a service, or nil if that is not among its hosts.
func (a *app) host(s *service) *messagebox.HostReport {
	store, err := config.StoreOf(a.dir)
	a.must(err)
	box, err := messagebox.Open(store)
	if err != nil {
		return nil
	}
	hosts, err := box.Hosts()
	a.must(box.Close())
	if i := slices.IndexFunc(hosts, func(h messagebox.HostReport) bool { return h.PID == int64(s.Process.Pid) }); err == nil && i >= 0 {
		return &hosts[i]
	}
	return nil
}

func (s *service) signal(signal syscall.Signal) { _ = s.Process.Signal(signal) } // it may have gone

func (a *app) awaitHosts(hosts ...*service) {
	a.Helper()
	for _, s := range hosts {
		a.await("a host to start", func() bool { return strings.Contains(s.log.String(), "msg=started") })
	}
}

// owner waits until one of the hosts has a lease, and returns that one.
func (a *app) owner(lease string, hosts ...*service) (found *service) {
	a.Helper()
	a.await("an owner of "+lease, func() bool {
		return slices.ContainsFunc(hosts, func(s *service) bool {
			h := a.host(s)
			found = s
			return h != nil && slices.Contains(h.Owns, lease)
		})
	})
	return found
}

func sharedApp(t *testing.T, settings string) *app {
	t.Parallel()
	a := newApp(t, settings)
	a.keepIn(dbtest.Store(t))
	return a
}

func (a *app) dropInvoices(name string, n int) []string {
	batch, numbers := invoices(name, n, plain)
	a.drop(name+".xml", batch)
	return numbers
}

const journalApp = dropFolder + "send: {Journal: {filter: true, ordered: true, file: {path: out, name: all, mode: append}}}\n"

func TestHostsThatStartTogetherShareOneBatch(t *testing.T) {
	db := dbtest.New(t, dbtest.Postgres)
	db.Do("CREATE TABLE t_slow (number text, host text DEFAULT current_setting('application_name'))")
	a := sharedApp(t, dropFolder+fmt.Sprintf(`send: {Slow: {filter: true, concurrency: 1, sql: {url: %q,
  statement: "INSERT INTO t_slow SELECT CAST(:number AS text) FROM pg_sleep(0.01)"}}}`, db.URL))
	hosts := []*service{a.start(), a.start(), a.start()} // on a store that none has made
	a.awaitHosts(hosts...)
	a.dropInvoices("a", 600)
	a.awaitTotals("600 0 0 0")
	db.Expect("SELECT count(*), count(DISTINCT number), count(DISTINCT host) FROM t_slow", "600|600|3")
	var owned []string
	for _, s := range hosts {
		h := a.host(s)
		if owned = append(owned, h.Owns...); len(h.Owns) > 1 || !slices.Equal(h.Shares, []string{"send port Slow"}) {
			t.Errorf("%+v", h)
		}
	}
	if slices.Sort(owned); !slices.Equal(owned, []string{"receive location RP/Drop", "receive port RP"}) {
		t.Errorf("they own %q", owned)
	}
}

func TestHostThatStopsHandsOverWithoutBeingMissed(t *testing.T) {
	a := sharedApp(t, journalApp)
	hosts := []*service{a.start(), a.start()}
	a.awaitHosts(hosts...)
	want := a.dropInvoices("a", 50)
	a.awaitTotals("50 0 0 0")
	leaver := a.owner("send port Journal", hosts...)
	if status := leaver.stop(syscall.SIGTERM); status != 0 || a.host(leaver) != nil {
		t.Errorf("it exited with %d, and is listed as %+v", status, a.host(leaver))
	}
	want = append(want, a.dropInvoices("b", 50)...)
	a.awaitTotals("100 0 0 0")
	if log := hosts[0].log.String() + hosts[1].log.String(); !slices.Equal(a.numbers("out"), want) || strings.Contains(log, "level=WARN") {
		t.Errorf("got %q", a.numbers("out"))
	}
}

func TestSingleRunBesideHostsReadsEachLocationAndSeesItThrough(t *testing.T) {
	a := sharedApp(t, `receive: {RP: {locations: {Yearly: {file: {path: in}, schedule: {cron: "0 0 29 2 *"}}}}}
process: {P: {filter: BTS.ReceivePortName == "RP", steps: [{validate: true}]}}
send: {Out: {filter: Sheaf.Process == "P", file: {path: out}}}`)
	hosts := []*service{a.start(), a.start()}
	a.awaitHosts(hosts...)
	for round := 1; round <= 3; round++ {
		a.dropInvoices(strconv.Itoa(round), 500)
		if a.sheaf("run --once", 0); a.totals() != fmt.Sprint(500*round, 0, 0, 0) {
			t.Fatalf("after round %d the totals are %s", round, a.totals())
		}
	}
	a.owner("receive location RP/Yearly", hosts...)
}

func TestScheduleIsKeptWhenItsLocationChangesHands(t *testing.T) {
	a := sharedApp(t, `receive: {RP: {locations: {Hourly: {file: {path: in}, schedule: {every: 1h}}}}}
send: {Out: {filter: true, file: {path: out}}}`)
	a.dropInvoices("a", 1)
	first := a.start()
	a.awaitTotals("1 0 0 0")
	second := a.start()
	a.awaitHosts(second)
	a.dropInvoices("b", 1)
	first.stop(syscall.SIGTERM)
	a.owner("receive location RP/Hourly", second)
	if time.Sleep(300 * time.Millisecond); !a.exists("in/b.xml") {
		t.Error("the new owner polled before the hour was up")
	}
	a.sheaf("poll RP/Hourly", 0)
	a.awaitTotals("2 0 0 0")
}

func TestRollingChangeSuspendsOnlyWhatNoHostHas(t *testing.T) {
	a := sharedApp(t, dropFolder+"send: {Old: {filter: true, state: stopped, file: {path: out, name: all, mode: append}}}")
	old := a.start()
	a.dropInvoices("a", 3)
	a.awaitTotals("0 3 0 0")
	settings := strings.NewReplacer("Old:", "New:", "path: in}", "path: in/new}").Replace(string(testkit.Read(t, a.path("sheaf.yaml"))))
	a.must(os.WriteFile(a.path("sheaf.yaml"), []byte(settings), 0o600))
	a.dropInvoices("new/b", 2)
	a.sheaf("run --once", 0) // a host that lacks Old, after which the only one left lacks New
	a.owner("send port Old", old)
	if time.Sleep(300 * time.Millisecond); a.totals() != "0 5 0 0" {
		t.Fatalf("while the old host runs, the totals are %s", a.totals())
	}
	a.awaitHosts(a.start())
	old.stop(syscall.SIGTERM)
	a.awaitTotals("0 2 3 0")
}

func TestAnotherApplicationIsRefusedTheSameStore(t *testing.T) {
	t.Parallel()
	store, a, other := dbtest.Store(t), newApp(t, journalApp), newApp(t, "send: {Payroll: {filter: true, file: {path: out}}}")
	a.keepIn(store)
	other.keepIn(store)
	a.awaitHosts(a.start())
	if got := other.sheaf("run --once", 1); !strings.Contains(got.stderr, "?schema=NAME") {
		t.Errorf("%+v", got)
	}
}

func TestServiceWaitsForItsDatabaseAndShowsNoPassword(t *testing.T) {
	t.Parallel()
	server, a := dbtest.OwnServer(t, dbtest.Postgres), newApp(t, journalApp)
	a.keepIn(server.URL("postgres"))
	server.Crash()
	said, s := a.sheaf("run --once", 1).stderr+a.sheaf("status", 1).stderr, a.start()
	a.await("it to wait", func() bool { return strings.Contains(s.log.String(), "waiting for the MessageBox") })
	for round := 1; round <= 2; round++ {
		a.dropInvoices(strconv.Itoa(round), 5)
		a.must(server.Start())
		a.await("delivery", func() bool { return len(a.numbers("out")) == 5*round })
		said += a.sheaf("status", 0).stdout + a.sheaf("status --json", 0).stdout
		server.Crash()
	}
	if status := s.stop(syscall.SIGTERM); status != 0 {
		t.Errorf("it exited with %d", status)
	}
	a.must(server.Start())
	for _, url := range []string{
		server.URL("nowhere"), server.URL("postgres?sslmode=bad"), server.URL("postgres?schema=A-B"), server.URL("postgres?nonsense=1"),
		strings.Replace(server.URL("postgres"), "@", "x@", 1), strings.Replace(server.URL("postgres"), "@", "/x@", 1),
		strings.Replace(server.URL("postgres"), "@", "%zz@", 1), "jdbc:" + server.URL("postgres"),
	} {
		wrong := newApp(t, journalApp)
		wrong.keepIn(url)
		said += wrong.sheaf("run", 1).stderr + wrong.sheaf("check", 0, 1).stderr
	}
	if said += s.log.String(); strings.Contains(said, server.Password) {
		t.Errorf("the password is in:\n%s", said)
	}
}

func TestHostThatJoinsAgainWaitsOutAReadOnlyServer(t *testing.T) {
	t.Parallel()
	db, a := dbtest.New(t, dbtest.Postgres), newApp(t, journalApp)
	a.keepIn(db.URL)
	s := a.start()
	a.awaitHosts(s)
	readOnly := func(value, then string) {
		db.Do("BEGIN READ WRITE; DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET default_transaction_read_only = " + value +
			"', current_database()); END $$; " + then + "COMMIT")
	}
	readOnly("on", "DELETE FROM sheaf.hosts; UPDATE sheaf.leases SET host = ''; ")
	a.await("it to wait", func() bool { return strings.Contains(s.log.String(), "waiting for the MessageBox") })
	readOnly("off", "")
	a.dropInvoices("a", 3)
	a.awaitTotals("3 0 0 0")
}

func TestCutConnectionsLoseAndDoubleNothing(t *testing.T) {
	t.Parallel()
	testkit.Seeds(t, 1, func(t *testing.T, r testkit.Random) {
		tr, line := newTrial(t), dbtest.NewLine(t, dbtest.Store(t))
		tr.keepIn(line.URL)
		hosts := []*service{tr.start(), tr.start()}
		tr.awaitHosts(hosts...)
		for round := 0; round < 40 || line.Cuts() <= 10 && round < 1000; round++ { // a busy machine takes more rounds to say as much
			line.CutAfter(1 + r.IntN(40))
			tr.offer([]int{1, 2, 4, 10, 25, 300, 12000}[r.IntN(7)])
			time.Sleep(time.Duration(r.IntN(150)) * time.Millisecond)
		}
		line.CutAfter(0)
		tr.awaitIdle() // by the same two, with no help
		if !slices.ContainsFunc(hosts, func(s *service) bool { return tr.host(s) == nil }) && line.Cuts() > 10 {
			tr.finishAndCount()
		} else {
			t.Errorf("after %d cuts the hosts are %+v and %+v", line.Cuts(), tr.host(hosts[0]), tr.host(hosts[1]))
		}
	})
}

func TestMovedStoreGoesOnWhereItStopped(t *testing.T) {
	t.Parallel()
	tr := newGroupTrial(t)
	for _, size := range []int{5, 12000, 250} {
		tr.offer(size)
	}
	tr.sheaf("run --once", 3)
	tr.offer(12000)
	s := tr.start()
	tr.awaitHosts(s)
	line := dbtest.NewLine(t, dbtest.Store(t))
	move := func(status int, args ...string) outcome {
		t.Helper()
		got := run(t, "", append([]string{"store", "move", tr.dir}, args...)...)
		if got.status != status && status >= 0 {
			t.Fatalf("%+v", got)
		}
		return got
	}
	if got := move(1, "--to", line.URL); !strings.Contains(got.stderr, "stop it first") {
		t.Errorf("while it runs: %+v", got)
	}
	tr.offer(12000)
	s.stop(syscall.SIGKILL)
	const everything = "messages --limit 0 --json"
	before, settings := tr.totals()+tr.sheaf(everything, 0).stdout, testkit.Read(t, tr.path("sheaf.yaml"))
	tr.keepIn(line.URL)
	if got := tr.sheaf("run --once", 1); !strings.Contains(got.stderr, "not finished with; run sheaf store move") {
		t.Errorf("with messages left behind: %+v", got)
	}
	tr.must(os.WriteFile(tr.path("sheaf.yaml"), settings, 0o600))
	hasMessages := func(store string) bool {
		box, err := messagebox.Open(store)
		if err != nil {
			return false
		}
		groups, err := box.GroupCounts()
		tr.must(errors.Join(err, box.Close()))
		return groups.Open+groups.Suspended > 0
	}
	for answers := 20; ; answers += answers / 4 { // each try gets further
		line.CutAfter(answers)
		got := move(-1, "--to", line.URL)
		if line.CutAfter(0); got.status == 0 {
			break
		} else if hasMessages(tr.path(".sheaf")) && hasMessages(line.URL) {
			t.Fatalf("after %+v, both can be used", got)
		}
	}
	for _, command := range []string{"run --once", "status"} {
		if got := tr.sheaf(command, 1); !strings.Contains(got.stderr, "has been moved to postgres://") {
			t.Errorf("%s: %+v", command, got)
		}
	}
	move(1, "--to", dbtest.Store(t))
	tr.must(os.WriteFile(tr.path("sheaf.yaml"), settings, 0o600))
	tr.keepIn(line.URL)
	if move(0); tr.totals()+tr.sheaf(everything, 0).stdout != before {
		t.Errorf("the messages have changed; the totals are %s", tr.totals())
	}
	tr.finishAndCount()

	other := newApp(t, journalApp)
	other.sheaf("run --once", 0)
	if got := run(t, "", "store", "move", other.dir, "--to", line.URL); got.status != 1 || !strings.Contains(got.stderr, "cannot be merged") {
		t.Errorf("into a store that is in use: %+v", got)
	}
}
