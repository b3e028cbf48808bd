//go:build unix

package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/sheaf-engine/sheaf/internal/testkit"
)

// An app is an application under test, with the schemas of the invoices example.
type app struct {
	*testing.T
	dir string
}

const dropFolder = "receive: {RP: {locations: {Drop: {file: {path: in}}}}}\n"

func newApp(t *testing.T, settings string) *app {
	schemas := "schemas: [" + strconv.Quote(filepath.Join(testkit.Root(), "examples", "invoices", "schemas")) + "]\n"
	return &app{t, testkit.Folder(t, map[string]string{"sheaf.yaml": schemas + settings})}
}

func (a *app) must(err error) {
	a.Helper()
	if err != nil {
		a.Fatal(err)
	}
}

func (a *app) path(name string) string { return filepath.Join(a.dir, name) }

func (a *app) exists(name string) bool {
	_, err := os.Lstat(a.path(name))
	return err == nil
}

func (a *app) drop(name, content string) { a.must(dropFile(a.path("in/"+name), content)) }

func (a *app) numbers(name string) []string {
	a.Helper()
	numbers, err := numbersIn(a.path(name))
	a.must(err)
	return numbers
}

// sheaf runs a command on the application, which must give one of the exit statuses.
func (a *app) sheaf(command string, statuses ...int) outcome {
	a.Helper()
	args := strings.Fields(command)
	got := run(a.T, "", slices.Insert(args, 1, a.dir)...)
	if !slices.Contains(statuses, got.status) {
		a.Fatalf("sheaf %s: %+v", command, got)
	}
	return got
}

func (a *app) totals() string {
	a.Helper()
	got, err := totals(a.sheaf("status --json --limit 0", 0).stdout)
	a.must(err)
	return got
}

// A service is a running engine.
type service struct {
	*exec.Cmd
	log transcript
}

// A transcript may be read while it is written.
type transcript struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (t *transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(p)
}

func (t *transcript) Reset() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text.Reset()
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}

func (a *app) start() *service { return a.startWith("sheaf") }

func (a *app) startWith(binary string, env ...string) *service {
	return a.serve(exec.CommandContext(a.Context(), binary, "run", a.dir), env...)
}

func (a *app) serve(cmd *exec.Cmd, env ...string) *service {
	s := &service{Cmd: cmd}
	s.Stderr, s.Env = &s.log, append(os.Environ(), env...)
	a.must(s.Start())
	a.Cleanup(func() {
		if s.ProcessState == nil {
			s.stop(syscall.SIGKILL)
		}
		if a.Failed() && s.log.String() != "" {
			a.Logf("the log:\n%.3000s", &s.log)
		}
	})
	return s
}

func (s *service) stop(signal syscall.Signal) (status int) {
	s.signal(signal)
	return exitStatus(s.Wait())
}

func (a *app) await(what string, done func() bool) {
	a.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			a.Fatalf("gave up waiting for %s; the totals are %s", what, a.totals())
		}
	}
}

func (a *app) awaitTotals(want string) {
	a.Helper()
	a.await("totals of "+want, func() bool { return a.totals() == want })
}

func (a *app) awaitStatus(text string) {
	a.Helper()
	a.await(text, func() bool { return strings.Contains(a.sheaf("status", 0).stdout, text) })
}

// invoices returns a batch whose records are numbered name.1 onwards, and those numbers.
func invoices(name string, n int, record func(i int) (customer, total string)) (batch string, numbers []string) {
	var b strings.Builder
	b.WriteString(`<e:Batch xmlns:e="urn:example:batch" xmlns:d="urn:example:billing"><BatchID>B</BatchID><Records>`)
	for i := 1; i <= n; i++ {
		customer, total := record(i)
		numbers = append(numbers, name+"."+strconv.Itoa(i))
		fmt.Fprintf(&b, "<d:Invoice number=%q><Customer>%s</Customer><Total>%s</Total></d:Invoice>\n", numbers[i-1], customer, total)
	}
	return b.String() + "</Records><Count>" + strconv.Itoa(n) + "</Count></e:Batch>", numbers
}

func plain(i int) (customer, total string) { return "C", strconv.Itoa(i) }

// bulky records take about two kilobytes each, in the store too.
func bulky(r testkit.Random) func(int) (string, string) {
	return func(i int) (string, string) {
		var customer []byte
		for range 128 {
			customer = strconv.AppendUint(customer, r.Uint64()|1<<63, 16)
		}
		return string(customer), strconv.Itoa(i)
	}
}

