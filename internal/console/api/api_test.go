package api

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/sheaf-engine/sheaf/internal/engine"
	"github.com/sheaf-engine/sheaf/internal/operator"
	"github.com/sheaf-engine/sheaf/internal/testkit"
	"github.com/sheaf-engine/sheaf/internal/testkit/dbtest"
)

func TestMain(m *testing.M) { os.Exit(dbtest.Run(m)) }

// A rig is the API of a copy of an example.
type rig struct {
	*testing.T
	http.Handler
	app *engine.App
	op  *operator.Operator
}

// newRig replaces texts in the example's settings, which are given in pairs.
func newRig(t *testing.T, example string, edits ...string) *rig {
	r, dir := &rig{T: t}, t.TempDir()
	r.must(os.CopyFS(dir, os.DirFS(filepath.Join(testkit.Root(), "examples", example))))
	settings := filepath.Join(dir, "sheaf.yaml")
	r.must(os.WriteFile(settings, []byte(strings.NewReplacer(edits...).Replace(string(testkit.Read(t, settings)))), 0o600))
	var err error
	r.app, err = engine.Load(dir, slog.New(slog.DiscardHandler))
	r.must(err)
	r.op = operator.Of(r.app)
	r.Handler = New(r.op)
	t.Cleanup(func() { r.must(r.op.Close()) })
	return r
}

func eachStore(t *testing.T, example string, test func(*rig)) {
	t.Run("sqlite", func(t *testing.T) { test(newRig(t, example)) })
	t.Run("postgres", func(t *testing.T) { test(newRig(t, example, "\nschemas:", "\nstore: "+dbtest.Store(t)+"\nschemas:")) })
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) file(name string) string { return string(testkit.Read(r, r.app.Config.Path(name))) }

// run drops files, given as names and contents, and runs the application once.
func (r *rig) run(files ...string) {
	r.Helper()
	r.must(os.MkdirAll(r.app.Config.Path("in"), 0o700))
	for file := range slices.Chunk(files, 2) {
		path, settled := r.app.Config.Path("in/"+file[0]), time.Now().Add(-time.Hour)
		r.must(errors.Join(os.WriteFile(path, []byte(file[1]), 0o600), os.Chtimes(path, settled, settled)))
	}
	app, err := engine.Load(r.app.Config.Dir, slog.New(slog.DiscardHandler))
	r.must(err)
	_, err = app.Run(r.Context(), true)
	r.must(err)
}

// ask makes a request such as "GET /api/flow", whose answer must have the status and mention each text.
func (r *rig) ask(request, body string, status int, texts ...string) *httptest.ResponseRecorder {
	r.Helper()
	method, path, _ := strings.Cut(request, " ")
	w := httptest.NewRecorder()
	r.ServeHTTP(w, httptest.NewRequestWithContext(operator.WithActor(r.Context(), "the tester"), method, path, strings.NewReader(body)))
	if w.Code != status || slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(w.Body.String(), text) }) {
		r.Fatalf("%s: got %d %s\nwant %d with %q", request, w.Code, w.Body, status, texts)
	}
	return w
}

func get[T any](r *rig, request string, body ...string) (answer T) {
	r.Helper()
	r.must(json.Unmarshal(r.ask(request, strings.Join(body, ""), http.StatusOK).Body.Bytes(), &answer))
	return answer
}

func (r *rig) suspended() operator.Record {
	r.Helper()
	return get[operator.Record](r, "GET /api/messages/"+get[operator.Messages](r, "GET /api/messages?state=suspended").Messages[0].ID)
}

func invoices(totals ...string) string {
	text := `<e:Batch xmlns:e="urn:example:batch" xmlns:d="urn:example:billing"><BatchID>B</BatchID><Records>`
	for i, total := range totals {
		text += fmt.Sprintf("\n<d:Invoice number=\"%d\"><Customer>Zoë</Customer><Total>%s</Total></d:Invoice>", i+1, total)
	}
	return text + "\n</Records></e:Batch>"
}

