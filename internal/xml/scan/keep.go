package scan

import (
	"bytes"
	"fmt"
	"slices"
)

// carryAllBelow is the size up to which every binding in scope is copied to a kept
// element, since a value such as xsi:type may need any of them. Above it, copying
// them all to each record would dwarf the input, and only prefixes that the
// element's text mentions are carried.
const carryAllBelow = 4 << 10

// keeper follows an element that is being cut out.
type keeper struct {
	active  bool
	byToken bool // a DTD is rewriting it, so each token is copied as it passes
	number  int64

	from    int    // where its uncopied part starts in the window
	spilled []byte // its part from earlier windows
	offset  int64  // where it starts in the input
	at      Position
	located bool // at is set
	head    int  // its length up to the end of its last attribute

	carry     []byte // the declarations to add
	selective bool   // carry must wait for the element's text

	inherited     []byte // declarations for bindings[:inheritedFrom]
	inheritedFrom int
	partial       []byte
}

// Keep starts to cut out the element whose start tag is the current token.
func (s *Scanner) Keep() {
	k := &s.keep
	k.active, k.byToken, k.located = true, s.todo&rewriting != 0, false
	k.from, k.head, k.spilled = s.start, s.tagEnd-s.start, k.spilled[:0]
	k.offset = s.Offset()
	k.number++
	if k.byToken {
		k.at, k.located = s.Position(), true
		k.offset, k.spilled = k.at.Offset, append(k.spilled, s.Raw()...)
	}

	outer, redeclares := len(s.ns.bindings), false
	for depth := len(s.open); s.ns.bindings[outer-1].depth == depth; outer-- {
		if hides := s.ns.bindings[outer-1].hides; hides != unbound {
			s.ns.bindings[hides].carried, redeclares = k.number, true
		}
	}
	switch k.selective = s.ns.bindings[outer-1].end > carryAllBelow; {
	case k.selective:
	case redeclares:
		k.partial = s.ns.appendVisible(k.partial[:0], outer)
		k.carry = k.partial
	default:
		if k.inheritedFrom != outer {
			k.inherited, k.inheritedFrom = s.ns.appendVisible(k.inherited[:0], outer), outer
		}
		k.carry = k.inherited
	}
}

// KeptPosition returns where the kept element starts.
func (s *Scanner) KeptPosition() Position {
	if k := &s.keep; !k.located {
		k.at, k.located = s.position(k.from), true
	}
	return s.keep.at
}

// KeptLen returns the length of the kept element so far, without inherited declarations.
func (s *Scanner) KeptLen() int {
	if s.keep.byToken {
		return len(s.keep.spilled)
	}
	return len(s.keep.spilled) + s.pos - s.keep.from
}

// KeptFits reports whether the kept element is within the size limit so far. If not, the scanner has failed.
func (s *Scanner) KeptFits() bool {
	if s.KeptLen() > s.maxSize {
		s.failKeptSize()
		return false
	}
	return true
}

// AppendKept follows the kept element's end tag. It appends the element as a
// document of its own: its bytes, plus the namespace declarations it inherits.
// It reports false, and the scanner has failed, if the element is over the size limit.
func (s *Scanner) AppendKept(dst []byte) ([]byte, bool) {
	k := &s.keep
	if !s.KeptFits() {
		return dst, false
	}
	k.active = false
	first, rest := k.spilled, []byte(nil)
	switch {
	case len(first) == 0:
		first = s.buf[k.from:s.pos]
	case !k.byToken:
		rest = s.buf[k.from:s.pos]
	}
	if k.selective {
		if len(rest) > 0 {
			k.spilled = append(k.spilled, rest...)
			first, rest = k.spilled, nil
		}
		k.partial = s.ns.appendMentioned(k.partial[:0], first, k.number)
		k.carry = k.partial
	}
	if len(dst) == 0 && len(k.spilled) >= longToken {
		// Trading buffers spares a large element a second copy of itself.
		k.spilled = dst
		return slices.Insert(append(first, rest...), k.head, k.carry...), true
	}
	return append(appendCarrying(dst, first, k.head, k.carry), rest...), true
}

// appendCarrying appends an element with declarations added at head.
func appendCarrying(dst, element []byte, head int, declarations []byte) []byte {
	if len(declarations) > 0 {
		dst, element = append(append(dst, element[:head]...), declarations...), element[head:]
	}
	return append(dst, element...)
}

// spill copies the kept element's part of the window, up to end.
func (s *Scanner) spill(end int) {
	s.KeptPosition()
	if !s.KeptFits() {
		return
	}
	s.keep.add(s.buf[s.keep.from:end])
}

func (k *keeper) add(part []byte) {
	if need := len(k.spilled) + len(part); need > cap(k.spilled) {
		size := 2 * need // append alone grows too slowly
		if need > maxBlock/2 {
			size = max(size, 4*maxBlock) // pages that are never written cost nothing, where each copy would
		}
		k.spilled = append(make([]byte, 0, size), k.spilled...)
	}
	k.spilled = append(k.spilled, part...)
}

func (s *Scanner) failKeptSize() Kind {
	return s.failAt(s.KeptPosition(), fmt.Sprintf("this record is larger than the limit of %s; "+
		"split at a deeper level, or raise the record size limit", sizeText(s.maxSize)))
}

// appendVisible declares those of the first count bindings that no later one hides.
func (n *namespaces) appendVisible(dst []byte, count int) []byte {
	for i := declared; i < count; i++ {
		if !n.bindings[i].hidden {
			dst = n.appendDeclaration(dst, &n.bindings[i])
		}
	}
	return dst
}

// appendMentioned declares the default namespace, and each prefix that stands
// before a colon anywhere in text, unless the kept element declares it itself.
func (n *namespaces) appendMentioned(dst, text []byte, kept int64) []byte {
	carry := func(name []byte) {
		if i := n.find(prefixOf(name)); i >= declared && n.bindings[i].carried != kept {
			n.bindings[i].carried = kept
			dst = n.appendDeclaration(dst, &n.bindings[i])
		}
	}
	carry(nil)
	for {
		before, after, found := bytes.Cut(text, []byte{':'})
		if !found {
			return dst
		}
		word := before[len(bytes.TrimRightFunc(before, isNameChar)):]
		carry(bytes.TrimLeftFunc(word, func(r rune) bool { return !isNameStart(r) }))
		text = after
	}
}

func (n *namespaces) appendDeclaration(dst []byte, b *binding) []byte {
	if b.uri == b.end {
		return dst // xmlns="" is how every document starts out
	}
	dst = append(dst, " xmlns"...)
	if b.uri > b.at {
		dst = append(append(dst, ':'), n.text[b.at:b.uri]...)
	}
	return append(EscapeValue(append(dst, `="`...), n.text[b.uri:b.end]), '"')
}
