//go:build !amd64 || purego

package scan

import (
	"encoding/binary"
	"math/bits"
)

func classify(data, bitmaps []byte, stride int) (illegal bool) {
	return classifyPortable(data, bitmaps, stride)
}

// narrow copies leading ASCII characters from src, eight at a step, and
// counts them. It may stop early, and may overwrite a few bytes of dst beyond them.
func narrow(dst, src []byte, bigEndian bool) (n int) {
	nonASCII, shift := uint64(0xFF80FF80FF80FF80), 0
	if bigEndian {
		nonASCII, shift = 0x80FF80FF80FF80FF, 8
	}
	pack := func(w uint64) uint64 {
		w = w >> (shift & 8) & 0x00FF00FF00FF00FF
		w = (w | w>>8) & 0x0000FFFF0000FFFF
		return uint64(uint32(w | w>>16))
	}
	for ; len(dst)-n >= 8 && len(src) >= 16; n, src = n+8, src[16:] {
		a, b := binary.LittleEndian.Uint64(src), binary.LittleEndian.Uint64(src[8:])
		binary.LittleEndian.PutUint64(dst[n:], pack(a)|pack(b)<<32)
		if (a|b)&nonASCII != 0 {
			if a&nonASCII == 0 {
				a, n = b, n+4
			}
			return n + bits.TrailingZeros64(a&nonASCII)/16
		}
	}
	return n
}