func TestBadRecordIsFoundCorrectedAndItsAggregateGoesOut(t *testing.T) {
	eachStore(t, "shipments", func(r *rig) {
		r.run("a.xml", r.file("bad-quantity.xml"))
		batch := get[operator.Interchanges](r, "GET /api/interchanges?state=suspended&source=A.XML").Interchanges[0]
		if batch.State != "suspended" || !batch.Balanced || batch.Progress != 0.4 {
			r.Errorf("the batch is %+v", batch)
		}
		r.ask("GET /api/groups?interchange="+batch.ID, "", http.StatusOK, `"members":2`, `"missing":[[2,2]]`)
		bad := r.suspended()
		if f := bad.Fault; f == nil || !strings.Contains(f.Marked, "a gross") || (*bad.Body)[f.Offset:][:f.Length] != f.Marked {
			r.Fatalf("the fault is %+v", f)
		}
		path, good := "/api/messages/"+bad.ID, strings.Replace(*bad.Body, "a gross", "144", 1)
		for _, wrong := range []string{*bad.Body, strings.Replace(good, "</Item>", "", 1), r.file("orders.xml")} {
			if v := get[operator.Verdict](r, "POST "+path+"/validate", wrong); v.Valid || v.Fault.Cause == "" {
				r.Errorf("%s passes", wrong)
			}
		}
		r.ask("POST "+path+"/validate", good, http.StatusOK, `"valid":true`, `"subscribers":["aggregator Rebatch"]`, `"BatchID":"W42"`)
		r.ask("POST "+path+"/correct", "<a>", http.StatusConflict, "left as it was")
		r.ask("GET /api/changes", "", http.StatusOK, `"changes":[]`)

		r.ask("POST "+path+"/correct", good, http.StatusOK, `"changed":1`)
		r.ask("POST "+path+"/validate", good, http.StatusNotFound)
		if r.run(); !strings.Contains(r.file("out/W42.xml"), "<Crates>15<") {
			r.Errorf("the aggregate is %s", r.file("out/W42.xml"))
		}
		r.ask("GET /api/interchanges?parent="+batch.ID, "", http.StatusOK, `"delivered":1`, `"state":"finished"`)
		r.ask("GET "+path, "", http.StatusOK, `"corrected":true`, "resumed by the tester")
		r.ask("GET /api/changes", "", http.StatusOK, `"who":"the tester","what":"corrected","subject":"message `+bad.ID)
		if w := r.ask("GET "+path+"/body?original=true", "", http.StatusOK); w.Body.String() != *bad.Body || w.Header().Get("Content-Disposition") != "attachment" {
			r.Errorf("the original is %s, with %v", w.Body, w.Header())
		}
	})
}

func TestFaultIsMarkedInARecordAndInAWholeInput(t *testing.T) {
	for _, recoverable := range []string{"true", "false"} {
		r := newRig(t, "invoices", "recoverable: true", "recoverable: "+recoverable)
		input := strings.ReplaceAll(invoices("1", "9,5", "3"), "\n", "\r\n")
		r.run("night shift.xml", input)
		bad := r.suspended()
		if f := bad.Fault; bad.Line != 3 || f == nil || !strings.Contains(f.Marked, "9,5") || (*bad.Body)[f.Offset:][:f.Length] != f.Marked {
			t.Fatalf("line %d has the fault %+v", bad.Line, f)
		}
		path := "POST /api/messages/" + bad.ID + "/validate"
		if v := get[operator.Verdict](r, path, strings.Replace(*bad.Body, "9,5", "9;5", 1)); v.Valid || v.Fault.Offset != bad.Fault.Offset {
			t.Errorf("got %+v, want the place of %+v", v.Fault, bad.Fault)
		}
		r.ask(path, strings.Replace(*bad.Body, "9,5", "950", 1), http.StatusOK, `"valid":true`, `["send port Invoices","send port LargeInvoices"]`)
	}
}

