package flatfile

import (
	"bytes"
	"cmp"
	"io"
	"slices"
	"sync/atomic"

	"github.com/sheaf-engine/sheaf/internal/inorder"
	"github.com/sheaf-engine/sheaf/internal/message"
	"github.com/sheaf-engine/sheaf/internal/xml/scan"
)

// A Summary counts what one input held.
type Summary struct {
	// Records includes the Rejected.
	Records, Rejected int64
	// Warnings point out the first place where each kind of doubt arose, or are nil.
	Warnings [doubts]*message.Fault
}

// What may have been misread, anywhere in an input.
const (
	swallowDoubt = iota
	lineEndDoubt
	trailerDoubt
	doubts
)

// Disassemble splits the UTF-8 in text. It calls newSink once for each worker.
// Bad input gives a *message.Fault, after the records that precede it.
//
// Each worker guesses where a message begins in its block, and cuts from there. Then, in turn, it cuts from
// where the block before ended, and keeps the guess from the first message that both have.
func Disassemble(text io.Reader, opts Options, newSink func() message.Sink) (Summary, error) {
	grammars, err := opts.grammars()
	if err != nil {
		return Summary{}, err
	}
	d := &disassembler{Options: &opts, src: text, header: opts.cutter(grammars[header]), trailer: opts.cutter(grammars[trailer])}
	d.budget, d.workers = cmp.Or(opts.Block, 512<<10), inorder.Workers(opts.Cores)
	d.block.Store(int64(d.budget/16 + 1))
	err = inorder.Run(d.workers, 1, func() inorder.Worker {
		return &lane{disassembler: d, cutter: opts.cutter(grammars[body]), sink: newSink()}
	})
	return Summary{d.count, d.rejected.Load(), d.warnings}, err
}

type disassembler struct {
	*Options
	budget, workers int
	block           atomic.Int64 // how much to read, for a budget's worth of XML
	waiting         atomic.Bool  // for the end of a long message, so a guess would be in vain
	rejected        atomic.Int64

	src  io.Reader
	read int64
	tail []byte // read, and held back as it may be the trailer

	// The rest is the state of the true input, which one lane has at a time.
	gate            inorder.Gate
	header, trailer *cutter // the header's is nil once it has been read
	envelope        *message.Envelope
	carry           []byte        // not yet cut
	origin          scan.Position // of carry
	lineEnd         byte
	enough          int     // how long carry must be before it is tried again
	longEvents      []event // for a long message, so that not every lane has as many
	count           int64
	warnings        [doubts]*message.Fault
	firstEnds       lineEnds // has only the input's first
	afterCRLF       bool     // carry comes after one
}

// headroom lets a short carry be put before a block.
const headroom = 8 << 10

// A lane turns one worker's blocks into chunks.
type lane struct {
	*disassembler
	cutter *cutter
	sink   message.Sink

	buffer  []byte // headroom, then the block
	offset  int64  // of the block
	last    bool
	readErr error

	own, guess sheet
	adopted    int // how many of the guess's cuts are not wanted, or -1 if none is
	places     locator
	first      int64 // the position of the first record not yet delivered
	context    *message.Envelope

	records []message.Record
}

func (l *lane) Take() (last bool) {
	size, held := int(l.block.Load()), 0
	if l.trailer != nil {
		held = maxTrailer
	}
	l.buffer = slices.Grow(l.buffer[:0], headroom+held+size)[:headroom+held+size]
	n := headroom + copy(l.buffer[headroom:], l.tail)
	read, err := scan.ReadBlock(l.src, l.buffer[n:])
	if n += read; err == nil {
		n -= held
		l.tail = append(l.tail[:0], l.buffer[n:]...)
	}
	l.offset, l.read = l.read, l.read+int64(n-headroom)
	if l.buffer, l.last, l.readErr = l.buffer[:n], scan.IsEnd(err), err; l.last {
		l.readErr = nil
	}
	return err != nil
}

func (l *lane) Process(piece int, turn inorder.Turn) error {
	c := l.cutter
	l.own.reset()
	l.guess.reset()
	if l.adopted = -1; piece > 0 && l.workers > 1 && !l.last && !l.waiting.Load() {
		c.window = newWindow(l.buffer[headroom:], false, c.margin)
		if start, v := c.guessStart(l.offset); v == matched {
			c.gather(&l.guess, start, 2*l.budget, nil)
		}
	}
	if err := l.gate.Enter(piece); err != nil {
		return err
	}
	err := l.cut(turn)
	if err != nil {
		l.gate.Stop()
	} else {
		l.gate.Leave()
	}
	return cmp.Or(l.deliver(turn), err)
}

// guessStart returns a place in the window at which a message seems to begin.
func (c *cutter) guessStart(offset int64) (pos int, v verdict) {
	if width := c.root.width(); width > 0 && !bytes.ContainsAny(c.data[:min(len(c.data), 2*width)], "\r\n") {
		return width - int(offset%int64(width)), matched // right for as long as all characters are of one byte
	}
	v, c.reach = mismatched, 0
	for tries := 0; v == mismatched && tries < 256 && c.reach < pos+lookahead; tries++ {
		pos = c.first(c.after(pos))
		_, v = c.match(pos)
	}
	return pos, v
}

