package xpath

import (
	"bytes"
	"math"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
	"unsafe"

	"github.com/sheaf-engine/sheaf/internal/dotnet"
)

// Concat is that function.
func Concat(parts []*Expr) *Expr {
	return StringExpr(func(c *Context) string {
		var room [8]string
		texts, size := room[:0], 0
		for _, part := range parts {
			text := part.String(c)
			texts, size = append(texts, text), size+len(text)
		}
		// A string that was made last grows where it is, so a recursion that gathers one takes linear time.
		first, end := texts[0], len(c.text)
		grows := first != "" && len(first) <= end && unsafe.StringData(first) == &c.text[end-len(first)] && cap(c.text)-end >= size-len(first)
		if grows {
			texts, size = texts[1:], size-len(first)
		}
		b := c.Buffer(size)
		for _, text := range texts {
			b = append(b, text...)
		}
		if joined := c.Keep(b); !grows {
			return joined
		}
		return view(c.text[end-len(first):])
	})
}

// longString is the length from which it pays to remember one's, as a recursion may take it a character at a time.
const longString = 128

// measuredPart returns where s starts in the long string that was last measured, or -1.
func (c *Context) measuredPart(s string) int {
	at := uintptr(unsafe.Pointer(unsafe.StringData(s))) - uintptr(unsafe.Pointer(unsafe.StringData(c.measured)))
	if len(s) > len(c.measured) || at > uintptr(len(c.measured)-len(s)) {
		return -1
	}
	return int(at)
}

// length is a string's, in UTF-16.
func (c *Context) length(s string) int {
	if len(s) < longString {
		return dotnet.Length(s)
	}
	switch at := c.measuredPart(s); {
	case at >= 0 && c.units == len(c.measured):
		return len(s)
	case at >= 0 && len(c.measured) < 2*len(s):
		c.units -= dotnet.Length(c.measured[:at]) + dotnet.Length(c.measured[at+len(s):])
	default:
		c.units = dotnet.Length(s)
	}
	c.measured = s
	return c.units
}

// isASCII reports whether a string is known to be so. It finds out if that costs little more than going as far as a place in it.
func (c *Context) isASCII(s string, place int) bool {
	return place > longString && (len(s) < 4*place || c.measuredPart(s) >= 0) && c.length(s) == len(s)
}

func substring(a []*Expr) *Expr {
	return StringExpr(func(c *Context) string {
		s, from, to := a[0].String(c), Round(a[1].Number(c)), math.Inf(1)
		if len(a) == 3 {
			to = from + Round(a[2].Number(c))
		}
		if from = max(from, 1); !(from < to && from <= float64(len(s))) {
			return ""
		}
		if c.isASCII(s, int(from)) {
			return s[int(from)-1 : int(min(to-1, float64(len(s))))]
		}
		_, tornFirst, s := dotnet.Cut(s, int(from)-1)
		length, tornLast := to-from, rune(0)
		if tornFirst != 0 {
			length--
		}
		if length < float64(len(s)) {
			s, tornLast, _ = dotnet.Cut(s, int(length))
		}
		if tornFirst == 0 && tornLast == 0 {
			return s
		}
		c.Halves = true
		_, low := utf16.EncodeRune(tornFirst)
		high, _ := utf16.EncodeRune(tornLast)
		return c.Keep(dotnet.AppendHalf(append(dotnet.AppendHalf(c.Buffer(len(s)+6), low), s...), high))
	})
}

// JoinHalves makes whole, in place, the characters whose halves have come together again. It fails if one is left alone.
func JoinHalves(text []byte) (joined []byte, ok bool) {
	for joined = text[:0]; ; {
		i := bytes.IndexByte(text, 0xED)
		if i < 0 {
			return append(joined, text...), true
		}
		joined, text = append(joined, text[:i]...), text[i:]
		if high := dotnet.HalfAt(view(text)); high == 0 {
			joined, text = append(joined, text[0]), text[1:]
		} else if r := utf16.DecodeRune(high, dotnet.HalfAt(view(text[3:]))); r != utf8.RuneError {
			joined, text = utf8.AppendRune(joined, r), text[6:]
		} else {
			return nil, false
		}
	}
}

func normalizeSpace(c *Context, s string) string {
	s = trimSpace(s)
	for i := range len(s) {
		if s[i] <= ' ' && (s[i] != ' ' || isSpace(s[i+1])) {
			b := append(c.Buffer(len(s)), s[:i]...)
			for ; i < len(s); i++ {
				if !isSpace(s[i]) {
					b = append(b, s[i])
				} else if !isSpace(s[i+1]) {
					b = append(b, ' ')
				}
			}
			return c.Keep(b)
		}
	}
	return s
}

// A translation says what each UTF-16 unit becomes; -1 is nothing.
type translation struct {
	ascii [utf8.RuneSelf]rune
	other map[rune]rune
}

func (t *translation) define(from, to string) {
	for i := range t.ascii {
		t.ascii[i] = rune(i)
	}
	t.other = map[rune]rune{}
	replacements := dotnet.Units(to)
	for i, r := range slices.Backward(dotnet.Units(from)) { // the first mention stands
		becomes := rune(-1)
		if i < len(replacements) {
			becomes = replacements[i]
		}
		if r < utf8.RuneSelf {
			t.ascii[r] = becomes
		} else {
			t.other[r] = becomes
		}
	}
}

func (t *translation) apply(c *Context, s string) string {
	b := c.Buffer(len(s))
	for i := 0; i < len(s); {
		if s[i] < utf8.RuneSelf && uint32(t.ascii[s[i]]) < utf8.RuneSelf {
			b, i = append(b, byte(t.ascii[s[i]])), i+1
			continue
		}
		high, low, size := dotnet.FirstUnits(s[i:])
		if b, i = t.appendUnit(c, b, high), i+size; low != 0 {
			b = t.appendUnit(c, b, low)
		}
	}
	return c.Keep(b)
}

func (t *translation) appendUnit(c *Context, dst []byte, r rune) []byte {
	if r < utf8.RuneSelf {
		r = t.ascii[r]
	} else if becomes, listed := t.other[r]; listed {
		r = becomes
	}
	if utf16.IsSurrogate(r) {
		c.Halves = true
		return dotnet.AppendHalf(dst, r)
	} else if r < 0 {
		return dst
	}
	return utf8.AppendRune(dst, r)
}

func translate(a []*Expr) *Expr {
	if a[1].Constant != nil && a[2].Constant != nil {
		t := new(translation)
		t.define(a[1].Constant.String(), a[2].Constant.String())
		return StringExpr(func(c *Context) string { return t.apply(c, a[0].String(c)) })
	}
	return StringExpr(func(c *Context) string {
		s, from, to := a[0].String(c), a[1].String(c), a[2].String(c)
		last := &c.translation // in practice they are variables that do not change
		if last.translation == nil || last.from != from || last.to != to {
			c.Hold(8 * (len(from) + len(to)))
			last.translation, last.from, last.to = new(translation), strings.Clone(from), strings.Clone(to)
			last.define(from, to)
		}
		return last.apply(c, s)
	})
}
