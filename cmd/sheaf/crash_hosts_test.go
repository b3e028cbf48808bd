//go:build unix

package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/sheaf-engine/sheaf/internal/testkit"
	"github.com/sheaf-engine/sheaf/internal/testkit/dbtest"
)

// batter runs three hosts while work is offered, and kills, stops and pauses them and restarts their
// database at random. Half way through, one stays paused until the others have taken over from it.
func (a *app) batter(r testkit.Random, server *dbtest.Server, offer func()) {
	const rounds = 30
	hosts := []*service{a.start(), a.start(), a.start()}
	for round := range rounds {
		offer()
		time.Sleep(time.Duration(r.IntN(250_000)) * time.Microsecond)
		i := r.IntN(len(hosts))
		switch s, fault := hosts[i], r.IntN(10); {
		case round == rounds/2:
			a.await("the host to join", func() bool { return a.host(s) != nil })
			offer()
			time.Sleep(time.Duration(r.IntN(50_000)) * time.Microsecond)
			s.signal(syscall.SIGSTOP)
			for start := time.Now(); a.host(s) != nil && s.paused(); time.Sleep(time.Second) {
				if offer(); time.Since(start) > 30*time.Second {
					a.Fatal("nobody took over from a paused host within 30 seconds")
				}
			}
			time.Sleep(time.Duration(r.IntN(300_000)) * time.Microsecond)
			s.signal(syscall.SIGCONT)
			a.await("it to join again", func() bool { return a.host(s) != nil })
		case round%10 == 7:
			server.Crash()
			offer()
			a.must(server.Start())
		case fault < 3:
			s.signal(syscall.SIGSTOP)
			offer()
			time.Sleep(time.Duration(r.IntN(400_000)) * time.Microsecond)
			s.signal(syscall.SIGCONT)
		default:
			if status := s.stop([]syscall.Signal{syscall.SIGTERM, syscall.SIGKILL}[min(1, fault-3)]); status > 0 {
				a.Errorf("a host exited with %d:\n%s", status, &s.log)
			}
			hosts[i] = a.start()
		}
	}
	a.await("all three to be at work", func() bool { return !slices.ContainsFunc(hosts, func(s *service) bool { return a.host(s) == nil }) })
}

func TestThreeHostsLoseAndDoubleNothing(t *testing.T) {
	t.Parallel()
	trials := map[string]func(*testing.T, testkit.Random, *dbtest.Server){
		"files": func(t *testing.T, r testkit.Random, server *dbtest.Server) {
			tr := newTrial(t)
			tr.keepIn(server.URL("postgres"))
			tr.batter(r, server, func() {
				for range r.IntN(3) {
					tr.offer([]int{1, 2, 4, 10, 25, 300, 9004, 12000}[r.IntN(8)])
				}
				tr.consume("files", "backup", "errors")
			})
			tr.finishAndCount()
		},
		"groups": func(t *testing.T, r testkit.Random, server *dbtest.Server) {
			tr := newGroupTrial(t)
			tr.keepIn(server.URL("postgres"))
			tr.offer(5)
			tr.batter(r, server, func() {
				if r.OneIn(3) {
					tr.offer([]int{3, 4, 10, 250, 12000}[r.IntN(5)])
				}
			})
			tr.finishAndCount()
		},
		"rows": func(t *testing.T, r testkit.Random, server *dbtest.Server) {
			tr := newSQLTrial(t, dbtest.New(t, dbtest.Postgres))
			tr.keepIn(server.URL("postgres"))
			tr.batter(r, server, func() { tr.db.Do(insertRows, insertRows) })
			tr.finishAndCount()
		},
	}
	var running sync.WaitGroup // at once, as they mostly wait
	for name, trial := range trials {
		running.Go(func() {
			t.Run(name, func(t *testing.T) {
				testkit.Seeds(t, 1, func(t *testing.T, r testkit.Random) { trial(t, r, dbtest.OwnServer(t, dbtest.Postgres)) })
			})
		})
	}
	running.Wait()
}

// overtake has one host pause at a hand-over, a second finish its work, and the first wake while more is on its way. The
// first is dismissed early, so that it wakes still trusting its leases, as one paused just after it had checked them would.
func (a *app) overtake(binary, point string, offer, settled func()) {
	store := dbtest.Store(a.T)
	a.keepIn(store)
	offer()
	a.sheaf("run --once", 0, 3)
	offer()
	first := a.startWith(binary, "SHEAF_CRASH_AT="+point+":1", "SHEAF_CRASH_BY=pause")
	a.await("the pause", first.paused)
	a.start()
	db, schema := dbtest.OpenStore(a.T, store)
	db.Do(fmt.Sprintf("UPDATE %s.hosts SET seen = seen - 60000 WHERE pid = %d", schema, first.Process.Pid))
	a.await("the take-over", func() bool { return strings.Contains(first.log.String(), "joining again") || a.host(first) == nil })
	settled()
	offer()
	first.signal(syscall.SIGCONT)
	a.await("it to join again", func() bool { return a.host(first) != nil })
}

func (s *service) paused() bool {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", s.Process.Pid))
	return err != nil && strings.Contains(s.log.String(), "pausing") || strings.Contains(string(stat), ") T ")
}

func pauseAtEachHandOver(t *testing.T, binary string) {
	var running sync.WaitGroup
	room := make(chan struct{}, 8)
	try := func(name string, test func(*testing.T)) {
		running.Go(func() {
			room <- struct{}{}
			defer func() { <-room }()
			t.Run(name, test)
		})
	}
	for _, point := range slices.Compact(slices.Sorted(slices.Values(crashPoints(t)))) {
		if slices.Contains(groupPoints, point) {
			try(point, func(t *testing.T) {
				tr := newGroupTrial(t)
				tr.overtake(binary, point, func() { tr.offer(300) }, tr.awaitIdle)
				tr.finishAndCount()
			})
			continue
		}
		try(point, func(t *testing.T) {
			tr := newTrial(t)
			size := 0
			tr.overtake(binary, point, func() { size++; tr.offer(100 * size) }, tr.awaitIdle)
			tr.finishAndCount()
		})
	}
	for _, engine := range []string{dbtest.Postgres, dbtest.MariaDB} { // where it has a transaction open
		for _, point := range []string{"read", "stored", "prepared", "planned"} {
			try(engine+"/"+point, func(t *testing.T) {
				tr := newSQLTrial(t, dbtest.New(t, engine))
				tr.overtake(binary, point, func() { tr.db.Do(insertRows) }, func() { tr.awaitTotals("36 0 0 0") })
				tr.finishAndCount()
			})
		}
	}
	running.Wait()
}

func (a *app) awaitIdle() {
	a.await("all to be taken and sent", func() bool {
		left, _ := os.ReadDir(a.path("in"))
		return len(left) == 0 && strings.Fields(a.totals())[1] == "0"
	})
}
