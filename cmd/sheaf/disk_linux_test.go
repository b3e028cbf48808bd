package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/sheaf-engine/sheaf/internal/testkit"
)

// mounting reruns the test where it may mount disks that nobody else sees, and reports whether this is that run.
func mounting(t *testing.T) bool {
	const inside = "SHEAF_TEST_MOUNTING"
	if os.Getenv(inside) != "" {
		return true
	}
	flags := "-rm"
	if os.Geteuid() == 0 { // who can mount more than tmpfs, but not as the root of a namespace
		flags = "-m"
	}
	if t.Parallel(); exec.CommandContext(t.Context(), "unshare", flags, "true").Run() != nil {
		testkit.Missing(t, "unshare, or the right to use it,")
	}
	self, _ := os.Executable()
	cmd := exec.CommandContext(t.Context(), "unshare", flags, self, "-test.v", "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), inside+"=1")
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	} else {
		t.Logf("%s", out)
	}
	return false
}

// mount puts a disk of some megabytes on a folder, and returns a function that changes its size or flags.
func (a *app) mount(name string, megabytes int) (change func(megabytes int, flags uintptr)) {
	a.must(errors.Join(os.MkdirAll(a.path(name), 0o777), syscall.Mount("tmpfs", a.path(name), "tmpfs", 0, fmt.Sprint("size=", megabytes, "m"))))
	a.Cleanup(func() { _ = syscall.Unmount(a.path(name), syscall.MNT_DETACH) }) // the test may have done it
	return func(megabytes int, flags uintptr) {
		a.must(syscall.Mount("tmpfs", a.path(name), "tmpfs", syscall.MS_REMOUNT|flags, fmt.Sprint("size=", megabytes, "m")))
	}
}

func TestFullDisksLoseNothing(t *testing.T) {
	if !mounting(t) {
		return
	}
	a := newApp(t, dropFolder+`
send:
  Files: {filter: Total <= 500, file: {path: files}, retry: {interval: 20ms, max_interval: 50ms}}
  Journal: {filter: true, file: {path: journal, name: all, mode: append}, retry: {interval: 20ms, max_interval: 50ms}}`)
	store, files, journal := a.mount(".sheaf", 8), a.mount("files", 1), a.mount("journal", 1)
	small, want := invoices("small", 2, plain)
	large, numbers := invoices("large", 6000, bulky(testkit.Seed(1)))
	a.drop("a.xml", small)
	a.start()
	a.awaitTotals("4 0 0 0")

	a.drop("b.xml", large)
	if a.awaitStatus("Held up   receive location RP/Drop"); !a.exists("in/b.xml") {
		t.Fatal("it was taken")
	}
	store(200, 0)
	a.awaitStatus("Held up   send port Files")
	a.awaitStatus("          send port Journal")
	files(100, 0)
	journal(100, 0)
	a.awaitTotals("6504 0 0 0")
	if want = append(want, numbers...); !slices.Equal(a.numbers("journal"), want) || !slices.Equal(a.numbers("files"), want[:502]) {
		t.Errorf("got %d and %d records", len(a.numbers("journal")), len(a.numbers("files")))
	}
}

func TestInputTooLargeForTheDiskDoesNotBlockIt(t *testing.T) {
	if !mounting(t) {
		return
	}
	large, _ := invoices("large", 12000, bulky(testkit.Seed(1)))
	small, _ := invoices("small", 2, plain)
	for _, megabytes := range []int{4, 6, 9, 14, 24} {
		a := newApp(t, dropFolder+"send: {Out: {filter: true, file: {path: out}}}")
		a.mount(".sheaf", megabytes)
		a.drop("a.xml", large)
		a.sheaf("run --once", 1)
		a.drop("a.xml", small)
		if a.sheaf("run --once", 0); a.totals() != "2 0 0 0" {
			t.Errorf("with %d MB the totals are %s", megabytes, a.totals())
		}
	}
}

