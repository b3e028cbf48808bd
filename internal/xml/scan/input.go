package scan

import (
	"io"
	"slices"
)

const (
	// blockSize keeps a block, its bitmaps and its output near the processor's cache.
	blockSize = 256 << 10
	// firstRead spares a small input the cost of a large buffer.
	firstRead = 8 << 10
	// longToken is the length from which an unfinished token waits for its
	// window to double before it is scanned again, which keeps the work linear.
	longToken = 64 << 10
)

// input tracks where the window stands in the whole input.
type input struct {
	src     io.Reader
	readErr error
	origin  Position // of buf[0]
	first   int      // where a guess starts; its lines and columns count from there

	cursor   int // the last index that was located
	cursorAt Position

	waiting []byte // input that is not worth scanning until it is as long as want
	want    int
}

// Fill follows More: it reads up to size bytes, and more if a long token needs them.
func (s *Scanner) Fill(size int) {
	size = min(size, max(firstRead, 4*int(s.origin.Offset+int64(s.size))))
	for {
		data := s.unscanned(size)
		n, err := ReadBlock(s.src, data[len(data):len(data)+size])
		if s.offer(data[:len(data)+n], err) {
			return
		}
	}
}

// feed follows More, as Fill does, with input that the caller has read. It
// reports whether there is now something to scan.
func (s *Scanner) feed(block []byte, err error) bool {
	return s.offer(append(s.unscanned(len(block)), block...), err)
}

// borrow follows More when nothing is left unscanned. It scans w in place, and
// returns the scanner's own bitmaps for giveBack.
func (s *Scanner) borrow(w *window) (own []byte) {
	s.unscanned(0)
	own, s.window = s.bitmaps, *w
	return own
}

// giveBack follows More, and copies out what is left of a borrowed window.
func (s *Scanner) giveBack(own []byte) {
	rest := s.unscanned(0)
	s.bitmaps = own
	s.window.load(rest, false)
}

// ReadBlock is io.ReadFull, except that a truncated source stays distinct from a short block.
func ReadBlock(r io.Reader, block []byte) (n int, err error) {
	for n < len(block) && err == nil {
		var got int
		got, err = r.Read(block[n:])
		n += got
	}
	return n, err
}

// IsEnd tells the end of input from a failure, even one that wraps io.EOF.
func IsEnd(err error) bool { return err == io.EOF } //nolint:errorlint // the io.Reader contract

// unscanned retires the window and returns what is left of it, with room for n more bytes.
func (s *Scanner) unscanned(n int) []byte {
	data := s.waiting
	if data == nil {
		s.leaveWindow()
		s.origin = s.position(s.pos)
		rest := s.window.unload()[s.pos:]
		if s.want = 0; len(rest) >= longToken {
			s.want = min(2*len(rest), s.maxSize+longToken)
		}
		// The kernel copies much faster to an aligned address, so that is where rest ends.
		lead := -len(rest) & 63
		if need := lead + max(len(rest), s.want) + n + padding; cap(s.store) < need {
			s.store = make([]byte, need+min(need, blockSize)/8)
		}
		data = s.store[lead : lead+copy(s.store[lead:], rest)]
		s.start, s.pos, s.cursor, s.cursorAt, s.keep.from = 0, 0, 0, s.origin, 0
	}
	return slices.Grow(data, n+padding)
}

// leaveWindow copies out whatever still points into the window.
func (s *Scanner) leaveWindow() {
	s.saveOpen()
	if s.keep.active && !s.keep.byToken {
		s.spill(s.pos)
	}
}

// offer opens a window on data unless it should grow first. Any err ends the input.
func (s *Scanner) offer(data []byte, err error) bool {
	if err == nil && len(data) < s.want {
		s.waiting = data
		return false
	}
	if err != nil && !IsEnd(err) {
		s.readErr, data = err, data[:settledLength(data)] // a cut character is not the fault to report
	}
	s.waiting = nil
	s.window.load(data, err != nil)
	return true
}
