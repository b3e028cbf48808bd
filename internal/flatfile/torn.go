package flatfile

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sheaf-engine/sheaf/internal/xml/xsd"
)

// A value with an LF in it, in a file whose lines end in CR LF, tears its line in two, and so does a CR in any file but
// one of CRs. Either half may pass for a record, so a line that ends in such a bare break is doubted if a fuller one comes soon after it.

// tearReach is how soon, or lineReach if it ends the very next line.
const tearReach, lineReach = 2 << 10, 1 << 20

// unlikelySwallowed is how many delimiters a value would hardly hold by chance, if they are just what makes its second line a record.
const unlikelySwallowed = 3

// A lineEnd is a spelling of a line break.
type lineEnd uint8

const (
	bareLF lineEnd = iota
	bareCR
	crlf
)

func (e lineEnd) String() string { return [...]string{"LF alone", "CR alone", "CR LF"}[e] }
func (e lineEnd) text() string   { return [...]string{"\n", "\r", "\r\n"}[e] }

// lineEndAt returns the spelling of the line break that data[i] is part of.
func lineEndAt(data []byte, i int) lineEnd {
	switch {
	case data[i] == '\n' && (i == 0 || data[i-1] != '\r'):
		return bareLF
	case data[i] == '\r' && (i+1 == len(data) || data[i+1] != '\n'):
		return bareCR
	}
	return crlf
}

// lineEnds are the places after the first line that ends in each spelling, or zero.
type lineEnds [crlf + 1]int32

// earliest returns them without all but the first.
func (e *lineEnds) earliest() (only lineEnds) {
	first := 0
	for i, at := range e {
		if at > 0 && (e[first] == 0 || at < e[first]) {
			first = i
		}
	}
	only[first] = e[first]
	return only
}

// firstBare returns the earlier of those that are not CR LF.
func (e *lineEnds) firstBare() int {
	if e[bareLF] == 0 || e[bareCR] == 0 {
		return int(e[bareLF] + e[bareCR])
	}
	return int(min(e[bareLF], e[bareCR]))
}

// A sighting is the first place of some text after from, or else the end of the data.
type sighting struct{ from, at int }

// fuller returns the last byte of the next line break that outranks the bare one at i, or else the end of the data.
func (w *window) fuller(i int, bare lineEnd) int {
	s, wanted := &w.sightings[bare], [...]string{bareLF: "\r\n", bareCR: "\n"}[bare]
	if s.at <= i || s.from > i {
		s.from, s.at = i, len(w.data)
		if n := bytes.Index(w.data[i:], []byte(wanted)); n >= 0 {
			s.at = i + n + len(wanted) - 1
		}
	}
	return s.at
}

// followsCRLF reports whether the line that holds data[i] comes after a CR LF.
func (w *window) followsCRLF(i int) bool {
	if last := bytes.LastIndexAny(w.data[:i], "\r\n"); last >= 0 {
		return lineEndAt(w.data, last) == crlf
	}
	return w.afterCRLF
}

// torn looks at the message at start, which has been read as far as end, and is whole or else has failed there. If it would
// also match with a bare line break taken for data, the verdict is mismatched, and this returns where it would then end.
func (c *cutter) torn(start, end int, whole bool) (mendedEnd int, f *fault, v verdict) {
	if c.lineBreak == nil || c.exact {
		return 0, nil, matched
	}
	after := c.ends.firstBare()
	if after == 0 && !whole {
		if after = end + lineLength(c.data[end:min(len(c.data), end+tearReach)]) + 1; after >= c.horizon && !c.final() {
			return 0, nil, starved
		}
	}
	t := tear{at: cmp.Or(after, end) - 1}
	if t.at <= start || t.at >= len(c.data) || !isBreak(c.data[t.at]) || isBreak(c.data[t.at-1]) {
		return 0, nil, matched
	} else if t.bare = lineEndAt(c.data, t.at); t.bare == crlf {
		return 0, nil, matched
	}
	last := c.fuller(t.at, t.bare)
	switch t.end, t.next = last, crlf; {
	case last > t.at+lineReach,
		last > t.at+tearReach && bytes.IndexByte(c.data[min(c.skipBlank(t.at, false), last-1):last-1], c.data[t.at]) >= 0:
		return 0, nil, matched
	case last >= c.horizon:
		return 0, nil, starved
	case last < len(c.data):
		t.next = lineEndAt(c.data, last)
		t.end = last + 1 - len(t.next.text())
	case c.end < len(c.data) || !c.followsCRLF(t.at): // else the end of the input stands for a CR LF
		return 0, nil, matched
	}
	rest := bytes.TrimLeft(c.data[t.at:t.end], "\r\n ")
	if len(rest) == 0 || c.beginsWithTag(t.end-len(rest)) || c.isQuoted(c.data[t.at:t.end], false) {
		return 0, nil, matched
	}
	if mendedEnd = c.mend(start, min(max(end, last+1), len(c.data)), t, whole); mendedEnd < 0 || whole && c.readsAsLines(start, end, t) {
		return 0, nil, matched
	}
	return mendedEnd, &fault{t.at, fmt.Sprintf("this line ends in %v where one nearby ends in %v, and with what follows it would also do for one record "+
		"with a line break in a value; if it is part of the value, have that wrapped or use --exact-line-breaks, and if not, make the line breaks alike",
		t.bare, t.next)}, mismatched
}

