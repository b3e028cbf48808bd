//go:build unix

package main

import (
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/sheaf-engine/sheaf/internal/testkit"
)

// post returns the status and the answer, or why there is none. Headers are names and values in turn.
func (a *app) post(url, body string, headers ...string) string {
	r, _ := http.NewRequestWithContext(a.Context(), http.MethodPost, url, strings.NewReader(body))
	for pair := range slices.Chunk(headers, 2) {
		r.Header.Set(pair[0], pair[1])
	}
	response, err := http.DefaultClient.Do(r)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	answer, _ := io.ReadAll(response.Body)
	return fmt.Sprint(response.StatusCode, " ", string(answer))
}

// A partner is a server that sheaf sends to. Its handler is given each record's number, one at a time.
type partner struct {
	*httptest.Server
	sync.Mutex
}

func newPartner(t *testing.T, handle func(w http.ResponseWriter, r *http.Request, number string)) *partner {
	p := new(partner)
	p.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if numbers := recordNumbers(string(body)); numbers != nil && body[0] == '<' {
			p.Lock()
			defer p.Unlock()
			handle(w, r, numbers[0])
		}
	}))
	t.Cleanup(p.Close)
	return p
}

func TestHTTPLocationsShareAnAddressAndSayWhatBecameOfAnInput(t *testing.T) {
	t.Parallel()
	address := testkit.FreeAddress(t)
	a := newApp(t, strings.ReplaceAll(`
receive:
  RP:
    locations:
      Web: {http: {listen: "ADDRESS", path: /invoices, token: s3cret, properties: {Partner: X-Partner}}, pipeline: {recoverable: true}}
      Raw: {http: {listen: "ADDRESS", path: /raw, anonymous: true}, pipeline: {pass_through: true}}
send:
  Acme: {filter: Partner == "Acme" && Total > 0, file: {path: out, name: "%Partner%", mode: append}}
  Raw: {filter: HTTP.ContentType == "text/plain; charset=iso-8859-1", file: {path: raw, name: a}}
`, "ADDRESS", address))
	s, url := a.start(), "http://"+address+"/invoices"
	a.await("a refusal", func() bool { return strings.HasPrefix(a.post(url, "<a/>"), "401") })
	expect := func(want, body, key string) {
		t.Helper()
		got := a.post(url, body, "Authorization", "Bearer s3cret", "X-Partner", "Acme", "Idempotency-Key", key, "Content-Type", "text/xml; charset=iso-8859-1")
		if status, rest, _ := strings.Cut(want, " "); !strings.HasPrefix(got, status) || !strings.Contains(got, rest) {
			t.Fatalf("got %s, want %s", got, want)
		}
	}
	batch, _ := invoices("é", 3, func(i int) (string, string) { return "C", []string{"1", "bad", "3"}[i-1] })
	batch = strings.ReplaceAll(batch, "é", "\xE9")
	expect(`202 "records":3,"suspended":1,"cause":"`, batch, "a")
	expect(`202 "suspended":1,"cause":"`+url+`:1:`, batch[:40], "b")
	expect(`422 another body`, batch+" ", "a")
	a.post("http://"+address+"/raw", "\xE9", "Content-Type", "text/plain; charset=iso-8859-1")
	a.awaitTotals("3 0 2 0")
	if got := a.numbers("out"); !slices.Equal(got, []string{"é.1", "é.3"}) || string(testkit.Read(t, a.path("raw/a"))) != "\xE9" {
		t.Errorf("got %q", got)
	}

	a.sheaf("stop RP/Web", 0)
	if status := s.stop(syscall.SIGTERM); status != 0 || strings.Contains(s.log.String(), "s3cret") || strings.Contains(s.log.String(), "can match") {
		t.Fatalf("it stopped with %d", status)
	}
	a.start()
	a.await("503", func() bool { return strings.HasPrefix(a.post(url, batch, "Authorization", "Bearer s3cret"), "503") })
	a.sheaf("start RP/Web", 0)
	a.await("400", func() bool { return strings.HasPrefix(a.post(url, "", "Authorization", "Bearer s3cret"), "400") })
	expect(`202 "repeat":true`, batch, "a")
}

