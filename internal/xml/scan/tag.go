package scan

import (
	"bytes"
	"fmt"
	"math/bits"
	"slices"
)

// attribute locates one attribute in the window.
type attribute struct {
	qname
	value, valueEnd int // inside the quotes
}

// An Attr is an attribute of the current start tag, or a namespace declaration.
type Attr struct {
	Name, Local, Space []byte
	// Raw is the value as spelt; AppendValue decodes it.
	Raw []byte
}

// NumAttrs counts the attributes of the current start tag.
func (s *Scanner) NumAttrs() int { return len(s.attrs) }

// Attr returns the attribute at index i. A declaration has the Space XMLNSNamespace.
func (s *Scanner) Attr(i int) Attr {
	a := &s.attrs[i]
	return Attr{s.buf[a.at:a.end], s.buf[a.local:a.end], s.attrSpace(a), s.buf[a.value:a.valueEnd]}
}

// AttrLocal returns Attr(i).Local and does no other work.
func (s *Scanner) AttrLocal(i int) []byte { return s.buf[s.attrs[i].local:s.attrs[i].end] }

// Facts that lexing a tag notices, each of which calls for a closer look.
const (
	tagEmpty      = 1 << iota
	tagNamespaced // an attribute has a prefix or may be xmlns
	tagLookalikes // two attributes may share a local name
	tagEntities   // a value refers to an entity of the DTD
)

func (s *Scanner) startTag() Kind {
	if s.rootEnded() && s.name(s.start+1) > s.start+1 {
		return s.fail(s.start, "expected the input to end with its root element but found another element; "+
			"several documents need an envelope around them, or a file each")
	}
	facts, k := s.lexTag()
	if k == StartTag && (facts&tagEntities != 0 || s.todo&rewriting != 0) {
		facts, k = s.applyDTD(facts)
	}
	if k != StartTag {
		return k
	}
	if len(s.open) >= MaxDepth {
		return s.fail(s.start, fmt.Sprintf("elements are nested deeper than the limit of %d; "+
			"check for end tags that are missing", MaxDepth))
	}
	s.open = append(s.open, element{s.tag.at, s.tag.end - s.tag.at})
	s.hasRoot = true
	if s.todo&rewriting != 0 {
		s.saveOpen() // an entity would save it later, when its position is dearer to find
	}
	if facts&tagNamespaced != 0 && !s.bindNamespaces() {
		return Failed
	}
	if s.tag.local > s.tag.at && !s.checkPrefix(s.tag) {
		return Failed
	}
	if facts&tagLookalikes != 0 && !s.checkUnique() {
		return Failed
	}
	if facts&tagEmpty != 0 {
		s.todo |= closeEmpty
	}
	return StartTag
}

// rootEnded reports whether no more elements may follow. A DTD is for one document only.
func (s *Scanner) rootEnded() bool {
	return len(s.open) == 0 && s.hasRoot && (!s.sequence || s.dtd != nil)
}

// lexTag checks the syntax of the start tag at s.start and locates its parts.
func (s *Scanner) lexTag() (facts uint8, _ Kind) {
	text, delims, markup := s.bytes, s.delims, s.markup
	i := s.start + 1
	name := qname{i, i, delims.next(i)}
	if text.at(name.end) == ':' && startsName(text.at(name.end+1)) {
		name.local = name.end + 1
		name.end = delims.next(name.local)
	}
	if c := text.at(name.end); c >= 0x80 || c == ':' && name.local == i || !startsName(text.at(i)) {
		if name = s.qname(i); name.end == name.local {
			return 0, s.badName(name.end, "an element name")
		}
	}
	s.tag, s.attrs, i = name, s.attrs[:0], name.end

	var hashes uint64 // a bit for each local name
	for {
		after := i
		if i = s.spaces(i); text.at(i) == '>' {
			s.tagEnd, s.pos = after, i+1
			return facts, StartTag
		}
		if text.at(i) == '/' {
			if text.at(i+1) != '>' {
				return 0, s.expected(i+1, `">" after "/"`)
			}
			s.tagEnd, s.pos = after, i+2
			return facts | tagEmpty, StartTag
		}
		if i == after {
			return 0, s.expected(i, fmt.Sprintf(`a space, ">" or "/>" in tag <%s>`, Clip(s.Name())))
		}

		name = qname{i, i, delims.next(i)}
		if text.at(name.end) == '=' && startsName(text.at(i)) {
			if text.word(i)<<16 == xmlnsEquals<<16 {
				facts |= tagNamespaced
			}
			i = name.end + 1
		} else {
			facts |= tagNamespaced
			if name = s.qname(i); name.end == name.local {
				return 0, s.badName(name.end, fmt.Sprintf(`an attribute or ">" in tag <%s>`, Clip(s.Name())))
			}
			if i = s.spaces(name.end); text.at(i) != '=' {
				return 0, s.expected(i, `"=" and a value after attribute `+Clip(s.buf[name.at:name.end]))
			}
			i++
		}
		bit := uint64(1) << ((uint(text.at(name.local)) + 7*uint(text.at(name.end-1)) + 11*uint(name.end-name.local)) & 63)
		if hashes&bit != 0 {
			facts |= tagLookalikes
		}
		hashes |= bit

		quote := text.at(i)
		if quote != '"' && quote != '\'' {
			i = s.spaces(i)
			if quote = text.at(i); quote != '"' && quote != '\'' {
				return 0, s.expected(i, "a quoted value for attribute "+Clip(s.buf[name.at:name.end]))
			}
		}
		value := i + 1
		if i = markup.next(value); text.at(i) != quote {
			var k Kind
			if i, k = s.restOfValue(i, quote, &facts); k != consumed {
				return 0, k
			}
		}
		if len(s.attrs) == MaxAttributes {
			return 0, s.fail(name.at, fmt.Sprintf("element <%s> has more attributes than the limit of %d",
				Clip(s.Name()), MaxAttributes))
		}
		s.attrs = append(s.attrs, attribute{})
		a := &s.attrs[len(s.attrs)-1]
		a.qname, a.value, a.valueEnd = name, value, i
		i++
	}
}

