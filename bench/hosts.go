package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/sheaf-engine/sheaf/internal/testkit/dbtest"
)

// onPostgres is a job whose MessageBox is new, and in the database $DB.
func onPostgres(j job) job {
	j.before += ` && echo 'store: ${DB}' >> app/sheaf.yaml && ` + psql("DROP SCHEMA IF EXISTS sheaf CASCADE", "CHECKPOINT")
	return j
}

func psql(commands ...string) string {
	return `psql -qAtX -v ON_ERROR_STOP=1 "$DB" -c "` + strings.Join(commands, `" -c "`) + `"`
}

// startPostgres starts a server of its own, with the default settings and so with fsync on, in the temporary folder.
func (b *bench) startPostgres() (remove func()) {
	server, err := dbtest.NewServer(dbtest.Postgres, "")
	if err != nil {
		b.err = err
		return func() {}
	}
	b.env = append(b.env, "DB="+server.URL("postgres"))
	b.shell(`[ "$(` + psql("SHOW fsync", "SHOW synchronous_commit") + ` | xargs)" = "on on" ]`)
	return server.Remove
}

func (b *bench) postgresTable() {
	defer b.startPostgres()()
	defer b.shell("rm -rf app out")
	records := b.scaled(1_000_000)
	orders, toOneFile := b.input("orders", records), b.app("append", "file: {path: in}", everything, appended)
	b.header("Job", "On PostgreSQL", "Memory", "The server's CPU, log and space", "On SQLite", "Beside")
	both := func(what string, j job, peer ...job) {
		r, beside := b.measureJobs(append([]job{onPostgres(j), j}, peer...)...), ""
		if len(peer) > 0 {
			beside = fmt.Sprintf("`jetstream-relay`: %s, **%.2fx**", r[2], r[2].wall.Seconds()/r[0].wall.Seconds())
		}
		b.row(what, r[0].String(), r[0].memory(), b.serverCost(onPostgres(j)), r[1].String(), beside)
	}
	headline, relay := b.headline(records)
	both(fmt.Sprintf("%d orders to an appended file", records), headline, relay)
	files := records / 100
	both(fmt.Sprintf("%d one-record files to an appended file", files), dropped(toOneFile, b.singles(files)+"/*", files))
	groups := max(1, records/10)
	both(fmt.Sprintf("%d orders in %d groups, all open at once", records, groups), dropped(b.tens(), b.inTurns(orders, groups), groups))
	three := b.input("orders", 3)
	b.shell("sleep 1")
	both("Start with no store, deliver three orders, stop", dropped(toOneFile, three, 3))

	prompt := b.app("prompt", "file: {path: in, settle: 0}", everything, "{path: out}")
	b.shell(onPostgres(job{before: "rm -rf app && mkdir -p app/in app/out && cp " + prompt + " app/sheaf.yaml"}).before)
	median, worst := b.latency(b.input("orders", 1))
	b.row("From drop to delivery when idle, with `settle: 0`", median.String(), "", "", "", "slowest of 100: "+worst.String())
}

// serverCost runs a job once more, to see what it asks of PostgreSQL.
func (b *bench) serverCost(j job) string {
	// The server's first process is given the times of those that have ended.
	ticks := `$(sleep 0.2; first=$(head -n 1 "$(` + psql("SHOW data_directory") + `)/postmaster.pid")
		cat /proc/[0-9]*/stat 2>/dev/null | awk -v p=$first '$1 == p || $4 == p {n += $14 + $15 + $16 + $17} END {print n}')`
	return b.answer(fmt.Sprintf(`{ %s && log=$(%s) && { from=%s; true; } && %s && { to=%[3]s; true; }; } >/dev/null && %[5]s`,
		j.before, psql("SELECT pg_current_wal_lsn()"), ticks, j.command,
		psql(`SELECT format('%s s, %s MB, %s MB', round(($to - $from) / $(getconf CLK_TCK).0, 2), round((pg_current_wal_lsn() - '$log') / 1e6),
			round(sum(pg_total_relation_size(oid)) / 1e6)) FROM pg_class WHERE relkind = 'r' AND relnamespace = 'sheaf'::regnamespace`)))
}

// hostsTable has hosts that are already running share one batch. The target is a table that takes its time over each row.
func (b *bench) hostsTable() {
	defer b.startPostgres()()
	defer b.shell("rm -rf app")
	const concurrency, millis = 4, 20
	records := b.scaled(8000)
	orders := b.input("orders", records)
	settings := b.settings("slow", fmt.Sprintf(`schemas: [../schemas]
receive: {RP: {locations: {Drop: {file: {path: in, settle: 0}}}}}
send:
  Slow:
    filter: %s
    concurrency: %d
    sql:
      url: ${DB}
      statement: INSERT INTO slow SELECT CAST(:id AS bigint) FROM pg_sleep(%d / 1000.0)
`, everything, concurrency, millis))
	counts, jobs := []int{1, 2, 4}, []job(nil)
	for _, hosts := range counts {
		j := onPostgres(job{before: "rm -rf app && mkdir -p app/in && cp " + settings + " app/sheaf.yaml"})
		j.before += fmt.Sprintf(` && %s && for i in $(seq %d); do timeout 600 sheaf run app >/dev/null 2>app/log.$i & echo $! >> app/pids; done &&
			timeout 60 bash -c 'until [ "$(cat app/log.* | grep -c msg=started)" = %[2]d ]; do sleep 0.1; done'`,
			psql("DROP TABLE IF EXISTS slow", "CREATE TABLE slow (id bigint)"), hosts)
		j.command = fmt.Sprintf(`ln %s app/in/ && %s`, orders, psql("SET statement_timeout = '10min'",
			fmt.Sprintf(`DO 'BEGIN WHILE (SELECT count(*) FROM slow) < %d LOOP PERFORM pg_sleep(0.02); COMMIT; END LOOP; END'`, records)))
		j.after = fmt.Sprintf(`kill $(cat app/pids); for pid in $(cat app/pids); do tail --pid=$pid -s 0.05 -f /dev/null; done; [ "$(%s)" = "%d|%[2]d" ]`,
			psql("SELECT count(*), count(DISTINCT id) FROM slow"), records)
		jobs = append(jobs, j)
	}
	b.header(fmt.Sprintf("Hosts, each with `concurrency: %d`", concurrency), fmt.Sprintf("%d orders at %d ms each", records, millis),
		"Orders a second", "The most that the target allows", "Against one host")
	r := b.measureJobs(jobs...)
	for i, hosts := range counts {
		b.row(fmt.Sprint(hosts), r[i].String(), fmt.Sprintf("%.0f", float64(records)/r[i].wall.Seconds()), fmt.Sprint(hosts*concurrency*1000/millis),
			fmt.Sprintf("**%.2fx**", r[0].wall.Seconds()/r[i].wall.Seconds()))
	}
}

// answer returns what a command prints.
func (b *bench) answer(command string) string {
	b.shell(command + " > answer")
	text, _ := os.ReadFile(filepath.Join(b.work, "answer")) // missing only after a failure
	return strings.TrimSpace(string(text))
}
