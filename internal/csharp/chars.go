package csharp

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sheaf-engine/sheaf/internal/dotnet"
)

var (
	_ = enum("System.Globalization.UnicodeCategory", false, "UppercaseLetter LowercaseLetter TitlecaseLetter ModifierLetter OtherLetter NonSpacingMark "+
		"SpacingCombiningMark EnclosingMark DecimalDigitNumber LetterNumber OtherNumber SpaceSeparator LineSeparator ParagraphSeparator Control Format "+
		"Surrogate PrivateUse ConnectorPunctuation DashPunctuation OpenPunctuation ClosePunctuation InitialQuotePunctuation FinalQuotePunctuation "+
		"OtherPunctuation MathSymbol CurrencySymbol ModifierSymbol OtherSymbol OtherNotAssigned")
	categories   = strings.Fields("Lu Ll Lt Lm Lo Mn Mc Me Nd Nl No Zs Zl Zp Cc Cf Cs Co Pc Pd Ps Pe Pi Pf Po Sm Sc Sk So")
	charInfoType = reference("System.Globalization.CharUnicodeInfo", objectType, nil)
)

func (l library) chars() {
	t := charType
	property := func(owner *typ, head string, f func(rune) value) {
		l.add(owner, "static "+head+"(char)", func(c call) value { return f(rune(c.int(0))) })
		l.add(owner, "static "+head+"(string,int)", func(c call) value {
			at, _ := span(c.int(1), 1, c.given(0).length())
			return f(c.unit(c.at(0), at))
		})
	}
	for name, test := range map[string]func(rune) bool{
		"IsDigit": unicode.IsDigit, "IsLetter": unicode.IsLetter, "IsNumber": unicode.IsNumber, "IsWhiteSpace": unicode.IsSpace, "IsUpper": unicode.IsUpper,
		"IsLower": unicode.IsLower, "IsPunctuation": unicode.IsPunct, "IsSymbol": unicode.IsSymbol, "IsControl": unicode.IsControl,
		"IsLetterOrDigit": func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) },
		"IsSeparator":     func(r rune) bool { return unicode.Is(unicode.Z, r) },
		"IsSurrogate":     func(r rune) bool { return r>>11 == 0xD800>>11 },
		"IsHighSurrogate": func(r rune) bool { return r>>10 == 0xD800>>10 },
		"IsLowSurrogate":  func(r rune) bool { return r>>10 == 0xDC00>>10 },
	} {
		property(t, "bool "+name, func(r rune) value { return boolValue(test(r)) })
	}
	for _, owner := range []*typ{t, charInfoType} {
		property(owner, "UnicodeCategory GetUnicodeCategory", func(r rune) value {
			if i := slices.IndexFunc(categories, func(name string) bool { return unicode.Is(unicode.Categories[name], r) }); i >= 0 {
				return intValue(i)
			}
			return intValue(len(categories))
		})
	}
	property(t, "double GetNumericValue", func(r rune) value {
		if r >= '0' && r <= '9' {
			return floatValue(float64(r - '0'))
		} else if unicode.IsNumber(r) {
			fail("sheaf knows the values of the digits 0 to 9 only, not of %c", r)
		}
		return floatValue(-1)
	})
	l.add(t, "static char ToUpper|ToUpperInvariant(char,[CultureInfo])", func(c call) value { return intValue(int(dotnet.Upper(rune(c.int(0))))) })
	l.add(t, "static char ToLower|ToLowerInvariant(char,[CultureInfo])", func(c call) value { return intValue(int(dotnet.Lower(rune(c.int(0))))) })
	l.add(t, "static string ToString(char)", func(c call) value { return c.format(t, c.at(0), "", dotnet.Invariant) })
	l.add(t, "static string ConvertFromUtf32(int)", func(c call) value {
		inRange(utf8.ValidRune(rune(c.int(0))))
		return c.text(string(rune(c.int(0))))
	})
}
