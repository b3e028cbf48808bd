package flatfile

import (
	"bytes"
	"cmp"
	"slices"
)

// A window is the part of an input that is at hand.
type window struct {
	data []byte
	// end is where nothing but line breaks is left.
	end int
	// horizon is the first place at which a verdict might change with more input. It is past the data if there is none.
	horizon int
	// sightings are of what outranks each bare line break.
	sightings [crlf]sighting
	// afterCRLF is set if the data is known to come after one.
	afterCRLF bool
}

func newWindow(data []byte, final bool, margin int) window {
	w := window{data: data, end: len(bytes.TrimRight(data, "\r\n\x1a")), horizon: len(data) + 1}
	if !final {
		w.horizon = len(bytes.TrimRight(data[:w.end], " \r\n")) - margin - 4
	}
	return w
}

func (w *window) final() bool { return w.horizon > len(w.data) }

// skipBlank returns the start of the first line from i that is not blank.
func (w *window) skipBlank(i int, spacesToo bool) int {
	for j := i; j < len(w.data); j++ {
		if c := w.data[j]; isBreak(c) {
			i = j + 1
		} else if c != ' ' || !spacesToo {
			break
		} else if j+1 == len(w.data) && w.final() {
			i = j + 1
		}
	}
	return i
}

// An event is the start or end of a record, or a field.
type event struct {
	pc       int32
	from, to int32
	flags    uint8
}

// A field's flags are the classes of its bytes that mattered, and this.
const wrapped = needsCare << 1

// A fork is an instruction whose target has not been tried or, if pc is negative, what a counter was.
type fork struct {
	pc, pos, events int32
	begun           bool
}

type counter struct{ count, pos int32 }

type verdict uint8

const (
	matched verdict = iota
	mismatched
	starved // more input is needed to tell
)

// The bounds that keep matching linear.
const (
	// mostForks is how many open alternatives are remembered. Older ones are settled.
	mostForks = 1 << 16
	// freeRetreats is how often a match may go back before it starts to note where it has been.
	freeRetreats = 32
	// A match may look this far past its end, plus a multiple of its length.
	lookahead, lookaheadFactor = 16 << 10, 16
	// stepsPerByte, times the size of the program, bounds its retreats.
	stepsPerByte = 4
)

// A matcher finds the first complete parse of a message, trying the greedy way first.
type matcher struct {
	*grammar
	window
	ruler
	maxSize int

	events   []event
	forks    []fork
	counts   []counter
	visited  map[[2]int32]struct{}
	retreats int
	// glancing is set while nothing has failed since the last fork.
	glancing bool

	miss
	ends lineEnds
	// tracing keeps the events that led to the miss.
	tracing bool
	trace   []event
}

// A miss is the furthest that any attempt got before it failed.
type miss struct {
	at int
	// ops failed there.
	ops []int32
	// last is the event before the first of them, if its pc is not negative.
	last event
	// reach is how far anything was read, which may be further.
	reach int
	// gaveUp says which bound was met.
	gaveUp string
}

func (m *matcher) note(pc int32, at int) {
	if m.reach = max(m.reach, at); at > m.at {
		m.at, m.miss.ops, m.last = at, m.miss.ops[:0], event{pc: -1}
		if len(m.events) > 0 {
			m.last = m.events[len(m.events)-1]
		}
		if m.tracing {
			m.trace = append(m.trace[:0], m.events[max(0, len(m.events)-1024):]...)
		}
	}
	if at == m.at && len(m.miss.ops) < 16 {
		m.miss.ops = append(m.miss.ops, pc)
	}
}

