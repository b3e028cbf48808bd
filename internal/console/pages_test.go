package console

import (
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/sheaf-engine/sheaf/internal/console/api"
	"github.com/sheaf-engine/sheaf/internal/operator"
)

// crawl follows every link from the first page, each of which must work, and returns the pages by their addresses.
func (r *rig) crawl(headers ...string) map[string]string {
	r.Helper()
	pages, links := map[string]string{}, regexp.MustCompile(`(?:href|src)="([^"#][^"]*)`)
	for queue := []string{"/"}; len(queue) > 0; queue = queue[1:] {
		if _, seen := pages[queue[0]]; seen {
			continue
		}
		a := r.expect(r.ask("GET", queue[0], "", headers...), http.StatusOK)
		if pages[queue[0]] = a.text; !strings.HasPrefix(a.Header.Get("Content-Type"), "text/html") {
			continue
		}
		r.expect(a, http.StatusOK, "</html>")
		for _, m := range links.FindAllStringSubmatch(a.text, -1) {
			to, _, _ := strings.Cut(html.UnescapeString(m[1]), "#")
			if queue = append(queue, to); to[0] != '/' || strings.HasPrefix(to, "//") {
				r.Fatalf("%s leads out of the console, to %s", queue[0], m[1])
			}
		}
	}
	return pages
}

// hidden returns the fields that a page's forms would send unseen.
func hidden(a answer) url.Values {
	fields := url.Values{}
	for _, m := range regexp.MustCompile(`type="hidden" name="(\w+)" value="([^"]*)"`).FindAllStringSubmatch(a.text, -1) {
		fields.Set(m[1], html.UnescapeString(m[2]))
	}
	return fields
}

func TestEveryLinkWorksAndChangesNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, "shipments")
	r.crawl("Authorization", "Bearer "+fullToken)
	r.drop("good.xml", r.file("orders.xml"))
	r.messages("delivered", 1)
	r.dropBadOrder()
	r.drop("broken.xml", "<e:Batch")
	r.messages("suspended", 2)
	if pages := r.crawl("Authorization", "Bearer "+fullToken); len(pages) < 50 {
		t.Errorf("only %d pages were found", len(pages))
	}
	r.expect(r.as("GET", "/changes", ""), http.StatusOK, "Nothing has been changed")
	r.expect(r.as("GET", "/messages?property=BatchID%3DW42&state=suspended&port=", ""), http.StatusOK, "Record 2", "1 message")
	for path, want := range map[string]string{
		"/messages?property=BatchID": "NAME=VALUE", "/messages?property=BachID%3D1": "BatchID", "/messages/7": "xpected an ID", "/port?id=x": "has no x",
		"/interchanges/01A2B3C4-D5E6-8000-8000-000000000000": "purged", "/groups/99/release": "no group 99", "/groups/x/y": "no such page",
	} {
		if a := r.as("GET", path, ""); a.StatusCode >= 500 || !strings.Contains(a.text, want) {
			t.Errorf("%s: status %d, and want %q in\n%s", path, a.StatusCode, want, a.text)
		}
	}
}

func badInvoices(n int) string {
	var records strings.Builder
	for i := range n {
		fmt.Fprintf(&records, `<d:Invoice number="%d"><Customer>C</Customer><Total>%d,00</Total></d:Invoice>`, i, i)
	}
	return `<e:Batch xmlns:e="urn:example:batch" xmlns:d="urn:example:billing"><BatchID>B</BatchID><Records>` + records.String() + `</Records></e:Batch>`
}

func TestOnlyWhatWasPreviewedIsTerminated(t *testing.T) {
	t.Parallel()
	r := newRig(t, "invoices")
	r.drop("first.xml", badInvoices(pageSize+10))
	r.messages("suspended", pageSize+10)
	next := regexp.MustCompile(`href="([^"]*)" rel="next"`).FindStringSubmatch(r.as("GET", "/messages?state=suspended", "").text)
	r.expect(r.as("GET", html.UnescapeString(next[1]), ""), http.StatusOK, "Record 51<", "10 messages")

	byCause := regexp.MustCompile(`href="(/terminate\?kind[^"]*)"`).FindAllStringSubmatch(r.as("GET", "/suspended", "").text, -1)
	if len(byCause) != 1 {
		t.Fatalf("there are %d causes, want 1", len(byCause))
	}
	preview := r.expect(r.as("GET", html.UnescapeString(byCause[0][1]), ""), http.StatusOK, "60 messages?")
	r.drop("later.xml", badInvoices(2))
	r.messages("suspended", pageSize+12)
	r.expect(r.as("POST", "/terminate", ""), http.StatusBadRequest, "previewed")
	r.expect(r.as("POST", "/terminate", hidden(preview).Encode()), http.StatusSeeOther)
	if left := r.messages("suspended", 2); !strings.HasSuffix(left[0].Source, "later.xml") {
		t.Errorf("those left are of %s", left[0].Source)
	}
	r.expect(r.as("GET", "/changes", ""), http.StatusOK, "tester (API)", "terminated")
}

