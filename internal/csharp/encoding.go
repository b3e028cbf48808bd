package csharp

import (
	"cmp"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"fmt"
	"hash"
	"html"
	"net/url"
	"strconv"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/unicode/norm"

	"github.com/sheaf-engine/sheaf/internal/dotnet"
	"github.com/sheaf-engine/sheaf/internal/lazy"
)

var (
	encodingType     = reference("System.Text.Encoding", objectType, nil)
	utf8Type         = reference("System.Text.UTF8Encoding", encodingType, nil)
	asciiType        = reference("System.Text.ASCIIEncoding", encodingType, nil)
	bitConverterType = reference("System.BitConverter", objectType, nil)
	uriType          = reference("System.Uri", objectType, nil)
	securityType     = reference("System.Security.SecurityElement", objectType, nil)
	webTypes         = []*typ{reference("System.Net.WebUtility", objectType, nil), reference("System.Web.HttpUtility", objectType, nil)}
	hashType         = reference("System.Security.Cryptography.HashAlgorithm", objectType, nil)
	hashes           = map[*typ]func() hash.Hash{
		reference("System.Security.Cryptography.MD5", hashType, nil): md5.New, reference("System.Security.Cryptography.SHA1", hashType, nil): sha1.New,
		reference("System.Security.Cryptography.SHA256", hashType, nil): sha256.New, reference("System.Security.Cryptography.SHA512", hashType, nil): sha512.New,
	}
)

func (c call) bytes(i int) []byte {
	items := c.items(c.given(i))
	b := make([]byte, len(items))
	for i, item := range items {
		b[i] = byte(item.n)
	}
	return b
}

func (c call) byteArray(b []byte) value {
	array := c.newList(c.method.result, len(b))
	for i := range b {
		array.items[i].n = int64(b[i])
	}
	return value{r: array}
}

// An encoding that is nil is ASCII. What one lacks becomes a question mark, unless a code page has its like.
func encode(e encoding.Encoding, text string) []byte {
	table, narrow := e.(*charmap.Charmap)
	if e != nil && !narrow {
		return must(encoding.ReplaceUnsupported(e.NewEncoder()).Bytes([]byte(text)))
	}
	var encoded []byte
	for _, r := range text {
		b, ok := byte(r), r < 0x80
		if narrow {
			if b, ok = table.EncodeRune(r); !ok {
				b, ok = bestFit(r)
			}
		}
		if !ok {
			b = '?'
		}
		if encoded = append(encoded, b); r > 0xFFFF { // which is two characters to .NET
			encoded = append(encoded, b)
		}
	}
	return encoded
}

var likes = strings.NewReplacer(
	"Ł", "L", "ł", "l", "Ø", "O", "ø", "o", "Đ", "D", "đ", "d", "ı", "i",
	"‘", "'", "’", "'", "“", `"`, "”", `"`, "–", "-", "—", "-",
)

// bestFit is the ASCII that Windows writes for a character, which maps rely on to take accents off.
func bestFit(r rune) (b byte, ok bool) {
	b = likes.Replace(norm.NFD.String(string(r)))[0]
	return b, b < 0x80 && (r < 0x180 || r >= '–' && r <= '”')
}

var entity = lazy.Regexp(`&#?\w+;`)

// decodeHTML leaves what is not a whole entity, such as the &copy of a query, which a browser would not.
func decodeHTML(text string) string {
	return entity().ReplaceAllStringFunc(text, func(name string) string {
		if decoded := html.UnescapeString(name); len(decoded) == 1 || !strings.HasSuffix(decoded, ";") {
			return decoded
		}
		return name
	})
}

func encodeHTML(text string) string {
	var encoded []byte
	for _, r := range text {
		if i := strings.IndexRune(`<>&"`, r); i >= 0 {
			encoded = append(encoded, [...]string{"&lt;", "&gt;", "&amp;", "&quot;"}[i]...)
		} else if r == '\'' || r >= 0xA0 && r <= 0xFF || r > 0xFFFF {
			encoded = fmt.Appendf(encoded, "&#%d;", r)
		} else {
			encoded = append(encoded, string(r)...)
		}
	}
	return string(encoded)
}

// keepingNull makes a method of a function of text.
func keepingNull(f func(string) string) func(call) value {
	return func(c call) value {
		if c.at(0).null() {
			return value{}
		}
		return c.text(f(c.string(0)))
	}
}

// escaping is keepingNull for a function that takes each character by itself, and may make several of it.
func escaping(f func(string) string) func(call) value {
	return func(c call) value {
		if c.at(0).null() {
			return value{}
		}
		return c.rewritten(c.string(0), firstRune, f)
	}
}

