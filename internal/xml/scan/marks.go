package scan

import (
	"bytes"
	"sync/atomic"
)

// Marks learns from the true scanner where guesses should start: at the
// outermost elements that repeat and are small enough to fit a block.
type Marks[P comparable] struct {
	current        atomic.Pointer[mark[P]]
	block, largest int

	seen  []int64 // by depth: just past the start of the latest sibling, or 0
	moved int     // the depth that the mark was moved to during this block, or 0
}

// maxSharedState bounds the ancestors and bindings that a guess must copy, which
// could otherwise cost more than scanning the block.
const maxSharedState = 1000

// A mark is a start tag to look for and the state to assume there.
type mark[P comparable] struct {
	tag   []byte // "<" and the name
	span  int    // distance from the sibling before
	state state
	place P
}

// Mark notes the current start tag, a child of an element that the job knows as
// place. A nil Marks, as on one core, notes nothing.
func (m *Marks[P]) Mark(s *Scanner, place P) {
	if m != nil {
		m.mark(s, place)
	}
}

func (m *Marks[P]) mark(s *Scanner, place P) {
	depth, now := len(s.open), s.Offset()
	if len(s.frames) > 0 {
		if s.frames[0].entity != nil {
			return
		}
		now = s.origin.Offset + int64(s.frames[0].start)
	}
	for len(m.seen) <= depth {
		m.seen = append(m.seen, 0)
	}
	before := m.seen[depth]
	m.seen[depth] = now + 1
	old, large := m.current.Load(), now-before >= int64(m.largest/2)
	if large && old != nil && old.state.depth+1 == depth {
		m.current.Store(nil)
	}
	if before == 0 || large || m.moved != 0 && m.moved <= depth || depth+len(s.ns.bindings) > maxSharedState {
		return
	}
	if old != nil && old.state.depth+1 < depth &&
		now-m.seen[old.state.depth+1] < int64(min(max(4*old.span, m.block/2), m.largest/2)) {
		return // an outer level is still repeating
	}
	m.moved = depth
	m.current.Store(&mark[P]{append([]byte{'<'}, s.Name()...), int(now - before), s.stateAt(depth - 1), place})
}

// SkipTo is s.SkipTo for the inside of a kept element. Once that proves too long
// for a block, it marks some start tags, so that guesses can be made within it.
func (m *Marks[P]) SkipTo(s *Scanner, depth int, inside P) Kind {
	if m == nil || !s.keep.active || s.keep.byToken || s.KeptLen() < m.largest/2 {
		return s.SkipTo(depth)
	}
	const enough = 1000 // tokens to show what repeats
	for range enough {
		switch k := s.Next(); {
		case k == StartTag:
			m.mark(s, inside)
		case s.endsSkip(k, depth):
			return k
		}
	}
	clear(m.seen[min(depth+2, len(m.seen)):])
	return s.SkipTo(depth)
}

// passed notes a run that the scanner has jumped, as if its last sibling had been marked.
func (m *Marks[P]) passed(s *Scanner, r run) {
	m.seen[len(s.open)+1] = s.origin.Offset - int64((r.end-r.start)/r.siblings) + 1
}

// find returns the first place in block, from i on, that looks like the mark's tag, or -1.
func (m *mark[P]) find(block []byte, i int) int {
	for i < len(block) {
		n := bytes.Index(block[i:], m.tag)
		if n < 0 {
			break
		}
		if i += n + len(m.tag); i < len(block) && (block[i] == '>' || block[i] == '/' || IsSpace(block[i])) {
			return i - len(m.tag)
		}
	}
	return -1
}