func TestStoppedPortHoldsAReleasedGroupUntilItIsStarted(t *testing.T) {
	t.Parallel()
	r := newRig(t, "shipments")
	r.expect(r.as("POST", "/ports/stop", "id=send+port+Batches"), http.StatusSeeOther)
	r.dropBadOrder()
	release := regexp.MustCompile(`/groups/\d+/release`).FindString(r.expect(r.as("GET", "/groups", ""), http.StatusOK, "2 of 3", "Record 2").text)
	r.expect(r.as("POST", release, ""), http.StatusSeeOther)
	r.messages("pending", 1)
	if a := r.expect(r.as("GET", "/", ""), http.StatusOK, "is stopped, with 1 message waiting"); strings.Contains(a.text, "held up since") {
		t.Error("a port that is stopped is also said to be held up")
	}
	r.expect(r.as("POST", "/ports/start", "id=send+port+Batches"), http.StatusSeeOther)
	r.await("the aggregate", func() bool { return strings.Contains(r.file("out/W42.xml"), "<Count>2<") })

	r.expect(r.as("POST", "/ports/poll", "id=receive+location+RP_Orders/Drop"), http.StatusSeeOther)
	r.drop("again.xml", r.file("bad-quantity.xml"))
	r.await("another group", func() bool { return strings.Contains(r.as("GET", "/groups", "").text, "2 of 3") })
	r.expect(r.as("POST", regexp.MustCompile(`/groups/\d+/cancel`).FindString(r.as("GET", "/groups", "").text), ""), http.StatusSeeOther)
	r.messages("terminated", 2)
	r.expect(r.as("GET", "/changes", ""), http.StatusOK, "stopped", "released", "started", "polled", "cancelled")
}

func TestLargeInputShowsItsFaultAndTakesACorrectedFile(t *testing.T) {
	t.Parallel()
	r := newRig(t, "shipments")
	good := strings.Replace(r.file("orders.xml"), "<Records>", strings.Repeat("\n", mostEdited)+"<Records>", 1)
	bad := strings.Replace(good, "</Records>", "</Recrods>", 1)
	r.drop("large.xml", bad)
	path := "/messages/" + r.messages("suspended", 1)[0].ID
	if a := r.expect(r.as("GET", path, ""), http.StatusOK, "Recrods</mark>", "only part of it"); strings.Contains(a.text, "<textarea") {
		t.Error("part of a body is offered for editing")
	}
	r.expect(r.as("POST", path, "do=resume&body=x"), http.StatusBadRequest)
	r.expect(r.upload(fullToken, path, "still-bad.xml", bad, "do", "resume"), http.StatusOK, "does not pass", "Recrods</mark>")
	r.expect(r.upload(fullToken, path, "good.xml", good, "do", "resume"), http.StatusSeeOther)
	r.messages("delivered", 1)
}

func TestEditOfABodyThatHasSinceChangedIsRefused(t *testing.T) {
	t.Parallel()
	r := newRig(t, "shipments")
	bad := r.dropBadOrder()
	path := "/messages/" + bad.ID
	body, form := r.as("GET", path+"/body", "").text, hidden(r.as("GET", path, ""))
	form.Set("body", strings.Replace(body, "a gross", "144", 1))
	form.Set("do", "resume")
	// Someone else's correction, which the process suspends in its turn.
	_, err := r.op.Resume(r.Context(), operator.Request{
		Selection: operator.Selection{IDs: []string{bad.ID}}, Body: operator.Edited([]byte(strings.Replace(body, "a gross", "a dozen", 1))),
	})
	r.must(err)
	r.messages("suspended", 1)
	r.expect(r.as("POST", path, form.Encode()), http.StatusConflict, "has been changed")
	r.expect(r.as("GET", path+"/body", ""), http.StatusOK, "a dozen")
}

func TestPageThatHasGoneStaleResumesNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, "shipments")
	path := "/messages/" + r.dropBadOrder().ID
	form := hidden(r.as("GET", path, ""))
	r.expect(r.as("POST", "/resume", form.Encode()), http.StatusSeeOther)
	r.messages("suspended", 1) // anew, and it might now be in doubt
	good := strings.Replace(r.as("GET", path+"/body", "").text, "a gross", "144", 1)
	r.expect(r.as("POST", "/resume", form.Encode()), http.StatusConflict, "has moved on")
	r.expect(r.as("POST", "/terminate", form.Encode()), http.StatusConflict, "has moved on")
	r.expect(r.as("POST", path, form.Encode()+"&do=resume&body="+url.QueryEscape(good)), http.StatusConflict, "has moved on")
	r.expect(r.as("POST", "/api"+path+"/correct?preview="+form.Get("preview"), good), http.StatusConflict, "has moved on")
	r.expect(r.as("POST", "/resume", "id="+form.Get("id")), http.StatusBadRequest, "previewed")
	r.expect(r.as("POST", "/resume", "id=7&preview=1"), http.StatusBadRequest, "xpected an ID")
	changes, err := r.op.Changes(operator.Page{})
	if r.must(err); len(changes.Changes) != 1 {
		t.Errorf("the changes are %+v", changes)
	}
}

func TestGroupThatHasGrownSinceItsPreviewIsNotCancelled(t *testing.T) {
	t.Parallel()
	r := newRig(t, "shipments")
	r.drop("orders.xml", strings.Replace(r.file("bad-quantity.xml"), "<Quantity>", "<Quantity>x", 1))
	bad := r.messages("suspended", 2)[0]
	members := func(n string) {
		r.await("a group of "+n, func() bool { return strings.Contains(r.as("GET", "/groups", "").text, n+" of 3") })
	}
	members("1")
	cancel := regexp.MustCompile(`/groups/\d+/cancel`).FindString(r.as("GET", "/groups", "").text)
	form := hidden(r.as("GET", cancel, ""))
	good := strings.Replace(r.as("GET", "/messages/"+bad.ID+"/body", "").text, "<Quantity>x", "<Quantity>", 1)
	r.expect(r.as("POST", "/api/messages/"+bad.ID+"/correct", good), http.StatusOK)
	members("2")
	r.expect(r.as("POST", cancel, form.Encode()), http.StatusConflict, "has been changed")
	r.expect(r.as("POST", cancel, hidden(r.as("GET", cancel, "")).Encode()), http.StatusSeeOther)
	r.messages("terminated", 2)
}

// A slowReader takes its time over each row of a search, as a long one would.
type slowReader struct {
	*httptest.ResponseRecorder
	row string
	// flushed is what had been sent on before the end.
	flushed string
}

func (w *slowReader) Write(p []byte) (int, error) {
	if strings.Contains(string(p), w.row) {
		time.Sleep(200 * time.Millisecond)
	}
	return w.ResponseRecorder.Write(p)
}

func (w *slowReader) Flush() { w.flushed = w.Body.String() }

func TestSearchShowsItsProgressAsItGoes(t *testing.T) {
	t.Parallel()
	r := newRig(t, "invoices")
	r.drop("a.xml", badInvoices(1))
	r.drop("b.xml", badInvoices(1))
	r.messages("suspended", 2)
	tokens, err := new(testOptions(t)).tokens()
	r.must(err)
	mux := http.NewServeMux()
	mux.Handle("/api/", api.New(r.op))
	newSite(r.op, newGate(tokens, 0, quiet())).route(mux)
	for _, c := range [][3]string{
		{"/messages", `class="text"><a href="`, "1 of about 2 read, 1 found"}, {"/api/search", `{"message"`, `{"progress":{"read":1,"total":2,"found":1}}`},
	} {
		w, request := &slowReader{ResponseRecorder: httptest.NewRecorder(), row: c[1]}, httptest.NewRequest(http.MethodGet, c[0]+"?property=BatchID%3DB", nil)
		request.Header.Set("Authorization", "Bearer "+readOnlyToken)
		if mux.ServeHTTP(w, request); !strings.Contains(w.flushed, c[2]) {
			t.Errorf("%s did not send %q on its way:\n%s", c[0], c[2], w.Body)
		}
	}
}
