package console

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"mime/multipart"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sheaf-engine/sheaf/internal/console/api"
	"github.com/sheaf-engine/sheaf/internal/console/metrics"
	"github.com/sheaf-engine/sheaf/internal/engine"
	"github.com/sheaf-engine/sheaf/internal/operator"
	"github.com/sheaf-engine/sheaf/internal/testkit"
)

const fullToken, readOnlyToken = "the-full-token-of-a-test", "the-read-only-token-of-a-test"

// A rig is one of the examples, running with its console on loopback.
type rig struct {
	*testing.T
	dir, url string
	op       *operator.Operator
}

func quiet() *slog.Logger { return slog.New(slog.DiscardHandler) }

func testOptions(t *testing.T) Options {
	dir := testkit.Folder(t, map[string]string{"full": fullToken + "\n", "read": readOnlyToken})
	return Options{Address: "127.0.0.1:0", TokenFile: filepath.Join(dir, "full"), ReadTokenFile: filepath.Join(dir, "read"), Log: quiet()}
}

func newRig(t *testing.T, example string) *rig { return newRigWith(t, example, testOptions(t)) }

func newRigWith(t *testing.T, example string, o Options) *rig {
	r := &rig{T: t, dir: filepath.Join(t.TempDir(), example)}
	r.must(os.CopyFS(r.dir, os.DirFS(filepath.Join(testkit.Root(), "examples", example))))
	r.must(os.MkdirAll(filepath.Join(r.dir, "in"), 0o755))
	app, err := engine.Load(r.dir, quiet())
	r.must(err)
	server, err := Listen(o)
	r.must(err)
	r.op, r.url = operator.Of(app), "http://"+server.listener.Addr().String()
	server.Serve(r.op, api.New(r.op), metrics.New(r.op))
	ctx, stop := context.WithCancel(context.Background())
	ended := make(chan error)
	go func() {
		_, err := app.Run(ctx, false)
		ended <- err
	}()
	t.Cleanup(func() {
		server.Close()
		stop()
		r.must(<-ended)
		r.must(r.op.Close())
	})
	r.await("the engine", func() bool { return r.op.Ready() == nil })
	return r
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) await(what string, done func() bool) {
	r.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatalf("gave up waiting for %s", what)
		}
	}
}

// file returns one of the application's, or "" if there is none.
func (r *rig) file(name string) string {
	content, _ := os.ReadFile(filepath.Join(r.dir, name))
	return string(content)
}

// drop gives the application a file that has settled.
func (r *rig) drop(name, content string) {
	staged, old := filepath.Join(r.dir, "staged"), time.Now().Add(-time.Hour)
	r.must(os.WriteFile(staged, []byte(content), 0o644))
	r.must(os.Chtimes(staged, old, old))
	r.must(os.Rename(staged, filepath.Join(r.dir, "in", name)))
}

// messages waits until just so many are in a state.
func (r *rig) messages(state string, n int) []operator.Message {
	r.Helper()
	var found *operator.Messages
	r.await("messages that are "+state, func() bool {
		var err error
		found, err = r.op.Messages(r.Context(), operator.Listing{Selection: operator.Selection{States: []string{state}}})
		r.must(err)
		return len(found.Messages) == n
	})
	return found.Messages
}

// dropBadOrder leaves the second of three orders suspended, and the others in their group.
func (r *rig) dropBadOrder() operator.Message {
	r.drop("orders.xml", r.file("bad-quantity.xml"))
	r.await("a group of two", func() bool {
		found, err := r.op.Groups(operator.GroupRequest{})
		return err == nil && len(found.Groups) == 1 && found.Groups[0].Members == 2
	})
	return r.messages("suspended", 1)[0]
}

type answer struct {
	*http.Response
	text string
}

// ask follows no redirect. Its headers are pairs of name and value.
func (r *rig) ask(method, path, body string, headers ...string) answer {
	r.Helper()
	request, err := http.NewRequestWithContext(r.Context(), method, r.url+path, strings.NewReader(body))
	r.must(err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := http.DefaultTransport.RoundTrip(request)
	r.must(err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	r.must(err)
	return answer{response, string(text)}
}

// as asks with the full token.
func (r *rig) as(method, path, body string) answer {
	r.Helper()
	return r.ask(method, path, body, "Authorization", "Bearer "+fullToken, nameHeader, "tester")
}

// upload posts a file, and pairs of a field's name and value.
func (r *rig) upload(token, path, name, content string, fields ...string) answer {
	r.Helper()
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	for i := 0; i < len(fields); i += 2 {
		r.must(form.WriteField(fields[i], fields[i+1]))
	}
	file, err := form.CreateFormFile("file", name)
	r.must(err)
	_, err = io.WriteString(file, content)
	r.must(err)
	r.must(form.Close())
	return r.ask("POST", path, body.String(), "Authorization", "Bearer "+token, "Content-Type", form.FormDataContentType())
}

// expect checks an answer's status, and that it has each of some texts.
func (r *rig) expect(a answer, status int, texts ...string) answer {
	r.Helper()
	if a.StatusCode != status {
		r.Fatalf("%s %s: status %d, want %d\n%s", a.Request.Method, a.Request.URL, a.StatusCode, status, a.text)
	}
	for _, text := range texts {
		if !strings.Contains(a.text, text) {
			r.Fatalf("%s %s lacks %q\n%s", a.Request.Method, a.Request.URL, text, a.text)
		}
	}
	return a
}
