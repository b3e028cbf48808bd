package http

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sheaf-engine/sheaf/internal/adapter"
	"github.com/sheaf-engine/sheaf/internal/adapter/adaptertest"
	"github.com/sheaf-engine/sheaf/internal/catalog"
	"github.com/sheaf-engine/sheaf/internal/config"
	"github.com/sheaf-engine/sheaf/internal/testkit"
)

func tryTarget(t *testing.T, settings string) (*Target, error) {
	app, err := config.Parse("test", []byte("send: {S: {http: {"+settings+"}}}"))
	must(t, err)
	return newAdapter(t).Target(app.Send[0].HTTP, Port{Name: "S", Waits: &app.Send[0].Retry}, new(catalog.Catalog).ContextProperty)
}

func newTarget(t *testing.T, settings string) *Target {
	target, err := tryTarget(t, settings)
	must(t, err)
	return target
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	s := httptest.NewServer(handler)
	t.Cleanup(s.Close)
	return s.URL
}

func send(t *testing.T, target *Target, b *adapter.Batch) []adapter.Message {
	t.Helper()
	plan, err := target.Prepare(t.Context(), b)
	must(t, err)
	must(t, target.Commit(t.Context(), b, plan))
	return b.Messages
}

func bodyOf(r *http.Request) string {
	data, _ := io.ReadAll(r.Body)
	return string(data)
}

// obliging answers with the status that the body names, and repeats the request's secrets.
func obliging(w http.ResponseWriter, r *http.Request) {
	code, after, _ := strings.Cut(bodyOf(r), " ")
	status, _ := strconv.Atoi(code)
	w.Header().Set("Retry-After", after)
	w.WriteHeader(status)
	_, _ = fmt.Fprintln(w, "no such\ncustomer", r.Header.Get("Authorization"), r.Header.Get("X-Api-Key"), r.URL.RawQuery)
}

func TestTargetContract(t *testing.T) {
	t.Parallel()
	adaptertest.Target(t, func(t *testing.T) adaptertest.TargetRig {
		var mu sync.Mutex
		var ids, bodies []string
		var broken atomic.Bool
		address := serve(t, func(w http.ResponseWriter, r *http.Request) {
			mu.Lock()
			defer mu.Unlock()
			if broken.Load() {
				w.WriteHeader(http.StatusServiceUnavailable)
				return
			}
			ids, bodies = append(ids, r.Header.Get(keyHeader)), append(bodies, bodyOf(r))
		})
		return adaptertest.TargetRig{
			Start: func() adapter.Target { return newTarget(t, "url: '"+address+"'") },
			TakeWithIDs: func() ([]string, []string) {
				mu.Lock()
				defer mu.Unlock()
				defer func() { ids, bodies = nil, nil }()
				return ids, bodies
			},
			Left:  func() int { return 0 },
			Break: func() func() { broken.Store(true); return func() { broken.Store(false) } },
		}
	})
}

func TestStatusSaysWhoseFaultItIs(t *testing.T) {
	t.Parallel()
	address := serve(t, obliging)
	target := newTarget(t, "url: '"+address+"?code=query-s3cret', token: s3cret, headers: {X-Api-Key: 'key%s3cret'}, statuses: {418: delivered}")
	for kind, codes := range map[adapter.Kind]string{
		adapter.Refused: "400 413 415 422", adapter.Down: "301 303 401 402 403 404 405 406 428 429 502 503", 0: "408 409 500 504",
	} {
		for code := range strings.FieldsSeq(codes) {
			err := send(t, target, adaptertest.Batch(code))[0].Err
			if text := fmt.Sprint(err); adapter.KindOf(err) != kind || !strings.Contains(text, "answered "+code) || strings.Contains(text, "s3cret") ||
				kind != adapter.Down && !strings.Contains(text, "no such customer") {
				t.Errorf("%s: got kind %d, %v", code, adapter.KindOf(err), err)
			}
		}
	}
	for _, m := range send(t, target, adaptertest.Batch("200", "204", "418")) {
		must(t, m.Err)
	}
	if err := send(t, newTarget(t, "url: '"+address+"/%MessageID%'"), adaptertest.Batch("404"))[0].Err; adapter.KindOf(err) != adapter.Refused {
		t.Errorf("a message's own URL: got %v", err)
	}
	if err := send(t, newTarget(t, "url: 'http://"+testkit.FreeAddress(t)+"?s3cret'"), adaptertest.Batch("a", "b"))[1].Err; adapter.KindOf(err) != adapter.Down ||
		strings.Contains(err.Error(), "s3cret") {
		t.Errorf("no server: got %v", err)
	}
}