func TestServiceGoesOnOnceMendedAndHeedsOperators(t *testing.T) {
	t.Parallel()
	a := newApp(t, `
receive: {RP: {locations: {Drop: {file: {path: in, poll: 1h}, pipeline: {recoverable: true}}}}}
send:
  Live: {filter: true, file: {path: live}}
  Dead: {filter: true, file: {path: dead}, retry: {interval: 20ms, max_interval: 50ms}}`)
	a.must(errors.Join(os.WriteFile(a.path("dead"), nil, 0o666), os.Mkdir(a.path("in"), 0o777)))
	s := a.start()
	a.awaitStatus("Engine    running")
	if got := a.sheaf("run --once", 1); !strings.Contains(got.stderr, "another sheaf is running") {
		t.Errorf("a second engine: %+v", got)
	}
	batch, numbers := invoices("a", 3, func(i int) (string, string) { return "C", []string{"1", "bad", "3"}[i-1] })
	a.drop("a.xml", batch)
	a.awaitTotals("2 2 1 0")
	a.awaitStatus("Held up   send port Dead")
	a.must(os.Remove(a.path("dead")))
	a.awaitTotals("4 0 1 0")

	corrected := strings.Replace(a.sheaf("messages --state suspended --body", 0).stdout, "bad", "2", 1)
	if got := run(t, corrected, "resume", a.dir, "--all", "--body", "-"); got.stdout != "1 message resumed\n" {
		t.Fatalf("%+v", got)
	}
	a.awaitTotals("6 0 0 0")
	if status := s.stop(syscall.SIGTERM); status != 0 || !slices.Equal(a.numbers("dead"), numbers) {
		t.Errorf("exit status %d, with %q delivered", status, a.numbers("dead"))
	}
}

func TestWriterThatPausesIsWaitedFor(t *testing.T) {
	t.Parallel()
	a := newApp(t, "receive: {RP: {locations: {Drop: {file: {path: in, settle: 1h}}}}}\nsend: {Out: {filter: true, file: {path: out}}}")
	batch, _ := invoices("a", 2, plain)
	a.drop("settled.xml", batch)
	a.must(os.WriteFile(a.path("in/half.xml"), []byte(batch[:100]), 0o666))
	a.start()
	if a.awaitTotals("2 0 0 0"); !a.exists("in/half.xml") {
		t.Fatal("it was taken")
	}
	a.drop("half.xml", batch)
	a.awaitTotals("4 0 0 0")
}

func TestSchedulesAndWindowsHoldInputBack(t *testing.T) {
	t.Parallel()
	a := newApp(t, `
receive:
  RP:
    locations:
      Soon: {file: {path: in, mask: soon}, schedule: {cron: "* * * * * *", zone: Asia/Tokyo}}
      Often: {file: {path: in, mask: often}, schedule: {every: 100ms}}
      Leap: {file: {path: in, mask: leap}, schedule: {cron: "0 0 0 29 2 *"}}
      Closed: {file: {path: in, mask: closed}, window: {last: 2001-01-01}}
      Off: {file: {path: in, mask: "off"}, enabled: false}
send: {Out: {filter: true, file: {path: out}}}`)
	s := a.start()
	for round := 1; round <= 2; round++ {
		for _, name := range []string{"leap", "closed", "off", "soon", "often"} {
			batch, _ := invoices(name, 1, plain)
			a.drop(name, batch)
		}
		a.awaitTotals(fmt.Sprint(2*round, " 0 0 0"))
	}
	s.stop(syscall.SIGINT)
	if a.sheaf("run --once", 0); a.totals() != "6 0 0 0" || !a.exists("in/off") {
		t.Errorf("a single run gave %s", a.totals())
	}
}

func TestRateIsNeverExceeded(t *testing.T) {
	t.Parallel()
	a := newApp(t, dropFolder+"send:\n  Slow: {filter: true, rate: 1/h, file: {path: slow}}\n  Fast: {filter: true, rate: 200/s, file: {path: fast}}")
	batch, numbers := invoices("a", 120, plain)
	a.drop("a.xml", batch)
	start, s := time.Now(), a.start()
	a.awaitTotals("121 119 0 0")
	if took := time.Since(start); took < 500*time.Millisecond || !slices.Equal(a.numbers("fast"), numbers) {
		t.Errorf("120 messages at 200 a second took %v", took)
	}
	if a.sheaf("terminate --state pending", 0); s.stop(syscall.SIGTERM) != 0 || a.totals() != "121 0 0 119" {
		t.Errorf("the totals are %s", a.totals())
	}
}