// cut is the part of the work on a block that must be in order.
func (l *lane) cut(turn inorder.Turn) error {
	c, data := l.cutter, l.join()
	l.first, l.context = l.count+1, l.envelope
	if l.places = (locator{data: data, base: l.origin, lineEnd: l.lineEnd}); len(data) < l.enough && !l.last && l.readErr == nil {
		l.carry = data
		return nil
	}
	if len(data) > 2*len(l.buffer)+headroom {
		own := c.events
		c.events = l.longEvents
		defer func() { l.longEvents, c.events = c.events, own }()
	}
	c.window = newWindow(data, l.last, c.margin)
	c.afterCRLF = l.afterCRLF
	pos, err := l.readHeader()
	if err == nil && l.header == nil {
		pos, err = l.readBody(pos, turn)
	}
	if l.tally(); err != nil || l.last {
		return err
	}
	if pos == len(data) && bytes.HasSuffix(data, []byte("\r")) {
		pos-- // so that a CR LF counts once
	}
	l.origin = l.places.position(pos)
	l.lineEnd = l.places.lineEnd
	if pos > 0 {
		l.carry, l.afterCRLF = append(l.carry, data[pos:]...), c.followsCRLF(pos)
	} else if l.carry = data; len(data) <= len(l.buffer) {
		l.carry = slices.Clone(data)
	}
	if l.enough = 0; len(l.carry) > headroom {
		l.enough = min(2*len(l.carry), c.maxSize+lookahead+lineReach+1)
	}
	l.waiting.Store(len(l.carry) > len(l.buffer))
	switch {
	case l.readErr != nil:
		f := l.fatal(&fault{len(data), l.readErr.Error()})
		f.Err = l.readErr
		return f
	case len(l.carry) > c.maxSize+lookahead+lineReach:
		return l.fatal(&fault{pos, tooLarge})
	}
	return nil
}

// join returns the carry and the block as one, which the lane then owns, and moves the guess to suit.
func (l *lane) join() (data []byte) {
	n := len(l.carry)
	if n <= headroom {
		data = l.buffer[headroom-n:]
		copy(data, l.carry)
		l.carry = l.carry[:0]
	} else {
		if need := n + len(l.buffer); need > cap(l.carry) {
			l.carry = append(make([]byte, 0, max(2*need, min(8*need, l.cutter.maxSize))), l.carry...)
		}
		data, l.carry = append(l.carry, l.buffer[headroom:]...), nil
	}
	for i := range l.guess.cuts {
		c := &l.guess.cuts[i]
		if c.from, c.to, c.moved = c.from+n, c.to+n, int32(n); c.fault != nil {
			c.fault.at += n
		}
	}
	return data
}

// wanted returns the cuts that have yet to be delivered.
func (l *lane) wanted() (own, guessed []cut) {
	if l.adopted < 0 {
		return l.own.cuts, nil
	}
	return l.own.cuts, l.guess.cuts[l.adopted:]
}

// tally brings the state of the input up to date with the lane's cuts.
func (l *lane) tally() {
	own, guessed := l.wanted()
	l.count = l.first - 1 + int64(len(own)+len(guessed))
	if n := len(guessed); n > 16 {
		l.resize(guessed[n-1].to-guessed[0].from, guessed[n-1].end-l.guess.begin(l.adopted)+128*n)
	} else if n = len(own); n > 16 {
		l.resize(own[n-1].to-own[0].from, l.own.size())
	}
	l.noteDoubts(own)
	l.noteDoubts(guessed)
}

// noteDoubts looks for the first of each kind.
func (l *lane) noteDoubts(cuts []cut) {
	for i := range cuts {
		c := &cuts[i]
		if e := c.swallowed; e.pc != 0 && l.warnings[swallowDoubt] == nil {
			e.from, e.to = e.from+c.moved, e.to+c.moved
			l.warn(swallowDoubt, l.cutter.swallowWarning(e))
		}
		if l.firstEnds == (lineEnds{}) {
			l.firstEnds = c.ends.earliest()
		}
		for spelling, at := range c.ends {
			if at > 0 && l.firstEnds[spelling] == 0 && l.warnings[lineEndDoubt] == nil {
				l.warn(lineEndDoubt, &fault{int(at+c.moved) - 1, "this line ends unlike those before it, and was taken as a line all the same; " +
					"if the break is part of a value, have the value wrapped, or use --exact-line-breaks"})
			}
		}
	}
}

func (l *lane) warn(doubt int, f *fault) {
	if l.warnings[doubt] == nil {
		l.warnings[doubt] = l.places.fault(f)
	}
}

// resize chooses the size of later blocks, from how much some input has grown.
func (l *lane) resize(read, written int) {
	l.block.Store(int64(l.budget)*int64(read)/int64(written) + 1)
}

// fatal makes an error that ends the interchange in either mode.
func (l *lane) fatal(f *fault) *message.Fault {
	located := l.places.fault(f)
	located.After = l.count
	return located
}
