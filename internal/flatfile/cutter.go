package flatfile

import (
	"fmt"
	"slices"

	"github.com/sheaf-engine/sheaf/internal/message"
)

// A sheet is a run of messages, as XML or, where they are bad, as they came.
type sheet struct {
	lines  []byte
	cuts   []cut
	review Review
}

// A cut is one message of a sheet.
type cut struct {
	from, to int // in the window
	end      int // in lines, after its newline
	fault    *fault
	// swallowed is its first field that held a delimiter, if its pc is not zero. Both count from the window that it was cut in.
	swallowed event
	ends      lineEnds
	// moved is how far that has since grown at its start.
	moved int32
}

// A fault is bad input, at an offset in the window.
type fault struct {
	at    int
	cause string
}

func (s *sheet) reset() { s.lines, s.cuts = s.lines[:0], s.cuts[:0] }

// begin returns where a cut's body starts in lines.
func (s *sheet) begin(i int) int {
	if i == 0 {
		return 0
	}
	return s.cuts[i-1].end
}

func (s *sheet) reject(data []byte, from, to int, f *fault) {
	s.lines = append(append(s.lines, data[from:to]...), '\n')
	s.cuts = append(s.cuts, cut{from: from, to: to, end: len(s.lines), fault: f})
}

// dropLast takes back the last message, and returns where it began.
func (s *sheet) dropLast() int {
	last := len(s.cuts) - 1
	from := s.cuts[last].from
	s.lines, s.cuts = s.lines[:s.begin(last)], s.cuts[:last]
	return from
}

// size is about how much memory its records will take.
func (s *sheet) size() int { return len(s.lines) + 128*len(s.cuts) }

// A cutter finds the messages of one schema in a window.
type cutter struct {
	renderer
	// keepsWhole is set if the rows of a list, like the lines of any other message, stand or fall together.
	keepsWhole bool
	// fitsBody is set on a trailer's cutter if what it has found would do for a record too.
	fitsBody bool
	// earlier is the miss of the last message, if that might have gone on.
	earlier miss
	mender  *matcher // tries a torn line as one
}

// How gather ends, besides the verdicts. Matched means at the end of the input.
const paused = starved + 1

// first returns where the message at or after pos would begin.
func (c *cutter) first(pos int) int {
	if c.start.skipsBlank && pos < len(c.data) && c.data[pos] <= ' ' {
		return c.skipBlank(pos, c.start.skipsSpaces)
	}
	return pos
}

// gather adds messages to s until one does not match, s is over budget, or it comes to a start for which meets is true.
//
// A message of several lines is kept only if what follows it is not a bad line of its own. Otherwise
// an order would go out without the items after one that is mistyped.
func (c *cutter) gather(s *sheet, pos, budget int, meets func(start int) bool) (int, verdict) {
	for doubtful := false; ; {
		end, v := 0, starved
		switch pos = c.first(pos); {
		case pos >= c.end && c.final():
			return pos, matched
		case meets != nil && meets(pos):
			return pos, paused
		case pos < c.end:
			end, v = c.match(pos)
		}
		if v == matched && s.size() > budget {
			return pos, paused
		} else if v != starved && c.gaveUp == "" {
			if v == mismatched {
				end = max(c.at, pos)
			}
			if mendedEnd, f, tear := c.torn(pos, end, v == matched); tear == starved {
				v = starved
			} else if tear == mismatched {
				s.reject(c.data, pos, mendedEnd, f)
				pos, doubtful = mendedEnd, false
				continue
			}
		}
		if v == matched {
			if doubtful = (c.spansLines || c.keepsWhole) && c.at >= end; doubtful {
				c.earlier, c.miss.ops = c.miss, c.earlier.ops
			}
			if c.isEmptyRow() {
				doubtful = false
			} else {
				c.add(s, pos, end)
			}
			pos = end
			continue
		}
		if doubtful && (v == starved || c.earlier.at >= c.at) {
			if c.earlier.at == c.at {
				c.earlier.ops = append(c.earlier.ops, c.miss.ops...)
			}
			pos, c.miss, c.earlier.ops = s.dropLast(), c.earlier, c.miss.ops
		}
		return pos, v
	}
}

// isEmptyRow reports whether the last match has no value, and its schema says to pass over such rows.
func (c *cutter) isEmptyRow() bool { return c.skipsEmptyRows && c.allEmpty() }

