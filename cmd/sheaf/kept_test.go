//go:build unix

package main

import (
	"bytes"
	"compress/gzip"
	"database/sql"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf-engine/sheaf/internal/testkit"
)

// keptApp is what the stores in testdata/stores were written by. Neither it nor keptInputs may change.
const keptApp = `
retention: 876000h
receive:
  RP: {locations: {Drop: {file: {path: in}, pipeline: {recoverable: true}}}}
  Raw: {locations: {Drop: {file: {path: raw}, pipeline: {pass_through: true}}}}
process:
  Stamp: {filter: BTS.ReceivePortName == "RP", correlate: [BatchID], steps: [{set: {Stamped: "yes"}}]}
aggregate:
  Rebatch: {filter: Sheaf.Process == "Stamp", correlate: [BatchID], complete: {count: Count, timeout: 876000h}, envelope: Batch}
send:
  Sent: {filter: BTS.ReceivePortName == "RP", file: {path: sent, name: all, mode: append}}
  Held: {filter: Stamped == "yes" && Total > 0, state: "${STATE}", ordered: true, file: {path: held, name: all, mode: append}}
  Whole: {filter: BTS.ReceivePortName == "Raw", state: "${STATE}", file: {path: whole, name: all}}
  Batches: {filter: Sheaf.Aggregator == "Rebatch", file: {path: batches}}
`

// keptInputs are a batch with two bad records, and an input that is large enough to be kept in parts.
func keptInputs() (batch string, numbers []string, large string) {
	batch, numbers = invoices("a", 300, func(i int) (string, string) {
		if i == 2 || i == 5 {
			return "Zürich", "bad"
		}
		return plain(i)
	})
	return batch, numbers, strings.Repeat("a large body\n", 200_000)
}

func (a *app) correctFirstBadRecord() {
	id := strings.Fields(strings.Split(a.sheaf("messages --state suspended --cause bad", 0).stdout, "\n")[1])[0]
	corrected := strings.Replace(a.sheaf("messages --body "+id, 0).stdout, "bad", "2", 1)
	if got := run(a.T, corrected, "resume", a.dir, id, "--body", "-"); got.status != 0 {
		a.Fatalf("%+v", got)
	}
}

// leaveWorkUndone runs keptApp until it has messages in every state.
func (a *app) leaveWorkUndone() {
	a.Setenv("STATE", "stopped")
	batch, _, large := keptInputs()
	a.drop("a.xml", batch)
	a.drop("b.xml", batch[:200])
	a.must(dropFile(a.path("raw/c.xml"), large))
	a.sheaf("run --once", 3)
	a.correctFirstBadRecord()
	a.sheaf("run --once", 0)
}

// finishKeptWork checks that all which leaveWorkUndone left can be read and finished, and that nothing is sent again.
func (a *app) finishKeptWork() {
	a.Setenv("STATE", "stopped")
	if a.sheaf("run --once", 0); a.totals() != "299 599 2 0" {
		a.Fatalf("the totals are %s", a.totals())
	}
	a.Setenv("STATE", "started")
	a.correctFirstBadRecord()
	a.sheaf("run --once", 0)
	batch, numbers, large := keptInputs()
	if got := a.envelopes("batches"); len(got) != 1 || !slices.Equal(got[0], numbers) || !slices.Equal(a.numbers("sent"), []string{"a.5"}) {
		a.Errorf("%d aggregates went out, and %q were sent", len(got), a.numbers("sent"))
	}
	if got := a.numbers("held"); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(numbers))) {
		a.Errorf("%d records had been held", len(got))
	}
	id := strings.Fields(strings.Split(a.sheaf("messages --state suspended", 0).stdout, "\n")[1])[0]
	if a.sheaf("messages --body "+id, 0).stdout != batch[:200] || string(testkit.Read(a.T, a.path("whole/all"))) != large {
		a.Error("a body has changed")
	}
}

const storeFile = ".sheaf/messagebox.db"

// TestStoresOfEveryReleaseOpenWhole first adds a store under the name that SHEAF_TEST_KEEP_STORE gives, if that is set.
func TestStoresOfEveryReleaseOpenWhole(t *testing.T) {
	if name := os.Getenv("SHEAF_TEST_KEEP_STORE"); name != "" {
		a := newApp(t, keptApp)
		a.leaveWorkUndone()
		var packed bytes.Buffer
		w := gzip.NewWriter(&packed)
		_, err := w.Write(testkit.Read(t, a.path(storeFile)))
		a.must(errors.Join(err, w.Close(), os.WriteFile("testdata/stores/"+name+".db.gz", packed.Bytes(), 0o666)))
	}
	stores, _ := filepath.Glob("testdata/stores/*.db.gz")
	if len(stores) == 0 {
		t.Fatal("no store has been kept")
	}
	for _, store := range stores {
		t.Run(filepath.Base(store), func(t *testing.T) { keptStore(t, store).finishKeptWork() })
	}
}

func keptStore(t *testing.T, store string) *app {
	a := newApp(t, keptApp)
	r, err := gzip.NewReader(bytes.NewReader(testkit.Read(t, store)))
	a.must(err)
	data, err := io.ReadAll(r)
	a.must(errors.Join(err, dropFile(a.path(storeFile), string(data))))
	return a
}

func TestOnlyAChangeUpgradesAnOlderStore(t *testing.T) {
	stores, _ := filepath.Glob("testdata/stores/*.db.gz")
	a := keptStore(t, stores[0])
	a.Setenv("STATE", "stopped")
	before := testkit.Read(t, a.path(storeFile))
	for _, command := range []string{"check", "groups", "messages --state suspended", "resume --all --dry-run"} {
		a.sheaf(command, 0)
	}
	if got := run(t, "", "store", "backup", a.dir, a.path("copy")); got.status != 0 {
		t.Errorf("%+v", got)
	}
	if a.totals() != "299 599 2 0" || !bytes.Equal(before, testkit.Read(t, a.path(storeFile))) {
		t.Errorf("it was changed, or its totals are not %s", a.totals())
	}
	a.correctFirstBadRecord()
	if left, _ := filepath.Glob(a.path(".sheaf/.*")); a.totals() != "299 600 1 0" || len(left) > 0 {
		t.Errorf("after a change the totals are %s, and %q are left", a.totals(), left)
	}
}

func TestANewerStoreIsRefusedAndLeftAlone(t *testing.T) {
	t.Parallel()
	a := newApp(t, dropFolder)
	a.sheaf("run --once", 0)
	db, err := sql.Open("sqlite3", "file:"+a.path(storeFile))
	a.must(err)
	_, err = db.Exec("INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, 1)")
	a.must(errors.Join(err, db.Close()))
	before := testkit.Read(t, a.path(storeFile))
	for _, command := range []string{"run --once", "status", "resume --all"} {
		if got := a.sheaf(command, 1); !strings.Contains(got.stderr, "it has format 9999") || !strings.Contains(got.stderr, "use the newer sheaf") {
			t.Errorf("%s: %+v", command, got)
		}
	}
	if !bytes.Equal(before, testkit.Read(t, a.path(storeFile))) {
		t.Error("it was changed")
	}
}