func TestPortRestsWhenAskedAndAfterARunOfFailures(t *testing.T) {
	t.Parallel()
	settings := "url: '" + serve(t, obliging) + "'"
	for bodies, sent := range map[string]int{"200,429 600,200": 2, strings.Repeat("500,", 20) + "500": suspicious} {
		target := newTarget(t, settings)
		target.Waits.Interval = 10 * time.Minute
		got := send(t, target, adaptertest.Batch(strings.Split(bodies, ",")...))
		_, err := target.Prepare(t.Context(), adaptertest.Batch("200"))
		if errors.Is(got[sent-1].Err, adapter.ErrNotTried) || !errors.Is(got[sent].Err, adapter.ErrNotTried) ||
			!errors.Is(err, adapter.ErrNotTried) || time.Until(adapter.NotBefore(err)).Round(5*time.Minute) != 10*time.Minute {
			t.Errorf("%s: got %v, %v, and then %v", bodies, got[sent-1].Err, got[sent].Err, err)
		}
	}
	now := time.Unix(1e9, 0)
	for text, want := range map[string]time.Duration{"7": 7 * time.Second, "99999999999999": time.Hour, "Mon, 01 Jan 1990 00:02:00 GMT": 2 * time.Minute} {
		if got := retryAfter(http.Header{"Retry-After": {text}, "Date": {"Mon, 01 Jan 1990 00:00:00 GMT"}}, now).Sub(now); got != want {
			t.Errorf("%s: got %v", text, got)
		}
	}
}

func TestMessageThatIsForbiddenHoldsUpNoOthers(t *testing.T) {
	t.Parallel()
	settings := "url: '" + serve(t, obliging) + "'"
	target := newTarget(t, settings)
	if err := send(t, target, adaptertest.Batch("403"))[0].Err; adapter.KindOf(err) != adapter.Down || target.Most() != suspicious {
		t.Errorf("alone it got %v, and the next batch is of %d", err, target.Most())
	}
	got := send(t, target, adaptertest.Batch("403", "403", "200", "403"))
	if must(t, got[2].Err); adapter.KindOf(got[0].Err) != adapter.Refused || !strings.Contains(got[1].Err.Error(), "no such customer") ||
		adapter.KindOf(got[3].Err) != adapter.Down {
		t.Errorf("got %v, %v and %v", got[0].Err, got[1].Err, got[3].Err)
	}
	ordered := adaptertest.Batch("403", "200")
	ordered.Ordered = true
	for b, target := range map[*adapter.Batch]*Target{
		ordered: target, adaptertest.Batch(strings.Fields(strings.Repeat("403 ", suspicious) + "200")...): target,
		adaptertest.Batch("403", "200"): newTarget(t, settings+", statuses: {403: down}"),
	} {
		for _, m := range send(t, target, b) {
			if m.Err == nil || adapter.KindOf(m.Err) == adapter.Refused {
				t.Errorf("%s of %d: got %v", m.Body, len(b.Messages), m.Err)
			}
		}
	}
}

func TestMessageThatMakesTheServerUnavailableUsesUpItsRetries(t *testing.T) {
	t.Parallel()
	settings := "url: '" + serve(t, obliging) + "'"
	for _, status := range []string{"502", "503"} {
		target, b := newTarget(t, settings), adaptertest.Batch(status, "200")
		alone := func() error {
			return send(t, target, &adapter.Batch{ID: "b", Messages: []adapter.Message{{Message: b.Messages[0].Message}}})[0].Err
		}
		for range 2 {
			if err := alone(); adapter.KindOf(err) != adapter.Down {
				t.Errorf("with no other to compare it got %v", err)
			}
		}
		if got := send(t, target, b); !errors.Is(got[0].Err, adapter.ErrNotTried) || got[1].Err != nil {
			t.Errorf("got %v and %v", got[0].Err, got[1].Err)
		}
		for range 2 {
			if err := alone(); err == nil || adapter.KindOf(err) != 0 || !strings.Contains(err.Error(), "it takes other messages") {
				t.Errorf("once another had passed it got %v", err)
			}
		}
	}
	for _, m := range send(t, newTarget(t, settings+", statuses: {503: down}"), adaptertest.Batch("503", "200")) {
		if adapter.KindOf(m.Err) != adapter.Down {
			t.Errorf("%s got %v", m.Body, m.Err)
		}
	}
}

