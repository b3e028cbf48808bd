package main

import (
	"bufio"
	"compress/gzip"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sheaf-engine/sheaf/internal/testkit/dbtest"

	"github.com/sheaf-engine/sheaf/internal/testkit"
)

const (
	invoicesCommand = "write-invoices"
	consoleToken    = "a-token-for-the-benchmark"
	suspendsSome    = "; [ $? = 3 ]"
	consoleSettings = `schemas: [../invoices]
store: %s
receive: {RP: {locations: {Drop: {file: {path: in, mask: "*.gz"}, pipeline: {recoverable: true}}}}}
send:
  Out: {filter: Total >= 0, file: {path: out, name: all.xml, mode: append}}
  Picky: {filter: Total < 0, maps: [../Refuse.xsl], file: {path: out}}
`
)

// runInvoices fills a folder with batches, as "FILES RECORDS TOTAL" says. Every hundredth record has that total, followed by its number.
func runInvoices(dir, recipe string) error {
	var files, records int
	var odd string
	if _, err := fmt.Sscan(recipe, &files, &records, &odd); err != nil {
		return err
	}
	packed, _ := gzip.NewWriterLevel(nil, gzip.BestSpeed) // fails only for no such level
	w := bufio.NewWriterSize(packed, 1<<20)
	put := func(format string, args ...any) { _, _ = fmt.Fprintf(w, format, args...) } // Flush reports it
	for file, n := 0, 0; file < files; file++ {
		f, err := os.Create(filepath.Join(dir, fmt.Sprintf("%06d.xml.gz", file)))
		if err != nil {
			return err
		}
		packed.Reset(f)
		put(`<e:Batch xmlns:e="urn:example:batch" xmlns:d="urn:example:billing"><BatchID>B%d</BatchID><Count>%d</Count><Records>`, file, records)
		for range records {
			prefix := ""
			if n++; n%100 == 0 {
				prefix = odd
			}
			put("\n<d:Invoice number=\"%d\"><Customer>C-%d</Customer><Total>%s%[1]d</Total></d:Invoice>", n, n%9973, prefix)
		}
		put("</Records></e:Batch>\n")
		if err := errors.Join(w.Flush(), packed.Close(), f.Close()); err != nil {
			return err
		}
	}
	return nil
}

// consoleAsks are pages, calls and commands. ID is the last message to be suspended, LAST the number in its cause, and KIND the commonest cause.
var consoleAsks = []string{
	"/", "/interchanges", "/interchanges/ID", "/suspended", "/messages?state=suspended", "/messages/ID", "/resume", "/groups", "/ports", "/changes",
	"/api/status", "/api/flow", "/api/throughput?span=48h", "/api/interchanges", "/api/interchanges?state=suspended", "/api/interchanges?state=finished",
	"/api/interchanges?source=000007", "/api/messages", "/api/messages?state=suspended", "/api/messages?state=pending", "/api/messages?state=terminated",
	"/api/messages?kind=KIND", "/api/messages?cause=LAST", "/api/messages/ID", "/api/messages/ID/body?original=true", "/api/causes", "/metrics",
	"sheaf status app", "sheaf messages app", "sheaf messages app --state suspended", "sheaf messages app --port Out", "sheaf messages app ID",
	"sheaf messages app --cause LAST", "sheaf messages app --causes", "sheaf messages app --causes --cause total",
	"sheaf resume app --all --dry-run", "sheaf groups app", "sheaf changes app",
}

// consoleTable has a column for each way of having a hundredth of the records suspended, and for PostgreSQL one with a row for each of those.
func (b *bench) consoleTable() {
	server, err := dbtest.NewServer(dbtest.Postgres, "")
	if err != nil {
		b.err = err
		return
	}
	defer server.Remove()
	defer b.shell("rm -rf app filled")
	b.env = append(b.env, "SHEAF_CONSOLE_TOKEN="+consoleToken)
	b.shell(`rm -rf invoices && cp -r "$TOP/examples/invoices/schemas" invoices && cp "$TOP/bench/maps/Refuse.xsl" .`)
	records := b.scaled(100_000) * 100
	heads, columns := []string{fmt.Sprintf("With %d records stored and %d suspended", records, records/100)}, [][]string{}
	const ownWords = "one batch, each refused by a port in its own words"
	for _, shape := range []struct {
		store, what string
		files       int
		odd         string
	}{
		{"SQLite", "one batch, bad values", 1, "x"}, {"SQLite", ownWords, 1, "-"}, {"SQLite", "batches of 100", records / 100, "x"}, {"PostgreSQL", ownWords, 1, "-"},
	} {
		inputs, address := b.invoices(records, shape.files, shape.odd), ".sheaf"
		if shape.store == "PostgreSQL" {
			address = server.URL("postgres")
		}
		b.shell(b.consoleApp(inputs, address) + " && sheaf run app --once --log-level error" + suspendsSome)
		b.shell(fmt.Sprintf(`rm -r app/out && sheaf status app --json | grep '^  "suspended": %d,' && sync`, records/100))
		if len(columns) == 0 {
			b.shell("rm -rf filled && cp -r app/.sheaf filled")
		}
		heads, columns = append(heads, shape.store+": "+shape.what), append(columns, b.consoleColumn(records))
	}
	b.header(heads...)
	var rows []string
	for _, ask := range consoleAsks {
		rows = append(rows, "`"+ask+"`")
	}
	for i, what := range append(rows, "Search of all by property: first word of progress", "The whole search", "`sheaf terminate app --all`, and its memory") {
		cells := []string{what}
		for _, column := range columns {
			cells = append(cells, column[min(i, len(column)-1)])
		}
		b.row(cells...)
	}
	b.consoleCost(b.invoices(records, 1, "x"))
}