func TestCausesAreGroupedAndChangedAsPreviewed(t *testing.T) {
	eachStore(t, "invoices", func(r *rig) {
		var totals []string
		for i := range 90 { // more than a chunk notes one by one
			totals = append(totals, fmt.Sprint("x", i))
		}
		r.run("a.xml", strings.Replace(invoices(totals...), "</Records>", strings.Repeat("<d:Unknown/>", 3)+"</Records>", 1), "b.xml", invoices("y", "1"))
		causes := get[operator.Causes](r, "GET /api/causes")
		if c := causes.Causes; len(c) != 2 || c[0].Messages != 91 || c[1].Messages != 3 || !strings.Contains(c[1].Cause, "Unknown") || causes.More {
			r.Fatalf("got %+v", causes)
		}
		r.ask("GET /api/causes?limit=1&port=RP_Billing", "", http.StatusOK, `"messages":94`, `"more":true`)
		r.ask("GET /api/causes?cause=X89", "", http.StatusOK, `"messages":1,`)
		selection := fmt.Sprintf(`{"kind": %q`, causes.Causes[0].Kind)
		preview := get[operator.Outcome](r, "POST /api/terminate", selection, `, "dryRun": true}`)
		r.run("c.xml", invoices("z"))
		r.ask("POST /api/terminate", fmt.Sprintf(`%s, "preview": %q}`, selection, preview.Preview), http.StatusOK, `"selected":91,"changed":91`)
		r.ask("GET /api/status", "", http.StatusOK, `{"delivered":1,"pending":0,"suspended":4,"terminated":91`)
		r.ask("POST /api/resume", `{"all": true}`, http.StatusOK, `"changed":4`)
		r.ask("GET /api/changes?limit=1", "", http.StatusOK, `"what":"resumed","subject":"all suspended messages","count":4`, `"more":true`)
	})
}

func TestListingsGoOnWhereTheyStopped(t *testing.T) {
	eachStore(t, "invoices", func(r *rig) {
		r.run("a.xml", invoices("1", "200", "x"), "b.xml", invoices("4", "5"), "c.xml", invoices("y", "200"))
		for path, want := range map[string]int{
			"messages?": 9, "messages?property=Total=200.0&": 4, "messages?port=LargeInvoices&": 2, "messages?state=suspended&state=delivered&": 9,
			"interchanges?": 3, "interchanges?state=suspended&": 2, "interchanges?state=finished&": 1, "interchanges?state=pending&": 0,
			"interchanges?port=RP_Billing&location=Drop&since=2020-01-01T00:00:00Z&": 3, "interchanges?until=2020-01-01T00:00:00Z&": 0, "interchanges?source=_.xml&": 0,
		} {
			type item struct {
				ID   string `json:"id"`
				Port string `json:"port"`
			}
			seen, listed := map[item]bool{}, 0
			for page := (operator.Paging{More: true}); page.More; {
				got := get[struct {
					Messages     []item `json:"messages"`
					Interchanges []item `json:"interchanges"`
					operator.Paging
				}](r, "GET /api/"+path+"limit=2&after="+page.Next)
				for _, one := range slices.Concat(got.Messages, got.Interchanges) {
					seen[one], listed = true, listed+1
				}
				page = got.Paging
			}
			if len(seen) != want || listed != want {
				r.Errorf("%s lists %d, of which %d differ; want %d", path, listed, len(seen), want)
			}
		}
		r.ask("GET /api/search?property=Total=5", "", http.StatusOK, `{"message":{`, "\n"+`{"done":{"more":false}}`)
	})
}

func TestSearchReportsProgressAndEndsWithItsContext(t *testing.T) {
	r := newRig(t, "invoices")
	r.run("a.xml", invoices("1", "x"), "b.xml", invoices("x", "1"), "c.xml", invoices("1"))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var told []operator.Progress
	_, err := r.op.Search(ctx, operator.Listing{Selection: operator.Selection{Properties: []string{"Total=1"}}, Progress: func(p operator.Progress) {
		told = append(told, p)
		cancel()
	}}, func(*operator.Message) error {
		time.Sleep(200 * time.Millisecond) // as a slow reader would
		return nil
	})
	if !errors.Is(err, context.Canceled) || len(told) != 1 || told[0].Total != 5 || told[0].Read > 1 || told[0].Found != told[0].Read {
		t.Errorf("got %v after %+v", err, told)
	}
}

