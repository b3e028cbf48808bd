//go:build unix

package main

import (
	"errors"
	"fmt"
	"io/fs"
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

const crashApp = `
receive:
  RP:
    route_failed: true
    locations:
      Drop: {file: {path: in, archive: done}, pipeline: {recoverable: true}}
send:
  Files: {filter: Total <= 20, file: {path: files}}
  Journal: {filter: true, ordered: true, file: {path: journal, name: all, mode: append}}
  Taken: {filter: true, file: {path: taken, name: all, mode: append}}
  Backup: {filter: Total == 1, file: {path: sheaf.yaml}, retry: {count: 0}, backup: {file: {path: backup}}}
  Errors: {filter: exists(ErrorReport.MessageType), file: {path: errors}}
`

// A trial drops batches, takes what comes out as a consumer would, and at the end counts.
type trial struct {
	*app
	want      map[string][]string // by folder
	got       map[string][]string
	inputs    int
	cutShort  int
	consuming sync.Mutex
}

func newTrial(t *testing.T) *trial {
	return &trial{app: newApp(t, crashApp), want: map[string][]string{}, got: map[string][]string{}}
}

// offer drops a batch, unless the last of that name is still there. Every seventh record is bad.
// Batches of one size are alike in name, content and time.
func (tr *trial) offer(size int) {
	name := fmt.Sprint(size, ".xml")
	if tr.exists("in/" + name) {
		return
	}
	batch, numbers := invoices(strconv.Itoa(size), size, func(i int) (string, string) {
		if i%7 == 0 && i < 30 {
			return "C", "bad"
		}
		return plain(i)
	})
	if tr.inputs++; size%5 == 4 {
		tr.drop(name, batch[:len(batch)-1])
		tr.cutShort++
		return
	}
	tr.drop(name, batch)
	for i, number := range numbers {
		folders := []string{"journal", "taken", "files", "backup"}
		switch i++; {
		case i%7 == 0 && i < 30:
			folders = []string{"errors"}
		case i > 20:
			folders = folders[:2]
		case i > 1:
			folders = folders[:3]
		}
		for _, folder := range folders {
			tr.want[folder] = append(tr.want[folder], number)
		}
	}
}

// wholeRecords reports whether there are some, and no line has part of one at either end.
func wholeRecords(data []byte) bool {
	for line := range strings.Lines(string(data)) {
		if !strings.HasPrefix(line, "<d:Invoice ") || !strings.HasSuffix(strings.TrimSuffix(line, "\n"), "</d:Invoice>") {
			return false
		}
	}
	return len(data) > 0
}

// consume takes the files that can be seen in folders, by renaming each and then reading it.
func (tr *trial) consume(folders ...string) {
	tr.consuming.Lock()
	defer tr.consuming.Unlock()
	for _, folder := range folders {
		names, _ := filepath.Glob(tr.path(folder + "/[^.]*"))
		for _, name := range names {
			mine := tr.path("consuming")
			err := os.Rename(name, mine)
			data, readErr := os.ReadFile(mine)
			if err = errors.Join(err, readErr, os.Remove(mine)); err != nil {
				tr.Error(err)
			}
			if folder == "taken" { // a kill may have torn the last line, which is then sent again
				data = data[:strings.LastIndexByte(string(data), '\n')+1]
			} else if !wholeRecords(data) {
				tr.Errorf("%s held %.200q", name, data)
			}
			tr.got[folder] = append(tr.got[folder], recordNumbers(string(data))...)
		}
	}
}

var consumed = []string{"files", "taken", "backup", "errors"}

func (tr *trial) finishAndCount() {
	tr.sheaf("run --once", 0, 3)
	// Batches arrive whole and in order, but those that were dropped together may come in any order.
	next := 1
	for _, number := range tr.numbers("journal") {
		size, position, _ := strings.Cut(number, ".")
		if next%7 == 0 && next < 30 {
			next++
		}
		if position == "1" {
			next = 1
		}
		if position != strconv.Itoa(next) {
			tr.Fatalf("the journal has record %s of the batch of %s where %d belongs", position, size, next)
		}
		next++
	}
	tr.consume(append(consumed, "journal")...)
	messages := 0
	for folder, want := range tr.want {
		if got := slices.Sorted(slices.Values(tr.got[folder])); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
			tr.Errorf("%s got %d records, want %d", folder, len(got), len(want))
		}
		messages += len(want)
	}
	if got, want := tr.totals(), fmt.Sprint(messages, 0, tr.cutShort, 0); got != want {
		tr.Errorf("the totals are %s, want %s\n%s", got, want, tr.sheaf("messages --state suspended,pending --limit 10", 0).stdout)
	}
	for _, folder := range append(consumed, "journal", "in") {
		if left, _ := os.ReadDir(tr.path(folder)); len(left) > 0 {
			tr.Errorf("%s was left in %s", left[0].Name(), folder)
		}
	}
	if archived, _ := os.ReadDir(tr.path("done")); len(archived) != tr.inputs {
		tr.Errorf("%d of %d inputs were archived", len(archived), tr.inputs)
	}
}

