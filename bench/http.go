package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

const postCommand = "post"

// inFlight is how many requests every sender has at once.
const inFlight = 16

func inParallel(workers, n int, do func(i int) error) error {
	var group errgroup.Group
	var next atomic.Int64
	for range workers {
		group.Go(func() (err error) {
			for i := int(next.Add(1)); i <= n && err == nil; i = int(next.Add(1)) {
				err = do(i - 1)
			}
			return err
		})
	}
	return group.Wait()
}

// runPosts sends a file whole or, if it is of lines, each of those.
func runPosts(url, path string) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	bodies := [][]byte{data}
	if strings.HasSuffix(path, ".lines") {
		bodies = bytes.Split(bytes.TrimSpace(data), []byte("\n"))
	}
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: inFlight}}
	return inParallel(inFlight, len(bodies), func(i int) error {
		r, _ := http.NewRequestWithContext(context.Background(), http.MethodPost, url, bytes.NewReader(bodies[i]))
		r.Header.Set("Idempotency-Key", strconv.Itoa(i))
		response, err := client.Do(r)
		if err != nil {
			return err
		} else if response.StatusCode > 299 {
			err = fmt.Errorf("%s answered %s", url, response.Status)
		}
		_, _ = io.Copy(io.Discard, response.Body)
		return cmp.Or(err, response.Body.Close())
	})
}

func (b *bench) httpRows() {
	journal, err := os.OpenFile(filepath.Join(b.work, "journal"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if b.err = cmp.Or(b.err, err); err != nil {
		return
	}
	defer journal.Close()
	defer b.shell("[ ! -e pid ] || kill $(cat pid); rm -rf app journal pid")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/keep" {
			_, _ = io.Copy(io.Discard, r.Body)
		} else if _, err := io.Copy(journal, r.Body); cmp.Or(err, journal.Sync()) != nil {
			w.WriteHeader(http.StatusInternalServerError)
		}
	}))
	defer server.Close()
	probe := httptest.NewServer(nil)
	probe.Close() // which leaves its address free
	listens := b.settings("listen", fmt.Sprintf("schemas: [../schemas]\nreceive: {RP: {locations: {L: {http: {listen: %q, anonymous: true}}}}}\n"+
		"send: {P: {filter: true, state: stopped, file: %s}}\n", probe.Listener.Addr(), appended))
	receive := func(what, input string, records int) {
		b.besideLoop(what, job{
			"rm -rf app && mkdir app && cp " + listens + " app/sheaf.yaml && sync && { sheaf run app >app/log 2>&1 & echo $! >pid; } && " +
				"timeout 60 sh -c 'until grep -q started app/log; do sleep 0.1; done'",
			fmt.Sprintf(`"$SELF" %s %s %s`, postCommand, probe.URL, input),
			fmt.Sprintf(`kill $(cat pid) && sleep 0.5 && rm pid && sheaf status app --json | grep -q '^  "pending": %d,'`, records),
		}, "`net/http` writing and syncing each body",
			job{before: ": >journal && sync", command: fmt.Sprintf(`"$SELF" %s %s/keep %s`, postCommand, server.URL, input)})
	}
	many, some := b.scaled(1_000_000), b.scaled(50_000)
	few := b.input("orders", some)
	lines := b.derive(few+".lines", split+few)
	receive(fmt.Sprintf("HTTP: split and store one request of %d orders", many), b.input("orders", many), many)
	receive(fmt.Sprintf("HTTP: store %d requests with keys, %d at once", some, inFlight), lines, some)
	sends := b.settings("request", fmt.Sprintf("schemas: [../schemas]\nreceive: {RP: {locations: {L: {file: {path: in}}}}}\n"+
		"send: {P: {filter: true, concurrency: %d, http: {url: %q}}}\n", inFlight, server.URL))
	b.shell("sleep 1")
	b.besideLoop(fmt.Sprintf("HTTP: split and send %d orders, %d at once", some, inFlight), dropped(sends, few, some),
		"`net/http` loop", job{command: fmt.Sprintf(`"$SELF" %s %s %s`, postCommand, server.URL, lines)})
}
