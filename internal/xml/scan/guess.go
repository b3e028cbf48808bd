package scan

import (
	"bytes"
	"slices"
)

// What a scanner does to make a guess, and to take one over.

// boundary is how far a guess got.
type boundary struct {
	pos, siblings int
	expanded      int64
	reached       bool // the guess ended for want of input or of room
}

// Boundary tells a guessing scanner that n more siblings have just ended. It reports
// false if that is within an entity, where a run cannot end.
func (s *Scanner) Boundary(n int) bool {
	pos := s.pos
	if len(s.frames) > 0 {
		if s.frames[0].entity != nil {
			return false
		}
		pos = s.frames[0].pos
	}
	s.boundary.pos, s.boundary.expanded = pos, s.expanded
	s.boundary.siblings += n
	return true
}

// WindowSize is the size of the input that the scanner has in view.
func (s *Scanner) WindowSize() int {
	if len(s.frames) > 0 {
		return s.frames[0].size
	}
	return s.size
}

// Enough tells a guessing scanner that no more guesses are wanted in this block.
func (s *Scanner) Enough() { s.boundary.reached = true }

// jump drops the "<" that the scanner stands at, and passes over the run that it begins.
func (s *Scanner) jump(r run, block []byte) {
	rest := s.unscanned(0)
	if s.keep.active {
		s.keep.add(block[r.start:r.end])
	}
	s.origin = s.origin.Add(r.length)
	s.cursorAt = s.origin
	s.expanded += r.expanded
	s.window.load(rest[:0], false)
}

// state is all that a scanner needs to know to scan children of an element.
type state struct {
	depth      int
	bindings   []binding
	text       []byte
	dtd        *dtd
	standalone bool
	charset    string
	todo       uint8
}

// stateAt returns the state between the children of the open element at depth.
func (s *Scanner) stateAt(depth int) state {
	n := len(s.ns.bindings)
	for s.ns.bindings[n-1].depth > depth {
		n--
	}
	return state{
		depth, slices.Clone(s.ns.bindings[declared:n]), slices.Clone(s.ns.text[:s.ns.bindings[n-1].end]),
		s.dtd, s.standalone, s.charset, s.todo & rewriting,
	}
}

func (s *Scanner) isIn(t *state) bool {
	return len(s.open) == t.depth && s.todo == t.todo && s.dtd == t.dtd && s.standalone == t.standalone &&
		s.charset == t.charset && bytes.Equal(s.ns.text, t.text) &&
		slices.EqualFunc(s.ns.bindings[declared:], t.bindings, func(a, b binding) bool { return a.uri == b.uri && a.end == b.end })
}

// assume puts a scanner that has been reset into state t, at index i of its window.
// Its ancestors have no names, so closing one is an error, which ends the guess.
func (s *Scanner) assume(t *state, i int) {
	s.start, s.pos, s.first, s.cursor, s.hasRoot, s.boundary = i, i, i, i, true, boundary{}
	s.origin.Offset = -int64(i)
	s.dtd, s.standalone, s.charset, s.todo = t.dtd, t.standalone, t.charset, t.todo
	for range t.depth {
		s.open, s.positions = append(s.open, element{}), append(s.positions, Position{})
	}
	for _, b := range t.bindings {
		s.ns.bind(prefixOf(t.text[b.at:b.uri]), t.text[b.uri:b.end], b.depth)
	}
}