func TestKillsAtRandomMomentsLoseAndDoubleNothing(t *testing.T) {
	t.Parallel()
	testkit.Seeds(t, 5, func(t *testing.T, r testkit.Random) {
		tr, stop := newTrial(t), make(chan struct{})
		var consumer sync.WaitGroup
		consumer.Go(func() {
			for {
				select {
				case <-stop:
					return
				case <-time.After(3 * time.Millisecond):
					tr.consume("files", "backup", "errors")
				}
			}
		})
		for range 25 {
			for range r.IntN(4) {
				tr.offer([]int{1, 2, 4, 10, 25, 300, 9004, 12000}[r.IntN(8)])
			}
			s := tr.start()
			time.Sleep(time.Duration(r.IntN(120_000)) * time.Microsecond)
			if r.OneIn(5) {
				s.stop(syscall.SIGTERM)
			} else {
				s.stop(syscall.SIGKILL)
			}
			if r.OneIn(2) {
				tr.consume("taken")
			}
		}
		close(stop)
		consumer.Wait()
		tr.finishAndCount()
	})
}

// crashPoints finds every hand-over in the source, so that none can be added without being tried.
func crashPoints(t *testing.T) (points []string) {
	marker := regexp.MustCompile(`crashpoint\.Reach\("([^"]+)"\)`)
	err := filepath.WalkDir(filepath.Join(testkit.Root(), "internal"), func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, ".go") {
			for _, m := range marker.FindAllSubmatch(testkit.Read(t, path), -1) {
				points = append(points, string(m[1]))
			}
		}
		return err
	})
	if err != nil || len(points) < 10 {
		t.Fatalf("found only %q: %v", points, err)
	}
	return slices.Compact(slices.Sorted(slices.Values(points)))
}

// runToKill runs a crashpoints build once, to be killed at its nth arrival at a point.
func (a *app) runToKill(binary, point string, arrival int, mustArrive bool) {
	cmd := exec.CommandContext(a.Context(), binary, "run", a.dir, "--once")
	cmd.Env = append(os.Environ(), fmt.Sprintf("SHEAF_CRASH_AT=%s:%d", point, arrival))
	if out, err := cmd.CombinedOutput(); mustArrive && exitStatus(err) != -1 {
		a.Fatalf("it was not killed: %v\n%s", err, out)
	}
}

func TestKillsAtEachHandOverLoseAndDoubleNothing(t *testing.T) {
	t.Parallel()
	binary := filepath.Join(t.TempDir(), "sheaf")
	if out, err := exec.CommandContext(t.Context(), "go", "build", "-tags", "crashpoints", "-o", binary, ".").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	for _, point := range append(groupPoints, "claimed", "settled") {
		t.Run("groups/"+point, func(t *testing.T) { killGroupsAt(t, binary, point) })
	}
	t.Run("paused", func(t *testing.T) { pauseAtEachHandOver(t, binary) })
	for _, point := range brokerPoints {
		t.Run("brokers/"+point, func(t *testing.T) { killBrokersAt(t, binary, point) })
	}
	t.Run("sql/doubt", func(t *testing.T) { doubtAfterKill(t, binary) })
	t.Run("sql/changes", func(t *testing.T) { changeAfterKill(t, binary) })
	for _, point := range crashPoints(t) {
		if slices.Contains(groupPoints, point) {
			continue
		}
		t.Run("sftp/"+point, func(t *testing.T) { killSFTPAt(t, binary, point) })
		if !strings.HasPrefix(point, "file-") {
			t.Run("sql/"+point, func(t *testing.T) { killSQLAt(t, binary, point) })
		}
		t.Run(point, func(t *testing.T) {
			tr := newTrial(t)
			tr.offer(1)
			tr.sheaf("run --once", 0) // so that there are files to append to
			for round, arrival := range []int{1, 2, 1, 3, 5, 1, 8} {
				for _, size := range []int{2, 4, 5000} {
					tr.offer(size)
				}
				if tr.runToKill(binary, point, arrival, round == 0); round%2 == 1 {
					tr.consume(consumed...)
				}
			}
			tr.finishAndCount()
		})
	}
}
