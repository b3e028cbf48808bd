package http

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sheaf-engine/sheaf/internal/adapter"
	"github.com/sheaf-engine/sheaf/internal/adapter/adaptertest"
	"github.com/sheaf-engine/sheaf/internal/config"
	"github.com/sheaf-engine/sheaf/internal/testkit"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newAdapter(t *testing.T) *Adapter {
	a := New(filepath.Clean, slog.New(slog.DiscardHandler))
	t.Cleanup(a.Close)
	return a
}

func tryListener(t *testing.T, a *Adapter, settings string) (*Listener, error) {
	app, err := config.Parse("test", []byte("receive: {R: {locations: {L: {http: {"+settings+"}}}}}"))
	must(t, err)
	return a.Listener("R/L", &app.Receive[0].Locations[0])
}

// A site is a listener at work.
type site struct {
	*testing.T
	*Listener
	inbox *adaptertest.Inbox
	stop  func()
}

func newSite(t *testing.T, settings string, before func(context.Context) error) *site {
	a := newAdapter(t)
	l, err := tryListener(t, a, "listen: '"+testkit.FreeAddress(t)+"', "+settings)
	must(t, err)
	a.Open()
	s := &site{T: t, Listener: l, inbox: &adaptertest.Inbox{Before: before}}
	s.stop = s.inbox.Serve(t, l)
	return s
}

// post returns the status, Retry-After and the body. Headers are written Name: value.
func post(ctx context.Context, client *http.Client, url string, body io.Reader, headers ...string) string {
	r, _ := http.NewRequestWithContext(ctx, http.MethodPost, url, body)
	for _, h := range headers {
		name, value, _ := strings.Cut(h, ": ")
		r.Header.Add(name, value)
	}
	response, err := client.Do(r)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return fmt.Sprint(response.StatusCode, " ", response.Header.Get("Retry-After"), string(text))
}

func (s *site) post(body io.Reader, headers ...string) string {
	return post(s.Context(), http.DefaultClient, s.Address(), body, headers...)
}

func (s *site) expect(want, body string, headers ...string) {
	s.Helper()
	// With no length given, limits must be found by reading.
	if got := s.post(io.MultiReader(strings.NewReader(body)), headers...); !strings.HasPrefix(got, want) {
		s.Errorf("%.40q with %q: got %s, want %s", body, headers, got, want)
	}
}

func TestListenerContract(t *testing.T) {
	t.Parallel()
	adaptertest.Listener(t, func(t *testing.T) adaptertest.ListenerRig {
		address, a, queue := testkit.FreeAddress(t), newAdapter(t), make(chan [2]string, 1000)
		var waiting atomic.Int64
		go func() {
			for {
				select {
				case <-t.Context().Done():
					return
				case input := <-queue:
					for t.Context().Err() == nil &&
						!strings.HasPrefix(post(t.Context(), http.DefaultClient, "http://"+address, strings.NewReader(input[1]), keyHeader+": "+input[0]), "202") {
						time.Sleep(5 * time.Millisecond)
					}
					waiting.Add(-1)
				}
			}
		}()
		return adaptertest.ListenerRig{
			Start: func() adapter.Listener {
				a.Close()
				a = newAdapter(t)
				l, err := tryListener(t, a, "anonymous: true, listen: '"+address+"'")
				must(t, err)
				l.patience = 100 * time.Millisecond
				return l
			},
			Send:           func(id, content string) { waiting.Add(1); queue <- [2]string{id, content} },
			Unacknowledged: func() int { return int(waiting.Load()) },
		}
	})
}

func packed(text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return b.String()
}

func TestBadRequestsStoreNothing(t *testing.T) {
	t.Parallel()
	s, large := newSite(t, "anonymous: true, max_size: 1KiB, properties: {P: X-P}", nil), strings.Repeat("x", 1025)
	s.expect("400", "")
	s.expect("413", large)
	s.expect("413", packed(large), "Content-Encoding: gzip")
	s.expect("413", packed(large))
	s.expect("413", packed(packed(large)), "Content-Encoding: gzip")
	s.expect("400", packed("<a/>")[:20], "Content-Encoding: gzip")
	s.expect("415", "<a/>", "Content-Encoding: br")
	s.expect("415", "<a/>", "Content-Type: text/xml; charset=klingon")
	s.expect("400", "<a>\x81</a>", "Content-Type: text/xml; charset=windows-1252")
	s.expect("400", "<a/>", "Idempotency-Key: a", "Idempotency-Key: b")
	s.expect("400", "<a/>", "X-P: \xFF")
	s.expect("403", "<a/>", "Sec-Fetch-Site: cross-site")
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", s.endpoint.address)
	must(t, err)
	defer conn.Close() //nolint:errcheck // nothing is lost with it
	_, _ = io.WriteString(conn, "POST / HTTP/1.1\r\nHost: x\r\nContent-Length: 9\r\n\r\n<a/>")
	must(t, conn.(*net.TCPConn).CloseWrite())
	if answer, _ := io.ReadAll(conn); !bytes.Contains(answer, []byte("did not arrive whole")) {
		t.Errorf("a body that was cut short got %s", answer)
	}
	if s.expect("202", large[1:]); len(s.inbox.Contents()) != 1 {
		t.Errorf("stored %.20q", s.inbox.Contents())
	}
}