func TestHTTPLocationTurnsSendersAwayWhileTheStoreIsFull(t *testing.T) {
	t.Parallel()
	address := testkit.FreeAddress(t)
	a := newApp(t, fmt.Sprintf(`
max_store_size: 1MiB
receive: {RP: {locations: {Web: {http: {listen: %q, anonymous: true}, pipeline: {pass_through: true}}}}}
send: {Out: {filter: true, state: stopped, file: {path: out}}}`, address))
	a.start()
	stored, noise := 0, make([]byte, 5<<20)
	_, _ = rand.Read(noise)
	a.await("503", func() bool {
		got := a.post("http://"+address, string(noise))
		if strings.HasPrefix(got, "202") {
			stored++
		}
		return strings.Contains(got, `503 {"error":"the MessageBox is full`)
	})
	if a.awaitStatus("max_store_size"); a.totals() != fmt.Sprint(0, stored, 0, 0) {
		t.Errorf("%d were acknowledged, and the totals are %s", stored, a.totals())
	}
}

func TestHTTPPortTellsABadMessageFromABadCredential(t *testing.T) {
	t.Parallel()
	open, tries := false, map[string]int{}
	p := newPartner(t, func(w http.ResponseWriter, _ *http.Request, number string) {
		if !open {
			http.Error(w, "not s3cret", http.StatusUnauthorized)
			return
		}
		switch tries[number]++; {
		case number == "a.2":
			http.Error(w, "no such customer", http.StatusUnprocessableEntity)
		case number == "a.3":
			w.WriteHeader(http.StatusInternalServerError)
		case number == "a.4" && tries[number] == 1:
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
		}
	})
	a := newApp(t, dropFolder+"send: {Api: {filter: true, retry: {interval: 10ms}, http: {url: '"+p.URL+"', token: s3cret}}}")
	batch, _ := invoices("a", 200, plain)
	a.drop("a.xml", batch)
	if got := a.sheaf("run --once", 1); !strings.Contains(got.stderr, "401 Unauthorized; check the port's credential") ||
		strings.Contains(got.stderr+a.sheaf("status", 0).stdout, "s3cret") || a.totals() != "0 200 0 0" {
		t.Fatalf("%+v", got)
	}
	p.Lock()
	open = true
	p.Unlock()
	a.sheaf("run --once", 3)
	p.Lock()
	defer p.Unlock()
	if got := fmt.Sprint(a.totals(), " ", tries["a.1"], tries["a.2"], tries["a.3"], tries["a.4"]); got != "198 0 2 0 1 1 4 2" ||
		!strings.Contains(a.sheaf("messages --state suspended", 0).stdout, "no such customer") {
		t.Errorf("got %s", got)
	}
}

func TestStopHangsUpOnServersThatDoNotAnswer(t *testing.T) {
	t.Parallel()
	silent, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer silent.Close() //nolint:errcheck // nothing is lost with it
	a := newApp(t, dropFolder+strings.ReplaceAll(`
send:
  Api: {filter: true, retry: {count: 0}, http: {url: "http://ADDRESS"}}
  Upload: {filter: true, sftp: {url: "sftp://ann@ADDRESS/in", password: p, host_key: unknown, timeout: 1m}}
`, "ADDRESS", silent.Addr().String()))
	batch, _ := invoices("a", 1, plain)
	a.drop("a.xml", batch)
	s := a.start()
	for range 2 {
		conn, err := silent.Accept()
		a.must(err)
		defer conn.Close() //nolint:errcheck // the same
	}
	if status := s.stop(syscall.SIGTERM); status != 0 || a.totals() != "0 2 0 0" {
		t.Errorf("it stopped with %d, and the totals are %s", status, a.totals())
	}
}

func TestHTTPRepliesArePublishedAndAnswerCalls(t *testing.T) {
	t.Parallel()
	keys := map[string]bool{}
	p := newPartner(t, func(w http.ResponseWriter, r *http.Request, number string) {
		keys[r.Header.Get("Idempotency-Key")] = true
		if w.Header().Set("Content-Type", "text/xml; charset=iso-8859-1"); strings.HasPrefix(number, "a.2") {
			w.Header().Set("Content-Type", "text/xml")
			_, _ = fmt.Fprint(w, `<?xml version="1.0" encoding="iso-8859-1"?>`)
		}
		_, _ = fmt.Fprintf(w, "<Done number=\"%s%s\xE9\"/>", strings.ReplaceAll(number, "é", "\xE9"), strings.TrimPrefix(r.URL.Path, "/"))
	})
	a := newApp(t, dropFolder+strings.ReplaceAll(`
process:
  Twice: {filter: BTS.ReceivePortName == "RP", steps: [{call: Called}, {call: Called}]}
send:
  Asked: {filter: BTS.ReceivePortName == "RP", http: {url: "URL/=%Total%"}, response: {}}
  Called: {http: {url: "URL/+"}}
  Replies: {filter: BTS.SPName == "Asked", file: {path: replies}}
  Results: {filter: Sheaf.Process == "Twice", file: {path: results}}
`, "URL", p.URL))
	batch, _ := invoices("a", 2, plain)
	a.drop("a.xml", batch)
	a.sheaf("run --once", 0)
	p.Lock()
	defer p.Unlock()
	if got := fmt.Sprint(slices.Sorted(slices.Values(a.numbers("replies"))), a.numbers("results"), len(keys)); got != "[a.1=1é a.2=2é] [a.1+é+é a.2+é+é] 6" {
		t.Errorf("got %s", got)
	}
}

