package jsonl

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

const (
	ones = 0x0101010101010101
	tops = 0x8080808080808080
)

// appendString appends valid UTF-8 as a JSON string, eight bytes at a step. A
// general encoder would check the UTF-8 again, and take most of a split's time.
func appendString(out, text []byte) []byte {
	out = append(slices.Grow(out, len(text)+16), '"')
	for len(text) >= 8 {
		w := binary.LittleEndian.Uint64(text)
		out = binary.LittleEndian.AppendUint64(out, w)
		// Subtracting sets the top bit of the first byte that is a control, a quote or a backslash.
		special := ((w - ' '*ones) | (w ^ '"'*ones - ones) | (w ^ '\\'*ones - ones)) &^ w & tops
		if special == 0 {
			text = text[8:]
			continue
		}
		n := bits.TrailingZeros64(special) / 8
		out, text = appendEscape(out[:len(out)-8+n], text[n]), text[n+1:]
	}
	for _, c := range text {
		if c < ' ' || c == '"' || c == '\\' {
			out = appendEscape(out, c)
		} else {
			out = append(out, c)
		}
	}
	return append(out, '"')
}

var shortEscapes = [256]byte{'"': '"', '\\': '\\', '\n': 'n', '\r': 'r', '\t': 't'}

func appendEscape(out []byte, c byte) []byte {
	if letter := shortEscapes[c]; letter != 0 {
		return append(out, '\\', letter)
	}
	return append(out, '\\', 'u', '0', '0', '0'+c>>4, "0123456789abcdef"[c&15])
}
