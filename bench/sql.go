package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

const (
	commitsCommand = "row-per-commit"
	orderColumns   = "id, customer, region, total, placed, note"
	orderTable     = "(id bigint PRIMARY KEY, customer text, region text, total numeric(12,2), placed timestamp, note text, sent boolean DEFAULT false)"
	insertOrder    = "INSERT INTO copied (" + orderColumns + ") VALUES "
)

// runCommits inserts a file's tab-separated rows with a prepared statement, each in a transaction of its own.
func runCommits(url, path string) error {
	ctx := context.Background()
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	c, err := pgconn.Connect(ctx, url)
	if err != nil {
		return err
	}
	_, err = c.Prepare(ctx, "insert", insertOrder+"($1, $2, $3, $4, $5, $6)", nil)
	for lines := bufio.NewScanner(f); err == nil && lines.Scan(); {
		var values [][]byte
		for value := range strings.SplitSeq(lines.Text(), "\t") {
			values = append(values, []byte(value))
		}
		_, err = c.ExecPrepared(ctx, "insert", values, nil, nil).Close()
	}
	return errors.Join(err, c.Close(ctx))
}

func (b *bench) sqlTable() {
	defer b.startPostgres()()
	defer b.shell("rm -rf app out rows.xml rows.tsv some.tsv sql-*.yaml")
	app := func(name, location, port string) string {
		text := fmt.Sprintf("receive: {RP: {locations: {L: %s}}}\nsend: {P: {filter: %s, %s}}\n", location, everything, port)
		b.err = errors.Join(b.err, os.WriteFile(filepath.Join(b.work, "sql-"+name+".yaml"), []byte(text), 0o644))
		return "sql-" + name + ".yaml"
	}
	rows := b.scaled(1_000_000)
	fill := psql("DROP TABLE IF EXISTS orders", "CREATE TABLE orders "+orderTable, fmt.Sprintf(`INSERT INTO orders SELECT n, 'C' || n %% 900 + 100,
		(ARRAY['EU', 'US', 'APAC'])[n %% 3 + 1], n %% 99991 / 7.0, timestamp '2031-01-01' + n * interval '1.000123 s', 'Deliver to door ' || n %% 977
		FROM generate_series(1, %d) n`, rows), "VACUUM ANALYZE orders", "CHECKPOINT")
	delivered := fmt.Sprintf(`sheaf status app --json | grep -q '^  "delivered": %d,'`, rows)
	const query = "SELECT " + orderColumns + " FROM orders"

	b.header("Job", "sheaf", "Memory", "Beside", "Ratio")
	poll := func(what, query, before string) {
		settings := app("poll", `{sql: {url: "${DB}", poll: "`+query+`", root: Orders, row: Order, namespace: "urn:shop"}}`, "file: "+appended)
		r := b.measureJobs(
			job{before + "rm -rf app && mkdir app && cp " + settings + " app/sheaf.yaml && sync", runOnce, delivered + " && mv app/out/all.xml out"},
			job{before + "rm -f rows.tsv && sync", psql(`\copy (` + query + ") TO rows.tsv"),
				fmt.Sprintf("[ $(wc -l < rows.tsv) = %d -a $(wc -l < out) = %[1]d ]", rows)})
		b.row(what, r[0].String(), r[0].memory(), "`psql`'s `\\copy`: "+r[1].String(),
			fmt.Sprintf("**%.2fx** the time", r[0].wall.Seconds()/r[1].wall.Seconds()))
	}
	poll(fmt.Sprintf("%d rows to an appended file, by `UPDATE ... RETURNING`", rows),
		"UPDATE orders SET sent = true WHERE NOT sent RETURNING "+orderColumns, fill+" && ")
	b.shell(fill)
	poll("The same by a plain `SELECT`", query, "")

	// The loop is given a fiftieth of the rows, and its time is multiplied up.
	some := max(1, rows/50)
	b.shell(fmt.Sprintf("{ echo '<Orders>'; cat out; echo '</Orders>'; } > rows.xml && head -n %d rows.tsv > some.tsv && sleep 1", some))
	empty := psql("DROP TABLE IF EXISTS copied", "CREATE TABLE copied "+orderTable, "CHECKPOINT")
	for _, way := range [][2]string{
		{fmt.Sprintf("%d records from a file into a `table`", rows), "table: copied"}, {"The same with a `key`", "table: copied, key: id"},
		{"The same by a `statement`", `statement: "` + insertOrder + "(:" + strings.ReplaceAll(orderColumns, " ", " :") + `)"`},
	} {
		ours := dropped(app("insert", "{file: {path: in}, pipeline: {at: /Orders}}", `sql: {url: "${DB}", `+way[1]+"}"), "rows.xml", rows)
		ours.before += " && " + empty
		ours.after += fmt.Sprintf(" && [ $(%s) = %d ]", psql("SELECT count(*) FROM orders JOIN copied USING ("+orderColumns+")"), rows)
		r := b.measureJobs(ours, job{before: empty, command: `"$SELF" ` + commitsCommand + ` "$DB" some.tsv`})
		r[1].wall *= time.Duration(rows / some)
		b.row(way[0], r[0].String(), r[0].memory(), "a row per commit: "+r[1].String(), fmt.Sprintf("**%.1fx** as fast", r[1].wall.Seconds()/r[0].wall.Seconds()))
	}
}
