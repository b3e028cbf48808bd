package scan

import (
	"cmp"
	"io"
	"slices"
	"sync"
	"unicode/utf8"

	"github.com/sheaf-engine/sheaf/internal/inorder"
)

// How one document is shared between cores.
//
// A batch is mostly a long row of sibling elements, and scanning a whole number of
// siblings leaves a scanner in the state it started in. So a worker looks in its
// block for something like a sibling's start tag, assumes the state that was seen
// at an earlier one, and scans a run of whole siblings from there. That is a guess.
//
// One true scanner then visits the blocks in order. It scans up to where a run
// begins; if it finds itself between tokens and in the assumed state, the run is
// exactly what it would have scanned, and it jumps to the end. Otherwise the guess
// began inside a comment, say, and the true scanner reads those bytes itself. A
// guess never reports an error: it stops short, and the true scanner meets it.

const (
	directBlocks = 3       // read before any sharing starts; they begin small
	maxRuns      = 8       // guesses in one block
	maxBlock     = 1 << 20 // blocks grow to hold several large siblings
	maxInFlight  = 6 << 20 // in the blocks of all workers
)

// A Lane does one worker's share of a job on a document. P is whatever else than
// the scanner's own state decides how the job treats a row of siblings.
type Lane[P comparable] interface {
	// Guess scans siblings at place, calling s.Boundary after each, until s
	// stops or the lane has had enough. What follows the last boundary must
	// leave no trace. The guesses of a block are numbered from zero.
	Guess(s *Scanner, place P)
	// Scan continues the true document until s returns More or EOF. It calls
	// marks.Mark at start tags that are likely to have many siblings.
	// Scan, Accept and Settle run on one lane at a time, in document order.
	Scan(s *Scanner, marks *Marks[P], turn inorder.Turn) error
	// Accept adopts a guess, which starts at the given position, if the true
	// document is indeed between siblings at place.
	Accept(guess int, place P, start Position) bool
	// Settle follows a block's last Scan, whose error it is given and returns.
	Settle(err error, turn inorder.Turn) error
	// Deliver passes on the block's results and forgets its guesses.
	Deliver(turn inorder.Turn) error
}

// Sharing says how to spread a document over cores. Results do not depend on it.
type Sharing struct {
	// Cores is how many to use; zero means all.
	Cores int
	// Block is how many bytes a worker takes at a time; zero picks a size.
	Block int
}

// Run scans the UTF-8 in r to its end, with a lane for each worker.
func Run[P comparable](r io.Reader, opts Options, how Sharing, newLane func() Lane[P]) error {
	workers := inorder.Workers(how.Cores)
	d := &document[P]{opts: opts, scanner: scanners.Get().(*Scanner), shared: workers > 1}
	d.scanner.Reset(r, opts)
	defer d.scanner.release()
	d.marks.block = cmp.Or(how.Block, min(blockSize, maxInFlight/4/workers&^63))
	d.marks.largest = cmp.Or(how.Block, min(maxBlock, maxInFlight/workers&^63))
	return inorder.Run(workers, directBlocks, func() inorder.Worker { return &worker[P]{document: d, lane: newLane()} })
}

var scanners = sync.Pool{New: func() any { return new(Scanner) }}

func (s *Scanner) release() {
	if s.src = nil; cap(s.buf)+cap(s.store)+cap(s.keep.spilled) <= 4*maxBlock {
		scanners.Put(s)
	}
}

type document[P comparable] struct {
	opts   Options
	shared bool
	taken  int

	gate    inorder.Gate // guards scanner and marks
	scanner *Scanner
	marks   Marks[P]
}

type worker[P comparable] struct {
	*document[P]
	lane Lane[P]

	direct bool // the true scanner reads the block itself
	block  []byte
	end    error // what ended the input with this block

	fork *Scanner
	runs []run
}

// A run is a stretch of whole siblings in a block.
type run struct {
	guess      int
	start, end int
	length     Position
	boundary
}

