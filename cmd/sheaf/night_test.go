//go:build unix

package main

import (
	"bytes"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf-engine/sheaf/internal/folder"
	"github.com/sheaf-engine/sheaf/internal/testkit"
)

// nightApp is the five examples as one application.
const nightApp = `
schemas: [employees/schemas, products/schemas, ledger/schemas, invoices/schemas, shipments/schemas]
receive:
  RP_Emp:
    locations:
      Poll:
        sql:
          url: sqlite:in/hr.db
          poll: SELECT id, name, dept FROM employees WHERE NOT sent ORDER BY id
          after: UPDATE employees SET sent = 1 WHERE NOT sent
          root: Employees
          row: Employee
          namespace: urn:example:hr
        schedule: {every: 50ms}
  RP_Products: {locations: {Drop: {file: {path: in/products}}}}
  RP_Ledger: {locations: {Drop: {file: {path: in/ledger, mask: "*"}, pipeline: {map_batch: ledger/maps/ByDate.xsl}}}}
  RP_Billing: {route_failed: true, locations: {Drop: {file: {path: in/invoices}, pipeline: {recoverable: true}}}}
  RP_Orders: {locations: {Drop: {file: {path: in/orders}}}}
process:
  Ship: {filter: BTS.ReceivePortName == "RP_Orders", steps: [{validate: true}, {map: shipments/maps/OrderToShipment.xsl}]}
aggregate:
  Rebatch: {filter: Sheaf.Process == "Ship", correlate: [Consignment], complete: {count: Pieces, timeout: 1h}, envelope: "urn:example:consignment#Batch"}
send:
  Employees: {filter: BTS.ReceivePortName == "RP_Emp", file: {path: out/employees}}
  Payroll: {filter: BTS.ReceivePortName == "RP_Emp", sql: {url: "sqlite:out/payroll.db", table: staff, params: {name: name}}}
  Products: {filter: BTS.ReceivePortName == "RP_Products", file: {path: out/products}}
  Days: {filter: BTS.ReceivePortName == "RP_Ledger", file: {path: out/days}}
  Invoices: {filter: BTS.ReceivePortName == "RP_Billing", ordered: true, file: {path: out/invoices, name: all, mode: append}}
  Errors: {filter: exists(ErrorReport.MessageType), file: {path: out/errors}}
  Shipments: {filter: Sheaf.Aggregator == "Rebatch", file: {path: out/shipments}}
`

// A night gives every scenario input. Each record has a mark of its own, which is looked for in what comes out.
type night struct {
	*app
	r                testkit.Random
	records, batches int
	want             map[string][]string // by folder
	consignments     map[string][]string // by first mark
}

var mark = regexp.MustCompile(`k\d{8}x`)

func newNight(t *testing.T, settings string, r testkit.Random) *night {
	n := &night{app: &app{t, testkit.Folder(t, map[string]string{"sheaf.yaml": settings + nightApp})}, r: r}
	n.want, n.consignments = map[string][]string{}, map[string][]string{}
	n.must(os.CopyFS(n.dir, os.DirFS(filepath.Join(testkit.Root(), "examples"))))
	n.must(os.Remove(n.path("employees/schemas/Starters.xsd"))) // which leaves one flat file
	// Two of the examples use the same names.
	rename := strings.NewReplacer("example:batch", "example:consignment", "example:properties", "example:shipping",
		`"p:BatchID"`, `"p:Consignment"`, `"p:Count"`, `"p:Pieces"`,
		`"BatchID" type="xs:string"/>`+"\n  <", `"Consignment" type="xs:string"/>`+"\n  <", `"Count" type="xs:int"/>`+"\n  <", `"Pieces" type="xs:int"/>`+"\n  <")
	for _, name := range []string{"Batch", "Order", "Properties"} {
		path := n.path("shipments/schemas/" + name + ".xsd")
		n.must(os.WriteFile(path, []byte(rename.Replace(string(testkit.Read(t, path)))), 0o666))
	}
	return n
}

// database opens one for a moment, so that its disk can be taken away.
func (n *night) database(name string, use func(*sql.DB) error) {
	n.must(os.MkdirAll(filepath.Dir(n.path(name)), 0o777))
	db, err := sql.Open("sqlite3", "file:"+n.path(name)+"?_pragma=busy_timeout(60000)&_pragma=synchronous(extra)")
	n.must(err)
	n.must(errors.Join(use(db), db.Close()))
}

func (n *night) execute(name, statement string) {
	n.database(name, func(db *sql.DB) error {
		_, err := db.Exec(statement)
		return err
	})
	n.must(folder.Sync(filepath.Dir(n.path(name))))
}

func (n *night) makeDatabases() {
	n.execute("in/hr.db", "CREATE TABLE employees (id INTEGER PRIMARY KEY, name TEXT, dept TEXT DEFAULT 'Stores', sent BOOLEAN DEFAULT 0)")
	n.execute("out/payroll.db", "CREATE TABLE staff (name TEXT)")
}