func TestKillsBetweenHTTPSenderAndReceiverLoseNothingAndRepeatLittle(t *testing.T) {
	t.Parallel()
	testkit.Seeds(t, 2, func(t *testing.T, r testkit.Random) {
		const kills, senders, most = 12, 3, 5
		byKey, requests := map[string]string{}, 0
		p := newPartner(t, func(w http.ResponseWriter, r *http.Request, number string) {
			key := r.Header.Get("Idempotency-Key")
			if requests++; byKey[key] != "" && byKey[key] != number {
				t.Errorf("%s and %s had one key", byKey[key], number)
			}
			byKey[key] = number
			_, _ = fmt.Fprintf(w, "<Done number=%q/>", number)
		})
		address := testkit.FreeAddress(t)
		a := newApp(t, fmt.Sprintf(`
receive: {RP: {locations: {Web: {http: {listen: %q, anonymous: true}}}}}
send:
  Api: {filter: BTS.ReceivePortName == "RP", concurrency: 2, retry: {interval: 10ms}, http: {url: %q, batch: %d}, response: {}}
  Replies: {filter: BTS.SPName == "Api", file: {path: out, name: all, mode: append}}
`, address, p.URL, most))
		var sending sync.WaitGroup
		sent, enough := make([][]string, senders), make(chan struct{})
		for i := range senders {
			sending.Go(func() {
				for n := 0; ; n++ {
					name := fmt.Sprint(i, "-", n)
					batch, numbers := invoices(name, 1+n%7, plain)
					for t.Context().Err() == nil && !strings.HasPrefix(a.post("http://"+address, batch, "Idempotency-Key", name), "202") {
						time.Sleep(5 * time.Millisecond)
					}
					sent[i] = append(sent[i], numbers...)
					select {
					case <-enough:
						return
					case <-t.Context().Done():
						return
					case <-time.After(3 * time.Millisecond):
					}
				}
			})
		}
		for range kills {
			s := a.start()
			a.await("it to listen", func() bool { return strings.HasPrefix(a.post("http://"+address, ""), "400") })
			if time.Sleep(time.Duration(r.IntN(100)) * time.Millisecond); r.OneIn(2) {
				p.CloseClientConnections()
				time.Sleep(20 * time.Millisecond)
			}
			s.stop([]syscall.Signal{syscall.SIGKILL, syscall.SIGKILL, syscall.SIGTERM}[r.IntN(3)])
		}
		a.start()
		close(enough)
		sending.Wait()
		want := slices.Sorted(slices.Values(slices.Concat(sent...)))
		a.awaitTotals(fmt.Sprint(2*len(want), 0, 0, 0))
		p.Lock()
		defer p.Unlock()
		if got := slices.Sorted(slices.Values(a.numbers("out"))); !slices.Equal(got, want) || len(byKey) != len(want) || requests > len(want)+kills*2*(most+1) {
			t.Errorf("%d records made %d requests with %d keys, and %d replies", len(want), requests, len(byKey), len(got))
		}
		t.Logf("%d records, %d repeats", len(want), requests-len(want))
	})
}

func TestHTTPMessageThatAlwaysGets502IsSuspendedAndHoldsUpNoOthers(t *testing.T) {
	t.Parallel()
	p := newPartner(t, func(w http.ResponseWriter, _ *http.Request, number string) {
		if number == "a.1" {
			w.WriteHeader(http.StatusBadGateway)
		}
	})
	a := newApp(t, dropFolder+"send: {Api: {filter: true, concurrency: 1, retry: {interval: 10ms}, http: {url: '"+p.URL+"'}}}")
	batch, _ := invoices("a", 30, plain)
	a.drop("a.xml", batch)
	if got := a.sheaf("run --once", 3); a.totals() != "29 0 1 0" || !strings.Contains(got.stderr, "502 Bad Gateway; it takes other messages") {
		t.Errorf("%s: %+v", a.totals(), got)
	}
}
