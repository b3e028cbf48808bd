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

// copyPlain appends text up to its first control character, quote or backslash,
// eight bytes at a step, and returns the rest.
func copyPlain(out, text []byte) (_, rest []byte) {
	for ; len(text) >= 8; text = text[8:] {
		w := binary.LittleEndian.Uint64(text)
		out = binary.LittleEndian.AppendUint64(out, w)
		// Subtracting sets the top bit of the first such byte.
		if special := ((w - ' '*ones) | (w ^ '"'*ones - ones) | (w ^ '\\'*ones - ones)) &^ w & tops; special != 0 {
			n := bits.TrailingZeros64(special) / 8
			return out[:len(out)-8+n], text[n:]
		}
	}
	for ; len(text) > 0 && text[0] >= ' ' && text[0] != '"' && text[0] != '\\'; text = text[1:] {
		out = append(out, text[0])
	}
	return out, text
}

// appendString appends valid UTF-8 as a JSON string. A general encoder would check
// the UTF-8 again, and take most of a split's time.
func appendString(out, text []byte) []byte {
	out = append(slices.Grow(out, len(text)+16), '"')
	for {
		if out, text = copyPlain(out, text); len(text) == 0 {
			return append(out, '"')
		}
		out, text = appendEscape(out, text[0]), text[1:]
	}
}

// cutString undoes appendString, from just after the opening quote. It gives up on any other escape.
func cutString(out, text []byte) (_, rest []byte, ok bool) {
	for {
		switch out, text = copyPlain(out, text); {
		case len(text) > 0 && text[0] == '"':
			return out, text[1:], true
		case len(text) < 2 || text[0] != '\\' || escaped[text[1]] == 0:
			return out, nil, false
		}
		out, text = append(out, escaped[text[1]]), text[2:]
	}
}

var escaped = [256]byte{'"': '"', '\\': '\\', 'n': '\n', 'r': '\r', 't': '\t'}

var shortEscapes = [256]byte{'"': '"', '\\': '\\', '\n': 'n', '\r': 'r', '\t': 't'}

func appendEscape(out []byte, c byte) []byte {
	if letter := shortEscapes[c]; letter != 0 {
		return append(out, '\\', letter)
	}
	return append(out, '\\', 'u', '0', '0', '0'+c>>4, "0123456789abcdef"[c&15])
}