// marked repeats a record, with a new mark each time, which is expected in some folders.
func (n *night) marked(count int, record string, folders ...string) string {
	var b strings.Builder
	for range count {
		n.records++
		m := fmt.Sprintf("k%08dx", n.records)
		b.WriteString(strings.Replace(record, "#", m, 1))
		for _, folder := range folders {
			n.want[folder] = append(n.want[folder], m)
		}
	}
	return b.String()
}

// deliver drops a file so that it outlasts a power cut.
func (n *night) deliver(to, content string) {
	n.batches++
	name := fmt.Sprintf("%s/%06d.xml", to, n.batches)
	n.drop(name, content)
	for _, path := range []string{"in/" + name, "in/" + to} {
		if err := folder.Sync(n.path(path)); !errors.Is(err, fs.ErrNotExist) { // a running engine may have taken it
			n.must(err)
		}
	}
}

// offer gives one or two scenarios a batch.
func (n *night) offer() {
	for range 1 + n.r.IntN(2) {
		few, many := []int{1, 3, 10, 60}[n.r.IntN(4)], []int{1, 5, 40, 300, 12000}[n.r.IntN(5)]
		switch n.r.IntN(5) {
		case 0:
			n.execute("in/hr.db", "INSERT INTO employees (name) VALUES "+n.marked(few, ",('#')", "employees", "payroll")[1:])
		case 1:
			n.deliver("products", `<Products xmlns="urn:example:products" xmlns:p="urn:example:product">`+
				n.marked(few, `<p:Product Symbol="#" Description="Bolt" UOM="BOX"/>`, "products")+"</Products>")
		case 2:
			n.deliver("ledger", "09Sep2013~header~Leeds~T12~A~north\n10Sep2013~header~York~T09~B~south\n"+
				n.marked(many, "09Sep2013~detail~#~40\n", "days")+n.marked(few, "10Sep2013~detail~#~8\n", "days"))
		case 3:
			const invoice = `<d:Invoice number="#"><Customer>C</Customer><Total>1</Total></d:Invoice>`
			n.deliver("invoices", `<e:Batch xmlns:e="urn:example:batch" xmlns:d="urn:example:billing"><BatchID>B</BatchID><Records>`+
				n.marked(many, invoice, "invoices")+n.marked(1, strings.Replace(invoice, ">1<", ">bad<", 1), "errors")+n.marked(few, invoice, "invoices")+
				"</Records><Count>0</Count></e:Batch>")
		case 4:
			orders := n.marked(many, `<o:Order number="#"><Region>EU</Region><Item>Rope</Item><Quantity>12</Quantity></o:Order>`, "shipments")
			n.consignments[mark.FindString(orders)] = mark.FindAllString(orders, -1)
			n.deliver("orders", fmt.Sprintf(`<e:Batch xmlns:e="urn:example:consignment" xmlns:o="urn:example:orders"><BatchID>W%d</BatchID>`+
				"<Depot>D</Depot><Count>%d</Count><Records>%s</Records></e:Batch>", n.batches, many, orders))
		}
	}
}

// awaitPurged waits for a running engine to finish all that it was offered, and to forget it.
func (n *night) awaitPurged() {
	n.await("an empty MessageBox", func() bool {
		waiting, _ := filepath.Glob(n.path("in/*/*.xml"))
		return len(waiting) == 0 && n.sheaf("messages --limit 1", 0).stdout == ""
	})
}

func (n *night) finishAndCount() {
	n.sheaf("run --once", 0)
	if got, err := totals(n.sheaf("status --json --limit 100000", 0).stdout); err != nil || !strings.HasSuffix(got, " 0 0 0") {
		n.Errorf("the totals are %s (%.300v)\n%s", got, err, n.sheaf("messages --state suspended,pending --limit 10", 0).stdout)
	}
	got := map[string][]string{}
	n.database("out/payroll.db", func(db *sql.DB) error {
		var names string
		err := db.QueryRow("SELECT coalesce(group_concat(name), '') FROM staff").Scan(&names)
		got["payroll"] = mark.FindAllString(names, -1)
		return err
	})
	files, _ := filepath.Glob(n.path("out/*/*"))
	for _, name := range files {
		to, data := filepath.Base(filepath.Dir(name)), testkit.Read(n.T, name)
		marks := mark.FindAllString(string(data), -1)
		switch got[to] = append(got[to], marks...); {
		case len(marks) == 0 || !bytes.HasSuffix(bytes.TrimSpace(data), []byte(">")) || bytes.IndexByte(data, 0) >= 0:
			n.Errorf("%s is not whole: %.200q", name, data)
		case to == "shipments" && !slices.Equal(marks, n.consignments[marks[0]]):
			n.Errorf("%s has %d records, and is not a whole batch in order", name, len(marks))
		case to == "invoices" && !slices.IsSorted(marks):
			n.Error("the invoices are out of order")
		}
	}
	for to, want := range n.want {
		if slices.Sort(got[to]); !slices.Equal(got[to], want) {
			n.Errorf("%s got %d records, of which %d differ; want %d", to, len(got[to]), len(slices.Compact(slices.Clone(got[to]))), len(want))
		}
	}
	if left, _ := filepath.Glob(n.path("in/*/*")); len(left) > 0 {
		n.Errorf("%q were left", left)
	}
}
