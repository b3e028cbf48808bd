package flatfile

import (
	"bytes"
	"cmp"
	"slices"
)

// A value with an LF in it, in a file whose lines end in CR LF, tears its line in two. Either half
// may pass for a record, so a message that ends in LF alone is doubted if a CR LF comes soon after it.

// tearReach is how soon.
const tearReach = 2 << 10

const tornCause = "this line ends in LF alone where the next ends in CR LF, and the two would also do for one record with a line break in a value; " +
	"if it is part of the value, have that wrapped or use --exact-line-breaks, and if not, make the line breaks alike"

// torn looks at the message at start, which has been read as far as end. If it matches better with its bare
// LF taken for data, the verdict is mismatched, and this returns where it would then end and where that LF is.
func (c *cutter) torn(start, end int, whole bool) (mendedEnd, lf int, v verdict) {
	after := cmp.Or(c.ends[0], end) // a line break
	if c.lineBreak == nil || c.exact {
		return 0, 0, matched
	} else if c.ends[0] == 0 && !whole {
		if after += lineLength(c.data[end:min(len(c.data), end+tearReach)]) + 1; after >= c.horizon && !c.final() {
			return 0, 0, starved
		}
	}
	if lf = after - 1; lf <= start || lf >= len(c.data) || c.data[lf] != '\n' || isBreak(c.data[lf-1]) {
		return 0, 0, matched
	}
	if c.crlf < lf || c.crlfFrom > lf {
		c.crlfFrom, c.crlf = lf, len(c.data)-1
		if i := bytes.Index(c.data[lf:], []byte("\r\n")); i >= 0 {
			c.crlf = lf + i
		}
	}
	switch {
	case c.crlf > lf+tearReach || c.crlf == len(c.data)-1 && c.final():
		return 0, 0, matched
	case c.crlf >= c.horizon:
		return 0, 0, starved
	}
	rest := bytes.TrimLeft(c.data[lf:c.crlf], "\n ")
	if len(rest) == 0 || c.beginsWithTag(c.crlf-len(rest)) {
		return 0, 0, matched
	}
	mended := append(c.scratch[:0], c.data[start:max(end, c.crlf+len("\r\n"))]...)
	for i := lf - start; i < c.crlf-start; i++ {
		if mended[i] == '\n' {
			mended[i] = 0xFF // which is in no delimiter
		}
	}
	if c.mender == nil {
		c.mender = &matcher{grammar: c.grammar, ruler: c.ruler, maxSize: c.maxSize}
	}
	m := c.mender
	m.window, c.scratch = newWindow(mended, true, 0), mended
	if end, v = m.match(0); v != matched || end < c.crlf-start || !m.holdsPlainly(lf-start, c.crlf-start) {
		return 0, 0, matched
	}
	return start + end, lf, mismatched
}

func (c *cutter) beginsWithTag(pos int) bool {
	return slices.ContainsFunc(c.nodes, func(n *node) bool { return n.tag != nil && n.tagOffset == 0 && n.tag.match(c.data, pos) >= 0 })
}

// holdsPlainly reports whether the last match has a delimited field with lf in it, and no delimiter taken for data from there to end.
func (m *matcher) holdsPlainly(lf, end int) (holds bool) {
	for _, e := range m.events {
		if m.program.ops[e.pc].code != opDelimited || int(e.to) <= lf || int(e.from) > end {
			continue
		} else if e.flags&maySwallow != 0 {
			return false
		}
		holds = holds || int(e.from) <= lf
	}
	return holds
}