func firstRune(text string, _ bool) int {
	_, _, size := dotnet.FirstUnits(text)
	return size
}

// otherNames has IANA's name for what .NET calls something else. GetBytes writes no byte order mark.
var otherNames = map[string]string{
	"ascii": "us-ascii", "20127": "us-ascii", "65001": "utf-8", "utf-16": "utf-16le", "unicode": "utf-16le", "1200": "utf-16le", "1201": "utf-16be",
}

// namedEncoding finds one by its name, or by the number of its code page.
func namedEncoding(name string) encoding.Encoding {
	names := []string{cmp.Or(otherNames[strings.ToLower(name)], strings.ToLower(name))}
	if page, err := strconv.Atoi(name); err == nil {
		names = append(names, "windows-"+name, fmt.Sprint("iso-8859-", page-28590), fmt.Sprintf("ibm%03d", page))
	}
	for _, known := range names {
		if known == "us-ascii" {
			return nil
		} else if e, _ := ianaindex.IANA.Encoding(known); e != nil {
			return e
		}
	}
	fail("sheaf has no encoding %q", name)
	return nil
}

func (l library) encodings() {
	t := encodingType
	for name, e := range map[string]encoding.Encoding{
		"UTF8": unicode.UTF8, "ASCII": nil, "Default": charmap.Windows1252,
		"Unicode": unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), "BigEndianUnicode": unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
	} {
		l.add(t, "static $ "+name, func(call) value { return hold(t, e) })
	}
	l.add(utf8Type, "new([bool])", func(call) value { return hold(utf8Type, unicode.UTF8) })
	l.add(asciiType, "new()", func(call) value { return hold[encoding.Encoding](asciiType, nil) })
	l.add(t, "static $ GetEncoding(string)", func(c call) value { return hold(t, namedEncoding(c.string(0))) })
	l.add(t, "static $ GetEncoding(int)", func(c call) value { return hold(t, namedEncoding(strconv.Itoa(c.int(0)))) })
	l.add(t, "byte[] GetBytes(string)", func(c call) value { return c.byteArray(encode(*held[encoding.Encoding](c.at(0)), c.string(1))) })
	l.add(t, "int GetByteCount(string)", func(c call) value { return intValue(len(encode(*held[encoding.Encoding](c.at(0)), c.string(1)))) })
	l.add(t, "string GetString(byte[],[int],[int])", func(c call) value {
		b := c.bytes(1)
		from, to := c.spanAt(2, len(b))
		if e := *held[encoding.Encoding](c.at(0)); e != nil {
			return c.keep(must(e.NewDecoder().Bytes(b[from:to])))
		}
		return c.keep(encode(nil, must(charmap.ISO8859_1.NewDecoder().String(string(b[from:to])))))
	})
	l.add(convertType, "static string ToBase64String(byte[])", func(c call) value { return c.text(base64.StdEncoding.EncodeToString(c.bytes(0))) })
	spaces := strings.NewReplacer(" ", "", "\t", "") // the decoder itself skips line breaks
	l.add(convertType, "static byte[] FromBase64String(string)", func(c call) value {
		b, err := base64.StdEncoding.DecodeString(spaces.Replace(c.string(0)))
		if err != nil {
			throw("FormatException", "The input is not a valid Base-64 string.")
		}
		return c.byteArray(b)
	})
	l.add(bitConverterType, "static string ToString(byte[])", func(c call) value { return c.text(strings.ReplaceAll(fmt.Sprintf("% X", c.bytes(0)), " ", "-")) })
	l.add(uriType, "static string EscapeDataString(string)", func(c call) value {
		return c.rewritten(c.string(0), firstRune, func(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") })
	})
	escaper := strings.NewReplacer("<", "&lt;", ">", "&gt;", `"`, "&quot;", "'", "&apos;", "&", "&amp;")
	l.add(securityType, "static string Escape(string)", escaping(escaper.Replace))
	for _, web := range webTypes {
		l.add(web, "static string HtmlDecode(string)", keepingNull(decodeHTML))
		l.add(web, "static string HtmlEncode(string)", escaping(encodeHTML))
	}
	for of, create := range hashes {
		l.add(of, "static $ Create()", func(call) value { return hold(of, create) })
	}
	l.add(hashType, "byte[] ComputeHash(byte[])", func(c call) value {
		h := (*held[func() hash.Hash](c.at(0)))()
		h.Write(c.bytes(1))
		return c.byteArray(h.Sum(nil))
	})
}