// match parses one message, and returns where it ends.
func (m *matcher) match(start int) (end int, v verdict) {
	m.events, m.forks, m.retreats, m.ends = m.events[:0], m.forks[:0], 0, lineEnds{}
	m.miss = miss{at: -1, ops: m.miss.ops[:0], reach: start}
	if len(m.counts) < int(m.counters) {
		m.counts = make([]counter, m.counters)
	}
	ops, data := m.program.ops, m.data
	pc, pos, begun := int32(0), start, false
	for {
		o, next := &ops[pc], pos
		switch o.code {
		case opOpen, opClose:
			m.events, begun = append(m.events, event{pc: pc, from: int32(pos)}), o.code == opClose
		case opDelimited:
			next, begun = m.delimited(o.node, pc, pos), true
		case opPositional:
			next, begun = m.positional(o.node, pc, pos), true
		case opInfix, opToken, opPostfix:
			if o.code == opInfix && !begun {
				break
			}
			if next = o.token.match(data, pos); next < 0 || o.skipsBlank || o.token.loose || o.rivals != nil {
				next = m.finishToken(o, pc, pos, next)
			}
		case opVacant:
			if pos >= m.end || isBreak(data[pos]) && m.lineBreak != nil || o.node.parent.delimiter.match(data, pos) >= 0 {
				pc, begun = o.target, true
				m.vacate(o, pos)
				continue
			}
		case opJump:
			pc = o.target
			continue
		case opFork, opOptional, opLoop:
			switch m.branch(o, pc, pos, begun) {
			case takeTarget:
				pc = o.target
				continue
			case takeNeither:
				next = -1
			default:
			}
		case opEnd:
			if next = m.finish(pc, start, pos); next >= 0 {
				return m.conclude(start, next)
			}
		default:
			next = m.test(o, pc, pos)
		}
		if pc++; next >= 0 {
			pos = next
			continue
		}
		if m.reach >= m.horizon {
			return 0, starved
		}
		f, ok := m.retreat(start)
		if !ok {
			return 0, mismatched
		}
		pc, pos, begun = ops[f.pc].target, int(f.pos), f.begun
	}
}

// vacate gives a record whose slot is empty an element with nothing in it, unless it is optional.
func (m *matcher) vacate(o *op, pos int) {
	if o.node.min > 0 {
		m.events = append(m.events, event{pc: o.counter, from: int32(pos)}, event{pc: o.target - 1, from: int32(pos)})
	}
}

func (m *matcher) finishToken(o *op, pc int32, pos, next int) int {
	if next < 0 && o.code == opPostfix && m.final() {
		if next = o.token.matchLoosely(m.data[:max(pos, m.end)], pos, true); next >= 0 {
			next = max(next, m.end)
		}
	}
	if next < 0 || firstAt(o.rivals, m.data, pos) != nil {
		m.note(pc, pos)
		return -1
	}
	if o.token.loose && pos < m.end && isBreak(m.data[next-1]) {
		first := &m.ends[lineEndAt(m.data, next-1)]
		*first = cmp.Or(*first, int32(next))
	}
	if o.skipsBlank {
		return m.skipBlank(next, o.skipsSpaces)
	}
	return next
}

// test runs an instruction that consumes nothing.
func (m *matcher) test(o *op, pc int32, pos int) int {
	switch o.code {
	case opReset:
		m.setCounter(o.counter, counter{pos: -1})
	case opMore:
		if pos >= len(m.data) {
			m.note(pc, pos)
			return -1
		}
	default:
		at, whole := m.advance(pos, o.node.tagOffset, m.lineStops(), nil)
		if m.reach = max(m.reach, at); !whole || o.token.match(m.data, at) < 0 || firstAt(o.rivals, m.data, at) != nil {
			m.note(pc, pos)
			return -1
		}
	}
	return pos
}

type way uint8

const (
	takeNext way = iota
	takeTarget
	takeNeither
)

