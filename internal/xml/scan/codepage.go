package scan

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"
)

// codePages are Windows' numbers for encodings that IANA does not name after them.
var codePages = map[int]string{
	65001: "utf-8", 1200: "utf-16", 1201: "utf-16be", 20127: "us-ascii", 10000: "macintosh", 20866: "koi8-r", 21866: "koi8-u",
	932: "shift_jis", 936: "gbk", 949: "euc-kr", 950: "big5", 20932: "euc-jp", 51932: "euc-jp", 51949: "euc-kr", 54936: "gb18030",
	858: "ibm00858", 1140: "ibm01140",
}

// ebcdicPages say how the national EBCDIC pages differ from page 37. Each has two numbers, and the second has € for ¤.
var ebcdicPages = []struct {
	plain, euro int
	from, to    string
}{
	{20273, 1141, `ä¢|ß!¬Ä¦@¤~^§[]{ö}ü\ÖÜ`, `{Ä!~Ü^[ö§€ß¢@¬|ä¦ü}Ö\]`},
	{20277, 1142, "å¢|!$¬Å¦ø#@ØæÆ¤~^[]{}ü", "}#!€Å^$ø¦ÆØ@{[]ü¢¬|æå~"},
	{20278, 1143, "äå¢|é!$¬ÄÅ¦É`#@¤~^§[]{ö}ü\\Ö", "{}§!`€Å^#$ö\\éÄÖ]ü¢[¬|ä¦å~É@"},
	{20280, 1144, "àç¢|éèì!¬¦`#@°¤~^£§[]{ò}ù\\", "{\\°!]}~é^òù£§[€ì¢#@¬|à¦è`ç"},
	{20284, 1145, "ñ¢!Ñ¦#¤~^[]¨", "¦[]#ñÑ€¨¢^!~"},
	{20285, 1146, "¢$¤~^£[¯", "$£€¯¢[^~"},
	{20297, 1147, "àç¢|éè!¬¦`#@°¤µ~^£§[]¨{}ù\\", "@\\°!{}§^ùµ£à[€`¨¢#]¬|~éè¦ç"},
	{500, 1148, "¢|!¬¤^[]", "[!]^€¢¬|"},
}

// CodePage finds an encoding by its Windows number.
func CodePage(number string) (Charset, error) {
	n, _ := strconv.Atoi(number)
	for _, p := range ebcdicPages {
		if n == p.plain {
			p.to = strings.Replace(p.to, "€", "¤", 1)
		}
		if n == p.plain || n == p.euro {
			return Charset{"code page " + number, &ebcdic{[]rune(p.from), []rune(p.to)}}, nil
		}
	}
	for _, name := range []string{codePages[n], fmt.Sprint("windows-", n), fmt.Sprintf("ibm%03d", n), fmt.Sprint("iso-8859-", n-28590)} {
		if c, err := CharsetNamed(name); err == nil {
			return c, nil
		}
	}
	return Charset{}, fmt.Errorf("expected the number of a supported code page, such as 65001, 1252 or 37, but found %q; "+
		"convert the files to one of those", number)
}

// ebcdic is page 37 with some characters exchanged.
type ebcdic struct{ from, to []rune }

func exchange(from, to []rune) transform.Transformer {
	var latin [256]rune
	others := map[rune]rune{}
	for i, r := range from {
		if r < 256 {
			latin[r] = to[i]
		} else {
			others[r] = to[i]
		}
	}
	return runes.Map(func(r rune) rune {
		if r < 256 {
			return cmp.Or(latin[r], r)
		}
		return cmp.Or(others[r], r)
	})
}

func (e *ebcdic) NewDecoder() *encoding.Decoder {
	return &encoding.Decoder{Transformer: transform.Chain(charmap.CodePage037.NewDecoder(), exchange(e.from, e.to))}
}

func (e *ebcdic) NewEncoder() *encoding.Encoder {
	from, to := append([]rune{'¤'}, e.to...), append([]rune{utf8.RuneError}, e.from...) // ¤ is lost where € has its place
	return &encoding.Encoder{Transformer: transform.Chain(exchange(from, to), charmap.CodePage037.NewEncoder())}
}

// Decode returns text as UTF-8.
func (c Charset) Decode(r io.Reader) io.Reader {
	if c.IsUTF8() {
		return r
	}
	return strict(r, c.encoding, c.label)
}

// Width returns the bytes that a character takes, or 1 if it has none.
func (c Charset) Width(r rune) int {
	encoded, _ := c.Encode(utf8.AppendRune(nil, r))
	return max(1, len(encoded))
}
