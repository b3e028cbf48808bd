package scan

import (
	"bytes"
	"unicode/utf8"
)

// Each class has a byte to itself, so that shifting and merging the entries of
// eight input bytes yields a byte of every bitmap at once.
const (
	planeMarkup = 8 * iota
	planeDelim
	planeLF
	planeCR
	planeContinuation
	planeControl
	planeHigh
)

var planes = func() (t [256]uint64) {
	for i := range t {
		c := byte(i)
		for plane, member := range [...]bool{
			c == '<' || c == '&' || c == '"' || c == '\'' || c == ']',
			c >= utf8.RuneSelf || !isNameChar(rune(c)),
			c == '\n',
			c == '\r',
			!utf8.RuneStart(c),
			c < ' ' && !IsSpace(c),
			c >= utf8.RuneSelf,
		} {
			if member {
				t[i] |= 1 << (8 * plane)
			}
		}
	}
	return t
}()

// classifyPortable fills a window's four bitmaps for data, whose length is a
// multiple of 64, and reports whether data holds anything but XML characters.
func classifyPortable(data, bitmaps []byte, stride int) (illegal bool) {
	n := len(data) / 8
	markup, delims := bitmaps[:n], bitmaps[stride:][:n]
	breaks, silent := bitmaps[2*stride:][:n], bitmaps[3*stride:][:n]
	var seen uint64
	var lastCR byte
	for i := range n {
		b := (*[8]byte)(data[i*8:])
		p := planes[b[0]] | planes[b[1]]<<1 | planes[b[2]]<<2 | planes[b[3]]<<3 |
			planes[b[4]]<<4 | planes[b[5]]<<5 | planes[b[6]]<<6 | planes[b[7]]<<7
		seen |= p
		lf, cr := byte(p>>planeLF), byte(p>>planeCR)
		afterCR := lf & (cr<<1 | lastCR>>7)
		lastCR = cr
		markup[i], delims[i] = byte(p>>planeMarkup), byte(p>>planeDelim)
		breaks[i], silent[i] = (lf|cr)^afterCR, byte(p>>planeContinuation)|afterCR
	}
	if byte(seen>>planeControl) != 0 {
		return true
	}
	return byte(seen>>planeHigh) != 0 &&
		(!utf8.Valid(data) || bytes.Contains(data, []byte("\uFFFE")) || bytes.Contains(data, []byte("\uFFFF")))
}
