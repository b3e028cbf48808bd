package main

import (
	"cmp"
	"fmt"
	"os"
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
	s := n.start()
	var seen []usage
	for range 4 {
		n.r = testkit.Seed(1)
		for range soakKills() {
			n.offer()
		}
		n.awaitPurged()
		seen = append(seen, n.usageOf(s))
	}
	t.Logf("after each quarter of %d records: %+v", n.records, seen)
	if was, is := seen[1], seen[3]; is.Descriptors > was.Descriptors+4 || is.PeakMB > 2*was.PeakMB || is.StoreMB > 2*was.StoreMB+2 {
		t.Error("something keeps growing")
	}
	s.stop(syscall.SIGTERM)
	n.finishAndCount()
}

type usage struct{ PeakMB, Descriptors, StoreMB int }

func (n *night) usageOf(s *service) (u usage) {
	proc := fmt.Sprint("/proc/", s.Process.Pid)
	var peakKB int
	_, peak, _ := strings.Cut(string(testkit.Read(n.T, proc+"/status")), "VmHWM:")
	_, err := fmt.Sscan(peak, &peakKB)
	n.must(err)
	open, err := os.ReadDir(proc + "/fd")
	n.must(err)
	store, err := os.Stat(n.path(".sheaf/messagebox.db"))
	n.must(err)
	return usage{peakKB >> 10, len(open), int(store.Size() >> 20)}
}
