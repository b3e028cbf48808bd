// Package inorder lets several goroutines work on numbered pieces of one job
// while some stages of the work happen in the pieces' order.
package inorder

import (
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
)

// ErrStopped is what a piece is told when an earlier one has ended the job.
var ErrStopped = errors.New("stopped by an earlier failure")

// maxWorkers bounds the memory in flight. The ordered stages cannot feed more.
const maxWorkers = 16

// Workers returns how many goroutines keep the given number of cores busy, or
// all cores if it is zero. Spares cover for those that are waiting their turn.
func Workers(cores int) int {
	if cores <= 0 {
		cores = runtime.GOMAXPROCS(0)
	}
	if cores == 1 {
		return 1
	}
	return min(cores+2, maxWorkers)
}

// A Gate admits pieces one at a time, by number from zero. The zero value is ready.
type Gate struct {
	mu      sync.Mutex
	moved   sync.Cond
	next    int
	stopped bool
}

// Enter waits for piece's turn, which lasts until Leave. Entering again is harmless.
func (g *Gate) Enter(piece int) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.moved.L = &g.mu
	for g.next != piece && !g.stopped {
		g.moved.Wait()
	}
	if g.stopped {
		return ErrStopped
	}
	return nil
}

// Leave admits the next piece.
func (g *Gate) Leave() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.next++
	g.moved.Broadcast()
}

// Stop turns away every piece that is waiting or yet to come.
func (g *Gate) Stop() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.stopped = true
	g.moved.Broadcast()
}

// A Turn waits until every earlier piece is finished. What a worker does before
// calling it runs beside other workers; what it does afterwards runs in order.
type Turn func() error

// A Worker takes pieces and processes them, in buffers of its own.
type Worker interface {
	// Take gets the next piece and reports whether it is the last. Calls never overlap.
	Take() (last bool)
	// Process works on the piece that was taken.
	Process(piece int, turn Turn) error
}

// Run processes pieces until the last, and returns the error of the earliest that
// failed. The first alone pieces are done before any goroutine starts, so a small
// job costs nothing extra.
func Run(workers, alone int, newWorker func() Worker) error {
	var j job
	first := newWorker()
	for range alone {
		if !j.step(first) {
			return j.err
		}
	}
	var wg sync.WaitGroup
	for range workers - 1 {
		w := newWorker()
		wg.Go(func() { j.work(w) })
	}
	j.work(first)
	wg.Wait()
	return j.err
}

type job struct {
	intake sync.Mutex
	taken  int
	ended  bool
	failed atomic.Bool

	output Gate
	err    error // guarded by output
}

func (j *job) work(w Worker) {
	for j.step(w) {
		continue
	}
}

func (j *job) step(w Worker) (more bool) {
	j.intake.Lock()
	if j.ended || j.failed.Load() {
		j.intake.Unlock()
		return false
	}
	piece, last := j.taken, w.Take()
	j.taken, j.ended = piece+1, last
	j.intake.Unlock()

	turn := func() error { return j.output.Enter(piece) }
	err := w.Process(piece, turn)
	if turn() != nil {
		return false
	}
	if err != nil {
		j.err = err
		j.failed.Store(true)
		j.output.Stop()
		return false
	}
	j.output.Leave()
	return !last
}