func TestCharsetOutranksAllButAByteOrderMark(t *testing.T) {
	t.Parallel()
	s, latin := newSite(t, "anonymous: true", nil), `<?xml version="1.0" encoding="iso-8859-1"?>`
	for i, c := range [][3]string{
		{"ISO-8859-1", "<a>\xE9</a>", "\uFEFF<a>é</a>"}, {"utf-8", "<a>é</a>", "<a>é</a>"}, {"utf-8", latin + "<é/>", "\uFEFF" + latin + "<é/>"},
		{"iso-8859-1", "\uFEFF<é/>", "\uFEFF<é/>"}, {"utf-8", "é,1", "\uFEFFé,1"}, {"utf-16", "a\x00", "\uFEFFa"},
	} {
		if s.expect("202", c[1], "Content-Type: text/xml; charset="+c[0]); s.inbox.Contents()[i] != c[2] {
			t.Errorf("%q: got %q", c, s.inbox.Contents()[i])
		}
	}
}

func TestCredentialsAndKeys(t *testing.T) {
	t.Parallel()
	s := newSite(t, "token: [old, new], users: {ann: pw}, require_key: true, properties: {Partner: X-Partner}", nil)
	const ann, key = "Authorization: Basic YW5uOnB3", "Idempotency-Key: k"
	for _, wrong := range []string{"X: y", "Authorization: Bearer ", "Authorization: Bearer ne", "Authorization: Bearer ann:pw", "Authorization: Basic YW5uOg=="} {
		s.expect("401", "<a/>", wrong, key)
	}
	s.expect("400", "<a/>", ann)
	s.expect("202", "<a/>", "Authorization: Bearer old", key)
	first := s.post(strings.NewReader("<b/>"), ann, key, "X-Partner: Acme", "Cookie: c")
	first, _, _ = strings.Cut(first, `"records"`)
	s.expect(first+`"repeat":true}`, packed("<b/>"), ann, `Idempotency-Key: "k"`, "X-Partner: Acme", "Content-Encoding: gzip")
	s.expect("422", "<b/>", ann, key, "X-Partner: Zenith")
	s.expect("422", "<c/>", "Authorization: bearer new", key)
	if got := s.inbox.Inputs(); len(got) != 2 || fmt.Sprint(got[1].Properties) != "map[HTTP.IdempotencyKey:k HTTP.Username:ann header.Partner:Acme]" {
		t.Errorf("stored %v", got)
	}
}

func TestClientCertificateIsACredential(t *testing.T) {
	t.Parallel()
	own, other := testkit.Certificate(t, "ann"), testkit.Certificate(t, "bob")
	s := newSite(t, fmt.Sprintf("tls: {ca: %[1]s, cert: %[1]s, key: %[1]s}", own), nil)
	for settings, ok := range map[string]bool{
		fmt.Sprintf("tls: {ca: %[1]s, cert: %[1]s, key: %[1]s}", own): true, fmt.Sprintf("tls: {ca: %s, cert: %s, key: %[2]s}", own, other): false,
		"tls: {ca: " + own + "}": false, "tls: {ca: " + other + "}": false,
	} {
		err := send(t, newTarget(t, "url: '"+s.Address()+"', "+settings), adaptertest.Batch("<a/>"))[0].Err
		if ok != (err == nil) || adapter.KindOf(err) == adapter.Refused {
			t.Errorf("%s: got %v", settings, err)
		}
	}
	if got := s.inbox.Inputs(); len(got) != 1 || got[0].Properties["HTTP.Username"] != "ann" {
		t.Errorf("stored %v", got)
	}
}

