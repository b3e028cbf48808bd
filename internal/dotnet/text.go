package dotnet

import (
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// Length is the length in UTF-16, which is how .NET counts.
func Length(s string) (n int) {
	for i := range len(s) {
		n += int(unitsByLead[s[i]>>4])
	}
	return n
}

var unitsByLead = [16]uint8{1, 1, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0, 1, 1, 1, 2}

// Cut cuts s after n units. If that is within a character, it belongs to neither part and is returned.
func Cut(s string, n int) (before string, torn rune, after string) {
	i := 0
	for ; i < len(s) && (n > 0 || !utf8.RuneStart(s[i])); i++ {
		if n -= int(unitsByLead[s[i]>>4]); n < 0 {
			r, size := utf8.DecodeRuneInString(s[i:])
			return s[:i], r, s[i+size:]
		}
	}
	return s[:i], 0, s[i:]
}

// AppendHalf spells a surrogate as UTF-8 would, if it allowed one, unless it makes a whole with the one before.
func AppendHalf(dst []byte, r rune) []byte {
	if !utf16.IsSurrogate(r) {
		return dst
	} else if end := len(dst) - 3; end >= 0 {
		if whole := utf16.DecodeRune(HalfAt(string(dst[end:])), r); whole != utf8.RuneError {
			return utf8.AppendRune(dst[:end], whole)
		}
	}
	return append(dst, 0xED, 0x80|byte(r>>6)&0x3F, 0x80|byte(r)&0x3F)
}

// HalfAt returns the surrogate that s starts with, or 0.
func HalfAt(s string) rune {
	if len(s) < 3 || s[0] != 0xED || s[1] < 0xA0 {
		return 0
	}
	return 0xD000 | rune(s[1]&0x3F)<<6 | rune(s[2]&0x3F)
}

// FirstUnits returns the UTF-16 of a string's first character, of which low may be 0, and its size in UTF-8.
func FirstUnits(s string) (high, low rune, size int) {
	if half := HalfAt(s); half != 0 {
		return half, 0, 3
	}
	if high, size = utf8.DecodeRuneInString(s); high > 0xFFFF {
		high, low = utf16.EncodeRune(high)
	}
	return high, low, size
}

// Units returns a string's UTF-16.
func Units(s string) []rune {
	list := make([]rune, 0, Length(s))
	for s != "" {
		high, low, size := FirstUnits(s)
		if list, s = append(list, high), s[size:]; low != 0 {
			list = append(list, low)
		}
	}
	return list
}

// AppendUnit spells a unit of UTF-16.
func AppendUnit(dst []byte, unit rune) []byte {
	if utf16.IsSurrogate(unit) {
		return AppendHalf(dst, unit)
	}
	return utf8.AppendRune(dst, unit)
}

// AppendText appends a string, whose first half of a character may make a whole with the last.
func AppendText(dst []byte, s string) []byte {
	if half := HalfAt(s); half != 0 {
		dst, s = AppendHalf(dst, half), s[3:]
	}
	return append(dst, s...)
}

// FromUnits is the reverse of Units.
func FromUnits(units []rune) string {
	text := make([]byte, 0, len(units))
	for _, unit := range units {
		text = AppendUnit(text, unit)
	}
	return string(text)
}

// Upper leaves alone the letters that the invariant culture does.
func Upper(r rune) rune {
	if r == 'ı' || r == 'ſ' || r == 'µ' {
		return r
	}
	return unicode.ToUpper(r)
}

// Lower is the reverse of Upper.
func Lower(r rune) rune {
	if r == 'İ' || r == '\u212a' {
		return r
	}
	return unicode.ToLower(r)
}