func TestOutageUsesUpNoRetries(t *testing.T) {
	t.Parallel()
	arrived, drained := make(chan struct{}), make(chan struct{})
	target := newTarget(t, "url: '"+serve(t, func(w http.ResponseWriter, r *http.Request) {
		if body := bodyOf(r); body == "slow" {
			close(arrived)
			<-drained
		} else if body != "up" {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})+"'")
	messages := adaptertest.Batch("slow", "first", "up", "second").Messages
	try := func(i int) error {
		return send(t, target, &adapter.Batch{ID: "b", Messages: []adapter.Message{{Message: messages[i].Message}}})[0].Err
	}
	wantDown := func(when string, i int) {
		if err := try(i); adapter.KindOf(err) != adapter.Down {
			t.Errorf("%s it got %v", when, err)
		}
	}
	slow := make(chan error)
	go func() { slow <- try(0) }()
	<-arrived
	wantDown("as the server began to stop", 1)
	close(drained)
	must(t, <-slow)
	wantDown("once the server had finished what it had", 1)

	must(t, try(2)) // it is back for a moment
	wantDown("when the server had gone again", 3)
	if err := try(1); !errors.Is(err, adapter.ErrNotTried) || adapter.NotBefore(err).IsZero() {
		t.Errorf("when others failed too it got %v, and was not put aside", err)
	}
}

func TestServerThatShedsLoadUsesUpNoRetriesButThoseOfAPoisonMessage(t *testing.T) {
	t.Parallel()
	random := testkit.Seed(1)
	target := newTarget(t, "url: '"+serve(t, func(w http.ResponseWriter, r *http.Request) {
		if bodyOf(r) == "poison" || random.IntN(2) == 0 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})+"'")
	messages := adaptertest.Batch(append(make([]string, 300), "poison")...).Messages
	poison, blamed := messages[300], map[string]int{}
	try := func(m adapter.Message) (delivered bool) {
		err := send(t, target, &adapter.Batch{ID: "b", Messages: []adapter.Message{m}})[0].Err
		if err != nil && adapter.KindOf(err) != adapter.Down && !errors.Is(err, adapter.ErrNotTried) {
			blamed[string(m.Body)]++
		}
		return err == nil
	}
	for queue := messages[:300]; len(queue) > 0; queue = queue[1:] {
		if !try(queue[0]) {
			queue = append(slices.Clip(queue), queue[0])
		} else if len(queue) < 100 {
			try(poison)
		}
	}
	if blamed["poison"] < 4 || len(blamed) > 1 {
		t.Errorf("the retries used were %v", blamed)
	}
}

func TestRedirectsKeepTheMethodAndTheServer(t *testing.T) {
	t.Parallel()
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("a redirect led to another server") })
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if code, err := strconv.Atoi(r.FormValue("code")); err == nil {
			http.Redirect(w, r, r.FormValue("to"), code)
		} else if got := r.Method + bodyOf(r) + r.Header.Get("Authorization"); got != "POST<a/>Bearer t" {
			t.Errorf("got %s", got)
		}
	})
	for query, followed := range map[string]bool{"307&to=/b": true, "308&to=/b": true, "302&to=/b": false, "307&to=" + elsewhere: false} {
		err := send(t, newTarget(t, "token: t, url: '"+address+"?code="+query+"'"), adaptertest.Batch("<a/>"))[0].Err
		if followed && err != nil || !followed && adapter.KindOf(err) != adapter.Down {
			t.Errorf("%s: got %v", query, err)
		}
	}
}