// A tear runs from a bare line break to the next that is fuller.
type tear struct {
	at, end    int
	bare, next lineEnd
}

// mend matches data[start:end] with the tear's line breaks taken for data. It returns where the message ends, or -1 if that reading is not a likely one.
func (c *cutter) mend(start, end int, t tear, whole bool) int {
	mended := append(c.scratch[:0], c.data[start:end]...)
	for i := t.at - start; i < t.end-start; i++ {
		if isBreak(mended[i]) {
			mended[i] = 0xFF // which is in no delimiter
		}
	}
	if c.mender == nil {
		c.mender = &matcher{grammar: c.grammar, ruler: c.ruler, maxSize: c.maxSize}
	}
	m := c.mender
	m.window, c.scratch = newWindow(mended, true, 0), mended
	end, v := m.match(0)
	if v != matched || end < t.end-start {
		return -1
	}
	holder, swallows := m.holder(t.at-start, t.end-start)
	switch {
	case holder == nil, swallows && c.isQuoted(c.data[t.at:t.end], true):
		return -1
	case swallows && whole && (strings.Trim(c.lineBreak.raw, t.bare.text()) == "" || holder.valueType.Family != xsd.Textual):
		return -1 // the first half is a record, and the schema says that it ends there
	}
	return start + end
}

// readsAsLines follows mend. It reports whether the text after the tear is whole too, with many delimiters that the mended message swallowed.
func (c *cutter) readsAsLines(start, end int, t tear) bool {
	m := c.mender
	swallowed := c.delimiters(t.at, t.end) - m.delimiters(t.at-start, t.end-start)
	if next := c.first(end); swallowed < unlikelySwallowed && next < t.end {
		m.window = newWindow(c.data[next:start+len(m.data)], true, 0)
		if _, v := m.match(0); v == matched {
			swallowed += m.delimiters(0, t.end-next)
		}
	}
	return swallowed >= unlikelySwallowed
}

// delimiters counts those before the fields of the last match that begin after from and by to, but for the first of each line.
func (m *matcher) delimiters(from, to int) (n int) {
	for _, e := range m.events {
		if at := int(e.from); m.program.ops[e.pc].code == opDelimited && at > from && at <= to && !isBreak(m.data[at-1]) {
			n++
		}
	}
	return n
}

func (c *cutter) beginsWithTag(pos int) bool {
	return slices.ContainsFunc(c.nodes, func(n *node) bool { return n.tag != nil && n.tagOffset == 0 && n.tag.match(c.data, pos) >= 0 })
}

// holder returns the delimited field of the last match that has from in it, and whether any delimiter is taken for data from there to end.
func (m *matcher) holder(from, end int) (holder *node, swallows bool) {
	for _, e := range m.events {
		if o := &m.program.ops[e.pc]; o.code == opDelimited && int(e.to) > from && int(e.from) <= end {
			if swallows = swallows || e.flags&maySwallow != 0; int(e.from) <= from {
				holder = o.node
			}
		}
	}
	return holder, swallows
}

// isQuoted reports whether the line break after text seems to be escaped or within a wrapped value, and so no sign of
// how the file's lines end. If closed is set, any wrapped value will do: its sender would have wrapped a line break too.
func (g *grammar) isQuoted(text []byte, closed bool) bool {
	return slices.ContainsFunc(g.nodes, func(n *node) bool {
		if n.escape != "" && bytes.HasSuffix(text, []byte(n.escape)) {
			return true
		} else if n.wrap == "" || !closed && bytes.Count(text, []byte(n.wrap))%2 == 0 {
			return false
		}
		for before, rest, found := bytes.Cut(text, []byte(n.wrap)); found; before, rest, found = bytes.Cut(rest, []byte(n.wrap)) {
			before = bytes.TrimRight(before, " ")
			if len(before) > 0 && isBreak(before[len(before)-1]) || n.parent.delimiter != nil && bytes.HasSuffix(before, []byte(n.parent.delimiter.raw)) {
				return true
			}
		}
		return false
	})
}
