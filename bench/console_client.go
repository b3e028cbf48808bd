package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/sheaf-engine/sheaf/internal/testkit"
)

// A consoleClient notes any failure in the benchmark.
type consoleClient struct {
	*bench
	url string
}

func (b *bench) serveConsole() (c consoleClient, stop func()) {
	address, err := testkit.UnusedAddress()
	if b.err = errors.Join(b.err, err); b.err != nil {
		return c, nil
	}
	engine := exec.Command(filepath.Join(b.work, "sheaf"), "run", "app", "--console", address, "--log-level", "error")
	engine.Dir, engine.Env, engine.Stderr = b.work, b.env, os.Stderr
	if b.err = engine.Start(); b.err != nil {
		return c, nil
	}
	for start := time.Now(); time.Since(start) < time.Minute; time.Sleep(20 * time.Millisecond) {
		if response, err := http.Get("http://" + address + "/readyz"); err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK {
			break
		}
	}
	return consoleClient{b, "http://" + address}, func() { b.err = errors.Join(b.err, engine.Process.Signal(os.Interrupt), engine.Wait()) }
}

func (c consoleClient) ask(path string, read func(*http.Response) error) {
	request, err := http.NewRequest(http.MethodGet, c.url+path, nil)
	if err != nil || c.err != nil {
		c.err = errors.Join(c.err, err)
		return
	}
	request.Header.Set("Authorization", "Bearer "+consoleToken)
	response, err := http.DefaultClient.Do(request)
	if c.err = err; err != nil {
		return
	}
	defer response.Body.Close()
	if c.err = read(response); response.StatusCode != http.StatusOK {
		c.err = fmt.Errorf("%s: %s", path, response.Status)
	}
}

func (c consoleClient) get(path string) (body []byte) {
	c.ask(path, func(r *http.Response) (err error) {
		body, err = io.ReadAll(r.Body)
		return err
	})
	return body
}

func (c consoleClient) median(path string) time.Duration {
	times := make([]time.Duration, c.runs)
	if path == "/metrics" { // whose figures are kept, so that only the first answer takes any work
		times = times[:1]
	}
	for i := range times {
		start := time.Now()
		c.get(path)
		times[i] = time.Since(start)
	}
	return slices.Sorted(slices.Values(times))[len(times)/2]
}

// search must find one message.
func (c consoleClient) search(path string) (first, whole time.Duration) {
	start := time.Now()
	c.ask(path, func(r *http.Response) error {
		found, lines := 0, bufio.NewScanner(r.Body)
		for lines.Scan() {
			if strings.HasPrefix(lines.Text(), `{"message"`) {
				found++
			} else if first == 0 {
				first = time.Since(start)
			}
		}
		if found != 1 {
			return fmt.Errorf("%s found %d messages", path, found)
		}
		return lines.Err()
	})
	return first, time.Since(start)
}

// keepOpen asks each engine that comes to the address for the overview, at once and then as its script does, until stop.
// That says how many it got, and how long they took.
func keepOpen(address string) (stop func() (served int, spent time.Duration)) {
	var served int
	var spent time.Duration
	done := make(chan struct{})
	go func() {
		for due := (time.Time{}); ; {
			c, start := consoleClient{new(bench), "http://" + address}, time.Now()
			if conn, err := net.Dial("tcp", address); err != nil || conn.Close() != nil {
				due = time.Time{} // so that no run is spared by a wait that began in the one before
			} else if start.After(due) {
				if c.get("/"); c.err == nil {
					took := time.Since(start)
					served, spent, due = served+1, spent+took, time.Now().Add(min(30*time.Second, max(2*time.Second, 40*took)))
				}
			}
			select {
			case <-time.After(100 * time.Millisecond):
			case <-done:
				return
			}
		}
	}()
	return func() (int, time.Duration) {
		done <- struct{}{}
		return served, spent
	}
}