func TestFullStorePushesBackAndFinishedWorkIsPurged(t *testing.T) {
	t.Parallel()
	a := newApp(t, "max_store_size: 2MiB\n"+dropFolder+"send: {Out: {filter: true, ordered: true, file: {path: out, name: all, mode: append}}}")
	a.must(os.WriteFile(a.path("out"), nil, 0o666))
	var want []string
	for i := range 4 {
		batch, numbers := invoices(fmt.Sprint(i), 2200, bulky(testkit.Seed(uint64(i))))
		a.drop(fmt.Sprint(i, ".xml"), batch)
		want = append(want, numbers...)
	}
	if got := a.sheaf("run --once", 1); !strings.Contains(got.stderr, "the MessageBox is full") || !a.exists("in/1.xml") || a.totals() != "0 2200 0 0" {
		t.Fatalf("%s: %+v", a.totals(), got)
	}
	a.must(os.Remove(a.path("out")))
	if a.sheaf("run --once", 0); !slices.Equal(a.numbers("out/all"), want) || a.totals() != "8800 0 0 0" {
		t.Errorf("the totals are %s", a.totals())
	}
}

func TestRetentionPurgesButTotalsStand(t *testing.T) {
	t.Parallel()
	a := newApp(t, "retention: 1ms\n"+dropFolder+"send: {Out: {filter: true, file: {path: out}}}")
	batch, _ := invoices("a", 2, plain)
	a.drop("good.xml", batch)
	a.drop("bad.xml", batch[:50])
	a.start()
	a.awaitTotals("2 0 1 0")
	a.await("the purge", func() bool { return !strings.Contains(a.sheaf("status", 0).stdout, "good.xml") })
	if a.totals() != "2 0 1 0" || a.sheaf("messages --body", 0).stdout != batch[:50] {
		t.Errorf("the totals are %s", a.totals())
	}
}

func TestLargeInputIsAllOrNothingAndKeepsItsBytes(t *testing.T) {
	t.Parallel()
	a := newApp(t, `
receive:
  RP:
    locations:
      Drop: {file: {path: in}}
      Raw: {file: {path: in, mask: "*.bin"}, pipeline: {pass_through: true}}
send:
  Records: {filter: exists(Total), file: {path: out, name: all, mode: append}}
  Few: {filter: Total > 7990, file: {path: few}}
  Raw: {filter: "!exists(Total)", file: {path: raw, name: "%SourceFileName%"}}`)
	batch, numbers := invoices("a", 8000, bulky(testkit.Seed(1)))
	bad := strings.Replace(batch, "<Total>8000<", "<Total>last<", 1)
	a.drop("bad.xml", bad)
	for _, size := range []int{1<<20 - 1, 1 << 20, 1<<20 + 1, len(batch)} {
		a.drop(fmt.Sprint(size, ".bin"), batch[:size])
	}
	if a.sheaf("run --once", 3); a.totals() != "4 0 1 0" || a.sheaf("messages --state suspended --body", 0).stdout != bad {
		t.Fatalf("the totals are %s", a.totals())
	}
	for _, size := range []int{1<<20 - 1, 1 << 20, 1<<20 + 1, len(batch)} {
		if string(testkit.Read(t, a.path(fmt.Sprint("raw/", size, ".bin")))) != batch[:size] {
			t.Errorf("%d bytes did not pass through", size)
		}
	}
	run(t, batch, "resume", a.dir, "--all", "--body", "-")
	if a.sheaf("run --once", 0); !slices.Equal(a.numbers("out"), numbers) || !slices.Equal(a.numbers("few"), numbers[7990:]) ||
		!strings.Contains(a.sheaf("status --json", 0).stdout, `"parent"`) {
		t.Errorf("the totals are %s", a.totals())
	}
}

