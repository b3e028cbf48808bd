package scan

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"unicode/utf8"
)

// padding is the spare room that a window needs after its content.
const padding = 64

// A window is a stretch of UTF-8 with bitmaps, a bit for each byte, that let
// the scanner step from one delimiter to the next.
//
//	buf[:end]      whole, legal characters
//	buf[end]       a zero sentinel, set in markup and delims, so searches need no bound
//	buf[end:size]  held back: part of a character, a CR that an LF may follow, or
//	               everything from the first illegal character on
type window struct {
	buf    []byte
	bytes  view // buf
	markup view // < & " ' ]
	delims view // anything but an ASCII letter, a digit, _ - and .
	end    int
	size   int

	final   bool // no more input follows
	illegal bool // an illegal character stands at end
	hidden  byte // what the sentinel covers

	bitmaps []byte // markup, delims, line breaks, and bytes that take no column
	stride  int    // length of one bitmap
}

// next returns the first set bit of a bitmap at or after i.
func (v view) next(i int) int {
	for {
		if w := v.word(i>>3) >> (i & 7); w != 0 {
			return i + bits.TrailingZeros64(w)
		}
		i += 56
	}
}

// load indexes data, which must have padding to spare in its capacity. The window
// owns data until unload.
func (w *window) load(data []byte, final bool) {
	w.buf, w.size, w.final = data[:len(data)+padding], len(data), final
	w.end = len(data)
	if !final {
		w.end = settledLength(data)
	}
	span := w.end&^63 + 64 // at least one byte beyond end, which exposes a cut character
	w.stride = span/8 + 16
	w.bitmaps = slices.Grow(w.bitmaps[:0], 4*w.stride)[:4*w.stride]

	tail := (*[64]byte)(w.buf[w.end:])
	kept := *tail
	*tail = blanks
	suspect := classify(w.buf[:span], w.bitmaps, w.stride)
	*tail = kept

	w.illegal = false
	if suspect {
		legal := legalLength(data[:w.end])
		w.illegal, w.end = legal < w.end, legal
	}
	w.hidden, w.buf[w.end] = w.buf[w.end], 0
	w.bitmaps[w.end>>3] |= 1 << (w.end & 7)
	w.bitmaps[w.stride+w.end>>3] |= 1 << (w.end & 7)
	w.bytes, w.markup, w.delims = viewOf(w.buf), viewOf(w.bitmaps), viewOf(w.bitmaps[w.stride:])
}

var blanks = [64]byte(slices.Repeat([]byte{' '}, 64))

// loadCopy indexes a copy of data, as the whole of an input.
func (w *window) loadCopy(data []byte) {
	w.load(append(slices.Grow(w.buf[:0], len(data)+padding), data...), true)
}

// unload removes the sentinel and returns the bytes that load was given.
func (w *window) unload() []byte {
	w.buf[w.end] = w.hidden
	return w.buf[:w.size]
}

// exhausted reports whether nothing scannable will ever follow end.
func (w *window) exhausted() bool { return w.final || w.illegal }

// settledLength leaves out a last character whose meaning depends on what follows.
func settledLength(data []byte) int {
	n := len(data)
	for i := n - 1; i >= 0 && i > n-utf8.UTFMax; i-- {
		if utf8.RuneStart(data[i]) {
			if data[i] == '\r' && i == n-1 || !utf8.FullRune(data[i:]) {
				return i
			}
			break
		}
	}
	return n
}

// legalLength counts the bytes before the first that is not part of an XML character.
func legalLength(data []byte) int {
	for i := 0; i < len(data); {
		if data[i]-' ' < utf8.RuneSelf-' ' {
			i++
			continue
		}
		r, n := utf8.DecodeRune(data[i:])
		if !isChar(r) || r == utf8.RuneError && n == 1 {
			return i
		}
		i += n
	}
	return len(data)
}

// distance measures buf[from:to] in lines and columns.
func (w *window) distance(from, to int) Position {
	breaks, silent := w.bitmaps[2*w.stride:], w.bitmaps[3*w.stride:]
	d := Position{Offset: int64(to - from), Lines: countBits(breaks, from, to)}
	if d.Lines > 0 {
		from = lastBit(breaks, to) + 1
	}
	d.Columns = int64(to-from) - countBits(silent, from, to)
	return d
}

func countBits(bitmap []byte, from, to int) int64 {
	word := func(i int) uint64 { return binary.LittleEndian.Uint64(bitmap[i*8:]) }
	n := bits.OnesCount64(word(to>>6)&(1<<(to&63)-1)) - bits.OnesCount64(word(from>>6)&(1<<(from&63)-1))
	for words := bitmap[from>>6*8 : to>>6*8]; len(words) > 0; {
		part := words[:min(len(words), len(noBits))]
		if words = words[len(part):]; string(part) == noBits { // as within a long value
			continue
		}
		for ; len(part) >= 8; part = part[8:] {
			n += bits.OnesCount64(binary.LittleEndian.Uint64(part))
		}
	}
	return int64(n)
}

var noBits = string(make([]byte, 512))

// lastBit returns the last set bit before to. There must be one.
func lastBit(bitmap []byte, to int) int {
	i := to >> 3
	b := bitmap[i] & (1<<(to&7) - 1)
	for b == 0 {
		for i&63 == 0 && i > len(noBits) && string(bitmap[i-len(noBits):i]) == noBits {
			i -= len(noBits)
		}
		i--
		b = bitmap[i]
	}
	return i*8 + bits.Len8(b) - 1
}
