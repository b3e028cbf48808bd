//go:build unix

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sheaf-engine/sheaf/internal/testkit"
	"github.com/sheaf-engine/sheaf/internal/testkit/sshtest"
)

// A transfer takes batches from a server and gives it their records, which a consumer takes as they appear.
type transfer struct {
	*app
	server    *sshtest.Server
	inputs    int
	want, got []string
}

func newTransfer(t *testing.T) *transfer {
	s := sshtest.For(t, "")
	r := &transfer{server: s, app: newApp(t, fmt.Sprintf(`
receive: {RP: {locations: {In: {sftp: {%s, settle: 0, poll: 20ms, archive: ../done}}}}}
send: {Out: {filter: true, retry: {interval: 20ms}, sftp: {%s}}}
`, s.Settings("in"), s.Settings("out")))}
	r.must(s.Mkdir("in"))
	return r
}

func (r *transfer) list(pattern string) []string {
	paths, _ := filepath.Glob(filepath.Join(r.server.Home, pattern))
	return paths
}

// offer gives batches of one size the same name, content and time.
func (r *transfer) offer(size int) {
	if name := fmt.Sprint("in/", size, ".xml"); r.list(name) == nil {
		batch, numbers := invoices(fmt.Sprint(size), size, plain)
		r.must(dropFile(filepath.Join(r.server.Home, name), batch))
		r.inputs, r.want = r.inputs+1, append(r.want, numbers...)
	}
}

func (r *transfer) consume() {
	for _, path := range r.list("out/[^.]*") {
		data := testkit.Read(r, path)
		if r.must(os.Remove(path)); !wholeRecords(data) {
			r.Fatalf("%s held %.200q", path, data)
		}
		r.got = append(r.got, recordNumbers(string(data))[0])
	}
}

func (r *transfer) count() {
	r.consume()
	if slices.Sort(r.got); !slices.Equal(r.got, slices.Sorted(slices.Values(r.want))) || r.totals() != fmt.Sprint(len(r.want), 0, 0, 0) {
		r.Errorf("got %d records, want %d; the totals are %s\n%s", len(r.got), len(r.want), r.totals(), r.sheaf("messages --state suspended --limit 3", 0).stdout)
	}
	if left := r.list("in/*"); left != nil || len(r.list("done/*")) != r.inputs {
		r.Errorf("%d of %d inputs were archived, and %q were left", len(r.list("done/*")), r.inputs, left)
	}
}

func TestSFTPThroughKillsCutsAndRestartsLosesAndDoublesNothing(t *testing.T) {
	t.Parallel()
	testkit.Seeds(t, 2, func(t *testing.T, random testkit.Random) {
		r := newTransfer(t)
		s := r.start()
		for range 16 {
			for range 3 {
				r.offer([]int{1, 2, 3, 10, 40}[random.IntN(5)])
			}
			for start := time.Now(); len(r.list("*/.sheaf-*")) == 0 && time.Since(start) < 2*time.Second; { // until it is at work
				time.Sleep(time.Millisecond)
			}
			time.Sleep(time.Duration(random.IntN(40_000)) * time.Microsecond)
			switch random.IntN(4) {
			case 0:
				r.server.Cut()
			case 1:
				start := r.server.Stop()
				time.Sleep(100 * time.Millisecond)
				start()
			default:
				s.stop(syscall.SIGKILL)
				s = r.start()
			}
			time.Sleep(time.Duration(random.IntN(200)) * time.Millisecond)
			r.consume()
		}
		s.stop(syscall.SIGTERM)
		r.sheaf("run --once", 0)
		r.count()
	})
}

func killSFTPAt(t *testing.T, binary, point string) {
	r := newTransfer(t)
	for round, arrival := range []int{1, 3, 2} {
		r.offer(2)
		r.offer(9)
		r.runToKill(binary, point, arrival, round == 0)
		r.consume()
	}
	r.sheaf("run --once", 0)
	if r.count(); r.list("out/*") != nil {
		t.Errorf("%q were left", r.list("out/*"))
	}
}

func TestCheckWarnsOfSFTPLoopsAndClashes(t *testing.T) {
	t.Parallel()
	a := newApp(t, `
receive: {RP: {locations: {In: {sftp: &server {url: "sftp://ann@127.0.0.1/in", password: p, host_key: unknown}}}}}
send: {Out: {filter: true, sftp: {<<: *server, name: a.xml}}}`)
	if got := a.sheaf("check", 0).stdout; !strings.Contains(got, "go round for ever") || !strings.Contains(got, "this same name") {
		t.Error(got)
	}
}

func TestSFTPSendsNothingToAStrangerAndShowsItsKey(t *testing.T) {
	t.Parallel()
	s := sshtest.For(t, "")
	settings, fingerprint, _ := strings.Cut(s.Settings("out"), "host_key: ")
	a := newApp(t, dropFolder+"send: {Out: {filter: true, sftp: {"+settings+"host_key: unknown}}}")
	batch, _ := invoices("a", 2, plain)
	a.drop("a.xml", batch)
	for _, command := range []string{"check --connect", "run --once"} {
		if got := a.sheaf(command, 1); !strings.Contains(got.stdout+got.stderr, strings.Trim(fingerprint, "'")) {
			t.Errorf("%s: %+v", command, got)
		}
	}
	if made, _ := os.ReadDir(s.Home); len(made) > 0 || a.totals() != "0 2 0 0" {
		t.Errorf("the server has %v, and the totals are %s", made, a.totals())
	}
}