func TestFlowShowsHowEachPartStands(t *testing.T) {
	eachStore(t, "shipments", func(r *rig) {
		r.ask("GET /api/flow", "", http.StatusOK, `"edges":[{"from":"receive location RP_Orders/Drop","to":"process Ship"},`+
			`{"from":"process Ship","to":"aggregator Rebatch"},{"from":"aggregator Rebatch","to":"send port Batches"}]`)
		r.ask("POST /api/stop", `{"name": "Batches"}`, http.StatusConflict, "never run")
		r.run()
		r.ask("POST /api/stop", `{"name": "Batches"}`, http.StatusOK)
		r.run("a.xml", r.file("orders.xml"), "b.xml", r.file("bad-quantity.xml"))
		n := get[operator.Flow](r, "GET /api/flow").Nodes
		if from, process, groups, port := n[0], n[1], n[2], n[3]; from.Interchanges != 2 || from.Records != 6 || time.Since(from.LastReceived) > time.Minute ||
			process.Consumed != 5 || process.Suspended != 1 || groups.Pending != 2 || groups.Backlog != 0 ||
			!port.Stopped || port.Backlog != 1 || port.Trouble != "" || time.Since(port.BacklogSince) > time.Minute {
			r.Errorf("the nodes are %+v", n)
		}
		r.ask("POST /api/start", `{"name": "send port Batches"}`, http.StatusOK)
		r.ask("POST /api/groups/release", `{"all": true}`, http.StatusOK, `"changed":1`)
		r.run()
		var sum operator.Period
		for _, p := range get[operator.Throughput](r, "GET /api/throughput?span=10m").Periods {
			sum = operator.Period{Received: sum.Received + p.Received, Delivered: sum.Delivered + p.Delivered, Suspended: sum.Suspended + p.Suspended}
		}
		if sum != (operator.Period{Received: 6, Delivered: 2, Suspended: 1}) {
			r.Errorf("the throughput is %+v", sum)
		}
		r.ask("POST /api/explain?name=a.txt", r.file("bad-quantity.xml"), http.StatusOK, "would suspend record 2", "would leave a file named a.txt")
	})
}

func TestMistakesAreRefusedAndChangeNothing(t *testing.T) {
	r := newRig(t, "invoices")
	const absent = "01A2B3C4-D5E6-8000-8000-000000000001"
	r.ask("GET /api/messages", "", http.StatusOK, `"messages":[]`)
	r.ask("GET /api/messages/"+absent+"/body", "", http.StatusNotFound)
	r.run("a.xml", invoices("x", "y"))
	batch := get[operator.Interchanges](r, "GET /api/interchanges").Interchanges[0].ID
	for _, c := range []struct {
		request, body string
		status        int
		text          string
	}{
		{"GET /api/messages?stat=pending", "", 400, "did you mean state"},
		{"GET /api/messages?state=suspnded", "", 400, "did you mean suspended"},
		{"GET /api/messages?port=Invoces", "", 400, "did you mean Invoices"},
		{"GET /api/search?property=Totl=1", "", 400, "Total"},
		{"GET /api/messages?limit=0", "", 400, "from 1 to 1000"},
		{"GET /api/messages?after=x", "", 400, "the page before"},
		{"GET /api/messages?kind=-", "", 400, "a kind"},
		{"GET /api/messages?%zz", "", 400, "query"},
		{"GET /api/messages/7", "", 400, "expected an ID"},
		{"GET /api/messages/" + batch, "", 400, "several"},
		{"GET /api/messages/" + absent, "", 404, "purged"},
		{"GET /api/interchanges/" + absent, "", 404, "purged"},
		{"GET /api/interchanges?since=yesterday", "", 400, "a time"},
		{"GET /api/throughput?span=49h", "", 400, "at most 48h"},
		{"GET /api/terminate", "", 405, "expected POST"},
		{"GET /api/nothing", "", 404, "there is no"},
		{"POST /api/terminate", "", 400, "JSON"},
		{"POST /api/terminate", "{}", 400, "say which"},
		{"POST /api/terminate", `{"ids": []}`, 400, "say which"},
		{"POST /api/terminate", `{"all": true, "dryrun": true}`, 400, "dryrun"},
		{"POST /api/terminate?dryRun=true", `{"all": true}`, 400, "no parameters"},
		{"POST /api/terminate", `{"all": true, "preview": "0"}`, 400, "dry run"},
		{"POST /api/terminate", `{"all": true, "states": ["delivered"]}`, 400, "suspended or pending"},
		{"POST /api/terminate", strings.Repeat(" ", mostJSON+1), 413, "too large"},
		{"POST /api/resume", `{"all": true, "to": "Invoices"}`, 409, "another of that kind"},
		{"POST /api/messages/" + batch + "/correct", "<a/>", 400, "several"},
		{"POST /api/messages/" + absent + "/correct", "<a/>", 404, "found no"},
		{"POST /api/groups/cancel", "{}", 400, "say which"},
		{"POST /api/groups/cancel", `{"ids": [7]}`, 404, "no group 7"},
		{"POST /api/poll", `{"name": "Invoices"}`, 409, "only a receive location"},
		{"POST /api/stop", `{"name": "Invoice"}`, 404, "did you mean Invoices"},
		{"POST /api/explain?location=Nowhere", "<a/>", 400, "no receive location"},
	} {
		r.ask(c.request, c.body, c.status, `{"error":`, c.text)
	}
	r.ask("GET /api/changes", "", http.StatusOK, `"changes":[]`)
	r.ask("GET /api/status", "", http.StatusOK, `"suspended":2`)
}