// invoices returns a folder that runInvoices has filled, now or in an earlier run.
func (b *bench) invoices(records, files int, odd string) string {
	name := fmt.Sprintf("invoices-%d-%d%s", records, files, odd)
	b.shell(fmt.Sprintf(`[ -d %s ] || { rm -rf partial && mkdir partial && "$SELF" %s partial '%d %d %s' && mv partial %[1]s && sleep 1; }`,
		name, invoicesCommand, files, records/files, odd))
	return name
}

// consoleApp is the command that makes an application afresh, with its inputs waiting.
func (b *bench) consoleApp(inputs, store string) string {
	settings := b.settings("console", fmt.Sprintf(consoleSettings, strconv.Quote(store)))
	return fmt.Sprintf("rm -rf app && mkdir app && cp -al %s app/in && cp %s app/sheaf.yaml", inputs, settings)
}

func inMillis(d time.Duration) string { return fmt.Sprintf("%d ms", d.Milliseconds()) }

// consoleColumn measures the application in app.
func (b *bench) consoleColumn(records int) (cells []string) {
	c, stop := b.serveConsole()
	if b.err != nil {
		return []string{""}
	}
	find := func(path, pattern string) string {
		return string(slices.Concat(regexp.MustCompile(pattern).FindSubmatch(c.get(path)), [][]byte{nil, nil})[1])
	}
	last := find("/api/interchanges?limit=1", `"id":"([^"]{24})`)
	position, _ := strconv.Atoi(find("/api/interchanges?limit=1", `"records":(\d+)`)) // a wrong ID fails below
	names := strings.NewReplacer("ID", fmt.Sprintf("%s%012X", last, position), "LAST", strconv.Itoa(records), "KIND", find("/api/causes", `"kind":"(\w+)`))
	for _, ask := range consoleAsks {
		if ask = names.Replace(ask); ask[0] == '/' {
			cells = append(cells, inMillis(c.median(ask)))
		} else {
			cells = append(cells, inMillis(b.measure(ask)[0].wall))
		}
	}
	first, whole := c.search(fmt.Sprintf("/api/search?property=Total=%d", records-1))
	cells = append(cells, inMillis(first), result{wall: whole}.String())
	stop()
	start := time.Now()
	b.shell("sheaf terminate app --all | grep '^"+strconv.Itoa(records/100)+" messages terminated$'", "/usr/bin/time", "-f", "%M", "-o", "peak")
	r := result{wall: time.Since(start), peak: b.peak()}
	return append(cells, r.String()+", "+r.memory())
}

// consoleCost times a second large batch, with and without a console open on the store that the first has filled.
// So each overview is as dear as it gets, and the first is asked for at once, which a run of a few seconds feels most.
func (b *bench) consoleCost(inputs string) {
	address, err := testkit.UnusedAddress()
	b.err = errors.Join(b.err, err)
	plain := job{before: b.consoleApp(inputs, ".sheaf") + " && cp -r filled app/.sheaf && sync", command: "sheaf run app --once --log-level error"}
	watched := plain
	watched.command += " --console " + address + suspendsSome
	plain.command += suspendsSome
	defer func(runs int) { b.runs = runs }(b.runs)
	b.runs = min(b.runs, 3) // as each fills a store
	stop := keepOpen(address)
	r := b.measureJobs(plain, watched)
	served, spent := stop()
	if served == 0 && b.err == nil {
		b.err = errors.New("the console never answered while the engine worked, so its cost is unknown; use a larger -scale")
	}
	b.header(fmt.Sprintf("As many again, in one batch, on SQLite; median of %d", b.runs),
		"No console", fmt.Sprintf("Overview open (served %d times in all)", served), "Cost")
	b.row("Time", r[0].String(), r[1].String(), fmt.Sprintf("**%.1f%%**", 100*(r[1].wall.Seconds()/r[0].wall.Seconds()-1)))
	b.row("Processor time", inMillis(r[0].cpu), inMillis(r[1].cpu), fmt.Sprintf("%.1f%%", 100*(r[1].cpu.Seconds()/r[0].cpu.Seconds()-1)))
	// The difference of two runs has the noise of both, which this has not.
	spent /= time.Duration(b.runs + 1)
	b.row("Time for which an overview was being answered", "", inMillis(spent), fmt.Sprintf("%.1f%%", 100*spent.Seconds()/r[1].wall.Seconds()))
}
