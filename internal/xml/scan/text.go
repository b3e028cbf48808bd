package scan

import (
	"bytes"
	"unicode/utf8"
)

// text scans character data. What precedes a fault, an entity or an unfinished
// reference is returned first, so tokens join up the same way at any read size.
func (s *Scanner) text() Kind {
	i := s.plainUntil(s.start, '<')
	switch {
	case i > s.start:
		s.pos = i
		return Text
	case s.bytes.at(i) == '&':
		ref := s.reference(i)
		if ref.entity {
			return s.enterEntity(ref.end)
		}
		return s.badReference(i, ref)
	}
	if _, whole := s.match(i, "]]>"); whole {
		return s.fail(i, `"]]>" is not allowed in text; write it as ]]&gt;`)
	}
	return More
}

// plainUntil passes over text, if stop is "<", or else over an attribute value
// that stop will close. It halts early at anything that needs a closer look.
func (w *window) plainUntil(i int, stop byte) int {
	for {
		switch i = w.markup.next(i); w.bytes.at(i) {
		case stop, '<', 0:
			return i
		case '&':
			ref := w.reference(i)
			if ref.problem != "" || ref.entity {
				return i
			}
			i = ref.end
			continue
		case ']':
			if end, whole := w.match(i, "]]>"); stop == '<' && (whole || end == w.end && !w.exhausted()) {
				return i
			}
		}
		i++
	}
}

// A reference is what follows an ampersand.
type reference struct {
	end     int    // past the semicolon, or where the problem is
	entity  bool   // it names an entity other than the five that XML defines
	problem string // empty if it is well-formed
}

const ampReference uint64 = ('&' | 'a'<<8 | 'm'<<16 | 'p'<<24 | ';'<<32) << 24

func (w *window) reference(i int) reference {
	if w.bytes.short(i, len("&amp;")) == ampReference {
		return reference{end: i + len("&amp;")}
	}
	if w.bytes.at(i+1) == '#' {
		r, n := characterReference(w.buf[i : w.end+1])
		switch end := i + n; {
		case w.bytes.at(end) != ';' || r < 0:
			return reference{end: end, problem: "expected a character reference such as &#233; or &#xE9;"}
		case !isChar(r):
			return reference{end: end, problem: "this reference is to a character that XML does not allow; remove it at the source"}
		default:
			return reference{end: end + 1}
		}
	}
	end := w.name(i + 1)
	if end == i+1 || w.bytes.at(end) != ';' {
		return reference{end: end, problem: `expected a reference such as &amp; but found a bare "&"; write it as &amp;`}
	}
	return reference{end: end + 1, entity: predefined(w.buf[i+1:end]) == 0}
}

func (s *Scanner) badReference(i int, ref reference) Kind {
	if ref.end >= s.end {
		return s.starved("the rest of a reference")
	}
	return s.fail(i, ref.problem)
}

// characterReference reads the digits of the reference at the start of b, which
// must hold a byte after them. It returns -1 if there are none.
func characterReference(b []byte) (r rune, end int) {
	base, first := rune(10), len("&#")
	if b[first] == 'x' {
		base, first = 16, first+1
	}
	for end = first; ; end++ {
		digit := rune(b[end] - '0')
		if letter := b[end] | 0x20 - 'a'; base == 16 && letter < 6 {
			digit = 10 + rune(letter)
		} else if digit > 9 {
			break
		}
		r = min(r*base+digit, utf8.MaxRune+1)
	}
	if end == first {
		return -1, end
	}
	return r, end
}

func predefined(name []byte) byte {
	switch string(name) {
	case "amp":
		return '&'
	case "lt":
		return '<'
	case "gt":
		return '>'
	case "quot":
		return '"'
	case "apos":
		return '\''
	}
	return 0
}

// declaration scans what begins with "<!".
func (s *Scanner) declaration() Kind {
	i := s.start + len("<!")
	switch {
	case s.bytes.at(i) == '-':
		return s.comment()
	case s.bytes.at(i) == '[' && len(s.open) > 0:
		if string(s.buf[i:i+len("[CDATA[")]) != "[CDATA[" {
			i, _ = s.match(i, "[CDATA[")
			return s.expected(i, `"<![CDATA["`)
		}
		if i = s.find(i+len("[CDATA["), "]]>"); i == s.end {
			return s.unclosed(`"]]>"`, "CDATA section")
		}
		s.pos = i + len("]]>")
		return CData
	case len(s.open) > 0:
		return s.expected(i, `"--" or "[CDATA[" after "<!"`)
	case s.hasRoot || s.dtd != nil:
		return s.expected(i, `a comment after "<!" (one DOCTYPE may precede the root element)`)
	}
	return s.doctype()
}

// comment scans what begins with "<!-".
func (s *Scanner) comment() Kind {
	i := s.start + len("<!-")
	if s.bytes.at(i) != '-' {
		return s.expected(i, `"<!--"`)
	}
	switch i = s.find(i+1, "--"); {
	case i+2 >= s.end:
		return s.unclosed(`"-->"`, "comment")
	case s.bytes.at(i+2) != '>':
		return s.fail(i, `"--" is not allowed inside a comment; separate the hyphens`)
	}
	s.pos = i + len("-->")
	return Comment
}

func (s *Scanner) procInst() Kind {
	at := s.start + len("<?")
	i := s.name(at)
	switch target := s.buf[at:i]; {
	case i == at || i >= s.end:
		return s.expected(i, `a name after "<?"`)
	case bytes.EqualFold(target, []byte("xml")):
		return s.xmlDeclaration()
	}
	s.tag = qname{at, at, i}
	if end, whole := s.match(i, "?>"); !whole && !IsSpace(s.bytes.at(i)) {
		return s.expected(end, `a space or "?>" after the name of a processing instruction`)
	}
	if i = s.find(i, "?>"); i == s.end {
		return s.unclosed(`"?>"`, "processing instruction")
	}
	s.pos = i + len("?>")
	return ProcInst
}
