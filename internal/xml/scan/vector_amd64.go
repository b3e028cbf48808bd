//go:build !purego

package scan

import "golang.org/x/sys/cpu"

func classify(data, bitmaps []byte, stride int) (illegal bool) {
	switch {
	case hasAVX512():
		return classifyAVX512(data, bitmaps, stride, &vectors)
	case cpu.X86.HasAVX2:
		return classifyAVX2(data, bitmaps, stride, &vectors)
	}
	return classifyPortable(data, bitmaps, stride)
}

// hasAVX512 leaves out the early processors, which slow down to run it.
func hasAVX512() bool { return cpu.X86.HasAVX512BW && cpu.X86.HasAVX512VBMI2 }

// classifyAVX512 is classifyPortable, 64 bytes at a step.
//
//go:noescape
func classifyAVX512(data, bitmaps []byte, stride int, vectors *[19][32]byte) (illegal bool)

// classifyAVX2 is classifyPortable, 32 bytes at a step.
//
//go:noescape
func classifyAVX2(data, bitmaps []byte, stride int, vectors *[19][32]byte) (illegal bool)

// A byte's class is the AND of two lookups, one by each half of the byte.
const (
	classDashDot = 1 << iota // - .
	classDigit               // 0-9
	classAtoO                // either case
	classPtoZ                // either case
	classUnderscore
	classQuoteAmp // " & '
	classLess
	classBracket
)

// UTF-8 is checked by the method of Keiser and Lemire, "Validating UTF-8 in less
// than one instruction per byte": three lookups on each pair of neighbouring
// bytes, where a bit that survives all three is a fault.
const (
	tooShort = 1 << iota // a lead with no continuation
	tooLong              // a continuation after ASCII
	overlong3
	tooLarge // F4 90 and above
	surrogate
	overlong2
	badFourByte // F0 80-8F, or F5 and above followed by 80-8F
	twoContinuations

	anyLow       = tooShort | tooLong | twoContinuations
	beyondF4     = anyLow | tooLarge | badFourByte
	continuation = tooLong | overlong2 | twoContinuations
)

// vectors holds the kernel's constants, in the order that the assembly names them.
var vectors = [...][32]byte{
	table( // class by low half
		classDigit|classPtoZ, alphanumeric, alphanumeric|classQuoteAmp, alphanumeric,
		alphanumeric, alphanumeric, alphanumeric|classQuoteAmp, alphanumeric|classQuoteAmp,
		alphanumeric, alphanumeric, classAtoO|classPtoZ, classAtoO,
		classAtoO|classLess, classAtoO|classDashDot|classBracket, classAtoO|classDashDot, classAtoO|classUnderscore),
	table( // class by high half
		0, 0, classDashDot|classQuoteAmp, classDigit|classLess,
		classAtoO, classPtoZ|classUnderscore|classBracket, classAtoO, classPtoZ),
	table( // first byte, high half
		tooLong, tooLong, tooLong, tooLong, tooLong, tooLong, tooLong, tooLong,
		twoContinuations, twoContinuations, twoContinuations, twoContinuations,
		tooShort|overlong2, tooShort, tooShort|overlong3|surrogate, tooShort|tooLarge|badFourByte),
	table( // first byte, low half
		anyLow|overlong2|overlong3|badFourByte, anyLow|overlong2, anyLow, anyLow,
		anyLow|tooLarge, beyondF4, beyondF4, beyondF4,
		beyondF4, beyondF4, beyondF4, beyondF4, beyondF4, beyondF4|surrogate, beyondF4, beyondF4),
	table( // second byte, high half
		tooShort, tooShort, tooShort, tooShort, tooShort, tooShort, tooShort, tooShort,
		continuation|overlong3|badFourByte, continuation|overlong3|tooLarge,
		continuation|surrogate|tooLarge, continuation|surrogate|tooLarge,
		tooShort, tooShort, tooShort, tooShort),
	splat(0x0F), splat(0x80 - classQuoteAmp), splat(classQuoteAmp - 1),
	splat('\n'), splat('\r'), splat('\t'), splat(' '),
	splat(0xE0 - 0x80), splat(0xF0 - 0x80), splat(0x80), splat(0xC0), splat(0xEF), splat(0xBF), splat(0x01),
}

const alphanumeric = classDigit | classAtoO | classPtoZ

// table repeats up to sixteen entries in both halves of a vector.
func table(entries ...byte) (v [32]byte) {
	copy(v[:16], entries)
	copy(v[16:], entries)
	return v
}

func splat(b byte) (v [32]byte) {
	for i := range v {
		v[i] = b
	}
	return v
}

// narrow copies leading ASCII characters from UTF-16, sixteen at a step, and counts
// them. It may stop early, and may overwrite a few bytes of dst beyond them.
//
//go:noescape
func narrow(dst, src []byte, bigEndian bool) (n int)