func TestRepliesAreWholeOrTheMessageFails(t *testing.T) {
	t.Parallel()
	target := newTarget(t, "timeout: 2s, url: '"+serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch body := bodyOf(r); body {
		case "hang":
			<-r.Context().Done()
		case "cut":
			w.Header().Set("Content-Length", "9")
			_, _ = fmt.Fprint(w, "<a/>")
		default:
			w.Header().Set("Content-Type", "text/xml; charset=latin1")
			_, _ = fmt.Fprint(w, body)
		}
	})+"'")
	b := adaptertest.Batch("<\xE9/>", "", "<much-too-long/>", "cut", "hang")
	for i := range b.Messages {
		b.Messages[i].ReplyLimit = 10
	}
	plan, err := target.Prepare(t.Context(), b)
	for i := range b.Messages { // after a crash, only the plan knows
		b.Messages[i].ReplyLimit = 0
	}
	must(t, errors.Join(err, target.Commit(t.Context(), b, plan)))
	for i, want := range []string{"\uFEFF<é/>", "<nil>", "cannot be kept", "did not arrive whole", "the timeout of 2s passed"} {
		got := fmt.Sprint(b.Messages[i].Err)
		if open := b.Messages[i].Reply; open != nil {
			r, _ := open()
			got = bodyOf(&http.Request{Body: r})
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %q", b.Messages[i].Body, got)
		}
	}
}

func TestUnsafeTargetsAreRefusedWithoutShowingSecrets(t *testing.T) {
	for settings, want := range map[string]string{
		"url: 'https://ann:s3cret@%MessageID%.example/'":              "may have no macros",
		"url: 'https://a.example%MessageID%'":                         "may have no macros",
		"url: 'ftp://ann:s3cret@a.example'":                           "expected a URL",
		"url: 'https://a.example/%MesageID%'":                         "did you mean %MessageID%",
		"url: 'https://a.example/?code=%s3cret%'":                     "a % in the query",
		"url: 'http://ann:s3cret@a.example'":                          "unencrypted",
		"url: 'http://a.example', headers: {X-Api-Key: s3cret}":       "unencrypted",
		"url: 'https://a.example', headers: {content-length: s3cret}": "sets this header itself",
		"url: 'https://a.example', statuses: {5xx: down}":             "expected a status code",
	} {
		if _, err := tryTarget(t, settings); !strings.Contains(fmt.Sprint(err), want) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%s: got %v", settings, err)
		}
	}
}

// FuzzRequest makes requests without sending them, and checks that a value stays a value.
func FuzzRequest(f *testing.F) {
	for _, value := range []string{"ok", "", "..", "../x", "a b&c=d#e?f", "@b.example", "a\r\nX: y", "%2e%2e", "é"} {
		f.Add("/a%20b/%BTS.ReceivePortName%/c?d=%BTS.ReceivePortName%&e=%C3%A9", value)
		f.Add("/Zürich/{a}/%BTS.ReceivePortName%", value)
	}
	f.Fuzz(func(t *testing.T, rest, value string) {
		settings := &config.HTTPTarget{URL: "https://a.example/" + rest, Method: "post"}
		settings.Headers = []config.Param{{Place: config.Place{Name: "X"}, Value: "%BTS.ReceivePortName%"}}
		form, err := newForm(settings, Port{}, new(catalog.Catalog).ContextProperty)
		if err != nil {
			return
		}
		shape := func(value string) (string, error) {
			m := &adaptertest.Batch("").Messages[0]
			m.Interchange.Port = value
			r, err := form.request(t.Context(), m)
			if err != nil {
				return "", err
			}
			uri := r.URL.RequestURI()
			if r.URL.Host != "a.example" || strings.ContainsAny(r.Header.Get("X"), "\r\n") {
				t.Errorf("%q with %q gives %v", rest, value, r)
			}
			return fmt.Sprint(strings.Count(uri, "/"), strings.Count(uri, "&"), strings.Count(uri, "?"), r.URL.Fragment), nil
		}
		usual, _ := shape("x")
		if got, err := shape(value); err == nil && got != usual {
			t.Errorf("%q with %q has the shape %s, and not %s", rest, value, got, usual)
		}
	})
}