const xmlnsEquals uint64 = 'x' | 'm'<<8 | 'l'<<16 | 'n'<<24 | 's'<<32 | '='<<40

// restOfValue scans an attribute value from i and returns the place of its closing quote.
func (s *Scanner) restOfValue(i int, quote byte, facts *uint8) (int, Kind) {
	for {
		switch i = s.plainUntil(i, quote); s.bytes.at(i) {
		case quote:
			return i, consumed
		case '<':
			return 0, s.fail(i, `"<" is not allowed in an attribute value; write it as &lt; or supply the missing quote`)
		case '&':
			ref := s.reference(i)
			if ref.problem != "" {
				return 0, s.badReference(i, ref)
			}
			*facts |= tagEntities
			i = ref.end
		default:
			return 0, s.starved("the closing quote of an attribute value")
		}
	}
}

func (s *Scanner) badName(i int, what string) Kind {
	switch {
	case s.bytes.at(i-1) == ':':
		what = "a name after the prefix"
	case s.bytes.at(i-1) == '<' && i < s.end:
		return s.fail(i, fmt.Sprintf(`expected %s after "<" but found %s; in text, write "<" as &lt;`, what, s.found(i)))
	}
	return s.expected(i, what)
}

// checkUnique refuses two attributes with the same namespace and local name.
func (s *Scanner) checkUnique() bool {
	size := 2 << bits.Len(uint(len(s.attrs)))
	s.seen = slices.Grow(s.seen[:0], size)[:size] // a hash table of attribute numbers, from 1
	clear(s.seen)
	for i := range s.attrs {
		a := &s.attrs[i]
		slot := int(spread(s.attrKey(a))) & (size - 1)
		for ; s.seen[slot] != 0; slot = (slot + 1) & (size - 1) {
			b := &s.attrs[s.seen[slot]-1]
			if bytes.Equal(s.buf[a.local:a.end], s.buf[b.local:b.end]) && bytes.Equal(s.attrSpace(a), s.attrSpace(b)) {
				s.fail(a.at, fmt.Sprintf("attribute %s appears twice in tag <%s>; keep one", Clip(s.buf[a.at:a.end]), Clip(s.Name())))
				return false
			}
		}
		s.seen[slot] = int32(i + 1)
	}
	return true
}

func (s *Scanner) endTag() Kind {
	at := s.start + len("</")
	name := s.qname(at)
	top := len(s.open) - 1
	switch {
	case name.end == name.local:
		return s.badName(name.end, `an element name after "</"`)
	case name.end >= s.end:
		return s.starved(`">"`)
	case top < 0 || len(s.frames) > 0 && top < s.frames[len(s.frames)-1].depth:
		return s.fail(s.start, fmt.Sprintf("found </%s> but no such element is open; remove it or supply its start tag",
			Clip(s.buf[at:name.end])))
	case !bytes.Equal(s.buf[at:name.end], s.openName(top)):
		return s.fail(s.start, fmt.Sprintf("expected %s but found </%s>", s.wantedEndTag(), Clip(s.buf[at:name.end])))
	}
	i := s.spaces(name.end)
	if s.bytes.at(i) != '>' {
		return s.expected(i, `">" to finish </`+Clip(s.openName(top)))
	}
	s.pos = i + 1
	s.pop()
	return EndTag
}
