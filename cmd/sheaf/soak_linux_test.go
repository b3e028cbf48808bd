package main

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sheaf-engine/sheaf/internal/testkit"
	"github.com/sheaf-engine/sheaf/internal/testkit/dbtest"
)

func soakKills() int {
	kills, _ := strconv.Atoi(os.Getenv("SHEAF_TEST_KILLS")) // unset means a short run
	return cmp.Or(kills, 30)
}

func TestSoakOnSQLite(t *testing.T) { soak(t, false) }

func TestSoakOnPostgreSQL(t *testing.T) { soak(t, true) }

// soak runs all five scenarios through kills, power cuts, full disks and crashes of the store, and then counts.
func soak(t *testing.T, postgres bool) {
	if os.Geteuid() != 0 {
		testkit.Missing(t, "root's right to mount disks")
	}
	if !mounting(t) {
		return
	}
	var server *dbtest.Server
	var settings string
	if postgres {
		server = dbtest.OwnServer(t, dbtest.Postgres)
		settings = "store: " + server.New(t).URL + "\n"
	}
	seed, kills := uint64(time.Now().UnixNano()), soakKills()
	n := newNight(t, settings, testkit.Seed(seed))
	disks := []*disk{n.newDisk("in", 256), n.newDisk("out", 2048), n.newDisk(".sheaf", 1024)}
	n.makeDatabases()
	var cuts, fills, crashes int
	a := func(most time.Duration) { time.Sleep(time.Duration(n.r.Int64N(int64(most)))) }
	for round := range kills {
		n.offer()
		s := n.start()
		switch a(250 * time.Millisecond); {
		case round%10 == 3:
			empty := disks[n.r.IntN(len(disks))].fill()
			a(100 * time.Millisecond)
			empty()
			a(50 * time.Millisecond)
			fills++
		case round%25 == 12 && postgres:
			server.Crash()
			n.must(server.Start())
			a(time.Second)
			crashes++
		}
		if s.stop(syscall.SIGKILL) != -1 && round%10 != 3 && round%25 != 12 {
			t.Fatalf("it stopped by itself:\n%s", &s.log)
		}
		if s.log.Reset(); n.r.OneIn(3) {
			for _, d := range disks {
				d.cutPower()
			}
			cuts++
		}
	}
	t.Logf("seed %d: %d kills, %d power cuts, %d full disks, %d crashes of the store; %d records", seed, kills, cuts, fills, crashes, n.records)
	n.finishAndCount()
}

// TestResourcesLevelOff gives one engine the same load four times, and compares the last with the second.
func TestResourcesLevelOff(t *testing.T) {
	t.Parallel()
	n := newNight(t, "retention: 1s\n", testkit.Seed(1))
	n.makeDatabases()
	console := testkit.FreeAddress(t)
	s := n.serve(exec.CommandContext(t.Context(), "sheaf", "run", n.dir, "--console", console))
	var seen []usage
	for range 4 {
		n.r = testkit.Seed(1)
		for range soakKills() {
			n.offer()
		}
		n.awaitPurged()
		seen = append(seen, n.usageOf(s, console))
	}
	t.Logf("after each quarter of %d records: %+v", n.records, seen)
	// The margins are for pools that fill late. A leak for each batch would be several times as much.
	if was, is := seen[1], seen[3]; is.Descriptors > was.Descriptors+20 || is.Goroutines > was.Goroutines+20 ||
		is.PeakMB > 2*was.PeakMB || is.StoreMB > 2*was.StoreMB+2 {
		t.Error("something keeps growing")
	}
	s.stop(syscall.SIGTERM)
	n.finishAndCount()
}

type usage struct{ PeakMB, Descriptors, Goroutines, StoreMB int }

func (n *night) usageOf(s *service, console string) usage {
	proc := fmt.Sprint("/proc/", s.Process.Pid)
	numberAfter := func(text []byte, label string) (number int) {
		_, rest, _ := strings.Cut(string(text), label)
		_, err := fmt.Sscan(rest, &number)
		n.must(err)
		return number
	}
	open, err := os.ReadDir(proc + "/fd")
	n.must(err)
	store, err := os.Stat(n.path(".sheaf/messagebox.db"))
	n.must(err)
	answer, err := http.Get("http://" + console + "/metrics")
	n.must(err)
	defer answer.Body.Close()
	metrics, err := io.ReadAll(answer.Body)
	n.must(err)
	return usage{numberAfter(testkit.Read(n.T, proc+"/status"), "VmHWM:") >> 10, len(open), numberAfter(metrics, "\nsheaf_goroutines"), int(store.Size() >> 20)}
}