func TestStopFinishesRequestsAndTurnsOthersAway(t *testing.T) {
	t.Parallel()
	s, answer := newSite(t, "anonymous: true", nil), make(chan string)
	r, w := io.Pipe()
	go func() { answer <- s.post(r) }()
	adaptertest.Await(t, "a request", func() bool { return len(s.turns) == 1 })
	go s.stop()
	adaptertest.Await(t, "a refusal", func() bool { return strings.HasPrefix(s.post(nil), `503 2{"error":"the receive location is stopped`) })
	_, _ = io.WriteString(w, "<a/>")
	if must(t, w.Close()); !strings.HasPrefix(<-answer, "202") {
		t.Error("a request in flight was not finished")
	}
}

func TestLimitsOfTimeAndNumber(t *testing.T) {
	t.Parallel()
	r, w := io.Pipe()
	defer w.CloseWithError(nil)
	if got := newSite(t, "anonymous: true, timeout: 50ms", nil).post(r); !strings.HasPrefix(got, "408") {
		t.Errorf("a body that never came got %s", got)
	}
	s := newSite(t, "anonymous: true, max_requests: 1", func(context.Context) error { return errors.New("s3cret") })
	s.expect(`503 2{"error":"the MessageBox is full or cannot be reached; send`, "<a/>")
	s.stop()
	s.turns <- struct{}{}
	s.patience = time.Millisecond
	s.inbox.Serve(t, s.Listener)
	adaptertest.Await(t, "a refusal", func() bool { return strings.HasPrefix(s.post(nil), `503 2{"error":"too many`) })
}

func TestUnsafeListenersAreRefused(t *testing.T) {
	for settings, want := range map[string]string{
		"listen: '127.0.0.1:1'":                                         "anyone could send",
		"listen: ':1', token: t":                                        "unencrypted",
		"listen: ':1', token: t, allow_plain_http: true":                "<nil>",
		"listen: '[::1]:1', token: t":                                   "<nil>",
		"listen: ':1', token: ['']":                                     "expected a token",
		"listen: 'http://localhost:1', anonymous: true":                 "expected an address",
		"listen: ':1', anonymous: true, properties: {A: authorization}": "holds no credential",
	} {
		if _, err := tryListener(t, newAdapter(t), settings); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v", settings, err)
		}
	}
}

func TestCertificateWithNoCommonNameStillNamesItsSender(t *testing.T) {
	for want, c := range map[string]*x509.Certificate{
		"a.example": {DNSNames: []string{"a.example"}}, "spiffe://a/b": {URIs: []*url.URL{{Scheme: "spiffe", Host: "a", Path: "/b"}}},
		"O=Acme": {Subject: pkix.Name{Organization: []string{"Acme"}}},
	} {
		if got := nameIn(c); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestConnectionsAreLimitedAndIdleOnesMakeRoom(t *testing.T) {
	t.Parallel()
	l, err := tryListener(t, newAdapter(t), "anonymous: true, listen: '"+testkit.FreeAddress(t)+"'")
	must(t, err)
	l.endpoint.room = 8
	must(t, l.endpoint.open())
	new(adaptertest.Inbox).Serve(t, l)
	for range 30 { // each of which would keep its connection
		client := &http.Client{Transport: new(http.Transport)}
		adaptertest.Await(t, "room", func() bool {
			return strings.HasPrefix(post(t.Context(), client, l.Address(), strings.NewReader("<a/>")), "202")
		})
	}
	ends := make(chan error, 9) // which is refused depends on when the earlier ones finish closing
	for range cap(ends) {
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", l.endpoint.address)
		must(t, err)
		defer conn.Close() //nolint:errcheck // nothing is lost with it
		must(t, conn.SetReadDeadline(time.Now().Add(silence/2)))
		go func() {
			_, err := conn.Read(make([]byte, 1))
			ends <- err
		}()
	}
	if err := <-ends; !errors.Is(err, io.EOF) {
		t.Errorf("none of one too many was closed: %v", err)
	}
}

func TestFewLargeInputsAreInTheirPipelinesAtOnce(t *testing.T) {
	t.Parallel()
	var inside atomic.Int64
	var senders sync.WaitGroup
	gate, large := make(chan struct{}), packed(strings.Repeat("x", largeBody+1))
	s := newSite(t, "anonymous: true", func(context.Context) error { inside.Add(1); <-gate; return nil })
	for range mostLarge + 2 {
		senders.Go(func() { s.expect("202", large) })
	}
	adaptertest.Await(t, "the requests", func() bool { return len(s.turns) == mostLarge+2 && inside.Load() >= mostLarge })
	if time.Sleep(200 * time.Millisecond); inside.Load() != mostLarge {
		t.Errorf("%d were let in", inside.Load())
	}
	close(gate)
	senders.Wait()
}