func TestStoreThatFillsAtAnyMomentLosesNothing(t *testing.T) {
	if !mounting(t) {
		return
	}
	tr, r := newTrial(t), testkit.Seed(1)
	tr.mount(".sheaf", 24)
	s := tr.start()
	tr.awaitStatus("Engine    running")
	for range 12 {
		tr.offer([]int{1, 2, 4, 25, 300, 12000}[r.IntN(6)])
		for range 10 {
			_ = os.WriteFile(tr.path(".sheaf/filler"), make([]byte, 24<<20), 0o666) // fails when the disk is full
			tr.offer(1 + r.IntN(3))
			tr.must(os.Remove(tr.path(".sheaf/filler")))
		}
	}
	s.stop(syscall.SIGKILL)
	tr.finishAndCount()
}

func TestInputThatCannotBeRemovedIsPublishedOnce(t *testing.T) {
	if !mounting(t) {
		return
	}
	a := newApp(t, "receive: {RP: {locations: {Drop: {file: {path: in, archive: done}}}}}\nsend: {Out: {filter: true, file: {path: out}}}")
	in := a.mount("in", 1)
	batch, _ := invoices("a", 2, plain)
	a.drop("a.xml", batch)
	in(1, syscall.MS_RDONLY)
	for range 2 {
		if got := a.sheaf("run --once", 1); !strings.Contains(got.stderr, "cannot remove") || a.totals() != "2 0 0 0" {
			t.Fatalf("%s: %+v", a.totals(), got)
		}
	}
	a.mount("in", 1) // an empty folder in its place, as when a share is away
	a.sheaf("run --once", 0)
	a.must(syscall.Unmount(a.path("in"), 0))
	in(1, 0)
	if a.sheaf("run --once", 0); a.totals() != "2 0 0 0" || a.exists("in/a.xml") || string(testkit.Read(t, a.path("done/a.xml"))) != batch {
		t.Errorf("the totals are %s", a.totals())
	}
}

// TestEachStepIsSyncedBeforeTheNext stands in for a power cut, which loses what was written but not synced.
func TestEachStepIsSyncedBeforeTheNext(t *testing.T) {
	t.Parallel()
	if exec.CommandContext(t.Context(), "strace", "-o", os.DevNull, "true").Run() != nil {
		testkit.Missing(t, "strace, or the right to use it,")
	}
	const (
		store     = `sync\(\d+<\S*messagebox.db-wal`
		staged    = `sync\(\d+<\S*/out/.sheaf-\w+/.0>`
		stage     = `sync\(\d+<\S*/out/.sheaf-\w+>`
		outFolder = `sync\(\d+<\S*/out>`
	)
	receiving := []string{store, `rename.*/in/a.xml".*/in/.sheaf-`, `sync\(\d+<\S*/in>`, store, `unlink.*/in/.sheaf-`}
	for target, sending := range map[string][]string{
		"{path: out}":                          {staged, stage, outFolder, store, `rename.*/out/.sheaf-\w+/.0".*/out/\{`, outFolder, store, `unlink.*\.sheaf-`},
		"{path: out, name: all, mode: append}": {`link.*/out/all"`, store, `pwrite64\(\d+<\S*/out/`, staged, store, `unlink.*\.sheaf-`},
	} {
		// The port is stopped at first, so that each trace has one hand-over's syncs alone.
		a := newApp(t, dropFolder+"send: {Out: {filter: true, concurrency: 1, state: '${STATE}', file: "+target+"}}")
		batch, _ := invoices("a", 1, plain)
		a.drop("a.xml", batch)
		a.must(dropFile(a.path("out/all"), ""))
		for i, steps := range [][]string{receiving, sending} {
			cmd := exec.CommandContext(t.Context(), "strace", "-f", "-y", "-s", "0", "-o", a.path("trace"),
				"-e", "trace=/sync|rename|link|pwrite", "sheaf", "run", a.dir, "--once")
			cmd.Env = append(os.Environ(), "STATE="+[]string{"stopped", "started"}[i])
			a.must(cmd.Run())
			trace := testkit.Read(t, a.path("trace"))
			if !regexp.MustCompile(strings.Join(steps, `(?s:.*?)`)).Match(trace) {
				t.Errorf("%s: want %q in\n%s", target, steps, regexp.MustCompile(`.*pwrite.*messagebox.*\n`).ReplaceAll(trace, nil))
			}
		}
	}
}