func (w *worker[P]) Take() (last bool) {
	if w.direct = !w.shared || w.taken < directBlocks; w.direct {
		w.taken++
		w.scanner.Fill(w.marks.block)
		return w.scanner.final
	}
	size := w.marks.block
	if mark := w.marks.current.Load(); mark != nil {
		// Room for several large siblings, but not for so many small ones that their bookkeeping swells.
		size = min(max(min(size, 8192*mark.span), 16*mark.span&^63), w.marks.largest)
	}
	if w.fork == nil {
		w.fork = new(Scanner)
	}
	if size > w.marks.block && cap(w.block) < size+padding { // once and for all
		w.block = make([]byte, 0, w.marks.largest+padding)
	}
	w.block = slices.Grow(w.block[:0], size+padding)
	var n int
	n, w.end = ReadBlock(w.scanner.src, w.block[:size])
	w.block = w.block[:n]
	return w.end != nil
}

func (w *worker[P]) Process(piece int, turn inorder.Turn) error {
	mark := w.marks.current.Load()
	if !w.direct {
		w.guess(mark)
	}
	if err := w.gate.Enter(piece); err != nil {
		return err
	}
	var marks *Marks[P]
	if w.shared {
		marks = &w.marks
		marks.moved = 0
	}
	var err error
	switch s := w.scanner; {
	case w.direct:
		err = w.lane.Scan(s, marks, turn)
	case len(w.runs) == 0 && w.end == nil && w.fork.size == len(w.block) && s.waiting == nil && s.pos == s.size:
		// Inside a long record there is nothing to guess, but the index is ready.
		own := s.borrow(&w.fork.window)
		if err = w.lane.Scan(s, marks, turn); err == nil {
			s.giveBack(own)
		}
	default:
		w.fork.window.unload()
		err = w.stitch(mark, marks, turn)
	}
	if err = w.lane.Settle(err, turn); err != nil {
		w.gate.Stop()
	} else {
		w.gate.Leave()
	}
	return cmp.Or(w.lane.Deliver(turn), err)
}

// guess indexes the block, from its first whole character, and finds its runs.
func (w *worker[P]) guess(mark *mark[P]) {
	lead := 0
	for lead < len(w.block) && !utf8.RuneStart(w.block[lead]) {
		lead++
	}
	f := w.fork
	f.window.load(w.block[lead:], false)
	w.runs = w.runs[:0]
	for at, guess := 0, 0; mark != nil && guess < maxRuns; guess++ {
		if at = mark.find(f.buf[:f.end], at); at < 0 {
			break
		}
		f.reset(w.opts)
		f.assume(&mark.state, at)
		w.lane.Guess(f, mark.place)
		f.reset(w.opts) // leaves any entity
		b := f.boundary
		if b.siblings > 0 {
			w.runs = append(w.runs, run{guess, lead + at, lead + b.pos, f.distance(at, b.pos), b})
		}
		if at = max(b.pos, at+1); b.reached {
			break
		}
	}
}

// stitch takes the true scanner through the block, jumping the runs that hold.
func (w *worker[P]) stitch(mark *mark[P], marks *Marks[P], turn inorder.Turn) error {
	s, at := w.scanner, 0
	for _, r := range w.runs {
		// The run's own "<" goes in too: it settles any text before it.
		fed := s.feed(w.block[at:r.start+1], nil)
		if at = r.start + 1; !fed {
			continue
		}
		if err := w.lane.Scan(s, marks, turn); err != nil {
			return err
		}
		if s.size != s.pos+1 || s.bytes.at(s.pos) != '<' || !s.isIn(&mark.state) {
			continue
		}
		start := s.position(s.pos)
		if s.expanded+r.expanded <= expansionLimit(start.Offset) && w.lane.Accept(r.guess, mark.place, start) {
			s.jump(r, w.block)
			marks.passed(s, r)
			at = r.end
		}
	}
	if !s.feed(w.block[at:], w.end) {
		return nil
	}
	return w.lane.Scan(s, marks, turn)
}