func (m *matcher) branch(o *op, pc int32, pos int, begun bool) way {
	if n := len(m.events); n > manyEvents && n > cap(m.events)-cap(m.events)/8 {
		size := m.renderedSize()
		if size > m.maxSize {
			m.gaveUp, m.forks = tooLarge, m.forks[:0]
			m.note(0, pos)
			return takeNeither
		}
		// In strides as long as the limit allows: pages that are never written take no memory, where each copy would.
		m.events = append(make([]event, 0, n*min(2+m.maxSize/(size+1), 64)), m.events...)
	}
	if o.code == opLoop {
		c := m.counts[o.counter]
		count := int(c.count) + 1
		if int32(pos) == c.pos && count > o.node.min {
			return takeNeither // an occurrence of nothing
		}
		if m.setCounter(o.counter, counter{int32(count), int32(pos)}); count < o.node.min {
			return takeNext
		} else if count == o.node.max {
			return takeTarget
		}
	}
	if o.code != opFork && pos >= m.end {
		m.reach = max(m.reach, pos)
		return takeTarget
	}
	if m.retreats > freeRetreats {
		if _, seen := m.visited[place(pc, pos, begun)]; seen {
			return takeNeither
		}
	}
	m.push(fork{pc, int32(pos), int32(len(m.events)), begun})
	m.glancing = true
	return takeNext
}

// manyEvents is where a message is large enough for its size to be watched.
const manyEvents = 1 << 14

// renderedSize is about how long the XML of the events is, or would be with its empty fields.
func (m *matcher) renderedSize() (size int) {
	for i := range m.events {
		e := &m.events[i]
		if n := m.program.ops[e.pc].node; e.to > e.from {
			size += len(n.opening) + len(n.strip(m.data[e.from:e.to])) + len(n.closing)
		} else {
			size += len(n.closing)
		}
	}
	return size
}

func place(pc int32, pos int, begun bool) [2]int32 {
	if begun {
		pc = ^pc
	}
	return [2]int32{pc, int32(pos)}
}

func (m *matcher) push(f fork) {
	if len(m.forks) == mostForks {
		m.forks = slices.Delete(m.forks, 0, mostForks/2)
		clear(m.visited)
	}
	m.forks = append(m.forks, f)
}

func (m *matcher) setCounter(i int32, c counter) {
	if old := m.counts[i]; len(m.forks) > 0 {
		m.push(fork{pc: -1 - i, pos: old.pos, events: old.count})
	}
	m.counts[i] = c
}

// retreat returns the latest alternative that has not been tried.
func (m *matcher) retreat(start int) (f fork, ok bool) {
	for len(m.forks) > 0 {
		if f, m.forks = m.forks[len(m.forks)-1], m.forks[:len(m.forks)-1]; f.pc < 0 {
			m.counts[-1-f.pc] = counter{f.events, f.pos}
			continue
		}
		if m.events = m.events[:f.events]; m.glancing {
			m.glancing = false
			return f, true // the way that failed had no fork of its own, so nothing is gained by noting it
		}
		if m.retreats++; m.retreats <= freeRetreats {
			return f, true
		}
		if m.retreats == freeRetreats+1 {
			m.visited = map[[2]int32]struct{}{}
		} else if m.retreats/stepsPerByte/len(m.program.ops) > m.reach-start+1 {
			m.gaveUp = tooAmbiguous
			break
		}
		m.visited[place(f.pc, int(f.pos), f.begun)] = struct{}{}
		return f, true
	}
	return f, false
}

// finish checks that what follows a message may follow one.
func (m *matcher) finish(pc int32, start, pos int) int {
	d, root := m.root.delimiter, m.root
	lineEnds := pos >= m.end || isBreak(m.data[pos]) || pos > start && isBreak(m.data[pos-1])
	switch {
	case pos == start:
	case pos >= m.end || d == nil || root.order == postfix || m.frame && lineEnds:
		return pos
	case m.separator != nil && m.separator.match(m.data, pos) >= 0:
		return m.separator.match(m.data, pos)
	case root.order == prefix && (root.tag != nil && !d.isLineBreak() || d.match(m.data, pos) >= 0), lineEnds && !d.isLineBreak():
		return pos
	}
	m.note(pc, pos)
	return -1
}

func (m *matcher) conclude(start, end int) (int, verdict) {
	switch {
	case max(m.reach, end) >= m.horizon:
		return 0, starved
	case m.at-end > lookahead+lookaheadFactor*(end-start):
		return 0, mismatched // the longer reading is the one that was meant
	}
	return end, matched
}
