package valid

import (
	"math"
	"slices"
	"strconv"

	"github.com/sheaf-engine/sheaf/internal/xml/xsd"
)

// A summary is what lets most values of a simple type skip checks.
type summary struct {
	free     bool // any text is valid
	measured bool // it has a facet of length
	ordered  bool // it has a facet of range or digits
	bareID   bool // it is an xs:ID or xs:IDREF with no facets, so its spelling is all that there is to check

	longest int               // text of up to so many bytes is valid, unless it may be blank
	spelt   func([]byte) bool // so is what this accepts
	// So is a whole number from least to most, if it is spelt in digits alone.
	least, most int64
	// So is a number between them with a point, if it takes no more than width bytes, and tail from the point on.
	width, tail int
}

// surely reports whether text is plainly valid, even if it is yet to be decoded. False decides nothing.
func (t *summary) surely(text []byte) bool {
	switch {
	case t.free:
		return true
	case t.most >= 0:
		return t.inRange(text)
	case t.spelt != nil:
		return t.spelt(text)
	}
	return len(text) > 0 && len(text) <= t.longest && text[0] > ' ' && text[0] != '&' && text[0] != '<'
}

func (t *summary) inRange(text []byte) bool {
	var n int64
	point := -1
	for i, c := range text {
		switch {
		case c-'0' > 9 && (c != '.' || point >= 0 || i == 0):
			return false
		case c == '.':
			point = i
		case point < 0:
			n = 10*n + int64(c-'0')
		}
	}
	// With a fraction, it lies between n and the next whole number.
	return len(text) > 0 && len(text) <= 18 && t.least <= n && n <= t.most && (point < 0 || n < t.most && len(text)-point <= t.tail && len(text) <= t.width)
}

func (t *simple) summarise() {
	t.summary = summary{most: -1}
	given := func(f *facet) bool { return f != nil }
	t.measured, t.ordered = slices.ContainsFunc(t.facets[:minInclusive], given), slices.ContainsFunc(t.facets[minInclusive:whiteSpace], given)
	switch {
	case t.patterns != nil || t.enumeration != nil:
	case t.contextual:
		t.bareID = t.role != 0 && t.primitive == textual && t.spelling != nil && !t.measured
	case t.primitive == decimal:
		t.summariseNumbers()
	case t.primitive != textual:
		if t.primitive >= boolean && t.primitive != duration && !t.ordered {
			t.spelt = t.builtin.Parses
		}
	case !t.measured:
		t.free, t.spelt = t.spelling == nil, t.spelling
	case t.spelling == nil && t.facets[length] == nil && (t.facets[minLength] == nil || t.facets[minLength].count <= 1):
		if t.longest = math.MaxInt; t.facets[maxLength] != nil {
			t.longest = t.facets[maxLength].count
		}
	}
}

func (t *simple) summariseNumbers() {
	t.most, t.width, t.tail = math.MaxInt64, math.MaxInt, math.MaxInt
	if t.builtin.Family == xsd.Integer {
		t.tail = 0
	} else if f := t.facets[fractionDigits]; f != nil {
		t.tail = plus(f.count, 1)
	}
	for kind := minInclusive; kind <= totalDigits; kind++ {
		f := t.facets[kind]
		if f == nil {
			continue
		}
		// Rounding may leave out a number at either end, which then takes the long way.
		whole, _ := strconv.ParseInt("0"+string(f.bound.number.Whole), 10, 64)
		if whole = min(whole, math.MaxInt64-1); f.bound.number.Negative {
			whole = -whole
		}
		switch kind {
		case totalDigits:
			t.most, t.width = min(t.most, int64(math.Pow10(min(f.count, 18)))-1), plus(f.count, 1)
		case minInclusive, minExclusive:
			if kind == minExclusive || f.bound.number.Point {
				whole++
			}
			t.least = max(t.least, whole)
		default:
			t.most = min(t.most, whole-1)
		}
	}
}