func TestOrderHoldsWhenRecordsPartWays(t *testing.T) {
	t.Parallel()
	a := newApp(t, `
receive: {RP: {locations: {Drop: {file: {path: in}, pipeline: {recoverable: true}}}}}
send: {Out: {filter: Total == 0, ordered: true, file: {path: out, name: all, mode: append}}}
send_groups: {Also: {filter: 'Total in []', ports: [Out]}}`)
	filled := func(more string) {
		a.must(os.WriteFile(a.path("sheaf.yaml"), regexp.MustCompile(`in \[.*?]`).ReplaceAll(testkit.Read(t, a.path("sheaf.yaml")), []byte("in ["+more+"]")), 0o666))
	}
	padding := strings.Repeat("x", 300)
	first, want := invoices("a", 60_000, func(i int) (string, string) { return padding, strconv.Itoa(i % 2) })
	second, resumed := invoices("b", 30_000, func(i int) (string, string) { return padding, strconv.Itoa(2 + i%3) })
	a.drop("a.xml", first)
	a.drop("b.xml", second)
	filled("1")
	a.sheaf("run --once", 3)
	filled("2, 3, 4")
	a.sheaf("resume --all", 0)
	if a.sheaf("run --once", 0); !slices.Equal(a.numbers("out"), append(want, resumed...)) {
		t.Errorf("the order is wrong, with totals of %s", a.totals())
	}
}

func TestEachOfManyBadRecordsKeepsItsCause(t *testing.T) {
	t.Parallel()
	a := newApp(t, "receive: {RP: {locations: {Drop: {file: {path: in}, pipeline: {recoverable: true}}}}}\nsend: {Out: {filter: true, file: {path: out}}}")
	batch, _ := invoices("a", 500, func(i int) (string, string) { return "C", fmt.Sprint("bad", i, "x") })
	a.drop("a.xml", batch)
	a.sheaf("run --once", 3)
	if got := a.sheaf("messages --cause BAD321x --show", 0).stdout; strings.Count(got, "a.xml:321:") != 2 || strings.Count(got, "Message ") != 1 {
		t.Errorf("got %s", got)
	}
}

func TestHugeRecordGoesThrough(t *testing.T) {
	t.Parallel()
	a := newApp(t, dropFolder+"send: {Out: {filter: true, file: {path: out, name: all, mode: append}}}")
	noise, _ := bulky(testkit.Seed(1))(0)
	batch, _ := invoices("a", 3, func(i int) (string, string) { return strings.Repeat(noise, i%2*5000), "1" })
	a.drop("a.xml", batch)
	if a.sheaf("run --once", 0); strings.Count(string(testkit.Read(t, a.path("out/all"))), noise) != 10000 || a.totals() != "3 0 0 0" {
		t.Errorf("the totals are %s", a.totals())
	}
}

func TestFailingArchiveHoldsUpNoInputOfTheSameName(t *testing.T) {
	t.Parallel()
	a := newApp(t, "receive: {RP: {locations: {Drop: {file: {path: in, archive: done}}}}}\nsend: {Out: {filter: true, file: {path: out}}}")
	batch, _ := invoices("a", 1, plain)
	a.must(os.WriteFile(a.path("done"), nil, 0o666))
	for range 2 {
		a.drop("a.xml", batch)
		a.sheaf("run --once", 1)
	}
	a.must(os.Remove(a.path("done")))
	a.drop("a.xml", batch)
	if a.sheaf("run --once", 0); a.totals() != "3 0 0 0" || len(a.numbers("done")) != 3 {
		t.Errorf("the totals are %s", a.totals())
	}
}

func TestSendPipelineOnAllCoresKeepsOrderAndStopsAtTheFirstFailure(t *testing.T) {
	t.Parallel()
	a := newApp(t, dropFolder+`
send:
  Ordered: {filter: true, ordered: true, file: {path: ordered, name: all, mode: append}, pipeline: {encoding: iso-8859-1}}
  Wrapped: {filter: true, file: {path: wrapped, name: all, mode: append}, pipeline: {encoding: iso-8859-1, envelopes: [Batch]}}`)
	batch, numbers := invoices("a", 3000, func(i int) (string, string) {
		if i%1400 == 0 {
			return "<![CDATA[東京]]>", "1"
		}
		return plain(i)
	})
	a.drop("a.xml", batch)
	a.sheaf("run --once", 3)
	sound := slices.Concat(numbers[:1399], numbers[1400:2799], numbers[2800:])
	if !slices.Equal(a.numbers("ordered"), numbers[:1399]) || !slices.Equal(a.numbers("wrapped"), sound) || a.totals() != "4397 1600 3 0" {
		t.Errorf("%d and %d records came out, and the totals are %s", len(a.numbers("ordered")), len(a.numbers("wrapped")), a.totals())
	}
}
