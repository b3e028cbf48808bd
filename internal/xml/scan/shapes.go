package scan

import "bytes"

// Shapes speeds up a row of siblings by remembering their markup.
//
// Records in a batch differ in their values and hardly at all in their tags. Once
// an element has passed the scanner, Learn cuts its markup into pieces at each
// value: `<Order id="`, `"><Customer>`, `</Customer><Region>`. Pieces lead from one
// state to the next, a state being a path of open elements. Any element made of
// known pieces is well-formed if its values are, so Match need only compare the
// pieces and check the values. It decides nothing else: an element that does not
// match is left for Next.
//
// L labels elements and attributes for the caller. The zero value is ready.
type Shapes[L any] struct {
	// Trace, if set before the first Learn, has Match leave a Trail.
	Trace bool
	// IsMarkup, if set, picks attributes whose values are part of a shape, as those of declarations are.
	IsMarkup func(Attr) bool

	// Of the element that last matched:
	Root   L
	Values []Captured[L]
	// Trail has every attribute that is not markup, and after its attributes every element,
	// with all the text that follows its start tag or empty-element tag.
	Trail []Captured[L]
	// HasCData is set if some of its text is a CDATA section.
	HasCData bool

	start, head, end int
	carry            []byte

	context     state // that every remembered element was scanned in
	top         *shapeNode[L]
	pieces      int
	pause, wait int // elements to pass up before learning again
	misses      int // since the last match
	learner     *Scanner
}

// A Captured is a value that a Labeler asked for.
type Captured[L any] struct {
	Label      L
	Kind       CaptureKind
	start, end int
}

// CaptureKind says what a Captured is the value of.
type CaptureKind uint8

// The kinds of captured value.
const (
	_ CaptureKind = iota
	AttributeValue
	ElementText
	EmptyElement // written as an empty-element tag
)

// A shapeState lists the pieces that may come next. None is the start of another.
type shapeState[L any] struct{ first *piece[L] }

const pieceSize = 32

type piece[L any] struct {
	words, masks [pieceSize / 8]uint64
	length       int
	next         *shapeState[L] // nil at the end of the element
	other        *piece[L]      // the next to try if this one does not match
	stop         byte           // what ends the value that follows, or 0 if none does
	notable      bool           // one of the fields below is set, or next is nil

	capture, trace CaptureKind
	label          L
	root           *shapeNode[L] // set on the piece that ends the outermost start tag
	closing        int           // the length of that tag after its last attribute
}

// Fits reports whether the scanner is between tokens, in the context that the shapes were learnt in.
func (m *Shapes[L]) Fits(s *Scanner) bool { return m.top != nil && s.isIn(&m.context) }

// Match reports whether the next thing but for whitespace is a whole element of
// a known shape. It does not move the scanner; Pass or Append does. Fits must hold.
func (m *Shapes[L]) Match(s *Scanner) bool {
	// Where nothing matches, a look now and then is enough.
	if m.misses++; m.misses > 64 && m.misses%16 != 0 || s.rootEnded() {
		return false
	}
	text, markup := s.bytes, s.markup
	i := s.spaces(s.pos)
	m.start, m.Values, m.Trail, m.HasCData = i, m.Values[:0], m.Trail[:0], false
	for p, last := m.top.content.first, (*piece[L])(nil); ; {
		for p != nil && (text.word(i)&p.masks[0]^p.words[0])|(text.word(i+8)&p.masks[1]^p.words[1])|
			(text.word(i+16)&p.masks[2]^p.words[2])|(text.word(i+24)&p.masks[3]^p.words[3]) != 0 {
			p = p.other
		}
		if p == nil {
			if last == nil || last.stop != '<' || last.capture == ElementText {
				return false
			}
			if i = s.pastCData(i); i < 0 {
				return false
			}
			if p, m.HasCData = last.next.first, true; m.Trace {
				m.Trail[len(m.Trail)-1].end = i
			}
			continue
		}
		i += p.length
		value := i
		if p.stop != 0 {
			if i = markup.next(i); text.at(i) != p.stop {
				if i = s.plainUntil(i, p.stop); text.at(i) != p.stop {
					return false
				}
			}
		}
		if p.notable {
			if p.capture != 0 {
				m.Values = append(m.Values, Captured[L]{})
				c := &m.Values[len(m.Values)-1]
				c.Label, c.Kind, c.start, c.end = p.label, p.capture, value, i
			}
			if p.trace != 0 {
				m.Trail = append(m.Trail, Captured[L]{})
				c := &m.Trail[len(m.Trail)-1]
				c.Label, c.Kind, c.start, c.end = p.label, p.trace, value, i
			}
			if p.root != nil {
				m.Root, m.carry, m.head = p.root.label, p.root.carry, value-p.closing
			}
			if p.next == nil {
				m.end, m.misses = i, 0
				return i-m.start <= s.maxSize
			}
		}
		p, last = p.next.first, p
	}
}

// pastCData returns the next "<" after a CDATA section at i and any plain text, or -1.
func (w *window) pastCData(i int) int {
	i, whole := w.match(i, "<![CDATA[")
	if !whole {
		return -1
	}
	if i = w.find(i, "]]>"); i == w.end {
		return -1
	}
	if i = w.plainUntil(i+len("]]>"), '<'); w.bytes.at(i) != '<' {
		return -1
	}
	return i
}

// Raw returns the value as it is spelt.
func (c *Captured[L]) Raw(s *Scanner) []byte { return s.buf[c.start:c.end] }

// Position returns where the start tag that the value is in, or follows, begins.
func (c *Captured[L]) Position(s *Scanner) Position {
	return s.position(bytes.LastIndexByte(s.buf[:c.start], '<'))
}

// AppendValue appends one of the matched element's values, decoded.
func (m *Shapes[L]) AppendValue(dst []byte, s *Scanner, c *Captured[L]) []byte {
	switch raw := s.buf[c.start:c.end]; c.Kind {
	case AttributeValue:
		return AppendValue(dst, raw)
	case ElementText:
		return appendDecoded(dst, raw, &textSpecials, '\n')
	default:
		return dst
	}
}

// Pass moves the scanner over the matched element.
func (m *Shapes[L]) Pass(s *Scanner) { s.start, s.pos, s.hasRoot = m.start, m.end, true }

// Append is Pass that also does what Keep and AppendKept would.
func (m *Shapes[L]) Append(dst []byte, s *Scanner) []byte {
	m.Pass(s)
	return appendCarrying(dst, s.buf[m.start:m.end], m.head-m.start, m.carry)
}