func (c *cutter) allEmpty() bool {
	return !slices.ContainsFunc(c.events, func(e event) bool {
		n := c.program.ops[e.pc].node
		return n.tag != nil || n.kind == field && len(n.strip(c.data[e.from:e.to])) > 0
	})
}

func (c *cutter) add(s *sheet, from, to int) {
	begin := len(s.lines)
	if len(c.events) > manyEvents {
		size := c.renderedSize()
		if size > c.maxSize {
			s.reject(c.data, from, from, &fault{from, tooLarge})
			return
		}
		s.lines = slices.Grow(s.lines, size+size/16)
	}
	c.swallowed = event{}
	switch s.lines = c.render(s.lines); {
	case c.bad != nil:
		s.lines = s.lines[:begin]
		s.reject(c.data, from, to, c.blameValue(c.bad.event, c.bad.cause.Error()))
	case max(len(s.lines)-begin, to-from) > c.maxSize:
		s.lines = s.lines[:begin]
		s.reject(c.data, from, from, &fault{from, tooLarge})
	default:
		s.lines = append(s.lines, '\n')
		s.cuts = append(s.cuts, cut{from, to, len(s.lines), nil, c.swallowed, c.ends, 0})
	}
}

// after returns the first place past i where a message could begin, or the end of the data.
func (c *cutter) after(i int) int {
	root := c.root
	d, lines := root.delimiter, c.lineBreak != nil && !c.exact
	if root.order == infix && c.separator == nil && !d.hasLineBreak() {
		d = nil
	}
	for j := i; j < len(c.data); j++ {
		if d != nil {
			if end := d.match(c.data, j); end >= 0 && root.order != prefix {
				return end
			} else if end >= 0 && j > i {
				return j
			} else if end >= 0 {
				j = end - 1
			}
		}
		if (lines && root.order != prefix || d == nil) && isBreak(c.data[j]) {
			return afterBreak(c.data, j)
		}
	}
	return len(c.data)
}

// recover returns the end of the bad text at start, whose miss is the current one. It never
// goes back over what that has read, but for a line, so a file of bad messages takes linear time.
func (c *cutter) recover(start int) (end int, v verdict) {
	if width := c.root.width(); width > 0 && c.lineBreak == nil {
		end, _ = c.advance(start, width, breakStops, nil)
		return c.bounded(max(end, start+1))
	}
	at := max(c.at, start)
	if c.root.order == prefix {
		at = max(at-1, start) // it may have failed at the next message's delimiter
	}
	if !c.spansLines {
		return c.bounded(c.after(at))
	}
	for end = c.after(start); end < c.end; {
		next := c.after(end)
		if pos := c.first(end); next > at && !c.mayContinue(pos) {
			if _, v = c.match(pos); v == starved {
				return 0, starved
			} else if v == matched || c.at > pos {
				break
			}
		}
		end = next
	}
	return c.bounded(end)
}

// mayContinue reports whether the line at pos could belong to a message that has begun, though it would do for an untagged first line too.
func (c *cutter) mayContinue(pos int) bool {
	whole := c.root
	if c.row != nil && c.row.kind == record {
		whole = c.row
	}
	if whole.tag != nil || whole.members[0].any(hasTag) {
		return false
	}
	return slices.ContainsFunc(whole.members[1:], func(n *node) bool { return n.tag == nil || n.tagOffset > 0 || n.tag.match(c.data, pos) >= 0 })
}

func (c *cutter) bounded(end int) (int, verdict) {
	if end >= c.horizon {
		return 0, starved
	}
	return end, matched
}

// locate finds the field behind a fault in the XML of the message at start.
func (c *cutter) locate(start int, f *message.Fault) *fault {
	if _, v := c.match(start); v != matched {
		return &fault{start, f.Cause}
	}
	c.probe = int(f.Offset) + 1
	c.render(nil)
	c.probe = 0
	cause, e := f.Cause, c.found
	switch n := c.program.ops[e.pc].node; {
	case n.kind != field || len(n.value(c.data, &e, &c.scratch)) > 0:
	case e.to > e.from && n.pad != " ":
		cause += fmt.Sprintf(`; the field holds only its padding, %q, so to keep that set pad_char_type="none"`, n.pad)
	default:
		cause += `; an empty field gives an empty element, so to leave it out set suppress_empty_nodes="true" and minOccurs="0"`
	}
	return &fault{int(e.from), cause}
}

// indexAt finds the cut that begins at a place.
func (s *sheet) indexAt(from int) (int, bool) {
	return slices.BinarySearchFunc(s.cuts, from, func(c cut, from int) int { return c.from - from })
}
