package scan

import (
	"bytes"
	"unicode/utf8"
)

// IsSpace reports whether c is XML whitespace.
func IsSpace(c byte) bool { return c <= ' ' && uint64(1)<<c&spaceBits != 0 }

const spaceBits = 1<<' ' | 1<<'\t' | 1<<'\n' | 1<<'\r'

// TrimSpace removes XML whitespace from both ends of b.
func TrimSpace(b []byte) []byte {
	for len(b) > 0 && IsSpace(b[0]) {
		b = b[1:]
	}
	for len(b) > 0 && IsSpace(b[len(b)-1]) {
		b = b[:len(b)-1]
	}
	return b
}

// AppendCollapsed appends value without leading, trailing or repeated spaces.
func AppendCollapsed(dst, value []byte) []byte {
	from := len(dst)
	for word := range bytes.SplitSeq(value, []byte{' '}) {
		if len(word) > 0 && len(dst) > from {
			dst = append(dst, ' ')
		}
		dst = append(dst, word...)
	}
	return dst
}

// IsText reports whether b is UTF-8 that XML can carry.
func IsText(b []byte) bool { return legalLength(b) == len(b) }

// IsName reports whether name is an XML name with no colon.
func IsName(name string) bool {
	for i, r := range name {
		if !isNameChar(r) || i == 0 && !isNameStart(r) {
			return false
		}
	}
	return name != "" && utf8.ValidString(name)
}

func isChar(r rune) bool {
	if r < ' ' {
		return r >= 0 && IsSpace(byte(r))
	}
	return r <= 0xD7FF || 0xE000 <= r && r <= 0xFFFD || 0x10000 <= r && r <= utf8.MaxRune
}

// isNameStart is the fifth edition's NameStartChar, less the colon.
func isNameStart(r rune) bool {
	if r < utf8.RuneSelf {
		return startsName(byte(r))
	}
	return 0xC0 <= r && r <= 0x2FF && r != 0xD7 && r != 0xF7 ||
		0x370 <= r && r <= 0x1FFF && r != 0x37E ||
		r == 0x200C || r == 0x200D ||
		0x2070 <= r && r <= 0x218F ||
		0x2C00 <= r && r <= 0x2FEF ||
		0x3001 <= r && r <= 0xD7FF ||
		0xF900 <= r && r <= 0xFDCF ||
		0xFDF0 <= r && r <= 0xFFFD ||
		0x10000 <= r && r <= 0xEFFFF
}

// isNameChar is the fifth edition's NameChar, less the colon.
func isNameChar(r rune) bool {
	return isNameStart(r) || '0' <= r && r <= '9' || r == '-' || r == '.' ||
		r == 0xB7 || 0x300 <= r && r <= 0x36F || r == 0x203F || r == 0x2040
}

// startsName reports whether c is an ASCII character that can begin a name.
func startsName(c byte) bool { return (c|0x20)-'a' < 26 || c == '_' }

// name returns the end of the colon-free name at i, or i if none starts there.
func (w *window) name(i int) int {
	if c := w.bytes.at(i); !startsName(c) {
		if r, _ := utf8.DecodeRune(w.buf[i:]); !isNameStart(r) {
			return i
		}
	}
	return w.nameChars(i)
}

// nameChars returns the end of the run of name characters at i.
func (w *window) nameChars(i int) int {
	for {
		i = w.delims.next(i)
		if w.bytes.at(i) < utf8.RuneSelf {
			return i
		}
		r, n := utf8.DecodeRune(w.buf[i:])
		if !isNameChar(r) {
			return i
		}
		i += n
	}
}

// A qname locates a qualified name: the prefix and its colon are [at, local).
type qname struct{ at, local, end int }

// qname scans the qualified name at i. It is complete if end > local.
func (w *window) qname(i int) qname {
	end := w.name(i)
	if end > i && w.bytes.at(end) == ':' {
		return qname{i, end + 1, w.name(end + 1)}
	}
	return qname{i, i, end}
}

func (w *window) spaces(i int) int {
	for IsSpace(w.bytes.at(i)) {
		i++
	}
	return i
}

// match returns the end of as much of literal as stands at i.
func (w *window) match(i int, literal string) (end int, whole bool) {
	for n := range len(literal) {
		if w.bytes.at(i+n) != literal[n] {
			return i + n, false
		}
	}
	return i + len(literal), true
}

// find returns the place of the first literal, of two or three bytes, at or after i, or else end.
func (w *window) find(i int, literal string) int {
	last := len(literal) - 1
	for {
		n := bytes.IndexByte(w.buf[i:w.end], literal[0])
		if n < 0 {
			return w.end
		}
		if i += n; w.bytes.at(i+1) == literal[1] && w.bytes.at(i+last) == literal[last] {
			return i
		}
		i++
	}
}