func TestManualListsEveryPathAndParameter(t *testing.T) {
	manual := testkit.Read(t, filepath.Join(testkit.Root(), "docs", "monitoring.md"))
	var listed []string
	for _, row := range regexp.MustCompile("(?m)^\\| `((?:GET|POST) [^`]+)`").FindAllSubmatch(manual, -1) {
		listed = append(listed, strings.Replace(string(row[1]), "ID", "{id}", 1))
	}
	for _, r := range routes() {
		if !slices.Contains(listed, r.pattern) || len(listed) != len(routes()) {
			t.Fatalf("the manual has %q, and the API %d paths with %s", listed, len(routes()), r.pattern)
		}
		for name := range strings.FieldsSeq(r.parameters) {
			if !bytes.Contains(manual, []byte("`"+name+"`")) {
				t.Errorf("the manual lacks %s of %s", name, r.pattern)
			}
		}
	}
}

func TestSearchByCauseFindsJustThoseThatMentionIt(t *testing.T) {
	eachStore(t, "invoices", func(r *rig) {
		totals := []string{"1"}
		for i := range 60 { // more than a chunk notes one by one
			totals = append(totals, fmt.Sprint("x_", i))
		}
		r.run("a.xml", invoices(totals...), "b.xml", invoices("x_5"))
		check := func() {
			r.Helper()
			for text, want := range map[string]int{`"X_5`: 12, `x_59"`: 1, "x_5%": 0, "59 x": 0, "a.xml:62:": 1, "record 61:": 1, `"`: 61, "absent": 0, "out": 0} {
				query := "?cause=" + url.QueryEscape(text)
				if found, causes := get[operator.Messages](r, "GET /api/messages"+query), get[operator.Causes](r, "GET /api/causes"+query); len(found.Messages) != want ||
					causes.Messages != int64(want) {
					r.Errorf("%s finds %d and counts %d, want %d", text, len(found.Messages), causes.Messages, want)
				}
			}
		}
		check()
		r.ask("POST /api/resume", `{"cause": "x_3"}`, http.StatusOK, `"changed":11`) // which parts rows
		r.run()
		check()
	})
}

func TestRecordRejectedAheadOfGroupingHasItsNumberInTheSource(t *testing.T) {
	r := newRig(t, "invoices", "recoverable: true", "recoverable: true, group_by: [Customer]")
	r.run("a.xml", invoices("1", "x", "3"))
	r.ask("GET /api/messages?state=suspended", "", http.StatusOK, `"position":1,"record":2`, "record 2:")
	r.ask("GET /api/causes", "", http.StatusOK, `"record":2`, "record 2:")
}

func TestPreviewOwnsUpToWhatItDoesNotList(t *testing.T) {
	r := newRig(t, "invoices")
	var unknown string
	for i := range 70 { // more patterns than a chunk keeps apart
		unknown += fmt.Sprintf("<d:Odd%c%c/>", 'a'+i/26, 'a'+i%26)
	}
	r.run("a.xml", strings.Replace(invoices(), "</Records>", unknown+"</Records>", 1))
	preview := get[operator.Outcome](r, "POST /api/terminate", `{"dryRun": true}`)
	if first := preview.Groups[0]; first.Messages != 6 || !strings.Contains(first.Cause, "causes that may differ") || preview.Others() != 70-6-19 {
		t.Errorf("the first cause is %+v, and %d are not listed", first, preview.Others())
	}
}
