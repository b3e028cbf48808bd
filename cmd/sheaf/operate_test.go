//go:build unix

package main

import (
	"encoding/json"
	"io"
	"net"
	"net/http"
	"os/exec"
	"strings"
	"syscall"
	"testing"
)

const nightly = `receive: {RP: {locations: {Drop: {file: {path: in}, schedule: {cron: "0 0 29 2 *"}}}}}
send: {Out: {filter: true, file: {path: out}}}
`

func TestRunningEngineObeysTheCommandsAndTheAPI(t *testing.T) {
	const token = "a-token-that-is-long-enough"
	a := newApp(t, nightly)
	free, err := net.Listen("tcp", "127.0.0.1:0")
	a.must(err)
	a.must(free.Close())
	s := &service{Cmd: exec.CommandContext(t.Context(), "sheaf", "run", a.dir, "--console", free.Addr().String())}
	s.Env = append(s.Environ(), "SHEAF_CONSOLE_TOKEN="+token)
	a.must(s.Start())
	ask := func(method, path, body, token string) (status int, answer string) {
		request, err := http.NewRequestWithContext(t.Context(), method, "http://"+free.Addr().String()+path, strings.NewReader(body))
		a.must(err)
		request.Header = http.Header{"Authorization": {"Bearer " + token}, "Sheaf-Operator": {"night shift"}}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return 0, err.Error()
		}
		defer response.Body.Close()
		text, err := io.ReadAll(response.Body)
		a.must(err)
		return response.StatusCode, string(text)
	}
	a.await("readiness", func() bool {
		status, _ := ask("GET", "/readyz", "", "")
		return status == http.StatusOK
	})
	if status, _ := ask("GET", "/api/messages", "", ""); status != http.StatusUnauthorized {
		t.Errorf("with no token, got %d", status)
	}

	if status, answer := ask("POST", "/api/stop", `{"name": "Out"}`, token); status != http.StatusOK {
		t.Fatal(answer)
	}
	batch, _ := invoices("a", 3, func(int) (string, string) { return "C", "1" })
	a.drop("a.xml", batch)
	a.sheaf("poll Drop", 0)
	a.awaitTotals("0 3 0 0")
	a.await("the backlog's metric", func() bool {
		_, text := ask("GET", "/metrics", "", "")
		return strings.Contains(text, `sheaf_backlog_messages{direction="send",port="Out"} 3`)
	})
	a.sheaf("start Out", 0)
	a.awaitTotals("3 0 0 0")

	var record struct{ Changes []struct{ Who, What string } }
	a.must(json.Unmarshal([]byte(a.sheaf("changes --json", 0).stdout), &record))
	if c := record.Changes; len(c) != 3 || c[1].What != "polled" || c[0].Who != c[1].Who || !strings.HasPrefix(c[2].Who, "night shift") {
		t.Errorf("the record is %+v", c)
	}
	if status := s.stop(syscall.SIGTERM); status != 0 {
		t.Errorf("it exited with %d", status)
	}
}
